"""The three tasks: what is learnt, how logits become a prediction, and how that is scored."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from docxeval.documents.document import Document
from docxeval.models.windows import Window
from docxeval.settings import config

IGNORED = -100  # the label that transformers leaves out of the loss
MAX_ANSWER_TOKENS = 64
NO_ANSWER = "no answer"

Tally = tuple[float, float]  # a document's share of the score's numerator and denominator


def entities(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """The (name, first word, last word) of each entity, read as seqeval does by default. A bare name counts as I-."""
    found: list[tuple[str, int, int]] = []
    closed = True
    for i, tag in enumerate(tags):
        prefix, name = (tag[0], tag[2:]) if tag[:2] in ("B-", "I-", "E-", "S-", "L-", "U-") else ("I", tag)
        if tag != "O":
            if closed or prefix in "BSU" or found[-1][0] != name:
                found.append((name, i, i))
            else:
                found[-1] = (name, found[-1][1], i)
        closed = tag == "O" or prefix in "ESLU"
    return found


def field_name(tag: str) -> str:
    return tag if tag == "O" else entities([tag])[0][0]


def score(tallies: Iterable[Tally] | np.ndarray) -> np.ndarray:
    """The task's score from documents' tallies, which may have further axes before the last."""
    total = np.sum(list(tallies), axis=0)
    return total[..., 0] / np.maximum(total[..., 1], 1)


class Task(ABC):
    """Logits are (tokens, classes) per window; a classifier has one row, and a question two columns."""

    name: config.Task
    score_name: str

    def __init__(self, labels: Sequence[str], independent: bool = False) -> None:
        self.labels = list(labels)
        self.independent = independent  # whether each label has a sigmoid of its own, so that several may hold

    @abstractmethod
    def truth(self, window: Window) -> dict[str, Any]:
        """The keyword arguments that give a transformers model its loss."""

    @abstractmethod
    def predict(self, windows: list[Window], logits: Sequence[np.ndarray]) -> Any:
        """A class, a tag per word, or an answer."""

    @abstractmethod
    def tally(self, document: Document, prediction: Any) -> Tally: ...

    @abstractmethod
    def guess(self, document: Document, rng: np.random.Generator, others: Sequence[Document]) -> Any:
        """A prediction that ignores the page, to measure chance."""


class Classification(Task):
    name, score_name = "cls", "accuracy"

    def truth(self, window: Window) -> dict[str, Any]:
        return {"labels": self.labels.index(str(window.document.label))}

    def predict(self, windows: list[Window], logits: Sequence[np.ndarray]) -> str:
        return self.labels[logits[0][0].argmax()]

    def tally(self, document: Document, prediction: str) -> Tally:
        return float(prediction == document.label), 1

    def guess(self, document: Document, rng: np.random.Generator, others: Sequence[Document]) -> str:
        return str(Counter(other.label for other in others).most_common(1)[0][0])


class Entities(Task):
    name, score_name = "ser", "entity F1"

    def truth(self, window: Window) -> dict[str, Any]:
        tags = window.document.tags or []
        labels = np.full(len(window.ids), IGNORED)
        labels[window.starts] = [self.labels.index(tags[word]) for word in window.word[window.starts]]
        return {"labels": labels}

    def predict(self, windows: list[Window], logits: Sequence[np.ndarray]) -> list[str]:
        tags = np.full(len(windows[0].document.words), "O", dtype=object)
        for window, rows in reversed(list(zip(windows, logits, strict=True))):  # the first occurrence is written last
            tags[window.word[window.starts]] = np.array(self.labels, dtype=object)[rows[window.starts].argmax(1)]
        return list(tags)

    def tally(self, document: Document, prediction: list[str]) -> Tally:
        found, true = set(entities(prediction)), set(entities(document.tags or []))
        return 2 * len(found & true), len(found) + len(true)

    def guess(self, document: Document, rng: np.random.Generator, others: Sequence[Document]) -> list[str]:
        tags = others[int(rng.integers(len(others)))].tags or ["O"]
        return [tags[i] for i in rng.integers(len(tags), size=len(document.words))]


class Questions(Task):
    name, score_name = "qa", "ANLS"

    def truth(self, window: Window) -> dict[str, Any]:
        first, last = (np.flatnonzero(window.word == word) for word in window.document.answer_span or ())
        start, end = (first[0], last[-1]) if len(first) and len(last) else (0, 0)  # token 0 means "not here"
        return {"start_positions": start, "end_positions": end}

    def best_span(self, windows: list[Window], logits: Sequence[np.ndarray]) -> tuple[Window, int, int] | None:
        """The valid span with the largest sum of start and end logits; None on a page with no words."""
        best, found = -np.inf, None
        for window, rows in zip(windows, logits, strict=True):
            starts, ends = np.where(window.on_page, rows.T, -np.inf)
            padded = np.pad(ends, (0, MAX_ANSWER_TOKENS - 1), constant_values=-np.inf)
            spans = starts[:, None] + np.lib.stride_tricks.sliding_window_view(padded, MAX_ANSWER_TOKENS)
            start, length = divmod(int(spans.argmax()), MAX_ANSWER_TOKENS)
            if spans[start, length] > best:
                best, found = spans[start, length], (window, start, start + length)
        return found

    def abstains(self, windows: list[Window], logits: Sequence[np.ndarray]) -> bool:
        """Whether every window's first token, which means "not here", beats the best span in that window."""
        for window, rows in zip(windows, logits, strict=True):
            span = self.best_span([window], [rows])
            if span is not None and rows[span[1], 0] + rows[span[2], 1] >= rows[0].sum():
                return False
        return True

    def predict(self, windows: list[Window], logits: Sequence[np.ndarray]) -> str:
        if (span := self.best_span(windows, logits)) is None:
            return ""
        window, start, end = span
        return " ".join(window.document.words[window.word[start] : window.word[end] + 1])

    def tally(self, document: Document, prediction: str) -> Tally:
        said, *answers = (" ".join(text.lower().split()) for text in [prediction, *(document.answers or [])])
        similarity = max((Levenshtein.normalized_similarity(said, answer) for answer in answers), default=0)
        return similarity if similarity > 0.5 else 0, 1

    def guess(self, document: Document, rng: np.random.Generator, others: Sequence[Document]) -> str:
        return document.words[rng.integers(len(document.words))] if document.words else ""


class Generation(Questions):
    """Questions for a model that writes its answer, and so has no logits over the page."""


TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Entities, Questions)}
