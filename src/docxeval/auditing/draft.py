"""An edited page, which remembers where each of its words came from."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from docxeval.auditing import painting
from docxeval.documents.document import Box, Document, scale_box

Stroke = tuple[Callable[..., Image.Image], tuple]  # a function of `painting`, and its own arguments


class Word(NamedTuple):
    text: str
    box: Box
    line: int
    sources: tuple[int, ...] = ()  # the words of the page that it stands for; none for a new one


def centre(box: Sequence[float]) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def shifted(box: Box, across: float, down: float) -> Box:
    """Moved as far as the page allows."""
    x, y = round(min(max(across, -box[0]), 1000 - box[2])), round(min(max(down, -box[1]), 1000 - box[3]))
    return box[0] + x, box[1] + y, box[2] + x, box[3] + y


def centred(box: Box, point: Sequence[float]) -> Box:
    return shifted(box, *np.subtract(point, centre(box)))


def overlap(first: Sequence[float], second: Sequence[float]) -> float:
    """The share of the smaller box that lies in the other."""
    boxes = np.array([first, second], float)
    shared = (boxes[:, 2:].min(0) - boxes[:, :2].max(0)).clip(min=0).prod()
    return float(shared / max((boxes[:, 2:] - boxes[:, :2]).prod(1).min(), 1))


@dataclass(frozen=True)
class Draft:
    """Equal drafts give equal pages. Strokes wait until a model that reads the image asks for it."""

    words: tuple[Word, ...]
    strokes: tuple[Stroke, ...] = ()

    @classmethod
    def of(cls, page: Document) -> "Draft":
        lines = page.segments or range(len(page.words))
        return cls(tuple(Word(*word, (i,)) for i, word in enumerate(zip(page.words, page.boxes, lines, strict=True))))

    def document(self, page: Document, picture: Image.Image | None) -> Document:
        """It carries nothing that is known about the page's truth."""
        if picture is not None:
            picture, paper = picture.copy(), painting.paper_of(picture)
            for stroke, arguments in self.strokes:
                picture = stroke(picture, paper, *arguments)
        texts, boxes = [word.text for word in self.words], [word.box for word in self.words]
        lines = None if page.segments is None else [word.line for word in self.words]
        return Document(page.id, texts, boxes, lines, picture, question=page.question, page=page.page)

    def painted(self, stroke: Callable[..., Image.Image], *arguments: Any) -> "Draft":
        return replace(self, strokes=(*self.strokes, (stroke, arguments)))

    def with_words(self, words: Iterable[Word]) -> "Draft":
        return replace(self, words=tuple(words))

    @property
    def _new_line(self) -> int:
        return max((word.line for word in self.words), default=-1) + 1

    def without(self, gone: Collection[int]) -> "Draft":
        """The words are absent, and their ink too."""
        if not gone:
            return self
        kept = self.with_words(word for i, word in enumerate(self.words) if i not in gone)
        return kept.painted(painting.erase, tuple(self.words[i].box for i in sorted(gone)))

    def moved(self, boxes: Mapping[int, Box]) -> "Draft":
        """Words get other boxes, and keep their place in the reading order. They leave the lines that stay behind."""
        if not boxes:
            return self
        apart, words = self._new_line, list(self.words)
        for i, box in boxes.items():
            words[i] = words[i]._replace(box=box, line=apart + words[i].line)
        return self.with_words(words).painted(
            painting.carry, tuple((self.words[i].box, boxes[i]) for i in sorted(boxes))
        )

    def reordered(self, block: Collection[int], place: int) -> "Draft":
        """Words keep their boxes, and are read after `place` of the others."""
        rest = [word for i, word in enumerate(self.words) if i not in block]
        return self.with_words([*rest[:place], *(self.words[i] for i in sorted(block)), *rest[place:]])

    def inserted(self, place: int, text: str, box: Box, spared: Collection[int] = ()) -> "Draft":
        """A new word, in the stead of any that it would cover."""
        covered = {i for i, word in enumerate(self.words) if overlap(word.box, box) > 0.5 and i not in spared}
        rest, new = self.without(covered), Word(text, box, self._new_line)
        place -= sum(i < place for i in covered)
        return rest.with_words([*rest.words[:place], new, *rest.words[place:]]).painted(painting.write, text, box)

    def warped(self, affine: painting.Affine) -> "Draft":
        a, b, c, d, e, f = affine

        def warp(box: Box) -> Box:
            corners = [(x, y) for x in box[0::2] for y in box[1::2]]
            return scale_box(
                [a * x + b * y + c for x, y in corners], [d * x + e * y + f for x, y in corners], 1000, 1000
            )

        return self.with_words(word._replace(box=warp(word.box)) for word in self.words).painted(painting.warp, affine)

    def descendants(self, words: Collection[int]) -> tuple[int, ...]:
        """What has become of some words of the page."""
        return tuple(i for i, word in enumerate(self.words) if any(source in words for source in word.sources))
