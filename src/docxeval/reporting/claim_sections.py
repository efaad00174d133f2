"""The parts of a page about the paper's claims, and about what the departures from its definitions do to them."""

from typing import Any

from docxeval.analysis.departures import TOGETHER
from docxeval.analysis.study import AUTHORS, Study
from docxeval.analysis.tables import Tables
from docxeval.analysis.verdicts import MIN_DOCUMENTS, VERDICTS
from docxeval.reporting import rank_sections
from docxeval.reporting.exhibits import Cell, Shelf


def claims(study: Study, tables: Tables, shelf: Shelf) -> dict[str, Any] | None:
    if (table := tables.get("claims")) is None:
        return None
    both = (table["protocol"] == AUTHORS).all()
    header = {"claim": "Claim", "finding": "This run", "verdict": "Under authors" if both else "Under corrected"}
    header |= {"corrected_verdict": "Under corrected"} if both else {}
    rows = table[list(header)].to_numpy().tolist()
    saved = shelf.table("claims", "The paper’s claims", "", list(header.values()), rows, table, labels=len(header))
    return {
        "rows": table.to_dict("records"),
        "both": both,
        "lacking": [" / ".join(s.key) for s in study.settings if not s.has(AUTHORS) and not s.at_chance],
        "some": any(setting.has(AUTHORS) for setting in study.settings),
        "verdicts": VERDICTS,
        "min_documents": MIN_DOCUMENTS,
        "path": saved.path,
        "downloads": saved.downloads,
        "header": saved.header,
    }


def departures(tables: Tables, shelf: Shelf) -> dict[str, Any] | None:
    if (table := tables.get("departures")) is None or tables["authors_ranks"].empty:
        return None
    changed = table[table["conclusion"] != ""]
    rows: list[list[Cell | str]] = [
        [
            Cell(row.departure, strong=row.departure == TOGETHER),
            row.conclusion,
            Cell(row.before, row.finding_before),
            Cell(row.after, row.finding_after),
        ]
        for row in changed.itertuples()
    ]
    header = ["Departure", "Conclusion", "Under authors", "With the departure"]
    caption = "These are the numbers as they stand. A conclusion that is near its threshold can change by chance."
    title = "The paper’s methods under the authors’ protocol"
    return {
        "table": shelf.table("departures", "Conclusions that change", caption, header, rows, table, labels=4),
        "harmless": list(table.loc[table["conclusion"] == "", "departure"]),
        "ranks": rank_sections.rank_table(
            "authors-ranks", title, "Correct predictions only.", tables["authors_ranks"], shelf
        ),
    }
