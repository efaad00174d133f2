"""Derive the timings of `docxeval estimate --timings h100` from what has been measured on GPUs.

    python -m benchmarks.derive_timings

On an H100, `docxeval estimate --config preset=paper --record FILE` gives better ones directly.
"""

from dataclasses import replace

import pandas as pd
from scipy.optimize import brentq

from benchmarks.gpu import PAGES, PAPER, TARGETS
from docxeval.engine.cost import Shape
from docxeval.estimate.replica import modalities
from docxeval.estimate.speed import Speed
from docxeval.estimate.study import estimate
from docxeval.estimate.timings import RECORDED, Timings
from docxeval.stages.plan import Plan

NOTE = (
    "These timings are derived. Passes were timed on an H200 and are scaled to totals from an H100. The work around "
    "them, and the memory, were measured on a CPU."
)
PASSES = (
    pd.read_csv("results/benchmarks_gpu.csv").set_index(["model", "task", "case"]).sort_index()["ms_per_target"] / 1000
)
# What an H100 gave, under the one protocol and the 14 methods that there were: two estimates and a run.
THEN = {
    "preset": "paper",
    "protocols": ["corrected"],
    "methods": PAPER.methods[:14],
    "context_steps": 0,
    "label_targets": 0,
    "timings": False,
}
TRAINING, EXPLAINING = 103 * 3600, 141 * 3600
RUN, RUN_SECONDS = {"datasets": ["funsd"], "models": ["bert"], "max_targets": 4, "samples": {"ser": {"maps": 6}}}, 108
START_UP = 15  # seconds; a guess, at three times an idle CPU's


def on_h200(model: str, task: str) -> tuple[int, dict[str, float]]:
    """The tokens of the page that `benchmarks.gpu` times, and the seconds of each kind of pass on it."""
    (single, double), targets = PAGES[task], TARGETS if task == "ser" else 1
    shape = Shape(modalities(PAPER.model_settings[model].architecture), single + 2 * double, 0, targets, 224)
    seconds = PASSES[model, task]
    fast = seconds["curves"] / (2 * (PAPER.probes.curve_steps - 1))
    fine = seconds["occlusion"] * targets / shape.sliding_windows(8, 16)
    gradient = seconds["integrated_gradients"] * targets / (200 * (1 + targets))
    kinds = {"curve": fast, "fast": fast, "fine": fine, "check": fine, "float32": 3 * fine, "gradient": gradient}
    return shape.tokens, kinds | {"call": 20 * gradient, "features": 20 * gradient, "update": 0}


def scaled(cpu: Timings, passes: float, training: float) -> Timings:
    """A window that is shorter than the shorter page costs as much as half of that page, at least."""
    speeds: dict[str, Speed] = {}
    for model, (key, speed) in zip(PAPER.models, cpu.speeds.items(), strict=True):
        (short, few), (long, many) = (on_h200(model, task) for task in PAGES)
        rows = [{kind: seconds / 2 for kind, seconds in few.items()}, few, many]
        seconds = [
            speed.seconds[0]
            | {kind: passes * each for kind, each in row.items()}
            | dict.fromkeys(("train", "score"), training * row["gradient"])
            for row in rows
        ]
        speeds[key] = replace(speed, tokens=[short // 3, short, long], seconds=seconds, batch_tokens=65536)
    about = {"device": "NVIDIA H100", "on_gpu": True, "start_up": START_UP, "note": NOTE}
    return cpu.model_copy(update=about | {"speeds": speeds})


def seconds(timings: Timings, stages: set[str], **changes: object) -> float:
    costs = estimate(Plan(THEN | changes), timings, 16).costs
    return sum(cost.seconds for (_, stage), cost in costs.items() if stage in stages)


def main() -> None:
    cpu = Timings.measure(PAPER, dict.fromkeys(PAPER.models, (256,)), compiled=False)
    explaining = {"attribute", "evaluate"}
    training = brentq(lambda x: seconds(scaled(cpu, 1, x), {"finetune"}) - TRAINING, 0.1, 100, rtol=0.01)
    passes = [
        brentq(lambda x: seconds(scaled(cpu, x, 1), {"sweep", *explaining}) - EXPLAINING, 0.1, 100, rtol=0.01),
        brentq(lambda x: seconds(scaled(cpu, x, 1), explaining, **RUN) - RUN_SECONDS, 0.01, 100, rtol=0.01),
    ]
    print(f"A training step is {training:.2f} gradient passes. The two totals scale passes by {passes}.")
    scaled(cpu, max(passes), training).save(RECORDED / "h100.json")


if __name__ == "__main__":
    main()
