import numpy as np
import pandas as pd
import pytest
import synthetic
from scipy import stats

from docxeval.analysis import paired_difference, rank_methods
from docxeval.analysis.cells import document_totals, estimate, only_correct
from docxeval.analysis.ranks import CORE, Ranking, against_controls, comparable
from docxeval.common.errors import InputError
from docxeval.metrics.table import INFO


def table(rows):
    """From (method, metric, one value per document)."""
    cells = [(method, metric, f"d{d}", value) for method, metric, values in rows for d, value in enumerate(values)]
    return pd.DataFrame(cells, columns=["method", "metric", "document", "value"])


def cells(*tables, samples=50):
    return estimate({("d", str(s)): document_totals([t]) for s, t in enumerate(tables)}, INFO, samples)


def ranks(scores, on):
    return rank_methods(scores, samples=20).query("on == @on").set_index("method")["rank"].to_dict()


def test_a_cell_is_the_weighted_mean_over_targets_however_the_rows_are_batched():
    scores = table([("a", "aopc", [1, 2, np.nan, 4])]).assign(document=["x", "x", "x", "y"], weight=[1, 1, 1, 6])
    whole, pieces = (estimate({("d", "m"): document_totals(b)}, INFO, 9) for b in ([scores], [scores[:1], scores[1:]]))
    (cell,) = whole.table(0.05).itertuples()
    assert (cell.mean, cell.scores, cell.undefined, cell.documents) == (27 / 8, 4, 1, 2)
    pd.testing.assert_frame_equal(whole.table(0.05), pieces.table(0.05))


def test_correct_only_keeps_the_targets_known_to_be_right():
    scores = table([("a", "aopc", [1, 2, 4])]).assign(correct=[True, False, None])
    assert estimate(only_correct({("d", "m"): document_totals([scores])}), INFO, 0).means[0].item() == 1


def test_each_metric_is_ranked_its_own_way_and_ties_share():
    scores = table([(m, q, [v]) for q in ("aopc", "suf") for m, v in [("a", 0.1 + 0.2), ("b", 0.3), ("c", 1)]])
    assert ranks(scores, "aopc") == {"c": 1, "a": 2.5, "b": 2.5}
    assert ranks(scores, "suf") == {"a": 1.5, "b": 1.5, "c": 3}


def test_a_cell_ranks_last_only_when_over_half_is_undefined():
    rows = [("half", [9, 9, np.nan, np.nan]), ("most", [99, np.nan, np.nan, np.nan]), ("poor", [-5] * 4)]
    assert ranks(table([(m, "aopc", v) for m, v in rows]), "aopc") == {"half": 1, "poor": 2, "most": 3}


def test_levels_count_once_and_core_leaves_out_mon():
    wins = {"faith_corr_20": 1, "faith_corr_40": 1, "faith_corr_60": 1, "aopc": 0, "mon": 0}
    scores = table([row for q, won in wins.items() for row in [("a", q, [won]), ("b", q, [1 - won])]])
    assert ranks(scores, "faithfulness")["a"] == pytest.approx(5 / 3)
    assert ranks(scores, CORE)["a"] == 1.5


def test_pairing_finds_a_small_steady_gap_among_very_different_documents():
    base = np.arange(20) * 10.0
    scores = table([("a", "aopc", base + 0.5), ("b", "aopc", base)])
    assert paired_difference(scores, "a", "b").iloc[0][["difference", "low", "high"]].tolist() == pytest.approx(
        [0.5] * 3
    )
    assert rank_methods(scores).query("on == 'aopc'")["behind"].tolist() == [False, True]


def test_one_document_gives_no_interval():
    assert rank_methods(table([("a", "aopc", [1]), ("b", "aopc", [2])]))[["low", "mean_low"]].isna().all(axis=None)


def test_agreement_is_spearman_on_ranks_pooled_over_settings():
    metrics = {name: INFO[name] for name in ("aopc", "suf")}
    tables = [synthetic.scores("d", str(s), metrics=metrics, noise=20) for s in range(3)]
    tables[0]["value"] *= 1000  # pooled values would be swayed by this
    means = [t.groupby(["metric", "method"])["value"].mean() for t in tables]
    pooled = [np.concatenate([stats.rankdata(sign * m[q]) for m in means]) for q, sign in [("aopc", -1), ("suf", 1)]]
    found = cells(*tables)
    agreement = Ranking.of(found, found.methods, range(3)).agreement()
    assert agreement.loc["aopc", "suf"] == pytest.approx(stats.spearmanr(*pooled).statistic)


def test_settings_that_lack_a_method_are_not_ranked_with_those_that_have_it():
    full = table([(m, "aopc", [v, v]) for m, v in [("a", 1), ("b", 2), ("c", 3)]])
    found = cells(full, full[full["method"] != "c"], full[full["method"] != "c"])
    assert comparable(found, found.methods, range(3), most_methods=False) == ["a", "b"]
    assert comparable(found, found.methods, range(3), most_methods=True) == ["a", "b", "c"]
    row = Ranking.of(found, found.methods, range(3)).table(0.05).iloc[0]
    assert (row["method"], row["rank"], row["settings"]) == ("a", 3, 1)


def test_beating_random_on_scale_alone_does_not_count():
    rows = [("random", "aopc", [0, 0] * 3), ("good", "aopc", [1, 2] * 3), ("bad", "aopc", [-1, -2] * 3)]
    rows += [(m, "sens_n_20", [v] * 6) for m, v in [("random", 99), ("good", 1), ("bad", 1)]]
    found = against_controls(cells(table(rows)), ["random"], [0], 0.05).set_index("method")
    assert found["wins"].to_dict() == {"bad": 0, "good": 1}
    assert found["beats"].to_dict() == {"bad": False, "good": True}


def test_bad_tables_are_refused():
    with pytest.raises(InputError, match="Did you mean aopc"):
        rank_methods(table([("a", "aopcc", [1])]))
    with pytest.raises(InputError, match="document"):
        rank_methods(table([("a", "aopc", [1])]).drop(columns="document"))
