"""A checkpoint made ready to be run very many times: its device, precisions and batch size."""

import logging
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import torch

from docxeval.engine.encoder import Encoder
from docxeval.models.checkpoint import Checkpoint

log = logging.getLogger(__name__)

T = TypeVar("T")


def default_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def resolve_precision(precision: str, device: str) -> str:
    if precision != "auto":
        return precision
    return "float16" if torch.device(device).type == "cuda" else "float32"


@cache  # so that a job says it once
def report_overflow(precision: str) -> None:
    log.warning("some passes overflow in %s; each is repeated with a wider range, which costs only time", precision)


class Network:
    """Holds the model's encoders: `fast` for large effects and gradients, `fine` for tiny differences."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        device: str | None = None,
        precision: str = "auto",
        batch_tokens: int | None = None,
    ) -> None:
        self.checkpoint, self.architecture = checkpoint, checkpoint.architecture
        self.device = torch.device(device or default_device())
        checkpoint.model.to(self.device).eval().requires_grad_(False)
        on_gpu = self.device.type == "cuda"
        self.fast = resolve_precision(precision, str(self.device))
        self.fine = "split" if on_gpu and self.fast != "float32" else "float32"
        self.encoder = cache(lambda precision: Encoder(self.architecture, checkpoint.task.name, precision))
        # A GPU is fastest once it is full, and a CPU while the allocator reuses memory and does not map it anew.
        width = max(checkpoint.model.config.hidden_size, 192)
        self.batch_tokens = batch_tokens or (65536 if on_gpu else 768) * 768 // width

    def patiently(self, work: Callable[[], T]) -> T:
        """Do some work, again with half the batch whenever the device runs out of memory."""
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                if self.batch_tokens <= 1:
                    raise
                self.batch_tokens //= 2
                log.warning("out of memory; going on with batches of %d tokens", self.batch_tokens)
