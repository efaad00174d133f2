"""Where an image has pen strokes, which is enough to tell writing from blank paper or a solid bar."""

from collections.abc import Callable

import numpy as np
from PIL import Image

EDGE = 24  # of 255; the least step in brightness at a pen stroke of a scan


def find_strokes(image: Image.Image, sideways: bool = False) -> np.ndarray:
    """A mask of the edges that cross a line of writing. The long sides of a bar or a table's rule run along it."""
    grey, axis = np.asarray(image.convert("L")).astype(np.int16), int(not sideways)
    return np.abs(np.roll(grey, 1, axis) - np.roll(grey, -1, axis)) >= EDGE


def counter(mask: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function that counts the set pixels in each of many rectangles, from a summed-area table."""
    table = np.zeros((mask.shape[0] + 1, mask.shape[1] + 1), np.int32)
    np.cumsum(mask, 1, out=table[1:, 1:])
    np.cumsum(table, 0, out=table)

    def count(rects: np.ndarray) -> np.ndarray:
        outwards = np.hstack([np.floor(rects[:, :2]), np.ceil(rects[:, 2:])])
        left, top, right, bottom = whole_pixels(outwards, mask.shape[::-1]).T
        return table[bottom, right] - table[top, right] - table[bottom, left] + table[top, left]

    return count


def whole_pixels(rects: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Rectangles rounded to pixels, and clipped to an image of the given width and height."""
    return np.nan_to_num(rects).clip(0, [*size, *size]).round().astype(int)
