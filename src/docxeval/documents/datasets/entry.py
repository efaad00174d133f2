"""What a reader lists, and the few steps that all readers share."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from docxeval.common.errors import InputError
from docxeval.documents.document import Box, Document, scale_box

SPLITS = ("train", "validation", "test")
SPLIT_NAMES = (  # as `datasets` tells a split from a file's name
    dict.fromkeys(("train", "training"), "train")
    | dict.fromkeys(("validation", "valid", "val", "dev"), "validation")
    | dict.fromkeys(("test", "testing", "eval", "evaluation"), "test")
)

Rectangle = Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]
Quadrilateral = Annotated[list[FiniteFloat], Field(min_length=8, max_length=8)]
Length = Annotated[FiniteFloat, Field(gt=0)]
Record = TypeVar("Record", bound=BaseModel)


@dataclass(frozen=True)
class Entry:
    """A document that is listed but not yet read, so that choosing among 400,000 opens none of them."""

    id: str
    split: str | None
    source: Path | str  # what an error names
    load: Callable[[], Document]
    group: str | None = None  # entries of one group stay in one split
    ocr_page: str | None = None  # names the page, if it comes without words; questions may share one
    labelled: bool = True


@contextmanager
def reading(source: Path | str) -> Iterator[None]:
    """Turn what a bad file raises into an InputError that names it."""
    try:
        yield
    except InputError:
        raise
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "its content"
        raise InputError(f"Cannot read {source}: {place}: {fault['msg']}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"Cannot read {source}: it is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {source}: {error}") from error


def parse(record: type[Record], path: Path) -> Record:
    """Read a JSON file of a known shape."""
    with reading(path):
        return record.model_validate_json(path.read_text(encoding="utf-8-sig"))


def lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its place in the form `file:number`."""
    with reading(path), path.open("rb") as raw:
        for number, line in enumerate(io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4))), 1):
            if line.strip():
                yield f"{path}:{number}", line.strip()


def visible(folder: Path, pattern: str) -> list[Path]:
    """Matching files in a fixed order, without the `._` twins that macOS adds to archives."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def image_named(folder: Path, stem: str) -> Path:
    """The image of that name, which copies of a dataset store in different formats."""
    for suffix in ".png", ".jpg", ".jpeg":
        if (image := folder / f"{stem}{suffix}").is_file():
            return image
    raise InputError(f"{folder / stem}.png or .jpg is missing.")


def box_around(corners: Sequence[float], size: tuple[float, float]) -> Box:
    """The box around the points x1, y1, x2, y2, ... on a page of the given width and height."""
    return scale_box(list(corners[0::2]), list(corners[1::2]), *size)


def split_line(text: str, corners: Sequence[float], size: tuple[float, float]) -> list[tuple[str, Box]]:
    """The words of a line that has one box, each with the part of its width that its characters take."""
    text = text.strip()
    left, top, right, bottom = box_around(corners, size)
    edges = [round(left + (right - left) * index / max(len(text), 1)) for index in range(len(text) + 1)]
    return [(word[0], (edges[word.start()], top, edges[word.end()], bottom)) for word in re.finditer(r"\S+", text)]


def entity_tags(name: str | None, length: int) -> list[str]:
    """The BIO tags of one entity's words; without a name they are outside any entity."""
    return [f"{'I' if index else 'B'}-{name}" if name else "O" for index in range(length)]


def from_segments(
    id: str, image: Path, segments: Iterable[list[tuple[str, Box]]], names: Iterable[str | None] | None = None
) -> Document:
    """A page from its segments' words and boxes. With `names`, each segment is one entity."""
    segments = list(segments)
    tags = None
    if names is not None:
        tags = [tag for name, words in zip(names, segments, strict=True) for tag in entity_tags(name, len(words))]
    return Document(
        id,
        words=[word for segment in segments for word, _ in segment],
        boxes=[box for segment in segments for _, box in segment],
        segments=[number for number, segment in enumerate(segments) for _ in segment],
        image=image,
        tags=tags,
    )
