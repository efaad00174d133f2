"""A page's lines and blocks, from its words' boxes and order alone.

`Document.segments` is not used: on FUNSD and CORD it would give away the entities.
"""

from collections.abc import Sequence
from itertools import pairwise

from docxeval.documents.lines import Rect, around, gap, number_lines

LINE_GAP = 1.0  # in text heights; a wider gap parts two paragraphs


def structure(boxes: Sequence[Rect]) -> tuple[list[int], list[int]]:
    """Each word's line and block. Both are runs of words, numbered from 0 in order, and no line spans two blocks."""
    lines = number_lines(boxes)
    members: dict[int, list[Rect]] = {}
    for line, box in zip(lines, boxes, strict=True):
        members.setdefault(line, []).append(box)
    blocks = _number_blocks([around(words) for words in members.values()])
    return lines, [blocks[line] for line in lines]


def _number_blocks(lines: list[Rect]) -> list[int]:
    """A line continues a block if it shares a row with the last line, or lies close above or below the block."""
    numbers = [0] if lines else []
    block = lines[0] if lines else (0, 0, 0, 0)
    for last, line in pairwise(lines):
        height = min(last[3] - last[1], line[3] - line[1])
        joins = gap(last, line, 1) < 0 or (gap(block, line, 0) <= 0 and gap(block, line, 1) <= LINE_GAP * height)
        numbers.append(numbers[-1] + (not joins))
        block = around([block, line]) if joins else line
    return numbers
