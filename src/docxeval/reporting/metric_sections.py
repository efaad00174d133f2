"""The parts of a page about single metrics: which methods each tells apart, and how far metrics agree."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from docxeval.analysis.cells import in_order
from docxeval.analysis.rankings import METHODS, PAPER
from docxeval.analysis.ranks import CRITERIA
from docxeval.analysis.tables import Tables
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.reporting import names, rank_plots
from docxeval.reporting.exhibits import Cell, Exhibit, Shelf
from docxeval.reporting.rank_sections import in_scope, left_out, titled, winning_controls
from docxeval.settings import catalog


@dataclass(frozen=True)
class Comparison:
    """Some methods, metric by metric, within one task or over all."""

    title: str
    diagrams: dict[str, list[Exhibit]]  # by criterion
    intervals: Exhibit | None  # for metrics with too few settings to test
    tests: Exhibit | None
    settings: int
    needed: int
    methods: int
    left_out: str
    won: list[str]  # the metrics on which a control ranks first


def _tests(name: str, title: str, tests: pd.DataFrame, pairs: pd.DataFrame, shelf: Shelf) -> Exhibit:
    counts = {metric: f"{own.sum()} of {len(own)}" for metric, own in pairs.groupby("metric")["differ"]}
    rows: list[list[Cell | str]] = [
        [row.metric, str(row.settings), names.number(row.friedman_p), counts.get(row.metric, "too few settings")]
        for row in tests.itertuples()
    ]
    header = ["Metric", "Settings", "Friedman p", "Pairs that differ"]
    caption = "Friedman's p is the chi-squared approximation, which is rough for few settings. "
    if pairs.empty:
        return shelf.table(name, title, f"{caption}No pair was tested.", header, rows, tests)
    caption += "The CSV has every pair's p, for each metric that has settings enough."
    return shelf.table(name, title, caption, header, rows, tests.merge(pairs, how="left"))


def _comparison(
    prefix: str, scope: str, tables: Tables, metrics: dict[str, MetricInfo], shelf: Shelf
) -> Comparison | None:
    ranks, tests, pairs = (in_scope(tables[prefix + name], scope) for name in ("ranks", "tests", "pairs"))
    if len(methods := in_order(ranks["method"], catalog.METHODS)) < 2:
        return None
    suffix, whose = (f"paper-{scope}", ", the paper’s methods") if prefix == PAPER else (scope, "")
    diagrams: dict[str, list[Exhibit]] = {criterion: [] for criterion in CRITERIA}
    for metric, own in pairs.groupby("metric", sort=False):
        info, means = metrics[metric], ranks[ranks["on"] == metric].set_index("method")["rank"]
        draw = partial(rank_plots.critical_difference, metric, means, own)
        caption = f"{info.meaning} A {info.better}er score ranks first."
        drawn = own.assign(rank=own["method"].map(means), other_rank=own["other"].map(means))
        name = f"critical-difference-{shelf.slug(metric)}-{suffix}"
        diagrams[info.criterion].append(shelf.figure(name, titled(metric, scope) + whose, caption, draw, drawn))
    intervals, settings = None, tests["settings"].max()
    if untested := [metric for metric in tests["metric"] if metric not in set(pairs["metric"])]:
        plot = partial(rank_plots.rank_intervals, ranks, untested, methods, 7)
        title, drawn = titled("Mean rank per metric", scope) + whose, ranks[ranks["on"].isin(untested)]
        intervals = shelf.figure(f"metrics-{suffix}", title, "Further left is better.", plot, drawn)
    return Comparison(
        names.SCOPES[scope] + whose,
        {criterion: figures for criterion, figures in diagrams.items() if figures},
        intervals,
        _tests(f"tests-{suffix}", titled("Tests", scope) + whose, tests, pairs, shelf) if settings > 1 else None,
        settings,
        tests["needed"].max(),
        len(methods),
        left_out(tables, f"{prefix}ranks", scope),
        in_order(winning_controls(in_scope(tables["extended_ranks"], scope)).keys() & set(tests["metric"]), INFO),
    )


def by_task(tables: Tables, metrics: dict[str, MetricInfo], shelf: Shelf) -> list[Comparison]:
    """Of every method but the controls; and of the paper's alone, where that tests metrics that the other cannot."""
    found = []
    for scope in in_order(tables["method_ranks"]["scope"], names.SCOPES):
        every, paper = (set(in_scope(tables[f"{prefix}pairs"], scope)["metric"]) for prefix in (METHODS, PAPER))
        prefixes = [METHODS, PAPER] if paper - every else [METHODS]
        found += [_comparison(prefix, scope, tables, metrics, shelf) for prefix in prefixes]
    return list(filter(None, found))


def agreement(tables: Tables, metrics: dict[str, MetricInfo], shelf: Shelf) -> dict[str, list[Exhibit]]:
    found: dict[str, list[Exhibit]] = {}
    for scope in in_order(tables["agreement"]["scope"], names.SCOPES):
        table = in_scope(tables["agreement"], scope)
        for criterion in (
            ("faithfulness", "complexity") if in_scope(tables["ranks"], scope)["method"].nunique() > 2 else ()
        ):
            own = [name for name in in_order(table["metric"], INFO) if metrics[name].criterion == criterion]
            drawn = table[table["metric"].isin(own) & table["other"].isin(own)]
            matrix = drawn.pivot(index="metric", columns="other", values="spearman").reindex(index=own, columns=own)
            if len(own) > 1 and matrix.notna().any(axis=None):
                title, draw = titled(f"{criterion.capitalize()} metrics", scope), partial(rank_plots.agreement, matrix)
                caption = "A dash means that a metric tied every method." if matrix.isna().any(axis=None) else ""
                figure = shelf.figure(f"agreement-{criterion}-{scope}", title, caption, draw, drawn)
                found.setdefault(names.SCOPES[scope], []).append(figure)
    return found
