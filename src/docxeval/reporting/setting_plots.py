"""Figures of single settings: baselines, curves, timings, and what the models rely on."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from docxeval.analysis.cells import in_order
from docxeval.analysis.pages import LOCALITY
from docxeval.reporting import canvas, names
from docxeval.reporting.canvas import HALF, WIDE
from docxeval.reporting.templates import colours
from docxeval.settings.catalog import METHODS, MODALITIES

_DASHES = ["-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5))]


def _model_panels(rows: pd.DataFrame, column: str, styles: dict[str, dict], x: str, y: str, label: str) -> Figure:
    """One panel per model on one scale, with a line for each value of `column`."""
    models = list(rows["model"].unique())
    across = int((WIDE if len(models) > 1 else HALF) / (canvas.text_width(styles) + 0.3))
    across = min(max(across, 1), len(styles))
    top = 0.5 + 0.19 * -(-len(styles) // across)
    columns = min(len(models), 4)
    figure, axes = canvas.grid(len(models), columns, (WIDE if columns > 1 else HALF, 2.1), 0.8, top=top)
    low, high = min(rows[y].min(), 0), max(rows[y].max(), 0)
    margin = 0.06 * (high - low) or 0.01
    for index, (panel, model) in enumerate(zip(axes, models, strict=True)):
        for name, line in rows[rows["model"] == model].groupby(column):
            line = line.sort_values(x)
            panel.plot(line[x], line[y], **styles[name])
        panel.set(xlim=(0, 1), xticks=[0, 0.5, 1], xticklabels=["0", "50%", "all"], xlabel="Groups removed")
        panel.set(ylim=(low - margin, high + margin), ylabel="" if index % columns else label)
        panel.set_title(model, y=1)
        panel.yaxis.set_major_locator(MaxNLocator(5))
        panel.tick_params(labelleft=index % columns == 0)
        panel.grid(axis="y")
    canvas.legend(figure, styles, across)
    return figure


def baseline_sensitivity(sweep: pd.DataFrame, score: str) -> Figure:
    sweep = sweep.assign(line=sweep["modality"] + ": " + sweep["candidate"])
    styles = {
        line: {"color": colours()[modality], "linestyle": _DASHES[index % 4], "marker": "o", "markersize": 2.5}
        for modality in MODALITIES
        for index, line in enumerate(sweep.loc[sweep["modality"] == modality, "line"].unique())
    }
    return _model_panels(sweep, "line", styles, "fraction", "change", f"Change in {score}")


def aopc_curves(curves: pd.DataFrame) -> Figure:
    methods, styles = in_order(curves["method"], METHODS), {}
    for index, method in enumerate(methods):
        kin = sum(names.family(other) == names.family(method) for other in methods[:index])
        shade = canvas.colour(method) if kin < 4 else colours()["more_gradient"]
        styles[names.short(method)] = {"color": shade, "linestyle": _DASHES[kin % 4]}
    curves = curves.assign(line=curves["method"].map(names.short))
    return _model_panels(curves, "line", styles, "fraction", "aopc", "Mean drop beyond random")


def _rows(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    table = table.assign(setting=table["dataset"] + " / " + table["model"])
    return table, list(table["setting"].unique())


def modality_shares(shares: pd.DataFrame, methods: list[str]) -> Figure:
    """One panel per method, one stacked bar per setting."""
    shares, settings = _rows(shares)
    size = WIDE, 0.24 * len(settings) + 0.1
    figure, axes = canvas.grid(len(methods), 3, size, canvas.text_width(settings), (0.5, 0), 0.7, 0.35, 0.3)
    for index, (panel, method) in enumerate(zip(axes, methods, strict=True)):
        own = shares[shares["method"] == method].set_index("setting").reindex(settings)[list(MODALITIES)].fillna(0)
        fills = [colours()[name] for name in MODALITIES]
        for row, widths in enumerate(own.to_numpy()):
            spans = list(zip(widths.cumsum() - widths, widths, strict=True))
            panel.broken_barh(spans, (row - 0.36, 0.72), facecolors=fills, edgecolor="white", linewidth=0.6)
        canvas.rows_axis(panel, settings, named=index == 0)
        panel.set(xlim=(0, 1), xticks=[0, 0.5, 1], title=names.long(method))
        panel.xaxis.set_major_formatter(PercentFormatter(1))
    canvas.legend(figure, {name: canvas.swatch(colours()[name], "s") for name in MODALITIES})
    return figure


def locality(table: pd.DataFrame, methods: list[str]) -> Figure:
    table, settings = _rows(table)
    size = WIDE, 0.26 * len(settings) + 0.1
    figure, axes = canvas.grid(3, 3, size, canvas.text_width(settings), (0.5, 0), 0.7, 0.35, 0.3)
    styles = {method: canvas.swatch(canvas.colour(method), mark) for method, mark in zip(methods, "osD", strict=False)}
    titles = "Share in the target's column", "Share in its row", "Spread, in page sides"
    for index, (panel, measure, title) in enumerate(zip(axes, LOCALITY, titles, strict=True)):
        canvas.spans(panel, range(len(settings)), 0, 1, color=colours()["faint"], linewidth=0.6)
        for method, style in styles.items():
            own = table[table["method"] == method].set_index("setting").reindex(settings)
            panel.plot(own[measure], range(len(settings)), **style, alpha=0.85, markersize=5, clip_on=False)
        canvas.rows_axis(panel, settings, named=index == 0)
        panel.set(xlim=(0, max(1, table[measure].max())), xticks=[0, 0.5, 1], title=title)
    canvas.legend(figure, {names.long(method): style for method, style in styles.items()})
    return figure


def durations(panels: dict[str, pd.DataFrame], label: str, speedup: bool) -> Figure:
    """Each panel has a row per method or metric, and a column per series of times."""
    first = next(iter(panels.values()))
    rows, columns = list(first.index), min(len(panels), 3)
    size = WIDE if columns > 1 else HALF, 0.22 * len(rows) + 0.1
    top = 0.7 if any(panels) else 0.4
    figure, axes = canvas.grid(len(panels), columns, size, canvas.text_width(rows), (0.45, 0.9), top)
    fills = zip(first.columns, ("control", "perturbation", "gradient"), "osD", strict=False)
    styles = {series: canvas.swatch(colours()[fill], mark) for series, fill, mark in fills}
    every = np.concatenate([table.to_numpy().ravel() for table in panels.values()])
    limits = np.nanmin(every[every > 0], initial=np.nanmax(every)) / 3, np.nanmax(every) * (12 if speedup else 3)
    for index, (panel, (title, table)) in enumerate(zip(axes, panels.items(), strict=True)):
        panel.hlines(range(len(rows)), table.min(axis=1), table.max(axis=1), colors=colours()["rule"])
        for series, style in styles.items():
            panel.plot(table[series], range(len(rows)), **style, markersize=5)
        for row, (slow, fast) in enumerate(table.to_numpy()) if speedup else ():
            if slow > 0 and fast > 0:
                text = f"{names.number(slow / fast, 2 if slow > fast else 1)}×"
                panel.annotate(text, (max(slow, fast), row), (6, 0), textcoords="offset points", va="center")
        canvas.rows_axis(panel, rows, named=index % columns == 0)
        panel.set(xscale="log", xlim=limits, xlabel=label, title=title)
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_locator(NullLocator())
        panel.xaxis.set_major_locator(LogLocator(numticks=5))
    canvas.legend(figure, styles)
    return figure
