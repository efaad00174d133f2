"""softmax(query @ key.T + bias) @ value, by the fastest route that the device and the shape have."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from docxeval.backends.compiling import LARGE
from docxeval.backends.fused.failure import own_faults
from docxeval.backends.fused.products import onednn, uses_onednn

UNPLANNED = SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH
SCORES_PER_THREAD = 70_000  # of one head; from here on, oneDNN's faster products outweigh a Python loop over heads
CACHED_SCORES = 1 << 20  # for each thread; more leave its cache, and are mapped anew in every layer
SAFE_TOTAL = 1e33  # of a row's weights; bfloat16 spans 1e-38 to 3e38


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    """For (batch, heads, tokens, head width) inputs, whose queries are already scaled."""
    if query.is_cuda:
        # cuDNN spends 50 ms planning each new shape. That pays on large batches, for a bias or for backward passes.
        pays = query.numel() >= 4 * LARGE and (query.requires_grad or (bias is not None and bias.shape[2] > 1))
        with sdpa_kernel([SDPBackend.CUDNN_ATTENTION] * pays + [*UNPLANNED], set_priority=True):
            return scaled_dot_product_attention(query, key, value, bias, scale=1.0)
    if query.dtype == torch.bfloat16:  # torch's fused kernel takes as long as in float32, and twice that backwards
        size = max(1, CACHED_SCORES * torch.get_num_threads() // (query.shape[1:3].numel() * key.shape[2]))
        parts = [part.split(size) for part in (query, key, value)]
        biases = [None] * len(parts[0]) if bias is None else bias.expand(len(query), -1, -1, -1).split(size)
        return torch.cat([step.transpose(1, 2) for step in map(_in_steps, *parts, biases)]).transpose(1, 2)
    if uses_onednn(query) and query.shape[2] * key.shape[2] >= SCORES_PER_THREAD * torch.get_num_threads():
        return _HeadByHead.apply(query, key, value, bias)
    return scaled_dot_product_attention(query, key, value, bias, scale=1.0)


def _in_steps(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    """Most of a softmax's time goes to each row's maximum, which only scores of an unusual size need."""

    def scores() -> Tensor:
        products = query @ key.contiguous().mT
        return products if bias is None else products.add_(bias)

    if not query.requires_grad:
        weights = scores().exp_()
        least, most = (totals := weights.sum(-1, keepdim=True)).aminmax()
        if least > 1 / SAFE_TOTAL and most < SAFE_TOTAL:
            return (weights @ value).div_(totals)
    return scores().softmax(-1) @ value


class _HeadByHead(torch.autograd.Function):
    """Keeps each head's weights, so that the backward passes of many targets need not compute them again."""

    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
        query, key, value = (part.contiguous() for part in (query, key, value))
        output, kept = torch.empty_like(query), []
        for head in np.ndindex(query.shape[:2]):
            scores = onednn(query[head], key[head])
            if bias is not None:
                scores += bias.expand(*query.shape[:2], -1, -1)[head]
            weights = scores.softmax(-1)
            output[head] = onednn(weights, value[head].T)
            if any(context.needs_input_grad):
                kept.append(weights)
        context.save_for_backward(query, key, value, *kept)
        return output

    @staticmethod
    @own_faults()
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (query, key, value, *kept), of_output = context.saved_tensors, gradients[0].contiguous()
        of_query, of_key, of_value = map(torch.empty_like, (query, key, value))
        for head, weights in zip(np.ndindex(query.shape[:2]), kept, strict=True):
            of_scores = torch._softmax_backward_data(onednn(of_output[head], value[head]), weights, -1, weights.dtype)
            of_query[head] = onednn(of_scores, key[head].T)
            of_key[head] = onednn(query[head].T, of_scores.T).T  # this way round, only the narrow matrix is copied
            of_value[head] = onednn(of_output[head].T, weights.T).T
        return of_query, of_key, of_value, None
