"""One adapter per architecture: how its modalities become the first layer's input, and where its weights are."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from docxeval.backends.rules import Activation


class Block(NamedTuple):
    """One stream's modules in a post-norm transformer layer."""

    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    mix: nn.Linear
    attention_norm: nn.LayerNorm
    up: nn.Linear
    activation: Activation
    down: nn.Linear
    output_norm: nn.LayerNorm


class Head(NamedTuple):
    """A linear layer, after a hidden one on some architectures and tasks."""

    hidden: tuple[nn.Linear, Activation] | None
    output: nn.Linear


def _block(layer: PreTrainedModel, prefix: str = "") -> Block:
    projections = (getattr(layer.attention.self, prefix + name) for name in ("query", "key", "value"))
    mix, down = getattr(layer.attention, prefix + "output"), getattr(layer, prefix + "output")
    up = getattr(layer, prefix + "intermediate")
    return Block._make(
        (*projections, mix.dense, mix.LayerNorm, up.dense, up.intermediate_act_fn, down.dense, down.LayerNorm)
    )


class Bert:
    """Text, position and any layout embeddings are added and normalised. The others say how they differ."""

    def __init__(self, model: PreTrainedModel) -> None:
        self.model, self.base, self.config = model, model.base_model, model.config

    def enter(self, inputs: dict[str, Tensor], types: Tensor) -> list[Tensor]:
        """Turn modalities into the (batch, tokens, width) input of the first layer, for each stream."""
        embeddings = self.base.embeddings
        total = inputs["text"] + embeddings.token_type_embeddings(types) + inputs["position"]
        return [embeddings.LayerNorm(total + inputs["layout"] if "layout" in inputs else total)]

    def bias(self, boxes: Tensor) -> Tensor | None:
        """What is added to every layer's (1, heads, tokens, tokens) attention scores."""
        return None

    def layers(self) -> list[list[Block]]:
        return [[_block(layer)] for layer in self.base.encoder.layer]

    def head(self, task: str) -> Head:
        output = self.model.qa_outputs if task == "qa" else self.model.classifier
        if not isinstance(output, nn.Linear):
            return Head((output.dense, torch.tanh), output.out_proj)
        return Head(self.pooler() if task == "cls" else None, output)

    def pooler(self) -> tuple[nn.Linear, Activation]:
        return self.base.pooler.dense, self.base.pooler.activation


class DistilBert(Bert):
    """No token types, and other names for the same modules."""

    def enter(self, inputs: dict[str, Tensor], types: Tensor) -> list[Tensor]:
        return [self.base.embeddings.LayerNorm(inputs["text"] + inputs["position"])]

    def layers(self) -> list[list[Block]]:
        def block(layer: PreTrainedModel) -> Block:
            attention, ffn = layer.attention, layer.ffn
            first = attention.q_lin, attention.k_lin, attention.v_lin, attention.out_lin, layer.sa_layer_norm
            return Block(*first, ffn.lin1, ffn.activation, ffn.lin2, layer.output_layer_norm)

        return [[block(layer)] for layer in self.base.transformer.layer]

    def pooler(self) -> tuple[nn.Linear, Activation]:
        return self.model.pre_classifier, torch.relu


class Lilt(Bert):
    """A narrow second stream carries layout. Position holds both streams' embeddings, side by side."""

    def enter(self, inputs: dict[str, Tensor], types: Tensor) -> list[Tensor]:
        first, second = inputs["position"].tensor_split([self.config.hidden_size], -1)
        stream = self.base.layout_embeddings
        layout = stream.LayerNorm(stream.box_linear_embeddings(inputs["layout"]) + second)
        return [*super().enter({"text": inputs["text"], "position": first}, types), layout]

    def layers(self) -> list[list[Block]]:
        return [[_block(layer), _block(layer, "layout_")] for layer in self.base.encoder.layer]


class LayoutLMv3(Bert):
    """Image patches follow the text as tokens, and attention is biased by relative order and position."""

    def enter(self, inputs: dict[str, Tensor], types: Tensor) -> list[Tensor]:
        base, side, patch = self.base, self.base.size, self.config.patch_size
        # The convolution as a matrix product, which unlike cuDNN stays in true float32.
        patches = inputs["image"].view(-1, 3, side, patch, side, patch).permute(0, 2, 4, 1, 3, 5)
        projection = base.patch_embed.proj
        visual = nn.functional.linear(patches.flatten(3).flatten(1, 2), projection.weight.flatten(1), projection.bias)
        visual = base.norm(torch.cat([base.cls_token.expand(len(visual), -1, -1), visual], 1) + base.pos_embed)
        return [base.LayerNorm(torch.cat([*super().enter(inputs, types), visual], 1))]

    def bias(self, boxes: Tensor) -> Tensor | None:
        if not self.config.has_relative_attention_bias:
            return None
        encoder, visual = self.base.encoder, self.base.visual_bbox
        order = torch.cat([torch.arange(len(part), device=boxes.device) for part in (boxes, visual)])
        total = encoder._cal_1d_pos_emb(order[None])
        if self.config.has_spatial_attention_bias:
            total = total + encoder._cal_2d_pos_emb(torch.cat([boxes, visual])[None])
        return total / (self.config.hidden_size // self.config.num_attention_heads) ** 0.5


ARCHITECTURES: dict[str, type[Bert]] = {
    "bert": Bert,
    "roberta": Bert,
    "xlm-roberta": Bert,
    "distilbert": DistilBert,
    "layoutlm": Bert,
    "lilt": Lilt,
    "layoutlmv3": LayoutLMv3,
}
