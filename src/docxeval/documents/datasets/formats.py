"""Every dataset format: its reader, and what is known about it before any file is opened."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from docxeval.config import Task, check_names
from docxeval.documents.datasets import funsd
from docxeval.documents.datasets.entry import Entry, visible
from docxeval.errors import InputError


@dataclass(frozen=True)
class Format:
    entries: Callable[[Path], Iterator[Entry]]
    marks: tuple[str, ...]  # globs, of which one matches in a dataset's root
    task: Task | None = None  # None where the user's data decides
    labels: tuple[str, ...] = ()  # all classes or entity types, since a sample may lack some
    may_need_ocr: bool = False
    matched_tags: bool = False  # the source names each field's text, and not its words

    def root(self, path: Path) -> Path | None:
        """The dataset's root: the path itself, or else the first folder in it that is one, as archives unpack."""
        for folder in path, *sorted(path.glob("[!._]*/")):
            if any(any(folder.glob(mark)) for mark in self.marks):
                return folder
        return None

    def index_files(self, path: Path) -> list[Path]:
        root = self.root(path)
        return [file for mark in self.marks for file in visible(root, mark)] if root else []


FORMATS = {
    "funsd": Format(funsd.entries, ("t*ing_data/annotations/*.json",), "ser", funsd.LABELS),
}


def list_entries(path: Path, format: str) -> Iterator[Entry]:
    """Everything in a dataset, in the same order each time."""
    check_names("format", [format], FORMATS)
    reader = FORMATS[format]
    root = reader.root(path)
    if root is None:
        raise InputError(
            f"{path} holds no dataset in the format {format}: nothing matches {' or '.join(reader.marks)}."
        )
    return reader.entries(root)
