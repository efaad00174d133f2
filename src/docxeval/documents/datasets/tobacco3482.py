"""Tobacco3482: scanned pages in a folder per class, with no text and no split."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from docxeval.documents.datasets.entry import Entry, visible
from docxeval.documents.document import Document
from docxeval.documents.images import SUFFIXES

LABELS = ("ADVE", "Email", "Form", "Letter", "Memo", "News", "Note", "Report", "Resume", "Scientific")


def entries(root: Path) -> Iterator[Entry]:
    for path in visible(root, "*/*"):
        if path.suffix.lower() in SUFFIXES:  # some copies hold text files too
            label = "ADVE" if path.parent.name == "Advertisement" else path.parent.name
            id = f"{label}/{path.stem}"
            yield Entry(id, None, path, partial(Document, id, [], [], image=path, label=label), ocr_page=id)
