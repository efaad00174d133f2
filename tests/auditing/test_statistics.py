from itertools import product

import numpy as np
import pytest
from scipy import stats

from docxeval.auditing.statistics import beats_controls, share_of


@pytest.mark.parametrize(("hits", "pages"), [(0, 7), (3, 20), (20, 20), (1, 1)])
def test_one_prediction_a_page_gives_clopper_and_pearsons_interval(hits, pages):
    found = share_of([(page < hits, 1) for page in range(pages)] + [(0, 0)])
    assert (found.low, found.high) == pytest.approx(tuple(stats.binomtest(hits, pages).proportion_ci()))


@pytest.mark.parametrize("pages", [10, 30])
@pytest.mark.parametrize("spread", [0.5, 50])
def test_intervals_keep_their_level_when_a_pages_predictions_fall_together(pages, spread):
    rng, share, covered = np.random.default_rng(0), 0.3, []
    widths = []
    for _ in range(300):
        totals = rng.integers(1, 30, pages)
        counts = rng.binomial(totals, rng.beta(share * spread, (1 - share) * spread, pages))
        found = share_of(zip(counts, totals, strict=True))
        covered.append(found.low <= share <= found.high)
        widths.append(found.high - found.low)
    one_a_page = stats.binomtest(round(share * pages), pages).proportion_ci()
    assert np.mean(covered) >= 0.94 and np.mean(widths) < (0.7 if spread > 1 else 1.2) * np.ptp(one_a_page)


def test_the_test_against_controls_is_the_share_of_all_relabellings():
    rng = np.random.default_rng(0)
    for _ in range(20):
        pages = rng.integers(0, 4, (4, 5)).tolist()
        sums = [sum(choice) for choice in product(*pages)]
        assert beats_controls(pages) == pytest.approx(np.mean(np.array(sums) >= sum(page[0] for page in pages)))
