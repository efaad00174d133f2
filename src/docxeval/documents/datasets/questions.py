"""Questions about the receipts of CORD and SROIE, made from their fields. A field's words are its answer's place."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from docxeval.documents.datasets import cord, sroie
from docxeval.documents.datasets.entry import Entry, parse, reading
from docxeval.documents.datasets.matching import best_spans
from docxeval.documents.document import Document

OF_SROIE = {
    "company": "What is the name of the company?",
    "address": "What is the address?",
    "date": "What is the date?",
    "total": "What is the total?",
}
OF_CORD = {
    "total.total_price": "What is the total?",
    "total.cashprice": "How much cash was paid?",
    "total.changeprice": "How much change was given?",
    "sub_total.subtotal_price": "What is the subtotal?",
    "sub_total.tax_price": "How much is the tax?",
    "sub_total.service_price": "What is the service charge?",
}


def _question(receipt: Entry, field: str, question: str, answer: str) -> Entry:
    """All questions about a receipt stay in one split."""
    id = f"{receipt.id}/{field.rpartition('.')[2]}"
    load = partial(_load, receipt, id, field.upper(), question, answer)
    return replace(receipt, id=id, load=load, group=receipt.group or receipt.id)


def _load(receipt: Entry, id: str, name: str, question: str, answer: str) -> Document:
    page = receipt.load()
    own = [index for index, tag in enumerate(page.tags or ()) if tag[2:] == name]
    span = (own[0], own[-1]) if own else None
    if spans := best_spans([page.words[index] for index in own], [answer], 0):  # CORD tags a value's key too
        span = own[spans[-1][0]], own[spans[-1][1]]
    return replace(page, id=id, tags=None, question=question, answers=[answer], answer_span=span)


def of_sroie(root: Path) -> Iterator[Entry]:
    for split, boxes, fields, images in sroie.files(root):
        if fields is not None:
            with reading(fields):
                values = sroie.Fields.model_validate_json(sroie.read_text(fields)).model_dump()
            receipt = sroie.entry(split, boxes, fields, images)
            yield from (_question(receipt, name, OF_SROIE[name], values[name]) for name in OF_SROIE if values[name])


def of_cord(root: Path) -> Iterator[Entry]:
    """A field that a receipt has twice has no one answer, and gives no question."""
    for receipt in cord.entries(root):
        lines = parse(cord.Receipt, Path(receipt.source)).valid_line
        counts = Counter(line.category for line in lines)
        for line in (line for line in lines if line.category in OF_CORD and counts[line.category] == 1):
            if (answer := " ".join(word.text for word in line.words if not word.is_key)).strip():
                yield _question(receipt, line.category, OF_CORD[line.category], answer)
