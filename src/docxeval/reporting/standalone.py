"""The one HTML file that `explain` writes: the viewer, every page's data and scan, and a record of the run."""

import base64
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any

from docxeval.recorded.page import ExplainedPage
from docxeval.reporting import names, templates, viewer, wording

Shown = tuple[ExplainedPage, bytes | None]  # a page and its scan, as a JPEG
_DATA = re.compile(r'<script data-key="[^"]*">DocXEval\.receive\((.*)\);')
_TITLES = {
    "name": "Model",
    "sha256": "Model’s SHA-256",
    "window": "Tokens in a window",
    "label": "Label asked about",
    "fields": "Fields asked about",
    "words": "Words asked about",
    "options": "Methods’ options",
    "code": "Methods’ code",
    "also": "Also asked for",
    "lang": "Language for OCR",
    "version": "DocXEval",
}
_TASKS = {"cls": "classification", "ser": "tagging fields", "qa": "answering questions"}
_BASELINES = {
    "mask": "the mask token",
    "pad": "padding",
    "zero": "zeros",
    "origin": "an empty box",
    "mean": "one colour",
    "absent": "nothing",
    "paper": "blank paper",
}


def _plain(value: Any) -> str:
    """A setting of any shape, in words."""
    if isinstance(value, Mapping):
        parts = ((names.long(key).replace("_", " "), _plain(own), own) for key, own in value.items())
        return ", ".join(
            f"{key} ({text})" if isinstance(own, Mapping) else f"{key} {text}" for key, text, own in parts if text
        )
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value))
    return "" if value is None else {"True": "yes", "False": "no"}.get(str(value), str(value))


def _run_record(model: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, str]:
    values = {**model, **settings, "methods": names.longs(settings.get("methods", []))}
    values.pop("log_odds", None)  # the legend has the unit
    values["task"] = _TASKS.get(model.get("task", ""), model.get("task"))
    titled = {_TITLES.get(key, key.replace("_", " ").capitalize()): _plain(value) for key, value in values.items()}
    return {title: text for title, text in titled.items() if text}


def _page_record(page: ExplainedPage) -> dict[str, str]:
    baselines = page.windows[0].baselines if page.windows else {}
    removal = [f"{wording.kind_title(kind)} by {_BASELINES.get(name, name)}" for kind, name in baselines.items()]
    record = {"File": page.file, "File’s SHA-256": page.sha256, "Words file’s SHA-256": page.words_sha256}
    return {title: text for title, text in (record | {"Removal replaces": names.listing(removal)}).items() if text}


def _name(page: ExplainedPage) -> str:
    return f"{page.file}, page {page.page}"


def _entries(pages: Iterable[Shown]) -> list[viewer.ListedPage]:
    """Keyed by file and page, so that a link outlasts new files. Titles leave out the folders that all share."""
    places = [(_name(page), PurePath(page.file).parts, page.page, page.page_count) for page, _ in pages]
    levels = zip(*(parts[:-1] for _, parts, _, _ in places), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return [
        viewer.ListedPage(key, f"{PurePath(*parts[shared:])}, page {number}{f' of {count}' if count else ''}", "")
        for key, (_, parts, number, count) in zip(viewer.distinct(place[0] for place in places), places, strict=True)
    ]


def _fault(error: Mapping[str, Any]) -> str:
    """The message, with the file's name where it lacks that."""
    where = error["file"] + (f", page {error['page']}" if "page" in error else "")
    return str(error["error"]) if error["file"] in error["error"] else f"{where}: {error['error']}"


def contents(
    model: Mapping[str, Any], settings: Mapping[str, Any], pages: Iterable[Shown], errors: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """What a template needs to hold the viewer, with one page in memory at a time. `pages` is gone through twice."""
    entries = _entries(pages)
    scripts = (
        (entry.key, viewer.data_script(viewer.explained_data(page, _name(page), _page_record(page)), scan))
        for entry, (page, scan) in zip(entries, pages, strict=True)
    )
    values = {"record": _run_record(model, settings), "faults": list(dict.fromkeys(map(_fault, errors)))}
    return values | {"entries": list(map(asdict, entries)), "scripts": scripts}


def render(
    model: Mapping[str, Any], settings: Mapping[str, Any], pages: Iterable[Shown], errors: Sequence[Mapping[str, Any]]
) -> Iterable[str]:
    """The file in pieces."""
    yield from templates.render("viewer.html", **contents(model, settings, pages, errors))


def scans(path: Path, pages: Sequence[ExplainedPage]) -> list[bytes | None]:
    """The scan of each page that a file of `render`, or of release 0.1.0, shows. Another run's pages give none."""
    found: list[bytes | None] = [None] * len(pages)
    if not path.is_file() or not templates.is_ours(path):
        return found
    shown: dict[tuple, list] = {}
    hashes = set()
    with path.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            hashes.update(re.findall(r"\b[0-9a-f]{64}\b", line))
            if match := _DATA.match(line):
                data = json.loads(match[1])
                shown.setdefault((data["id"], *data["words"][: len(data["boxes"])]), []).append(data["scan"])
    for number, page in enumerate(pages):
        own = shown.get((_name(page), *page.words))
        if own and (scan := own.pop(0)) and page.sha256 in hashes:
            found[number] = base64.b64decode(scan.partition(",")[2])
    return found
