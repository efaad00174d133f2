"""Which precision `auto` stands for, and how coarsely each one rounds."""

import logging
from functools import cache

import torch

log = logging.getLogger(__name__)

# Of a curve's range: what rounding may add to a step. bfloat16 has three bits fewer than float16.
ROUNDING = {"float32": 0.0, "float16": 1e-3, "bfloat16": 8e-3}


def resolve_precision(precision: str, device: str) -> str:
    if precision != "auto":
        return precision
    return "float16" if torch.device(device).type == "cuda" else "float32"


@cache  # so that a job says it once
def report_overflow(precision: str) -> None:
    log.warning("some passes overflow in %s; each is repeated with a wider range, which costs only time", precision)
