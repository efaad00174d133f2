"""A table's cells, and its LaTeX, cut into blocks that fit the text of an A4 article."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

WIDTH, HEIGHT = 345, 480  # points; the article class sets 345 by 598
GAP, LINE = 6, 9.5  # between columns, and between lines of \footnotesize
WIDEST, LONGEST_WORD = 110, 20  # a column's points before its text wraps; a word's letters before it may break

_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "×": r"$\times$", "–": "--"}
    | {"−": "$-$", "†": r"$\dagger$", "·": r"$\cdot$", "\u00a0": "~"}
    | {chr(code): " " for code in range(32)}
)


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # a smaller second line, such as an interval
    flag: str = ""  # a third line, for a warning
    shade: float | None = None  # 0..1
    strong: bool = False


def _width(text: str) -> float:
    """At least the points that text takes in 8 pt Computer Modern, even in bold."""

    def letter(char: str) -> float:
        if char in "mwMW%@&×−<>" or unicodedata.east_asian_width(char) in "WF":
            return 10.2 if char in "MW" else 8.3
        return (
            3.4 if char in " .,:;'ijl-" else 7.8 if char.isupper() or char in "+=#" else 4.95 if char.isdigit() else 5.5
        )

    return sum(map(letter, text))


def _words(text: str) -> list[list[str]]:
    """Each word, in the pieces between which a line may break."""
    return [re.findall(f".{{1,{LONGEST_WORD}}}", word, re.DOTALL) for word in re.split(r"[ \t\r\n]", text) if word]


def _lines(cell: Cell) -> list[str]:
    return [cell.text, *filter(None, [*cell.note.split("\n"), cell.flag])]


def _column_width(head: Cell, body: Sequence[Cell]) -> int:
    whole = max((_width(line) for cell in body for line in _lines(cell)), default=0)
    pieces = [piece for cell in (head, *body) for line in _lines(cell) for word in _words(line) for piece in word]
    return int(max([min(whole, WIDEST), *map(_width, pieces)])) + 1


def _entry(cell: Cell, words: bool) -> str:
    first, *small = (
        " ".join(r"\allowbreak{}".join(piece.translate(_LATEX) for piece in word) for word in _words(line))
        for line in _lines(cell)
    )
    lines = [rf"\textbf{{{first}}}" if cell.strong else first, *(rf"{{\scriptsize {line}}}" for line in small)]
    return (r"\raggedright " if words else r"\raggedleft ") + r"\par ".join(lines)


def _runs(sizes: Sequence[float], room: float) -> Iterator[list[int]]:
    """Indices in order, in runs whose sizes fit the room."""
    run: list[int] = []
    for index, size in enumerate(sizes):
        if run and size + sum(sizes[other] for other in run) > room:
            yield run
            run = []
        run.append(index)
    yield run


def latex_text(title: str, header: Sequence[str], rows: Sequence[Sequence[Cell]], labels: int = 1) -> str:
    """Tabulars for the booktabs package. Each repeats the header and the first column."""
    head = list(map(Cell, header))
    widths = [_column_width(head[c], [row[c] for row in rows]) for c in range(len(head))]
    blocks = []
    for others in _runs([GAP + width for width in widths[1:]], WIDTH - widths[0]):
        columns = [0, *(1 + other for other in others)]
        heights = [
            LINE * max(sum(np.ceil(_width(line) / widths[c]) or 1 for line in _lines(row[c])) for c in columns)
            for row in rows
        ]
        for run in _runs(heights, HEIGHT):
            top, *body = (
                " & ".join(_entry(row[c], c < labels) for c in columns) + r" \tabularnewline"
                for row in [head, *(rows[r] for r in run)]
            )
            layout = "".join(f"p{{{widths[c]}pt}}" for c in columns)
            start = rf"\noindent\begin{{tabular}}{{@{{}}{layout}@{{}}}}"
            blocks += [start, r"\toprule", top, r"\midrule", *body, r"\bottomrule", r"\end{tabular}\par\medskip"]
    opening = rf"\begingroup\fontsize{{8}}{{{LINE}}}\selectfont\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}"
    return "\n".join([f"% {' '.join(title.split())}", opening, *blocks, r"\endgroup", ""])
