"""Figures of ranks: against cost, with tests, with intervals, and how metrics agree on them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import Bbox

from docxeval.reporting import canvas, names
from docxeval.reporting.canvas import HALF, WIDE, colour
from docxeval.reporting.templates import colours


def _label_points(axes: Axes, points: Sequence[tuple[float, float]], methods: Sequence[str]) -> None:
    """Put each name at the nearest spot that covers no point or other name, with a leader line if that is far."""
    scale = 72 / axes.figure.dpi
    places = axes.transData.transform(points) * scale
    frame = Bbox(axes.bbox.get_points() * scale)
    taken = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in places]
    spots = [(side, reach, rise) for reach in (6, 16, 30) for rise in (0, 9, -9, 19, -19, 30, -30) for side in (1, -1)]
    spots.sort(key=lambda spot: np.hypot(spot[1], spot[2]))
    for point, (x, y), method in zip(points, places, methods, strict=True):
        width = 6.2 * len(names.short(method)) + 2
        boxes = [
            Bbox.from_bounds(x + reach if s > 0 else x - reach - width, y + up - 5, width, 10) for s, reach, up in spots
        ]
        faults = [box.count_overlaps(taken) + 2 * (frame.count_contains(box.corners()) < 4) for box in boxes]
        best = int(np.argmin(faults))
        taken.append(boxes[best])
        side, reach, rise = spots[best]
        leader = {"arrowstyle": "-", "color": colours()["rule"], "linewidth": 0.7, "shrinkA": 0, "shrinkB": 3}
        axes.annotate(
            names.short(method),
            point,
            (side * reach, rise),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            color=colour(method),
            arrowprops=leader if np.hypot(reach, rise) > 12 else None,
        )


def rank_against_cost(rows: pd.DataFrame, on: str) -> Figure:
    """`rows` has method, passes, and rank, low and high `on` a criterion."""
    figure, (axes,) = canvas.grid(1, 1, (HALF, 3.7), top=0.45, right=0.3)
    passes = rows["passes"].clip(lower=1)
    shades = [colour(method) for method in rows["method"]]
    axes.vlines(passes, rows["low"], rows["high"], colors=shades, alpha=0.3, linewidth=2)
    axes.scatter(passes, rows["rank"], c=shades, s=30, zorder=3)
    axes.set(xscale="log", xlim=(passes.min() / 2.5, passes.max() * 3.5), xlabel="Forward and backward passes per page")
    axes.set(ylim=(rows[["rank", "high"]].max(axis=None) + 0.7, 0.4), ylabel=f"Mean rank on {on} (1 is best)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y")
    _label_points(axes, list(zip(passes, rows["rank"], strict=True)), list(rows["method"]))
    canvas.family_legend(figure, sorted(rows["method"], key=names.family))
    return figure


def critical_difference(metric: str, ranks: pd.Series, pairs: pd.DataFrame) -> Figure:
    """A row per method, best first: its mean rank, and a bar under the methods that the tests do not tell it from.

    Each method has a bar of its own, since one that a group shares also joins the methods that it merely passes.
    """
    ranks = ranks.sort_values(kind="stable")
    methods, count, labels = list(ranks.index), len(ranks), list(map(names.short, ranks.index))
    alike = pd.DataFrame(True, methods, methods)
    for first, second in pairs.loc[pairs["differ"], ["method", "other"]].to_numpy():
        alike.loc[first, second] = alike.loc[second, first] = False
    margin, scale, step = canvas.text_width(labels), 1.25, 0.19  # inches
    size = margin + scale + 0.15 + step * count + 0.05, 0.17 * count
    figure, (axes,) = canvas.grid(1, 1, size, margin, top=max(margin, 0.5), bottom=0.45, right=0.05)
    box, inch = axes.get_position(), 1 / figure.get_figwidth()
    axes.set_position((box.x0, box.y0, scale * inch, box.height))
    bars = figure.add_axes((box.x1 - step * count * inch, box.y0, step * count * inch, box.height))

    canvas.spans(axes, range(count), 1, count, color=colours()["faint"], linewidth=0.6)
    axes.scatter(ranks, range(count), c=list(map(colour, methods)), s=20, zorder=3, clip_on=False)
    for row, rank in enumerate(ranks):
        shift, side = (5, "left") if rank < count / 2 + 0.5 else (-5, "right")
        axes.annotate(f"{rank:.1f}", (rank, row), (shift, 0), textcoords="offset points", ha=side, va="center", size=8)
    canvas.rows_axis(axes, labels)
    axes.set(xlim=(0.7, count + 0.3), xticks=[1, count], xlabel="Mean rank")
    axes.xaxis.labelpad = -4

    edges = np.diff(alike.to_numpy(int), prepend=0, append=0)
    (rows, starts), (_, ends) = np.nonzero(edges > 0), np.nonzero(edges < 0)
    canvas.spans(bars, rows, starts - 0.35, ends - 0.65, color=colours()["muted"], linewidth=4.5, gid="bars")
    bars.scatter(range(count), range(count), c=list(map(colour, methods)), s=48, edgecolors="white", zorder=3)
    canvas.rows_axis(bars, labels, named=False)
    bars.set(xlim=(-0.5, count - 0.5), xlabel="Not told apart from")
    bars.set_xticks(range(count), labels, rotation=90, color=colours()["ink"])
    bars.tick_params(axis="x", length=0, labeltop=True, labelbottom=False)
    bars.spines["bottom"].set_visible(False)
    bars.xaxis.labelpad = 12
    figure.text(0, 0.99, metric, weight="bold", va="top")
    return figure


def rank_intervals(ranks: pd.DataFrame, panels: list[str], methods: list[str], columns: int) -> Figure:
    """One panel per metric or criterion, with each method's mean rank and its interval."""
    label = names.long if columns <= 6 else names.short
    labels = list(map(label, methods))
    size = WIDE, 0.165 * len(methods) + 0.15
    figure, axes = canvas.grid(
        len(panels), columns, size, canvas.text_width(labels), (0.22, 0.68), top=0.8, bottom=0.35
    )
    shades, rows = [colour(method) for method in methods], range(len(methods))
    for index, (panel, on) in enumerate(zip(axes, panels, strict=True)):
        own = ranks[ranks["on"] == on].set_index("method").reindex(methods)
        canvas.spans(panel, rows, 1, len(methods), color=colours()["faint"], linewidth=0.6)
        for shade, kin in own.assign(row=rows, shade=shades).groupby("shade"):
            canvas.spans(panel, kin["row"], kin["low"], kin["high"], color=shade, alpha=0.4, linewidth=3)
            panel.plot(kin["rank"], kin["row"], "o", color=shade, markersize=5, markeredgewidth=0, clip_on=False)
        canvas.rows_axis(panel, labels, named=index % columns == 0)
        panel.set(xlim=(0.4, len(methods) + 0.6), xticks=sorted({1, (len(methods) + 1) // 2, len(methods)}))
        panel.set_title(on.replace(" ", "\n"), y=1)
    canvas.family_legend(figure, sorted(methods, key=names.family))
    return figure


def agreement(matrix: pd.DataFrame) -> Figure:
    """The lower triangle of a correlation matrix."""
    matrix = matrix.iloc[1:, :-1]
    side, margin = len(matrix), canvas.text_width([*matrix.index, *matrix.columns])
    size = margin + 0.1 + max(0.43 * side, 1.8), 0.3 * side + (0.5 if side < 5 else 0)
    figure, (axes,) = canvas.grid(1, 1, size, margin, top=0.05, bottom=0.75 * margin + 0.1, right=0.1)
    values = np.ma.masked_invalid(np.where(np.tri(side, dtype=bool), matrix, np.nan))
    scale = LinearSegmentedColormap.from_list("", [colours()["negative"], "#f7f6f3", colours()["positive"]])
    axes.pcolor(values, cmap=scale, vmin=-1.25, vmax=1.25, edgecolors="white", linewidth=1.5)
    for row, column in zip(*np.tril_indices(side), strict=True):
        value = matrix.iat[row, column]
        text = "–" if np.isnan(value) else f"{value:z.2f}".replace("-", "−")
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8)
    axes.set_xticks(np.arange(side) + 0.5, matrix.columns, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(side) + 0.5, matrix.index)
    axes.set(xlim=(0, side), ylim=(side, 0), frame_on=False)
    axes.tick_params(length=0)
    return figure
