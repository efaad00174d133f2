"""What a user asks about, and the targets that stand for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from docxeval.common.errors import InputError
from docxeval.models.tasks import Generation, Task, field_name
from docxeval.settings.config import check_names


@dataclass(frozen=True)
class TargetSpec:
    """Something to explain: the mean probability of some entries of a window's logits."""

    label: str
    words: list[int]
    tokens: list[int]
    columns: list[int]  # per token: a class, or for a question 0 (start) or 1 (end)
    correct: bool | None = None
    weight: float = 1.0
    may_abstain: bool = False  # whether the first token, which means no answer, competes with an answer's ends
    value: str | None = None  # the text, where a model generates it
    printed: list[list[int]] = field(default_factory=list)  # the words of each place on the page that spells `value`


Placed = tuple[int, TargetSpec]  # the number of its window


@dataclass(frozen=True)
class Request:
    """What the user asks about. With nothing set: the class, every field, or the answer."""

    question: str | None = None
    label: str | None = None  # another class, field name or tag, or the words of another answer
    fields: Sequence[str] = field(default_factory=list)
    words: Sequence[str | int] = field(default_factory=list)  # a word's text, or its index on the page

    def check(self, task: Task | None) -> None:
        """Refuse what the model's task cannot answer. A function has none, and shows its labels only when called."""
        if isinstance(task, Generation) and not self.words:  # its answer names its fields
            return
        if (self.fields or self.words) and (task is None or task.name != "ser"):
            raise InputError("Only a token classifier has a prediction for a word or a field.")
        if task is None or task.name == "qa":
            return
        if self.question is not None:
            raise InputError("This model is a classifier, and takes no question.")
        names = list(dict.fromkeys(map(field_name, task.labels))) if task.name == "ser" else []
        check_names("field", self.fields, [name for name in names if name != "O"])
        if self.label is not None:
            check_names("label", [self.label], dict.fromkeys([*names, *task.labels]))


def sample_targets(targets: list[TargetSpec], count: int | None, rng: np.random.Generator) -> list[TargetSpec]:
    """At most `count` targets, each weighted by how many it stands for."""
    if count is None or count >= len(targets):
        return targets
    chosen = sorted(rng.permutation(len(targets))[:count])
    return [replace(targets[i], weight=len(targets) / count) for i in chosen]
