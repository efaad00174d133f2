"""FUNSD: scanned forms whose entities are headers, questions and answers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from docxeval.documents.datasets.entry import Entry, Rectangle, box_around, from_segments, parse, visible
from docxeval.documents.document import Document
from docxeval.documents.images import page_size

LABELS = ("HEADER", "QUESTION", "ANSWER")


class Word(BaseModel):
    text: str
    box: Rectangle


class Entity(BaseModel):
    label: Literal["header", "question", "answer", "other"]
    words: list[Word]


class Annotation(BaseModel):
    form: list[Entity]


def entries(root: Path) -> Iterator[Entry]:
    for split, folder in ("train", "training_data"), ("test", "testing_data"):
        for path in visible(root / folder, "annotations/*.json"):
            yield Entry(path.stem, split, path, partial(load, path))


def load(path: Path) -> Document:
    form = parse(Annotation, path).form
    image = path.parents[1] / "images" / f"{path.stem}.png"
    size = page_size(image)
    segments = [[(word.text, box_around(word.box, size)) for word in entity.words] for entity in form]
    names = [None if entity.label == "other" else entity.label.upper() for entity in form]
    return from_segments(path.stem, image, segments, names)
