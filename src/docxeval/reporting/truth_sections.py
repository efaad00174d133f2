"""The report's tables about pages with a known cause."""

from typing import Any

import pandas as pd

from docxeval.analysis.cells import in_order
from docxeval.analysis.tables import Tables
from docxeval.analysis.truth import CONTENDER, RELIANCE
from docxeval.reporting import names
from docxeval.reporting.exhibits import Cell, Exhibit, Shelf
from docxeval.settings.catalog import METHODS

CAUSES = {"text": "Word", "layout": "Box", "image": "Stamp", "either": "Either", "key": "Key", "header": "Header"}


def _causes(table: pd.DataFrame) -> list[str]:
    return [cause for cause in CAUSES if (table["cause"] == cause).any()]


def _settings(table: pd.DataFrame, models: list[str], shelf: Shelf) -> Exhibit:
    found = {(row.dataset, row.model): row for row in table.itertuples()}

    def cell(dataset: str, model: str) -> Cell:
        if (row := found.get((dataset, model))) is None:
            return Cell("not run")
        return Cell(f"{row.reliance:.0%}", f"of {names.count(row.pages, 'page')}", "" if row.used else "left out")

    rows: list[list[Cell | str]] = [[name, *(cell(name, m) for m in models)] for name in table["dataset"].unique()]
    caption = (
        "The share of pages on which exchanging the cause alone changes the class, and exchanging all else does not. "
        f"Other pages are left out, as is a whole setting under {RELIANCE:.0%}. "
        "A model is not run where it lacks the cause's modality."
    )
    return shelf.table("truth-settings", "Do the models rely on the cause?", caption, ["Dataset", *models], rows, table)


def _methods(table: pd.DataFrame, shelf: Shelf) -> list[Exhibit]:
    causes, found = _causes(table), table.set_index(["method", "cause"])
    found = found.reindex(pd.MultiIndex.from_product([table["method"].unique(), causes]))
    hits: list[list[Cell | str]] = []
    sanity: list[list[Cell | str]] = []
    for method in table["method"].unique():
        own = found.loc[method]
        cells = (
            Cell("–") if pd.isna(hit) else Cell(f"{hit:.0%}", f"rank {rank:.1f}", shade=hit)
            for hit, rank in own[["hit", "rank"]].to_numpy()
        )
        hits.append([names.long(method), *cells])
        likeness = own[["head", "layers"]].to_numpy().T.ravel()
        cells = (Cell("–") if pd.isna(rho) else Cell(f"{rho:.2f}", shade=max(rho, 0)) for rho in likeness)
        sanity.append([names.long(method), *cells])
    header = [CAUSES[cause] for cause in causes]
    depths = [f"{name}, {depth}" for depth in ("head", "layers") for name in header]
    finding = "How often the cause has the highest score of all groups, and its mean rank."
    checking = (
        "Spearman's correlation between a map and the map of a model whose head, or head and layers, have random "
        "weights; by magnitude, within the cause's modality. Near 1, the map does not depend on those weights."
    )
    return [
        shelf.table("truth-methods", "Which methods find the cause?", finding, ["Method", *header], hits, table),
        shelf.table("truth-sanity", "Do maps change with the weights?", checking, ["Method", *depths], sanity, table),
    ]


def _metrics(table: pd.DataFrame, shelf: Shelf) -> Exhibit:
    causes, found = _causes(table), {(row.metric, row.cause): row for row in table.itertuples()}

    def cell(metric: str, cause: str) -> Cell:
        if (row := found.get((metric, cause))) is None or pd.isna(row.agreement):
            return Cell("–")
        return Cell(f"{row.agreement:.0%}", f"{row.low:.0%} to {row.high:.0%}", shade=max(2 * row.agreement - 1, 0))

    worst = table.groupby(["metric", "verdict"], sort=False)["agreement"].min().sort_values(ascending=False)
    rows: list[list[Cell | str]] = [[m, verdict, *(cell(m, cause) for cause in causes)] for m, verdict in worst.index]
    caption = (
        "Of the pairs of competitive methods that rank a page's cause differently, the share in which the metric "
        "prefers the one that ranks it higher. A method is competitive in a setting if it is no control and its median "
        f"rank of the cause is {CONTENDER} or better. A coin gets 50%. A metric agrees if every interval "
        "is above that, and misleads if any is below. Rows are ordered by their lowest share."
    )
    header = ["Metric", "Verdict", *(CAUSES[cause] for cause in causes)]
    return shelf.table("truth-metrics", "Which metrics agree with the truth?", caption, header, rows, table, labels=2)


def _boxes(table: pd.DataFrame, shelf: Shelf) -> Exhibit:
    settings = list(dict.fromkeys(zip(table["dataset"], table["model"], strict=True)))
    found = {(row.method, row.dataset, row.model): row for row in table.itertuples()}

    def cell(method: str, dataset: str, model: str) -> Cell:
        if (row := found.get((method, dataset, model))) is None:
            return Cell("–")
        return Cell(f"{row.hit:.0%}", f"any copy {row.any_copy:.0%}", f"of {row.weight:.0f}", shade=row.hit)

    methods = in_order(table["method"], METHODS)
    rows: list[list[Cell | str]] = [[names.long(m), *(cell(m, *setting) for setting in settings)] for m in methods]
    caption = (
        "Of the questions that the model answers rightly, the share on which a method's top group on the page lies on "
        "the labelled answer, or on any copy of it. Controls that start from the answer's words do so by construction."
    )
    header = ["Method", *map(" / ".join, settings)]
    return shelf.table("truth-boxes", "Which methods find the answer's box?", caption, header, rows, table)


def truth(tables: Tables, models: list[str], shelf: Shelf) -> dict[str, Any]:
    """Empty unless the study has planted pages, or questions whose answers have a known place."""
    found = {"boxes": _boxes(tables["boxes"], shelf)} if len(tables.get("boxes", ())) else {}
    if tables["truth_settings"].empty:
        return found
    found["settings"] = _settings(tables["truth_settings"], models, shelf)
    if not tables["truth_methods"].empty:
        found["methods"], found["sanity"] = _methods(tables["truth_methods"], shelf)
        found["metrics"] = _metrics(tables["truth_metrics"], shelf)
    return found
