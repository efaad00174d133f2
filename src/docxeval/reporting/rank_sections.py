"""The parts of a page that rank methods by criterion."""

from functools import partial

import pandas as pd

from docxeval.analysis.cells import in_order
from docxeval.analysis.ranks import CORE, CRITERIA, OVERALL
from docxeval.analysis.tables import Tables
from docxeval.metrics.table import INFO
from docxeval.reporting import names, rank_plots
from docxeval.reporting.exhibits import Cell, Exhibit, Shelf

SUMMARIES = [OVERALL, CORE, *CRITERIA]


def in_scope(table: pd.DataFrame, scope: str) -> pd.DataFrame:
    return table[table["scope"] == scope].drop(columns="scope")


def titled(title: str, scope: str) -> str:
    return f"{title}, {names.SCOPES[scope].lower()}"


def winning_controls(ranks: pd.DataFrame) -> dict[str, list[str]]:
    """The metrics and criteria on which no method is ahead of every control, with the controls that lead."""
    first = ranks[ranks["rank"] == ranks.groupby("on")["rank"].transform("min")]
    leaders = {on: list(filter(names.is_control, own)) for on, own in first.groupby("on")["method"]}
    return {on: controls for on, controls in leaders.items() if controls}


def left_out(tables: Tables, ranking: str, scope: str) -> str:
    """Sentences on the methods and settings that a ranking lacks, and why."""
    gaps, sentences = in_scope(tables["left_out"], scope).query("ranking == @ranking"), []
    for (kind, reason), own in gaps.groupby(["left_out", "reason"]):
        lacking = own.groupby("method", sort=False)["setting"].agg(lambda settings: names.some(list(settings)))
        for settings, methods in lacking.groupby(lacking, sort=False):
            listed = names.listing(names.longs(list(methods.index)))
            why = f"skipped ({reason})" if reason else "not scored"
            if kind == "method":
                sentences.append(
                    f"Left out: {listed}, which {'was' if len(methods) == 1 else 'were'} {why} in {settings}."
                )
            else:
                sentences.append(
                    f"Left out: {settings}, where {listed} {'was' if len(methods) == 1 else 'were'} {why}."
                )
    return " ".join(sentences)


def _best_first(ranks: pd.DataFrame) -> list[str]:
    return list(ranks[ranks["on"] == OVERALL].sort_values("rank", kind="stable")["method"])


def rank_table(
    name: str, title: str, caption: str, ranks: pd.DataFrame, shelf: Shelf, columns: list[str] = SUMMARIES
) -> Exhibit:
    columns, methods = [on for on in columns if on in set(ranks["on"])], _best_first(ranks)
    cells, best = ranks.set_index(["method", "on"]), ranks.groupby("on")["rank"].min()

    def cell(method: str, on: str) -> Cell:
        own = cells.loc[method, on]
        shade = (len(methods) - own["rank"]) / max(len(methods) - 1, 1)
        bounds = names.span(own["low"], own["high"])
        return Cell(f"{own['rank']:.1f}", bounds, shade=shade, strong=own["rank"] == best[on])

    rows: list[list[Cell | str]] = [[names.long(method), *(cell(method, on) for on in columns)] for method in methods]
    header = ["Method", *(on.capitalize() if on in SUMMARIES else on for on in columns)]
    return shelf.table(name, title, caption, header, rows, ranks)


def _warning(ranks: pd.DataFrame, columns: list[str]) -> str:
    won = {on: controls for on, controls in winning_controls(ranks).items() if on in columns}
    listed = [f"{names.listing(names.longs(won[on]))} on {on}" for on in columns if on in won]
    return f"A control ranks first, so these rankings are no advice: {'; '.join(listed)}." if won else ""


def _criteria(scope: str, tables: Tables, shelf: Shelf) -> list[Exhibit]:
    paper, extended = (in_scope(tables[name], scope) for name in ("ranks", "extended_ranks"))
    found = []
    if methods := _best_first(paper):
        settings = names.count(paper["settings"].max(), "setting")
        over = (
            f"{names.count(len(methods), 'method')} of the paper, over {settings}. {left_out(tables, 'ranks', scope)}"
        )
        panels = [on for on in SUMMARIES if on in set(paper["on"])]
        draw = partial(rank_plots.rank_intervals, paper, panels, methods, 6)
        title, drawn = titled("Mean rank per criterion", scope), paper[paper["on"].isin(panels)]
        found.append(shelf.figure(f"criteria-{scope}", title, f"Further left is better. {over}", draw, drawn))
        title = titled("This run’s ranks of the paper’s methods", scope)
        found.append(rank_table(f"ranks-{scope}", title, over, paper, shelf))
    added = names.longs([method for method in _best_first(extended) if method not in methods])
    added += [f"the metric {on}" for on in extended["on"].unique() if on not in INFO and on not in SUMMARIES]
    if added:
        settings = names.count(extended["settings"].max(), "setting")
        caption = f"With {names.listing(added)}, over {settings}. {left_out(tables, 'extended_ranks', scope)}"
        title = titled("The extended ranking", scope)
        found.append(rank_table(f"extended-ranks-{scope}", title, caption, extended, shelf))
    return found


def by_task(tables: Tables, shelf: Shelf) -> dict[str, tuple[str, list[Exhibit]]]:
    """Per task, and over all: a warning if a control wins, and the rankings."""
    return {
        names.SCOPES[scope]: (
            _warning(in_scope(tables["extended_ranks"], scope), SUMMARIES),
            _criteria(scope, tables, shelf),
        )
        for scope in in_order(tables["extended_ranks"]["scope"], names.SCOPES)
    }


def context(tables: Tables, shelf: Shelf) -> tuple[str, Exhibit] | None:
    if (ranks := tables.get("context_ranks")) is None or ranks.empty:
        return None
    columns = [OVERALL, *(on for on in ranks["on"].unique() if on not in SUMMARIES)]
    caption = f"Mean ranks over {names.count(ranks['settings'].max(), 'setting')}, with their intervals."
    table = rank_table("context-ranks", "Ranks with a target’s own words held", caption, ranks, shelf, columns)
    return _warning(ranks, columns), table
