"""An accelerator for BERT's post-norm family. It reads the model's own weights, and is checked against its own code."""

import copy
import math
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
        self._verified = WeakKeyDictionary[EmbeddedFeatures, Tensor]()

    def bias(self, features: EmbeddedFeatures) -> Tensor | None:
        """What the window's order and boxes add to every layer's attention scores."""
        if features not in self._biases:
            self._biases[features] = self.architecture.bias(features.boxes)
        return self._biases[features]

    def with_bias(self, features: EmbeddedFeatures, bias: Tensor) -> "FusedBackend":
        other = copy.copy(self)
        other._biases, other._verified = WeakKeyDictionary({features: bias}), WeakKeyDictionary()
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
        tokens: Tensor | None = None,
    ) -> Tensor:
        states, bias = self._states(features, parts), self.bias(features)
        if tokens is not None:
            states, bias, rows = _merged(states, rows, tokens)
        elif bias is not None and boxes is not None:
            bias = torch.cat([own for each in boxes if (own := self.architecture.bias(each)) is not None])
        return self.encoder(precision)(states, bias, rows, rule or Rule())

    def merges(self, features: EmbeddedFeatures) -> bool:
        return "image" not in features.shapes and self.bias(features) is None

    def intact(self, features: EmbeddedFeatures) -> Tensor | None:
        return self._verified.get(features)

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
        found = self._verified[features] = self.logits(features, features.split(features.x[None]), rows, "float32")[0]
        gap = float((found - expected).abs().max())
        if not gap <= TOLERANCE * max(float(expected.abs().max()), 1):
            raise FusedError(f"its logits differ from those of plain transformers by {gap:.3g}")


def _merged(states: list[Tensor], rows: Tensor, tokens: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
    """The states of some tokens, a bias by which attention counts the last for all left out, and the rows' places."""
    (count, length), whole = tokens.shape, states[0].shape[1]
    batch, order = torch.arange(count, device=tokens.device)[:, None], torch.arange(length, device=tokens.device)
    places = tokens.new_full((count, whole), length - 1).scatter_(1, tokens, order.expand(count, -1))
    bias = (order == length - 1) * math.log(whole - length + 1)
    return [state[batch, tokens] for state in states], bias.view(1, 1, 1, -1), places.gather(1, rows)
