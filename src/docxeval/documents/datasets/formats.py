"""Every dataset format: its reader, and what is known about it before any file is opened."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from docxeval.common.errors import InputError
from docxeval.documents.datasets import (
    cord,
    doclaynet,
    docvqa,
    folder,
    funsd,
    huggingface,
    questions,
    rvl_cdip,
    sroie,
    tobacco3482,
    wildreceipt,
)
from docxeval.documents.datasets.entry import Entry, visible
from docxeval.settings.config import Task, check_names


@dataclass(frozen=True)
class Format:
    entries: Callable[[Path], Iterator[Entry]]
    marks: tuple[str, ...]  # globs, of which one matches in a dataset's root
    task: Task | None = None  # None where the user's data decides
    labels: tuple[str, ...] = ()  # all classes or entity types, since a sample may lack some
    may_need_ocr: bool = False
    matched_tags: bool = False  # the source names each field's text, and not its words

    @property
    def layout(self) -> str:
        return " or ".join(self.marks)

    def roots(self, path: Path) -> list[Path]:
        """The path if it is a dataset's root, or else each folder in it that is one, as archives unpack."""

        def is_root(candidate: Path) -> bool:
            return any(next(candidate.glob(mark), None) for mark in self.marks)

        return [path] if is_root(path) else list(filter(is_root, visible(path, "[!_]*")))


FORMATS = {
    "funsd": Format(funsd.entries, ("t*ing_data/annotations/*.json",), "ser", funsd.LABELS),
    "cord": Format(cord.entries, ("*/json/*.json",), "ser", cord.LABELS),
    "sroie": Format(sroie.entries, sroie.MARKS, "ser", sroie.LABELS, matched_tags=True),
    "wildreceipt": Format(wildreceipt.entries, ("class_list.txt",), "ser", wildreceipt.LABELS),
    "rvl_cdip": Format(rvl_cdip.entries, ("labels/*.txt",), "cls", rvl_cdip.LABELS, may_need_ocr=True),
    "tobacco3482": Format(tobacco3482.entries, ("Letter/*", "Memo/*"), "cls", tobacco3482.LABELS, may_need_ocr=True),
    "doclaynet": Format(doclaynet.entries, ("COCO/*.json",), "cls", doclaynet.LABELS),
    "docvqa": Format(docvqa.entries, docvqa.QUESTIONS, "qa", may_need_ocr=True),
    "cord_qa": Format(questions.of_cord, ("*/json/*.json",), "qa"),
    "sroie_qa": Format(questions.of_sroie, sroie.MARKS, "qa"),
    "folder": Format(folder.entries, (folder.INDEX,), may_need_ocr=True),
    "huggingface": Format(huggingface.entries, huggingface.MARKS, may_need_ocr=True),
}


def list_entries(path: Path, format: str) -> Iterator[Entry]:
    """Everything in a dataset, in the same order each time."""
    check_names("format", [format], FORMATS)
    reader = FORMATS[format]
    roots = reader.roots(path)
    if not roots:
        raise InputError(f"{path} holds no dataset in the format {format}: nothing matches {reader.layout}.")
    return chain.from_iterable(map(reader.entries, roots))
