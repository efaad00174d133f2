"""What the viewer says about a generated value: the answer, and where it was read."""

import re
from typing import Any

from docxeval.recorded.page import Page
from docxeval.reporting.marks import Marks
from docxeval.reporting.names import quoted

MOST_NAMED = 4


def unit(window: Page) -> str:
    """What a window's scores are measured in."""
    scale = str(window.extras.get("source", {}).get("scale", "log-odds"))
    return scale if window.log_odds or scale == "agreement" else "probability"


def words_read(window: Page, k: int) -> list[int]:
    found = window.extras["source"]["targets"][k]
    return found["words"] if found["status"] == "read" else []


def ends(window: Page, k: int) -> str:
    """What is left of a value on a blank page, and without its place."""
    finding = window.extras["source"]
    found, scale = finding["targets"][k], finding["scale"]
    intact, blank, hidden = (f"{x:z.2f}" for x in (found["intact"], found["blank"], found["intact"] - found["drop"]))
    place = f", and to {hidden} with that place hidden" if found["boxes"] else ""
    meaning = " It is 1 where the server gives the same value, and under 0.5 for another." * (scale == "agreement")
    figures = f"The {scale} goes from {intact} to {blank} on a blank page{place}."
    return re.sub(r"-(?=\d)", "−", figures) + meaning


def _place(marks: Marks, found: dict[str, Any]) -> dict[str, Any]:
    """The words and regions of a source, as a phrase that points to them."""
    regions = [marks.of_unit[unit] for unit in found["regions"]]
    names = [quoted(" ".join(marks.window.words[word] for word in found["words"]))] if found["words"] else []
    names += list(dict.fromkeys(map(marks.name, regions)))[: MOST_NAMED - len(names)]
    return {"text": " and ".join(names), "marks": [*found["words"], *regions]}


def _copies(found: dict[str, Any], place: dict[str, Any]) -> list[Any]:
    used = [str(number + 1) for number in found["used"]]
    start = f"It stands there {len(found['copies'])} times, and "
    if found["reason"] == "some copies":
        which = f"copy {' or '.join(used)} from the top"
        return [f"{start}the model uses ", place | {"text": which}, "."]
    if found["reason"] == "any copy":
        return [start, place | {"text": "any copy would do"}, "."]
    return [start, place | {"text": "no copy is enough alone"}, "."]


def source(marks: Marks, k: int) -> list[Any]:
    """The sentences on whether the page supports a value."""
    found = marks.window.extras["source"]["targets"][k]
    reason, place = found["reason"], _place(marks, found)
    if found["status"] == "none":
        return ["The model says that the page has no answer."]
    if found["status"] == "read":
        read = {"text": "Read from the page"}
        return [read, ", at ", place, "."] if reason in ("printed", "ink") else [read, ". ", *_copies(found, place)]
    unsupported = {"text": "Not supported by the page"}
    if reason == "no place":
        return [unsupported, ": no place was found whose hiding weakens it."]
    if reason == "doubted":
        return [unsupported, ": the model took it from ", place, ", but doubts that the page holds an answer."]
    return [unsupported, ": it depends on ", place, ", but is not written there. It may be worked out, or made up."]
