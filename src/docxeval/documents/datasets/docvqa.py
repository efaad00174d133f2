"""DocVQA: questions about single pages. Its test answers are not public, so its validation split is our test."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from docxeval.documents.datasets.entry import Entry, Length, Quadrilateral, box_around, from_segments, parse, visible
from docxeval.documents.document import Document

QUESTIONS = ("spdocvqa_qas/*.json", "train/train_v1.0.json", "val/val_v1.0.json")  # today's release, and 2020's
SPLITS = {"train": "train", "val": "test"}


class Question(BaseModel):
    questionId: int
    question: str
    image: str
    answers: list[str]


class Questions(BaseModel):
    data: list[Question]


class Word(BaseModel):
    text: str
    boundingBox: Quadrilateral


class Line(BaseModel):
    words: list[Word]


class Page(BaseModel):
    width: Length
    height: Length
    lines: list[Line]


class Recognition(BaseModel):
    recognitionResults: Annotated[list[Page], Field(min_length=1, max_length=1)]


def entries(root: Path) -> Iterator[Entry]:
    current = visible(root, QUESTIONS[0])
    for path in current or [path for pattern in QUESTIONS[1:] for path in visible(root, pattern)]:
        split = SPLITS.get(path.name.partition("_")[0])
        images = root / "spdocvqa_images" if current else path.parent / "documents"
        texts = root / "spdocvqa_ocr" if current else path.parent / "ocr_results"
        recognised = {text.stem: text for text in visible(texts, "*.json")}
        for question in parse(Questions, path).data if split else ():
            image = images / Path(question.image).name
            yield Entry(
                str(question.questionId),
                split,
                path,
                partial(load, question, image, recognised.get(image.stem)),
                group=image.stem.partition("_")[0],  # a page is named <document>_<number>
                ocr_page=None if image.stem in recognised else image.name,
            )


def load(question: Question, image: Path, text: Path | None) -> Document:
    segments = []
    if text:
        (page,) = parse(Recognition, text).recognitionResults
        size = page.width, page.height
        segments = [[(word.text, box_around(word.boundingBox, size)) for word in line.words] for line in page.lines]
    document = from_segments(str(question.questionId), image, segments)
    return replace(document, question=question.question, answers=question.answers)
