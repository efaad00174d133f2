"""A classifier's targets: its class, or each label that a multi-label head gives the page."""

from collections.abc import Sequence

import numpy as np

from docxeval.models.tasks import Task
from docxeval.models.windows import Window
from docxeval.settings.config import check_names
from docxeval.targets.reading import Reading
from docxeval.targets.spec import Placed, Request, TargetSpec

NO_LABEL = "no label"


class ClassReading(Reading):
    def __init__(self, task: Task, windows: list[Window], logits: Sequence[np.ndarray]) -> None:
        super().__init__(task, windows, logits)
        self.likeliest: str = self.prediction
        self.given = [self.likeliest]
        if task.independent:
            self.given = [task.labels[i] for i in np.argsort(-logits[0][0], kind="stable") if logits[0][0][i] > 0]
            self.prediction = ", ".join(self.given) or NO_LABEL

    def _target(self, label: str, correct: bool | None = None) -> Placed:
        return 0, TargetSpec(label, [], [0], [self.task.labels.index(label)], correct)

    def as_in_paper(self) -> list[Placed]:
        truth = self.document.label
        return [self._target(self.likeliest, None if truth is None else self.likeliest == truth)]

    def choose(self, request: Request) -> list[Placed]:
        labels = [request.label] if request.label else self.given or [self.likeliest]
        check_names("label", labels, self.task.labels)
        return list(map(self._target, labels))

    def find(self, label: str, words: list[int]) -> list[Placed]:
        return [self._target(label)] if label in self.task.labels and not words else []

    def instead(self, target: TargetSpec) -> str | None:
        return None if target.label in self.given else self.prediction

    def notes(self, request: Request) -> list[str]:
        if self.given or request.label:
            return []
        return ["The model gives no label a probability above one half, so its likeliest is explained instead."]
