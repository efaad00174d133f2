"""From a listed entry to a complete document: words by OCR, no blank words, and the answer's place."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from docxeval.common.errors import InputError
from docxeval.documents.datasets.entry import Entry, reading
from docxeval.documents.datasets.matching import find_answer
from docxeval.documents.document import Box, Document
from docxeval.documents.images import Source, open_page
from docxeval.documents.ocr import recognise

UNREADABLE_SHARE = 0.001  # one damaged scan must not stop a run on 400,000; in a small dataset it is an error

Result = TypeVar("Result")
Words = tuple[list[str], list[Box], list[int]]  # as `recognise` returns them
Recogniser = Callable[[str, Source], Words]  # from a page's name and image


def recogniser(lang: str) -> Recogniser:
    """OCR on the spot, once for a page that several questions share."""
    read = lru_cache(256)(lambda image: recognise(open_page(image)[0], lang))
    return lambda _, image: read(image)


def complete(entry: Entry, ocr: Recogniser) -> tuple[Document, int]:
    """The entry's document, and how many blank words were taken out of it."""
    with reading(entry.source):
        document = replace(entry.load(), split=entry.split)
        if entry.ocr_page is not None and document.image is not None:
            words, boxes, segments = ocr(entry.ocr_page, document.image)
            document = replace(document, words=words, boxes=boxes, segments=segments)
    for name in "boxes", "segments", "tags":
        values = getattr(document, name)
        if values is not None and len(values) != len(document.words):
            raise InputError(f"{entry.source} has {len(document.words)} words and {len(values)} {name}.")
    tidy = without_blanks(document)
    if tidy.answers and tidy.answer_span is None:
        tidy = replace(tidy, answer_span=find_answer(tidy.words, tidy.answers))
    return tidy, len(document.words) - len(tidy.words)


def without_blanks(document: Document) -> Document:
    """Take out words with no text, which have no token to explain."""
    kept = [index for index, word in enumerate(document.words) if word.strip()]
    columns: dict[str, Any] = {name: getattr(document, name) for name in ("words", "boxes", "segments", "tags")}
    if document.tags:
        tags = columns["tags"] = list(document.tags)
        for index, word in enumerate(document.words[:-1]):
            if not word.strip() and tags[index].startswith("B-") and tags[index + 1] == f"I{tags[index][1:]}":
                tags[index + 1] = tags[index]  # the entity now begins one word later
    changes: dict[str, Any] = {name: values and [values[index] for index in kept] for name, values in columns.items()}
    return replace(document, **changes)


def side_by_side(
    convert: Callable[[Entry], Result], entries: Iterator[Entry], total: int, notes: list[str]
) -> Iterator[tuple[Entry, Result]]:
    """Convert entries on the job's threads, a few at a time and in order. The rare unreadable one goes in `notes`."""
    threads = int(os.environ.get("OMP_NUM_THREADS", 1))
    unreadable = 0
    with ThreadPoolExecutor(threads) as pool:
        while running := [(entry, pool.submit(convert, entry)) for entry in islice(entries, 16 * threads)]:
            for entry, future in running:
                try:
                    yield entry, future.result()
                except InputError as error:
                    unreadable += 1
                    if unreadable > UNREADABLE_SHARE * total:
                        raise
                    notes.append(f"{entry.id} is left out. {error}")
