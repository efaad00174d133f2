"""How gradients pass through element-wise activations. Every activation of a forward pass goes through a rule."""

from typing import Any

import torch
from torch import Tensor

from docxeval.models.architectures import Activation


class Plain:
    """The true gradient."""

    def feed_forward(self, activation: Activation, z: Tensor) -> Tensor:
        return activation(z)

    def head(self, activation: Activation, z: Tensor) -> Tensor:
        return activation(z)


class Guided(Plain):
    """Only positive gradients reach the input of a feed-forward activation."""

    def feed_forward(self, activation: Activation, z: Tensor) -> Tensor:
        z.register_hook(torch.relu)
        return activation(z)


class Rescale(Plain):
    """DeepLIFT: the slope of the chord from the reference's value to the input's.

    A pass without gradients records the reference, and the pass with gradients that follows uses it up.
    """

    FLAT = 1e-4  # over a shorter chord, rounding would outweigh what the gradient gets wrong

    def __init__(self) -> None:
        self.references: list[Tensor] = []

    def feed_forward(self, activation: Activation, z: Tensor) -> Tensor:
        if not z.requires_grad:
            self.references.append(z)
            return activation(z)
        here, there = z.detach().float().requires_grad_(), self.references.pop(0).float()
        output = activation(here)
        (tangent,) = torch.autograd.grad(output.sum(), here)
        with torch.no_grad():
            run = here - there
            slope = torch.where(run.abs() < self.FLAT, tangent, (output - activation(there)) / run)
        return _WithSlope.apply(z, output.detach().to(z.dtype), slope.to(z.dtype))

    head = feed_forward


class _WithSlope(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, z: Tensor, output: Tensor, slope: Tensor) -> Tensor:
        context.save_for_backward(slope)
        return output

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return gradients[0] * context.saved_tensors[0], None, None
