"""A checkpoint made ready to be run very many times: its backend, device, precisions and batch size."""

import logging
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from docxeval import targets
from docxeval.backends.base import Backend
from docxeval.backends.fused import FusedBackend
from docxeval.backends.fused.architectures import ARCHITECTURES
from docxeval.backends.fused.failure import FusedError
from docxeval.backends.plain import PlainBackend
from docxeval.documents.document import Document
from docxeval.engine.precision import resolve_precision
from docxeval.features.embedded import EmbeddedFeatures
from docxeval.features.inlets import Inlets, Seen
from docxeval.models.checkpoint import Checkpoint
from docxeval.models.windows import Window
from docxeval.settings.catalog import Need
from docxeval.targets.reading import Reading

log = logging.getLogger(__name__)

T = TypeVar("T")


def default_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


class Network:
    """It runs at two precisions: `fast` for large effects and gradients, and `fine` for tiny differences.

    The fused encoder runs a model where it can. Plain transformers runs all others, and takes over if it fails.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        device: str | None = None,
        precision: str = "auto",
        batch_tokens: int | None = None,
        fused: bool = True,
    ) -> None:
        self.checkpoint, self.task, self.device = checkpoint, checkpoint.task, torch.device(device or default_device())
        config = checkpoint.model.to(self.device).eval().requires_grad_(False).config.get_text_config()
        self.inlets, self.reads_words = Inlets(checkpoint), checkpoint.tokenizer is not None
        accelerated = fused and config.model_type in ARCHITECTURES
        self.backend: Backend = FusedBackend(checkpoint) if accelerated else PlainBackend(self.inlets, packed=fused)
        self.fallback: str | None = None  # why plain transformers took over
        self.fast = resolve_precision(precision, str(self.device), config)
        self._seen: list[Seen] = []  # the windows of the page that was read last
        # A GPU is fastest once it is full, and a CPU while the allocator reuses memory and does not map it anew.
        width = max(getattr(config, "hidden_size", 768), 192)
        self.batch_tokens = batch_tokens or (65536 if self.device.type == "cuda" else 768) * 768 // width

    @property
    def fine(self) -> str:
        return "float32" if self.fast == "float32" else self.backend.fine

    @property
    def how_run(self) -> dict[str, str]:
        """For the record of a run."""
        return {"backend": self.backend.name} | ({"fallback": self.fallback} if self.fallback else {})

    def offers(self, need: Need) -> bool:
        return need == "gradients" or self.backend.has_attention

    def read(self, document: Document, question: str | None = None, windows: int | None = None) -> Reading:
        """The passes that read a page also serve its `features`."""
        seen = self._seen = []

        def logits(window: Window) -> np.ndarray:
            seen.append(self.inlets.see(window))
            return seen[-1].logits.cpu().numpy()

        return targets.read(self.checkpoint, document, question, windows, logits)

    def features(self, window: Window) -> EmbeddedFeatures:
        """A window's features. On each, the fused encoder must reproduce the logits of plain transformers."""
        features = EmbeddedFeatures(self.inlets, window, next((s for s in self._seen if s.window is window), None))
        self.patiently(lambda: isinstance(self.backend, FusedBackend) and self.backend.verify(features))
        return features

    @torch.no_grad()
    def logits(
        self, features: EmbeddedFeatures, parts: Mapping[str, Tensor], precision: str, boxes: Tensor | None = None
    ) -> np.ndarray:
        """All logits of a batch of inputs, shaped for the task: (batch, 1 or tokens, classes)."""
        rows = torch.arange(len(features.logits), device=self.device).expand(len(next(iter(parts.values()))), -1)
        return self.backend.logits(features, parts, rows, precision, boxes=boxes).cpu().numpy()

    def patiently(self, work: Callable[[], T]) -> T:
        """Do some work: again with half the batch if memory runs out, and again unaccelerated if the encoder fails."""
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                if self.batch_tokens <= 1:
                    raise
                self.batch_tokens //= 2
                log.warning("out of memory; going on with batches of %d tokens", self.batch_tokens)
            except FusedError as error:
                if self.fallback:
                    raise
                self.backend, self.fallback = PlainBackend(self.inlets), str(error)
                log.warning("the fused encoder cannot run this model (%s); plain transformers takes over", error)
