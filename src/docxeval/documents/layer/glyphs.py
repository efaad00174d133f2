"""The glyphs of a PDF page, as PDFium finds them: which letters each is, and where it stands."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from ctypes import addressof, c_double, c_float
from dataclasses import dataclass
from itertools import groupby
from statistics import median
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from docxeval.documents import limits
from docxeval.documents.lines import Rect, around

ASCENT, DESCENT = 0.9, 0.25  # in ems; the same for every font, so that all words of a line are level
BEARING = 0.05  # in ems; the usual room after a letter's ink
SKEW = 10  # degrees; text that is nearer than this to a quarter turn counts as straight


@dataclass(slots=True, eq=False)
class Glyph:
    """Positions are in points, in PDF space with y negated, so that top is less than bottom."""

    text: str  # several letters, if it is a ligature or carries accents
    x: float  # its origin, on the baseline
    y: float
    angle: float  # of the baseline, in degrees clockwise
    width: float  # along the baseline
    em: float
    ink: Rect
    handle: Any  # of the text object that draws it
    unmapped: bool  # its font does not say which letters its glyphs are
    after_space: bool = False  # PDFium took the gap before it for a space
    upright: bool = False  # it stands in a vertical line of Chinese or Japanese

    @property
    def direction(self) -> int:
        """The way in which its line runs, in degrees clockwise."""
        if not (self.angle or self.upright):
            return 0
        quarter = 90 * round(self.angle / 90)
        return (quarter + 90 * self.upright if abs(self.angle - quarter) < SKEW else 5 * round(self.angle / 5)) % 360

    @property
    def owner(self) -> int:
        """The same number for all glyphs of one text object."""
        return addressof(self.handle.contents)

    @property
    def invisible(self) -> bool:
        return bool(raw.FPDFTextObj_GetTextRenderMode(self.handle) == raw.FPDF_TEXTRENDERMODE_INVISIBLE)

    def body(self, direction: float) -> Rect:
        """The room that it takes in its line, on a page that is turned until `direction` points to the right."""
        along, down = turned(self.x, self.y, direction)
        if self.upright:
            return along - ASCENT * self.em, down - self.em, along + (1 - ASCENT) * self.em, down
        return along, down - ASCENT * self.em, along + self.width, down + DESCENT * self.em

    def cell(self) -> Rect:
        """Its body in PDF space. The font of an OCR layer may have no ink to go by."""
        left, top, right, bottom = self.body(self.direction)
        corners = [turned(x, y, -self.direction) for x in (left, right) for y in (top, bottom)]
        return around((x, y, x, y) for x, y in corners)

    def span(self, rect: Rect) -> tuple[float, float]:
        """Where a rectangle begins and ends along its baseline, measured from its origin."""
        ends = [turned(x - self.x, y - self.y, self.angle)[0] for x in rect[::2] for y in rect[1::2]]
        return min(ends), max(ends)

    def width_of(self, character: str) -> float:
        """The width of another character in its font."""
        width = c_float()
        raw.FPDFFont_GetGlyphWidth(raw.FPDFTextObj_GetFont(self.handle), ord(character), self.em, width)
        return width.value


def turned(x: float, y: float, direction: float) -> tuple[float, float]:
    """How far a point lies along a direction, and how far to the right of it."""
    if not direction:
        return x, y
    cos, sin = math.cos(math.radians(direction)), math.sin(math.radians(direction))
    return x * cos + y * sin, y * cos - x * sin


def read_glyphs(page: pdfium.PdfPage) -> list[Glyph]:
    """Every glyph and every drawn space, in about the order in which the page draws them."""
    glyphs: list[Glyph] = []
    with closing(page.get_textpage()) as text:
        limits.check_limit("The page", text.count_chars(), limits.MAX_CHARACTERS, "characters", "Split it.")
        limits.check_words(len(text.get_text_range().split()))  # a rough count, before any glyph is held
        for glyph in _characters(text):
            last = glyphs[-1] if glyphs else None
            if last and (last.x, last.y, last.owner) == (glyph.x, glyph.y, glyph.owner) and _inked(last, glyph):
                last.text += glyph.text
                last.ink, last.width = around([last.ink, glyph.ink]), max(last.width, glyph.width)
            else:
                glyphs.append(glyph)
    for glyph in glyphs:
        if not glyph.text.isascii():  # PDFium gives a letter beyond U+FFFF as two surrogates
            glyph.text = glyph.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    _correct_sizes(glyphs)
    _correct_replacements(glyphs, page)
    return glyphs


def _inked(*glyphs: Glyph) -> bool:
    return not any(glyph.text.isspace() for glyph in glyphs)


def _characters(text: pdfium.PdfTextPage) -> Iterator[Glyph]:
    page, matrix, loose, after_space = text.raw, raw.FS_MATRIX(), raw.FS_RECTF(), False
    x, y, left, right, bottom, top = (c_double() for _ in range(6))
    for index in range(text.count_chars()):
        code = raw.FPDFText_GetUnicode(page, index)
        if raw.FPDFText_IsGenerated(page, index) or not (handle := raw.FPDFText_GetTextObject(page, index)):
            after_space = code == ord(" ")
            continue
        if code == 2 and raw.FPDFText_IsHyphen(page, index) == 1:  # how PDFium marks a hyphen that ends a line
            code = ord("-")
        raw.FPDFText_GetCharOrigin(page, index, x, y)
        raw.FPDFText_GetCharBox(page, index, left, right, bottom, top)
        raw.FPDFText_GetLooseCharBox(page, index, loose)
        raw.FPDFText_GetMatrix(page, index, matrix)
        size = raw.FPDFText_GetFontSize(page, index)
        angle = math.degrees(math.atan2(-matrix.b * size, matrix.a * size))
        near, _ = turned(loose.left - x.value, y.value - loose.top, angle)
        far, _ = turned(loose.right - x.value, y.value - loose.bottom, angle)
        # The loose box is upright whatever the angle. On a slant, its centre lies half a glyph along the baseline.
        width = max(near, far) if abs(math.remainder(angle, 90)) < 1 else near + far
        yield Glyph(
            text=chr(code) if 0 < code <= 0x10FFFF else "\ufffd",
            x=x.value,
            y=-y.value,
            angle=angle,
            width=max(width, 0),
            em=abs(size) * math.hypot(matrix.c, matrix.d),
            ink=(left.value, -top.value, right.value, -bottom.value),
            handle=handle,
            unmapped=raw.FPDFText_HasUnicodeMapError(page, index) == 1,
            after_space=after_space,
        )
        after_space = False


def _correct_sizes(glyphs: list[Glyph]) -> None:
    """A bitmap font may state any size, so measure the glyphs where the size is far from theirs."""
    by_size = defaultdict(list)
    for glyph in glyphs:
        by_size[glyph.em].append(glyph)
    for em, same in by_size.items():
        extent = median(max(glyph.ink[2] - glyph.ink[0], glyph.ink[3] - glyph.ink[1]) for glyph in same)
        if extent > 4 * em:
            for glyph in same:
                glyph.em = extent / 0.65  # about the height of a letter


def _correct_replacements(glyphs: list[Glyph], page: pdfium.PdfPage) -> None:
    """Go by the ink where a PDF spells out its glyphs in an ActualText, of which PDFium measures only a part."""
    replaced: dict[int, list[Glyph]] = defaultdict(list)
    for _, (first, *rest) in groupby(glyphs, key=lambda glyph: glyph.owner):
        if mark := _actual_text(first.handle):
            replaced[mark] += [first, *rest]
    for each in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]) if replaced else ():
        if len(same := replaced.get(_actual_text(each.raw), [])) == 1:
            same[0].ink = around([same[0].ink, _bounds(each)])
    for same in replaced.values():
        for glyph in same:
            start, end = glyph.span(glyph.ink)
            start = start if len(same) > 1 else 0  # several words share one origin
            x, y = turned(start, 0, -glyph.angle)
            glyph.x, glyph.y, glyph.width = glyph.x + x, glyph.y + y, max(end - start, 0) + BEARING * glyph.em


def _actual_text(handle: Any) -> int:
    """The same number for all text objects under one ActualText, and 0 for any other."""
    for index in range(raw.FPDFPageObj_CountMarks(handle)):
        if raw.FPDFPageObjMark_GetParamValueType(mark := raw.FPDFPageObj_GetMark(handle, index), b"ActualText"):
            return addressof(mark.contents)
    return 0


def _bounds(drawn: pdfium.PdfObject) -> Rect:
    bounds = drawn.get_bounds()
    while drawn := drawn.container:
        bounds = drawn.get_matrix().on_rect(*bounds)
    left, bottom, right, top = bounds
    return left, -top, right, -bottom
