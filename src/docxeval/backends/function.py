"""A model that is only a function from documents to each label's probability."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from docxeval.common.errors import InputError
from docxeval.documents.document import Document

Predict = Callable[[list[Document]], Sequence[Mapping[str, float]]]

# The probability that stands for zero, whose log-odds would be infinite. It must lie below all that are not zero.
TINY, ROUNDED = 1e-38, 1e-6
SUMS_TO_ONE = 1e-4


class FunctionBackend:
    def __init__(self, predict: Predict, name: str) -> None:
        self.predict, self.name = predict, name

    def probabilities(self, documents: list[Document]) -> list[dict[str, float]]:
        answers = self.predict(documents)
        try:
            rows = [{str(label): float(value) for label, value in answer.items()} for answer in answers]
        except (AttributeError, TypeError, ValueError):
            rows = []
        if len(rows) != len(documents):
            raise InputError(
                f"{self.name} must take a list of documents and return, for each, a mapping from label to probability. "
                f"For a list of {len(documents)} it returned a {type(answers).__name__} that is not of that form."
            )
        for label, value in (pair for row in rows for pair in row.items() if not -ROUNDED <= pair[1] <= 1 + ROUNDED):
            raise InputError(f"{self.name} gave {label} the probability {value}, which is not between 0 and 1.")
        return rows


def log_odds(probabilities: Mapping[str, float], labels: Sequence[str], zero: float) -> np.ndarray:
    """A label that is left out has the probability 0.

    Where all add up to 1, a label's complement is the sum of the others, which rounding has spared.
    """
    own, given = np.array([probabilities.get(label, 0) for label in labels]), probabilities.items()
    rest = 1 - own
    if abs(sum(probabilities.values()) - 1) < SUMS_TO_ONE and len(given) > 1:
        top = max(probabilities, key=probabilities.__getitem__)
        rest[[label == top for label in labels]] = sum(value for label, value in given if label != top)
    return np.log(own.clip(zero)) - np.log(rest.clip(zero))
