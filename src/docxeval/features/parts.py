"""The page itself as features: each word, and the regions that hold other ink. Removing them gives another page."""

from itertools import compress

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from docxeval.documents.document import Document
from docxeval.features.base import Features, slide
from docxeval.recorded.page import Groups

REGIONS = 12  # along the page's longer side; they are about square
INK = 16  # levels of 255 by which ink differs from the paper, in any colour
SPECK = 0.001  # of a region; less ink than this is dirt
MARGIN = 1  # pixels around a word's box, where its strokes fade out


class PageParts(Features):
    """A removed word is absent from `words`, and its box takes the paper's colour. So does a removed region's ink."""

    def __init__(self, document: Document, with_regions: bool = True) -> None:
        self.document, self.words = document, document.words
        self.groups = Groups.of_words("text", np.arange(len(self.words)), 1, document.boxes)
        self.page = document.picture() if document.image is not None else None
        if self.page is not None:
            self.paper = tuple(np.median(np.asarray(self.page.reduce(4)), (0, 1)).astype(int).tolist())
            self.groups = self._with_regions(self.page) if with_regions else self.groups
        self.group_of_atom, self.atom_width = (
            torch.arange(len(self.groups)),
            torch.ones(len(self.groups), dtype=torch.long),
        )

    def _with_regions(self, page: Image.Image) -> Groups:
        return Groups.joined([self.groups, self._inked_regions(page, self._pixel_boxes(page, self.groups))])

    def _pixel_boxes(self, page: Image.Image, groups: Groups) -> list[list[int]]:
        """With both corners inside, as Pillow draws them."""
        boxes = groups.box * np.tile(page.size, 2) / 1000
        around = np.c_[np.floor(boxes[:, :2]) - MARGIN, np.ceil(boxes[:, 2:]) - 1 + MARGIN]
        tiled = np.c_[boxes[:, :2].round(), np.maximum(boxes[:, 2:].round() - 1, boxes[:, :2].round())]
        around[groups.regions] = tiled[groups.regions]
        return around.astype(int).tolist()

    def _inked_regions(self, page: Image.Image, taken: list[list[int]]) -> Groups:
        """The cells of a grid that hold ink outside some boxes."""
        bare = page.copy()
        for box in taken:
            ImageDraw.Draw(bare).rectangle(box, self.paper)
        ink = (np.abs(np.asarray(bare, np.int16) - self.paper) > INK).any(-1)
        columns, rows = (max(round(REGIONS * side / max(page.size)), 1) for side in page.size)
        grid = Groups.of_grid(rows, columns, 1)
        cells = (ink[top : bottom + 1, left : right + 1] for left, top, right, bottom in self._pixel_boxes(page, grid))
        return grid[np.array([cell.sum() > SPECK * cell.size for cell in cells])]

    def sliding_windows(self, tokens: int, pixels: int) -> list[Tensor]:
        """A region is larger than a window of pixels, so each is a window of its own."""
        words, regions = len(self.words), int(self.groups.regions.sum())
        return [slide(count, size) for count, size in ((words, tokens), (regions, 1)) if count]

    def without(self, keep: np.ndarray) -> Document:
        """The page under an (N,) mask. It carries nothing that is known about the page's truth."""
        source, kept = self.document, keep[: len(self.words)].tolist()
        return Document(
            source.id,
            list(compress(source.words, kept)),
            list(compress(source.boxes, kept)),
            segments=source.segments and list(compress(source.segments, kept)),
            image=self.page and self._painted(self.page, keep),
            question=source.question,
            page=source.page,
        )

    def _painted(self, page: Image.Image, keep: np.ndarray) -> Image.Image:
        painted, regions = page.copy(), self.groups.regions
        pen = ImageDraw.Draw(painted)
        for box in self._pixel_boxes(page, self.groups[regions & ~keep]):
            pen.rectangle(box, self.paper)
        for left, top, right, bottom in self._pixel_boxes(page, self.groups[~regions & keep & (regions & ~keep).any()]):
            painted.paste(page.crop((left, top, right + 1, bottom + 1)), (left, top))
        for box in self._pixel_boxes(page, self.groups[~regions & ~keep]):
            pen.rectangle(box, self.paper)
        return painted
