"""What the viewer says about a prediction, for a reader who knows neither the paper nor the model's tags."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from docxeval.recorded.page import Check, Page, Target, Verdict
from docxeval.reporting import generated
from docxeval.reporting.marks import Marks
from docxeval.reporting.names import count, listing, quoted

# Plain text, and {"text": ...} in bold, with a "mark" where that points to the page.
Sentence = list[str | dict[str, Any]]

_KINDS = {"position": "reading order", "layout": "box", "image": "pixels"}
_TAGS = {"B-": "first", "I-": "later", "E-": "last", "L-": "last", "S-": "only", "U-": "only"}
_VERDICTS = {
    Verdict.HOLDS: "The explanation holds",
    Verdict.FAILS: "The explanation does not hold",
    Verdict.SELF_CONTAINED: "Nothing outside the field matters",
}


def kind_title(kind: str) -> str:
    return _KINDS.get(kind, kind)


def _tag(tag: str) -> str:
    if tag == "O":
        return "no field"
    return f"{tag[2:]} ({_TAGS[tag[:2]]} word)" if tag[:2] in _TAGS else tag


def _question(window: Page) -> str:
    return " ".join(window.words[len(window.boxes) :])


def _text(window: Page, words: Sequence[int], most: int = 60) -> str:
    return quoted(" ".join(window.words[word] for word in words), most)


def percent(probability: float) -> str:
    """With as many decimals as tell it from certainty, up to two."""
    distance = min(probability, 1 - probability)
    if distance < 5e-5:
        return "over 99.99%" if probability > 0.5 else "under 0.01%"
    return f"{probability:.{0 if distance >= 0.02 else 1 if distance >= 0.001 else 2}%}"


def _figure(value: float) -> str:
    """Log-odds, with the two digits that the check's reasons have."""
    return "under 0.01" if 0 <= value < 0.01 else f"{float(f'{value:.2g}'):g}".replace("-", "−")


def _rounded(share: float) -> float:
    """To the nearest 5%, since effects do not add up exactly."""
    return round(20 * share) / 20


def _joined(parts: Sequence[str | dict[str, Any]]) -> Sentence:
    links = [*[", "] * (len(parts) - 2), " and "][: len(parts) - 1]
    return [each for part, link in zip(parts, [*links, ""], strict=True) for each in (part, link) if each]


def titles(targets: Sequence[tuple[Page, Target]]) -> list[tuple[str, str]]:
    """Each target's name in a list, and what tells it from equal ones: its place among them in reading order."""
    found = [
        f"{_tag(target.label)}: {quoted(text, 40)}" if (text := target.text(window.words)) else target.label
        for window, target in targets
    ]
    equal, seen, places = Counter(found), Counter[str](), [""] * len(found)
    for number in sorted(range(len(found)), key=lambda number: targets[number][1].words):
        seen[title := found[number]] += 1
        places[number] = f" ({seen[title]} of {equal[title]})" if equal[title] > 1 else ""
    return list(zip(found, places, strict=True))


def prediction(window: Page, target: Target, place: str) -> Sentence:
    """What the model says, or what it says in place of what the user asked about."""
    chance, text, other = percent(target.probability), _text(window, target.words), target.predicted
    truth = "" if target.correct is None else " That is correct." if target.correct else " That is wrong."
    start: Sentence
    if question := _question(window):
        asked, own = f"Asked {quoted(question, 200)}, the model ", text + place if target.words else target.label
        if other is not None:
            said = other if other == "no answer" else quoted(other)
            start = [asked + ("finds " if said == other else "answers "), {"text": said}]
        elif target.label in ("start", "end"):
            start = [f"{asked}predicts that the answer ", {"text": f"{target.label}s"}, f" at {own}"]
        else:
            start = [asked + ("finds " if own == "no answer" else "answers "), {"text": own}]
    elif target.words:
        own = _tag(target.label)
        start = ["The model predicts ", {"text": own if other is None else _tag(other)}, f" for {text}{place}"]
    else:
        own = target.label
        start = ["The model predicts ", {"text": own if other is None else other}]
    if other is None:
        return [*start, f", with a probability of {chance}.{truth}"]
    return [*start, ". What is explained here is ", {"text": own}, f", which it gives a probability of {chance}."]


def answer(marks: Marks, k: int) -> Sentence:
    """As `prediction`, for a generated value."""
    target, finding = marks.window.targets[k], marks.window.extras["source"]
    field = "" if target.label == "answer" else f" for {target.label}"
    own, chance = {"text": quoted(str(target.value), 200)}, percent(target.probability)
    start = f"Asked {quoted(finding['question'], 200)}, the model answers "
    if target.predicted is not None:
        other: Sentence = [start, {"text": quoted(target.predicted, 200)}, f"{field}. What is explained here is "]
        return [*other, own, f", which it gives a probability of {chance}."]
    truth = "" if target.correct is None else " That is correct." if target.correct else " That is wrong."
    sure = "" if finding["scale"] == "agreement" else f", with a probability of {chance}"
    return [start, own, f"{field}{sure}.{truth} ", *generated.source(marks, k)]


def ends(target: Target) -> str:
    """The prediction's log-odds, and what is left of it on an empty page."""
    removed = f"With the whole page removed, the probability is {percent(target.baseline_probability)}"
    if target.log_odds is None or target.baseline_log_odds is None:
        return f"{removed}."
    return f"{removed}, and the log-odds go from {_figure(target.log_odds)} to {_figure(target.baseline_log_odds)}."


def _own_share(check: Check, noun: str) -> tuple[str, str]:
    """How much comes from a target's own words, and the figures behind that."""
    if check.own_drop is None or check.context_drop is None:
        return "", ""
    drops = check.own_drop, check.context_drop
    # Removing all the rest also removes a target's rivals, which can hide how much a few words do.
    own, rest = max(check.own_drop, 0), max(check.context_drop, check.drop, 0)
    first, second = (("raises" if drop <= -0.01 else "lowers", _figure(abs(drop))) for drop in drops)
    figures = (
        f"Removing the {noun}’s own words {first[0]} the log-odds by {first[1]}, "
        f"and removing the rest of the page {second[0]} them by {second[1]}."
    )
    if check.drop > max(check.context_drop, 0.01):
        figures += f" Removing only the strongest of the rest lowers them by {_figure(check.drop)}."
    if not own + rest:
        return f"It is no weaker without the {noun}’s own words, nor without the rest of the page.", figures
    share = _rounded(own / (own + rest))
    if not 0.05 < share < 0.95:
        source = f"the {noun}’s own words" if share > 0.5 else f"outside the {noun}’s own words"
        return f"Nearly all of the support comes from {source}.", figures
    split = f"the {noun}’s own words, and {1 - share:.0%} from the rest of the page"
    return f"About {share:.0%} of the support comes from {split}.", figures


def _causes(marks: Marks, method: str, k: int, causes: list[int], verdict: Verdict | None) -> Sentence:
    """Only an explanation that holds is stated as a fact about the model."""
    target = marks.window.targets[k]
    if not causes:
        return [f"No {'other word' if target.words else 'part of the page'} stands out as support."]
    by_name: dict[str, list[int]] = {}
    for mark in causes:
        by_name.setdefault(marks.name(mark), []).append(mark)
    named = [{"text": name, "marks": own} for name, own in by_name.items()]
    if verdict == Verdict.HOLDS:
        lead = "made the model choose it" if target.predicted is None else "speaks for it"
        lead = f"What else {lead}: " if target.words else f"What {lead}: "
    else:
        lead = "Elsewhere on the page, the method points to " if target.words else "The method points to "
    shares = marks.shares(method, k, causes)
    parts = [f"{_rounded(share):.0%} from the {kind_title(kind)}" for kind, share in shares.items() if _rounded(share)]
    end = ", but the check does not bear that out." if verdict == Verdict.FAILS else "."
    if len(shares) > 1 and verdict != Verdict.FAILS:
        end += f" Of that support, about {listing(parts).replace(' from', ' comes from', 1)}."
    return [lead, *_joined(named), end]


def story(marks: Marks, method: str, k: int) -> dict[str, Any]:
    """What one method says of one target, and whether that holds."""
    window = marks.window
    check = window.checks[method][k] if method in window.checks else None
    if check is None:
        reason = "Nothing was recorded that tests it against chance."
        if "deletion" in window.extras:
            said = window.extras["deletion"]["targets"][k]["verdict"]
            reason = f"Release 0.1.0 called it “{said}”, by a test that noise often passes. Explain the page again."
        causes = marks.causes(method, k)
        told = {"verdict": "unchecked", "short": "not checked", "long": "The explanation was not checked"}
        return told | {"reason": reason, "causes": _causes(marks, method, k, causes, None), "figures": ""}
    share, figures = _own_share(check, "answer" if _question(window) else "field")
    sentence: Sentence = [share]
    if check.verdict != Verdict.SELF_CONTAINED:
        sentence += [" " * bool(share), *_causes(marks, method, k, marks.causes(method, k), check.verdict)]
    return {
        "verdict": check.verdict.name.lower(),
        "short": str(check.verdict),
        "long": _VERDICTS[check.verdict],
        "reason": check.reason,
        "causes": sentence,
        "figures": figures,
        "drops": [float(f"{drop:.3g}") for drop in (check.drop, *check.null)],
    }


def counterfactual(marks: Marks, k: int) -> dict[str, Any] | None:
    """The sentence on what would change a target, and a note on it."""
    window = marks.window
    if (finding := window.extras.get("counterfactuals")) is None:
        return None
    if not (own := finding["targets"][k])["found"]:
        tried = f"No removal of up to {count(finding['size'], 'word or region', 'words or regions')}"
        return {"sentence": [], "note": f"{tried} was found to change it. The search is not exhaustive."}
    removed = [*own["words"], *(marks.of_unit[unit] for unit in own["patches"])]
    named = _joined([{"text": marks.name(mark), "marks": [mark]} for mark in removed])
    note = f"What is explained here then has a probability of {percent(own['probability'])}."
    note += " Dashed lines on the page show what is removed."
    return {"sentence": ["Without ", *named, ", the model ", *_becomes(window, k, own), "."], "note": note}


def _becomes(window: Page, k: int, found: Mapping[str, Any]) -> Sentence:
    if window.targets[k].value:
        return ["answers ", {"text": quoted(found["labels"][0])}]
    if "answer" in found:
        if not found["answer"]:
            return ["finds ", {"text": "no answer"}]
        return ["answers ", {"text": _text(window, range(found["answer"][0], found["answer"][-1] + 1))}]
    if not (words := window.targets[k].words):
        return ["predicts ", {"text": listing(found["labels"])}]
    # Where a field begins matters only if nothing else has changed.
    names = [tag[2:] if tag[:2] in _TAGS else tag for tag in found["labels"]]
    tags = found["labels"] if set(names) <= {window.targets[k].label, window.targets[k].label[2:]} else names
    runs = [(tag, [word for _, word in run]) for tag, run in groupby(zip(tags, words, strict=False), lambda p: p[0])]
    return ["predicts ", {"text": listing([f"{_tag(tag)} for {_text(window, own, 30)}" for tag, own in runs])}]
