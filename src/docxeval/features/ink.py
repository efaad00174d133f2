"""Find what is written on a page, without reading it."""

import numpy as np
from PIL import Image
from scipy import ndimage

AREA = 2_000_000  # pixels that are looked at, at most
CONTRAST = 40  # levels of 255 by which a stroke is darker than the paper around it
SPACE = 0.55  # in text heights; a wider gap parts two words
MOST = 1500


def written(page: Image.Image, taken: np.ndarray) -> np.ndarray:
    """The (n, 4) boxes, from 0 to 1000, of dark marks of about a word's size outside some boxes of pixels.

    Rules, pictures and dirt are left out.
    """
    step = int(np.ceil((page.width * page.height / AREA) ** 0.5))
    grey = np.asarray(page.convert("L").reduce(step))
    paper = ndimage.grey_closing(grey, size=max(int(grey.size**0.5) // 50, 9))
    strokes, _ = ndimage.label(paper - grey > CONTRAST, np.ones((3, 3)))
    sizes = np.diff(_boxes(strokes).reshape(-1, 2, 2), axis=1)[:, 0]  # width and height
    letters = (sizes[:, 1] >= 5) & (sizes[:, 0] <= 8 * sizes[:, 1]) & (sizes[:, 1] <= 12 * sizes[:, 0])
    if not letters.any():
        return np.zeros((0, 4))
    # Weighted by height, so that a photograph's many specks do not decide it.
    height = np.quantile(sizes[letters, 1], 0.5, weights=sizes[letters, 1], method="inverted_cdf")
    rules = (sizes[:, 1] > 6 * height) | ((sizes[:, 0] > 4 * height) & (sizes[:, 1] < height / 2))
    ink = np.r_[False, ~rules][strokes]
    for left, top, right, bottom in taken // step:
        ink[top : bottom + 1, left : right + 1] = False
    boxes = _boxes(ndimage.label(ndimage.maximum_filter(ink, (2, int(SPACE * height) + 1)))[0] * ink)
    wide, high = (boxes[:, 2:] - boxes[:, :2]).T
    boxes = boxes[(high >= 0.6 * height) & (high <= 6 * height) & (wide >= 0.3 * height)]
    largest = np.sort(np.argsort(-(boxes[:, 2:] - boxes[:, :2]).prod(1), kind="stable")[:MOST])
    return (1000 * step * boxes[largest] / np.tile(page.size, 2)).clip(max=1000)


def _boxes(labels: np.ndarray) -> np.ndarray:
    found = [(x.start, y.start, x.stop, y.stop) for y, x in filter(None, ndimage.find_objects(labels))]
    return np.array(found, int).reshape(-1, 4)
