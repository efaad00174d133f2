"""One model's results as rows, which audit.json and the DataFrames both hold."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from docxeval.auditing import reasons
from docxeval.auditing.census import Count
from docxeval.auditing.changes import AIMED, DOING
from docxeval.auditing.cues import Example, plain
from docxeval.auditing.examination import Examination
from docxeval.auditing.judging import KINDS
from docxeval.auditing.reasons import Reasons, reason_for
from docxeval.auditing.statistics import ALPHA, share_of
from docxeval.auditing.voice import Voice

Row = dict[str, Any]
EXAMPLES, BLAMED = 3, 3
_SHARE = ["share", "low", "high", "count", "of"]
COLUMNS = {
    "outcomes": ["label", *KINDS, *_SHARE],
    "mistakes": [
        "label",
        "kind",
        "file",
        "page",
        "predicted",
        "truth",
        "cause",
        "why",
        "why_not",
        "words",
        "true_words",
        "examples",
    ],
    "cues": [
        *["label", "cue", *_SHARE, "kind", "where", "control", "p"],
        *[f"drawn_{name}" for name in (*_SHARE, "control", "p")],
        *["phrase", "examples"],
    ],
    "fragility": ["label", "change", *_SHARE, "cue", "when", "blame", "examples"],
    "switched": ["label", "change", "file", "page", "truth", "before", "after", "examples"],
    "differences": ["topic", "label", "what", "before", "after", "pages", "fewer", "more", "p", "verdict"],
}


class Links:
    """The examples that the viewer can show: predictions on pages that are explained."""

    def __init__(self, explained: dict[str, Reasons]) -> None:
        self.explained = explained

    def to(self, examples: Iterable[Example], most: int = EXAMPLES) -> list[dict[str, str]]:
        found = ((page, reason_for(self.explained.get(page, {}), prediction)) for page, prediction in examples)
        return [{"document": page, "target": reason.target} for page, reason in found if reason][:most]


def outcome_rows(count: Count) -> list[Row]:
    """`share` is of a label's outcomes that are mistakes."""
    return [
        {"label": label} | {kind: kinds[kind] for kind in KINDS} | asdict(share_of(count.tallies[label].values()))
        for label, kinds in sorted(count.kinds.items())
    ]


def mistake_rows(count: Count, explained: dict[int, Reasons], links: Links, voice: Voice) -> list[Row]:
    rows = []
    causes = reasons.causes(count.mistakes, explained, count.labels)
    for (place, outcome, _), cause in zip(count.mistakes, causes, strict=True):
        said, truth, page = outcome.prediction, outcome.truth, explained.get(place.number, {})
        rows.append(
            {"label": outcome.label, "kind": outcome.kind, "file": place.file, "page": place.page}
            | {"predicted": voice.value(said), "truth": voice.value(truth), "cause": cause}
            | {"why": reasons.why(outcome, page), "why_not": reasons.why_not(outcome, page)}
            | {"words": list(said.words if said else []), "true_words": list(truth.words if truth else [])}
            | {"examples": links.to(Example(place.name, each) for each in outcome.disputed if each)}
        )
    return rows


def cue_rows(examination: Examination, links: Links, voice: Voice) -> list[Row]:
    rows = []
    for cue, removed, added in examination.confirmed:
        row: Row = {"label": cue.label, "cue": voice.cue(cue), "kind": cue.kind, "where": cue.where or None}
        for prefix, test in ("", removed), ("drawn_", added):
            values = asdict(test.share) | {"control": test.control, "p": test.p}
            row |= {prefix + name: value for name, value in values.items()}
        rows.append(row | {"phrase": voice.phrase(cue), "examples": links.to(cue.examples)})
    return rows


def is_confirmed(row: Row, prefix: str = "") -> bool:
    """Whether removing a cue beat its controls, or with the prefix drawn_, whether adding it did."""
    return bool(row[f"{prefix}p"] <= ALPHA)


def _blamed(slips: Counter[tuple[str, str]], voice: Voice) -> list[dict[str, Any]]:
    """The words whose slips changed most predictions, each with its commonest slip."""
    words, commonest = Counter[str](), dict[str, tuple[str, str]]()
    for slip, count in slips.most_common():
        words[plain(slip[0])] += count
        commonest.setdefault(plain(slip[0]), slip)
    return [
        {"word": voice.word(commonest[word][0]), "count": count, "such_as": voice.slip(*commonest[word])}
        for word, count in words.most_common(BLAMED)
    ]


def fragility_rows(examination: Examination, links: Links, voice: Voice) -> list[Row]:
    """The most fragile first."""
    rows, found = [], examination.fragility
    for change, tally in found.tallies.items():
        label, name, cue = change
        when = DOING[name] if cue is None else AIMED[name].format(cue=voice.quoted(cue))
        rows.append(
            {"label": label, "change": name if cue is None else f"{name}, aimed", "when": when}
            | asdict(share_of(tally.values()))
            | {"cue": cue and voice.word(cue), "blame": _blamed(found.blame[change], voice)}
            | {"examples": links.to(found.examples[change])}
        )
    return sorted(rows, key=lambda row: (-row["share"], row["label"]))
