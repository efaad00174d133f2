"""Open the viewer in a browser tab, and read what it shows."""

import synthetic

from docxeval import Explanation
from docxeval.recorded.page import ExplainedPage


def visit(tab, path):
    tab.goto("about:blank")
    tab.goto(path if isinstance(path, str) else path.as_uri())
    tab.wait_for_selector("[data-showing]")


def show(tab, folder, *windows, scan=True, file="a.pdf", **about):
    """A page of made-up windows, as `explain` would save it."""
    words, boxes = windows[0].words, windows[0].boxes
    page = ExplainedPage(file, 1, "0" * 64, words[: len(boxes)], boxes, list(windows), **about)
    scans = [synthetic.scan(windows[0]) if scan else None]
    visit(tab, Explanation({"name": file}, {}, [page], [], scans).save(folder))


def word(tab, index):
    return tab.locator(f'[data-word="{index}"]').first


def strongest(tab):
    """The (name, score) pairs that are listed."""
    names, scores = (tab.locator(f".strongest {part}").all_text_contents() for part in (".name", ".score"))
    return [(name, float(score.replace("−", "-"))) for name, score in zip(names, scores, strict=True)]
