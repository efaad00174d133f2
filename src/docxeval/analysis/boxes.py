"""Whether each method's top group lies on the true answer, for the questions that a model answers rightly."""

import numpy as np

from docxeval.analysis.truth import locate
from docxeval.documents.datasets.matching import Span, best_spans
from docxeval.recorded.page import Groups, Page

NAME = "true boxes"
MEASURES = ("hit", "any_copy", "rank")


def on_words(groups: Groups, boxes: np.ndarray, spans: list[Span]) -> np.ndarray:
    """(N,) the groups of some words, and the regions that lie mostly on one or hold most of one."""
    words = [word for first, last in spans for word in range(first, last + 1)]
    own = boxes[words, None]
    shared = (
        (np.minimum(own[..., 2:], groups.box[:, 2:]) - np.maximum(own[..., :2], groups.box[:, :2])).clip(0).prod(-1)
    )
    areas = [(each[..., 2:] - each[..., :2]).prod(-1) for each in (own, groups.box)]
    mask: np.ndarray = np.isin(groups.word, words) | (groups.regions & (shared > np.minimum(*areas) / 2).any(0))
    return mask


def box_scores(page: Page, method: str, span: Span, answers: list[str]) -> np.ndarray:
    """(K, MEASURES), undefined for a wrong answer. The question's own words are no rivals."""
    on_page, boxes = page.groups.word < len(page.boxes), np.array(page.boxes, float)
    copies = [span, *best_spans(page.words[: len(boxes)], answers, 0)]
    true, printed = (np.flatnonzero(on_words(page.groups[on_page], boxes, own)).tolist() for own in ([span], copies))
    rows = np.full((len(page.targets), len(MEASURES)), np.nan)
    for k, scores in enumerate(page.groups.weighted(page.sums[method])[:, on_page]):
        # By ANLS, a span with another number counts as correct too.
        spelled = all(any(first <= word <= last for first, last in copies) for word in page.targets[k].words)
        if page.targets[k].correct and spelled and true:
            hit, rank = locate(scores, true)
            rows[k] = hit, locate(scores, printed)[0], rank
    return rows
