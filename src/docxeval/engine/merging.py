"""Tokens that are removed in every modality are all the same to a model, so one of them can stand for the rest.

This holds where the model knows a token's place from its embeddings alone. Attention counts the one that stays as
often as it stands for, so the result is that of the whole input, from a pass whose cost falls with what is removed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from docxeval.features.embedded import EmbeddedFeatures

MULTIPLE = 8  # of lengths, since a library plans its kernels for each shape
SHORTER = 0.88  # than the longest of a batch: from here on an input starts the next batch
LEAST_FILL = 0.25  # of a batch's tokens, which must be in it before that
MOST_INPUTS = 16  # or twice those of a usual batch, since each is whole until its tokens are chosen


class Batch(NamedTuple):
    inputs: slice
    length: int | None = None  # the tokens that each input keeps; None keeps all


def alike_at(features: EmbeddedFeatures, baseline: Tensor) -> Tensor:
    """Which of the tokens that can be removed then equal the last of them."""
    parts = [*features.split(baseline).values(), features.types[features.free, None]]
    return torch.stack([(part == part[-1]).all(1) for part in parts]).all(0)


def blank_tokens(features: EmbeddedFeatures, alike: Tensor, keep: Tensor) -> Tensor:
    """(M, A) masks of atoms -> (M, T), true for the tokens that can stand for each other."""
    gone = ~keep.unflatten(1, (len(features.shapes), -1)).any(1) & alike
    return keep.new_zeros(len(keep), features.length).index_copy_(1, features.free, gone)


def lengths_of(blank: Tensor) -> Tensor:
    """(M,) on the CPU: the tokens that each input needs, rounded up."""
    whole = blank.shape[1]
    needed = whole + 1 - blank.sum(1).cpu()
    return (needed + -needed % MULTIPLE).clamp(max=whole)


def batches_of(lengths: list[int], whole: int, size: int) -> Iterator[Batch]:
    """Of inputs in order of falling length. A batch holds as many tokens as `size` whole inputs do."""
    start, tokens = 0, size * whole
    for end in range(1, len(lengths) + 1):
        longest, count = lengths[start], end - start
        full = (count + 1) * longest > tokens or count == max(MOST_INPUTS, 2 * size)
        if end == len(lengths) or full or (lengths[end] < SHORTER * longest and count * longest >= LEAST_FILL * tokens):
            yield Batch(slice(start, end), longest if longest < whole else None)
            start = end


def chosen_tokens(blank: Tensor, length: int) -> Tensor:
    """(batch, length) all other tokens, then blank ones. The last stands for every token that is left out."""
    return blank.byte().argsort(dim=1, stable=True)[:, :length]
