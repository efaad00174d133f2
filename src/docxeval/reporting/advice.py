"""Which method to use, and whether the run supports any advice at all."""

from functools import partial
from typing import Any

import pandas as pd

from docxeval.analysis.cells import in_order
from docxeval.analysis.rankings import ALL_TASKS
from docxeval.analysis.ranks import CORE, OVERALL
from docxeval.analysis.tables import Tables
from docxeval.reporting import names, rank_plots
from docxeval.reporting.exhibits import Cell, Exhibit, Shelf
from docxeval.reporting.rank_sections import in_scope, left_out, winning_controls
from docxeval.settings.catalog import METHODS


def _standings(ranks: pd.DataFrame, control: pd.DataFrame) -> pd.DataFrame:
    """The rows of the criterion that advice rests on, best first, with their wins against the controls."""
    on = next((name for name in (CORE, "faithfulness", OVERALL) if name in set(ranks["on"])), None)
    wins = control.rename(columns={"low": "wins_low", "high": "wins_high"}).astype({"method": str})
    rows = ranks[ranks["on"] == on].astype({"method": str}).sort_values("rank", kind="stable").merge(wins, how="left")
    return rows.assign(beats=rows["beats"].eq(True))


def _summary(rows: pd.DataFrame, on: str, advised: str | None, shelf: Shelf) -> Exhibit:
    def wins(row: Any) -> Cell:
        if pd.isna(row.wins):
            return Cell("–")
        return Cell(f"{row.wins:.0%}" + ("" if row.beats else " †"), names.short(row.control))

    shown: list[list[Cell | str]] = [
        [
            Cell(names.long(row.method), names.abbreviation(row.method), strong=row.method == advised),
            f"{row.rank:.1f}",
            names.span(row.low, row.high),
            "–" if pd.isna(row.passes) else f"{row.passes:,.0f}",
            wins(row),
        ]
        for row in rows.itertuples()
    ]
    caption = (
        f"Mean rank on {on} over {names.count(rows['settings'].max(), 'setting')}, with its interval. Passes are "
        "forward and backward, for all of a page's targets. Wins are comparisons won against the control that the "
        "method is least sure to beat; † marks a share whose interval is not above one half."
    )
    header = ["Method", "Rank", "Interval", "Passes", "Wins"]
    return shelf.table(
        "summary", f"Methods by {on}" if on != OVERALL else "Methods overall", caption, header, shown, rows
    )


def _context(tables: Tables) -> dict[str, Any] | None:
    """The leader when a target's own words are held, if it deserves to be named."""
    if "context_ranks" not in tables or (rows := _standings(tables["context_ranks"], tables["context_control"])).empty:
        return None
    won = winning_controls(rows).get(rows["on"].iloc[0])
    return {"best": rows.iloc[0].to_dict(), "rows": len(rows), "won": won}


def answer(tables: Tables, shelf: Shelf) -> dict[str, Any] | None:
    """The most faithful method, in the widest ranking that leaves no setting out. None if nothing is ranked."""
    choices = {name: in_scope(tables[name], ALL_TASKS) for name in ("extended_ranks", "method_ranks", "ranks")}
    ranking = max(choices, key=lambda name: max(choices[name].query("on == @OVERALL")["settings"], default=0))
    if (rows := _standings(choices[ranking], tables["control"])).empty:
        return None
    on, passes = (
        rows["on"].iloc[0],
        tables["passes"].groupby("method")["passes"].median() if len(tables["passes"]) else {},
    )
    rows = rows.assign(passes=rows["method"].map(passes).astype(float))
    real = rows[~rows["method"].map(names.is_control)]
    best = (real if len(real) else rows).iloc[0]
    won = {
        scope: controls
        for scope, own in tables["extended_ranks"].groupby("scope", sort=False)
        if (controls := winning_controls(own).get(on))
    }
    tested = tables["control"].dropna(subset="low").set_index("method")["beats"].to_dict()
    order = in_order(tested, rows["method"])
    beating, failing = (
        [method for method in order if tested[method]],
        [method for method in order if not tested[method]],
    )
    cheaper = real[(10 * real["passes"] <= best["passes"]) & real["beats"]]
    advised = ALL_TASKS not in won and best["method"] not in failing

    exhibits = [_summary(rows, on, best["method"] if advised else None, shelf)]
    if len(costed := rows.dropna(subset="passes")) > 1 and on != OVERALL:
        caption = "Towards the top left is better and cheaper. Passes are the median over settings, and at least 1."
        draw = partial(rank_plots.rank_against_cost, costed, on)
        drawn = costed[["on", "method", "rank", "low", "high", "passes"]]
        exhibits.insert(0, shelf.figure("cost", f"{on.capitalize()} against cost", caption, draw, drawn))
    return {
        "on": on,
        "faithful": on != OVERALL,
        "rows": len(rows),
        "best": best.to_dict(),
        "advised": advised,
        "won": won,
        "costed": pd.notna(best["passes"]),
        "interval": names.span(best["low"], best["high"]),
        "level": [] if pd.isna(best["low"]) else list(real.iloc[1:].query("not behind")["method"]),
        "cheaper": cheaper.iloc[0].to_dict() if len(cheaper) else None,
        "controls": list(filter(names.is_control, in_order(tables["cells"]["method"], METHODS))),
        "unrun": [name for name in METHODS if names.is_control(name) and name not in set(tables["cells"]["method"])],
        "beating": beating,
        "failing": failing,
        "context": _context(tables),
        "left_out": left_out(tables, ranking, ALL_TASKS),
        "exhibits": exhibits,
    }
