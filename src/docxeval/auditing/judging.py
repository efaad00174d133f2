"""Predictions against the labels: right, wrong, missed or spurious."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from docxeval.auditing.predictions import GENERATED, Prediction, same_text, truths_of
from docxeval.documents.document import Document
from docxeval.models.tasks import NO_ANSWER
from docxeval.targets.answers import ANSWER

RIGHT, WRONG, MISSED, SPURIOUS = KINDS = "right", "wrong", "missed", "spurious"


@dataclass(frozen=True)
class Outcome:
    kind: str
    prediction: Prediction | None
    truth: Prediction | None

    @property
    def label(self) -> str:
        """The true one, where there is one."""
        return next(each.label for each in (self.truth, self.prediction) if each)

    @property
    def disputed(self) -> tuple[Prediction | None, Prediction | None]:
        """What to explain of the prediction and of the truth. Of fields that overlap, it is where they differ."""
        said, truth = self.prediction, self.truth
        if not said or not truth or said.label == ANSWER or set(said.words).isdisjoint(truth.words):
            return said, truth
        extra = tuple(word for word in said.words if word not in truth.words)
        lacking = tuple(word for word in truth.words if word not in said.words)
        return replace(said, words=extra or said.words), replace(truth, words=lacking) if lacking else None


def judge(
    document: Document, task: str, labels: Collection[str], predictions: list[Prediction]
) -> list[Outcome] | None:
    """An outcome for each truth, and for each prediction that is left over. None for a page without labels.

    `labels` are the model's names, which a truth takes if it differs only in case.
    """
    if (truths := truths_of(document, task)) is None:
        return None
    spelt = {label.casefold(): label for label in sorted(labels)}

    def as_model_has_it(label: str) -> str:
        unknown = label.lower() if task == GENERATED else label  # a generated field shows its name only once given
        return label if label in labels else spelt.get(label.casefold(), unknown)

    truths = [replace(each, label=as_model_has_it(each.label)) for each in truths]

    def is_right(prediction: Prediction, truth: Prediction) -> bool:
        answers = [] if task == "cls" else document.answers or []
        alike = any(same_text(prediction.text, text) for text in [truth.text, *answers])
        alike |= truth.words in prediction.printed  # as when it adds the currency
        return prediction.label == truth.label and (prediction.words == truth.words if task == "ser" else alike)

    def overlaps(prediction: Prediction, truth: Prediction) -> bool:
        return prediction.label == truth.label and not set(prediction.words).isdisjoint(truth.words)

    def stands_for(prediction: Prediction, truth: Prediction) -> bool:
        """Where a page has one truth of a kind, any other value for it is a wrong one."""
        return task == "cls" or [each for each in truths if each.label == prediction.label] == [truth]

    outcomes = []
    unmatched, left = list(truths), list(predictions)
    rules: list[tuple[str, Callable[[Prediction, Prediction], bool]]] = [
        (RIGHT, is_right),
        (WRONG, overlaps),
        (WRONG, stands_for),
    ]
    for kind, matches in rules:
        for truth in list(unmatched):
            if prediction := next((each for each in left if matches(each, truth)), None):
                outcomes.append(Outcome(kind, prediction, truth))
                unmatched.remove(truth)
                left.remove(prediction)
    outcomes += [Outcome(MISSED, None, truth) for truth in unmatched if truth.label != NO_ANSWER or task == "cls"]
    return outcomes + [Outcome(SPURIOUS, each, None) for each in left if each.label != NO_ANSWER or task == "cls"]
