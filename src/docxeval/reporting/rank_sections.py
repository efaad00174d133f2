"""The parts of a page that compare methods: the answer, ranks, tests and agreement."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from docxeval.analysis.cells import in_order
from docxeval.analysis.ranks import CORE, CRITERIA, OVERALL
from docxeval.analysis.tables import ALL_TASKS, Tables
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.reporting import names, rank_plots
from docxeval.reporting.exhibits import Cell, Exhibit, Shelf
from docxeval.settings.catalog import CONTROL, PAPER_METHODS

SUMMARIES = [OVERALL, CORE, *CRITERIA]


def span(low: float, high: float, style: str = ".1f") -> str:
    return "" if pd.isna(low) else f"{low:{style}}–{high:{style}}"


def _scope(table: pd.DataFrame, scope: str) -> pd.DataFrame:
    return table[table["scope"] == scope].drop(columns="scope")


def answer(tables: Tables, shelf: Shelf) -> dict[str, Any] | None:
    """Which method to use: the most faithful, over all rows unless that would leave settings out."""
    choices = [_scope(tables[name], ALL_TASKS) for name in ("extended_ranks", "ranks")]
    ranks = max(choices, key=lambda table: max(table["settings"], default=0))
    on = next((name for name in (CORE, "faithfulness", OVERALL) if name in set(ranks["on"])), None)
    if on is None:
        return None
    rows = ranks[ranks["on"] == on].sort_values("rank", kind="stable")
    passes = tables["passes"].groupby("method")["passes"].median() if len(tables["passes"]) else {}
    rows = rows.assign(passes=rows["method"].map(passes).astype(float))
    control = tables["control"].rename(columns={"low": "wins_low", "high": "wins_high"})
    rows = rows.merge(control.astype({"method": str}), how="left")
    real = rows[rows["method"] != CONTROL] if len(rows) > 1 else rows
    best = real.iloc[0]
    tested = real.dropna(subset="wins_low")
    failing = tested[~tested["beats"].astype(bool)]
    cheaper = real[
        (10 * real["passes"] <= best["passes"]) & real["method"].isin(set(tested["method"]) - set(failing["method"]))
    ]

    def wins(row: Any) -> Cell:
        if pd.isna(row.wins):
            return Cell("–")
        return Cell(f"{row.wins:.0%}" + (" †" if row.method in set(failing["method"]) else ""))

    table = shelf.table(
        "summary",
        "Methods, most faithful first" if on != OVERALL else "Methods, best first",
        f"Mean rank on {on}, with its interval. Passes are forward and backward, for all of a page's targets. "
        "Wins are comparisons won against random scores; † marks a share whose interval is not above one half.",
        ["Method", "Rank", "Interval", "Passes", "Wins"],
        [
            [
                Cell(names.long(row.method), names.abbreviation(row.method), strong=row.method == best["method"]),
                f"{row.rank:.1f}",
                span(row.low, row.high),
                "–" if pd.isna(row.passes) else f"{row.passes:,.0f}",
                wins(row),
            ]
            for row in rows.itertuples()
        ],
        rows,
    )
    costed, figure = rows.dropna(subset="passes"), None
    if len(costed) > 1 and on != OVERALL:
        caption = "Towards the top left is better and cheaper. Passes are the median over settings, and at least 1."
        figure = shelf.figure(
            "cost", "Faithfulness against cost", caption, partial(rank_plots.rank_against_cost, costed)
        )
    return {
        "on": on,
        "faithful": on != OVERALL,
        "rows": len(rows),
        "best": best.to_dict(),
        "costed": pd.notna(best["passes"]),
        "interval": span(best["low"], best["high"]),
        "level": [] if pd.isna(best["low"]) else list(real.iloc[1:].query("not behind")["method"]),
        "cheaper": cheaper.iloc[0].to_dict() if len(cheaper) else None,
        "tested": len(tested),
        "failing": list(failing["method"]),
        "exhibits": [exhibit for exhibit in (figure, table) if exhibit],
    }


def _rank_table(name: str, title: str, caption: str, ranks: pd.DataFrame, shelf: Shelf) -> Exhibit:
    columns = [on for on in SUMMARIES if on in set(ranks["on"])]
    cells, best = ranks.set_index(["method", "on"]), ranks.groupby("on")["rank"].min()
    methods = list(ranks[ranks["on"] == OVERALL].sort_values("rank", kind="stable")["method"])

    def cell(method: str, on: str) -> Cell:
        own = cells.loc[method, on]
        shade = (len(methods) - own["rank"]) / max(len(methods) - 1, 1)
        return Cell(f"{own['rank']:.1f}", span(own["low"], own["high"]), shade=shade, strong=own["rank"] == best[on])

    rows: list[list[Cell | str]] = [[names.long(method), *(cell(method, on) for on in columns)] for method in methods]
    return shelf.table(name, title, caption, ["Method", *(on.capitalize() for on in columns)], rows, ranks)


@dataclass(frozen=True)
class Scope:
    """The comparisons within one task, or over all."""

    title: str
    criteria: list[Exhibit]
    diagrams: dict[str, list[Exhibit]]  # by criterion
    intervals: Exhibit | None  # for metrics with too few settings to test
    tests: Exhibit | None
    agreement: list[Exhibit]
    settings: int
    needed: int
    methods: int


def _criteria(scope: str, tables: Tables, shelf: Shelf) -> list[Exhibit]:
    paper, extended = (_scope(tables[name], scope) for name in ("ranks", "extended_ranks"))
    found = []
    if len(paper):
        methods = list(paper[paper["on"] == OVERALL].sort_values("rank", kind="stable")["method"])
        settings = names.count(paper["settings"].max(), "setting")
        over = f"{names.count(len(methods), 'method')} of the paper, over {settings}."
        panels = [on for on in SUMMARIES if on in set(paper["on"])]
        draw = partial(rank_plots.rank_intervals, paper, panels, methods, 6)
        caption = f"{over} Further left is better."
        found.append(shelf.figure(f"criteria-{scope}", "Mean rank per criterion", caption, draw))
        found.append(_rank_table(f"ranks-{scope}", "The paper's ranking", over, paper, shelf))
    if added := sorted(set(extended["method"]) - set(paper["method"])):
        settings = names.count(extended["settings"].max(), "setting")
        caption = f"With {names.listing(list(map(names.long, added)))}, over {settings}."
        found.append(_rank_table(f"extended-ranks-{scope}", "The extended ranking", caption, extended, shelf))
    return found


def _tests(scope: str, tests: pd.DataFrame, pairs: pd.DataFrame, shelf: Shelf) -> Exhibit:
    counts = pairs.groupby("metric")["differ"].agg(pairs="size", differing="sum").reset_index()
    tests = tests.merge(counts.astype({"metric": str}), how="left")
    rows: list[list[Cell | str]] = [
        [
            row.metric,
            str(row.settings),
            names.number(row.friedman_p),
            "too few settings" if pd.isna(row.pairs) else f"{row.differing:.0f} of {row.pairs:.0f}",
        ]
        for row in tests.itertuples()
    ]
    header = ["Metric", "Settings", "Friedman p", "Pairs that differ"]
    caption = "Friedman's p is the chi-squared approximation, which is rough for few settings."
    data = tests.merge(pairs.astype({"metric": str}), how="left")
    return shelf.table(f"tests-{scope}", "Tests", f"{caption} The CSV has every pair's p.", header, rows, data)


def _agreement(scope: str, table: pd.DataFrame, metrics: dict[str, MetricInfo], shelf: Shelf) -> list[Exhibit]:
    found = []
    for criterion in ("faithfulness", "complexity"):
        own = [name for name in in_order(table["metric"], INFO) if metrics[name].criterion == criterion]
        matrix = table.pivot(index="metric", columns="other", values="spearman").reindex(index=own, columns=own)
        if len(own) > 1 and matrix.notna().any(axis=None):
            title, draw = f"{criterion.capitalize()} metrics", partial(rank_plots.agreement, matrix)
            caption = "A dash means that a metric tied every method." if matrix.isna().any(axis=None) else ""
            found.append(shelf.figure(f"agreement-{criterion}-{scope}", title, caption, draw))
    return found


def scopes(tables: Tables, metrics: dict[str, MetricInfo], shelf: Shelf, whole: bool) -> list[Scope]:
    """Agreement between metrics is left to the `whole` study: one dataset has too few settings to show it."""
    found = []
    for scope in in_order(tables["extended_ranks"]["scope"], names.SCOPES):
        ranks, tests, pairs, agreement = (_scope(tables[n], scope) for n in ("ranks", "tests", "pairs", "agreement"))
        methods = in_order(ranks["method"], PAPER_METHODS)
        diagrams: dict[str, list[Exhibit]] = {}
        for metric, own in pairs.groupby("metric", sort=False):
            info = metrics[metric]
            draw = partial(
                rank_plots.critical_difference, metric, ranks[ranks["on"] == metric].set_index("method")["rank"], own
            )
            caption = f"{info.meaning} A {info.better}er score ranks first."
            figure = shelf.figure(f"critical-difference-{shelf.slug(metric)}-{scope}", metric, caption, draw)
            diagrams.setdefault(info.criterion, []).append(figure)
        untested = [metric for metric in tests["metric"] if metric not in set(pairs["metric"])]
        intervals = None
        if untested and len(methods) > 1:
            plot = partial(rank_plots.rank_intervals, ranks, untested, methods, 7)
            intervals = shelf.figure(f"metrics-{scope}", "Mean rank per metric", "Further left is better.", plot)
        settings = max(tests["settings"], default=0)
        found.append(
            Scope(
                names.SCOPES[scope],
                _criteria(scope, tables, shelf),
                {criterion: diagrams[criterion] for criterion in CRITERIA if criterion in diagrams},
                intervals,
                _tests(scope, tests, pairs, shelf) if settings > 1 and len(methods) > 1 else None,
                _agreement(scope, agreement, metrics, shelf) if whole and len(methods) > 2 else [],
                settings,
                max(tests["needed"], default=0),
                len(methods),
            )
        )
    return found
