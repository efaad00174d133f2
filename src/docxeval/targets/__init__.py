"""What is explained on a page: a class, a word's tag, a field or an answer. The workflow and the API both ask here."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from docxeval.common.errors import InputError
from docxeval.documents.document import Document
from docxeval.models.checkpoint import Checkpoint
from docxeval.models.windows import Window
from docxeval.targets.answers import AnswerReading
from docxeval.targets.classes import ClassReading
from docxeval.targets.fields import TagReading
from docxeval.targets.reading import Reading

READINGS: dict[str, type[Reading]] = {"cls": ClassReading, "ser": TagReading, "qa": AnswerReading}


def read(
    checkpoint: Checkpoint,
    document: Document,
    question: str | None,
    windows: int | None,
    logits: Callable[[Window], np.ndarray],
) -> Reading:
    """What a model's `logits` make of a page, or of its first few `windows`."""
    task = checkpoint.task
    question = (question or document.question) if task.name == "qa" else None
    if task.name == "qa" and not (question or "").strip():
        raise InputError("This model answers questions, so give one with --question.")
    if checkpoint.pixels is not None and document.image is None:
        raise InputError(f"The model reads the page's image, and {document.id} has none.")
    own = checkpoint.windows(replace(document, question=question))[:windows]
    return READINGS[task.name](task, own, list(map(logits, own)))
