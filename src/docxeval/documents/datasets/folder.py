"""A user's own dataset: images, and a documents.jsonl with a line per page or question."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pydantic import ConfigDict, Field

from docxeval.common.errors import InputError
from docxeval.documents.datasets.entry import Entry, lines, reading
from docxeval.documents.datasets.record import Record
from docxeval.documents.datasets.rows import Row, checked_entries

INDEX = "documents.jsonl"


class Line(Record):
    model_config = ConfigDict(extra="forbid")  # a misspelt `words` would otherwise be replaced by OCR

    image: str = Field(min_length=1)


def entries(root: Path) -> Iterator[Entry]:
    return checked_entries(_rows(root))


def image_name(given: str) -> str:
    return given.strip().replace("\\", "/")  # as Windows writes a path


def _rows(root: Path) -> Iterator[Row]:
    if not any(lines(root / INDEX)):
        raise InputError(f"{root / INDEX} is empty.")
    decoder = json.JSONDecoder(parse_float=str, parse_constant=_refuse)  # the word 84.20 keeps its zero
    questions: Counter[str] = Counter()
    for place, text in lines(root / INDEX):
        with reading(place):
            try:
                line = Line.model_validate(decoder.decode(text))
            except json.JSONDecodeError as error:
                raise ValueError(f"Invalid JSON at column {error.colno}. Give one object on each line.") from error
        id = page = image_name(line.image)
        if line.question:  # an id reaches logs and shared tables, so it holds nothing of the question
            questions[page] += 1
            id = f"{page}, question {questions[page]}"
        yield Row(line, line.id or id, place, root / page, page)


def _refuse(constant: str) -> None:
    raise ValueError(f"it has {constant}, which is not JSON. If pandas read the file, use keep_default_na=False.")
