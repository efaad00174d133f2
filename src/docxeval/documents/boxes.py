"""Signs that a user's boxes are in another form or other units than stated."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from PIL import Image

from docxeval.common.errors import InputError
from docxeval.documents.strokes import counter, find_strokes

Size = tuple[float, float]
Numbers = Sequence[Sequence[float]]  # four for each box

THOUSAND = (1000, 1000)
VIEW = 1000  # pixels; a page is reduced to about this side before its strokes are looked for
CLEAR_LEAD = 4  # boxes; fewer may frame writing by chance
RESOLUTIONS = (72, 96, 100, 150, 200, 300, 400, 600)  # dots per inch; a PDF's points are 72


def check_form(given: Numbers, sized: bool = False) -> None:
    """Refuse a width and height in place of right and bottom, or if `sized` the reverse. Corners may be swapped."""
    x, y, third, fourth = np.array(given, float).reshape(-1, 4).T
    if len(x) > 4 and all(side[-1] > side[:-1].max() and np.isclose(side[-1], side[:-1].sum()) for side in (x, y)):
        raise InputError("The last box is the sum of the others, as in a spreadsheet's row of totals. Remove it.")
    if sized and len(x) > 1 and np.mean((third > x) & (fourth > y) & (fourth - y < y / 2)) > 0.5:
        raise InputError("The boxes' width and height seem to be their right and bottom. Name them so.")
    if not sized and len(x) and np.mean((fourth > 0) & (fourth < y / 2)) > 0.5:
        raise InputError("The boxes seem to be x, y, width and height. Give left, top, right and bottom.")


def check_on_page(rects: Numbers, size: Size, advice: str) -> None:
    """Refuse boxes that would be clipped to nothing. A stray one or two are usual."""
    corners = np.array(rects, float).reshape(-1, 2, 2)
    outside = int(((corners.min(1) > size) | (corners.max(1) < 0)).any(1).sum())
    if outside > max(2, len(rects) / 3) or outside > len(rects) / 2:
        raise InputError(f"{outside} of {len(rects)} words lie outside the page of {size[0]:g} x {size[1]:g}. {advice}")


def on_writing(rects: Numbers, image: Image.Image, sizes: Sequence[Size]) -> list[int]:
    """For each size that the page may have in the boxes' units, how many of them frame a piece of writing."""
    corners = np.array(rects, float).reshape(-1, 2, 2)
    boxes = np.hstack([corners.min(1), corners.max(1)])
    view = image.convert("L").reduce(max(min(image.size) // VIEW, 1))
    count, framed = counter(find_strokes(view)), []
    for size in sizes:
        placed = boxes * np.tile(np.divide(view.size, size), 2)
        height = placed[:, 3:] - placed[:, 1:2]
        # A word's box has strokes in its middle, and far fewer just above or just below.
        above, middle, below = (count(placed + height * [0, down, 0, down - 0.7]) for down in (-0.3, 0.35, 1))
        framed.append(int((middle > 3 * np.maximum(above, below)).sum()))
    return framed


def check_scale(rects: Numbers, image: Image.Image, size: Size) -> None:
    """Refuse boxes that are taken for the pixels of an image of this size, but fit its writing on another scale."""
    right, bottom = np.array(rects, float).reshape(-1, 2).max(0)
    scales = {low / high for low, high in combinations(RESOLUTIONS, 2)}
    others = [THOUSAND, *((size[0] * scale, size[1] * scale) for scale in sorted(scales))]
    others = [other for other in others if right <= 1.02 * other[0] and bottom <= 1.02 * other[1] and other != size]
    if not others:
        return
    own, *framed = on_writing(rects, image, [size, *others])
    likeliest = others[int(np.argmax(framed))]
    if max(framed) - own < max(CLEAR_LEAD, (0.15 if likeliest == THOUSAND else 0.3) * len(rects)):
        # Where the page does not tell, it is enough that the boxes fill 0 to 1000 of a much larger image.
        fills = len(rects) >= 20 and min(right, bottom) > 700 and others[0] == THOUSAND and min(size) > 1150
        if not fills or own - framed[0] >= CLEAR_LEAD:
            return
        likeliest = THOUSAND
    width, height = likeliest
    scale = "run from 0 to 1000" if likeliest == THOUSAND else f"be for a page of {width:.0f} x {height:.0f}"
    raise InputError(
        f"The boxes seem to {scale}, on an image of {size[0]:g} x {size[1]:g}. Give the page's width and height: "
        f"{width:.0f} and {height:.0f} if that is so, or else the image's."
    )
