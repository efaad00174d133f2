"""The words of a PDF page's text layer, in reading order and placed on the page as displayed."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from docxeval.documents import limits
from docxeval.documents.document import Box, scale_box
from docxeval.documents.lines import Rect, around, gap, reading_order


@dataclass(frozen=True)
class _Word:
    """Rectangles are in PDF space with y negated, so that top is less than bottom."""

    text: str
    ink: Rect
    body: Rect  # as tall as the font, so that all words of a line are level
    turns: int  # clockwise quarter turns of the text
    unmapped: bool  # its font does not say which letters its glyphs are


def read_text(page: pdfium.PdfPage) -> tuple[list[str], list[Box], list[int]]:
    """Words, boxes and line numbers. A layer that is mostly glyphs without letters counts as absent."""
    left, bottom, right, top = page.get_bbox()
    visible, page_turns = (left, -top, right, -bottom), page.get_rotation() // 90
    found = []
    with closing(_upright_text(page)) as text:
        for word in _words(text, visible):
            found.append(word)
            limits.check_words(len(found))
    if sum(word.unmapped for word in found) > len(found) / 2:
        return [], [], []
    lines = []
    for turns, _ in Counter(word.turns for word in found).most_common():
        same = [word for word in found if word.turns == turns]
        order = reading_order([word.text for word in same], [_turn(word.body, -turns) for word in same])
        lines += [[same[i] for i in line] for line in order]
    x, y, x_end, y_end = _turn(visible, page_turns)
    inks = [_turn(word.ink, page_turns) for line in lines for word in line]
    return (
        [word.text for line in lines for word in line],
        [scale_box([ink[0] - x, ink[2] - x], [ink[1] - y, ink[3] - y], x_end - x, y_end - y) for ink in inks],
        [number for number, line in enumerate(lines) for _ in line],
    )


def _upright_text(page: pdfium.PdfPage) -> pdfium.PdfTextPage:
    """PDFium orders letters as they are displayed, so turn the page until most of its text is upright."""
    text, rotation = page.get_textpage(), page.get_rotation()
    count = text.count_chars()
    limits.check_limit("The page", count, limits.MAX_CHARACTERS, "characters", "Split it.")
    turns = Counter(_turns(text, index) for index in range(count) if not raw.FPDFText_IsGenerated(text, index))
    upright = -90 * turns.most_common(1)[0][0] % 360 if turns else rotation
    if upright != rotation:
        text.close()
        page.set_rotation(upright)
        text = page.get_textpage()
        page.set_rotation(rotation)
    return text


def _turns(text: pdfium.PdfTextPage, index: int) -> int:
    return int(round(raw.FPDFText_GetCharAngle(text, index) / (math.pi / 2)) % 4)


def _turn(rect: Rect, turns: int) -> Rect:
    """Turn clockwise about the origin."""
    for _ in range(turns % 4):
        rect = -rect[3], rect[0], -rect[1], rect[2]
    return rect


def _words(text: pdfium.PdfTextPage, visible: Rect) -> Iterator[_Word]:
    for run in _runs(text, visible):
        indices, letters, bodies = zip(*run, strict=True)
        yield _Word(
            # PDFium gives a letter beyond U+FFFF as two surrogates.
            text="".join(letters).encode("utf-16", "surrogatepass").decode("utf-16", "replace"),
            ink=around(_char_rect(text, index, loose=False) for index in indices),
            body=around(bodies),
            turns=_turns(text, indices[0]),
            unmapped=raw.FPDFText_HasUnicodeMapError(text, indices[0]) == 1,
        )


def _runs(text: pdfium.PdfTextPage, visible: Rect) -> Iterator[list[tuple[int, str, Rect]]]:
    """The visible characters between spaces and jumps, each with its index and body."""
    run: list[tuple[int, str, Rect]] = []
    doubted = False
    for index in range(text.count_chars()):
        if run and raw.FPDFText_IsGenerated(text, index) and _turns(text, run[-1][0]):
            doubted = True  # PDFium takes each step along a vertical line for a line break
            continue
        code = raw.FPDFText_GetUnicode(text, index)
        # A hyphen that ends a line comes as U+0002, with no line break after it.
        hyphen = code == 2 and raw.FPDFText_IsHyphen(text, index) == 1
        letter = "-" if hyphen else chr(code) if 0 < code <= 0x10FFFF else "\ufffd"
        body = _char_rect(text, index, loose=True)
        kept = not letter.isspace() and max(gap(body, visible, 0), gap(body, visible, 1)) <= 0
        if run and (not kept or _apart(run[-1][2], body, _turns(text, index), doubted)):
            yield run
            run = []
        doubted = False
        if kept:
            run.append((index, letter, body))
            if hyphen:
                yield run
                run = []
    if run:
        yield run


def _apart(last: Rect, body: Rect, turns: int, doubted: bool) -> bool:
    """Whether two letters are in different words. Where PDFium saw a break, a thin space is enough."""
    last, body = _turn(last, -turns), _turn(body, -turns)
    height = last[3] - last[1]
    if doubted:
        return gap(last, body, 0) > height / 8 or -gap(last, body, 1) < height / 2
    return max(gap(last, body, 0), gap(last, body, 1)) > max(height, last[2] - last[0])


def _char_rect(text: pdfium.PdfTextPage, index: int, loose: bool) -> Rect:
    left, bottom, right, top = text.get_charbox(index, loose)
    return left, -top, right, -bottom
