"""The share of the time for which the device works."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean

import psutil

from docxeval.stages import nvidia

PERIOD = 0.25  # seconds between samples

Span = tuple[float, float]  # start and end, as time.time gives them


@dataclass
class Usage:
    samples: list[tuple[float, float]] = field(default_factory=list)  # the time, and the percentage then

    def during(self, spans: list[Span]) -> float | None:
        within = [percent for when, percent in self.samples if any(start <= when <= end for start, end in spans)]
        return fmean(within) if within else None


def percentages(uuid: str | None) -> list[float]:
    """Of that GPU, or of all the CPU's cores. A driver may not say, as for a part of a divided GPU."""
    if uuid is None:
        return [psutil.cpu_percent()]
    return [float(value) for (value,) in nvidia.query("utilization.gpu", f"--id={uuid}") if value.isdigit()]


@contextmanager
def watching(uuid: str | None) -> Iterator[Usage]:
    usage, stop = Usage(), threading.Event()

    def sample() -> None:
        while not stop.wait(PERIOD):
            usage.samples += [(time.time(), percent) for percent in percentages(uuid)]

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield usage
    finally:
        stop.set()
        thread.join()
