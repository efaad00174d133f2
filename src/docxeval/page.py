"""An explained page: plain arrays that metrics, analyses and the viewer read without a model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from docxeval.catalog import MODALITIES
from docxeval.documents.document import Box


@dataclass(frozen=True)
class Groups:
    """The N groups that may be removed, ordered by modality and then by word or patch."""

    modality: np.ndarray  # (N,) index into MODALITIES
    unit: np.ndarray  # (N,) index into Page.words, or the patch's number, row by row
    size: np.ndarray  # (N,) number of values, as Eq. 3 counts them

    def __len__(self) -> int:
        return len(self.unit)

    def of(self, modality: str) -> np.ndarray:
        """Which groups belong to a modality."""
        mask: np.ndarray = self.modality == MODALITIES.index(modality)
        return mask

    def weighted(self, sums: np.ndarray) -> np.ndarray:
        """Eq. 3: scale each group's sum by the smallest group's size over its own."""
        scores: np.ndarray = sums * (self.size.min() / self.size)
        return scores


@dataclass(frozen=True)
class Target:
    """One prediction that is explained."""

    label: str  # a class, a tag or field name, or start, end or answer
    words: list[int]  # indices into Page.words; empty for a class
    probability: float
    baseline_probability: float  # with everything removed
    weight: float = 1.0  # how many of the page's targets it stands for, under max_targets
    correct: bool | None = None  # None where the truth is unknown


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
