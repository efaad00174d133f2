"""Ranks within settings, their means per metric and criterion, and how far metrics agree on them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from docxeval.analysis.cells import Cells
from docxeval.analysis.intervals import behind, place_interval, rank_interval
from docxeval.metrics.table import MetricInfo

CRITERIA = ("faithfulness", "axiomatic", "complexity", "robustness")
CORE = "core faithfulness"  # without the two metrics that the paper finds unreliable
OVERALL = "overall"  # the mean of the criteria
UNRELIABLE = ("mon", "infid")


def rank(merit: np.ndarray, axis: int) -> np.ndarray:
    """1 for the highest, with ties sharing their mean rank. NaN stays NaN and outranks nothing."""
    values = np.ascontiguousarray(np.moveaxis(merit, axis, 0))
    ranks = np.full(values.shape, 0.5, np.float32)
    for other in values:
        ranks += other > values
        ranks += np.float32(0.5) * (other == values)
    return np.moveaxis(np.where(np.isnan(values), np.nan, ranks), 0, axis)


def families(metrics: Mapping[str, MetricInfo], criterion: str) -> dict[str, list[str]]:
    """A criterion's metrics, with the levels of one metric together."""
    found: dict[str, list[str]] = {}
    for name, info in metrics.items():
        if info.criterion == criterion or (criterion == CORE and info.criterion == "faithfulness"):
            found.setdefault(info.family or name, []).append(name)
    return {family: names for family, names in found.items() if criterion != CORE or family not in UNRELIABLE}


def _mean_of_families(values: Mapping[str, np.ndarray], groups: Mapping[str, list[str]]) -> np.ndarray:
    mean: np.ndarray = np.mean([np.mean([values[name] for name in names], 0) for names in groups.values()], 0)
    return mean


@dataclass(frozen=True)
class Ranking:
    """Some methods, ranked against each other wherever all of them have a cell."""

    methods: list[str]
    metrics: dict[str, MetricInfo]
    merit: np.ndarray  # (S, M, Q), NaN throughout a block that lacks a method
    ranks: np.ndarray  # (1 + B, S, M, Q), likewise
    counted: dict[str, MetricInfo]  # the metrics that make up the criteria

    @classmethod
    def of(
        cls, cells: Cells, methods: Sequence[str], settings: Sequence[int], counted: Collection[str] | None = None
    ) -> "Ranking":
        merit = cells.merit[:, list(settings)][:, :, [cells.methods.index(method) for method in methods]]
        merit = np.where(np.isnan(merit[0]).any(1, keepdims=True), np.nan, merit)
        kept = ~np.isnan(merit[0]).all((0, 1))
        metrics = {name: info for (name, info), keep in zip(cells.metrics.items(), kept, strict=True) if keep}
        own = {name: info for name, info in metrics.items() if counted is None or name in counted}
        return cls(list(methods), metrics, merit[0][..., kept], rank(merit[..., kept], 2), own)

    def blocks(self, metric: str) -> np.ndarray:
        """(settings, M) merits of one metric, where it is complete."""
        merit = self.merit[..., list(self.metrics).index(metric)]
        complete: np.ndarray = merit[~np.isnan(merit).any(1)]
        return complete

    @cached_property
    def mean(self) -> dict[str, np.ndarray]:
        """(1 + B, M) mean ranks of each metric, each criterion, CORE and OVERALL."""
        means = {name: np.nanmean(self.ranks[..., q], 1, dtype=float) for q, name in enumerate(self.metrics)}
        for criterion in (CORE, *CRITERIA):
            if groups := families(self.counted, criterion):
                means[criterion] = _mean_of_families(means, groups)
        if self.counted:
            means[OVERALL] = np.mean([means[criterion] for criterion in CRITERIA if criterion in means], 0)
        return {name: values.round(9) for name, values in means.items()}

    def table(self, alpha: float) -> pd.DataFrame:
        """Mean ranks. `behind` says that the gap to the leader is more than the choice of documents explains."""
        rows: list[tuple] = []
        settings = int((~np.isnan(self.merit).all((1, 2))).sum())
        for on, mean in self.mean.items():
            count = len(self.blocks(on)) if on in self.metrics else settings
            single = on in self.metrics and count == 1
            bounds = place_interval(mean, alpha) if single else rank_interval(mean, alpha, 1, len(self.methods))
            columns = zip(self.methods, mean[0], *bounds, behind(mean, alpha), strict=True)
            rows += [(on, count, *row) for row in columns]
        return pd.DataFrame(rows, columns=["on", "settings", "method", "rank", "low", "high", "behind"])

    def agreement(self, draw: int = 0) -> pd.DataFrame:
        """Spearman's correlation between metrics, over the ranks of all settings pooled."""
        pooled = self.ranks[draw].reshape(len(self.merit) * len(self.methods), len(self.metrics))
        return pd.DataFrame(pooled, columns=list(self.metrics)).corr("spearman")


def comparable(cells: Cells, methods: Sequence[str], settings: Sequence[int], most_methods: bool) -> list[str]:
    """Which methods to rank where settings differ in the methods that they ran.

    Either the most methods that one setting has, or the set that keeps the most cells.
    """
    present = [{m for m in methods if cells.scores[s, cells.methods.index(m)].any()} for s in settings]
    present = [own for own in present if own]
    if not present:
        return []

    def worth(chosen: set[str]) -> tuple[int, int]:
        kept = len(chosen) * sum(chosen <= own for own in present)
        return (len(chosen), kept) if most_methods else (kept, len(chosen))

    best = max([*present, set.intersection(*present)], key=worth)
    return [method for method in methods if method in best]


def against_controls(cells: Cells, controls: Sequence[str], settings: Sequence[int], alpha: float) -> pd.DataFrame:
    """The share of settings and core faithfulness metrics in which each method beats a control, a tie counting half.

    A row is about the control that the method is least sure to beat, so one that `beats` it beats them all.
    `sens_n` is left out: noise has no meaningful scale, so beating it there shows nothing.
    """
    rows = []
    for method in (method for method in cells.methods if method not in controls):
        own = []
        for control in controls:
            pair = Ranking.of(cells, [method, control], settings)
            if groups := {
                family: names for family, names in families(pair.metrics, CORE).items() if family != "sens_n"
            }:
                wins = 2 - _mean_of_families(pair.mean, groups)[:, 0]
                low, high = map(float, rank_interval(wins, alpha, 0, 1))
                own.append((method, control, wins[0], low, high, low > 0.5))
        rows += sorted(own, key=lambda row: (np.nan_to_num(row[3]), row[2]))[:1]
    return pd.DataFrame(rows, columns=["method", "control", "wins", "low", "high", "beats"])
