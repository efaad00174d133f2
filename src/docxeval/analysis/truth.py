"""On pages with a known cause: which methods find it, and which metrics prefer the methods that do."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from docxeval.analysis.cells import in_order, significant
from docxeval.analysis.intervals import interval
from docxeval.analysis.rankings import controls
from docxeval.analysis.study import Study
from docxeval.common import seeds
from docxeval.metrics.table import INFO
from docxeval.recorded.page import Page
from docxeval.settings import catalog
from docxeval.settings.config import AnalysisSettings

RELIANCE = 0.9  # the share of its pages on which a model must rely on the cause, for its setting to count
SETTING = ["dataset", "model"]
CAUSE = ["cause", "modality"]  # the first is the second, or the name of a relation between words
CONTENDER = 3  # a method is competitive in a setting where its median rank of the cause is at most this
MEASURES = ["hit", "rank", "head", "layers"]


def locate(scores: np.ndarray, cause: list[int]) -> tuple[float, float]:
    """Whether the top group is of the cause, and the rank of the cause's best group. Ties are broken at random."""
    scores = significant(np.nan_to_num(scores, nan=-np.inf), 6)  # scores that tie in theory differ by rounding
    inside = np.isin(np.arange(len(scores)), cause)
    best = scores[inside].max()
    above, tied = (scores > best).sum(), scores == best
    own = (tied & inside).sum()
    return float((above == 0) * own / tied.sum()), float(above + (tied.sum() + 1) / (own + 1))


def locate_each(scores: np.ndarray, cause: list[int], value: list[int]) -> tuple[float, float]:
    """The mean of `locate` over causes that must all be found. The others, and the value's groups, are no rivals."""
    rivals = np.delete(scores, cause + value)
    hit, rank = np.mean([locate(np.r_[scores[group], rivals], [0]) for group in cause], 0)
    return hit, rank


def resemblance(scores: np.ndarray, others: np.ndarray) -> float:
    """Spearman's correlation of two maps' magnitudes; NaN if either is flat."""
    ranks = rankdata(np.abs([scores, others]), axis=1)
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, axis=1).all() else np.nan


def page_rows(page: Page) -> list[dict[str, object]]:
    """A row per method, if the page is a planted one."""
    if not (cause := page.extras.get("cause")):
        return []
    # Resemblance is taken within one modality, since differences between modalities survive any weights.
    own, rows = page.groups.of(cause["modality"]), []
    for method, sums in page.sums.items():
        scores = page.groups.weighted(sums[0])
        related = "relation" in cause
        hit, rank = locate_each(scores, cause["groups"], cause["value"]) if related else locate(scores, cause["groups"])
        sanity = {
            depth: resemblance(scores[own], page.groups.weighted(np.array(randomised[0]))[own])
            for depth, randomised in page.extras[f"randomised {method}"].items()
        }
        about = {"document": page.id, "modality": cause["modality"], "relied": cause["relied"], "method": method}
        rows.append(about | {"cause": cause.get("relation", cause["modality"]), "hit": hit, "rank": rank} | sanity)
    return rows


def concordance(ranks: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """Per page, from (pages, methods): of the pairs that rank the cause differently, how many `merit` orders rightly.

    Returns (pages, 2): that count, a tie being worth half, and the number of such pairs.
    """
    better = ranks[:, :, None] < ranks[:, None, :]
    credit = (merit[:, :, None] > merit[:, None, :]) + 0.5 * (merit[:, :, None] == merit[:, None, :])
    return np.column_stack([(better * credit).sum((1, 2)), better.sum((1, 2))])


def _pair_counts(found: pd.DataFrame, scores: pd.DataFrame, study: Study) -> Iterable[pd.DataFrame]:
    """For one setting, `concordance` of each metric among the competitive methods. An undefined score is the worst."""
    ranks = found.pivot(index="document", columns="method", values="rank")
    ranks = ranks.loc[:, (ranks.median() <= CONTENDER) & ~ranks.columns.isin(controls(study, list(ranks.columns)))]
    for metric, own in scores.astype({"document": str, "method": str}).groupby("metric", observed=True):
        values = own.pivot(index="document", columns="method", values="value").reindex_like(ranks).to_numpy()
        merit = np.nan_to_num(values * (1 if study.metrics[str(metric)].better == "high" else -1), nan=-np.inf)
        counts = pd.DataFrame(concordance(ranks.to_numpy(), merit), ranks.index, ["right", "pairs"])
        yield counts.reset_index().assign(metric=metric, **found[CAUSE].iloc[0])


def _agreement(counts: pd.DataFrame, options: AnalysisSettings) -> pd.DataFrame:
    """Per metric and cause, the share of pairs ordered rightly, with a bootstrap interval over pages."""
    rows = []
    for (metric, cause, modality), own in counts.groupby(["metric", *CAUSE]):
        pages = own.groupby("document")[["right", "pairs"]].sum().to_numpy()  # models share their pages
        chances = np.full(len(pages), 1 / len(pages))
        drawn = seeds.generator("truth", cause).multinomial(len(pages), chances, options.bootstrap_samples)
        right, pairs = (np.vstack([np.ones(len(pages)), drawn]) @ pages).T
        shares = right / np.where(pairs > 0, pairs, np.nan)
        rows.append((metric, cause, modality, int(pairs[0]), shares[0], *map(float, interval(shares, options.alpha))))
    table = pd.DataFrame(rows, columns=["metric", *CAUSE, "pairs", "agreement", "low", "high"])
    # Where the competitive methods all rank the cause alike, there is no pair, and nothing to hold against a metric.
    sides = (table["low"] > 0.5) | ((table["pairs"] == 0) & table["pairs"].any()), table["high"] < 0.5
    above, below = (side.groupby(table["metric"]) for side in sides)
    table["verdict"] = np.select([above.transform("all"), below.transform("any")], ["agrees", "misleads"], "unproven")
    return _ordered(table, "metric", INFO)


def _ordered(table: pd.DataFrame, column: str, known: Iterable[str]) -> pd.DataFrame:
    return table.set_index(column).loc[in_order(table[column], known)].reset_index()


def _of_first_seed(scores: pd.DataFrame) -> pd.DataFrame:
    """The ground truth is that repeat's."""
    return scores[scores["seed"] == scores["seed"].iloc[0]] if "seed" in scores else scores


def truth_tables(study: Study, options: AnalysisSettings) -> dict[str, pd.DataFrame]:
    """`truth_settings`, `truth_methods` and `truth_metrics`, from the pages where the model relies on the cause."""
    tables = {f"truth_{name}": pd.DataFrame() for name in ("settings", "methods", "metrics")}
    if (rows := study.table("truth")).empty:
        return tables
    rows = rows.assign(cause=rows.get("cause", rows["modality"]).fillna(rows["modality"]))  # format 1 has no relations
    settings = rows.groupby([*SETTING, *CAUSE], as_index=False).agg(
        pages=("document", "nunique"), reliance=("relied", "mean")
    )
    tables["truth_settings"] = settings = settings.assign(used=settings["reliance"] >= RELIANCE)
    rows = rows[rows["relied"]].merge(settings.loc[settings["used"], SETTING])
    if rows.empty:
        return tables
    methods = rows.groupby(["method", *CAUSE], as_index=False)[MEASURES].mean()
    tables["truth_methods"] = _ordered(methods, "method", catalog.METHODS)
    by_key = {setting.key: setting for setting in study.settings}
    counts = [
        part
        for key, found in rows.groupby(SETTING)
        for part in _pair_counts(found, _of_first_seed(pd.concat(by_key[key].scores())), study)
    ]
    tables["truth_metrics"] = _agreement(pd.concat(counts), options)
    return tables
