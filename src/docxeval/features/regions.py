"""A page as a vision-language model meets it: the pixels of each word, of other writing, and of all remaining ink."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from docxeval.features.ink import written
from docxeval.features.parts import PageParts
from docxeval.recorded.page import NO_WORD, Groups

RIM = 0.1  # of a word's height; boxes from OCR and from datasets cut through the outermost strokes


class PageRegions(PageParts):
    """Three layers, of which the upper owns a pixel: words, writing that has no word, and cells of a grid.

    Words and writing are *marks*. A hidden one takes the colour of the paper around it, since on a photograph a patch
    of any other colour would itself be a mark. Units number the groups, so a word's unit is its index.
    """

    def _with_regions(self, page: Image.Image) -> Groups:
        words = Groups.of_words("image", np.arange(len(self.words)), 1, self.document.boxes)
        boxes = np.concatenate([words.box, written(page, _with_rims(page, self._pixel_boxes(page, words)))])
        units = np.arange(len(boxes))
        marks = Groups(np.full(len(units), "image"), units, np.ones_like(units), units, boxes)
        self.cores = np.array(self._pixel_boxes(page, marks), int).reshape(-1, 4)
        self.marks = _with_rims(page, self.cores)
        cells = self._inked_regions(page, self.marks.tolist())
        if not len(marks) + len(cells):  # an answer about a blank page must get its verdict too
            cells = Groups.of_grid(1, 1, 1)
        self.cells = np.array(self._pixel_boxes(page, cells), int).reshape(-1, 4)
        marks = replace(marks, word=np.where(units < len(words), units, NO_WORD))
        return Groups.joined([marks, replace(cells, unit=len(marks) + np.arange(len(cells)))])

    def _painted(self, page: Image.Image, keep: np.ndarray) -> Image.Image:
        if not keep.any():  # without even the paper's grain, all tiles are the same one
            return Image.new("RGB", page.size, self.paper)
        painted, kept, gone = page.copy(), keep[: len(self.marks)], self.cells[~keep[len(self.marks) :]]
        is_word = np.arange(len(kept)) < len(self.words)
        for box in gone.tolist():
            ImageDraw.Draw(painted).rectangle(box, self.paper)
        _restore(painted, page, self.marks[kept], gone)
        fills = _hide(painted, self.marks[~kept])
        # A rim must not nick the next word, and a kept word's box must not bring back a hidden one.
        _restore(painted, page, self.cores[kept & is_word], self.marks[~kept])
        for box, fill in zip(self.cores[~kept & is_word].tolist(), fills, strict=False):
            ImageDraw.Draw(painted).rectangle(box, fill)
        return painted


def _with_rims(page: Image.Image, corners: np.ndarray | list[list[int]]) -> np.ndarray:
    boxes = np.array(corners, int).reshape(-1, 4)
    rims = (RIM * (boxes[:, 2:] - boxes[:, :2]).min(1, keepdims=True)).astype(int)
    return (boxes + rims * [-1, -1, 1, 1]).clip(0, np.tile(page.size, 2) - 1)


def _hide(page: Image.Image, boxes: np.ndarray) -> list[tuple[int, ...]]:
    """Fill each box with the median colour of its edge, and return those colours."""
    fills = []
    for left, top, right, bottom in boxes.tolist():
        inside = np.asarray(page.crop((left, top, right + 1, bottom + 1)))
        edge = np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]])
        fills.append(tuple(np.median(edge, 0).astype(int).tolist()))
        ImageDraw.Draw(page).rectangle((left, top, right, bottom), fills[-1])
    return fills


def _restore(painted: Image.Image, page: Image.Image, boxes: np.ndarray, covered: np.ndarray) -> None:
    """Copy back those boxes that touch a covered one."""
    touching = ((boxes[:, None, :2] <= covered[:, 2:]) & (boxes[:, None, 2:] >= covered[:, :2])).all(-1).any(-1)
    for left, top, right, bottom in boxes[touching].tolist():
        painted.paste(page.crop((left, top, right + 1, bottom + 1)), (left, top))
