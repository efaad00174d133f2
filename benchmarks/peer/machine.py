"""The machine: how fast it multiplies matrices, and how many products some work holds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.peer.work import fastest
from docxeval.backends.fused.products import Linear

SHAPES = ((2048, 384, 1536), (2048, 1536, 384), (2048, 768, 3072), (2048, 2048, 2048))  # rows, inner, columns


def product_rate() -> float:
    """The best float32 FLOP/s of our fastest route, over large products."""

    def rate(rows: int, inner: int, columns: int) -> float:
        linear = Linear(torch.randn(columns, inner), torch.zeros(columns), "float32")
        product = partial(linear, torch.randn(rows, inner))
        return 2 * rows * inner * columns / min(fastest(product) for _ in range(2))

    return max(rate(*shape) for shape in SHAPES)


class _Counter(TorchDispatchMode):
    """torch's own counter knows neither oneDNN's product nor the CPU's fused attention."""

    flop = 0

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        match function.overloadpacket.__name__:
            case "_linear_pointwise" | "mm" | "bmm":
                self.flop += 2 * result.numel() * args[0].shape[-1]
            case "addmm":
                self.flop += 2 * result.numel() * args[1].shape[-1]
            case "_scaled_dot_product_flash_attention_for_cpu":  # query, key, ...
                self.flop += 4 * args[0].numel() * args[1].shape[-2]
            case "_scaled_dot_product_flash_attention_for_cpu_backward":  # without the scores it computes again
                self.flop += 8 * args[1].numel() * args[2].shape[-2]
        return result


def count_flop(work: Callable[[], object]) -> int:
    """The products that really run, so that a pass or a layer which we skip earns nothing."""
    with _Counter() as counter:
        work()
    return counter.flop
