"""Cues, and the edits that test them: taking one from a page, and giving it to another.

Draw 0 of an edit is made with the cue. Each later draw is a control: the same edit with something else.
"""

import re
import string
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from docxeval.auditing.draft import Draft, centre, centred, overlap, shifted
from docxeval.auditing.predictions import Prediction
from docxeval.auditing.scene import Scene
from docxeval.documents.document import Box
from docxeval.documents.lines import around, find_rows, gap

LEFT, RIGHT = "left of the value on its row", "right of the value on its row"
ABOVE, BELOW = "just above the value", "just below the value"
NEAR = 100  # thousandths of the page, or of its reading order, within which two places are the same
_THIRDS = ("left", "middle", "right"), ("top", "middle", "bottom"), ("start", "middle", "end")


class Example(NamedTuple):
    page: str
    prediction: Prediction


class Offer(NamedTuple):
    """A page with a cue added."""

    draft: Draft
    decoy: int | None = None  # the word that the cue should draw the label to; None for anywhere


def plain(word: str) -> str:
    """A word without its case and the punctuation around it."""
    return word.casefold().strip(string.punctuation + " ") or word


def shape(word: str) -> str:
    """Such as 9.9 for 84.20, and Aa for Total."""
    marks = ("9" if each.isdigit() else "A" if each.isupper() else "a" if each.isalpha() else each for each in word)
    return re.sub(r"(.)\1+", r"\1", "".join(marks))


def relation(box: Box, value: Sequence[Box]) -> str:
    """Where a word lies from a field, if it is beside it."""
    if not value:
        return ""
    whole = around(value)
    if any(len(find_rows([box, own])) == 1 for own in value):
        return LEFT if centre(box)[0] < centre(whole)[0] else RIGHT
    if gap(box, whole, 0) < 0 and gap(box, whole, 1) < 2 * (box[3] - box[1]):
        return ABOVE if centre(box)[1] < centre(whole)[1] else BELOW
    return ""


def third(axis: int, place: float) -> str:
    return _THIRDS[axis][min(int(place * 3 / 1000), 2)]


def place_name(box: Box) -> str:
    x, y = centre(box)
    return f"the {' '.join(dict.fromkeys([third(1, y), third(0, x)]))} of the page"


def coordinate(boxes: Sequence[Box], words: Sequence[int], axis: int) -> float:
    """From 0 to 1000: across the page, down it, or along its reading order."""
    if axis == 2:
        return 1000 * words[0] / max(len(boxes) - 1, 1)
    return centre(around(boxes[word] for word in words))[axis]


@dataclass(frozen=True)
class Cue(ABC):
    """Its fields say how to test it, so its `repr` names the results."""

    kind: ClassVar[str]
    label: str
    shapes: tuple[str, ...]  # of the label's first words; none for a class
    examples: tuple[Example, ...] = field(repr=False, compare=False)

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def where(self) -> str:
        return ""

    @abstractmethod
    def removed(self, scene: Scene, draw: int) -> Draft | None:
        """None where the page does not have the cue."""

    def added(self, scene: Scene, draw: int) -> Offer | None:
        """None where the page has no room for it."""
        return None

    def decoy(self, scene: Scene, among: Sequence[int]) -> int | None:
        """A word that looks like the label's values."""
        alike = [word for word in among if shape(scene.page.words[word]) in self.shapes]
        return int(scene.random("decoy", self.label).choice(alike)) if alike else None

    def is_open(self, scene: Scene) -> bool:
        """Whether the label can be drawn to a page as a whole: a class cannot, where the page has it already."""
        return bool(self.shapes) or not scene.own(self.label)

    def words_or_others(self, scene: Scene, words: list[int], draw: int) -> list[int]:
        return scene.others(self.label, words, draw) if draw else words


@dataclass(frozen=True)
class WordCue(Cue):
    """A word, wherever it stands. The controls are other words."""

    kind = "word"
    text: str
    side: str  # its usual relation to the value, if it has one
    box: Box  # where it stood on one page
    order: float  # likewise, as a share of the reading order
    anchor: tuple[float, float, int] | None  # how far from that page's value: across, down and in words
    stand_ins: tuple[str, ...]  # other words of the pages that suggested it

    @property
    def name(self) -> str:
        return self.text

    @property
    def where(self) -> str:
        return self.side

    def occurrences(self, scene: Scene) -> list[int]:
        return [word for word in scene.context(self.label) if plain(scene.page.words[word]) == plain(self.text)]

    def removed(self, scene: Scene, draw: int) -> Draft | None:
        found = self.occurrences(scene)
        return scene.draft.without(self.words_or_others(scene, found, draw)) if found else None

    def added(self, scene: Scene, draw: int) -> Offer | None:
        if not self.stand_ins:
            return None
        text = str(scene.random("stand-in", self.label, draw).choice(self.stand_ins)) if draw else self.text
        found, boxes = self.occurrences(scene), scene.page.boxes
        own = [word for each in scene.own(self.label) for word in each.own]
        if self.anchor is None:
            if found or not self.is_open(scene):
                return None
            return Offer(scene.draft.inserted(round(self.order * len(boxes)), text, self.box, own))
        taken = {word for row in scene.rows if set(row) & {*found, *own} for word in row}
        if (decoy := self.decoy(scene, [word for word in range(len(boxes)) if word not in taken])) is None:
            return None
        box = centred(self.box, np.add(centre(boxes[decoy]), self.anchor[:2]).tolist())
        place = max(decoy + self.anchor[2] + (self.anchor[2] < 0), 0)
        return Offer(scene.draft.inserted(place, text, box, [*own, decoy]), decoy)


@dataclass(frozen=True)
class NeighbourCue(Cue):
    """Whichever word stands on one side of the value."""

    kind = "neighbour"
    side: str

    @property
    def name(self) -> str:
        return f"the nearest word {self.side}"

    def removed(self, scene: Scene, draw: int) -> Draft | None:
        boxes, context, found = scene.page.boxes, scene.context(self.label), set()
        for value in ([boxes[word] for word in each.place] for each in scene.own(self.label)):
            if beside := [word for word in context if relation(boxes[word], value) == self.side]:
                found.add(min(beside, key=lambda word: gap(boxes[word], around(value), self.side in (ABOVE, BELOW))))
        return scene.draft.without(self.words_or_others(scene, sorted(found), draw)) if found else None


@dataclass(frozen=True)
class SpotCue(Cue):
    """That any word stands at one place. It is moved and not removed, so that its text stays."""

    kind = "place"
    box: Box

    @property
    def name(self) -> str:
        return f"a word at {place_name(self.box)}"

    def _inside(self, scene: Scene) -> list[int]:
        return [word for word in scene.context(self.label) if overlap(scene.page.boxes[word], self.box) > 0.5]

    def removed(self, scene: Scene, draw: int) -> Draft | None:
        boxes, found = scene.page.boxes, self._inside(scene)
        far = [box for box in boxes if np.abs(np.subtract(centre(box), centre(self.box))).max() > 2 * NEAR]
        if not found or not far:
            return None
        hosts = scene.random("hosts").integers(len(far), size=len(found))
        goals = (shifted(far[host], 0, far[host][3] - far[host][1]) for host in hosts)  # each just under another word
        moves = zip(self.words_or_others(scene, found, draw), goals, strict=False)
        return scene.draft.moved({word: centred(boxes[word], centre(goal)) for word, goal in moves})

    def added(self, scene: Scene, draw: int) -> Offer | None:
        if self._inside(scene) or not self.is_open(scene) or not (context := scene.context(self.label)):
            return None
        word = int(scene.random("stray").choice(context))
        goal = scene.random("elsewhere", draw).uniform(0, 1000, 2) if draw else centre(self.box)
        return Offer(scene.draft.moved({word: centred(scene.page.boxes[word], list(goal))}))


@dataclass(frozen=True)
class PlaceCue(Cue):
    """Where the value itself stands along one axis. It keeps its row, so that a key beside it stays beside it."""

    kind = "place"
    axis: int
    place: float

    @property
    def name(self) -> str:
        if self.axis == 2:
            return f"its place near the {third(2, self.place)} of the reading order"
        middle = "middle of the page’s " + ("width", "height")[self.axis]
        side = third(self.axis, self.place)
        return f"its place near the {middle if side == 'middle' else f'{side} of the page'}"

    def removed(self, scene: Scene, draw: int) -> Draft | None:
        boxes, own = scene.page.boxes, [each.words for each in scene.own(self.label) if each.words]
        here = [
            word for words in own if abs(coordinate(boxes, words, self.axis) - self.place) <= NEAR for word in words
        ]
        if not here:
            return None
        if self.axis == 0:
            words = self.words_or_others(scene, here, draw)
            if not words:
                return scene.draft
            left, _, right, _ = around(boxes[word] for word in words)
            step = max(-500, -left) if left + right > 1000 else min(500, 1000 - right)
            return scene.draft.moved({word: shifted(boxes[word], step, 0) for word in words})
        rows = [number for number, row in enumerate(scene.rows) if set(row) & set(here)]
        if draw:
            half = len(scene.rows) // 2
            free = [
                number for number in range(len(scene.rows)) if not {number, (number + half) % len(scene.rows)} & {*rows}
            ]
            start = scene.random("rows", draw).integers(max(len(free) - len(rows), 0) + 1)
            rows = free[start : start + len(rows)]
        return self._displaced(scene, rows) if rows else scene.draft

    def _displaced(self, scene: Scene, rows: list[int]) -> Draft:
        """Rows change places with those half a page away."""
        boxes, count, moves = scene.page.boxes, len(scene.rows), dict[int, Box]()
        for row, partner in ((scene.rows[number], scene.rows[(number + count // 2) % count]) for number in rows):
            if row[0] not in moves and partner[0] not in moves:
                step = coordinate(boxes, partner, 1) - coordinate(boxes, row, 1)
                moves |= {word: shifted(boxes[word], 0, step) for word in row}
                moves |= {word: shifted(boxes[word], 0, -step) for word in partner}
        return scene.draft.moved(moves)

    def added(self, scene: Scene, draw: int) -> Offer | None:
        boxes = scene.page.boxes
        away = [w for w in scene.context(self.label) if abs(coordinate(boxes, [w], self.axis) - self.place) > 2 * NEAR]
        if (decoy := self.decoy(scene, away)) is None:
            return None
        detour = scene.random("elsewhere", draw).uniform(2 * NEAR, 1000 - 2 * NEAR) if draw else 0
        return Offer(self._put(scene, decoy, (self.place + detour) % 1000 if draw else self.place), decoy)

    def _put(self, scene: Scene, word: int, place: float) -> Draft:
        goal = list(centre(scene.page.boxes[word]))
        goal[self.axis] = place
        return scene.draft.moved({word: centred(scene.page.boxes[word], goal)})


@dataclass(frozen=True)
class OrderCue(PlaceCue):
    """Where the value's row comes in the reading order. No box moves."""

    kind = "reading order"

    def _displaced(self, scene: Scene, rows: list[int]) -> Draft:
        block = {word for number in rows for word in scene.rows[number]}
        rest = len(scene.page.words) - len(block)
        return scene.draft.reordered(block, (min(block) + (rest + 1) // 2) % (rest + 1))

    def _put(self, scene: Scene, word: int, place: float) -> Draft:
        return scene.draft.reordered([word], round(place / 1000 * (len(scene.page.words) - 1)))
