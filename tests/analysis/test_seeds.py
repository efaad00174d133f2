"""Intervals of a run that is repeated with several seeds, in simulated studies whose true mean is zero."""

import numpy as np
import pandas as pd
import pytest

from docxeval.analysis.cells import document_totals, estimate
from docxeval.metrics.table import INFO

TRIALS, DOCUMENTS = 500, 10


def coverage(scores):
    infos = dict.fromkeys(scores["metric"], INFO["aopc"])
    cells = estimate({("data", "model"): document_totals([scores])}, infos, 1000).table(0.05)
    return ((cells["low"] <= 0) & (cells["high"] >= 0)).mean()


@pytest.mark.parametrize(("seeds", "spread"), [(3, 0), (2, 1), (3, 1), (5, 3)])
def test_intervals_cover_the_spread_between_seeds(seeds, spread):
    """A trial is a metric, so that one call runs them all."""
    rng, shape = np.random.default_rng(0), (TRIALS, seeds, DOCUMENTS)
    values = rng.normal(size=(TRIALS, 1, DOCUMENTS)) + rng.normal(0, spread, (TRIALS, seeds, 1))
    index = pd.MultiIndex.from_product(map(range, shape), names=["metric", "seed", "document"])
    scores = pd.DataFrame({"value": (values + rng.normal(0, 0.3, shape)).ravel(), "method": "lime"}, index)
    scores = scores.reset_index().astype({"metric": str})
    assert 0.93 <= coverage(scores) < 1
    assert not spread or coverage(scores.drop(columns="seed")) < 0.85
