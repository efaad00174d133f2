"""Friedman's test, then exact Wilcoxon tests of every pair with Holm's correction. Blocks are settings."""

import math
from functools import lru_cache
from itertools import combinations

import numpy as np
from scipy import stats

from docxeval.analysis.cells import significant
from docxeval.analysis.ranks import rank


@lru_cache(maxsize=1024)
def _null_distribution(doubled_ranks: tuple[int, ...]) -> np.ndarray:
    """P(twice the positive rank sum <= t) for each t, when every sign is a coin toss."""
    mass = np.zeros(sum(doubled_ranks) + 1)
    mass[0] = 1
    for step in doubled_ranks:
        mass = (mass + np.roll(mass, step)) / 2
    return mass.cumsum()


def wilcoxon(first: np.ndarray, second: np.ndarray) -> float:
    """The two-sided signed-rank p, with zero differences dropped.

    SciPy's exact table assumes that no magnitudes tie, and they do for binary metrics and failed cells (-inf).
    """
    differ = first != second
    differences = significant(first[differ] - second[differ], 8)
    sizes = np.abs(differences)
    doubled = 1 + (sizes[:, None] > sizes).sum(1) + (sizes[:, None] >= sizes).sum(1)  # twice the mid-ranks
    smaller = min(doubled[differences > 0].sum(), doubled[differences < 0].sum())
    return min(1.0, 2 * float(_null_distribution(tuple(sorted(doubled.tolist())))[smaller]))


def holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def friedman(merit: np.ndarray) -> float:
    """The p that all of the methods in (blocks, methods) do equally well; NaN for fewer than three."""
    if merit.shape[1] < 3:
        return math.nan
    if (merit == merit[:, :1]).all():  # SciPy divides by zero
        return 1.0
    return float(stats.friedmanchisquare(*rank(merit, 1).astype(float).T).pvalue)


def pairwise(merit: np.ndarray) -> dict[tuple[int, int], float]:
    """Holm-adjusted p of each pair of columns."""
    pairs = list(combinations(range(merit.shape[1]), 2))
    adjusted = holm(np.array([wilcoxon(merit[:, a], merit[:, b]) for a, b in pairs]))
    return dict(zip(pairs, adjusted.tolist(), strict=True))


def blocks_needed(methods: int, alpha: float) -> int:
    """The fewest blocks at which a pair can differ: winning all n gives p = 2 / 2^n, times the number of pairs."""
    return math.floor(math.log2(2 * max(math.comb(methods, 2), 1) / alpha)) + 1
