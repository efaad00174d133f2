"""One model on the sampled pages: explain some, test cues on the others, and change them all."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from docxeval.analysis.significance import holm
from docxeval.api import page_json
from docxeval.auditing import trials
from docxeval.auditing.census import Kept, Tallies
from docxeval.auditing.cues import Cue, Example, WordCue
from docxeval.auditing.scene import Scene, Sheet, Subject
from docxeval.auditing.statistics import ALPHA, Share, beats_controls, share_of
from docxeval.auditing.store import Store
from docxeval.auditing.suggestion import suggest
from docxeval.auditing.trials import ACTIONS, REMOVED
from docxeval.common.errors import InputError, ServerError
from docxeval.common.files import FORMAT
from docxeval.common.seeds import digest
from docxeval.recorded.page import ExplainedPage

CONTROLS = 4  # on each page
LEAST_PAGES, LEAST_SHARE = 3, 0.1  # a cue that moves fewer is not reported, so it needs no controls

Progress = Callable[[Sequence[Kept], str], Iterable[Kept]]


@dataclass
class Test:
    """One cue, removed or added, on the pages that did not suggest it."""

    cue: Cue
    action: str
    counts: dict[int, list[int]] = field(default_factory=dict)  # by page: with the cue, and then with each control
    totals: dict[int, int] = field(default_factory=dict)  # also for the pages that lack the cue
    p: float = 1.0  # after Holm's correction for all tests of the model

    def tally(self) -> dict[int, tuple[int, int]]:
        return {page: (self.counts.get(page, [0])[0], total) for page, total in self.totals.items()}

    @property
    def share(self) -> Share:
        return share_of(self.tally().values())

    @property
    def control(self) -> float:
        """The mean share with something else in the cue's stead."""
        rest = [np.mean(counts[1:]) for counts in self.counts.values() if len(counts) > 1]
        return float(sum(rest) / sum(self.totals.values())) if rest else np.nan

    @property
    def is_promising(self) -> bool:
        return sum(counts[0] > 0 for counts in self.counts.values()) >= LEAST_PAGES and self.share.share >= LEAST_SHARE


class Confirmed(NamedTuple):
    cue: Cue
    removed: Test
    added: Test


class Change(NamedTuple):
    label: str
    name: str
    cue: str | None = None  # the word that it is aimed at


@dataclass
class Fragility:
    tallies: Tallies = field(default_factory=lambda: defaultdict(dict))  # by Change
    blame: dict[Change, Counter[tuple[str, str]]] = field(default_factory=lambda: defaultdict(Counter))
    examples: dict[Change, list[Example]] = field(default_factory=lambda: defaultdict(list))


class Examination:
    def __init__(self, subject: Subject, number: int, store: Store, lang: str, progress: Progress) -> None:
        self.subject, self.number, self.store, self.lang, self.progress = subject, number, store, lang, progress
        self.tried: list[Cue] = []
        self.confirmed: list[Confirmed] = []  # those on which most depends come first
        self.fragility = Fragility()
        self.faults: dict[str, None] = {}  # sentences on what could not be done

    def _scenes(self, pages: Sequence[Kept], doing: str) -> Iterator[tuple[int, Scene]]:
        for kept in self.progress(pages, doing + " (new version)" * self.number):
            yield kept.place.number, Scene(self.subject, kept.sheet, kept.predictions[self.number])

    def _once(self, compute: Callable[[], Any], sheet: Sheet, *determinants: object) -> Any:
        return self.store.once(compute, self.subject.key, sheet.key, *determinants)

    def explained(self, kept: Kept, suggests: bool) -> ExplainedPage:
        """The first model's mistakes, and every prediction of a page that suggests cues."""
        sheet, outcomes = kept.sheet, kept.outcomes[0] or [] if self.number == 0 else []
        asked = kept.predictions[self.number] if suggests else [], outcomes

        def explain() -> dict[str, Any]:
            choose = partial(trials.targets_for, *asked)
            return page_json.to_json(self.subject.explainer(sheet.origin, sheet.document, choose=choose))

        try:
            return page_json.from_json(self._once(explain, sheet, "explained", asked) | {**sheet.origin}, {}, FORMAT)
        except ServerError:
            raise
        except InputError as error:
            self.faults[f"{sheet.name} could not be explained. {error}"] = None
            return ExplainedPage(**sheet.origin, words=sheet.document.words, boxes=sheet.document.boxes, windows=[])

    def find_cues(self, suggesting: list[Kept], testing: list[Kept]) -> None:
        pages = self.progress(suggesting, "Looking for cues" + " (new version)" * self.number)
        explained = ((kept.sheet, self.explained(kept, True), kept.predictions[self.number]) for kept in pages)
        self.tried = suggest(explained, self.subject.explainer.seed)
        tests = [Test(cue, action) for cue in self.tried for action in ACTIONS]
        self._run(tests, testing, [0], "Testing cues")
        promising = [test for test in tests if test.is_promising]
        self._run(promising, testing, range(1, CONTROLS + 1), "Testing controls")
        made = [test for test in tests if test.counts]
        raw = [beats_controls(list(test.counts.values())) if test.is_promising else 1.0 for test in made]
        for test, p in zip(made, holm(np.array(raw)).tolist(), strict=True):
            test.p = p
        pairs = map(Confirmed, self.tried, tests[0::2], tests[1::2])
        self.confirmed = sorted((each for each in pairs if min(each.removed.p, each.added.p) <= ALPHA), key=_dependence)

    def removals(self, cues: list[Cue], testing: list[Kept]) -> list[Test]:
        """Of cues that either version relies on."""
        self._run(tests := [Test(cue, REMOVED) for cue in cues], testing, [0], "Comparing cues")
        return tests

    def _run(self, tests: list[Test], pages: list[Kept], draws: Sequence[int], doing: str) -> None:
        names = [digest(repr(test.cue), test.action) for test in tests]
        for number, scene in self._scenes(pages if tests else [], doing):
            for test, name in zip(tests, names, strict=True):
                if draws[0] and number not in test.counts:
                    continue
                counts = self._once(partial(_try, scene, test, draws), scene.sheet, name, list(draws))
                if counts[0] is not None:
                    test.counts.setdefault(number, []).extend(count or 0 for count in counts)
                if total := len(scene.own(test.cue.label)) if test.action == REMOVED else int(number in test.counts):
                    test.totals[number] = total

    def change_pages(self, pages: list[Kept]) -> None:
        for number, scene in self._scenes(pages, "Changing pages"):
            found = self._once(partial(trials.try_changes, scene, self.lang), scene.sheet, "changes", self.lang)
            for fault in found.pop(trials.OCR_FAULTS, []):
                self.faults[f"A degraded scan is not tried where OCR fails. {fault}"] = None
            for name, lost in found.items():
                for label in {each.label for each in scene.predictions}:
                    self._note(Change(label, name), number, scene, lost)

    def aim(self, cues: list[WordCue], testing: list[Kept]) -> None:
        for number, scene in self._scenes(testing if cues else [], "Aiming at cues"):
            for cue in (cue for cue in cues if scene.own(cue.label)):
                found = self._once(partial(trials.try_aimed, scene, cue), scene.sheet, "aimed", cue.label, cue.text)
                for name, lost in found.items():
                    self._note(Change(cue.label, name, cue.text), number, scene, lost)

    def _note(self, change: Change, number: int, scene: Scene, lost: list[dict[str, Any]]) -> None:
        own = [each for each in lost if scene.predictions[each["prediction"]].label == change.label]
        self.fragility.tallies[change][number] = len(own), len(scene.own(change.label))
        self.fragility.blame[change].update(tuple(each["blame"]) for each in own if each["blame"])
        if own:
            self.fragility.examples[change].append(Example(scene.sheet.name, scene.predictions[own[0]["prediction"]]))


def _try(scene: Scene, test: Test, draws: Sequence[int]) -> list[int | None]:
    return [trials.try_cue(scene, test.cue, test.action, draw) for draw in draws]


def _dependence(each: Confirmed) -> tuple[float, float, bool]:
    """By the share that removal changes, as far as it is confirmed, and then by the share that adding draws."""
    removed, added = (test.share.share if test.p <= ALPHA else 0 for test in (each.removed, each.added))
    return -removed, -added, not isinstance(each.cue, WordCue)
