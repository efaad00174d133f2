"""The one HTML file that `explain` writes: the viewer, every page's data and scan, and a record of the run."""

import base64
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from docxeval.page import ExplainedPage, Groups, Page
from docxeval.reporting import templates, viewer

Shown = tuple[ExplainedPage, bytes | None]  # a page and its scan, as a JPEG
_DATA = re.compile(r'<script data-key="[^"]*">DocXEval\.receive\((.*)\);')


def _name(page: ExplainedPage) -> str:
    return f"{page.file}, page {page.page}"


def render(
    model: Mapping[str, Any], settings: Mapping[str, Any], pages: Iterable[Shown], errors: Sequence[Mapping[str, Any]]
) -> Iterable[str]:
    """The file in pieces, with one page in memory at a time. `pages` is gone through twice."""
    entries = []
    facts = {"Model": f"{model.get('name')} (weights sha256 {model.get('sha256')})"}
    facts["Settings"] = ", ".join(
        f"{name}: {value}" for name, value in {**model, **settings}.items() if value and name not in ("name", "sha256")
    )
    for number, (page, _) in enumerate(pages):
        entries.append(asdict(viewer.Entry(str(number), _name(page), "")))
        words = f"; words sha256 {page.words_sha256}" if page.words_sha256 else ""
        facts[f"Document {page.file}"] = f"sha256 {page.sha256}{words}"
    facts |= {f"Not finished: {each['file']}": each["error"] for each in errors}

    def script(page: ExplainedPage, scan: bytes | None) -> str:
        empty = Page("", page.words, page.boxes, Groups.of_words("text", np.zeros(0, int), 0, []), [], {})
        windows = [replace(window, id=_name(page)) for window in page.windows or [empty]]
        return viewer.data_script(viewer.page_data(windows), scan)

    scripts = ((str(number), script(*shown)) for number, shown in enumerate(pages))
    yield from templates.render("viewer.html", title="Explanations", facts=facts, entries=entries, scripts=scripts)


def scans(path: Path, pages: Sequence[ExplainedPage]) -> list[bytes | None]:
    """The scan of each page that a file of `render`, or of release 0.1.0, shows. Another run's pages give none."""
    found: list[bytes | None] = [None] * len(pages)
    if not path.is_file() or not templates.is_ours(path):
        return found
    shown: dict[tuple, list] = {}
    hashes = set()
    with path.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if match := _DATA.match(line):
                data = json.loads(match[1])
                shown.setdefault((data["id"], *data["words"][: len(data["boxes"])]), []).append(data["scan"])
            else:
                hashes.update(re.findall(r"\b[0-9a-f]{64}\b", line))
    for number, page in enumerate(pages):
        own = shown.get((_name(page), *page.words))
        if own and (scan := own.pop(0)) and page.sha256 in hashes:
            found[number] = base64.b64decode(scan.partition(",")[2])
    return found
