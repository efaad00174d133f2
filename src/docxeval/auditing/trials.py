"""The runs of a model on one page. Each gives plain lists and counts, which are stored."""

from dataclasses import replace
from typing import Any

from docxeval.auditing import changes
from docxeval.auditing.changes import AIMED, PAGE_CHANGES, REPEAT, RESCAN, WORD_CHANGES, Slips, slipped
from docxeval.auditing.cues import Cue, WordCue
from docxeval.auditing.judging import RIGHT, Outcome
from docxeval.auditing.predictions import Prediction
from docxeval.auditing.scene import Scene
from docxeval.common.errors import InputError
from docxeval.documents.ocr import recognise
from docxeval.targets.reading import Reading
from docxeval.targets.spec import Placed

REMOVED, ADDED = ACTIONS = "removed", "added"
OCR_FAULTS = "faults"
MOST_BLAMED = 4  # predictions on a page, for each change


def targets_for(predictions: list[Prediction], outcomes: list[Outcome], reading: Reading) -> list[Placed]:
    """Some predictions, and for each mistake what was predicted and what is true."""
    correct = {each.prediction: each.kind == RIGHT for each in outcomes}
    mistaken = [own for each in outcomes if each.kind != RIGHT for own in each.disputed if own]
    found: dict[tuple, Placed] = {}
    for each in [*predictions, *mistaken]:
        for window, target in reading.find(each.label, list(each.words)):
            found.setdefault((target.label, *target.words), (window, replace(target, correct=correct.get(each))))
    return list(found.values())


def try_cue(scene: Scene, cue: Cue, action: str, draw: int) -> int | None:
    """How many of the label's predictions removing it changes, or whether adding it draws one. None if it cannot."""
    if action == REMOVED:
        draft = cue.removed(scene, draw) if scene.own(cue.label) else None
        return None if draft is None else sum(each.label == cue.label for each in scene.lost(draft))
    if (offer := cue.added(scene, draw)) is None:
        return None
    new = [each for each in scene.gained(offer.draft) if each.label == cue.label]
    decoy = offer.draft.descendants([] if offer.decoy is None else [offer.decoy])
    return int(any(set(decoy) <= set(each.words) for each in new))


def _blame(scene: Scene, slips: list[Slips], prediction: Prediction) -> list[str] | None:
    """The words before and after the one slip that changes a prediction alone, if bisection finds one."""
    if prediction not in scene.lost(slipped(scene.draft, slips)):  # new boxes or pixels did it
        return None
    while len(slips) > 1:
        halves = slips[: len(slips) // 2], slips[len(slips) // 2 :]
        slips = next((half for half in halves if prediction in scene.lost(slipped(scene.draft, half))), [])
    if not slips:
        return None
    before = " ".join(scene.page.words[i] for i in slips[0])
    return [before, " ".join(word.text for words in slips[0].values() for word in words)]


def _record(scene: Scene, lost: list[Prediction], slips: list[Slips]) -> list[dict[str, Any]]:
    return [
        {"prediction": scene.predictions.index(each), "blame": _blame(scene, slips, each) if i < MOST_BLAMED else None}
        for i, each in enumerate(lost)
    ]


def _try_rescan(scene: Scene, worded: bool, lang: str) -> dict[str, list]:
    draft, slips = changes.degraded(scene), []
    if worded:
        try:
            draft = changes.reread(draft, *recognise(draft.document(scene.page, scene.picture).picture(), lang))
        except InputError as error:
            return {OCR_FAULTS: [str(error)]}
        slips = changes.misreadings(scene.draft, draft)
    return {RESCAN: _record(scene, scene.lost(draft), slips)}


def try_changes(scene: Scene, lang: str) -> dict[str, list]:
    """For each change that the model could notice, the predictions that it changes."""
    worded, found = scene.subject.reads_words and bool(scene.page.words), {}
    for name, change in WORD_CHANGES.items() if worded else ():
        slips = change.draw(scene.draft, scene.random(name))
        found[name] = _record(scene, scene.lost(slipped(scene.draft, slips)), slips)
    for name, own in PAGE_CHANGES.items():
        if worded or not own.of_words:
            found[name] = _record(scene, scene.lost(own.edit(scene)), [])
    if scene.page.image is not None:
        found |= _try_rescan(scene, worded, lang)
    if not scene.subject.generator:  # no generator is asked the same twice
        found[REPEAT] = _record(scene, scene.lost(scene.draft, scene.ask(scene.draft)), [])
    return found


def try_aimed(scene: Scene, cue: WordCue) -> dict[str, list]:
    """Likewise for slips in each occurrence of a word cue, and for the cue's label alone."""
    found = {}
    for name in AIMED:
        slips = WORD_CHANGES[name].draw(scene.draft, scene.random(name, "aimed"), cue.occurrences(scene))
        lost = scene.lost(slipped(scene.draft, slips)) if scene.own(cue.label) else []
        found[name] = _record(scene, [each for each in lost if each.label == cue.label], slips)
    return found
