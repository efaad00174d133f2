"""A page of a setting folder's gallery: a `Page` in compact JSON, and back from either format."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from docxeval.recorded.page import Check, Groups, Page, Target, Verdict

_FULL = 32767


def pack(rows: np.ndarray) -> dict[str, Any]:
    """Rows as 16-bit square roots of their share of the row's peak, so that small scores keep their digits too."""
    rows = np.nan_to_num(np.asarray(rows, float), posinf=0, neginf=0)
    peaks = np.abs(rows).max(1, initial=0)
    roots = np.sign(rows) * np.sqrt(np.abs(rows) / np.where(peaks > 0, peaks, 1)[:, None])
    codes = np.rint(roots * _FULL).astype("<i2")
    return {"peaks": [float(f"{peak:.6g}") for peak in peaks], "codes": base64.b64encode(codes.tobytes()).decode()}


def unpack(packed: Mapping[str, Any]) -> np.ndarray:
    roots = np.frombuffer(base64.b64decode(packed["codes"]), "<i2").reshape(len(packed["peaks"]), -1) / _FULL
    rows: np.ndarray = roots * np.abs(roots) * np.array(packed["peaks"])[:, None]
    return rows


def packed_arrays(page: Page, kept: Sequence[int]) -> dict[str, Any]:
    """The scores and curves of some targets."""
    by_method = {"sums": page.sums, "descending": page.descending, "ascending": page.ascending}
    packed = {name: {m: pack(rows[list(kept)]) for m, rows in own.items()} for name, own in by_method.items()}
    return {**packed, "shuffled": None if page.shuffled is None else pack(page.shuffled[list(kept)])}


def to_json(page: Page, kept: Sequence[int]) -> dict[str, Any]:
    """The page with only some of its targets. Each has its `index` among all, by which `extras` lists it."""
    window = {name: column.tolist() for name, column in asdict(page.groups).items()} | packed_arrays(page, kept)
    window |= {
        "targets": [asdict(page.targets[k]) | {"index": k} for k in kept],
        "checks": {method: [asdict(checks[k]) for k in kept] for method, checks in page.checks.items()},
        "noise": {method: np.nan_to_num(levels[list(kept)]).tolist() for method, levels in page.noise.items()},
        "extras": page.extras,
        "log_odds": page.log_odds,
        "baselines": page.baselines,
    }
    return {"id": page.id, "words": page.words, "boxes": page.boxes, "windows": [window]}


def from_json(content: Mapping[str, Any]) -> Page:
    (window,), boxes = content["windows"], [tuple(box) for box in content["boxes"]]
    stored, keys = window["targets"], [each.name for each in fields(Target)]

    def rows(name: str) -> dict[str, np.ndarray]:
        return {method: unpack(packed) for method, packed in window[name].items()}

    def kept(extra: dict[str, Any]) -> dict[str, Any]:
        return extra | {"targets": [extra["targets"][each["index"]] for each in stored]}

    return Page(
        content["id"],
        content["words"],
        boxes,
        Groups.stored(window, boxes),
        [Target(**{key: each[key] for key in keys if key in each}) for each in stored],
        rows("sums"),
        rows("descending"),
        rows("ascending"),
        unpack(window["shuffled"]) if window["shuffled"] else None,
        extras={name: kept(extra) for name, extra in window["extras"].items() if "targets" in extra},
        checks={
            method: [Check(**each | {"verdict": Verdict(each["verdict"])}) for each in checks]
            for method, checks in window.get("checks", {}).items()
        },
        noise={method: np.array(levels) for method, levels in window.get("noise", {}).items()},
        log_odds=window.get("log_odds", False),
        baselines=window.get("baselines", {}),
    )


def first_shown(targets: Sequence[Target]) -> int:
    """The first target that is not an O tag."""
    return next((k for k, target in enumerate(targets) if target.label != "O"), 0)
