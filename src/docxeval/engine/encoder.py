"""The forward pass of every supported architecture, on the transformers model's own weights.

It departs from transformers' code only to save work: attention is fused for LiLT too, LayoutLMv3's bias is computed
once per page, and the last layer runs only for the tokens that are asked for.
"""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from docxeval.engine.products import DTYPES, Linear
from docxeval.engine.rules import Plain
from docxeval.models.architectures import Bert, Block


class Stream:
    """One stream's part of a layer. The residual and the norms stay in float32 at every precision."""

    def __init__(self, block: Block, heads: int, precision: str) -> None:
        scale = (block.query.out_features // heads) ** -0.5
        key, value = block.key, block.value
        self.block, self.heads = block, heads
        self.query = Linear(block.query.weight * scale, block.query.bias * scale, precision)
        self.key_value = Linear(torch.cat([key.weight, value.weight]), torch.cat([key.bias, value.bias]), precision)
        self.mix, self.up, self.down = (Linear(m.weight, m.bias, precision) for m in (block.mix, block.up, block.down))

    def project(self, asking: Tensor, hidden: Tensor) -> list[Tensor]:
        """Queries, keys and values as (batch, heads, tokens, head width)."""
        parts = self.query(asking), *self.key_value(hidden).chunk(2, -1)
        return [part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts]

    def update(self, hidden: Tensor, context: Tensor, rule: Plain) -> Tensor:
        hidden = self.block.attention_norm(hidden + self.mix(context.transpose(1, 2).flatten(2)))
        return self.block.output_norm(hidden + self.down(rule.feed_forward(self.block.activation, self.up(hidden))))


class Encoder:
    """From the first layer's input to logits."""

    def __init__(self, architecture: Bert, task: str, precision: str) -> None:
        heads = architecture.config.num_attention_heads
        self.dtype, self.head = DTYPES[precision], architecture.head(task)
        self.layers = [[Stream(block, heads, precision) for block in layer] for layer in architecture.layers()]

    def __call__(
        self, states: list[Tensor], bias: Tensor | None, rows: Tensor, rule: Plain, maps: list[Tensor] | None = None
    ) -> Tensor:
        """Logits (batch, R, classes) of the (batch, R) tokens in `rows`. `maps` collects each layer's attention."""
        if bias is not None:  # CUDA's fused kernels copy a bias whose rows are not aligned
            bias = torch.nn.functional.pad(bias.to(self.dtype), (0, -bias.shape[-1] % 16))[..., : bias.shape[-1]]
        for layer in self.layers:
            last, asking = layer is self.layers[-1], states
            if last:
                asking = [state[torch.arange(len(rows), device=rows.device)[:, None], rows] for state in states]
                bias = None if bias is None else bias[0][:, rows].transpose(0, 1)
            parts = [stream.project(*pair) for stream, *pair in zip(layer, asking, states, strict=True)]
            # LiLT adds its two streams' scores, which is attention over their heads laid side by side.
            query, key, value = parts[0] if len(parts) == 1 else (torch.cat(p, -1) for p in zip(*parts, strict=True))
            if maps is not None:
                maps.append((query @ key.mT + (0 if bias is None else bias)).softmax(-1).mean(1))
            context = scaled_dot_product_attention(query, key, value, bias, scale=1.0)
            contexts = [context] if len(parts) == 1 else context.split([part[2].shape[-1] for part in parts], -1)
            streams = layer[:1] if last else layer  # the head reads the text stream alone
            states = [stream.update(*pair, rule) for stream, *pair in zip(streams, asking, contexts, strict=False)]
        hidden = states[0]
        if self.head.hidden is not None:
            dense, activation = self.head.hidden
            hidden = rule.head(activation, dense(hidden))
        return self.head.output(hidden)
