from itertools import product

import numpy as np
import pytest
from scipy import stats

from docxeval.analysis.ranks import rank
from docxeval.analysis.significance import blocks_needed, friedman, holm, pairwise, wilcoxon


def test_friedman_matches_the_pulse_example():
    """Sprent and Smeeton (2000), section 6.3.2, as worked in SciPy's tutorial on the Friedman test."""
    pulses = [[72, 96, 88, 92, 74, 76, 82], [120, 120, 132, 120, 101, 96, 112], [76, 95, 104, 96, 84, 72, 76]]
    assert friedman(np.array(pulses, float).T) == pytest.approx(0.005063414171757498)


def test_wilcoxon_matches_the_corn_example_with_or_without_zeros():
    """The heights of corn plants, as worked in the documentation of scipy.stats.wilcoxon."""
    differences = [6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75]
    for values in differences, [*differences, 0, 0]:
        assert wilcoxon(np.array(values, float), np.zeros(len(values))) == 0.041259765625


@pytest.mark.parametrize("seed", range(25))
def test_wilcoxon_matches_enumeration_with_ties_zeros_and_failed_cells(seed):
    first, second = np.random.default_rng(seed).choice([-np.inf, 0, 1, 2, 3, 5], (2, 9))
    differences = [a - b for a, b in zip(first, second, strict=True) if a != b]
    ranks = stats.rankdata(np.abs(differences))
    seen = abs(ranks @ np.sign(differences))
    as_extreme = [abs(ranks @ signs) >= seen for signs in product([-1, 1], repeat=len(ranks))]
    assert wilcoxon(first / 10, second / 10) == pytest.approx(np.mean(as_extreme))


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.3])
def test_holm_rejects_what_closed_testing_with_bonferroni_rejects(alpha):
    p = np.array([0.0301, 0.0011, 0.0121, 0.0121, 0.2001, 0.0041, 0.9])
    subsets = [np.array(members) for members in product([False, True], repeat=len(p))]
    rejected = [all(p[s].min() * s.sum() < alpha for s in subsets if s[i]) for i in range(len(p))]
    assert (holm(p) < alpha).tolist() == rejected


def test_ranks_match_scipy():
    merit = np.random.default_rng(0).choice([-np.inf, 0, 1, 2, np.nan], (4, 6, 5))
    np.testing.assert_array_equal(rank(merit, 1), stats.rankdata(-merit, axis=1, nan_policy="omit"))


def test_all_ties_show_no_difference():
    assert friedman(np.ones((12, 4))) == 1
    assert set(pairwise(np.ones((12, 4))).values()) == {1}


@pytest.mark.parametrize(("methods", "expected"), [(2, 6), (13, 12)])
def test_unanimous_methods_differ_at_the_stated_number_of_blocks_and_not_before(methods, expected):
    merit = np.arange(1, expected + 1)[:, None] * np.arange(methods, dtype=float)
    assert blocks_needed(methods, 0.05) == expected
    assert max(pairwise(merit).values()) < 0.05 <= min(pairwise(merit[1:]).values())
