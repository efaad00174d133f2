"""What a new version changes, with each page compared to itself."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from docxeval.analysis.significance import blocks_needed, holm
from docxeval.auditing.census import Census, Tallies
from docxeval.auditing.changes import DOING, REPEAT
from docxeval.auditing.cues import Example
from docxeval.auditing.examination import Examination, Test
from docxeval.auditing.statistics import ALPHA, share_of, sign_test
from docxeval.auditing.tables import Links, Row
from docxeval.auditing.voice import Voice

ALL_LABELS, ALL_CHANGES = "all labels", "all changes together"
MISTAKES, CUES, FRAGILITY = "mistakes", "cues", "fragility"
LOWER, HIGHER, UNCLEAR = "lower", "higher", "no clear difference"

Tally = Mapping[Any, tuple[int, int]]  # by page


def switched_rows(census: Census, links: Links, voice: Voice) -> list[Row]:
    return [
        {"label": label, "change": change, "file": place.file, "page": place.page}
        | {"truth": voice.value(truth), "before": voice.value(before), "after": voice.value(after)}
        | {"examples": links.to((Example(place.name, each) for each in (before, truth) if each), 1)}
        for place, change, label, truth, before, after in census.switches
    ]


def _pooled(tallies: Tallies, keys: Iterable[Hashable]) -> Tally:
    pooled: dict[Hashable, tuple[int, int]] = {}
    for page, (count, total) in (item for key in keys for item in tallies.get(key, {}).items()):
        before = pooled.get(page, (0, 0))
        pooled[page] = before[0] + count, before[1] + total
    return pooled


def _pairs(
    census: Census, versions: list[Examination], removals: list[list[Test]], voice: Voice
) -> Iterator[tuple[str, str, str, list[Tally]]]:
    """The topic, label and name of each comparison, and both versions' tallies."""
    mistakes, changes = [count.tallies for count in census.counts], [each.fragility.tallies for each in versions]
    labels = sorted({*mistakes[0], *mistakes[1]})
    yield MISTAKES, ALL_LABELS, "mistakes", [_pooled(own, labels) for own in mistakes]
    for label in labels if len(labels) > 1 else []:
        yield MISTAKES, label, "mistakes", [own.get(label, {}) for own in mistakes]
    for old, new in zip(*removals, strict=True):
        yield CUES, old.cue.label, voice.removal(old.cue), [old.tally(), new.tally()]

    keys = list(changes[0] | changes[1])
    groups = {(ALL_LABELS, ALL_CHANGES): [key for key in keys if key.cue is None and key.name != REPEAT]}
    groups |= {(ALL_LABELS, name): [key for key in keys if (key.name, key.cue) == (name, None)] for name in DOING}
    for key in (key for key in keys if key.cue):
        groups.setdefault((key.label, f"OCR faults aimed at {voice.quoted(key.cue)}"), []).append(key)
    for (label, what), own in groups.items():
        if what != REPEAT:
            yield FRAGILITY, label, what, [_pooled(tallies, own) for tallies in changes]


def difference_rows(census: Census, versions: list[Examination], removals: list[list[Test]], voice: Voice) -> list[Row]:
    """A sign test over pages for each, with Holm's correction over those that have enough differing pages to pass."""
    rows: list[Row] = []
    steps: list[float]
    for topic, label, what, (old, new) in _pairs(census, versions, removals, voice):
        if (
            topic == MISTAKES
        ):  # a page without any outcome for a label has no mistake in it; copies of a page count once
            pages = sorted({*old, *new})
            steps = [new.get(page, (0, 0))[0] - old.get(page, (0, 0))[0] for page in pages if page not in census.copies]
        else:
            pages = [page for page in old if page in new]
            steps = [new[page][0] / new[page][1] - old[page][0] / old[page][1] for page in pages]
        if pages:
            before, after = (share_of(own[page] for page in pages if page in own).share for own in (old, new))
            fewer, more = sum(step < 0 for step in steps), sum(step > 0 for step in steps)
            rows.append(
                {"topic": topic, "label": label, "what": what, "before": before, "after": after}
                | {"pages": len(pages), "fewer": fewer, "more": more, "p": sign_test(steps)}
            )
    able = [row for row in rows if row["fewer"] + row["more"] >= blocks_needed(2, ALPHA)]
    for row, p in zip(able, holm(np.array([row["p"] for row in able])).tolist(), strict=True):
        row["p"] = p
    for row in rows:
        is_lower = row["fewer"] > row["more"]
        agrees = is_lower != (row["after"] > row["before"])  # most pages may improve a little while a few get far worse
        row["verdict"] = UNCLEAR if row["p"] > ALPHA or not agrees else LOWER if is_lower else HIGHER
    return rows
