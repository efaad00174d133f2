"""One target's maps, a row per method and a column per modality, drawn from the viewer's data."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from docxeval.analysis.pages import featured
from docxeval.catalog import MODALITIES
from docxeval.page import Groups
from docxeval.reporting import canvas, names, viewer
from docxeval.reporting.templates import colours

_TILE, _GUTTER = 360, 16  # pixels of the scan


def shown_target(data: Mapping[str, Any]) -> int:
    """The first target that is not an O tag."""
    return next((k for k, target in enumerate(data["windows"][0]["targets"]) if target["label"] != "O"), 0)


def layers(data: Mapping[str, Any], method: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Per modality, and for whole words: (n, 4) boxes in 0..1 and their weighted scores."""
    window = data["windows"][0]
    groups = Groups.stored(window, data["boxes"])
    scores = groups.weighted(viewer.unpack(window["sums"][method])[shown_target(data)])
    boxes = np.array(data["boxes"]).reshape(-1, 4) / 1000
    found = {}
    for name in MODALITIES[:3]:
        if groups.of(name).any():
            own = groups.of(name) & (groups.unit < len(boxes))
            found[name] = boxes, np.bincount(groups.unit[own], scores[own], len(boxes))
    found["whole words"] = boxes, np.sum([values for _, values in found.values()], 0)
    if (patches := groups.of("image")).any():
        side = math.isqrt(patches.sum())
        row, column = np.divmod(groups.unit[patches], side)
        found["image"] = np.stack([column, row, column + 1, row + 1], 1) / side, scores[patches]
    return found


def modality_maps(data: Mapping[str, Any], scan: Path) -> Figure:
    window = data["windows"][0]
    maps = {method: layers(data, method) for method in featured(window["sums"])}
    columns = list(next(iter(maps.values())))
    with Image.open(scan) as picture:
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

    target = np.array(data["boxes"]).reshape(-1, 4)[window["targets"][shown_target(data)]["words"]] / 1000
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
