"""What a model says about a page and what the labels say, in one form for classes, fields and answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from docxeval.documents.datasets.matching import squeeze
from docxeval.documents.document import Document
from docxeval.models.tasks import NO_ANSWER, entities
from docxeval.targets.answers import ANSWER
from docxeval.targets.generated import ValueSpec
from docxeval.targets.reading import Reading
from docxeval.targets.spec import Request, TargetSpec

GENERATED = "generated"  # the task of a model that writes its answer


@dataclass(frozen=True)
class Prediction:
    """A class has only a label. A field or an extracted answer has words, and a generated value only its text."""

    label: str
    words: tuple[int, ...] = ()
    text: str = ""
    printed: tuple[tuple[int, ...], ...] = ()  # the words of each place that spells a generated value

    @property
    def own(self) -> tuple[int, ...]:
        """The words that are the value itself, and so no cue for it."""
        return self.words or tuple(word for copy in self.printed for word in copy)

    @property
    def place(self) -> tuple[int, ...]:
        """Its words, if it has one place on the page."""
        return self.own if len(self.printed) < 2 else ()

    @classmethod
    def on(cls, document: Document, label: str, words: Iterable[int]) -> "Prediction":
        words = tuple(words)
        return cls(label, words, " ".join(document.words[word] for word in words))

    @classmethod
    def stored(cls, content: dict[str, Any]) -> "Prediction":
        return cls(content["label"], tuple(content["words"]), content["text"], tuple(map(tuple, content["printed"])))


def _fields(document: Document, tags: Sequence[str]) -> list[Prediction]:
    return [Prediction.on(document, name, range(first, last + 1)) for name, first, last in entities(tags)]


def predictions_of(reading: Reading) -> list[Prediction]:
    if reading.task.name == "ser":  # as targets, a field that no window holds whole would come in parts
        return _fields(reading.document, reading.prediction)
    targets = (target for _, target in reading.choose(Request()) if reading.instead(target) is None)
    found = (_of_target(reading.document, target) for target in targets)
    return [each for each in found if each]


def _of_target(document: Document, target: TargetSpec) -> Prediction | None:
    if not isinstance(target, ValueSpec):
        return Prediction.on(document, target.label, target.words)
    if target.declines:
        return Prediction(NO_ANSWER) if target.label == ANSWER else None
    return Prediction(target.label, (), str(target.value), tuple(map(tuple, target.printed)))


def truths_of(document: Document, task: str) -> list[Prediction] | None:
    """None where the page has no labels of the kind that the model predicts."""
    if task == "cls":
        return None if document.label is None else [Prediction(document.label)]
    if task == "ser" or (task == GENERATED and document.answers is None):
        return None if document.tags is None else _fields(document, document.tags)
    if document.answers is None:
        return None
    if not document.answers:
        return [Prediction(NO_ANSWER)]
    first, last = document.answer_span or (0, -1)
    return [Prediction(ANSWER, tuple(range(first, last + 1)), document.answers[0])]


def same_text(first: str, second: str) -> bool:
    return squeeze(first) == squeeze(second)
