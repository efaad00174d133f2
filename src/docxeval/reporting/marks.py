"""What a reader sees as one thing on a page: a word with all its groups, or a region."""

import numpy as np

from docxeval.recorded.page import Page
from docxeval.reporting import names

MOST_NAMED = 5  # words, and as many regions
LEAST_NAMED = 0.1  # of the strongest score outside the target's own words
_PLACES = [["top left", "top", "top right"], ["left", "centre", "right"], ["bottom left", "bottom", "bottom right"]]


class Marks:
    """A window's marks. A word's number is its index, and the regions are numbered on from the last word."""

    def __init__(self, window: Page) -> None:
        self.window, groups, count = window, window.groups, len(window.words)
        units, first, place = np.unique(groups.unit[groups.regions], return_index=True, return_inverse=True)
        self.of_unit = {unit: count + number for number, unit in enumerate(units.tolist())}
        self.of_group = groups.word.astype(int)
        self.of_group[groups.regions] = count + place
        self.region_boxes = groups.box[groups.regions][first]
        read = np.unique(groups.word[~groups.regions & (groups.word < len(window.boxes))]).tolist()
        boxes = np.array([window.boxes[word] for word in read], float).reshape(-1, 4)
        self.region_names = [_region_name(box, boxes, [window.words[w] for w in read]) for box in self.region_boxes]

    def is_region(self, mark: int) -> bool:
        return mark >= len(self.window.words)

    def name(self, mark: int) -> str:
        """As a sentence has it."""
        words = self.window.words
        return f"the {self.region_names[mark - len(words)]}" if self.is_region(mark) else names.quoted(words[mark])

    def totals(self, method: str, k: int) -> np.ndarray:
        """Each mark's score for one target."""
        return np.bincount(self.of_group, self.window.sums[method][k], len(self.window.words) + len(self.of_unit))

    def clear(self, method: str, k: int) -> np.ndarray:
        """Which marks have a score that can be told from noise."""
        if method not in self.window.noise:
            return np.ones(len(self.window.words) + len(self.of_unit), bool)
        # Rounding must not lift the very score that set the level above it.
        mask: np.ndarray = np.abs(self.totals(method, k)) > self.window.noise[method][k] * (1 + 1e-9)
        return mask

    def causes(self, method: str, k: int) -> list[int]:
        """The few marks outside a target's own words that support it most, best first."""
        window, totals = self.window, self.totals(method, k)
        if method in window.checks:
            check = window.checks[method][k]
            found = [*check.words, *(self.of_unit[unit] for unit in check.regions)]
        else:
            others = np.setdiff1d(np.arange(len(window.boxes)), window.targets[k].words)
            found = others[np.argsort(-totals[others])[:MOST_NAMED]].tolist()
        least, clear = LEAST_NAMED * totals[found].max(initial=0), self.clear(method, k)
        return sorted((mark for mark in found if clear[mark] and totals[mark] > least), key=lambda mark: -totals[mark])

    def shares(self, method: str, k: int, marks: list[int]) -> dict[str, float]:
        """How the support of some marks divides among kinds, largest first."""
        groups, scores = self.window.groups, self.window.sums[method][k] * np.isin(self.of_group, marks)
        parts = {kind: max(float(scores[groups.of(kind)].sum()), 0) for kind in groups.kinds}
        return {kind: parts[kind] / sum(parts.values()) for kind in sorted(parts, key=lambda kind: -parts[kind])}


def _region_name(box: np.ndarray, boxes: np.ndarray, words: list[str]) -> str:
    """By the word that fills most of it, or else by its place on the page."""
    overlap = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(min=0).prod(1)
    if overlap.any():
        return f"pixels near {names.quoted(words[overlap.argmax()])}"
    column, row = ((box[:2] + box[2:]) * 3 // 2000).clip(0, 2).astype(int)
    return f"pixels at the {_PLACES[row][column]}"
