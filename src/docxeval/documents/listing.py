"""What `docxeval inspect` prints for a page."""

import json
from pathlib import Path
from textwrap import shorten

from docxeval.documents.document import Document

FIELDS = ("id", "page", "split", "label", "question", "answers", "words", "boxes", "segments", "tags", "hidden_words")


def json_line(document: Document, file: Path) -> str:
    """Everything known about the page. Its stated size lets the line serve as a words file."""
    known = {name: value for name in FIELDS if (value := getattr(document, name)) is not None}
    return json.dumps(known | {"file": str(file), "width": 1000, "height": 1000})


def summary(document: Document, file: Path) -> str:
    """The page's name, its counts and labels, and its first words."""
    facts = [f"{len(document.words)} words"]
    if document.hidden_words:
        facts.append(f"{document.hidden_words} hidden words left out")
    if document.segments:
        facts.append(f"{len(set(document.segments))} segments")
    if document.tags:
        facts.append(f"{sum(tag.startswith('B-') for tag in document.tags)} entities")
    facts += [
        f"{name} {value!r}" for name in ("split", "label", "question", "answers") if (value := getattr(document, name))
    ]
    name = document.id if document.page is None else f"{file}, page {document.page}"
    start = "".join(letter for letter in shorten(" ".join(document.words[:50]), 100) if letter.isprintable())
    return f"{name}: {', '.join(facts)}" + (f"\n    {start}" if start else "")
