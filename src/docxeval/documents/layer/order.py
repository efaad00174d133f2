"""Reading order: row by row, except that columns of prose are read one after another."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import median

from docxeval.documents.layer.bidi import from_the_right, leftward_share
from docxeval.documents.lines import WORD_GAP, Rect, around, find_rows, gap, height

PROSE_ROWS, PROSE_WORDS = 3, 4  # columns with fewer rows, or fewer words to a line, are a table
NARROW_PROSE_WORDS = 2  # enough where the page also draws its columns one after another
GUTTER, LOOSEST = 0.5, 4  # in text heights: the narrowest gutter, and the widest space of a justified line

Line = list[int]  # indices of words, from the left
Row = list[Line]


def reading_order(words: Sequence[str], rects: Sequence[Rect]) -> list[Line]:
    """The lines in the order in which they are read, for words that are given in the order of drawing."""
    rows, usual = _lines_by_row(rects), leftward_share(words)
    lines: list[Line] = []
    start = 0
    while start < len(rows):
        end, spans = _shared_columns(rows, start, rects)
        columns: list[list[Row]] = [[] for _ in spans]
        for row in rows[start:end]:
            cells: dict[int, list[Line]] = {}
            for line in row:
                cells.setdefault(bisect_right(spans, rects[line[0]][0], key=lambda span: span[0]) - 1, []).append(line)
            for number, cell in cells.items():
                columns[number].append(cell)
        text = [words[index] for row in rows[start:end] for line in row for index in line]
        step = -1 if from_the_right(text, usual) else 1
        block = rows[start:end]
        if end - start >= PROSE_ROWS:
            block = _by_column(columns[::step], rects) or block
        lines += [line for row in block for line in row[::step]]
        start = end
    return lines


def _by_column(columns: list[list[Row]], rects: Sequence[Rect]) -> list[Row] | None:
    """The rows of one column after another, or None if the columns are a table."""
    final = columns[-1][-1][0][0]  # a word of the last column's last row

    def follows(row: Row) -> bool:
        """Whether it lies under the last column and was drawn after it, as a closing line does."""
        return row[0][0] > final and rects[row[0][0]][1] > rects[final][3]

    bodies = [[row for row in column if not follows(row)] for column in columns]
    words = [[index for row in body for line in row for index in line] for body in bodies]
    drawn_in_turn = all(words) and all(max(first) < min(second) for first, second in pairwise(words))
    least = NARROW_PROSE_WORDS if drawn_in_turn else PROSE_WORDS
    if any(median(sum(map(len, row)) for row in column) < least for column in columns):
        return None
    rows = [row for column in columns for row in column]
    return sorted(rows, key=follows) if drawn_in_turn else rows


def _lines_by_row(rects: Sequence[Rect]) -> list[list[Line]]:
    """Each row, cut where a gutter or a wide gap parts its words."""
    rows = find_rows(rects)
    row_of = {index: number for number, row in enumerate(rows) for index in row}
    visit = list(accumulate((row_of[index] != row_of.get(index - 1) for index in range(len(rects))), int.__add__))
    past_gutter = set(_gutters(rows, rects))
    result = []
    for number, row in enumerate(rows):
        parts = [[row[0]]]
        for left, right in pairwise(row):
            # Where the page draws another row between two neighbours, they belong to different blocks.
            if right in past_gutter or (visit[left] != visit[right] and _gap(rects[left], rects[right]) > GUTTER):
                parts.append([])
            parts[-1].append(right)
        beside = [rows[other] for other in (number - 1, number + 1) if 0 <= other < len(rows)]
        in_columns = visit[row[0]] != visit[row[-1]]
        result.append([line for part in parts for line in _cut(part, beside, rects, in_columns)])
    return result


def _gap(left: Rect, right: Rect) -> float:
    """In text heights."""
    return gap(left, right, 0) / max(height(left), height(right), 1e-6)


def _cut(words: Line, beside: list[Line], rects: Sequence[Rect], in_columns: bool) -> list[Line]:
    """Cut at wide gaps, unless they are the even spaces of a justified line, which the next row runs across."""
    gaps = [_gap(rects[left], rects[right]) for left, right in pairwise(words)]
    if gaps and WORD_GAP < max(gaps) < min(LOOSEST, 1.15 * min(gaps)):
        middles = [(rects[left][2] + rects[right][0]) / 2 for left, right in pairwise(words)]
        crossed = sum(any(_crosses(row, x, rects[words[0]], rects) for row in beside) for x in middles)
        if crossed > len(gaps) / 2 or in_columns:
            return [words]
    lines, reach = [[words[0]]], rects[words[0]]
    for index in words[1:]:
        if _gap(reach, rects[index]) > WORD_GAP:
            lines.append([])
        reach = around([reach, rects[index]]) if lines[-1] else rects[index]
        lines[-1].append(index)
    return lines


def _crosses(row: Line, x: float, near: Rect, rects: Sequence[Rect]) -> bool:
    """Whether the row is close to `near`, and has a word at x."""
    word = rects[row[max(bisect_right(row, x, key=lambda index: rects[index][0]) - 1, 0)]]
    return word[0] <= x <= word[2] and gap(word, near, 1) < height(near)


@dataclass
class _Channel:
    """A strip down the page that no word has entered so far."""

    left: float
    right: float
    words: list[int] = field(default_factory=list)  # those just to its right
    wide: int = 0  # the rows in which it is clearly more than a space between runs of several words


def _gutters(rows: list[Line], rects: Sequence[Rect]) -> Iterator[int]:
    """The words that begin a line of another column, even where the gutter is hardly wider than a space."""
    channels: list[_Channel] = []
    ended = []
    for row in rows:
        least = GUTTER * median(height(rects[index]) for index in row)
        lefts = [-float("inf"), *accumulate((rects[index][2] for index in row), max)]  # of the gap before each word
        rights = [*(rects[index][0] for index in row), float("inf")]
        spaces = [right - left for left, right in zip(lefts, rights, strict=True)]
        running, continued = [], set()
        for channel in channels:
            place = bisect_right(rights, (channel.left + channel.right) / 2)
            channel.left, channel.right = max(channel.left, lefts[place]), min(channel.right, rights[place])
            if channel.right - channel.left < least or (place in continued and 0 < place < len(row)):
                ended.append(channel)
            else:
                running.append((place, channel))
                continued.add(place)
        fresh = (place for place in range(1, len(row)) if spaces[place] >= least and place not in continued)
        running += [(place, _Channel(lefts[place], rights[place])) for place in fresh]
        for place, channel in running:
            if 0 < place < len(row):
                channel.words.append(row[place])
                others = [
                    spaces[other] for other in (place - 2, place - 1, place + 1, place + 2) if 0 < other < len(row)
                ]
                channel.wide += len(others) == 4 and spaces[place] > 1.4 * median(others)
        channels = [channel for _, channel in running]
    for channel in ended + channels:
        if channel.wide >= max(PROSE_ROWS, len(channel.words) / 2):
            yield from channel.words


def _shared_columns(rows: list[list[Line]], start: int, rects: Sequence[Rect]) -> tuple[int, list[tuple[float, float]]]:
    """Where the rows from `start` stop sharing their gutters, and the spans between those gutters."""
    columns: list[tuple[float, float]] = []
    for end in range(start, len(rows)):
        spans = [around(rects[i] for i in line)[::2] for line in rows[end]]
        if len(columns) == 1 and sum(left < columns[0][1] and right > columns[0][0] for left, right in spans) > 1:
            return end, columns  # a heading over several columns
        merged: list[tuple[float, float]] = []
        for left, right in sorted(columns + spans):
            if merged and left <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], right)
            else:
                merged.append((left, right))
        settled = end - start >= PROSE_ROWS
        if columns and (len(merged) < max(2, len(columns)) or (settled and len(merged) > len(columns))):
            return end, columns
        columns = merged
    return len(rows), columns
