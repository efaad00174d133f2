"""CORD: photographed receipts in which every line has a category."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic import BaseModel, FiniteFloat

from docxeval.documents.datasets.entry import (
    SPLIT_NAMES,
    Entry,
    Length,
    box_around,
    from_segments,
    image_named,
    parse,
    visible,
)
from docxeval.documents.document import Document

_CATEGORIES = {
    "menu": "nm num unitprice cnt discountprice price itemsubtotal vatyn etc",
    "menu.sub": "nm unitprice cnt price etc",
    "void_menu": "nm price",
    "sub_total": "subtotal_price discount_price service_price othersvc_price tax_price etc",
    "total": "total_price total_etc cashprice changeprice creditcardprice emoneyprice menutype_cnt menuqty_cnt",
}
LABELS = tuple(f"{part}.{name}".upper() for part, names in _CATEGORIES.items() for name in names.split())


class Quad(BaseModel):
    x1: FiniteFloat
    y1: FiniteFloat
    x2: FiniteFloat
    y2: FiniteFloat
    x3: FiniteFloat
    y3: FiniteFloat
    x4: FiniteFloat
    y4: FiniteFloat


class Word(BaseModel):
    text: str
    quad: Quad
    is_key: bool = False


class Line(BaseModel):
    category: str
    words: list[Word]


class Size(BaseModel):
    width: Length
    height: Length


class Meta(BaseModel):
    image_size: Size


class Receipt(BaseModel):
    meta: Meta
    valid_line: list[Line]


def entries(root: Path) -> Iterator[Entry]:
    for path in visible(root, "*/json/*.json"):
        folder = path.parents[1].name
        id = f"{folder}/{path.stem}"  # each split numbers its receipts from 0
        yield Entry(id, SPLIT_NAMES.get(folder), path, partial(load, id, path))


def load(id: str, path: Path) -> Document:
    receipt = parse(Receipt, path)
    size = receipt.meta.image_size.width, receipt.meta.image_size.height
    segments = [
        [(word.text, box_around(list(word.quad.model_dump().values()), size)) for word in line.words]
        for line in receipt.valid_line
    ]
    # The makers' table spells the categories of sub-items with an underscore, and the v2 files with a dot.
    names = [line.category.replace("menu.sub_", "menu.sub.").upper() for line in receipt.valid_line]
    return from_segments(id, image_named(path.parents[1] / "image", path.stem), segments, names)
