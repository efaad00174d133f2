"""Which glyphs make a word. A PDF need not draw its spaces, nor a word's letters in order."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median

import regex
from icu4py.breakers import WordBreaker

from docxeval.documents.layer.bidi import RIGHT_TO_LEFT
from docxeval.documents.layer.glyphs import Glyph, turned
from docxeval.documents.lines import Rect, around, find_rows

# All in ems. The narrowest space of justified text is about 0.2, and kerning stays under 0.1.
SPACE = 0.16
HINTED_SPACE = 0.04  # enough where PDFium saw a space too, since an italic letter leans into the gap
MAX_TRACKING = 0.65  # between the letters of a spaced heading

FORMULA = regex.compile(r"\p{Sm}")
MARK = regex.compile(r"[\p{M}\p{Cf}]+")
SQUARE = regex.compile(r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\uff01-\uff60\ufe10-\ufe19\ufe30-\ufe4f]")
UNSPACED = regex.compile(rf"{SQUARE.pattern}|\p{{Line_Break=Complex_Context}}")  # the latter: Thai, Lao, Khmer...


@dataclass(slots=True)
class Word:
    glyphs: list[Glyph]  # as displayed, from the left
    direction: int
    body: Rect  # on a page that is turned until `direction` points to the right
    drawn: int  # its place in the order of drawing
    closed: bool = False  # a drawn space follows it

    @property
    def text(self) -> str:
        return "".join(glyph.text for glyph in self.glyphs)

    def extend(self, other: "Word") -> None:
        self.glyphs += other.glyphs
        self.body, self.closed = around([self.body, other.body]), other.closed
        self.drawn = min(self.drawn, other.drawn)

    def part(self, glyphs: list[Glyph]) -> "Word":
        return Word(glyphs, self.direction, around(glyph.body(self.direction) for glyph in glyphs), self.drawn)

    def without(self, glyphs: set[Glyph]) -> list["Word"]:
        """The parts that are left when some glyphs are taken out."""
        if glyphs.isdisjoint(self.glyphs):
            return [self]
        return [self.part(list(run)) for gone, run in groupby(self.glyphs, key=glyphs.__contains__) if not gone]


def find_words(glyphs: list[Glyph]) -> list[Word]:
    """The words, in the order of drawing."""
    _mark_vertical([glyph for glyph in glyphs if not glyph.text.isspace()])
    by_direction = defaultdict(list)
    for piece in _pieces(glyphs):
        by_direction[piece.direction].append(piece)
    words = []
    for pieces in by_direction.values():
        for row in find_rows([piece.body for piece in pieces]):
            row.sort(key=lambda index: pieces[index].body[0] + pieces[index].body[2])  # kerning may nest two letters
            joined = _join_tracked(_join_touching([pieces[index] for index in row]))
            words += [part for word in joined for part in _split_unspaced(word)]
    return sorted(words, key=lambda word: word.drawn)


def _mark_vertical(glyphs: list[Glyph]) -> None:
    """Find square characters that are drawn one directly below the other."""
    for above, below in pairwise(glyphs):
        if SQUARE.match(above.text) and SQUARE.match(below.text):
            along, down = turned(below.x - above.x, below.y - above.y, above.angle)
            if abs(along) < 0.3 * above.em and 0.45 * above.em < down < 1.14 * above.em:  # lines lie further apart
                above.upright = below.upright = True


def _pieces(glyphs: list[Glyph]) -> Iterator[Word]:
    """Runs of glyphs that are drawn one after another, each beside the last."""
    runs: list[list[Glyph]] = []
    closed: set[Glyph] = set()
    space = None
    for glyph in _with_marks(glyphs):
        if glyph.text.isspace():
            space = glyph
            continue
        last = runs[-1][-1] if runs else None
        if last and space:
            left, right = sorted([last, glyph], key=lambda each: turned(each.x, each.y, last.angle)[0])
            if _parts(space, left, right):
                closed.add(left)
            elif last.invisible and not _leftward(last):  # the words of an OCR layer may overlap
                closed.add(last)
        if last and not space and _continues(last, glyph):
            runs[-1].append(glyph)
        else:
            runs.append([glyph])
        space = None
    for drawn, run in enumerate(runs):
        direction = run[0].direction
        if _leftward(run[0]):
            run = _from_the_left(run)
        yield Word(run, direction, around(glyph.body(direction) for glyph in run), drawn, run[-1] in closed)


def _leftward(glyph: Glyph) -> bool:
    return not glyph.text.isascii() and bool(RIGHT_TO_LEFT.search(glyph.text))


def _from_the_left(run: list[Glyph]) -> list[Glyph]:
    """Letters that are stacked, as in Arabic calligraphy, keep the order in which they were drawn."""
    run = run[::-1] if _middle(run[0]) > _middle(run[-1]) else run
    ordered = all(_middle(right) - _middle(left) > -SPACE * left.em for left, right in pairwise(run))
    return run if ordered else sorted(run, key=_middle)


def _middle(glyph: Glyph) -> float:
    return turned(glyph.x, glyph.y, glyph.angle)[0] + glyph.width / 2


def _with_marks(glyphs: list[Glyph]) -> Iterator[Glyph]:
    """The glyphs, with each combining mark made part of its letter."""
    marks = {index for index, glyph in enumerate(glyphs) if not glyph.text.isascii() and MARK.fullmatch(glyph.text)}
    letters: dict[int, list[Glyph]] = defaultdict(list)
    attached = set()
    for index in sorted(marks):
        mark = glyphs[index]
        near = [
            other
            for other in range(max(index - 4, 0), min(index + 5, len(glyphs)))
            if other not in marks and not glyphs[other].text.isspace() and _distance(mark, glyphs[other]) < mark.em
        ]
        if any(_leftward(glyphs[other]) for other in near):  # it may be drawn before or after
            base = min(near, key=lambda other: _distance(mark, glyphs[other]))
        elif (base := max((other for other in near if other < index), default=-1)) < 0:
            continue
        letters[base].append(mark)
        attached.add(index)
    for index, glyph in enumerate(glyphs):
        for mark in letters.get(index, ()):
            glyph.text += mark.text
            glyph.width = max(glyph.width, _reach(glyph, mark))
        if index not in attached:
            yield glyph


def _distance(mark: Glyph, letter: Glyph) -> float:
    """From the middle of a mark to a letter, along the line; far if they are on different lines."""
    left, top, right, bottom = mark.ink
    along, down = turned((left + right) / 2 - letter.x, (top + bottom) / 2 - letter.y, letter.angle)
    return max(-along, along - letter.width) if -1.3 * letter.em < down < 0.7 * letter.em else float("inf")


def _reach(letter: Glyph, mark: Glyph) -> float:
    """How far a mark that takes room of its own, such as a vowel sign of Hindi, extends its letter."""
    if _leftward(letter):
        return 0
    return turned(mark.x - letter.x, mark.y - letter.y, letter.angle)[0] + mark.width


def _parts(space: Glyph, left: Glyph, right: Glyph) -> bool:
    """Whether a space lies between two glyphs. In right-to-left text, PDFium may list it between others."""
    start, low, high = (turned(glyph.x, glyph.y, left.angle)[0] for glyph in (space, left, right))
    if _leftward(left) or _leftward(right):
        if not space.width:  # PDFium generated it at the glyph after a gap, or after the step to a vowel mark
            return abs(start - high) < HINTED_SPACE * left.em and not MARK.search(left.text + right.text)
        return abs(start - low - left.width) < SPACE * left.em and start + space.width / 2 < high
    return start + space.width > low + left.width / 2 and start < high + right.width / 2


def _continues(last: Glyph, glyph: Glyph) -> bool:
    if last.upright or glyph.upright or abs((glyph.angle - last.angle + 180) % 360 - 180) > 25:
        return False
    along, down = turned(glyph.x - last.x, glyph.y - last.y, last.angle)
    em = max(last.em, glyph.em)
    if _leftward(last) or _leftward(glyph):  # PDFium lists these in either order, and misplaces its spaces
        apart = max(along - last.width, -along - glyph.width)
        return _leftward(last) and _leftward(glyph) and abs(down) < 0.6 * em and apart < SPACE * em
    forwards = along > 0 or (along + glyph.width > last.width / 2 and along > -em)  # as a letter under its accent
    return (
        forwards and abs(down) < 0.6 * em and along - last.width < (HINTED_SPACE if glyph.after_space else SPACE) * em
    )


def _join_touching(row: list[Word]) -> list[Word]:
    """Join the pieces of a word that were drawn backwards or at different times."""
    words = [row[0]]
    for piece in row[1:]:
        last = words[-1]
        left, right = last.glyphs[-1], piece.glyphs[0]
        hinted = right.after_space and piece.drawn == last.drawn + 1 and not _leftward(right)
        if not last.closed and -0.35 < _gap(last, piece) < (HINTED_SPACE if hinted else SPACE) and _alike(left, right):
            last.extend(piece)
        else:
            words.append(piece)
    return words


def _alike(left: Glyph, right: Glyph) -> bool:
    """Whether two glyphs may be of one word. An OCR layer draws each word in one go, and only roughly in its place."""
    apart = (left.invisible or right.invisible) and left.owner != right.owner
    return min(left.em, right.em) > 0.55 * max(left.em, right.em) and not apart


def _join_tracked(row: list[Word]) -> list[Word]:
    """Join the letters of a spaced heading: they stand evenly apart, and its words further."""
    words = []
    for phrase in _phrases(row):
        tracking = _tracking(phrase)
        words.append(phrase[0])
        for word in phrase[1:]:
            if tracking and not words[-1].closed and _gap(words[-1], word) < tracking + SPACE * 0.75:
                words[-1].extend(word)
            else:
                words.append(word)
    return words


def _gap(left: Word, right: Word) -> float:
    return (right.body[0] - left.body[2]) / max(left.glyphs[-1].em, right.glyphs[0].em, 1e-6)


def _phrases(row: list[Word]) -> list[list[Word]]:
    """Runs of short pieces that stand close together. Kerning may have joined two or three spaced letters."""
    phrases = [[row[0]]]
    for left, right in pairwise(row):
        if max(len(left.glyphs), len(right.glyphs)) <= 3 and 0 < _gap(left, right) < 2 * MAX_TRACKING + 0.4:
            phrases[-1].append(right)
        else:
            phrases.append([right])
    return phrases


def _tracking(phrase: list[Word]) -> float | None:
    """The room added between letters, if these are spaced letters and not short words, figures or a formula."""
    text = "".join(word.text for word in phrase)
    gaps = [_gap(left, right) for left, right in pairwise(phrase) if not left.closed]
    single = sum(len(word.glyphs) == 1 for word in phrase)
    if len(gaps) < 3 or single < 0.7 * len(phrase) or sum(map(str.isalpha, text)) < 0.6 * len(text):
        return None
    tracking, first = median(gaps), phrase[0].glyphs[0]
    even = sum(abs(gap - tracking) < 0.07 for gap in gaps) >= 0.6 * len(gaps)  # browsers round to whole pixels
    plain_spaces = all(abs(gap - first.width_of(" ") / max(first.em, 1e-6)) < 0.006 for gap in gaps)
    listed = all(a < b for a, b in pairwise(text)) or FORMULA.search(text)  # A B C D, or x = a + b
    return tracking if even and tracking < MAX_TRACKING and not plain_spaces and not listed else None


def _split_unspaced(word: Word) -> Iterator[Word]:
    """Cut Chinese, Japanese or Thai, which are written without spaces, into the words of ICU's dictionaries."""
    text = word.text
    if not UNSPACED.search(text):
        yield word
        return
    starts = [start for start, _ in WordBreaker(text, "und").segments()]
    cuts = {start for start in starts if UNSPACED.search(text[max(start - 1, 0) : start + 1])}
    parts: list[list[Glyph]] = []
    position = 0
    for glyph in word.glyphs:
        if position in cuts or not parts:
            parts.append([])
        parts[-1].append(glyph)
        position += len(glyph.text)
    yield from map(word.part, parts)
