"""The numbers in a page's findings that can be averaged over targets."""

from collections.abc import Iterator

import numpy as np

from docxeval.recorded.page import Page


def terms(page: Page) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each finding's name, a term, and its (K, 1) values, which are NaN where it does not apply."""
    if finding := page.extras.get("interactions"):
        targets = [target["shapley"] | target["pairs"] for target in finding["targets"]]
        for term in targets[0]:
            yield "interactions", term, np.array([[target[term]] for target in targets])
    if finding := page.extras.get("counterfactuals"):
        targets = finding["targets"]
        yield "counterfactuals", "found", np.array([[target["found"]] for target in targets], float)
        for term in "words", "patches":
            yield "counterfactuals", term, np.array([[len(t[term]) if t["found"] else np.nan] for t in targets])
