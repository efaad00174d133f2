"""From the order in which a line of Arabic or Hebrew is displayed to the order in which it is read.

Libraries implement Unicode's algorithm in the other direction only, and cannot say which glyph went where.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from statistics import mode

import regex

from docxeval.documents.layer.glyphs import Glyph

RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
# R and L are letters, D digits, s what may stand within a number, t what may stand beside one, and n the rest.
KINDS = {"L": "L", "EN": "D", "AN": "D", "CS": "s", "ES": "s", "ET": "t"}
FORWARDS = re.compile(r"L(?:[^R]*[LD])?t*|t?D(?:s?D)*t?")
FORWARDS_IN_ARABIC = re.compile(r"L(?:[^R]*[LD])?t*|D(?:s?D)*")  # 15% is displayed as %15
ARABIC = regex.compile(r"\p{Bidi_Class=AL}")
ENDS_JOINING = regex.compile(r"\p{Joining_Type=R}")  # such as alef, which never joins the next letter
BACKWARDS = re.compile(r"R(?:[^L]*R)?")
OPENING, CLOSING = "([{", ")]}"
PRESENTATION_FORMS = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
ALLAH = unicodedata.normalize("NFKC", "\ufdf2")  # the one ligature that begins with alef
LIGATURES = [(unicodedata.normalize("NFKC", chr(code)), chr(code)) for code in range(0xFC00, 0xFDC8)]

Placed = tuple[int, Glyph] | None  # a glyph after the number of its word, or a space


def leftward_share(words: Sequence[str], default: float = 0) -> float:
    """Of the words that have letters, the share that is read from the right."""
    leftward = [bool(RIGHT_TO_LEFT.search(word)) for word in words if any(map(str.isalpha, word))]
    return sum(leftward) / len(leftward) if leftward else default


def from_the_right(words: Sequence[str], usual: float) -> bool:
    """Whether a line or block begins at the right. Where it mixes scripts, the page's `usual` share counts too."""
    own = leftward_share(words, usual)
    return own == 1 or own + usual > 1


def in_reading_order(line: list[list[Glyph]], right_to_left: bool) -> list[tuple[str, list[Glyph]]]:
    """Each word's text and glyphs, for a line whose words are given from the left."""
    placed: list[Placed] = []
    for number, word in enumerate(line):
        placed += [None, *((number, glyph) for glyph in word)]
    if right_to_left:
        placed = _reversed(placed)
    else:
        for run in BACKWARDS.finditer(_kinds(placed)):
            placed[run.start() : run.end()] = _reversed(placed[run.start() : run.end()])
    words = []
    for _, group in groupby(placed, key=bool):
        if letters := [each for each in group if each]:
            home = mode(number for number, _ in letters)  # the comma of "River Ltd," is displayed beside River
            text = "".join(_spelling(glyph) for _, glyph in letters)
            words.append((_plain(text), [glyph for number, glyph in letters if number == home]))
    return words


def _spelling(glyph: Glyph) -> str:
    """A glyph's letters. PDFium reverses those of a right-to-left ligature, unless one character stands for it."""
    text = glyph.text
    letters = regex.findall(r"\X", text)  # each with its marks
    if not RIGHT_TO_LEFT.search(text) or len(letters) == 1 or text == ALLAH:
        return text
    if unicodedata.combining(text[0]) or text[::-1] == ALLAH:
        return text[::-1]
    one_character = any(spelt == text and abs(glyph.width_of(form) - glyph.width) < 0.1 for spelt, form in LIGATURES)
    ends_as_it_must = ENDS_JOINING.match(letters[-1]) and not ENDS_JOINING.match(letters[0])
    return text if one_character or ends_as_it_must else "".join(letters[::-1])


def _kinds(placed: list[Placed]) -> str:
    return "".join(_kind(each[1].text) if each else "n" for each in placed)


def _kind(text: str) -> str:
    return "R" if RIGHT_TO_LEFT.search(text) else KINDS.get(unicodedata.bidirectional(text[0]), "n")


def _reversed(placed: list[Placed]) -> list[Placed]:
    """Read from the right, except numbers and runs of left-to-right words."""
    placed, kinds = list(placed), _kinds(placed)
    mirrored = [True] * len(placed)
    arabic = any(each and ARABIC.match(each[1].text) for each in placed)
    for run in (FORWARDS_IN_ARABIC if arabic else FORWARDS).finditer(kinds):
        start, end = run.span()
        inside = "".join(each[1].text for each in placed[start:end] if each)
        if sum(map(inside.count, OPENING)) > sum(map(inside.count, CLOSING)) and _is_bracket(placed, end):
            end += 1  # Acme (UK)
        placed[start:end] = placed[start:end][::-1]
        mirrored[start:end] = [False] * (end - start)
    placed.reverse()
    _face_brackets(placed, mirrored[::-1])
    return placed


def _is_bracket(placed: list[Placed], index: int) -> bool:
    each = placed[index] if index < len(placed) else None
    return each is not None and len(each[1].text) == 1 and each[1].text in OPENING + CLOSING


def _face_brackets(placed: list[Placed], mirrored: list[bool]) -> None:
    """A PDF may name a mirrored bracket by its shape or by its meaning, so its place in the word decides."""
    kinds, depth = f"n{_kinds(placed)}n", 0
    for index, each in enumerate(placed):
        if each and mirrored[index] and _is_bracket(placed, index):
            before, after = kinds[index] in "RLDt", kinds[index + 2] in "RLDt"
            opens = after if before != after else depth == 0
            depth = depth + 1 if opens else max(depth - 1, 0)
            pair = (OPENING + CLOSING).index(each[1].text) % len(OPENING)
            placed[index] = each[0], replace(each[1], text=(OPENING if opens else CLOSING)[pair])


def _plain(text: str) -> str:
    """Letters in place of their joined shapes, which no tokenizer knows."""
    return PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]).replace(" ", ""), text)
