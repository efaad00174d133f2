"""A user's own dataset: images, and a documents.jsonl with a line per page or question."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ConfigDict, Field

from docxeval.documents.datasets.entry import Entry, lines, reading
from docxeval.documents.datasets.record import Record

INDEX = "documents.jsonl"


class Line(Record):
    model_config = ConfigDict(extra="forbid")  # a misspelt `words` would otherwise be replaced by OCR

    image: str = Field(min_length=1)


def entries(root: Path) -> Iterator[Entry]:
    for place, text in lines(root / INDEX):
        with reading(place):
            line = Line.model_validate_json(text)
        id = line.id or (f"{line.image}: {line.question}" if line.question else line.image)
        yield line.entry(id, place, root / line.image, page=line.image)
