"""Why the model made a mistake, and why it did not choose the truth."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from docxeval.auditing.census import Mistake
from docxeval.auditing.cues import plain
from docxeval.auditing.judging import MISSED, SPURIOUS, Outcome
from docxeval.auditing.predictions import Prediction, same_text
from docxeval.auditing.voice import Voice
from docxeval.recorded.page import ExplainedPage, Page, Verdict
from docxeval.reporting import names, viewer, wording
from docxeval.reporting.marks import LEAST_NAMED, Marks

NAMED = 3
BY_ITSELF = 10  # times what the strongest other words do together
SAME_TEXT, UNEXPLAINED = "the right text, from another place on the page", "not explained: outside the sample"
UNCLEAR = "no one cause stands out"


class Reason(NamedTuple):
    """What the explanation of one prediction, or of one truth, shows."""

    target: str  # its key in the viewer
    probability: float
    by_itself: bool  # whether its own words do nearly all
    support: list[tuple[str, str]]  # strongest first: a name under which it recurs, and the name to show
    against: list[tuple[str, str]]


Reasons = dict[tuple[str, tuple[int, ...], str], Reason]  # one page's, by label, words and generated text


def reasons_in(page: ExplainedPage, voice: Voice) -> Reasons:
    return {
        (target.label, tuple(target.words), target.value or ""): _reason(window, k, voice)
        for window in page.windows
        for k, target in enumerate(window.targets)
    }


def _reason(window: Page, k: int, voice: Voice) -> Reason:
    marks, (method,), target = Marks(window), window.sums, window.targets[k]
    scores = marks.totals(method, k) * marks.clear(method, k)
    scores[target.words] = 0
    against = [mark for mark in np.argsort(scores)[:NAMED] if -scores[mark] > LEAST_NAMED * np.abs(scores).max()]

    def named(chosen: Sequence[int]) -> list[tuple[str, str]]:
        found: dict[str, str] = {}
        for mark in chosen:
            if marks.is_region(mark):
                name = marks.name(mark) if voice.documents else "a part of the image"
                found.setdefault(name, name)
            else:
                found.setdefault(plain(window.words[mark]), voice.quoted(window.words[mark]))
        return list(found.items())[:NAMED]

    check = window.checks[method][k]
    support = named(marks.causes(method, k)) if check.verdict == Verdict.HOLDS else []
    by_itself = check.verdict == Verdict.SELF_CONTAINED or (check.own_drop or 0) > BY_ITSELF * abs(check.drop)
    return Reason(viewer.target_key(target.label, target.words), target.probability, by_itself, support, named(against))


def reason_for(reasons: Reasons, prediction: Prediction | None) -> Reason | None:
    """A field that no window holds whole is explained in parts, of which this takes the first."""
    if prediction is None:
        return None
    parts = (
        own
        for (label, words, _), own in reasons.items()
        if label == prediction.label and set() < set(words) < set(prediction.words)
    )
    text = "" if prediction.words else prediction.text
    return reasons.get((prediction.label, prediction.words, text)) or next(parts, None)


def why(outcome: Outcome, reasons: Reasons) -> str | None:
    if (reason := reason_for(reasons, said := outcome.disputed[0])) is None:
        return None
    what = "it" if said == outcome.prediction else "the extra words"
    chance = f"The model gives {what} a probability of {wording.percent(reason.probability)}"
    if reason.by_itself:
        return f"{chance}, nearly all from the words themselves."
    if reason.support:
        return f"{chance}, supported by {names.listing([name for _, name in reason.support])}."
    return f"{chance}. No cause was found that beats chance."


def why_not(outcome: Outcome, reasons: Reasons) -> str | None:
    if (reason := reason_for(reasons, truth := outcome.disputed[1])) is None:
        return None
    what = "the true one" if truth == outcome.truth else "the words that it leaves out"
    chance = f"The model gives {what} a probability of {wording.percent(reason.probability)}"
    if not reason.against:
        return f"{chance}. No one word speaks against that."
    verb = "speaks" if len(reason.against) == 1 else "speak"
    return f"{chance}, and {names.listing([name for _, name in reason.against])} {verb} against that."


def _evident(mistake: Mistake, beside: list[Mistake], labels: set[str]) -> str | None:
    """A cause that shows without any explanation. `beside` are the page's mistakes."""
    said, truth = mistake.outcome.prediction, mistake.outcome.truth
    if truth and truth.label not in labels:
        return "the model does not give this label"
    if mistake.unseen:
        return "the model did not see the true words"
    if said and truth and said.words and truth.words:
        own, true = set(said.words), set(truth.words)
        if own.isdisjoint(true):
            return SAME_TEXT if same_text(said.text, truth.text) else None
        return (
            "only a part of the value"
            if own < true
            else "more than the value"
            if own > true
            else "shifted by some words"
        )
    if said and mistake.outcome.kind == SPURIOUS:
        for other in (each.outcome.truth for each in beside):
            if other and not set(said.words).isdisjoint(other.words):
                return "a further piece of a value" if other.label == said.label else f"words of a true {other.label}"
    if truth and mistake.outcome.kind == MISSED:
        for other in (each.outcome.prediction for each in beside):
            if other and not set(truth.words).isdisjoint(other.words):
                return "joined to another value" if other.label == truth.label else f"taken for {other.label}"
    return None


def causes(mistakes: list[Mistake], reasons: dict[int, Reasons], labels: set[str]) -> list[str]:
    """For each mistake, a cause that it shares with as many of its label's as can be."""
    by_page: dict[int, list[Mistake]] = {}
    for mistake in mistakes:
        by_page.setdefault(mistake.place.number, []).append(mistake)
    options = []
    for mistake in mistakes:
        outcome, page = mistake.outcome, reasons.get(mistake.place.number, {})
        chosen, true = (reason_for(page, each) for each in outcome.disputed)
        own = (
            [(f"for {key}", f"drawn by {name}") for key, name in chosen.support]
            if chosen and not chosen.by_itself
            else []
        )
        own += [(f"against {key}", f"put off by {name}") for key, name in true.against] if true else []
        if chosen and chosen.by_itself:
            own.insert(0, ("own", "the words themselves look like such a value"))
        kind = outcome.label, outcome.prediction.label if outcome.prediction else outcome.label
        if evident := _evident(mistake, by_page[mistake.place.number], labels):
            own = [(evident, evident)]
        elif not own:
            own = [(UNCLEAR, UNCLEAR) if mistake.place.number in reasons else (UNEXPLAINED, UNEXPLAINED)]
        options.append([((kind, key), name) for key, name in own])
    counts = Counter(key for own in options for key, _ in own)
    spelt = dict(reversed([pair for own in options for pair in own]))
    return [spelt[max((key for key, _ in own), key=counts.__getitem__)] for own in options]
