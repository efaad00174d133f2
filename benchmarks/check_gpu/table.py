"""Run each check, whichever others fail, and print the results."""

import os
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import torch

from benchmarks.check_gpu.busy import Usage, watching
from benchmarks.check_gpu.steps import Check, Failed, Row
from docxeval.stages.devices import device_name

ON_A_CPU = (
    "No GPU was used. This ran on the CPU with a tiny model, so it checks the installation and says nothing of a GPU."
)


def attempt(name: str, step: Callable[[], list[Row]]) -> list[Row]:
    """The step's rows, of which the first gets its time."""
    print(f"Checking: {name}", file=sys.stderr, flush=True)
    start = time.time()
    try:
        rows = step()
    except Exception as error:
        if not isinstance(error, Failed):
            traceback.print_exc()
        rows = [Row(name, f"FAILED: {error}".splitlines()[0], failed=True)]
    rows[0].spans = [(start, time.time())]
    return rows


def render(rows: list[Row], usage: Usage) -> str:
    cells = [["check", "seconds", "estimated", "busy", "result"]]
    for row in rows:
        seconds, busy = sum(end - start for start, end in row.spans), usage.during(row.spans)
        estimated = "" if row.estimated is None else f"{row.estimated:.0f}"
        cells.append([row.name, f"{seconds:.0f}", estimated, "" if busy is None else f"{busy:.0f}%", row.result])
    first, *widths, _ = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, numbers, widths), result]) for name, *numbers, result in cells
    )


def run_checks(check: Check) -> list[Row]:
    rows = attempt("GPU tests", check.tests)
    rows += attempt("workflow", check.workflow)
    if not rows[-1].failed:  # these read its model and its times
        rows += attempt("float16 against float32", check.float16)
        rows += attempt("estimate of that run", check.stages)
    rows += attempt("against the authors' library", check.against_peer)
    return rows + attempt("estimate of a long run", check.long_run)


def run_all(folder: Path, start: float, peer: Path | None = None) -> bool:
    """Whether every check passed."""
    on_gpu = torch.cuda.is_available()
    uuid = f"GPU-{torch.cuda.get_device_properties(0).uuid}" if on_gpu else None
    with watching(uuid) as usage:
        rows = run_checks(Check(folder, on_gpu, cores=min(os.cpu_count() or 1, 4) if on_gpu else 1, peer=peer))
    passed = not any(row.failed for row in rows)
    verdict = "every check passed" if passed else "FAILED"
    rows.append(Row("all", verdict, [(start, time.time())]))
    print(f"\n{device_name('cuda' if on_gpu else 'cpu')}; torch {torch.__version__}\n\n{render(rows, usage)}\n")
    print(f"The logs and the report are in {folder}.", *[ON_A_CPU] * (not on_gpu), sep="\n")
    return passed
