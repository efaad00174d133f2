"""Simulated studies, whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from docxeval.analysis import paired_difference, rank_methods
from docxeval.analysis.cells import document_totals, estimate
from docxeval.analysis.intervals import behind, rank_interval
from docxeval.analysis.ranks import Ranking
from docxeval.metrics.table import INFO

NOISE = {
    "normal": stats.norm(),
    "exponential": stats.expon(),
    "squared error": stats.chi2(1),
    "mostly near zero": stats.beta(0.3, 2),
    "lognormal": stats.lognorm(1),
}


def noise(kind, *shape):
    """Of mean 0 and deviation 1."""
    return (NOISE[kind].rvs(shape, random_state=0) - NOISE[kind].mean()) / NOISE[kind].std()


def study(values):
    """From (trials, methods, documents) values. A trial is a metric, so that one call runs them all."""
    index = pd.MultiIndex.from_product([list(map("{:04}".format, range(size))) for size in values.shape])
    scores = pd.DataFrame({"value": values.ravel()}, index).rename_axis(["metric", "method", "document"])
    return scores.reset_index(), dict.fromkeys(index.levels[0], INFO["aopc"])


def test_without_skew_the_interval_is_students():
    values = np.linspace(-2, 2, 10)
    row = rank_methods(*study(values[None, None]), samples=20000).iloc[0]
    exact = stats.ttest_1samp(values, 0).confidence_interval()
    assert [row["mean_low"], row["mean_high"]] == pytest.approx(list(exact), abs=0.03)


@pytest.mark.parametrize(("kind", "documents"), [("normal", 2), ("normal", 4), *((kind, 10) for kind in NOISE)])
def test_cells_cover_the_true_mean(kind, documents):
    scores, metrics = study(noise(kind, 2000, 1, documents))
    cells = estimate({("d", "m"): document_totals([scores])}, metrics, 500).table(0.05)
    assert 0.93 <= ((cells["low"] < 0) & (cells["high"] > 0)).mean() <= 0.98


@pytest.mark.parametrize("documents", [4, 10])
def test_a_metric_with_a_smaller_sample_gets_an_interval_for_its_own_size(documents):
    scores, metrics = study(noise("normal", 1001, 1, 40))
    kept = scores[(scores["metric"] == "1000") | (scores["document"] < f"{documents:04}")]
    cells = estimate({("d", "m"): document_totals([kept])}, metrics, 500).table(0.05)
    assert cells["documents"].tolist() == [documents] * 1000 + [40]
    assert 0.93 <= ((cells["low"] < 0) & (cells["high"] > 0)).mean() <= 0.985


@pytest.mark.parametrize("kind", NOISE)
def test_paired_differences_cover_the_true_gap(kind):
    pages = 5 * np.random.default_rng(1).normal(size=(2000, 1, 10))  # which hide the gap's skew in either method
    scores, metrics = study(pages + (1 + noise(kind, 2000, 1, 10)) * np.array([[1], [0]]))
    gaps = paired_difference(scores, "0000", "0001", metrics, samples=500)
    assert 0.93 <= ((gaps["low"] < 1) & (gaps["high"] > 1)).mean() <= 0.98


@pytest.mark.parametrize("kind", ["normal", "squared error"])
@pytest.mark.parametrize("gap", [0, 0.1, 0.5])
def test_mean_ranks_cover_their_mean_over_draws_of_documents(kind, gap):
    values = noise(kind, 12, 60, 6, 10) - gap * np.arange(6)[:, None]  # settings, trials, methods, documents
    totals = {(str(s), "m"): document_totals([study(own)[0]]) for s, own in enumerate(values)}
    cells = estimate(totals, study(values[0])[1], 200)
    ranks = Ranking.of(cells, cells.methods, range(12)).ranks.mean(1)  # (1 + B, methods, trials)
    low, high = rank_interval(ranks, 0.05)
    many = noise(kind, 20000, 6, 10).mean(2) - gap * np.arange(6)
    truth = stats.rankdata(-many, axis=1).mean(0)[:, None]
    assert ((low <= truth) & (truth <= high)).mean() >= 0.93
    trailing = np.array([behind(ranks[..., trial], 0.05) for trial in range(60)])
    assert trailing[:, -1].mean() > 0.8 if gap else trailing.mean() <= 0.07


@pytest.mark.parametrize("kind", ["normal", "squared error"])
@pytest.mark.parametrize("gap", [0.02, 0.1, 0.5])
def test_ranks_in_one_setting_cover_the_true_rank(kind, gap):
    scores, metrics = study(noise(kind, 150, 6, 10) - gap * np.arange(6)[:, None])
    ranks = rank_methods(scores, metrics, samples=200).query("on in @metrics")
    assert (ranks["method"].astype(int) + 1).between(ranks["low"], ranks["high"]).mean() >= 0.93
