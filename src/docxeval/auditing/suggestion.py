"""From the explanations of some pages to cues that are worth testing on others."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from docxeval.auditing import marks, painting
from docxeval.auditing.cues import (
    NEAR,
    Cue,
    Example,
    NeighbourCue,
    OrderCue,
    PlaceCue,
    SpotCue,
    WordCue,
    coordinate,
    plain,
    relation,
    shape,
)
from docxeval.auditing.draft import centre, overlap
from docxeval.auditing.marks import RegionCue
from docxeval.auditing.predictions import Prediction
from docxeval.auditing.scene import Sheet
from docxeval.common.seeds import generator
from docxeval.documents.document import Box
from docxeval.recorded.page import ExplainedPage, Verdict
from docxeval.reporting.marks import Marks

STRONG = 0.3  # of a prediction's strongest cause
MOST_WORDS, MOST_DONORS, STAND_INS, PIECES = 3, 8, 40, 8
USUAL = 0.6  # the share of a label's predictions that makes a place or a relation its usual one


@dataclass(frozen=True)
class Cause:
    """A word or a region that supports one prediction."""

    sheet: Sheet
    prediction: Prediction
    word: int | None
    box: Box
    weight: float  # 1 for the prediction's strongest

    @property
    def text(self) -> str:
        return "" if self.word is None else self.sheet.document.words[self.word]

    @property
    def side(self) -> str:
        return relation(self.box, [self.sheet.document.boxes[word] for word in self.prediction.place])


def causes_in(sheet: Sheet, page: ExplainedPage, predictions: Sequence[Prediction]) -> Iterator[Cause]:
    for window in page.windows:
        found, (method,) = Marks(window), window.sums
        for k, target in enumerate(window.targets):
            own = [p for p in predictions if p.label == target.label and set(target.words) <= set(p.words)]
            if not own or target.predicted is not None or window.checks[method][k].verdict == Verdict.SELF_CONTAINED:
                continue
            scores, strongest = found.totals(method, k), found.causes(method, k)
            itself = set(own[0].own)
            if source := window.extras.get("source", {}).get("targets"):  # where a generated value was read
                itself |= {*source[k]["words"], *(found.of_unit[unit] for unit in source[k]["regions"])}
            strongest = [mark for mark in strongest if mark not in itself]
            for mark in (mark for mark in strongest if scores[mark] >= STRONG * scores[strongest[0]]):
                weight = float(scores[mark] / scores[strongest[0]])
                if found.is_region(mark):
                    left, top, right, bottom = found.region_boxes[mark - len(window.words)].clip(0, 1000).round()
                    yield Cause(sheet, own[0], None, (int(left), int(top), int(right), int(bottom)), weight)
                else:
                    yield Cause(sheet, own[0], mark, page.boxes[mark], weight)


def _support(causes: Iterable[Cause]) -> float:
    """Each page counts once."""
    best: dict[str, float] = {}
    for cause in causes:
        best[cause.sheet.key] = max(best.get(cause.sheet.key, 0), cause.weight)
    return sum(best.values())


def _pages(causes: Iterable[Cause]) -> int:
    return len({cause.sheet.key for cause in causes})


def _cluster(causes: list[Cause]) -> list[Cause]:
    """Those around the place with most support, nearest first."""
    points = np.array([centre(cause.box) for cause in causes]).reshape(-1, 2)
    seeds = sorted(range(len(causes)), key=lambda i: -causes[i].weight)[:200]
    distances = (np.abs(points - points[i]).max(1) for i in seeds)
    clusters = ([causes[i] for i in np.argsort(own, kind="stable") if own[i] <= NEAR / 2] for own in distances)
    return max(clusters, key=_support, default=[])


class Suggester:
    """For one label, from its predictions on the pages that suggest."""

    def __init__(self, label: str, predicted: list[tuple[Sheet, Prediction]], causes: list[Cause], seed: int) -> None:
        self.label, self.predicted, self.seed = label, predicted, seed
        causes = sorted(causes, key=lambda cause: -cause.weight)
        self.words = [cause for cause in causes if cause.word is not None]
        self.regions = [cause for cause in causes if cause.word is None]
        self.shapes = tuple(sorted({shape(sheet.document.words[p.words[0]]) for sheet, p in predicted if p.words}))
        self.enough = 2 if len({sheet.key for sheet, _ in predicted}) > 2 else 1  # pages that must agree

    def _about(self, found: Iterable[tuple[Sheet, Prediction]]) -> tuple[str, tuple[str, ...], tuple[Example, ...]]:
        by_page = {sheet.name: Example(sheet.name, prediction) for sheet, prediction in reversed(list(found))}
        return self.label, self.shapes, tuple(reversed(by_page.values()))

    def _of(self, causes: list[Cause]) -> tuple[str, tuple[str, ...], tuple[Example, ...]]:
        return self._about((cause.sheet, cause.prediction) for cause in causes)

    def cues(self) -> list[Cue]:
        return [*self._words(), *self._neighbours(), *self._spots(), *self._places(), *self._regions()]

    def _words(self) -> Iterator[Cue]:
        by_text = defaultdict(list)
        for cause in self.words:
            by_text[plain(cause.text)].append(cause)
        common = [own for own in by_text.values() if _pages(own) >= self.enough]
        for own in sorted(common, key=_support, reverse=True)[:MOST_WORDS]:
            ((text, _),), ((side, count),) = (Counter(map(key, own)).most_common(1) for key in (_text, _side))
            side = side if count >= USUAL * len(own) else ""
            donor = next(cause for cause in own if cause.side == side or not side)
            page, word, value = donor.sheet.document, donor.word or 0, donor.prediction.place
            anchor = None
            if side:
                across, down = np.subtract(centre(donor.box), centre(page.boxes[value[0]])).tolist()
                anchor = across, down, word - value[0]
            others = [each for cause in own for each in cause.sheet.document.words if plain(each) != plain(text)]
            stand_ins = tuple(others[i] for i in generator(self.seed, "stand-ins").permutation(len(others))[:STAND_INS])
            yield WordCue(*self._of(own), text, side, donor.box, word / len(page.words), anchor, stand_ins)

    def _neighbours(self) -> Iterator[Cue]:
        """Only where no one word usually stands there, which would be the better name for it."""
        by_side = defaultdict(list)
        for cause in self.words:
            by_side[cause.side].append(cause)
        by_side.pop("", None)
        own = max(by_side.values(), key=_support, default=[])
        commonest = max(Counter(plain(cause.text) for cause in own).values(), default=0)
        predictions = len({(cause.sheet.key, cause.prediction) for cause in own})
        if _pages(own) >= 2 and commonest < USUAL * predictions:
            yield NeighbourCue(*self._of(own), own[0].side)

    def _spots(self) -> Iterator[Cue]:
        if _pages(own := _cluster([cause for cause in self.words if not cause.side])) >= self.enough:
            yield SpotCue(*self._of(own), _median_box(own))

    def _places(self) -> Iterator[Cue]:
        placed = [(sheet, each) for sheet, each in self.predicted if each.words]
        for axis, kind in enumerate([PlaceCue, PlaceCue, OrderCue] if len(placed) > 1 else []):
            places = np.array([coordinate(sheet.document.boxes, each.words, axis) for sheet, each in placed])
            usual = float(np.quantile(places, 0.5, method="lower"))
            if (near := np.abs(places - usual) <= NEAR).mean() >= USUAL:
                yield kind(*self._about(each for each, own in zip(placed, near, strict=True) if own), axis, usual)

    def _regions(self) -> Iterator[Cue]:
        """The mark that is a cause on most pages, or else the place that is."""
        sheets = {cause.sheet.key: cause.sheet for cause in self.regions}
        inks = {key: marks.ink_of(sheet.document.picture()) for key, sheet in sheets.items()}
        best: tuple[float, Any] = (0, None)
        for donor in self.regions[:MOST_DONORS]:
            if box := marks.mark_in(inks[donor.sheet.key], donor.box, donor.sheet.document.boxes):
                pattern = marks.pattern_of(inks[donor.sheet.key], box)
                places = {key: place for key, ink in inks.items() if (place := marks.find(ink, pattern))}
                own = [c for c in self.regions if c.sheet.key in places and overlap(c.box, places[c.sheet.key]) > 0.1]
                if _pages(own) >= self.enough and _support(own) > best[0]:
                    best = _support(own), (donor, box, own, [places[cause.sheet.key] for cause in own], pattern)
        if _pages(own := _cluster(self.regions)) >= self.enough and _support(own) > best[0] / USUAL:
            best = _support(own), (own[0], _median_box(own), own, [_median_box(own)], None)
        if best[1]:
            donor, box, own, places, pattern = best[1]
            picture, rng = donor.sheet.document.picture(), generator(self.seed, "pieces")
            others = (marks.elsewhere(inks[donor.sheet.key], box, rng) for _ in range(PIECES))
            pieces = tuple(painting.cut(picture, each) for each in (box, *others))
            title = RegionCue.title_of(pieces[0], list(places), pattern is not None)
            yield RegionCue(*self._of(own), box, title, pieces, pattern)


def _text(cause: Cause) -> str:
    return cause.text


def _side(cause: Cause) -> str:
    return cause.side


def _median_box(causes: list[Cause]) -> Box:
    left, top, right, bottom = np.median([cause.box for cause in causes], axis=0).round().astype(int).tolist()
    return left, top, right, bottom


def suggest(pages: Iterable[tuple[Sheet, ExplainedPage, list[Prediction]]], seed: int) -> list[Cue]:
    predicted: dict[str, list[tuple[Sheet, Prediction]]] = defaultdict(list)
    causes: dict[str, list[Cause]] = defaultdict(list)
    for sheet, explained, predictions in pages:
        for prediction in predictions:
            predicted[prediction.label].append((sheet, prediction))
        for cause in causes_in(sheet, explained, predictions):
            causes[cause.prediction.label].append(cause)
    return [
        cue for label in sorted(predicted) for cue in Suggester(label, predicted[label], causes[label], seed).cues()
    ]
