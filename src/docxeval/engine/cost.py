"""The size of a game, and the work that is done on it. Methods and probes state their costs in these terms."""

import math
from collections import Counter
from dataclasses import dataclass

from docxeval.engine.gradients import TARGETS_PER_COPY
from docxeval.features.base import slide
from docxeval.features.patches import Patches

# Passes are `curve` (reduced precision, one target's last layer), `fast`, `fine` and `float32` (every target's), and
# `gradient` (forward with a graph, or backward). The other kinds are work around them, which `estimate.speed` times.
PASSES = ("curve", "fast", "fine", "float32", "gradient")
TIMED_POINTS = 200  # `gradient` is timed on so many, so it holds the cost of their calls

Work = Counter[str]


def times(count: int, work: Work) -> Work:
    return Work({kind: count * amount for kind, amount in work.items()})


@dataclass(frozen=True)
class Shape:
    modalities: tuple[str, ...]
    tokens: int  # that are not special
    words: int
    targets: int
    image_size: int

    @property
    def patches(self) -> int:
        return math.prod(Patches(self.image_size, self.image_size).shape) * ("image" in self.modalities)

    @property
    def streams(self) -> int:
        """The modalities that words have."""
        return len(set(self.modalities) - {"image"})

    @property
    def groups(self) -> int:
        return self.words * self.streams + self.patches

    def sliding_windows(self, tokens: int, pixels: int) -> int:
        image = len(Patches(self.image_size, self.image_size).sliding_windows(pixels)) if self.patches else 0
        return self.streams * len(slide(self.tokens, tokens)) + image

    def gradients(self, points: int = 1, forwards: int = 1) -> Work:
        """Of every target's gradient at some points."""
        rounds = math.ceil(self.targets / max(self.targets // TARGETS_PER_COPY, 1))
        calls = math.ceil((forwards + rounds) * max(1 - points / TIMED_POINTS, 0))
        return Work(gradient=points * (forwards + self.targets), call=calls)
