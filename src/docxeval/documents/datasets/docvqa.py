"""DocVQA: questions about single pages. Its test answers are not public, so its validation split is our test."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from docxeval.common.errors import InputError
from docxeval.documents.datasets.entry import Entry, Length, Quadrilateral, box_around, from_segments, parse, visible
from docxeval.documents.document import Document

# Today's archives have no top folder, so their files lie wherever they were unpacked.
CURRENT = ("spdocvqa_qas/*.json", "*_v1.0_withQT.json", "*/*_v1.0_withQT.json")
FROM_2020 = ("train/train_v1.0.json", "val/val_v1.0.json")
QUESTIONS = CURRENT + FROM_2020
SPLITS = {"train": "train", "val": "test"}
GAPS = 20  # if more pages than this lack a file, an archive is missing or was unpacked in part
CONSENT = "use_tesseract.txt"  # with this file in its folder, a dataset may lack the organisers' OCR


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
    current = next(filter(None, (visible(root, pattern) for pattern in CURRENT)), [])
    pictures, recognitions = _by_page(root, ".png"), _by_page(root, ".json")
    for path in current or [path for pattern in FROM_2020 for path in visible(root, pattern)]:
        if not (split := SPLITS.get(path.name.partition("_")[0])):
            continue
        questions = parse(Questions, path).data
        pages = sorted({Path(question.image).stem for question in questions})
        image_folder = root / "spdocvqa_images" if current else path.parent / "documents"
        text_folder = root / "spdocvqa_ocr" if current else path.parent / "ocr_results"
        images, texts = _choose(pages, pictures, image_folder), _choose(pages, recognitions, text_folder)
        faults = []
        if lack := _lack(pages, images, "image"):
            faults.append(f"{lack} Unpack the images archive in {image_folder}.")
        if (lack := _lack(pages, texts, "OCR file")) and not (root / CONSENT).exists():
            faults.append(
                f"{lack} Unpack the OCR archive in {text_folder}. To have Tesseract read those pages instead, "
                f"which gives other words and scores, make an empty file {root / CONSENT}."
            )
        if faults:
            raise InputError(f"{path} asks about {len(pages)} pages. {' '.join(faults)}")
        for question in questions:
            name = Path(question.image)
            image = images.get(name.stem, image_folder / name.name)
            yield Entry(
                str(question.questionId),
                split,
                path,
                partial(load, question, image, texts.get(name.stem)),
                group=name.stem.partition("_")[0],  # a page is named <document>_<number>
                ocr_page=None if name.stem in texts else name.name,
            )


def _by_page(root: Path, suffix: str) -> dict[str, list[Path]]:
    """The files in the root and up to two folders down, by the name of their page."""
    found = defaultdict(list)
    for depth in range(3):
        for file in visible(root, "*/" * depth + f"*{suffix}"):
            found[file.stem].append(file)
    return found


def _choose(pages: list[str], found: dict[str, list[Path]], usual: Path) -> dict[str, Path]:
    """Each page's file: the one in the usual folder, or else the only one."""
    chosen = {}
    for page in filter(found.__contains__, pages):
        first, *others = [file for file in found[page] if file.parent == usual] or found[page]
        if others:
            raise InputError(f"{first} and {others[0]} are for the same page. Move the organisers' files to {usual}.")
        chosen[page] = first
    return chosen


def _lack(pages: list[str], files: dict[str, Path], kind: str) -> str | None:
    missing = [page for page in pages if page not in files]
    if len(missing) > GAPS or (missing and not files):
        return f"There is no {kind} for {len(missing)} of them, such as {missing[0]}."
    return None


def load(question: Question, image: Path, text: Path | None) -> Document:
    segments = []
    if text:
        (page,) = parse(Recognition, text).recognitionResults
        size = page.width, page.height
        segments = [[(word.text, box_around(word.boundingBox, size)) for word in line.words] for line in page.lines]
    document = from_segments(str(question.questionId), image, segments)
    return replace(document, question=question.question, answers=question.answers)
