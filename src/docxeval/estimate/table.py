"""An estimate as text."""

from collections.abc import Callable, Iterable

import numpy as np

from docxeval.estimate.setting import GB, Cost
from docxeval.estimate.study import STAGES, Estimate

HOUR = 3600


def _number(value: float) -> str:
    return str(np.format_float_positional(round(value, 4), 3, fractional=False, trim="-")) if value else "-"


def _duration(seconds: float) -> str:
    return f"{_number(seconds / HOUR)} hours" + (f" ({_number(seconds / 60)} minutes)" if seconds < HOUR else "")


def _sum(estimate: Estimate, datasets: Iterable[str] | None = None, stages: Iterable[str] = STAGES) -> Cost:
    chosen = (
        cost
        for (dataset, stage), cost in estimate.costs.items()
        if stage in stages and (datasets is None or dataset in datasets)
    )
    return sum(chosen, Cost())


def _table(estimate: Estimate, title: str, last: str, value: Callable[[Cost], float]) -> str:
    columns = {stage: (stage,) for stage in STAGES if value(_sum(estimate, stages=[stage]))} | {last: STAGES}
    rows: dict[str, list[str] | None] = {dataset: [dataset] for dataset, _ in estimate.costs}
    cells = [[title, *columns]]
    for name, datasets in (rows | {last: None}).items():
        cells.append([name, *(_number(value(_sum(estimate, datasets, stages))) for stages in columns.values())])
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in cells)


def render(estimate: Estimate) -> str:
    total, training, ocr = (_sum(estimate, stages=stages).seconds for stages in (STAGES, ["finetune"], ["ocr"]))
    summary = [
        f"Total: {_duration(total)}",
        f"Total without fine-tuning and OCR: {_duration(total - training - ocr)}",
        f"Fine-tuning is counted to its last epoch; the earliest stop takes {_duration(estimate.shortest_training)}.",
        f"From the data to the report, with one device and {estimate.cores} cores: {_duration(estimate.elapsed)}",
        "That spreads OCR and prepare over the cores. All other times are for one job at a time, with no overlap "
        "between stages and no gain from jobs that share a GPU. Downloads are not timed.",
    ]
    parts = [
        f"Device: {estimate.device}.",
        _table(estimate, "hours", "total", lambda cost: cost.seconds / HOUR),
        _table(estimate, "peak memory, GB", "most", lambda cost: cost.memory / GB),
        _table(estimate, "disk, GB", "total", lambda cost: cost.disk / GB),
        "\n".join(summary + estimate.notes),
    ]
    return "\n\n".join(parts)
