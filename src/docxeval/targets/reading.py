"""What a model made of a page, from which targets are chosen."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from docxeval.models.tasks import Task
from docxeval.models.windows import Window
from docxeval.targets.spec import Placed, Request, TargetSpec


class Reading(ABC):
    """Each window's logits, and the prediction that they add up to."""

    def __init__(self, task: Task, windows: list[Window], logits: Sequence[np.ndarray]) -> None:
        self.task, self.windows, self.logits, self.document = task, windows, logits, windows[0].document
        self.prediction: Any = task.predict(windows, logits)

    @abstractmethod
    def as_in_paper(self) -> list[Placed]:
        """The benchmark's targets, which all lie in one window."""

    @abstractmethod
    def choose(self, request: Request) -> list[Placed]:
        """The targets that a user asks about."""

    @abstractmethod
    def find(self, label: str, words: list[int]) -> list[Placed]:
        """The target that a label and some words stand for; none where the model has no such target."""

    @abstractmethod
    def instead(self, target: TargetSpec) -> str | None:
        """What the model predicts in a target's place; None where that is the target itself."""

    def notes(self, request: Request) -> list[str]:
        """Sentences for the reader, where the targets are not what was asked for."""
        return []

    def unseen(self) -> list[int]:
        """Words past a classifier's window, and words that the tokenizer has no token for."""
        if not any(len(window.ids) for window in self.windows) and self.task.name == "cls":  # it has no tokenizer
            return []
        read = np.concatenate([window.word[window.on_page] for window in self.windows])
        return np.setdiff1d(np.arange(len(self.document.words)), read).tolist()
