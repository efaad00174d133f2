"""The words that a PDF page's text layer shows, in reading order and placed on the page as displayed."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pypdfium2 as pdfium
from PIL import Image

from docxeval.documents import limits
from docxeval.documents.document import Box, scale_box
from docxeval.documents.layer.bidi import RIGHT_TO_LEFT, from_the_right, in_reading_order, leftward_share
from docxeval.documents.layer.glyphs import Glyph, read_glyphs
from docxeval.documents.layer.order import reading_order
from docxeval.documents.layer.spacing import Word, find_words
from docxeval.documents.layer.visibility import look
from docxeval.documents.lines import Rect, around


@dataclass
class Layer:
    words: list[str] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    invisible: list[bool] = field(default_factory=list)  # per word: it is not drawn, but lies on writing in a picture
    hidden_words: int = 0
    transcribed: float = 0  # the share of the writing in the page's pictures that invisible words account for


def read_layer(page: pdfium.PdfPage, image: Image.Image, draw: Callable[[], Image.Image]) -> Layer:
    """Read a page that `draw` renders as `image`. A layer that is mostly glyphs without letters counts as absent."""
    words = find_words(read_glyphs(page))
    limits.check_words(len(words))
    if not words:
        return Layer()
    sight = look(page, words, image, draw, partial(_displayed, page, image.size))
    shown = [part for word in words for part in word.without(sight.hidden)]
    layer = Layer(hidden_words=sum(not sight.hidden.isdisjoint(word.glyphs) for word in words))
    if not shown or sum(word.glyphs[0].unmapped for word in shown) > len(shown) / 2:
        return layer
    layer.transcribed, inks = sight.transcribed, []
    for number, line in enumerate(_lines(shown)):
        for text, glyphs in line:
            layer.words.append(text)
            layer.lines.append(number)
            layer.invisible.append(glyphs[0] in sight.transcript)
            inks.append(around(glyph.ink for glyph in glyphs))
    shares = _displayed(page, (1, 1), inks).tolist()
    layer.boxes = [scale_box([left, right], [top, bottom], 1, 1) for left, top, right, bottom in shares]
    return layer


def _lines(words: list[Word]) -> Iterator[list[tuple[str, list[Glyph]]]]:
    """Each word's text and glyphs, line by line, beginning with the direction that most words have."""
    for direction, _ in Counter(word.direction for word in words).most_common():
        same = [word for word in words if word.direction == direction]
        texts = [word.text for word in same]
        usual = leftward_share(texts)
        for line in reading_order(texts, [word.body for word in same]):
            own = [texts[index] for index in line]
            if RIGHT_TO_LEFT.search("".join(own)) or from_the_right(own, usual):
                yield in_reading_order([same[index].glyphs for index in line], from_the_right(own, usual))
            else:
                yield [(texts[index], same[index].glyphs) for index in line]


def _displayed(page: pdfium.PdfPage, size: tuple[int, int], rects: list[Rect]) -> np.ndarray:
    """Rectangles in PDF space, y negated, as they lie on the cropped and turned page when it has the given size."""
    left, bottom, right, top = page.get_bbox()
    shares = (np.array(rects) - [left, -top] * 2) / ([right - left, top - bottom] * 2)
    for _ in range(page.get_rotation() // 90):
        shares = np.stack([1 - shares[:, 3], shares[:, 0], 1 - shares[:, 1], shares[:, 2]], 1)
    return shares * [*size, *size]
