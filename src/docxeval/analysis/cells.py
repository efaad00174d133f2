"""Cells: each method's mean score on each metric in each setting, with bootstrap replicates over documents."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from docxeval.analysis.intervals import mean_interval
from docxeval.common import seeds
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.settings import catalog

_KEYS = ["document", "method", "metric"]
_SUMS = ["total", "weight", "scores", "undefined"]

Totals = Mapping[tuple[str, str], pd.DataFrame]  # each setting's `document_totals`


def significant(values: np.ndarray, digits: int) -> np.ndarray:
    """Round, so that the order of a floating-point sum cannot break a tie."""
    usable = np.isfinite(values) & (np.abs(values) > 1e-290)
    scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.abs(np.where(usable, values, 1)))))
    return np.where(usable, np.round(values * scale) / scale, values)


def document_totals(batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Reduce one setting's scores to sums per document, method and metric, which is all that resampling needs.

    The targets that are known to be `correct` are summed apart from the others, and so is each `seed`.
    """
    parts = []
    for batch in batches:
        correct = batch["correct"].astype("boolean").fillna(False).to_numpy(bool) if "correct" in batch else False
        value = batch["value"].to_numpy(float, na_value=np.nan)
        defined = np.isfinite(value)
        weight = defined * (batch["weight"].to_numpy(float) if "weight" in batch else 1.0)
        terms = batch[_KEYS].assign(
            correct=correct, total=np.where(defined, value, 0) * weight, weight=weight, scores=1, undefined=~defined
        )
        seeded = {"seed": batch["seed"].fillna(-1)} if "seed" in batch else {}
        sums = (
            terms.assign(**seeded)
            .groupby([*_KEYS, "correct", *seeded], observed=True, sort=False, as_index=False)
            .sum()
        )
        parts.append(sums.astype(dict.fromkeys(_KEYS, str)))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=[*_KEYS, "correct", *_SUMS])


def only_correct(totals: Totals) -> Totals:
    return {setting: table[table["correct"].astype(bool)] for setting, table in totals.items()}


def in_order(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """The known names in their usual order, then the others by the alphabet."""
    present, usual = set(names), list(known)
    return [name for name in usual if name in present] + sorted(present - set(usual))


class Measured(NamedTuple):
    """The metrics of one setting that were measured on the same documents."""

    setting: int
    metrics: np.ndarray  # (Q,) which they are
    residuals: np.ndarray  # (D, M, those) each document's pull on the mean


@dataclass(frozen=True)
class Cells:
    """S settings, M methods and Q metrics. On the first axis come the estimate and then B replicates."""

    settings: list[tuple[str, str]]
    methods: list[str]
    metrics: dict[str, MetricInfo]
    documents: np.ndarray  # (S, Q) how many each metric was measured on
    scores: np.ndarray  # (S, M, Q) how many there are; 0 where the cell is missing
    undefined: np.ndarray  # (S, M, Q)
    means: np.ndarray  # (1 + B, S, M, Q)
    failed: np.ndarray  # (1 + B, S, M, Q) over half of the scores are undefined
    samples: list[Measured]

    @cached_property
    def merit(self) -> np.ndarray:
        """Means turned so that higher is better: -inf where a cell failed, NaN where it is missing."""
        sign = np.array([1 if info.better == "high" else -1 for info in self.metrics.values()])
        return np.where(self.scores > 0, np.where(self.failed, -np.inf, self.means * sign), np.nan)

    def table(self, alpha: float) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([range(len(self.settings)), self.methods, list(self.metrics)])
        low, high = np.full((2, *self.scores.shape), np.nan)
        for s, which, residuals in self.samples:
            low[s][:, which], high[s][:, which] = mean_interval(self.means[:, s][..., which], residuals, alpha)
        alone = (self.documents < 2)[:, None]
        columns = {
            "mean": self.means[0],
            "low": np.where(alone, np.nan, low),
            "high": np.where(alone, np.nan, high),
            "scores": self.scores,
            "undefined": self.undefined,
            "failed": self.failed[0],
        }
        table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)
        table = table.rename_axis(["setting", "method", "metric"]).reset_index()
        table.insert(0, "documents", np.broadcast_to(self.documents[:, None], self.scores.shape).ravel())
        names = pd.DataFrame(self.settings, columns=["dataset", "model"])
        table = names.merge(table, left_index=True, right_on="setting").drop(columns="setting")
        return table[table["scores"] > 0].reset_index(drop=True)


def _widened(means: np.ndarray, documents: int, generator: np.random.Generator) -> np.ndarray:
    """Stretch (1 + B, M, Q) replicates about the estimate, so that they spread like Student's t and not like a normal.

    A plain bootstrap takes the documents' variance as known, which makes intervals too narrow when they are few.
    """
    if documents < 2:
        return means
    stretch = np.sqrt(documents / generator.chisquare(documents - 1, len(means)))
    widened: np.ndarray = means[0] + (means - means[0]) * stretch[:, None, None]
    return widened


def _seed_errors(
    table: pd.DataFrame, shape: tuple[int, ...], cells: tuple, generator: np.random.Generator
) -> np.ndarray:
    """(1 + B, M, Q) what other seeds would add to the means: Student's t times the error of the mean over seeds.

    `cells` has each row's method and metric. One draw serves all of them, since a seed's model is theirs in common.
    """
    errors = np.zeros(shape)
    if "seed" not in table or (count := table["seed"].nunique()) < 2:
        return errors
    sums = np.zeros((count, *shape[1:], 2))
    np.add.at(sums, (pd.factorize(table["seed"], sort=True)[0], *cells), table[["total", "weight"]].to_numpy(float))
    total, weight = np.moveaxis(sums, -1, 0)
    pulls = (total - weight * total.sum(0) / weight.sum(0)) / weight.sum(0)
    stretch = np.sqrt(count / generator.chisquare(count - 1, (shape[0] - 1, 1)))
    errors[1:] = np.tensordot(generator.standard_normal((shape[0] - 1, count)) * stretch, pulls, 1)
    return errors


def estimate(totals: Totals, infos: Mapping[str, MetricInfo], samples: int) -> Cells:
    """Cells from each setting's `document_totals`. One resample of documents serves every method and metric."""
    methods = in_order((name for table in totals.values() for name in table["method"].unique()), catalog.METHODS)
    metrics = in_order((name for table in totals.values() for name in table["metric"].unique()), INFO)
    samples = samples if any(table["document"].nunique() > 1 for table in totals.values()) else 0
    shape = (1 + samples, len(totals), len(methods), len(metrics))
    means, failed = np.full(shape, np.nan), np.ones(shape, bool)
    scores, undefined = np.zeros((2, *shape[1:]), int)
    documents, measured = np.zeros((len(totals), len(metrics)), int), []

    for s, ((dataset, model), table) in enumerate(totals.items()):
        if table.empty:
            continue
        codes, names = pd.factorize(table["document"], sort=True)
        sums = np.zeros((len(names), len(methods), len(metrics), len(_SUMS)))
        where = codes, pd.Index(methods).get_indexer(table["method"]), pd.Index(metrics).get_indexer(table["metric"])
        np.add.at(sums, where, table[_SUMS].to_numpy(float))
        # Models that explain the same documents get the same resamples, so their errors stay correlated.
        generator = seeds.generator("bootstrap", dataset, list(names))
        counts = generator.multinomial(len(names), np.full(len(names), 1 / len(names)), samples)
        drawn = np.tensordot(np.vstack([np.ones(len(names)), counts]), sums, 1)  # (1 + B, M, Q, 4)
        total, weight, count, missing = np.moveaxis(drawn, -1, 0)
        present = sums[..., 2].sum(1).T > 0  # (Q, D) a costly metric may have fewer documents than the others
        documents[s] = present.sum(1)
        with np.errstate(invalid="ignore"):
            repeats = _seed_errors(table, total.shape, where[1:], seeds.generator("seeds", dataset, model))
            drawn, pulls = total / weight, sums[..., 0] - sums[..., 1] * total[0] / weight[0]
            for own in np.unique(present[present.any(1)], axis=0)[::-1]:
                which = (present == own).all(1)
                drawn[..., which] = _widened(drawn[..., which], own.sum(), generator)
                measured.append(Measured(s, which, (pulls[own] / sums[own, ..., 1].mean(0))[..., which]))
            means[:, s] = significant(drawn + repeats, 12)
        failed[:, s] = (2 * missing > count) | (weight == 0)
        scores[s], undefined[s] = count[0], missing[0]
    known = {name: infos[name] for name in metrics}
    return Cells(list(totals), methods, known, documents, scores, undefined, means, failed, measured)
