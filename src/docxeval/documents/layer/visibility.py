"""Which glyphs a page shows, found by drawing it with and without its text.

That covers every way of hiding text alike: a bar over it, the colour of the paper, a clip, a layer that is off.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import addressof
from dataclasses import dataclass
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image, ImageChops

from docxeval.documents.layer.glyphs import Glyph
from docxeval.documents.layer.spacing import Word
from docxeval.documents.lines import Rect, around
from docxeval.documents.strokes import counter, find_strokes, whole_pixels

FAINTEST = 10  # of 255; text that changes no pixel by this much cannot be seen
SMALL = 4  # pixels; a smaller glyph is too blurred to be judged alone
MAX_SHEETS = 4

Place = Callable[[list[Rect]], np.ndarray]  # from PDF space to (rectangles, 4) pixels


@dataclass(frozen=True)
class Sight:
    hidden: set[Glyph]
    transcript: set[Glyph]  # not drawn either, but lying on writing in a picture, as a scanner's OCR does
    transcribed: float  # the share of the writing in the page's pictures that an invisible text layer accounts for


def look(
    page: pdfium.PdfPage, words: list[Word], image: Image.Image, draw: Callable[[], Image.Image], place: Place
) -> Sight:
    """Judge the words of a page, given its `image` and a way to `draw` it again."""
    objects = {addressof(each.raw.contents): each.raw for each in page.get_objects([raw.FPDF_PAGEOBJ_TEXT])}
    glyphs = [glyph for word in words for glyph in word.glyphs]
    owners = [glyph.owner for glyph in glyphs]
    inks = place([glyph.ink for glyph in glyphs])
    with _without(list(objects.values())):
        bare = draw()
    sheets = _sheets(glyphs, owners, image.size, place)
    sheet_of = np.array([sheets[owner] for owner in owners])
    seen, touched = np.zeros((2, len(glyphs)), bool)
    for sheet in np.unique(sheet_of):
        if sheet_of.any():
            with _without([handle for owner, handle in objects.items() if sheets.get(owner) != sheet]):
                image = draw()
        here = sheet_of == sheet
        seen[here], touched[here] = _drawn(ImageChops.difference(image, bare), inks[here])

    hidden: set[Glyph] = set()
    undrawn = []
    clear = (inks[:, 2:] - inks[:, :2]).max(1) >= SMALL
    start = 0
    for word in words:
        own = slice(start, start := start + len(word.glyphs))
        if not (seen[own] & clear[own] if clear[own].any() else touched[own]).any():
            undrawn.append(word)
        elif not seen[own].all():
            hidden.update(_covered(word.glyphs, seen[own], clear[own]))
    transcript, share = _transcript(undrawn, bare, place, page.get_rotation()) if undrawn else ([], 0.0)
    hidden.update(glyph for word in undrawn for glyph in word.glyphs)
    kept = {glyph for word in transcript for glyph in word.glyphs}
    return Sight(hidden - kept, kept, share)


@contextmanager
def _without(objects: list[Any]) -> Iterator[None]:
    for handle in objects:
        raw.FPDFPageObj_SetIsActive(handle, False)
    try:
        yield
    finally:
        for handle in objects:
            raw.FPDFPageObj_SetIsActive(handle, True)


def _sheets(glyphs: list[Glyph], owners: list[int], size: tuple[int, int], place: Place) -> dict[int, int]:
    """Put text objects that overlap on different sheets, lest the word REDACTED vouch for the name beneath it."""
    inks = defaultdict(list)
    for owner, glyph in zip(owners, glyphs, strict=True):
        inks[owner].append(glyph.ink)
    rects = place([around(each) for each in inks.values()])
    margin = (rects[:, 2:] - rects[:, :2]).min(1, keepdims=True) / 5  # neighbours may touch
    taken = np.zeros(size[::-1], np.uint8)  # a bit for each sheet
    sheets = {}
    for owner, (left, top, right, bottom) in zip(
        inks, whole_pixels(rects + margin * [1, 1, -1, -1], size).tolist(), strict=True
    ):
        area = taken[top:bottom, left:right]
        used = int(np.bitwise_or.reduce(area, None))
        sheets[owner] = next((sheet for sheet in range(MAX_SHEETS) if not used >> sheet & 1), MAX_SHEETS - 1)
        area |= 1 << sheets[owner]
    return sheets


def _drawn(difference: Image.Image, inks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each glyph, whether most of it is drawn, and whether anything is. A tail below a bar is not most."""
    changed = difference.point(lambda level: 255 * (level >= FAINTEST))
    count = counter(np.asarray(changed.convert("L")) > 0)
    inwards = np.array([1, 1, -1, -1])
    extents = np.tile(inks[:, 2:] - inks[:, :2], 2)
    thin = extents < SMALL  # a thin stroke may be drawn a pixel from its place
    seen = np.all([count(inks + inwards * np.where(thin, -1, 0.4 * extents * side)) > 0 for side in np.eye(4)], 0)
    touched = count(inks - inwards) > 0
    return seen, touched


def _covered(glyphs: list[Glyph], seen: np.ndarray, clear: np.ndarray) -> Iterator[Glyph]:
    """The hidden part of a word that is partly shown. A dot or comma is hidden only beside a hidden letter."""
    gone = ~seen & clear
    for index, glyph in enumerate(glyphs):
        if not seen[index] and gone[max(index - 1, 0) : index + 2].any():
            yield glyph


def _transcript(words: list[Word], bare: Image.Image, place: Place, rotation: int) -> tuple[list[Word], float]:
    """The words, of those that draw nothing, that spell out writing in a picture, and their share of that writing."""
    sideways = sum((word.direction + rotation) % 180 == 90 for word in words) > len(words) / 2
    edges = find_strokes(bare, sideways)
    count = counter(edges)
    across = np.array([1, 0, 1, 0] if sideways else [0, 1, 0, 1])
    written, fitting = [], 0
    covered = np.zeros_like(edges)
    for word in words:
        cells = place([glyph.cell() for glyph in word.glyphs])
        rect = np.concatenate([cells[:, :2].min(0), cells[:, 2:].max(0)])
        inner = rect + (1 - across) * np.tile(rect[2:] - rect[:2], 2) * [0.25, 0.25, -0.25, -0.25]
        if not _lies_on_strokes(word, count(cells) > 0, count(inner[None])[0] > 0):
            continue
        written.append(word)
        step = across * ((rect[2:] - rect[:2]) @ across[:2])
        # Writing leaves a clear band above and below its small letters, and a photo does not.
        middle = rect + step * [0.4, 0.4, -0.4, -0.4]
        bands = count(np.array([middle + step * shift for shift in (-0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6)]))
        fitting += bands[2:5].max() > 3 * max(bands[:3].min(), bands[4:].min())
        left, top, right, bottom = whole_pixels(rect[None] + step * [-0.2, -0.2, 0.2, 0.2], bare.size)[0]
        covered[top:bottom, left:right] = True
    share = float((edges & covered).sum() / max(edges.sum(), 1))
    return (written, share) if fitting > len(written) / 2 or share > 0.5 else ([], 0.0)


def _lies_on_strokes(word: Word, per_glyph: np.ndarray, in_the_middle: bool) -> bool:
    """Whether a word has strokes all along it. A bar over the word, or over a part of it, has some only at its ends."""
    strokes = "".join("+-"[not has] for glyph, has in zip(word.glyphs, per_glyph, strict=True) if glyph.text.isalnum())
    return not strokes or (in_the_middle and strokes.count("+") >= 0.6 * len(strokes) and "---" not in strokes)
