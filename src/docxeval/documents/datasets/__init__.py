"""Datasets: one reader per format, and how their documents are fetched, split and completed."""

from collections.abc import Iterator
from pathlib import Path

from docxeval.documents.datasets.availability import check_available
from docxeval.documents.datasets.formats import FORMATS, list_entries
from docxeval.documents.datasets.loading import complete, recogniser
from docxeval.documents.document import Document

__all__ = ["FORMATS", "check_available", "read"]


def read(path: Path | str, format: str, lang: str = "eng") -> Iterator[Document]:
    """Every document of a dataset, with the source's own split. Pages that come without words get OCR."""
    ocr = recogniser(lang)
    for entry in list_entries(Path(path), format):
        yield complete(entry, ocr)[0]
