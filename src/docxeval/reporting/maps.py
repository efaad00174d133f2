"""One target's maps, a row per method and a column per modality."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from docxeval.analysis.pages import featured
from docxeval.recorded.page import Page
from docxeval.reporting import canvas, names
from docxeval.reporting.gallery import first_shown
from docxeval.reporting.templates import colours

_TILE, _GUTTER = 360, 16  # pixels of the scan


def layers(page: Page, scores: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Per modality, and for whole words where they have several: (n, 4) boxes in 0..1 and their scores."""
    groups, count = page.groups, len(page.boxes)
    drawn = groups.word < count  # a question's words have no place on the page
    found = {}
    for kind in groups.kinds:
        own = groups.of(kind) & drawn
        found[kind] = groups.box[own] / 1000, scores[own]
    worded = drawn & ~groups.regions
    if len(groups[worded].kinds) > 1:
        found["whole words"] = np.array(page.boxes) / 1000, np.bincount(groups.word[worded], scores[worded], count)
    return dict(sorted(found.items(), key=lambda item: item[0] in groups[groups.regions].kinds))


def modality_maps(page: Page, scan: Path) -> Figure:
    """The paper's figure, from a gallery's page: the featured methods' size-weighted scores."""
    with Image.open(scan) as picture:
        return target_maps(page, first_shown(page.targets), featured(page.sums), picture, weighted=True)


def map_scores(page: Page) -> pd.DataFrame:
    """What `modality_maps` draws."""
    k, rows = first_shown(page.targets), []
    for method in featured(page.sums):
        for name, (boxes, scores) in layers(page, page.groups.weighted(page.sums[method][k])).items():
            rows += [(method, name, *box, score) for box, score in zip(boxes, scores, strict=True)]
    return pd.DataFrame(rows, columns=["method", "modality", "left", "top", "right", "bottom", "score"])


def target_maps(window: Page, k: int, methods: Sequence[str], picture: Image.Image, weighted: bool = False) -> Figure:
    scores = {method: window.sums[method][k] for method in methods}
    maps = {method: layers(window, window.groups.weighted(own) if weighted else own) for method, own in scores.items()}
    columns = list(next(iter(maps.values())))
    page = ImageOps.posterize(ImageOps.contain(picture.convert("L"), (_TILE, 3 * _TILE // 2)), 3)
    # All tiles are one bitmap of few greys, which compresses to little more than one tile a row.
    tile = np.pad(np.asarray(page), ((0, _GUTTER), (0, _GUTTER)), constant_values=255)
    sheet, step, extent = np.tile(tile, (len(maps), len(columns))), np.array(tile.shape[::-1]), np.array(page.size)
    inches = (canvas.WIDE - 0.4) / (5 * (_TILE + _GUTTER))
    size = 0.4 + inches * sheet.shape[1], inches * sheet.shape[0]
    figure, (axes,) = canvas.grid(1, 1, size, left=0.35, right=0.05, top=0.3, bottom=0.02)
    axes.imshow(sheet, cmap="gray", vmin=-60, vmax=224, interpolation="none")
    axes.set_axis_off()

    def add(boxes: np.ndarray, origin: np.ndarray, **style: Any) -> None:
        corners = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] * extent + origin - 0.5
        axes.add_collection(PolyCollection(list(corners), clip_on=False, **style), autolim=False)

    target = np.array(window.boxes).reshape(-1, 4)[window.targets[k].words] / 1000
    for row, (method, own) in enumerate(maps.items()):
        peak = max(np.abs(values).max(initial=0) for _, values in own.values()) or 1
        axes.text(-12, step[1] * (row + 0.5), names.long(method), rotation=90, ha="right", va="center", weight="bold")
        for column, (name, (boxes, values)) in enumerate(own.items()):
            origin, strength = step * [column, row], 0.65 * np.sqrt(np.abs(values) / peak)
            hues = np.where(values[:, None] > 0, to_rgb(colours()["positive"]), to_rgb(colours()["negative"]))
            seen = strength > 0.04
            add(boxes[seen], origin, facecolors=np.column_stack([hues, strength.round(2)])[seen], linewidths=0)
            add(np.array([[0, 0, 1, 1]]), origin, facecolors="none", edgecolors=colours()["rule"], linewidths=0.6)
            add(
                target + np.array([-1, -1, 1, 1]) * 0.008,
                origin,
                facecolors="none",
                edgecolors=colours()["ink"],
                linewidths=0.8,
            )
            if row == 0:
                axes.text(origin[0], -16, name.capitalize(), weight="bold")
    return figure
