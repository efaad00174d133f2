"""The audit's one HTML file. It shows the rows of audit.json, and holds the viewer for their examples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import urlencode

from docxeval.auditing.changes import DOING, REPEAT
from docxeval.auditing.tables import Row, is_confirmed
from docxeval.reporting import standalone, templates
from docxeval.reporting.standalone import Shown

GROUPS, SHOWN, SWITCHES = 6, 3, 20  # the most groups of a label's mistakes, mistakes of a group, and switches of a kind


def groups_of(mistakes: list[Row], task: str) -> dict[str, list[dict[str, Any]]]:
    """By label, the mistakes of one kind and cause, largest group first."""
    found: dict[tuple, list[Row]] = {}
    for row in mistakes:
        kind = f"taken for {row['predicted']}" if task == "cls" and row["kind"] == "wrong" else row["kind"]
        found.setdefault((row["label"], kind, row["cause"]), []).append(row)
    by_label: dict[str, list[dict[str, Any]]] = {}
    for (label, kind, cause), rows in sorted(found.items(), key=lambda item: -len(item[1])):
        shown = sorted(rows, key=lambda row: not (row["why"] or row["why_not"]))[:SHOWN]
        by_label.setdefault(label, []).append({"kind": kind, "cause": cause, "count": len(rows), "rows": shown})
    return by_label


def _switches(content: Mapping[str, Any]) -> dict[str, list[Row]]:
    rows = content["against"]["switched"] if content["against"] else []
    found = {change: [row for row in rows if row["change"] == change] for change in ("broken", "fixed", "changed")}
    return {change: own for change, own in found.items() if own}


def _shown_rows(content: Mapping[str, Any]) -> Iterator[Row]:
    for groups in groups_of(content["mistakes"], content["model"]["task"]).values():
        yield from (row for group in groups[:GROUPS] for row in group["rows"])
    yield from (row for rows in _switches(content).values() for row in rows[:SWITCHES])
    yield from content["cues"] + content["fragility"]


def linked(content: Mapping[str, Any]) -> set[str]:
    """The pages that the examples open."""
    return {example["document"] for row in _shown_rows(content) for example in row["examples"]}


def _overview(fragility: list[Row]) -> dict[str, dict[str, Row]]:
    """By change and label, for the changes that are not aimed. Repeating a page is shown only if it changes any."""
    cells = {name: {row["label"]: row for row in fragility if row["change"] == name} for name in DOING}
    return {name: own for name, own in cells.items() if any(name != REPEAT or row["count"] for row in own.values())}


def render(content: Mapping[str, Any], examples: Sequence[Shown]) -> Iterable[str]:
    model, against = content["model"], content["against"]
    new = (
        {"new_version": against["model"]["name"], "new_version’s SHA-256": against["model"]["sha256"]}
        if against
        else {}
    )
    held = standalone.contents(model, new | content["settings"], examples, content["errors"])
    keys = {entry["key"] for entry in held["entries"]}

    def addresses(row: Row) -> list[str]:
        return [f"#viewer?{urlencode(each)}" for each in row["examples"] if each["document"] in keys]

    yield from templates.render(
        "audit/page.html",
        audit=content,
        groups=groups_of(content["mistakes"], model["task"]),
        most_groups=GROUPS,
        overview=_overview(content["fragility"]),
        switches=_switches(content),
        most_switches=SWITCHES,
        addresses=addresses,
        is_confirmed=is_confirmed,
        short=lambda path: PurePath(path).name or path,
        **held,
    )
