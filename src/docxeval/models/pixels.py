"""How a page becomes a model's `pixel_values`, and which part of the page those show."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from docxeval.documents.document import Document

WHOLE_PAGE = (0.0, 0.0, 1000.0, 1000.0)
SNAP = 6  # thousandths of the page; the ramps that measure a view have only 256 levels


class Calibration(NamedTuple):
    black: Tensor  # (3,) what each channel holds for a black page
    white: Tensor
    view: tuple[float, ...]  # the box, from 0 to 1000 on the page, that the model's image spans


class Pixels:
    """A model's own image processor. With none, the page is made square and scaled to -1..1, as LayoutLMv3 does."""

    def __init__(self, processor: Any, square: int | None) -> None:
        self.processor, self.square = processor, square

    def __call__(self, document: Document) -> Tensor:
        """The (3, height, width) image."""
        return self._process(document.picture())

    def _process(self, page: Image.Image) -> Tensor:
        if self.square:
            page = page.resize((self.square, self.square), Image.Resampling.BILINEAR)
        if self.processor is None:
            return torch.from_numpy(np.array(page)).permute(2, 0, 1) / 127.5 - 1
        return self.processor(page, return_tensors="pt")["pixel_values"][0].float()

    @property
    def side(self) -> int:
        """The longer side of the model's image, for a square page."""
        return max(self._process(Image.new("RGB", (64, 64))).shape[1:])

    def makes_square(self) -> bool:
        """Whether a tall page is squeezed into the image, and neither cut off nor padded."""
        tall = self.calibration(lambda: (300, 600)).view
        return bool(np.allclose(tall, self.calibration(lambda: (600, 600)).view, atol=2 * SNAP))

    def calibration(self, page_size: Callable[[], tuple[int, int]]) -> Calibration:
        if self.processor is None:
            return Calibration(-torch.ones(3), torch.ones(3), WHOLE_PAGE)
        return _calibrate(self, *((self.square, self.square) if self.square else page_size()))


@lru_cache(16)
def _calibrate(pixels: Pixels, width: int, height: int) -> Calibration:
    """Processors crop, pad and normalise in many ways, so show one some test cards and read off what it did."""

    def shown(brightness: np.ndarray | float) -> Tensor:
        card = np.broadcast_to(np.round(255 * brightness), (height, width)).astype(np.uint8)
        return pixels._process(Image.fromarray(card).convert("RGB"))

    black, white = shown(0.0), shown(1.0)
    on_page = (white != black)[0].numpy()  # padding is the same for both
    row, column = (int(np.median(places)) for places in on_page.nonzero())

    def span(ramp: np.ndarray, line: tuple) -> np.ndarray:
        """Where on the page a row or column of the model's image starts and ends."""
        seen, inside = ((shown(ramp) - black) / (white - black))[0].numpy()[line], np.flatnonzero(on_page[line])
        inside = inside[len(inside) // 10 : len(inside) - len(inside) // 10]  # resampling blurs the edges
        return 1000 * np.polyval(np.polyfit((inside + 0.5) / len(seen), seen[inside], 1), [0, 1])

    left, right = span((np.arange(width) + 0.5) / width, np.s_[row, :])
    top, bottom = span((np.arange(height)[:, None] + 0.5) / height, np.s_[:, column])
    view = np.array([left, top, right, bottom])
    view = np.where(np.abs(view - WHOLE_PAGE) < SNAP, WHOLE_PAGE, view)
    return Calibration(black[:, row, column], white[:, row, column], tuple(view.tolist()))
