"""The few sentences that lead an audit, the most serious first."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from docxeval.auditing.changes import DOING, REPEAT, RESCAN, WORD_CHANGES
from docxeval.auditing.comparison import ALL_LABELS, CUES, FRAGILITY, HIGHER, LOWER, MISTAKES, UNCLEAR
from docxeval.auditing.judging import KINDS, RIGHT
from docxeval.auditing.reasons import SAME_TEXT, UNEXPLAINED
from docxeval.auditing.reasons import UNCLEAR as NO_CAUSE
from docxeval.auditing.tables import Row, is_confirmed
from docxeval.reporting import names
from docxeval.targets.answers import ANSWER

MOST, PER_TOPIC = 5, 2
WORTH_SAYING = 0.02  # a change must affect at least this share, at the low end of its interval
FEW_PAGES = 8
VERSIONS, NONE = "versions", "none"
# Mistakes are made today, and changes may come. Most fields do keep to a place, and few faults hit just the cue.
WEIGHTS = {MISTAKES: 1.5, FRAGILITY: 0.9, CUES: 0.9, "aimed": 0.7, "place": 0.5}
Tables = Mapping[str, list[Row]]


class Finding(NamedTuple):
    severity: float  # mostly the low end of a share's interval, so that a fluke on few pages does not lead
    topic: str
    text: str
    remedy: str


def _fraction(row: Row, noun: str, prefix: str = "") -> str:
    return f"{row[prefix + 'count']:,} of {names.count(row[prefix + 'of'], noun)} ({row[prefix + 'share']:.0%})"


def _mistakes(tables: Tables, task: str) -> Iterator[Finding]:
    for row in (row for row in tables["outcomes"] if row["count"]):
        label, own = row["label"], [each for each in tables["mistakes"] if each["label"] == row["label"]]
        if task == "cls" and row["wrong"] == row["count"]:
            ((other, _),) = Counter(each["predicted"] for each in own).most_common(1)
            text = (
                f"The model is wrong on {_fraction(row, 'page')} of the class {label}, most often by choosing {other}."
            )
        else:
            parts = [f"{row[kind]:,} {kind}" for kind in KINDS if kind != RIGHT and row[kind]]
            true = row["of"] - row["spurious"]
            values = names.count(true, label if label == ANSWER else f"{label} value")
            text = f"The model gets {row[RIGHT]:,} of {values} right, with {names.listing(parts)}."
        known = Counter(each["cause"] for each in own if each["cause"] not in (UNEXPLAINED, NO_CAUSE))
        cause, count = next(iter(known.most_common(1)), ("", 0))
        remedy = "Look at the examples, and add training pages like them."
        if count > 1:
            text += f" Of these mistakes, {count:,} have one cause: {cause}."
            remedy = "Check whether the labels mark every copy of the value." if cause == SAME_TEXT else remedy
        yield Finding(WEIGHTS[MISTAKES] * row["low"], MISTAKES, text, remedy)


def _cues(tables: Tables) -> Iterator[Finding]:
    """Each label's first."""
    for label, row in {row["label"]: row for row in reversed(tables["cues"])}.items():
        effects, moves = [], row["kind"] in ("place", "reading order")
        if is_confirmed(row):
            effects.append(f"{'moving' if moves else 'removing'} it changes {_fraction(row, 'prediction')}")
        if is_confirmed(row, "drawn_") and not (moves and effects):
            doing = "putting another word there" if moves else "adding it elsewhere"
            effects.append(f"{doing} draws the prediction on {_fraction(row, 'page', 'drawn_')}")
        text = (
            f"{label} relies on {row['phrase']}{', ' + row['where'] if row['where'] else ''}: {', and '.join(effects)}."
        )
        remedy = "If that should not decide it, train on pages that have only one of the cue and the label."
        low = row["low"] if is_confirmed(row) else row["drawn_low"] / 2
        yield Finding(WEIGHTS["place" if moves else CUES] * low, CUES, text, remedy)


def _remedy(change: str) -> str:
    if change == REPEAT:
        return "Make the model deterministic. Until then, every other share here includes this noise."
    if change.removesuffix(", aimed") in (*WORD_CHANGES, RESCAN):
        return "Train with OCR noise: misread, drop, split and join some words of each training page."
    return "Train on copies of pages that are changed in this way."


def _fragility(tables: Tables) -> Iterator[Finding]:
    """The worst label for each change."""
    worst = {row["change"].removesuffix(", aimed"): row for row in sorted(tables["fragility"], key=_fragility_severity)}
    for row in worst.values():
        if row["low"] >= WORTH_SAYING or (row["change"] == REPEAT and row["count"]):
            text = f"When {row['when']}, {_fraction(row, row['label'] + ' prediction')} change."
            if row["blame"] and (row["cue"] or row["blame"][0]["count"] > 1):
                text += f" One example is {row['blame'][0]['such_as']}."
            yield Finding(_fragility_severity(row), FRAGILITY, text, _remedy(row["change"]))


def _fragility_severity(row: Row) -> float:
    if row["change"] == REPEAT and row["count"]:
        return max(WEIGHTS.values())
    return float(row["low"] * WEIGHTS["aimed" if row["cue"] else FRAGILITY])


def _versions(switched: list[Row], differences: list[Row]) -> Iterator[Finding]:
    counts = Counter(row["change"] for row in switched)
    if overall := next((row for row in differences if row["topic"] == MISTAKES), None):
        verdicts = {LOWER: "is clearly better", HIGHER: "is clearly worse", UNCLEAR: "is no clear difference"}
        fixed, broken = names.count(counts["fixed"], "mistake"), names.count(counts["broken"], "new one")
        text = f"The new version fixes {fixed} and makes {broken}, which {verdicts[overall['verdict']]}."
        yield Finding(4, VERSIONS, text, "Look at what it broke before you release it." if counts["broken"] else "")
    else:
        text = f"The new version changes {names.count(counts['changed'], 'prediction')}."
        yield Finding(4, VERSIONS, text, "Only labels can tell which version is right.")
    for verdict, severity in (HIGHER, 3), (LOWER, 2):
        if clear := [row for row in differences if row["verdict"] == verdict and row is not overall]:
            row = max(clear, key=lambda row: (row["topic"] == FRAGILITY, abs(row["after"] - row["before"])))
            less, of = "less" if verdict == LOWER else "more", "" if row["label"] == ALL_LABELS else f"{row['label']} "
            shares = f"{row['after']:.0%} of its {of}predictions, against {row['before']:.0%} before"
            when = f"when {DOING[row['what']]}" if row["what"] in DOING else f"under {row['what']}"
            text = {
                MISTAKES: f"The new version is wrong {less} often: on {shares}.",
                CUES: f"The new version relies {less} on a cue: {row['what']} changes {shares}.",
                FRAGILITY: f"The new version is {less} fragile: {when}, it changes {shares}.",
            }[row["topic"]]
            if len(clear) > 1:
                text += f" {names.count(len(clear) - 1, 'other share is', 'other shares are')} clearly {verdict} too."
            yield Finding(severity, VERSIONS, text, "")


def findings(content: Mapping[str, Any]) -> list[dict[str, str]]:
    """At most two of a topic, unless there is room, and always the first of each."""
    found = [*_mistakes(content, content["model"]["task"]), *_cues(content), *_fragility(content)]
    if content["against"]:
        found = [each._replace(text=f"In the old version: {each.text}") for each in found]
        found += _versions(content["against"]["switched"], content["against"]["differences"])
    if found and (pages := content["pages"]["all"]) < FEW_PAGES:
        text = f"There are too few pages to tell much, so take these findings on {names.count(pages, 'page')} as hints."
        found.append(Finding(math.inf, NONE, text, ""))
    found.sort(key=lambda each: -each.severity)
    places = [sum(other.topic == each.topic for other in found[:i]) for i, each in enumerate(found)]
    order = sorted(range(len(found)), key=lambda i: 0 if found[i].topic == VERSIONS else min(places[i], PER_TOPIC))
    chosen = [found[i] for i in sorted(order[:MOST])]
    if not chosen:
        chosen = [Finding(0, NONE, _nothing(content), "")]
    return [{"topic": each.topic, "text": each.text, "remedy": each.remedy} for each in chosen]


def _nothing(content: Mapping[str, Any]) -> str:
    pages = names.count(content["pages"]["all"], "page")
    if not content["fragility"]:
        return f"There is nothing to tell: the model predicts nothing on the {pages}."
    if not content["tested"]:
        return f"There are too few pages to tell. Nothing was found on {pages}, but so few would hide most faults."
    mistakes = "no mistake, " if content["outcomes"] else ""
    return f"There is nothing to report on {pages}: {mistakes}no confirmed cue, and no change that clearly matters."
