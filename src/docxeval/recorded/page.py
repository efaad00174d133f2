"""An explained page: plain arrays that metrics, analyses and the viewer read without a model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

import numpy as np

from docxeval.documents.document import Box
from docxeval.settings.catalog import MODALITIES

NO_WORD = -1


@dataclass(frozen=True)
class Groups:
    """The N groups that may be removed, ordered by kind. A group is one aspect of a word, or a region of the page."""

    kind: np.ndarray  # (N,) its modality, such as text, position, layout or image
    unit: np.ndarray  # (N,) the index of its word, or the number of its region
    size: np.ndarray  # (N,) number of values, as Eq. 3 counts them
    word: np.ndarray  # (N,) index into Page.words, or NO_WORD for a region
    box: np.ndarray  # (N, 4) from 0 to 1000; all zero for a word of the question

    def __len__(self) -> int:
        return len(self.unit)

    def __getitem__(self, chosen: np.ndarray) -> "Groups":
        return Groups(*(getattr(self, each.name)[chosen] for each in fields(self)))

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(self.kind.tolist()))

    @property
    def regions(self) -> np.ndarray:
        """Which groups belong to no word."""
        mask: np.ndarray = self.word == NO_WORD
        return mask

    def of(self, kind: str) -> np.ndarray:
        """Which groups are of a kind."""
        mask: np.ndarray = self.kind == kind
        return mask

    def weighted(self, sums: np.ndarray) -> np.ndarray:
        """Eq. 3: scale each group's sum by the smallest group's size over its own."""
        scores: np.ndarray = sums * (self.size.min() / self.size)
        return scores

    @classmethod
    def of_words(cls, kind: str, words: np.ndarray, size: np.ndarray | int, boxes: Sequence[Box]) -> "Groups":
        """A group for each of some words. Those past the page's `boxes` are the question's."""
        placed = np.array([*boxes, (0, 0, 0, 0)], float)[np.minimum(words, len(boxes))]
        return cls(np.full(len(words), kind), words, np.full(len(words), size), words, placed)

    @classmethod
    def of_grid(cls, rows: int, columns: int, size: np.ndarray | int) -> "Groups":
        """Image patches that tile the page, row by row."""
        unit = np.arange(rows * columns)
        row, column = np.divmod(unit, columns)
        box = 1000 * np.c_[column / columns, row / rows, (column + 1) / columns, (row + 1) / rows]
        return cls(np.full(len(unit), "image"), unit, np.full(len(unit), size), np.full(len(unit), NO_WORD), box)

    @classmethod
    def joined(cls, parts: Sequence["Groups"]) -> "Groups":
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    @classmethod
    def stored(cls, arrays: Mapping[str, Any], boxes: Sequence[Box]) -> "Groups":
        """From the fields by name. Format 1 has a `modality` number in place of kind, word and box."""
        if "modality" not in arrays:
            return cls(*(np.asarray(arrays[each.name]) for each in fields(cls)))
        kind, unit, size = (np.asarray(arrays[name], int) for name in ("modality", "unit", "size"))
        *worded, image = (kind == number for number in range(len(MODALITIES)))
        parts = [cls.of_words(name, unit[own], size[own], boxes) for name, own in zip(MODALITIES, worded, strict=False)]
        side = math.isqrt(image.sum())
        return cls.joined([*parts, cls.of_grid(side, side, size[image])] if side else parts)


@dataclass(frozen=True)
class Target:
    """One prediction that is explained."""

    label: str  # a class, a tag or field name, or start, end, answer or no answer
    words: list[int]  # indices into Page.words; empty for a class and for no answer
    probability: float
    baseline_probability: float  # with everything removed
    weight: float = 1.0  # how many of the page's targets it stands for, under max_targets
    correct: bool | None = None  # None where the truth is unknown
    predicted: str | None = None  # what the model says in its place, where the user asked about something else
    log_odds: float | None = None
    baseline_log_odds: float | None = None
    value: str | None = None  # the text, where the model generated it

    def text(self, words: Sequence[str]) -> str:
        return self.value or " ".join(words[word] for word in self.words)


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    SELF_CONTAINED = "nothing outside the field matters"


@dataclass(frozen=True)
class Check:
    """Whether removing what one map ranks highest hurts one target more than chance. Drops are in log-odds."""

    verdict: Verdict
    reason: str  # whole sentences with the figures below, and with no word of the page
    words: list[int]  # the words outside the target's own that the map ranks highest, best first
    regions: list[int]  # likewise, as units of the groups that belong to no word
    drop: float  # when those are removed together
    null: list[float]  # the drop for each random choice of as many
    own_drop: float | None = None  # when the target's own words are removed; None where it has none
    context_drop: float | None = None  # when all the rest of the page is removed; None likewise

    @property
    def passed(self) -> bool:
        return self.verdict != Verdict.FAILS


@dataclass(frozen=True)
class Page:
    """One window of a document with its K targets and each method's attributions."""

    id: str
    words: list[str]  # every word of the page, then the question's words; those outside the window have no group
    boxes: list[Box]  # one per word of the page; the question's words have none
    groups: Groups
    targets: list[Target]
    sums: dict[str, np.ndarray]  # method -> (K, N) group sums
    # Deletion curves: f at steps 0..L, where step k has removed about k / L of the groups.
    descending: dict[str, np.ndarray] = field(default_factory=dict)  # method -> (K, L + 1), most relevant first
    ascending: dict[str, np.ndarray] = field(default_factory=dict)  # method -> (K, L + 1), least relevant first
    shuffled: np.ndarray | None = None  # (K, L + 1), the mean over random orders
    passes: dict[str, float] = field(default_factory=dict)  # method -> forward and backward passes for all K targets
    extras: dict[str, Any] = field(default_factory=dict)  # JSON-ready findings beyond attribution maps, by name
    checks: dict[str, list[Check]] = field(default_factory=dict)  # method -> one for each target
    # method -> (K,); a word's or a region's total score that is no larger than this cannot be told from noise
    noise: dict[str, np.ndarray] = field(default_factory=dict)
    log_odds: bool = False  # whether sums, curves, noise and extras are in log-odds, and not in probability
    baselines: dict[str, str] = field(default_factory=dict)  # kind -> what stands in for a removed group


@dataclass(frozen=True)
class ExplainedPage:
    """One page of a user's file, and each of its windows that has targets."""

    file: str
    page: int  # from 1
    sha256: str
    words: list[str]
    boxes: list[Box]
    windows: list[Page]
    prediction: Any = None  # the class, a tag for each word, or the answer, which is "" for no answer
    question: str | None = None
    unseen: list[int] = field(default_factory=list)  # the words that the model read in no window
    hidden_words: int = 0  # how many were left out because the page does not show them
    notes: list[str] = field(default_factory=list)  # sentences for the reader, such as that a field was not found
    words_sha256: str | None = None  # of the user's own words file
    page_count: int | None = None  # of the file
