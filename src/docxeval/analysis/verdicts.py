"""How a claim of the paper is put to a run, and how the outcome becomes a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from docxeval.analysis.cells import Cells
from docxeval.analysis.ranks import Ranking

AGREES, DISAGREES, TOO_LITTLE = "agrees", "disagrees", "too little data"
MIN_DOCUMENTS = 10  # in the median setting; a bootstrap of fewer is far too sure of itself


class Untestable(Exception):
    """The run lacks something that a claim is about. The message says what."""


@dataclass(frozen=True)
class Finding:
    """What a run shows, and whether the claim's rule held in each trial."""

    text: str
    held: np.ndarray
    trials: Literal["resamples", "cases"]  # resamples start with the estimate itself

    @property
    def holds(self) -> bool:
        """Whether the rule is met by the numbers as they stand, however uncertain they are."""
        return bool(self.held[0] if self.trials == "resamples" else self.held.mean() > 0.5)


@dataclass(frozen=True)
class Evidence:
    cells: Cells
    ranking: Ranking  # of the paper's methods, over all tasks
    tables: Mapping[str, pd.DataFrame]

    @cached_property
    def agreement(self) -> np.ndarray:
        """(1 + B, Q, Q)"""
        return np.stack([self.ranking.agreement(draw).to_numpy() for draw in range(len(self.ranking.ranks))])

    def rows(self, table: str, lacking: str, **where: object) -> pd.DataFrame:
        """The rows of a table that have the given values, or one of a list of them."""
        rows = self.tables[table]
        for column, wanted in where.items() if len(rows) else ():
            rows = rows[rows[column].isin(wanted if isinstance(wanted, list) else [wanted])]
        if rows.empty:
            raise Untestable(f"Needs {lacking}.")
        return rows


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
    departure: str = ""  # where this project's definitions differ from the authors' in a way that bears on it


def verdict(finding: Finding, documents: float, alpha: float) -> tuple[str, str]:
    """The verdict, and the count that decided it."""
    if finding.trials == "resamples":
        if len(finding.held) == 1:
            return TOO_LITTLE, "One document cannot be resampled."
        share, doubt = finding.held[1:].mean(), alpha
        support = f"The rule held in {share:.0%} of resamples."
    else:
        share, doubt = finding.held.mean(), 1 / 3
        support = f"The rule held in {finding.held.sum()} of {len(finding.held)} cases."
    if documents < MIN_DOCUMENTS:
        return TOO_LITTLE, f"{support} A verdict needs {MIN_DOCUMENTS} documents per setting."
    return (AGREES if 1 - share <= doubt + 1e-9 else DISAGREES if share <= doubt + 1e-9 else TOO_LITTLE), support


def judge(claims: Sequence[Claim], evidence: Evidence, alpha: float) -> pd.DataFrame:
    rows = []
    for claim in claims:
        try:
            finding = claim.check.find(evidence)
            documents = float(np.median(evidence.cells.documents))
            outcome: tuple = (finding.text, finding.holds, *verdict(finding, documents, alpha))
        except Untestable as lack:
            outcome = (str(lack), None, TOO_LITTLE, "")
        rows.append((claim.topic, claim.section, claim.text, claim.check.rule, claim.departure, *outcome))
    columns = ["topic", "section", "claim", "rule", "departure", "finding", "holds", "verdict", "support"]
    return pd.DataFrame(rows, columns=columns)
