"""Cues in the image: a mark such as a stamp or a logo, wherever it lies, or whatever one region shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from io import BytesIO

import numpy as np
from PIL import Image
from scipy import ndimage, signal

from docxeval.auditing import painting
from docxeval.auditing.cues import Cue, Offer, place_name
from docxeval.auditing.draft import Draft, centred, overlap
from docxeval.auditing.scene import Scene
from docxeval.documents.document import Box, scale_box

SIDE = 125  # marks are looked for on a square of this many pixels
UNIT = 1000 // SIDE
INK, TINT = 24, 40  # levels of 255 by which ink differs from the paper, and a colour's channels from each other
LARGEST = 450  # of 1000; a longer blot is not one mark
ALIKE = 0.7  # of 1
PLACES = 24  # that are drawn for a control, which takes the one with ink most like the cue's
_HUES = {"red": 0, "orange": 30, "yellow": 55, "green": 120, "turquoise": 180, "blue": 230, "purple": 290}


def ink_of(picture: Image.Image) -> np.ndarray:
    """(SIDE, SIDE, 3) how far each channel lies below the paper's."""
    small = np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BOX), np.float32)
    return np.array(painting.paper_of(picture), np.float32) - small


def _cells(box: Sequence[float]) -> tuple[slice, slice]:
    return np.s_[int(box[1] // UNIT) : int(-(-box[3] // UNIT)), int(box[0] // UNIT) : int(-(-box[2] // UNIT))]


def mark_in(ink: np.ndarray, region: Box, words: Sequence[Box]) -> Box | None:
    """The whole blot that a region shows most of: coloured ink if there is any, or else ink outside the words."""
    inked = np.ptp(ink, axis=-1) > TINT
    if inked[_cells(region)].sum() < 3:
        inked = np.abs(ink).max(-1) > INK
        for box in words:
            inked[_cells(box)] = False
    blots = ndimage.label(ndimage.binary_dilation(inked))[0] * inked
    if (counts := np.bincount(blots[_cells(region)].ravel(), minlength=2)[1:]).max() < 3:
        return None
    rows, columns = ndimage.find_objects(blots)[counts.argmax()]
    box = scale_box([columns.start - 1, columns.stop + 1], [rows.start - 1, rows.stop + 1], SIDE, SIDE)
    return box if max(box[2] - box[0], box[3] - box[1]) <= LARGEST else None


def find(ink: np.ndarray, pattern: np.ndarray) -> Box | None:
    """The place most like a pattern, by 2 a . b / (a . a + b . b), if it is like enough."""
    shared = signal.fftconvolve(ink, pattern[::-1, ::-1, ::-1], "valid")[..., 0]
    energy = signal.fftconvolve((ink**2).sum(-1), np.ones(pattern.shape[:2]), "valid")
    likeness = 2 * shared / (energy + (pattern**2).sum() + 1)
    top, left = np.unravel_index(likeness.argmax(), likeness.shape)
    box = scale_box([int(left), int(left) + pattern.shape[1]], [int(top), int(top) + pattern.shape[0]], SIDE, SIDE)
    return box if likeness.max() >= ALIKE else None


def pattern_of(ink: np.ndarray, box: Box) -> np.ndarray:
    return ink[_cells(box)]


def colour_of(piece: bytes) -> str:
    hue, saturation, value = np.asarray(Image.open(BytesIO(piece)).convert("HSV"), float).reshape(-1, 3).T
    if (tinted := saturation * value / 255 > 2 * TINT).mean() < 0.03:
        return "dark"
    angle = np.angle(np.exp(2j * np.pi * hue[tinted] / 255).mean(), deg=True)
    return min(_HUES, key=lambda name: abs((angle - _HUES[name] + 180) % 360 - 180))


def elsewhere(ink: np.ndarray, box: Box, rng: np.random.Generator) -> Box:
    """Another box of this size, with about as much ink in it."""
    places = [centred(box, point) for point in rng.uniform(0, 1000, (PLACES, 2))]
    amount = np.abs(ink[_cells(box)]).sum()
    return min(places, key=lambda own: (overlap(own, box) > 0.1, abs(np.abs(ink[_cells(own)]).sum() - amount)))


@dataclass(frozen=True)
class RegionCue(Cue):
    """The controls are other parts of the image, of the same size."""

    kind = "image region"
    box: Box  # on the page that the pieces are from
    title: str
    pieces: tuple[bytes, ...] = field(repr=False)  # the cue, and then other parts of that page
    pattern: np.ndarray | None = field(repr=False, compare=False)  # None for a region that stays in its place

    @property
    def name(self) -> str:
        return self.title

    @classmethod
    def title_of(cls, piece: bytes, places: Sequence[Box], is_mark: bool) -> str:
        names = set(map(place_name, places))
        if not is_mark:
            return f"the image at {place_name(places[0])}"
        colour = colour_of(piece)
        return f"{'an' if colour == 'orange' else 'a'} {colour} mark" + (
            f" at {names.pop()}" if len(names) == 1 else ""
        )

    def removed(self, scene: Scene, draw: int) -> Draft | None:
        if scene.picture is None:
            return None
        ink = ink_of(scene.picture)
        if (box := self.box if self.pattern is None else find(ink, self.pattern)) is None:
            return None
        box = elsewhere(ink, box, scene.random("region", draw)) if draw else box
        spared = tuple(scene.page.boxes[word] for each in scene.own(self.label) for word in each.own)
        return scene.draft.painted(painting.erase, (box,), spared)

    def added(self, scene: Scene, draw: int) -> Offer | None:
        if scene.picture is None or not self.is_open(scene) or (self.shapes and scene.own(self.label)):
            return None
        other = int(scene.random("piece", draw).integers(1, len(self.pieces)))
        return Offer(scene.draft.painted(painting.stamp, self.pieces[other if draw else 0], self.box))
