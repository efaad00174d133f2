"""The report's tables of interactions and counterfactuals, per dataset, model and label."""

from collections.abc import Callable

import pandas as pd

from docxeval.analysis.study import ALL_LABELS
from docxeval.reporting import names
from docxeval.reporting.exhibits import Cell, Exhibit, Shelf

Exhibits = dict[str, Exhibit]  # by model


def _signed(term: str, value: float) -> Cell:
    return Cell(f"{round(value, 3) + 0:.3f}", shade=min(abs(value), 1))


def _count(term: str, value: float) -> Cell:
    return Cell(f"{value:.0%}", shade=value) if term == "found" else Cell(f"{value:.1f}")


FINDINGS: dict[str, tuple[str, str, Callable[[str, float], Cell]]] = {
    "interactions": (
        "Modalities and their pairs",
        "Mean Shapley value of each modality, and mean interaction index of each pair, in units of probability.",
        _signed,
    ),
    "counterfactuals": (
        "Counterfactuals",
        "The share of targets for which one was found, and the mean numbers of words and patches in those.",
        _count,
    ),
}


def counts(rows: pd.DataFrame) -> list[str]:
    """A label's targets and their weight. Release 0.1.0 recorded only the weight."""
    most = rows.reindex(columns=["targets", "weight"]).max()
    return ["–" if pd.isna(value) else f"{value:,.0f}" for value in most]


def by_label(name: str, models: list[tuple[str, pd.DataFrame]], shelf: Shelf) -> Exhibits:
    """For each model that has the finding, a row per label and a column per term."""
    (title, caption, cell), exhibits = FINDINGS[name], {}
    for model, table in models:
        if (own := table[table["finding"] == name]).empty:
            continue
        terms, values = list(own["term"].unique()), own.set_index(["label", "term"])["value"].to_dict()
        rows: list[list[Cell | str]] = [
            [
                Cell(label or "All labels", strong=label == ALL_LABELS),
                *counts(kin),
                *(cell(term, values[label, term]) if (label, term) in values else "–" for term in terms),
            ]
            for label, kin in own.groupby("label")
        ]
        header = ["Predicted label", "Targets", "Weight", *(term.replace("+", " + ") for term in terms)]
        legend = f"{caption} {names.WEIGHT}"
        exhibits[model] = shelf.table(f"{name}-{model}", f"{title}, {names.setting(own)}", legend, header, rows, own)
    return exhibits
