"""One page of a words file, in the file's own units, and how it is laid over the page's image."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from docxeval.common.errors import InputError
from docxeval.documents import limits
from docxeval.documents.boxes import Size, check_form, check_on_page, check_scale
from docxeval.documents.document import Box, scale_box
from docxeval.documents.lines import Rect, number_lines

SHARES = ((1, 1), (100, 100), (1000, 1000))  # sizes that mean a share of each side, whatever the page's shape


def number(value: Any, what: str) -> float:
    """A finite number, from a number or its text."""
    try:
        if math.isfinite(result := float(value)):
            return result
    except (TypeError, ValueError):
        pass
    raise InputError(f"{what} is missing." if value in (None, "") else f"{what} is {value!r:.40}, not a number.")


@dataclass
class PageWords:
    size: Size | None = None  # None where the file is in the image's pixels and does not say how many
    words: list[str] = field(default_factory=list)
    rects: list[Rect] = field(default_factory=list)
    lines: list[Hashable] = field(default_factory=list)  # whatever names a word's line in the file, or None
    given: list[list[float]] = field(default_factory=list)  # as written, of the boxes that have four numbers
    sized: bool = False  # the last two of those are a width and a height

    def set_size(self, width: Any, height: Any) -> None:
        self.size = number(width, "The page's width"), number(height, "The page's height")
        if min(self.size) <= 0:
            raise InputError(f"The page's size is {width} x {height}, and both must be above 0.")

    def add(self, text: Any, corners: Sequence[Any], line: Hashable = None, sized: bool = False) -> None:
        """Add a word with its corners as x, y, x, y..., or if `sized` with its left, top, width and height."""
        if not isinstance(text, str):
            raise InputError(f"Word {len(self.words) + 1} is {text!r:.40}, not text.")
        if not text.strip():
            return
        what = f"word {len(self.words) + 1} ({text!r:.40})"
        if any("\ud800" <= letter <= "\udfff" for letter in text):
            raise InputError(f"Half of a character is missing from {what}.")
        if len(corners) < 4 or len(corners) % 2:
            raise InputError(f"The box of {what} has {len(corners)} numbers. Give left, top, right and bottom.")
        values = [number(value, f"A coordinate of {what}") for value in corners]
        if len(values) == 4:
            self.given.append(values.copy())
            self.sized = sized
        if sized:
            values[2:] = values[0] + values[2], values[1] + values[3]
        self.words.append(text)
        self.rects.append((min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])))
        self.lines.append(line)
        limits.check_words(len(self.words))

    def place(self, image: Image.Image, pixels: Size | None) -> tuple[list[str], list[Box], list[int]]:
        """Words, boxes and line numbers on a page as displayed, which its file stores in `pixels`."""
        if not self.words:
            return [], [], []
        size = self.size or pixels
        if size is None:
            raise InputError(
                "A PDF has no pixels, so these boxes have no scale. Give the size of the image that was read: "
                "width and height in JSON, or the columns page_width and page_height in CSV."
            )
        check_form(self.given, self.sized)
        self._check_fit(size, [image.size, pixels or image.size])
        if self.size is None:
            check_scale(self.rects, image, size)
        boxes = [scale_box([left, right], [top, bottom], *size) for left, top, right, bottom in self.rects]
        if None in self.lines:
            x, y = image.size
            return self.words, boxes, number_lines([(b[0] * x, b[1] * y, b[2] * x, b[3] * y) for b in boxes])
        numbers: dict[Hashable, int] = {}
        return self.words, boxes, [numbers.setdefault(line, len(numbers)) for line in self.lines]

    def _check_fit(self, size: Size, shapes: list[Size]) -> None:
        """Refuse boxes that were made for another image, which would otherwise be clipped or stretched."""
        width, height = size
        if size not in SHARES and not any(0.9 < width / height * y / x < 1.1 for x, y in shapes):
            raise InputError(
                f"The words are for a page of {width:g} x {height:g}, but the page is displayed as {shapes[0][0]} x "
                f"{shapes[0][1]}. Run OCR on this page, turned as it is displayed."
            )
        check_on_page(self.rects, size, "Give the width and height of the image that was read.")
        if min(size) > 50 and 0 < max(max(rect) for rect in self.rects) <= 1.1:
            raise InputError("The boxes are fractions, not pixels. Give the page's width and height as 1.")


class Pages(dict[int, PageWords]):
    """The pages of a words file, by number."""

    def page(self, value: Any) -> PageWords:
        """The page with this number, which is added if it is new."""
        found = number(value, "A page number")
        if not (found.is_integer() and 0 <= found <= limits.MAX_PAGES):
            raise InputError(f"Page number {value} is not a whole number up to {limits.MAX_PAGES:,}.")
        if int(found) not in self:
            self[int(found)] = PageWords()
        return self[int(found)]

    def new_page(self, value: Any = None) -> PageWords:
        """A page that must not have been given before; with no number, the next one."""
        count = len(self)
        page = self.page(count + 1 if value is None else value)
        if len(self) == count:
            raise InputError(f"Page {value or count + 1} is given twice. Number the pages as in the document.")
        return page

    def from_one(self) -> "Pages":
        """Renumber pages that were counted from 0."""
        return Pages({key + 1: page for key, page in self.items()}) if 0 in self else self
