"""How a claim of the paper is put to a run, and how the outcome becomes a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from docxeval.analysis.cells import Cells
from docxeval.analysis.rankings import pair_tests, paper_ranking, ranked_settings
from docxeval.analysis.ranks import Ranking
from docxeval.analysis.study import Study

VERDICTS = AGREES, IN_PART, DISAGREES, TOO_LITTLE, UNTESTABLE = (
    "agrees",
    "in part",
    "disagrees",
    "too little data",
    "untestable",
)
MIN_DOCUMENTS = 10  # in the median setting; a bootstrap of fewer is far too sure of itself


class Untestable(Exception):
    """The run lacks something that a claim is about. The message says what."""


@dataclass(frozen=True)
class Finding:
    """What a run shows, and whether each part of the claim held in each trial."""

    text: str
    parts: Mapping[str, np.ndarray]  # one per method, pair of metrics or the like that the claim names
    trials: Literal["resamples", "cases"]  # resamples start with the estimate itself
    cheap: bool = False  # the run is so small that the rule could hardly fail, so meeting it shows little

    @property
    def holding(self) -> list[bool]:
        """Whether each part is met by the numbers as they stand, however uncertain they are."""
        return [bool(held[0] if self.trials == "resamples" else held.mean() > 0.5) for held in self.parts.values()]


@dataclass(frozen=True)
class Evidence:
    """What a study shows under one protocol, in the settings whose models beat chance."""

    study: Study
    cells: Cells
    tables: Mapping[str, pd.DataFrame]  # the settings' own, stacked
    alpha: float
    pearson: bool = False  # agreement on pooled values, as the authors have it

    @cached_property
    def settings(self) -> list[int]:
        return ranked_settings(self.study)

    @cached_property
    def ranking(self) -> Ranking:
        return paper_ranking(self.cells, self.settings)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return pair_tests(self.ranking, self.alpha)[1]

    @cached_property
    def agreement(self) -> np.ndarray:
        """(1 + B, Q, Q)"""
        cells, ranking = self.cells, self.ranking
        if not self.pearson:
            return np.stack([ranking.agreement(draw).to_numpy() for draw in range(len(ranking.ranks))])
        methods, metrics = map(cells.methods.index, ranking.methods), map(list(cells.metrics).index, ranking.metrics)
        chosen = np.ix_(self.settings, list(methods), list(metrics))
        # pandas leaves out what is infinite, as failed cells are.
        return np.stack([pd.DataFrame(np.concatenate(merit[chosen])).corr().to_numpy() for merit in cells.merit])

    @property
    def documents(self) -> float:
        """Of the median setting's smallest sample."""
        return float(np.median([min(filter(None, own), default=0) for own in self.cells.documents[self.settings]]))

    def rows(self, table: str, lacking: str, pretrained: str = "", **where: object) -> pd.DataFrame:
        """The rows of a table that have the given values, or one of a list of them.

        With a `pretrained` modality, only those of models whose weights for it did not start at random.
        """
        rows = self.cells.table(self.alpha) if table == "cells" else self.tables[table]
        for column, wanted in where.items() if len(rows) else ():
            rows = rows[rows[column].isin(wanted if isinstance(wanted, list) else [wanted])]
        settings = [self.study.settings[s] for s in self.settings]
        if (rows := _within(rows, [setting.key for setting in settings])).empty:
            raise Untestable(f"Needs {lacking}.")
        if pretrained and (rows := _within(rows, [s.key for s in settings if s.pretrained(pretrained)])).empty:
            raise Untestable(
                f"No model here had pretrained weights for the {pretrained}. What weights that start at random "
                "learn of it says nothing about the published models."
            )
        return rows


def _within(rows: pd.DataFrame, settings: list[tuple[str, str]]) -> pd.DataFrame:
    return rows[pd.MultiIndex.from_frame(rows[["dataset", "model"]]).isin(settings)] if len(rows) else rows


@dataclass(frozen=True)
class Check:
    rule: str
    find: Callable[[Evidence], Finding]


@dataclass(frozen=True)
class Claim:
    topic: str
    section: str
    text: str
    check: Check
    departure: str = ""  # where `corrected` differs from `authors` in a way that bears on it


def outcome(finding: Finding) -> str:
    return "holds" if all(finding.holding) else "holds in part" if any(finding.holding) else "fails"


def verdict(finding: Finding, documents: float, alpha: float) -> tuple[str, str]:
    """The verdict, and the counts that decided it. A claim agrees only if all of its parts do."""
    parts = finding.parts
    if finding.trials == "cases":
        shares, doubt, refuting = np.array([held.mean() for held in parts.values()]), 1 / 3, 1 / 3
        counts = [f"{held.sum()} of {len(held)}" for held in parts.values()]
    elif min(map(len, parts.values())) == 1:
        return TOO_LITTLE, "One document cannot be resampled."
    else:
        # Any one part can refute the claim, so they share the risk of doing so by chance.
        shares, doubt, refuting = np.array([held[1:].mean() for held in parts.values()]), alpha, alpha / len(parts)
        counts = [f"{share:.0%}" for share in shares]
    listed = ", ".join(f"{name} {count}".strip() for name, count in zip(parts, counts, strict=True))
    support = f"{finding.trials.capitalize()} in which the rule held: {listed}."
    if documents < MIN_DOCUMENTS:
        return TOO_LITTLE, f"{support} A verdict needs {MIN_DOCUMENTS} documents per setting."
    true = 1 - shares <= doubt + 1e-9
    if (shares <= refuting + 1e-9).any():
        return IN_PART if true.any() else DISAGREES, support
    return AGREES if true.all() and not finding.cheap else TOO_LITTLE, support


def judge(claims: Sequence[Claim], evidence: Evidence) -> pd.DataFrame:
    rows = []
    for claim in claims:
        try:
            if not evidence.settings:
                raise Untestable("No model is better than chance.")
            finding = claim.check.find(evidence)
            found: tuple = (finding.text, all(finding.holding), *verdict(finding, evidence.documents, evidence.alpha))
        except Untestable as lack:
            found = (str(lack), None, UNTESTABLE, "")
        rows.append((claim.topic, claim.section, claim.text, claim.check.rule, claim.departure, *found))
    columns = ["topic", "section", "claim", "rule", "departure", "finding", "holds", "verdict", "support"]
    return pd.DataFrame(rows, columns=columns)
