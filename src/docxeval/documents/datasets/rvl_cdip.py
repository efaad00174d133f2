"""RVL-CDIP: scanned pages in 16 classes, with no text."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from docxeval.common.errors import InputError
from docxeval.documents.datasets.entry import SPLIT_NAMES, Entry, lines, visible
from docxeval.documents.document import Document

LABELS = (
    "letter", "form", "email", "handwritten", "advertisement", "scientific report", "scientific publication",
    "specification", "file folder", "news article", "budget", "invoice", "presentation", "questionnaire", "resume",
    "memo",
)  # fmt: skip
CLASSES = {str(number): name for number, name in enumerate(LABELS)}


def entries(root: Path) -> Iterator[Entry]:
    for path in visible(root, "labels/*.txt"):
        for place, line in lines(path) if path.stem in SPLIT_NAMES else ():
            name, _, number = line.rpartition(" ")  # file names repeat, so the whole path is the id
            if name[:1] in ("", "/") or number not in CLASSES:
                raise InputError(f"{place} is not a path under images/ and a class from 0 to 15.")
            yield Entry(name, SPLIT_NAMES[path.stem], place, partial(load, root, name, number), ocr_page=name)


def load(root: Path, name: str, number: str) -> Document:
    return Document(name, [], [], image=root / "images" / name, label=CLASSES[number])
