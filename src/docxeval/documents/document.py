"""A page, as every reader gives it and every model takes it."""

import hashlib
from dataclasses import dataclass

from PIL import Image

from docxeval.common.seeds import digest
from docxeval.documents.images import Source, open_page

Box = tuple[int, int, int, int]  # left, top, right, bottom; ordered, 0..1000, on the page as displayed


@dataclass(frozen=True)
class Document:
    """One page, or one question about a page, with whatever truth is known about it."""

    id: str
    words: list[str]
    boxes: list[Box]
    segments: list[int] | None = None  # per word, the number of the line or entity that the source puts it in
    image: Source | None = None
    split: str | None = None  # train, validation or test
    label: str | None = None
    tags: list[str] | None = None  # per word: O, B-NAME or I-NAME
    question: str | None = None
    answers: list[str] | None = None
    answer_span: tuple[int, int] | None = None  # first and last word, where an answer was found on the page
    page: int | None = None  # its number in the user's file, from 1
    hidden_words: int = 0  # left out of `words`, because the page does not show them

    @property
    def fingerprint(self) -> str:
        """A name for the page's content, which a copy of its file shares."""
        pixels = hashlib.sha256(self.picture().tobytes()).hexdigest() if self.image and not self.words else None
        return digest(self.words, self.boxes, self.question, pixels)

    def picture(self) -> Image.Image:
        """The page in RGB, as displayed."""
        if self.image is None:
            raise ValueError(f"{self.id} has no image")
        return open_page(self.image)[0]

    def thumbnail(self, size: int) -> Image.Image:
        """The square image that a model sees, resampled as LayoutLMv3's image processor does."""
        return self.picture().resize((size, size), Image.Resampling.BILINEAR)

    def segment_boxes(self) -> list[Box]:
        """For each word, the box around its whole segment."""
        if self.segments is None:
            return self.boxes
        around: dict[int, Box] = {}
        for segment, box in zip(self.segments, self.boxes, strict=True):
            old = around.get(segment, box)
            around[segment] = (min(old[0], box[0]), min(old[1], box[1]), max(old[2], box[2]), max(old[3], box[3]))
        return [around[segment] for segment in self.segments]


def scale_box(xs: list[float], ys: list[float], width: float, height: float) -> Box:
    """The box around some corners, in any order, on a page of the given size."""

    def scale(value: float, size: float) -> int:
        return round(min(max(1000 * value / size, 0), 1000))

    return scale(min(xs), width), scale(min(ys), height), scale(max(xs), width), scale(max(ys), height)
