"""WildReceipt: photographed receipts. A box is a text segment without its spaces, and counts as one word."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from docxeval.documents.datasets.entry import Entry, Length, Quadrilateral, box_around, from_segments, lines, reading
from docxeval.documents.document import Document

_FIELDS = "STORE_NAME STORE_ADDR TEL DATE TIME PROD_ITEM PROD_QUANTITY PROD_PRICE SUBTOTAL TAX TIPS TOTAL"
LABELS = ("IGNORE", *(f"{field}_{part}" for field in _FIELDS.split() for part in ("VALUE", "KEY")))
BACKGROUND = "OTHERS"


class Segment(BaseModel):
    box: Quadrilateral
    text: str
    label: int


class Receipt(BaseModel):
    file_name: str
    width: Length
    height: Length
    annotations: list[Segment]


def entries(root: Path) -> Iterator[Entry]:
    classes = {}
    for place, line in lines(root / "class_list.txt"):
        with reading(place):
            number, name = line.upper().split()
            classes[int(number)] = None if name == BACKGROUND else name
    for split in "train", "test":
        for place, line in lines(root / f"{split}.txt"):
            with reading(place):
                receipt = Receipt.model_validate_json(line)
            yield Entry(receipt.file_name, split, place, partial(load, root, receipt, classes))


def load(root: Path, receipt: Receipt, classes: dict[int, str | None]) -> Document:
    if unknown := {segment.label for segment in receipt.annotations} - classes.keys():
        raise ValueError(f"the class {min(unknown)} is not in class_list.txt.")
    size = receipt.width, receipt.height
    segments = [[(segment.text, box_around(segment.box, size))] for segment in receipt.annotations]
    names = [classes[segment.label] for segment in receipt.annotations]
    return from_segments(receipt.file_name, root / receipt.file_name, segments, names)
