"""The viewer's data files, and a page that holds only the viewer. report/viewer/ draws them."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from docxeval.catalog import MODALITIES
from docxeval.documents.structure import structure
from docxeval.page import Groups, Page, Target
from docxeval.reporting import names, templates

_FULL = 32767


def pack(rows: np.ndarray) -> dict[str, Any]:
    """Rows as 16-bit square roots of their share of the row's peak, so that small scores keep their digits too."""
    rows = np.nan_to_num(np.asarray(rows, float), posinf=0, neginf=0)
    peaks = np.abs(rows).max(1, initial=0)
    roots = np.sign(rows) * np.sqrt(np.abs(rows) / np.where(peaks > 0, peaks, 1)[:, None])
    codes = np.rint(roots * _FULL).astype("<i2")
    return {"peaks": [float(f"{peak:.6g}") for peak in peaks], "codes": base64.b64encode(codes.tobytes()).decode()}


def unpack(packed: Mapping[str, Any]) -> np.ndarray:
    roots = np.frombuffer(base64.b64decode(packed["codes"]), "<i2").reshape(len(packed["peaks"]), -1) / _FULL
    rows: np.ndarray = roots * np.abs(roots) * np.array(packed["peaks"])[:, None]
    return rows


def _window(page: Page, kept: Sequence[int]) -> dict[str, Any]:
    def rows(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
        return {method: pack(array[list(kept)]) for method, array in arrays.items()}

    return {
        "modality": [MODALITIES.index(kind) if kind in MODALITIES else 0 for kind in page.groups.kind],
        "unit": page.groups.unit.tolist(),
        "size": page.groups.size.tolist(),
        "targets": [asdict(page.targets[k]) | {"index": k} for k in kept],
        "methods": [{"name": method, "title": names.long(method)} for method in page.sums],
        "sums": rows(page.sums),
        "descending": rows(page.descending),
        "ascending": rows(page.ascending),
        "shuffled": None if page.shuffled is None else pack(page.shuffled[list(kept)]),
        "extras": page.extras,
    }


def page_data(windows: Page | Sequence[Page], kept: Sequence[int] | None = None) -> dict[str, Any]:
    """What the viewer needs of one page, given as one window or several. `kept` picks targets of each window."""
    pages = [windows] if isinstance(windows, Page) else windows
    return {
        "id": pages[0].id,
        "words": pages[0].words,
        "boxes": pages[0].boxes,
        "structure": dict(zip(("line", "block"), structure(pages[0].boxes), strict=True)),
        "windows": [_window(page, range(len(page.targets)) if kept is None else kept) for page in pages],
    }


def windows_of(data: Mapping[str, Any]) -> list[Page]:
    """The reverse of `page_data`."""
    boxes = [tuple(box) for box in data["boxes"]]
    return [
        Page(
            data["id"],
            data["words"],
            boxes,
            Groups.stored(window, boxes),
            [Target(**{key: value for key, value in each.items() if key != "index"}) for each in window["targets"]],
            {method: unpack(packed) for method, packed in window["sums"].items()},
        )
        for window in data["windows"]
    ]


def data_script(data: Mapping[str, Any], scan: bytes | str | None) -> Markup:
    """A data file's text. `scan` is a JPEG, "./NAME" for a file beside this one, or None to draw the words instead.

    It is a script because a page opened from disk may not fetch, and it is safe inside a <script> element too.
    """
    if isinstance(scan, bytes):
        scan = f"data:image/jpeg;base64,{base64.b64encode(scan).decode()}"
    content = htmlsafe_json_dumps({**data, "scan": scan}, separators=(",", ":"), default=lambda value: value.tolist())
    return Markup("DocXEval.receive(") + content + Markup(");\n")


def write_data(path: Path, windows: Page | Sequence[Page], scan: bytes | str | None) -> None:
    templates.write(path, [data_script(page_data(windows), scan)])


@dataclass(frozen=True)
class Entry:
    """A document in the viewer's list."""

    key: str  # unique; links to a view hold it
    title: str
    source: str  # its data file, from the HTML page's folder
    group: str = ""  # a heading in the list


def write_viewer(
    path: Path,
    entries: Sequence[Entry],
    title: str = "Explanations",
    facts: Mapping[str, str] | None = None,
    inline_from: Path | None = None,
) -> None:
    """Write a page with the viewer and some facts about the run.

    With `inline_from`, the data files are read from that folder and copied in, so the page is one file.
    """
    scripts: Iterable[tuple[str, Markup]] = ()
    if inline_from:
        sources = {entry.key: inline_from / entry.source for entry in entries}
        scripts = ((key, Markup(source.read_text(encoding="utf-8"))) for key, source in sources.items())
        entries = [replace(entry, source="") for entry in entries]
    values = {"title": title, "facts": facts or {}, "entries": list(map(asdict, entries)), "scripts": scripts}
    templates.write(path, templates.render("viewer.html", **values))
