"""Matrix products with frozen weights, by the fastest route that the device and precision have."""

import platform
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from docxeval.backends.fused.failure import own_faults

# What each precision multiplies in. `split` writes a float32 input as the sum of two float16 ones, which keeps
# small differences between inputs at a third of float32's cost on tensor cores. It has no backward pass.
DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16, "split": torch.float32}

# torch's default on x86 is MKL, which oneDNN with packed weights beats, on AMD processors twofold.
ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")
# Whether the processor has instructions for it. Without them it is emulated, which is slower than float32.
BFLOAT16 = ONEDNN and torch.cpu._is_avx512_bf16_supported()


def uses_onednn(x: Tensor) -> bool:
    return ONEDNN and x.is_cpu and x.dtype == torch.float32


def onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "none") -> Tensor:
    """activation(x @ weight.T + bias), with no backward pass. The last argument declines GELU's tanh form."""
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, activation, [], "none")


def operand(x: Tensor, precision: str) -> Tensor:
    """x in the form that `Linear` multiplies."""
    if precision != "split":
        return x.to(DTYPES[precision])
    # Masking the low bits, unlike a cast to float16 and back, cannot be optimised away by the compiler.
    high = (x.view(torch.int32) & -8192).view(torch.float32)
    # Both halves go into one 32-bit word, which keeps the whole step element-wise.
    first, second = (half.half().view(torch.int16).int() for half in (high, x - high))
    return (first & 0xFFFF) | (second << 16)


class Linear:
    """x @ weight.T + bias for an `operand` x, differentiable in x alone."""

    def __init__(self, weight: Tensor, bias: Tensor | None, precision: str) -> None:
        self.source, self.precision, dtype = weight.detach(), precision, DTYPES[precision]
        self.bias = (weight.new_zeros(len(weight)) if bias is None else bias.detach()).to(dtype)
        self.packed = uses_onednn(weight) and (precision == "float32" or (precision == "bfloat16" and BFLOAT16))
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.source.to(dtype).contiguous(), None)
        else:
            self.weight = self.source.half().repeat_interleave(2, 1) if precision == "split" else self.source.to(dtype)

    @cached_property
    def transposed(self) -> "Linear":
        return Linear(self.source.T, None, self.precision)

    def __call__(self, x: Tensor) -> Tensor:
        if self.packed:
            return _Packed.apply(x, self)
        if self.precision == "split":
            halves = x.flatten(0, -2).contiguous().view(torch.float16)
            product = torch.addmm(self.bias, halves, self.weight.T, out_dtype=torch.float32)
            return product.unflatten(0, x.shape[:-1])
        return torch.nn.functional.linear(x, self.weight, self.bias)

    def gelu(self, x: Tensor) -> Tensor:
        """GELU of the product, where possible in the same kernel. It has no backward pass."""
        if self.packed:
            return onednn(x, self.weight, self.bias, "gelu")
        if self.precision == "float32":  # cuBLAS has only the tanh form, which is off by as much as float16 rounds
            return torch.nn.functional.gelu(self(x))
        product = torch._addmm_activation(self.bias, x.flatten(0, -2), self.weight.T, use_gelu=True)
        return product.unflatten(0, x.shape[:-1])


class _Packed(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, linear: Linear) -> Tensor:
        context.linear = linear
        return onednn(x, linear.weight, linear.bias)

    @staticmethod
    @own_faults()
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.linear.transposed(gradients[0]), None
