"""An accelerator for BERT's post-norm family. It reads the model's own weights, and is checked against its own code."""

import copy
from collections.abc import Mapping
from functools import cache
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from docxeval.backends.base import Backend
from docxeval.backends.fused.architectures import ARCHITECTURES
from docxeval.backends.fused.encoder import Encoder
from docxeval.backends.fused.failure import FusedError, own_faults
from docxeval.backends.rules import Rule
from docxeval.features.embedded import EmbeddedFeatures
from docxeval.models.checkpoint import Checkpoint

TOLERANCE = 2e-3  # of the largest logit; on a GPU, transformers convolves image patches in TF32


class FusedBackend(Backend):
    name, has_attention = "fused", True

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.architecture = architecture = ARCHITECTURES[checkpoint.model.config.model_type](checkpoint.model)
        self.fine = "split" if checkpoint.model.device.type == "cuda" else "float32"
        self.encoder = cache(lambda precision: Encoder(architecture, checkpoint.task.name, precision))
        self._biases = WeakKeyDictionary[EmbeddedFeatures, Tensor | None]()

    def bias(self, features: EmbeddedFeatures) -> Tensor | None:
        """What the window's order and boxes add to every layer's attention scores."""
        if features not in self._biases:
            self._biases[features] = self.architecture.bias(features.boxes)
        return self._biases[features]

    def with_bias(self, features: EmbeddedFeatures, bias: Tensor) -> "FusedBackend":
        other = copy.copy(self)
        other._biases = WeakKeyDictionary({features: bias})
        return other

    def _states(self, features: EmbeddedFeatures, parts: Mapping[str, Tensor]) -> list[Tensor]:
        return self.architecture.enter(features.complete(parts), features.types)

    @own_faults()
    def logits(
        self,
        features: EmbeddedFeatures,
        parts: Mapping[str, Tensor],
        rows: Tensor,
        precision: str,
        rule: Rule | None = None,
        boxes: Tensor | None = None,
    ) -> Tensor:
        bias = self.bias(features)
        if bias is not None and boxes is not None:
            bias = torch.cat([own for each in boxes if (own := self.architecture.bias(each)) is not None])
        return self.encoder(precision)(self._states(features, parts), bias, rows, rule or Rule())

    def pooling(self, features: EmbeddedFeatures) -> Tensor:
        return (torch.arange(features.length, device=features.device) == 0).double()

    @own_faults()
    def attention(
        self, features: EmbeddedFeatures, parts: Mapping[str, Tensor], rows: Tensor, precision: str
    ) -> list[Tensor]:
        maps: list[Tensor] = []
        self.encoder(precision)(self._states(features, parts), self.bias(features), rows[None], Rule(), maps)
        return [layer[0] for layer in maps]

    @torch.no_grad()
    def verify(self, features: EmbeddedFeatures) -> None:
        """Raise a FusedError unless the window's logits are those of a plain call."""
        expected, rows = features.logits, torch.arange(len(features.logits), device=features.device)[None]
        gap = float(
            (self.logits(features, features.split(features.x[None]), rows, "float32")[0] - expected).abs().max()
        )
        if not gap <= TOLERANCE * max(float(expected.abs().max()), 1):
            raise FusedError(f"its logits differ from those of plain transformers by {gap:.3g}")
