"""Grids of small plots, laid out in inches. Fixed margins cost far less than a layout engine does."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from docxeval.reporting import names
from docxeval.reporting.templates import colours

WIDE, HALF = 10.2, 4.9  # the page's column, and half of it
_COLOURED = ("gradient", "perturbation", "attention", "control", "other")


def text_width(labels: Iterable[str]) -> float:
    """Room for the longest label, beside an axis."""
    return 0.2 + 0.075 * max(map(len, labels), default=0)


def colour(method: str) -> str:
    family = names.family(method)
    return colours()[family if family in _COLOURED else "own"]


def grid(
    panels: int,
    columns: int,
    size: tuple[float, float],
    left: float = 0.6,
    gap: tuple[float, float] = (0.3, 0.75),
    top: float = 0.35,
    bottom: float = 0.55,
    right: float = 0.2,
) -> tuple[Figure, list[Axes]]:
    """A figure of panels. `size` is each one's height and the width that a full row of `columns` takes up."""
    full_width, height = size
    width = (full_width - left - right - gap[0] * (columns - 1)) / columns
    rows, used = math.ceil(panels / columns), min(panels, columns)
    total = left + right + used * width + (used - 1) * gap[0], top + bottom + rows * height + (rows - 1) * gap[1]
    figure = Figure(figsize=(max(total[0], min(HALF, full_width)), total[1]))
    axes = []
    for row, column in (divmod(panel, columns) for panel in range(panels)):
        x, y = left + column * (width + gap[0]), total[1] - top - height - row * (height + gap[1])
        across, up = figure.get_size_inches()
        axes.append(figure.add_axes((x / across, y / up, width / across, height / up)))
    return figure, axes


def rows_axis(axes: Axes, labels: list[str], named: bool = True) -> None:
    """One row per label, the first at the top."""
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.set_yticks(range(len(labels)) if named else [], labels if named else None)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def spans(axes: Axes, rows: ArrayLike, start: ArrayLike, end: ArrayLike, **style: Any) -> None:
    """Horizontal lines as one broken line, which makes a far smaller file than `hlines` does."""
    start, end, rows, gap = np.broadcast_arrays(start, end, rows, np.nan)
    axes.plot(np.ravel([start, end, gap], "F"), np.repeat(rows, 3), solid_capstyle="butt", **style)


def legend(figure: Figure, entries: Mapping[str, Mapping], columns: int | None = None) -> None:
    """A key along the top. Each entry has the properties of its line."""
    handles = [Line2D([], [], **style) for style in entries.values()]
    figure.legend(handles, list(entries), loc="upper left", ncols=columns or len(entries))


def swatch(fill: str, marker: str = "o") -> dict[str, Any]:
    return {"color": fill, "marker": marker, "linestyle": ""}


def family_legend(figure: Figure, methods: Iterable[str]) -> None:
    legend(figure, {names.family(method): swatch(colour(method)) for method in methods})
