"""DocLayNet: PDF pages with their text cells. A page's label is the category of its document."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from docxeval.common.errors import InputError
from docxeval.documents.datasets.entry import (
    SPLIT_NAMES,
    Entry,
    Length,
    Rectangle,
    from_segments,
    parse,
    reading,
    split_line,
    visible,
)
from docxeval.documents.document import Document

LABELS = (
    "financial_reports",
    "government_tenders",
    "laws_and_regulations",
    "manuals",
    "patents",
    "scientific_articles",
)


class Page(BaseModel):
    file_name: str
    width: Length
    height: Length
    doc_name: str
    doc_category: str
    precedence: int = 0


class Index(BaseModel):
    images: list[Page]


class Cell(BaseModel):
    bbox: Rectangle  # left, top, width, height
    text: str


class Text(BaseModel):
    cells: list[Cell]


def entries(root: Path) -> Iterator[Entry]:
    for path in visible(root, "COCO/*.json"):
        with reading(path):
            index = Index.model_validate(json.loads(path.read_bytes(), object_hook=without_layout))
        for page in index.images:
            if page.precedence == 0:  # the others are further annotations of the same page
                id = Path(page.file_name).stem
                yield Entry(id, SPLIT_NAMES.get(path.stem), path, partial(load, root, id, page), page.doc_name)


def without_layout(record: dict[str, Any]) -> dict[str, Any] | None:
    """The million layout annotations belong to another task, and would take gigabytes."""
    return None if "category_id" in record else record


def load(root: Path, id: str, page: Page) -> Document:
    path = root / "JSON" / f"{id}.json"
    if not path.is_file():
        raise InputError(f"{path} is missing. DocLayNet's text is in DocLayNet_extra.zip; unpack it in {root}.")
    segments = []
    for cell in parse(Text, path).cells:
        left, top, width, height = cell.bbox
        segments.append(split_line(cell.text, [left, top, left + width, top + height], (page.width, page.height)))
    return replace(from_segments(id, root / "PNG" / page.file_name, segments), label=page.doc_category)
