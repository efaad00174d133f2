"""The running counts from which a prepared dataset's summary is written."""

from collections import Counter
from typing import Any

import numpy as np

from docxeval.documents.datasets.entry import SPLITS
from docxeval.documents.document import Document
from docxeval.settings.config import Task


class Tally:
    def __init__(self, task: Task, known_labels: tuple[str, ...]) -> None:
        self.task = task
        self.known_labels = known_labels
        self.documents: Counter[str | None] = Counter()
        self.labels: Counter[str] = Counter()  # documents that have each class or entity type
        self.trained: set[str] = set()
        self.colour = np.zeros(3)
        self.blank_words = self.wordless = self.answered = self.recognised = 0

    def add(self, document: Document, colour: np.ndarray, blank_words: int, recognised: bool) -> None:
        self.documents[document.split] += 1
        names = set()
        if self.task == "ser":
            names = {tag[2:] for tag in document.tags or () if tag != "O"}
        elif self.task == "cls":
            names = {str(document.label)}
        self.labels.update(names)
        if document.split == "train":
            self.trained |= names
            self.colour += colour
        self.blank_words += blank_words
        self.wordless += not document.words
        self.answered += document.answer_span is not None
        self.recognised += recognised

    def summary(self, notes: list[str]) -> dict[str, Any]:
        names = [*self.known_labels, *sorted(self.labels.keys() - set(self.known_labels))]
        return {
            "task": self.task,
            "labels": ["O", *(f"{edge}-{name}" for name in names for edge in "BI")] if self.task == "ser" else names,
            "documents": {split: self.documents[split] for split in SPLITS},
            "image_mean": (self.colour / self.documents["train"]).tolist(),
            "notes": notes + self._notes(),
        }

    def tagged(self) -> str:
        """How often each entity type is on the page."""
        rates = ", ".join(f"{name} {self.labels[name] / self.documents.total():.1%}" for name in self.known_labels)
        return f"Tags come from matching each field's text to the words. Documents with a match: {rates}."

    def _notes(self) -> list[str]:
        total = self.documents.total()
        unseen = sorted(self.labels.keys() - self.trained)
        notes = {
            f"No training document has these labels: {', '.join(unseen)}.": unseen,
            f"{self.blank_words} words with no text are left out.": self.blank_words,
            f"The words of {self.recognised} of {total} documents come from Tesseract.": self.recognised,
            f"{self.wordless} documents have no words, and are kept.": self.wordless,
            f"An answer was found among the page's words for {self.answered} of {total} questions. "
            "A question without one is left out of training only.": self.task == "qa",
        }
        return [note for note, applies in notes.items() if applies]
