"""Shares and tests in which the page is the unit, since the predictions on one page stand or fall together."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

ALPHA = 0.05


@dataclass(frozen=True)
class Share:
    count: int
    of: int
    share: float
    low: float
    high: float


def share_of(pages: Iterable[tuple[int, int]]) -> Share:
    """From each page's count and total, with Korn and Graubard's (1998) 95% interval.

    That is Clopper and Pearson's, for as many independent predictions as would vary as much as these pages do.
    """
    counts, totals = np.array([page for page in pages if page[1]], float).reshape(-1, 2).T
    if not len(totals):
        return Share(0, 0, math.nan, math.nan, math.nan)
    share, size = counts.sum() / totals.sum(), float(len(totals))
    if totals.max() > 1 and size > 1 and 0 < share < 1:
        # Few pages can agree by luck, so one more is imagined whose predictions all go the same way.
        squares = ((counts - share * totals) ** 2).sum() + share * (1 - share) * (totals**2).mean()
        variance = squares * size / (size - 1) / totals.sum() ** 2
        caution = (stats.t.ppf(1 - ALPHA / 2, totals.sum() - 1) / stats.t.ppf(1 - ALPHA / 2, size - 1)) ** 2
        size = caution * min(share * (1 - share) / variance, totals.sum())
    hits = share * size
    low = stats.beta.ppf(ALPHA / 2, hits, size - hits + 1) if share > 0 else 0
    high = stats.beta.ppf(1 - ALPHA / 2, hits + 1, size - hits) if share < 1 else 1
    return Share(int(counts.sum()), int(totals.sum()), float(share), float(low), float(high))


def beats_controls(pages: Sequence[Sequence[int]]) -> float:
    """The exact p that each page's first count adds up to so much, if it is only one more of that page's counts."""
    chances = np.ones(1)
    for counts in pages:
        chances = np.convolve(chances, np.bincount(counts) / len(counts))
    return min(float(chances[sum(counts[0] for counts in pages) :].sum()), 1.0)


def sign_test(differences: Iterable[float]) -> float:
    """The exact two-sided p that pages differ one way as often as the other."""
    signs = [difference > 0 for difference in differences if difference]
    return float(stats.binomtest(sum(signs), len(signs)).pvalue) if signs else 1.0
