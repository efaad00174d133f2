"""A generative model's targets: each value of its answer, or another value in the place of one."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from docxeval.common.errors import InputError
from docxeval.documents.datasets.matching import ANSWER_TOLERANCE, best_spans
from docxeval.documents.document import Document
from docxeval.models.tasks import Generation
from docxeval.models.windows import Window
from docxeval.settings.config import check_names
from docxeval.targets.reading import Reading
from docxeval.targets.readout import Readout
from docxeval.targets.spec import Placed, Request, TargetSpec
from docxeval.targets.values import Value, values_in

_CURRENCY = re.compile(r"^(?:[$€£¥]|(?:RM|Rp|USD|EUR|GBP)\.?)\s*(?=\d)|(?<=\d)\s*(?:[$€£¥]|USD|EUR|GBP)$", re.I)


@dataclass(frozen=True)
class Answer:
    """What a model generated. A server gives the text alone."""

    text: str
    ids: tuple[int, ...] = ()
    ends: tuple[int, ...] = ()  # where in the text each token ends
    cut: bool = False  # whether generation stopped at the cap

    def tokens(self, value: Value) -> list[int]:
        """Those that spell a value. One that holds only the first bytes of a character has no width."""
        spans = enumerate(zip((0, *self.ends), self.ends, strict=False))
        return [i for i, (start, end) in spans if start < value.end and (end > value.start or start >= value.start)]


@dataclass(frozen=True)
class ValueSpec(TargetSpec):
    """`tokens` are places in the answer. It has no `words`, since where it was read is what is to be found out."""

    answer: Answer = field(default=Answer(""), repr=False)
    declines: bool = False


# From an answer, one of its values and another text: the answer that gives that text, and the tokens that do.
Reworded = Callable[[Answer, Value, str], tuple[Answer, list[int]]]


def printed_copies(document: Document, value: str) -> list[list[int]]:
    """The words of each place that spells a value, apart from case, spaces, a currency's sign and a few misreadings."""
    text = _CURRENCY.sub("", value)
    spellings = [text, f"{text}.00", f"{text},00", text.translate(str.maketrans(".,", ",."))]
    spans = best_spans(document.words, spellings, 0)
    # A number that differs in a digit is another number, and several near misses are several other values.
    if not spans and any(map(str.isalpha, text)):
        near = best_spans(document.words, [text], ANSWER_TOLERANCE)
        spans = near if near and near[-1][0] <= near[0][1] else []
    copies: list[list[int]] = []
    for first, last in spans:
        if not copies or first > copies[-1][-1]:
            copies.append(list(range(first, last + 1)))
    return copies


def same_value(said: str, true: str) -> bool:
    """Apart from a currency's sign, punctuation, empty cents and a few misread letters. No digit may differ."""
    plain = [re.sub(r"[.,]00$", "", _CURRENCY.sub("", text.strip())).casefold() for text in (said, true)]
    digits, letters = ([re.sub(other, "", text) for text in plain] for other in (r"\D", r"[\W\d_]"))
    return digits[0] == digits[1] and Levenshtein.normalized_similarity(*letters) >= 1 - ANSWER_TOLERANCE


class GeneratedReading(Reading):
    def __init__(self, document: Document, answer: Answer, reworded: Reworded) -> None:
        self.task, self.windows, self.logits = Generation([]), [Window.without_tokens(document)], []
        self.document, self.answer, self.reworded = document, answer, reworded
        self.prediction, self.values = answer.text.strip(), values_in(answer.text, str(document.question))

    def _target(self, value: Value, answer: Answer, tokens: list[int]) -> Placed:
        document, printed = self.document, printed_copies(self.document, value.text)
        correct = any(same_value(value.text, true) for true in document.answers) if document.answers else None
        about = {"answer": answer, "declines": value.declines and not printed}
        return 0, ValueSpec(value.label, [], tokens, [], correct, value=value.text, printed=printed, **about)  # type: ignore[arg-type]

    def as_in_paper(self) -> list[Placed]:
        return self.choose(Request())

    def choose(self, request: Request) -> list[Placed]:
        values = [value for value in self.values if not request.fields or _names(value) & set(request.fields)]
        if self.values and not values:
            check_names("field", request.fields, [value.label for value in self.values])
        if request.label is None:
            return [self._target(value, self.answer, self.answer.tokens(value)) for value in values]
        if len(values) > 1:
            labels = ", ".join(value.label for value in values)
            raise InputError(f"The answer on {self.document.id} has several values. Name one with --field: {labels}.")
        if not (other := request.label.strip()):
            raise InputError("--label needs the text of another answer.")
        value = values[0] if values else Value("answer", "", 0, 0)
        return [self._target(replace(value, text=other), *self.reworded(self.answer, value, other))]

    def find(self, label: str, words: list[int]) -> list[Placed]:
        return [placed for placed in self.as_in_paper() if placed[1].label == label and not words]

    def instead(self, target: TargetSpec) -> str | None:
        said = next((value.text for value in self.values if value.label == target.label), "")
        return None if said == target.value else said

    def notes(self, request: Request) -> list[str]:
        notes = [] if self.values else ["The model's answer holds no value."]
        if self.answer.cut:
            notes.append("The answer reached the cap on its length, so its end is missing. --max-tokens raises it.")
        given = {name for value in self.values for name in _names(value)}
        return notes + [f"The answer has no field {name}." for name in request.fields if name not in given]

    def unseen(self) -> list[int]:
        return []


def _names(value: Value) -> set[str]:
    """`items[0].price` also answers to `items[0]`, `items` and `price`."""
    return {value.label, *value.label.split("."), *re.split(r"\[\d+\]|\.", value.label)}


class ValueReadout(Readout):
    """From the (K, 1) scores that a generator gives: each value's log-probability, or a server's agreement."""

    def __init__(self, targets: Sequence[TargetSpec], logarithmic: bool, log_odds: bool) -> None:
        self.logarithmic, self.log_odds, self.every = logarithmic, log_odds, torch.arange(len(targets))

    def value(self, odds: Tensor, which: Tensor) -> Tensor:
        return odds[..., 0].exp() if self.logarithmic and not self.log_odds else odds[..., 0]

    def drop(self, intact: Tensor, odds: Tensor, which: Tensor) -> Tensor:
        return self.value(intact[which], which) - self.value(odds, which)
