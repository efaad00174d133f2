"""Which precision `auto` stands for, and how coarsely each one rounds."""

import logging
from functools import cache

import torch
from transformers import PretrainedConfig

from docxeval.backends.fused.architectures import ARCHITECTURES
from docxeval.backends.fused.products import BFLOAT16

log = logging.getLogger(__name__)

NARROWEST = 256  # a narrower model spends too little of its time on products to gain from bfloat16
# Of a curve's range: what rounding may add to a step. bfloat16 has three bits fewer than float16.
ROUNDING = {"float32": 0.0, "float16": 1e-3, "bfloat16": 8e-3}


def resolve_precision(precision: str, device: str, config: PretrainedConfig) -> str:
    """On a CPU, `auto` reduces the precision only of the families on which that was checked."""
    if precision != "auto":
        return precision
    if torch.device(device).type == "cuda":
        return "float16"
    gains = config.model_type in ARCHITECTURES and config.hidden_size >= NARROWEST
    return "bfloat16" if gains and BFLOAT16 else "float32"


@cache  # so that a job says it once
def report_overflow(precision: str) -> None:
    log.warning("some passes overflow in %s; each is repeated with a wider range, which costs only time", precision)
