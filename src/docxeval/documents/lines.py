"""Rows and lines, for sources that give only words and boxes."""

from collections.abc import Iterable, Sequence

Rect = tuple[float, float, float, float]  # left, top, right, bottom, with one unit on both axes

WORD_GAP = 1.2  # in text heights; a wider gap parts two cells or columns


def around(rects: Iterable[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def gap(a: Rect, b: Rect, axis: int) -> float:
    """The space between two rectangles across (0) or down (1) the page; negative where they overlap."""
    return max(a[axis], b[axis]) - min(a[axis + 2], b[axis + 2])


def height(rect: Rect) -> float:
    return rect[3] - rect[1]


def _level(a: Rect, b: Rect) -> bool:
    return -gap(a, b, 1) >= min(height(a), height(b)) / 2


def number_lines(rects: Sequence[Rect]) -> list[int]:
    """Each word's line, keeping the given order: a word continues a line if it lies close beside the last."""
    numbers = [0] if rects else []
    line = rects[0] if rects else (0, 0, 0, 0)
    for rect in rects[1:]:
        beside = _level(line, rect) and gap(line, rect, 0) <= WORD_GAP * max(height(line), height(rect))
        numbers.append(numbers[-1] + (not beside))
        line = around([line, rect]) if beside else rect
    return numbers


def find_rows(rects: Sequence[Rect]) -> list[list[int]]:
    """The indices of the words that are level with each other, from the top and from the left."""
    rows: list[list[int]] = []
    smallest = (0.0, 0.0, 0.0, 0.0)  # of the row's words, so that a tall word does not join the rows beside it
    for index in sorted(range(len(rects)), key=lambda i: rects[i][1] + rects[i][3]):
        if rows and _level(smallest, rects[index]):
            rows[-1].append(index)
            smallest = min(smallest, rects[index], key=height)
        else:
            rows.append([index])
            smallest = rects[index]
    return [sorted(row, key=lambda i: rects[i][0]) for row in rows]
