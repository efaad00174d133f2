"""A token classifier's targets: words' tags, and the fields that runs of tags make."""

from collections import defaultdict

import numpy as np
from scipy.special import softmax

from docxeval.models.tasks import entities, field_name
from docxeval.models.windows import Window
from docxeval.targets.reading import Reading
from docxeval.targets.spec import Placed, Request, TargetSpec, sample_targets


class TagReading(Reading):
    def as_in_paper(self) -> list[Placed]:
        """Every word's tag in the first window."""
        return [self._word(0, word, token) for word, token in _first_tokens(self.windows[0]).items()]

    def by_label(self, count: int, rng: np.random.Generator) -> list[Placed]:
        """At most `count` words of each predicted label, from all windows, each weighted by how many it stands for."""
        words: dict[int, Placed] = {}
        for number, window in enumerate(self.windows):
            new = _first_tokens(window).items()
            words |= {word: self._word(number, word, token) for word, token in new if word not in words}
        labels = defaultdict(list)
        for _, target in words.values():
            labels[field_name(target.label)].append(target)
        drawn = (target for own in labels.values() for target in sample_targets(own, count, rng))
        return [(words[target.words[0]][0], target) for target in drawn]

    def _word(self, number: int, word: int, token: int) -> Placed:
        column, truth = int(self.logits[number][token].argmax()), self.document.tags
        correct = None if truth is None else self.task.labels[column] == truth[word]
        return number, TargetSpec(self.task.labels[column], [word], [token], [column], correct)

    def choose(self, request: Request) -> list[Placed]:
        texts, tags = self.document.words, self.prediction
        spans = [(tags[i], [i]) for i, text in enumerate(texts) if i in request.words or text in request.words]
        for name, first, last in entities(tags):
            if name in request.fields or not (request.fields or request.words):
                spans.append((name, list(range(first, last + 1))))
        spans += [(name, words) for name in self._absent(request) if (words := self._candidate(name))]
        asked = dict.fromkeys((request.label or label, tuple(words)) for label, words in spans)
        return [placed for label, words in asked for placed in self.find(label, list(words))]

    def find(self, label: str, words: list[int]) -> list[Placed]:
        """One target per window, for a field that none holds whole."""
        if not words or not self._columns(label).any():
            return []
        holders = [_first_tokens(window) for window in self.windows]
        for number, tokens in enumerate(holders):
            if all(word in tokens and self._tag(number, tokens[word]) == self.prediction[word] for word in words):
                return [self._field(number, label, words, tokens)]
        owners = {word: number for number, tokens in reversed(list(enumerate(holders))) for word in tokens}
        parts = [[word for word in words if owners.get(word) == number] for number in range(len(holders))]
        return [self._field(number, label, part, holders[number]) for number, part in enumerate(parts) if part]

    def instead(self, target: TargetSpec) -> str | None:
        tags = [self.prediction[word] for word in target.words]
        other = next((tag for tag in tags if target.label not in (tag, field_name(tag))), None)
        return field_name(other) if other and target.label not in self.task.labels else other

    def notes(self, request: Request) -> list[str]:
        return [
            f"The model predicts no {name} on this page, so its best candidate is explained instead."
            for name in self._absent(request)
        ]

    def _absent(self, request: Request) -> list[str]:
        """The fields that are asked about and not predicted."""
        return [name for name in request.fields if name not in map(field_name, self.prediction)]

    def _columns(self, label: str) -> np.ndarray:
        """Which tags a label stands for: itself, or a field's B- and I- tags."""
        return np.array([label in (tag, field_name(tag)) for tag in self.task.labels])

    def _candidate(self, name: str) -> list[int]:
        """The word that is likeliest to be a field, with the neighbours that are at least half as likely."""
        tags, chances = self._columns(name), np.zeros(len(self.document.words))
        for window, rows in reversed(list(zip(self.windows, self.logits, strict=True))):
            chances[window.word[window.starts]] = softmax(rows[window.starts].astype(float), 1)[:, tags].sum(1)
        if not chances.any():
            return []
        runs = np.cumsum(np.diff(chances >= chances.max() / 2, prepend=False))
        words: list[int] = np.flatnonzero(runs == runs[chances.argmax()]).tolist()
        return words

    def _tag(self, number: int, token: int) -> str:
        return self.task.labels[self.logits[number][token].argmax()]

    def _field(self, number: int, label: str, words: list[int], tokens: dict[int, int]) -> Placed:
        """A field's name stands, at each word, for the likeliest of its tags."""
        own, tags = [tokens[word] for word in words], np.flatnonzero(self._columns(label))
        return number, TargetSpec(label, words, own, tags[self.logits[number][own][:, tags].argmax(1)].tolist())


def _first_tokens(window: Window) -> dict[int, int]:
    tokens = np.flatnonzero(window.starts)
    return dict(zip(window.word[tokens].tolist(), tokens.tolist(), strict=True))
