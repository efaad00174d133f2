"""Compile the element-wise steps between matrix products, which on a GPU would take as long as the products."""

import logging
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

log = logging.getLogger(__name__)

LARGE = 1 << 22  # values; below this, launching a kernel costs more than running it
WARM_UP = 2000  # large calls; a short job is over before compiling would have paid


class Compiled:
    """A function of (batch, tokens, width) tensors that is compiled once it is much used, if the compiler works."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.calls, self.failed = function, 0, False

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        from torch._dynamo import config as dynamo
        from torch._functorch import config as autograd

        autograd.donated_buffer = False  # one graph is kept for many backward passes
        dynamo.recompile_limit = 64  # each width and precision has a variant, with gradients and without
        return torch.compile(self.function, dynamic=True, fullgraph=True)

    def __call__(self, x: Tensor, *others: Any) -> Any:
        if x.is_cuda and x.numel() >= LARGE and not self.failed:
            self.calls += 1
            try:
                if self.calls > WARM_UP:
                    return self.compiled(x, *others)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # no C compiler, no Triton, or a GPU too old for it
                log.warning("compiling failed, so this runs slower: %s", error)
                self.failed = True
        return self.function(x, *others)
