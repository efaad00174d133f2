"""SROIE: scanned receipts with a box per text segment, and the text of four fields but not their place."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from docxeval.documents.datasets.entry import (
    SPLIT_NAMES,
    Entry,
    Quadrilateral,
    entity_tags,
    from_segments,
    image_named,
    reading,
    split_line,
    visible,
)
from docxeval.documents.datasets.matching import Span, best_spans
from docxeval.documents.document import Document
from docxeval.documents.images import page_size

# The share of a field's characters that may differ. A number that differs in one digit is another number.
TOLERANCES = {"company": 0.25, "address": 0.25, "date": 0.0, "total": 0.0}
LABELS = tuple(name.upper() for name in TOLERANCES)
MARKS = ("*/box/*.txt", "*task1*/*.txt", "*/*task1*/*.txt")
CORNERS: TypeAdapter[list[float]] = TypeAdapter(Quadrilateral)


class Fields(BaseModel):
    company: str | None = None
    address: str | None = None
    date: str | None = None
    total: str | None = None


def entries(root: Path) -> Iterator[Entry]:
    return starmap(entry, files(root))


def files(root: Path) -> Iterator[tuple[str | None, Path, Path | None, Path]]:
    """Each receipt's split, boxes, fields and folder of images."""
    for boxes in visible(root, "*/box/*.txt"):
        folder = boxes.parents[1]
        yield SPLIT_NAMES.get(folder.name), boxes, folder / "entities" / boxes.name, folder / "img"
    # The organisers' own folders, one per task and split: task 1 has the boxes, and task 2 or 3 the fields.
    texts = [path for path in in_task_folders(root, "*.txt") if not re.search(r"\(\d+\)$", path.stem)]
    fields = {path.name: path for path in texts if "task1" not in path.parent.name}
    images = {path.stem: path.parent for path in in_task_folders(root, "*.jpg")}
    for boxes in texts:
        if "task1" in boxes.parent.name:
            split = "train" if "train" in boxes.parent.name else "test"
            yield split, boxes, fields.get(boxes.name), images.get(boxes.stem, boxes.parent)


def in_task_folders(root: Path, pattern: str) -> list[Path]:
    """Deepest first. Task 3's test images, one of which is nowhere else, lie in a folder within a folder."""
    return [path for depth in (2, 1, 0) for path in visible(root, "*/" * depth + f"*task*/{pattern}")]


def entry(split: str | None, boxes: Path, fields: Path | None, images: Path) -> Entry:
    if fields is None:  # a run leaves it out, so it may lack its image
        return Entry(
            boxes.stem, split, boxes, lambda: load(boxes, None, image_named(images, boxes.stem)), labelled=False
        )
    image = image_named(images, boxes.stem)
    with reading(image):
        group = hashlib.sha256(image.read_bytes()).hexdigest()  # 30 receipts share their image with another
    return Entry(boxes.stem, split, boxes, partial(load, boxes, fields, image), group)


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")  # one official file is not valid UTF-8


def load(boxes: Path, fields: Path | None, image: Path) -> Document:
    size, segments = page_size(image), []
    for number, line in enumerate(read_text(boxes).split("\n"), 1):
        if line.strip():
            *corners, text = line.split(",", 8)  # the text may hold commas
            with reading(f"{boxes}:{number}"):
                segments.append(split_line(text, CORNERS.validate_python(corners), size))
    page = from_segments(boxes.stem, image, segments)
    if fields is None:
        return page
    with reading(fields):
        values = Fields.model_validate_json(read_text(fields))
    return replace(page, tags=tag(page, values))


def tag(page: Document, values: Fields) -> list[str]:
    """Tag one place for each field, and no word twice."""
    tags = ["O"] * len(page.words)
    for name, tolerance in TOLERANCES.items():
        taken = {index for index, mark in enumerate(tags) if mark != "O"}
        if spans := best_spans(page.words, [getattr(values, name) or ""], tolerance, taken):
            first, last = max(spans, key=partial(total_cue, page)) if name == "total" else spans[0]
            tags[first : last + 1] = entity_tags(name.upper(), last + 1 - first)
    return tags


def total_cue(page: Document, span: Span) -> tuple[bool, bool]:
    """The amount often recurs as a price, a subtotal or the cash paid. Prefer the row that calls it the total."""
    _, top, _, bottom = page.boxes[span[0]]
    level = [word for word, box in zip(page.words, page.boxes, strict=True) if top <= (box[1] + box[3]) / 2 <= bottom]
    row = "".join(level).casefold()
    return "total" in row and not re.search("sub|excl", row), bool(re.search("total|amount|amt|due|net", row))
