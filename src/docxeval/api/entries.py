"""A page's entry in explanations.json: made from games, and turned back into the viewer's pages."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from docxeval.catalog import MODALITIES
from docxeval.page import Groups, Page, Target

Entry = dict[str, Any]
LEAST_GAIN = 0.01  # over random order, as in the viewer's curve panel
EXTRAS = ("bias", "interactions", "counterfactuals")


def spread(sums: np.ndarray, groups: Groups, words: int, asked: int) -> Entry:
    """(N,) group sums as one score per word or patch. A word outside the window cannot matter, and scores zero."""
    page, question = {}, {}
    for modality in (name for name in MODALITIES if groups.of(name).any()):
        own = groups.of(modality)
        if modality == "image":
            page[modality] = sums[own].tolist()
        else:
            scores = np.bincount(groups.unit[own], sums[own], words + asked).tolist()
            page[modality], question[modality] = scores[:words], scores[words:]
    return {"scores": page} | ({"question_scores": question} if asked else {})


def gather(target: Entry, groups: Groups) -> np.ndarray:
    """The reverse of `spread`. A modality that is not given scores zero."""
    sums = np.zeros(len(groups))
    for modality in target["scores"]:
        own = groups.of(modality)
        sums[own] = np.array(joined(target, modality))[groups.unit[own]]
    return sums


def joined(target: Entry, modality: str) -> list[float]:
    """The scores of the page's words, then the question's."""
    scores: list[float] = target["scores"][modality] + target.get("question_scores", {}).get(modality, [])
    return scores


def deletion_check(ordered: np.ndarray, shuffled: np.ndarray) -> Entry:
    """From f at each step, with the top groups removed first and in random order."""
    gain = float((shuffled - ordered).mean())
    verdict = "better" if gain >= LEAST_GAIN else "barely better" if gain > 0 else "no better"
    return {"ordered": ordered.tolist(), "random": shuffled.tolist(), "gain": gain, "verdict": f"{verdict} than random"}


def viewer_pages(entry: Entry, settings: Mapping[str, Any]) -> list[Page]:
    """One for each window that has targets; a page with none still shows up."""
    words, boxes = entry["words"] + entry.get("question", "").split(), [tuple(box) for box in entry["boxes"]]
    name, method, pages = f"{entry['file']}, page {entry['page']}", settings["method"], []
    for number, window in enumerate(entry["windows"]):
        targets = [target for target in entry["targets"] if target["window"] == number]
        groups = Groups.stored(window["groups"], boxes)
        extras = {key: window[key] | {"targets": [each[key] for each in targets]} for key in EXTRAS if key in window}
        pages.append(
            Page(
                name,
                words,
                boxes,
                groups,
                [Target(_title(t), t["words"], t["probability"], t["baseline_probability"]) for t in targets],
                {method: np.array([gather(target, groups) for target in targets])},
                {method: _curves(targets, "ordered")},
                shuffled=_curves(targets, "random"),
                extras=extras,
            )
        )
    return pages or [Page(name, words, boxes, Groups.of_words("text", np.zeros(0, int), 0, []), [], {})]


def _curves(targets: Sequence[Entry], name: str) -> np.ndarray:
    return np.array([target["deletion"][name] for target in targets])


def _title(target: Entry) -> str:
    """What follows "The model predicts" in the viewer."""
    label: str = target["label"]
    return f"{label} (though it prefers {target['predicted']})" if "predicted" in target else label


def check_entry(entry: Entry) -> None:
    """Raise a ValueError, KeyError or TypeError unless a page has what every explanations.json must."""
    count = len(entry["words"])
    if not isinstance(entry["file"], str) or np.shape(entry["boxes"]) != ((count, 4) if count else (0,)):
        raise ValueError("a page needs a file's name and one box for each word")
    for target in entry["targets"]:
        if not isinstance(target["label"], str) or not all(word in range(count) for word in target["words"]):
            raise ValueError("a target needs a label, and indices of the page's words")
        for modality, scores in dict(target["scores"]).items():
            if modality not in MODALITIES or not all(map(math.isfinite, joined(target, modality))):
                raise ValueError(f"scores are lists of finite numbers under {', '.join(MODALITIES)}")
            if modality != "image" and len(scores) != count:
                raise ValueError(f"a page of {count} words has {len(scores)} {modality} scores")
