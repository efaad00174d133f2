"""How gradients pass through element-wise activations. Every activation of a forward pass goes through a rule."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from docxeval.backends.compiling import Compiled

Activation = Callable[[Tensor], Tensor]

FLAT = 1e-4  # over a shorter chord, rounding would outweigh what the gradient gets wrong


class Rule:
    """The true gradient. With `modules`, a rule applies only to activations that are modules of those classes."""

    def __init__(self, modules: tuple[type, ...] | None = None) -> None:
        self.modules = modules

    def at(self, activation: object) -> "Rule":
        return self if self.modules is None or isinstance(activation, self.modules) else Rule()

    def feed_forward(self, activation: Activation, z: Tensor) -> Tensor:
        return activation(z)

    def head(self, activation: Activation, z: Tensor) -> Tensor:
        return activation(z)


class Guided(Rule):
    """Only positive gradients reach the input of a feed-forward activation."""

    def feed_forward(self, activation: Activation, z: Tensor) -> Tensor:
        if z.requires_grad:
            z.register_hook(torch.relu)
        return activation(z)

    def head(self, activation: Activation, z: Tensor) -> Tensor:
        """Modules that are named are guided wherever they are."""
        return self.feed_forward(activation, z) if self.modules else activation(z)


class Rescale(Rule):
    """DeepLIFT: the slope of the chord from the reference's value to the input's.

    A pass without gradients records the reference, and the pass with gradients that follows uses it up.
    """

    def __init__(self, modules: tuple[type, ...] | None = None) -> None:
        super().__init__(modules)
        self.references: list[Tensor] = []

    def feed_forward(self, activation: Activation, z: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            self.references.append(z)
            return activation(z)
        return _WithSlope.apply(z, *_chord(z.detach(), self.references.pop(0), activation))

    head = feed_forward


@Compiled
def _chord(z: Tensor, reference: Tensor, activation: Activation) -> tuple[Tensor, Tensor]:
    """The activation at z, and the slope from the reference to there."""
    here, there = z.float(), reference.float()
    output, backward, *_ = torch.func.vjp(activation, here)
    run, (tangent,) = here - there, backward(torch.ones_like(output))
    slope = torch.where(run.abs() < FLAT, tangent, (output - activation(there)) / run)
    return output.to(z.dtype), slope.to(z.dtype)


class _WithSlope(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, z: Tensor, output: Tensor, slope: Tensor) -> Tensor:
        context.save_for_backward(slope)
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return gradients[0] * context.saved_tensors[0], None, None
