"""Compare methods on a DataFrame of scores, without a run's folders."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from docxeval.analysis.cells import Cells, document_totals, estimate
from docxeval.analysis.intervals import mean_interval
from docxeval.analysis.ranks import Ranking, comparable
from docxeval.common.errors import InputError
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.settings.config import check_names


def _cells(scores: pd.DataFrame, metrics: Mapping[str, MetricInfo], samples: int) -> Cells:
    if missing := sorted({"method", "document", "metric", "value"} - set(scores.columns)):
        raise InputError(f"The scores lack these columns: {', '.join(missing)}.")
    if scores.empty:
        raise InputError("There are no scores to compare.")
    metrics = {name: MetricInfo(**info) for name, info in scores.attrs.get("metrics", {}).items()} | dict(metrics)
    check_names("metric", scores["metric"].unique(), metrics)
    scores = scores.assign(**{name: "" for name in ("dataset", "model") if name not in scores})
    settings = scores.groupby(["dataset", "model"], observed=True)
    return estimate({key: document_totals([own]) for key, own in settings}, metrics, samples)


def rank_methods(
    scores: pd.DataFrame, metrics: Mapping[str, MetricInfo] = INFO, alpha: float = 0.05, samples: int = 1000
) -> pd.DataFrame:
    """Rank methods on each metric and criterion, best first, with bootstrap intervals over documents.

    `scores` has the columns method, document, metric and value, and may have dataset, model and weight. Those of a
    run or of `evaluate` describe a user's metrics in their `attrs`; for any other table, add them to `metrics`.
    A row of the result has `on` (a metric, a criterion, "core faithfulness" or "overall"), `method`, its mean `rank`
    between `low` and `high`, and `behind`: whether its paired gap to the leader is clear of zero. With one setting,
    a metric's rows also have `mean`, `mean_low`, `mean_high`, and how many `scores` there were and were `undefined`.
    """
    cells = _cells(scores, metrics, samples)
    settings = range(len(cells.settings))
    table = Ranking.of(cells, comparable(cells, cells.methods, settings, most_methods=True), settings).table(alpha)
    if len(settings) == 1:
        means = cells.table(alpha).rename(columns={"metric": "on", "low": "mean_low", "high": "mean_high"})
        table = table.merge(means[["on", "method", "mean", "mean_low", "mean_high", "scores", "undefined"]], how="left")
    return table.iloc[np.lexsort([table["rank"], pd.factorize(table["on"])[0]])].reset_index(drop=True)


def paired_difference(
    scores: pd.DataFrame,
    method: str,
    other: str,
    metrics: Mapping[str, MetricInfo] = INFO,
    alpha: float = 0.05,
    samples: int = 1000,
) -> pd.DataFrame:
    """One method's mean minus another's, per setting and metric, with a paired interval over documents."""
    cells = _cells(scores, metrics, samples)
    check_names("method", [method, other], cells.methods)
    first, second = cells.methods.index(method), cells.methods.index(other)
    gaps = cells.means[:, :, first] - cells.means[:, :, second]
    low, high = np.full((2, *gaps.shape[1:]), np.nan)
    for s, which, residuals in cells.samples:
        pulls = residuals[:, first] - residuals[:, second]
        low[s, which], high[s, which] = mean_interval(gaps[:, s, which], pulls, alpha)
    rows = [
        (*setting, metric, gaps[0, s, q], low[s, q], high[s, q])
        for s, setting in enumerate(cells.settings)
        for q, metric in enumerate(cells.metrics)
    ]
    return pd.DataFrame(rows, columns=["dataset", "model", "metric", "difference", "low", "high"])
