"""Which predictions on a page are explained, and in which window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from docxeval.api.model import checked_features
from docxeval.config import check_names
from docxeval.documents.document import Document
from docxeval.engine.features import Features
from docxeval.engine.network import Network
from docxeval.errors import InputError
from docxeval.models.tasks import NO_ANSWER, Decision, Questions, Task, entities
from docxeval.models.windows import Window

Placed = tuple[int, Decision]  # the number of its window


def field_name(tag: str) -> str:
    return tag if tag == "O" else entities([tag])[0][0]


@dataclass(frozen=True)
class Choice:
    """What the user asks about. With nothing set: the class, every field, or the answer."""

    question: str | None = None
    label: str | None = None  # another class, field name or tag, or the words of another answer
    fields: Sequence[str] = field(default_factory=list)
    words: Sequence[str | int] = field(default_factory=list)  # a word's text, or its index on the page

    def check(self, task: Task) -> None:
        """Refuse what the model's task cannot answer."""
        if task.name != "qa" and self.question is not None:
            raise InputError(f"A model {task.head} takes no question.")
        if task.name != "ser" and (self.fields or self.words):
            raise InputError("Only a token classifier has a prediction for a word or a field.")
        names = list(dict.fromkeys(map(field_name, task.labels))) if task.name == "ser" else []
        check_names("field", self.fields, [name for name in names if name != "O"])
        if self.label is not None and task.name != "qa":
            check_names("label", [self.label], dict.fromkeys([*names, *task.labels]))


class Reading:
    """What a plain transformers call makes of each window of a page."""

    def __init__(self, network: Network, document: Document, question: str | None) -> None:
        checkpoint = network.checkpoint
        self.network, self.task = network, checkpoint.task
        question = (question or document.question) if self.task.name == "qa" else None
        if self.task.name == "qa" and not (question or "").strip():
            raise InputError("This model answers questions, so give one with --question.")
        if "image" in checkpoint.architecture.modalities and document.image is None:
            raise InputError(f"The model reads the page's image, and {document.id} has none.")
        self.document = replace(document, question=question)
        self.windows = checkpoint.windows(self.document)
        self.logits = [checkpoint.logits([window])[0] for window in self.windows]
        self.prediction = self.task.predict(self.windows, self.logits)
        self.abstains = isinstance(self.task, Questions) and self.task.abstains(self.windows, self.logits)
        if self.abstains:
            self.prediction = ""

    def notes(self, choice: Choice) -> list[str]:
        return [
            f"The model predicts no {name} on this page, so its best candidate is explained instead."
            for name in self._absent(choice)
        ]

    def _absent(self, choice: Choice) -> list[str]:
        """The fields that are asked about and not predicted."""
        return [name for name in choice.fields if name not in map(field_name, self.prediction)]

    def _candidate(self, name: str) -> list[int]:
        """The word that is likeliest to be a field, with the neighbours that are at least half as likely."""
        tags, chances = [name == field_name(tag) for tag in self.task.labels], np.zeros(len(self.document.words))
        for window, rows in reversed(list(zip(self.windows, self.logits, strict=True))):
            chances[window.word[window.starts]] = softmax(rows[window.starts].astype(float), 1)[:, tags].sum(1)
        if not chances.any():
            return []
        runs = np.cumsum(np.diff(chances >= chances.max() / 2, prepend=False))
        words: list[int] = np.flatnonzero(runs == runs[chances.argmax()]).tolist()
        return words

    def unseen(self) -> list[int]:
        """Words past a classifier's window, and words that the tokenizer has no token for."""
        read = np.concatenate([window.word[window.on_page] for window in self.windows])
        return np.setdiff1d(np.arange(len(self.document.words)), read).tolist()

    def choose(self, choice: Choice) -> list[Placed]:
        if isinstance(self.task, Questions):
            placed = self._answer(self.task, choice.label)
            return [(number, replace(decision, may_abstain=self.abstains)) for number, decision in placed]
        if self.task.name == "cls":
            return self.decide(choice.label or self.prediction, [])
        texts, tags = self.document.words, self.prediction
        spans = [(tags[i], [i]) for i, text in enumerate(texts) if i in choice.words or text in choice.words]
        for name, first, last in entities(tags):
            if name in choice.fields or not (choice.fields or choice.words):
                spans.append((name, list(range(first, last + 1))))
        spans += [(name, words) for name in self._absent(choice) if (words := self._candidate(name))]
        asked = dict.fromkeys((choice.label or label, tuple(words)) for label, words in spans)
        return [placed for label, words in asked for placed in self.decide(label, list(words))]

    def decide(self, label: str, words: list[int]) -> list[Placed]:
        """The target that a label and some words stand for; one per window, for a field that none holds whole."""
        if self.task.name == "cls":
            return [(0, Decision(label, [], [0], [self.task.labels.index(label)]))]
        if isinstance(self.task, Questions):
            best = self._answer(self.task, None)
            placed = best if best and best[0][1].words == words else self._span(words) if words else []
            return [(number, replace(decision, may_abstain=self.abstains)) for number, decision in placed]
        holders = [_first_tokens(window) for window in self.windows]
        for number, tokens in enumerate(holders):
            if all(word in tokens and self._tag(number, tokens[word]) == self.prediction[word] for word in words):
                return [self._field(number, label, words, tokens)]
        owners = {word: number for number, tokens in reversed(list(enumerate(holders))) for word in tokens}
        parts = [[word for word in words if owners.get(word) == number] for number in range(len(holders))]
        return [self._field(number, label, part, holders[number]) for number, part in enumerate(parts) if part]

    def instead(self, decision: Decision) -> str | None:
        """What the model predicts in a target's place; None where that is the target itself."""
        if self.task.name == "ser":
            tags = [self.prediction[word] for word in decision.words]
            other = next((tag for tag in tags if decision.label not in (tag, field_name(tag))), None)
            return field_name(other) if other and decision.label not in self.task.labels else other
        if self.abstains:
            return NO_ANSWER if decision.words else None
        said = " ".join(self.document.words[word] for word in decision.words) if decision.words else decision.label
        return None if said == self.prediction else self.prediction

    def _tag(self, number: int, token: int) -> str:
        return self.task.labels[self.logits[number][token].argmax()]

    def _field(self, number: int, label: str, words: list[int], tokens: dict[int, int]) -> Placed:
        """A field's name stands, at each word, for the likeliest of its tags, such as B-TOTAL and I-TOTAL."""
        own = [tokens[word] for word in words]
        tags = np.flatnonzero([label in (tag, field_name(tag)) for tag in self.task.labels])
        return number, Decision(label, words, own, tags[self.logits[number][own][:, tags].argmax(1)].tolist())

    def _answer(self, task: Questions, text: str | None) -> list[Placed]:
        if text is not None:
            wanted, texts = text.casefold().split(), [word.casefold() for word in self.document.words]
            starts = [i for i in range(len(texts)) if wanted and texts[i : i + len(wanted)] == wanted]
            return [placed for i in starts for placed in self._span(list(range(i, i + len(wanted))))]
        if (span := task.best_span(self.windows, self.logits)) is None:
            return []
        window, start, end = span
        words = list(range(window.word[start], window.word[end] + 1))
        number = [each is window for each in self.windows].index(True)
        if self.abstains:
            return [(number, Decision(NO_ANSWER, [], [0, 0], [0, 1]))]
        return [(number, Decision("answer", words, [start, end], [0, 1]))]

    def _span(self, words: list[int]) -> list[Placed]:
        for number, window in enumerate(self.windows):
            first, last = (np.flatnonzero(window.word == word).tolist() for word in (words[0], words[-1]))
            if first and last:
                return [(number, Decision("answer", words, [first[0], last[-1]], [0, 1]))]
        return []

    def by_window(self, placed: list[Placed]) -> Iterator[tuple[Features, list[Decision]]]:
        """Each window that has targets and something to remove."""
        for number, (window, logits) in enumerate(zip(self.windows, self.logits, strict=True)):
            if decisions := [decision for own, decision in placed if own == number]:
                features = checked_features(self.network, window, logits)
                if len(features.groups):
                    yield features, decisions


def _first_tokens(window: Window) -> dict[int, int]:
    tokens = np.flatnonzero(window.starts)
    return dict(zip(window.word[tokens].tolist(), tokens.tolist(), strict=True))
