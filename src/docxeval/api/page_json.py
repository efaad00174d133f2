"""An explained page as explanations.json holds it, in either format. docs/explanations-file.md lists the keys."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from docxeval.documents.document import Box
from docxeval.recorded.page import NO_WORD, Check, ExplainedPage, Groups, Page, Target, Verdict
from docxeval.settings.catalog import MODALITIES

Json = dict[str, Any]
_WINDOW_KEYS = ("id", "words", "baselines", "log_odds", "passes", "groups")  # any other names a finding
_TARGET_KEYS = [each.name for each in fields(Target)]


def _places(groups: Groups, count: int, first: int, last: int) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """For each list of a target's scores: its two keys, the groups that it holds, and their places in it.

    The page has `count` words. A list covers those from `first` to `last`, and then its kind's regions.
    """
    asked = groups.word >= count
    for kind in groups.kinds:
        own = groups.of(kind)
        words, regions = np.flatnonzero(own & ~asked & ~groups.regions), np.flatnonzero(own & groups.regions)
        after = last + 1 - first if len(words) else 0
        yield "scores", kind, np.r_[words, regions], np.r_[groups.word[words] - first, after + np.arange(len(regions))]
        if (own & asked).any():
            yield "question_scores", kind, np.flatnonzero(own & asked), groups.word[own & asked] - count


def _span(groups: Groups, count: int) -> list[int]:
    """A window's first and last word of the page; nothing where it has none."""
    read = groups.word[~groups.regions & (groups.word < count)]
    return [int(read.min()), int(read.max())] if len(read) else []


def deletion(window: Page, method: str, k: int) -> Json:
    """What is known of removing a map's top groups: the check, the curves, or format 1's verdict on the curves."""
    curves = {"ordered": window.descending.get(method), "reverse": window.ascending.get(method)}
    curves["random"] = window.shuffled
    found = {name: curve[k].tolist() for name, curve in curves.items() if curve is not None}
    if method in window.checks:
        check = window.checks[method][k]
        gain = check.drop - float(np.mean(check.null)) if check.null else None
        return asdict(check) | {"verdict": str(check.verdict), "passed": check.passed, "gain": gain} | found
    return found | (window.extras["deletion"]["targets"][k] if "deletion" in window.extras else {})


def _is_known(value: object) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def to_json(page: ExplainedPage) -> Json:
    """The page in format 2, whose size grows with its words and not with their square."""
    content = {each.name: getattr(page, each.name) for each in fields(page) if each.name != "windows"}
    content = {key: value for key, value in content.items() if value is not None} | {"targets": [], "windows": []}
    before = 0
    for number, window in enumerate(page.windows):
        span = _span(window.groups, len(page.words))
        places = list(_places(window.groups, len(page.words), *(span or (0, -1))))
        extras = {name: extra for name, extra in window.extras.items() if name != "deletion"}
        content["windows"].append(
            {"id": window.id, "words": span, "baselines": window.baselines, "log_odds": window.log_odds}
            | {"passes": window.passes}
            | {name: {key: extra[key] for key in extra if key != "targets"} for name, extra in extras.items()}
            | {"groups": {name: column.tolist() for name, column in asdict(window.groups).items()}}
        )
        for k, target in enumerate(window.targets):
            about = {key: value for key, value in asdict(target).items() if _is_known(value)}
            about |= {"text": target.text(page.words), "window": number}
            about |= {name: extra["targets"][k] for name, extra in extras.items() if "targets" in extra}
            for method, sums in window.sums.items():
                entry: Json = {"target": before + k, "method": method, **about, "deletion": deletion(window, method, k)}
                entry |= {"noise": float(window.noise[method][k])} if method in window.noise else {}
                for key, kind, own, place in places:
                    entry.setdefault(key, {})[kind] = np.bincount(place, sums[k, own]).tolist()
                content["targets"].append(entry)
        before += len(window.targets)
    return content


def from_json(content: Json, settings: Mapping[str, Any], format: int) -> ExplainedPage:
    """Raise a ValueError, LookupError or TypeError unless the page has what every explanations.json must."""
    count, boxes = len(content["words"]), [tuple(box) for box in content["boxes"]]
    if not isinstance(content["file"], str) or np.shape(boxes) != ((count, 4) if count else (0,)):
        raise ValueError("a page needs a file's name and one box for each word")
    asked = content["words"] + (content.get("question") or "").split()
    targets = [{"method": settings.get("method", "supplied")} | target for target in content["targets"]]
    whole_page = format == 1 or "windows" not in content  # whether each list of scores covers every word
    for target in targets:
        if not isinstance(target["label"], str) or not all(word in range(count) for word in target["words"]):
            raise ValueError("a target needs a label, and indices of the page's words")
        for kind, scores in dict(target["scores"]).items():
            if whole_page and kind in MODALITIES[:-1] and len(scores) != count:
                raise ValueError(f"a page of {count} words has {len(scores)} {kind} scores")

    held: list[list[Json]] = [[] for _ in content.get("windows", targets)]
    for number, target in enumerate(targets):
        held[target["window"] if "windows" in content else number].append(target)
    windows = []
    for number, own in enumerate(held):
        window = content["windows"][number] if "windows" in content else _window_of(own[0], boxes)
        groups = Groups.stored(window["groups"], boxes)
        first, last = (0, count - 1) if whole_page else window["words"] or (0, -1)
        window = {"id": f"{content['file']}#{content.get('page', 1)}", "log_odds": settings.get("log_odds")} | window
        places = list(_places(groups, count, first, last))
        needed = groups.word.max(initial=NO_WORD) + 1
        words = content["words"] if needed <= count else asked  # a function's question has no groups
        if needed > len(words):  # another tool need not give the question
            words = words + [""] * (needed - len(words))
        windows.append(_window(window, own, words, boxes, groups, places))
    known = {each.name: content[each.name] for each in fields(ExplainedPage) if each.name in content}
    known |= {"boxes": boxes, "windows": windows, "page": content.get("page", 1), "sha256": content.get("sha256", "")}
    return ExplainedPage(**known)


def _window_of(target: Json, boxes: Sequence[Box]) -> Json:
    """Another tool names no windows, so each of its targets gets one with a group for every score."""
    parts = [Groups.of_words("text", np.zeros(0, int), 1, boxes)]
    for kind, scores in target["scores"].items():
        units = np.arange(len(scores) + len(target.get("question_scores", {}).get(kind, [])))
        if kind not in MODALITIES:
            raise ValueError(f"scores are lists of finite numbers under {', '.join(MODALITIES)}")
        if kind == "image":  # only the model knows where its patches lie
            size, word = np.ones_like(units), np.full_like(units, NO_WORD)
            parts.append(Groups(np.full(len(units), kind), units, size, word, np.zeros((len(units), 4))))
        else:
            parts.append(Groups.of_words(kind, units, 1, boxes))
    return {"groups": asdict(Groups.joined(parts))}


def _sums(target: Json, places: Sequence[tuple[str, str, np.ndarray, np.ndarray]], count: int) -> np.ndarray:
    """A kind that is left out scores zero."""
    sums = np.zeros(count)
    for key, kind, own, place in places:
        if kind in target.get(key, {}):
            if len(scores := np.array(target[key][kind], float)) <= place.max(initial=-1):
                raise ValueError(f"a target has {len(scores)} {kind} scores, and its window needs {place.max() + 1}")
            sums[own] = scores[place]
    if not np.isfinite(sums).all():
        raise ValueError("scores are lists of finite numbers")
    return sums


def _check(stored: Json) -> Check:
    known = {each.name: stored[each.name] for each in fields(Check) if each.name in stored}
    known["verdict"] = Verdict(known["verdict"])
    return Check(**known)


def _window(
    window: Json, entries: list[Json], words: list[str], boxes: list[Box], groups: Groups, places: list
) -> Page:
    by_method: dict[str, list[Json]] = {}
    for entry in entries:
        by_method.setdefault(entry["method"], []).append({"deletion": {}} | entry)
    if len({tuple((each["label"], *each["words"]) for each in own) for own in by_method.values()}) > 1:
        raise ValueError("every method needs the same targets")
    targets = next(iter(by_method.values()), [])
    removed = {method: [each["deletion"] for each in own] for method, own in by_method.items()}

    def curves(key: str) -> dict[str, np.ndarray]:
        return {method: np.array([each[key] for each in own]) for method, own in removed.items() if key in own[0]}

    extras = {
        name: shared | ({"targets": [each[name] for each in targets]} if targets and name in targets[0] else {})
        for name, shared in window.items()
        if name not in _WINDOW_KEYS
    }
    if targets and "verdict" in targets[0]["deletion"] and "null" not in targets[0]["deletion"]:
        extras["deletion"] = {"targets": [{key: t["deletion"][key] for key in ("gain", "verdict")} for t in targets]}
    unknown: Json = dict.fromkeys(("probability", "baseline_probability"), math.nan)
    return Page(
        window["id"],
        words,
        boxes,
        groups,
        [Target(**unknown | {key: each[key] for key in _TARGET_KEYS if key in each}) for each in targets],
        {method: np.array([_sums(each, places, len(groups)) for each in own]) for method, own in by_method.items()},
        curves("ordered"),
        curves("reverse"),
        next(iter(curves("random").values()), None),
        window.get("passes", {}),
        extras,
        {method: list(map(_check, own)) for method, own in removed.items() if "null" in own[0]},
        {method: np.array([each["noise"] for each in own]) for method, own in by_method.items() if "noise" in own[0]},
        bool(window["log_odds"]),
        window.get("baselines", {}),
    )
