"""The data that report/viewer/ draws. Every judgement and sentence about a prediction is made here, not there."""

import base64
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from docxeval.analysis.pages import featured
from docxeval.documents.document import Box
from docxeval.documents.structure import structure
from docxeval.recorded.page import ExplainedPage, Page
from docxeval.reporting import gallery, generated, names, wording
from docxeval.reporting.marks import Marks


@dataclass(frozen=True)
class ListedPage:
    """A page in the viewer's list."""

    key: str  # unique; links to a view hold it
    title: str
    source: str  # its data file, from the HTML page's folder; empty where the page holds the data itself
    group: str = ""  # a heading in the list


def distinct(keys: Iterable[str]) -> list[str]:
    """The keys, with a number after each repeat."""
    seen, found = Counter[str](), []
    for key in keys:
        seen[key] += 1
        found.append(key if seen[key] == 1 else f"{key} ({seen[key]})")
    return found


def _window(window: Page, labels: Sequence[Mapping[str, str]]) -> dict[str, Any]:
    groups, marks, rows = window.groups, Marks(window), range(len(window.targets))
    kinds, regions = groups.kinds, zip(marks.region_names, marks.region_boxes.round(1).tolist(), strict=True)

    def clear(method: str) -> list[str]:
        """For each target, a bit for each group."""
        return [base64.b64encode(np.packbits(marks.clear(method, k)[marks.of_group]).data).decode() for k in rows]

    def target(k: int) -> dict[str, Any]:
        own = window.targets[k]
        return asdict(own) | {
            **labels[k],
            "index": k,
            "words": generated.words_read(window, k) if own.value else own.words,
            "prediction": wording.answer(marks, k)
            if own.value
            else wording.prediction(window, own, labels[k]["place"]),
            "ends": generated.ends(window, k) if own.value else wording.ends(own),
            "stories": {method: wording.story(marks, method, k) for method in window.sums},
            "counterfactual": wording.counterfactual(marks, k),
        }

    return gallery.packed_arrays(window, rows) | {
        "kinds": [[kind, wording.kind_title(kind)] for kind in kinds],
        "kind": [kinds.index(kind) for kind in groups.kind.tolist()],
        "mark": marks.of_group.tolist(),
        "regions": [{"name": name, "box": box} for name, box in regions],
        "unit": generated.unit(window),
        "methods": [[method, names.long(method)] for method in window.sums],
        "noise": {method: levels.tolist() for method, levels in window.noise.items()},
        "clear": {method: clear(method) for method in window.noise},
        "targets": list(map(target, rows)),
        "extras": {name: dict(sorted(window.extras[name].items())) for name in sorted(window.extras)},
    }


def target_key(label: str, words: Sequence[int]) -> str:
    """A link names a target by what it is, so that it outlasts a run with other options."""
    return "-".join(map(str, [label, *words[:1], *words[1:][-1:]]))


def _page(words: list[str], boxes: list[Box], windows: Sequence[Page]) -> dict[str, Any]:
    targets = [(window, target) for window in windows for target in window.targets]
    keys = distinct(target_key(each.label, each.words) for _, each in targets)
    named = zip(keys, wording.titles(targets), strict=True)
    labels = iter({"key": key, "title": title, "place": place} for key, (title, place) in named)
    return {
        "words": windows[0].words if windows else words,
        "boxes": boxes,
        "structure": dict(zip(("line", "block"), structure(boxes), strict=True)),
        "windows": [_window(window, [next(labels) for _ in window.targets]) for window in windows],
        "first": keys[gallery.first_shown([target for _, target in targets])] if targets else None,
    }


def gallery_data(page: Page) -> dict[str, Any]:
    """For the one window that the benchmark explains."""
    about = {"id": page.id, "methods": featured(page.sums)[:1], "unseen": [], "notes": [], "record": {}}
    return about | {"outside": "outside the window that is explained"} | _page(page.words, page.boxes, [page])


def explained_data(page: ExplainedPage, id: str, record: Mapping[str, str]) -> dict[str, Any]:
    """For a page of a user's file. The first two methods are shown side by side."""
    notes, methods = list(page.notes), list(page.windows[0].sums)[:2] if page.windows else []
    if page.hidden_words:
        notes.append(f"Left out {names.count(page.hidden_words, 'word')} that the file holds but does not show.")
    if page.unseen:
        notes.append(f"The model did not see {names.count(len(page.unseen), 'word')} of this page.")
    about = {"id": id, "methods": methods, "unseen": page.unseen, "notes": notes, "record": record}
    return about | {"outside": "read in another window"} | _page(page.words, page.boxes, page.windows)


def data_script(data: Mapping[str, Any], scan: bytes | str | None) -> Markup:
    """A data file's text. `scan` is a JPEG, "./NAME" for a file beside this one, or None to draw the words instead.

    It is a script because a page opened from disk may not fetch, and it is safe inside a <script> element too.
    """
    if isinstance(scan, bytes):
        scan = f"data:image/jpeg;base64,{base64.b64encode(scan).decode()}"
    content = htmlsafe_json_dumps({**data, "scan": scan}, separators=(",", ":"), default=lambda value: value.tolist())
    return Markup("DocXEval.receive(") + content + Markup(");\n")
