"""Lines and reading order, for sources that give only words and boxes."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from statistics import median

Rect = tuple[float, float, float, float]  # left, top, right, bottom, with one unit on both axes

WORD_GAP = 1.2  # in text heights; a wider gap parts two cells or columns
PROSE_ROWS, PROSE_WORDS = 3, 4  # columns with fewer rows, or fewer words to a line, are a table


def around(rects: Iterable[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def gap(a: Rect, b: Rect, axis: int) -> float:
    """The space between two rectangles across (0) or down (1) the page; negative where they overlap."""
    return max(a[axis], b[axis]) - min(a[axis + 2], b[axis + 2])


def _height(rect: Rect) -> float:
    return rect[3] - rect[1]


def _level(a: Rect, b: Rect) -> bool:
    return -gap(a, b, 1) >= min(_height(a), _height(b)) / 2


def number_lines(rects: Sequence[Rect]) -> list[int]:
    """Each word's line, keeping the given order: a word continues a line if it lies close beside the last."""
    numbers = [0] if rects else []
    line = rects[0] if rects else (0, 0, 0, 0)
    for rect in rects[1:]:
        beside = _level(line, rect) and gap(line, rect, 0) <= WORD_GAP * max(_height(line), _height(rect))
        numbers.append(numbers[-1] + (not beside))
        line = around([line, rect]) if beside else rect
    return numbers


def reading_order(words: Sequence[str], rects: Sequence[Rect]) -> list[list[int]]:
    """The lines, as indices of words: row by row, except that columns of prose are read one after another."""
    rows = [_cut(row, rects) for row in _rows(rects)]
    lines: list[list[int]] = []
    start = 0
    while start < len(rows):
        end, columns = _shared_columns(rows, start, rects)
        block = [line for row in rows[start:end] for line in row]
        by_column: list[list[list[int]]] = [[] for _ in columns]
        for line in block:
            by_column[bisect_right(columns, rects[line[0]][0], key=lambda column: column[0]) - 1].append(line)
        prose = end - start >= PROSE_ROWS and all(median(map(len, column)) >= PROSE_WORDS for column in by_column)
        lines += [line for column in by_column for line in column] if prose else block
        start = end
    return [line[::-1] if _right_to_left("".join(words[i] for i in line)) else line for line in lines]


def _rows(rects: Sequence[Rect]) -> list[list[int]]:
    rows: list[list[int]] = []
    smallest = (0.0, 0.0, 0.0, 0.0)  # of the row's words, so that a tall word does not join the rows beside it
    for index in sorted(range(len(rects)), key=lambda i: rects[i][1] + rects[i][3]):
        if rows and _level(smallest, rects[index]):
            rows[-1].append(index)
            smallest = min(smallest, rects[index], key=_height)
        else:
            rows.append([index])
            smallest = rects[index]
    return [sorted(row, key=lambda i: rects[i][0]) for row in rows]


def _cut(row: list[int], rects: Sequence[Rect]) -> list[list[int]]:
    lines: dict[int, list[int]] = {}
    for index, number in zip(row, number_lines([rects[i] for i in row]), strict=True):
        lines.setdefault(number, []).append(index)
    return list(lines.values())


def _shared_columns(
    rows: list[list[list[int]]], start: int, rects: Sequence[Rect]
) -> tuple[int, list[tuple[float, float]]]:
    """Where the rows from `start` stop sharing their gutters, and the spans between those gutters."""
    columns: list[tuple[float, float]] = []
    for end in range(start, len(rows)):
        merged: list[tuple[float, float]] = []
        for left, right in sorted(columns + [around(rects[i] for i in line)[::2] for line in rows[end]]):
            if merged and left <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], right)
            else:
                merged.append((left, right))
        settled = end - start >= PROSE_ROWS
        if columns and (len(merged) < max(2, len(columns)) or (settled and len(merged) > len(columns))):
            return end, columns
        columns = merged
    return len(rows), columns


def _right_to_left(text: str) -> bool:
    kinds = [unicodedata.bidirectional(letter) for letter in text]
    return kinds.count("R") + kinds.count("AL") > kinds.count("L")
