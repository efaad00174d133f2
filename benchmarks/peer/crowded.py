"""`docxeval explain` beside busy programs. In its row, `ours_s` is that time and `peer_s` the time without them."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from benchmarks.peer.rows import Row, timing
from docxeval.common.files import WORKFLOW

PAGE = WORKFLOW / "docs/examples/invoice.pdf"
CORES = 2  # the command and as many busy programs share them, however many the machine has


def _seconds(model: str, busy: int) -> float:
    """With a user's defaults: no setting of threads, and the CPU."""
    usual = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "OPENBLAS_"))}
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:CORES]))
    python = ["taskset", "--cpu-list", cores, sys.executable, "-c"]
    with ExitStack() as stack, TemporaryDirectory() as out:
        for _ in range(busy):
            stack.callback(stack.enter_context(subprocess.Popen([*python, "while True: pass"])).kill)
        command = [*python, "from docxeval.cli import main; main()", "explain", model, PAGE, "--device", "cpu"]
        start = time.perf_counter()
        subprocess.run([*command, "--out", out], env=usual, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


def explain_beside_busy(model: str) -> Iterator[Row]:
    crowded, idle = _seconds(model, CORES), _seconds(model, 0)  # in this order, so that a cold disk cannot flatter it
    yield timing("explain_beside_busy", crowded, idle, page=PAGE.name, threads=CORES, clock="wall")
