"""Which departure from the authors' definitions changes which conclusion.

Each is applied alone to the `authors` scores, by taking from the `corrected` scores whatever it touches.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from docxeval.analysis.cells import Cells
from docxeval.analysis.claims import CLAIMS
from docxeval.analysis.ranks import OVERALL
from docxeval.analysis.verdicts import Evidence, Untestable, outcome
from docxeval.settings.catalog import PAPER_METHODS


@dataclass(frozen=True)
class Departure:
    text: str
    methods: str = ""
    metrics: str = ""  # or their families


DEPARTURES = [
    Departure("SAL and GBP are absolute, and GBP reaches GELU", methods="saliency guided_backprop"),
    Departure("DL and DS reach GELU and tanh", methods="deeplift deep_shap"),
    Departure("LIME fits standardised outputs", methods="lime"),
    Departure("Attention is scored on all groups", methods="raw_attention attention_rollout"),
    Departure("Steps, chunks and subsets are rounded otherwise", metrics="aopc abpc mon_corr faith_corr"),
    Departure("sens_n fits no scale", metrics="sens_n"),
    Departure("infid fits no scale", metrics="infid"),
    Departure("non_sens has other thresholds", metrics="non_sens"),
    Departure("suf is measured from f(x)", metrics="suf"),
    Departure("mon starts at the baseline", metrics="mon"),
    Departure("The complexity metrics follow the paper’s text", metrics="eff_comp ent_comp s_comp spar"),
    Departure("Sensitivity is of weighted scores, and sampling keeps its seed", metrics="max_sens avg_sens"),
]
ALL_TARGETS, SPEARMAN = "Wrong predictions count too", "Agreement is Spearman’s, on ranks"
TOGETHER = "All departures together"
COLUMNS = ["departure", "conclusion", "before", "after", "finding_before", "finding_after"]


def _rescaled(values: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Carry values over to another scale, on which they keep their place among some that are known on both."""
    known = np.isfinite(ours) & np.isfinite(theirs)
    ours, theirs = np.sort(ours[known]), np.sort(theirs[known])
    if np.array_equal(ours, theirs):
        return values
    slope = np.ptp(theirs) / np.ptp(ours) if np.ptp(ours) and np.ptp(theirs) else 1
    carried: np.ndarray = np.interp(values, ours, theirs) + slope * (values - values.clip(ours[0], ours[-1]))
    return carried


def _applied(departure: Departure, authors: Cells, corrected: Cells) -> Cells:
    """Of cells without replicates. A metric's two formulas may differ in scale, so a method's means are rescaled."""
    columns = np.isin([info.family or name for name, info in authors.metrics.items()], departure.metrics.split())
    rows = np.isin(authors.methods, departure.methods.split())
    alike = ~np.isin(authors.methods, [name for each in DEPARTURES for name in each.methods.split()])
    means = np.where(columns, corrected.means, authors.means)
    for s, q in np.ndindex(len(authors.settings), len(columns)) if rows.any() else ():
        ours, theirs = corrected.means[0, s, :, q], authors.means[0, s, :, q]
        means[0, s, rows, q] = _rescaled(ours[rows], ours[alike], theirs[alike])
    return replace(authors, means=means, failed=np.where(columns | rows[:, None], corrected.failed, authors.failed))


def _conclusions(evidence: Evidence) -> dict[str, tuple[str, str]]:
    """What the numbers say as they stand, and the figures behind it."""
    found, ranking = {}, evidence.ranking
    for on, name in ("faithfulness", "The most faithful method"), (OVERALL, "The best method overall"):
        if on in ranking.mean:
            mean = ranking.mean[on][0]
            leaders = [PAPER_METHODS[ranking.methods[m]] for m in np.flatnonzero(mean == mean.min())]
            found[name] = ", ".join(leaders), f"Mean rank {mean.min():.1f}."
    for claim in CLAIMS:
        try:
            finding = claim.check.find(evidence)
        except Untestable:
            continue
        found[claim.text] = outcome(finding), finding.text
    return found


def _variants(authors: Evidence, corrected: Cells, every_target: Cells) -> Iterator[tuple[str, Evidence]]:
    if np.array_equal(authors.cells.scores > 0, corrected.scores > 0):
        for departure in DEPARTURES:
            yield departure.text, replace(authors, cells=_applied(departure, authors.cells, corrected))
    yield ALL_TARGETS, replace(authors, cells=every_target)
    yield SPEARMAN, replace(authors, pearson=False)


def changes(authors: Evidence, corrected: Cells, every_target: Cells, together: Evidence) -> pd.DataFrame:
    """A row per conclusion that a departure changes, or one without a conclusion if it changes none.

    `corrected` has the same targets as `authors`, and `every_target` has the `authors` scores of all targets.
    """
    before, rows = _conclusions(authors), []
    for departure, evidence in [*_variants(authors, corrected, every_target), (TOGETHER, together)]:
        changed = [
            (departure, name, before[name][0], after, before[name][1], finding)
            for name, (after, finding) in _conclusions(evidence).items()
            if name in before and after != before[name][0]
        ]
        rows += changed or [(departure, "", "", "", "", "")]
    return pd.DataFrame(rows, columns=COLUMNS)
