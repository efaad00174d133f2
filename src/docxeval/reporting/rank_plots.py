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


def rank_against_cost(rows: pd.DataFrame) -> Figure:
    """`rows` has method, rank, low, high and passes."""
    figure, (axes,) = canvas.grid(1, 1, (HALF, 3.7), top=0.45, right=0.3)
    passes = rows["passes"].clip(lower=1)
    shades = [colour(method) for method in rows["method"]]
    axes.vlines(passes, rows["low"], rows["high"], colors=shades, alpha=0.3, linewidth=2)
    axes.scatter(passes, rows["rank"], c=shades, s=30, zorder=3)
    axes.set(xscale="log", xlim=(passes.min() / 2.5, passes.max() * 3.5), xlabel="Model passes per page")
    axes.set(ylim=(rows[["rank", "high"]].max(axis=None) + 0.7, 0.4), ylabel="Mean rank on faithfulness (1 is best)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y")
    _label_points(axes, list(zip(passes, rows["rank"], strict=True)), list(rows["method"]))
    canvas.family_legend(figure, sorted(rows["method"], key=names.family))
    return figure


def critical_difference(metric: str, ranks: pd.Series, pairs: pd.DataFrame) -> Figure:
    """Bars join methods that the tests do not separate. A dot marks each member, since a bar can pass over others."""
    from scikit_posthocs import critical_difference_diagram  # slow to import, and most pages have no such diagram

    ranks = ranks.rename(names.short)
    alike = pd.DataFrame(1.0, ranks.index, ranks.index)
    for first, second in pairs.loc[pairs["differ"], ["method", "other"]].map(names.short).to_numpy():
        alike.loc[first, second] = alike.loc[second, first] = 0
    figure, (axes,) = canvas.grid(1, 1, (HALF, 1))
    ink, count = colours()["ink"], len(ranks)
    drawn = critical_difference_diagram(
        ranks,
        alike,
        ax=axes,
        label_fmt_left="{label} {rank:.1f}\u00a0",
        label_fmt_right="\u00a0{rank:.1f} {label}",
        text_h_margin=0.03 * count,
        color_palette={names.short(method): colour(method) for method in {*pairs["method"], *pairs["other"]}},
        elbow_props={"linewidth": 0.7, "clip_on": False},
        marker_props={"s": 12, "clip_on": False},
        crossbar_props={
            "color": ink,
            "linewidth": 1.3,
            "marker": "o",
            "markersize": 2.6,
            "gid": "bar",
            "clip_on": False,
        },
    )
    # The library gives every bar and name a row of one height. Bars need less, and the figure grows with their number.
    first, lines = max(label.get_position()[1] for label in drawn["labels"]), (count + 1) // 2
    bars = max(0.08 * -first + 0.06, 0.4)  # inches, as below
    height = bars + 0.16 * lines
    rows, inches = [first - lines, first, first + 0.5, 0], [-height, -bars, 0.1 - bars, 0]
    for line in axes.lines:
        line.set_ydata(np.interp(np.asarray(line.get_ydata(), float), rows, inches))
    for label in drawn["labels"]:
        label.set_y(float(np.interp(label.get_position()[1], rows, inches)))
    figure.set_figheight(height + 0.55)
    axes.set_position((0.17, 0, 0.66, height / (height + 0.55)))
    axes.set(xlim=(0.9, count + 0.1), ylim=(-height, 0), xticks=range(1, count + 1, 1 + count // 8))
    axes.spines["top"].set_visible(True)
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
