"""An extractive question model's targets: a span of the page, or that there is no answer."""

from collections.abc import Sequence

import numpy as np

from docxeval.models.tasks import NO_ANSWER, Questions
from docxeval.models.windows import Window
from docxeval.targets.reading import Reading
from docxeval.targets.spec import Placed, Request, TargetSpec

ANSWER = "answer"
ENDS = ("start", "end")  # the paper explains them one by one


class AnswerReading(Reading):
    task: Questions

    def __init__(self, task: Questions, windows: list[Window], logits: Sequence[np.ndarray]) -> None:
        super().__init__(task, windows, logits)
        self.best: list[Placed] = []  # the best span, also where the model prefers to give none
        self.abstains, self.best_text = task.abstains(windows, logits), self.prediction
        if span := task.best_span(windows, logits):
            window, start, end = span
            words = list(range(window.word[start], window.word[end] + 1))
            self.best = [self._target([each is window for each in windows].index(True), ANSWER, words, [start, end])]
        if self.abstains:
            self.prediction = ""

    def _target(self, number: int, label: str, words: list[int], tokens: list[int]) -> Placed:
        return number, TargetSpec(label, words, tokens, [0, 1], may_abstain=self.abstains)

    def as_in_paper(self) -> list[Placed]:
        """The best span's start and its end."""
        correct = self.task.tally(self.document, self.best_text)[0] > 0 if self.document.answers else None
        return [
            (number, TargetSpec(ENDS[column], [int(self.windows[number].word[token])], [token], [column], correct))
            for number, best in self.best
            for column, token in enumerate(best.tokens)
        ]

    def choose(self, request: Request) -> list[Placed]:
        if request.label is None:
            return self.find(NO_ANSWER, []) if self.abstains else self.best
        wanted, texts = request.label.casefold().split(), [word.casefold() for word in self.document.words]
        starts = [i for i in range(len(texts)) if wanted and texts[i : i + len(wanted)] == wanted]
        return [placed for i in starts for placed in self._span(list(range(i, i + len(wanted))))]

    def find(self, label: str, words: list[int]) -> list[Placed]:
        if label == NO_ANSWER and self.abstains and not words:
            return [self._target(number, NO_ANSWER, [], [0, 0]) for number, _ in self.best]
        if label != ANSWER or not words:
            return []
        return self.best if self.best and self.best[0][1].words == words else self._span(words)

    def instead(self, target: TargetSpec) -> str | None:
        if self.abstains:
            return NO_ANSWER if target.words else None
        return None if target.words == self.best[0][1].words else self.prediction

    def _span(self, words: list[int]) -> list[Placed]:
        for number, window in enumerate(self.windows):
            first, last = (np.flatnonzero(window.word == word).tolist() for word in (words[0], words[-1]))
            if first and last:
                return [self._target(number, ANSWER, words, [first[0], last[-1]])]
        return []
