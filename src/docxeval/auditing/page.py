"""The audit's one HTML file. It shows the rows of audit.json, and holds the viewer for their examples."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import urlencode

from docxeval.auditing.changes import DOING, REPEAT
from docxeval.auditing.judging import WRONG
from docxeval.auditing.reasons import UNEXPLAINED
from docxeval.auditing.tables import Row, is_confirmed
from docxeval.reporting import standalone, templates
from docxeval.reporting.standalone import Shown

GROUPS, SHOWN, SWITCHES = 5, 3, 20  # the most groups of a label's mistakes, mistakes of a group, and switches of a kind


def _group(cause: str, rows: list[Row], task: str, most: int) -> dict[str, Any]:
    kinds = Counter(
        f"taken for {row['predicted']}" if task == "cls" and row["kind"] == WRONG else row["kind"] for row in rows
    )
    shown = sorted(rows, key=lambda row: not (row["why"] or row["why_not"]))[:most]
    return {"cause": cause, "count": len(rows), "kinds": kinds.most_common(), "rows": shown}


def groups_of(mistakes: list[Row], task: str) -> dict[str, list[dict[str, Any]]]:
    """By label: the mistakes that share a cause, largest group first, then the other ones, then those not explained."""
    found: dict[str, dict[str, list[Row]]] = {}
    for row in mistakes:
        found.setdefault(row["label"], {}).setdefault(row["cause"], []).append(row)
    groups = {}
    for label, causes in sorted(found.items(), key=lambda item: -sum(map(len, item[1].values()))):
        unexplained, ranked = causes.pop(UNEXPLAINED, []), sorted(causes, key=lambda cause: -len(causes[cause]))
        shared = [cause for cause in ranked if len(causes[cause]) > 1 or len(causes) == 1][:GROUPS]
        rest = [row for cause in ranked if cause not in shared for row in causes[cause]]
        parts = [(cause, causes[cause], SHOWN) for cause in shared]
        parts += [
            ("other causes" if shared else "different causes", rest, 2 * SHOWN),
            (UNEXPLAINED, unexplained, SHOWN),
        ]
        groups[label] = [_group(cause, rows, task, most) for cause, rows, most in parts if rows]
    return groups


def _switches(content: Mapping[str, Any]) -> dict[str, list[Row]]:
    rows = content["against"]["switched"] if content["against"] else []
    found = {change: [row for row in rows if row["change"] == change] for change in ("broken", "fixed", "changed")}
    return {change: own for change, own in found.items() if own}


def _shown_rows(content: Mapping[str, Any]) -> Iterator[Row]:
    for groups in groups_of(content["mistakes"], content["model"]["task"]).values():
        yield from (row for group in groups for row in group["rows"])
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
        overview=_overview(content["fragility"]),
        switches=_switches(content),
        most_switches=SWITCHES,
        addresses=addresses,
        is_confirmed=is_confirmed,
        short=lambda path: PurePath(path).name or path,
        **held,
    )
