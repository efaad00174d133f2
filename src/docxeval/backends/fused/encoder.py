"""The forward pass of the post-norm encoders, on the transformers model's own weights.

It departs from transformers' code only to save work: attention is fused for LiLT too, LayoutLMv3's bias is computed
once per page, and the last layer runs only for the tokens that are asked for.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm
from transformers.activations import GELUActivation

from docxeval.backends.compiling import Compiled
from docxeval.backends.fused.architectures import Bert, Block
from docxeval.backends.fused.attention import attend
from docxeval.backends.fused.products import DTYPES, Linear, operand
from docxeval.backends.rules import Activation, Rule


class State(NamedTuple):
    residual: Tensor  # (batch, tokens, width), in float32 at every precision
    operand: Tensor  # the same, ready to be multiplied


@Compiled
def _add_norm(residual: Tensor, update: Tensor, weight: Tensor, bias: Tensor, eps: float, precision: str) -> State:
    total = layer_norm(residual + update, weight.shape, weight, bias, eps)
    return State(total, operand(total, precision))


@Compiled
def _split(x: Tensor, activation: Activation | None = None) -> Tensor:
    return operand(x if activation is None else activation(x), "split")


class Stream:
    """One stream's part of a layer."""

    def __init__(self, block: Block, heads: int, precision: str) -> None:
        scale = (block.query.out_features // heads) ** -0.5
        key, value = block.key, block.value
        self.block, self.heads, self.precision = block, heads, precision
        self.query = Linear(block.query.weight * scale, block.query.bias * scale, precision)
        self.key_value = Linear(torch.cat([key.weight, value.weight]), torch.cat([key.bias, value.bias]), precision)
        self.mix, self.up, self.down = (Linear(m.weight, m.bias, precision) for m in (block.mix, block.up, block.down))

    def project(self, asking: State, state: State) -> list[Tensor]:
        """Queries, keys and values as (batch, tokens, heads, head width)."""
        parts = self.query(asking.operand), *self.key_value(state.operand).chunk(2, -1)
        return [part.unflatten(-1, (self.heads, -1)) for part in parts]

    def _add(self, state: State, update: Tensor, norm: nn.LayerNorm) -> State:
        return _add_norm(state.residual, update, norm.weight, norm.bias, norm.eps, self.precision)

    def _activate(self, x: Tensor, rule: Rule) -> Tensor:
        activation = self.block.activation
        if self.precision == "split":
            return _split(self.up(x), activation)
        if isinstance(activation, GELUActivation) and type(rule) is Rule and not x.requires_grad:
            return self.up.gelu(x)
        return rule.at(activation).feed_forward(activation, self.up(x))

    def update(self, state: State, context: Tensor, rule: Rule) -> State:
        mixed = self.mix(_split(context) if self.precision == "split" else context)
        state = self._add(state, mixed, self.block.attention_norm)
        return self._add(state, self.down(self._activate(state.operand, rule)), self.block.output_norm)


class Encoder:
    """From the first layer's input to logits."""

    def __init__(self, architecture: Bert, task: str, precision: str) -> None:
        heads = architecture.config.num_attention_heads
        self.precision, self.head = precision, architecture.head(task)
        self.layers = [[Stream(block, heads, precision) for block in layer] for layer in architecture.layers()]

    def __call__(
        self, inputs: list[Tensor], bias: Tensor | None, rows: Tensor, rule: Rule, maps: list[Tensor] | None = None
    ) -> Tensor:
        """Logits (batch, R, classes) of the (batch, R) tokens in `rows`. `maps` collects each layer's attention."""
        states = [State(stream, operand(stream, self.precision)) for stream in inputs]
        if bias is not None:  # CUDA's fused kernels copy a bias whose rows are not aligned
            length = bias.shape[-1]
            bias = nn.functional.pad(bias.to(DTYPES[self.precision]), (0, -length % 16))[..., :length]
        for layer in self.layers:
            last, asking = layer is self.layers[-1], states
            if last:
                batch = torch.arange(len(rows), device=rows.device)[:, None]
                asking = [State(*(part[batch, rows] for part in state)) for state in states]
                if bias is not None and bias.shape[2] > 1:  # one for the whole batch, or one for each input
                    bias = bias.expand(len(rows), -1, -1, -1)[batch, :, rows].transpose(1, 2).contiguous()
            parts = [stream.project(*pair) for stream, *pair in zip(layer, asking, states, strict=True)]
            # LiLT adds its two streams' scores, which is attention over their heads laid side by side.
            joined = parts[0] if len(parts) == 1 else [torch.cat(pair, -1) for pair in zip(*parts, strict=True)]
            query, key, value = (part.transpose(1, 2) for part in joined)
            if maps is not None:
                maps.append((query @ key.mT + (0 if bias is None else bias)).softmax(-1).mean(1))
            context = attend(query, key, value, bias).transpose(1, 2)
            contexts = [context] if len(parts) == 1 else context.split([part[2].shape[-1] for part in parts], -1)
            streams = layer[:1] if last else layer  # the head reads the text stream alone
            states = [stream.update(asking[i], contexts[i].flatten(2), rule) for i, stream in enumerate(streams)]
        hidden = states[0].residual
        if self.head.hidden is not None:
            dense, activation = self.head.hidden
            hidden = rule.at(activation).head(activation, dense(hidden))
        return self.head.output(hidden)
