"""What reaches LayoutLMv3's prediction through its attention bias, which attribution maps hold fixed."""

import copy

import numpy as np
import torch

from docxeval.engine.game import Game


def through_bias(game: Game) -> list[dict[str, float]]:
    """For each target, the drop when an input is removed from the embeddings, from the bias, and from both."""
    ordered = copy.copy(game.network.architecture)
    ordered.config = copy.copy(ordered.config)
    ordered.config.has_spatial_attention_bias = False
    order = ordered.bias(game.features.boxes)
    assert order is not None and game.bias is not None
    drops = {}
    for name, modality, rest in (("order", "position", game.bias - order), ("box", "layout", order)):
        keep, unbiased = torch.from_numpy(~game.groups.of(modality))[None], game.replace(bias=rest)
        drops[f"{name}_embeddings"] = game.drop(keep)[0]
        drops[f"{name}_bias"] = game.intact - unbiased.intact
        drops[f"{name}_both"] = game.intact - unbiased.value(keep)[0]
    return [dict(zip(drops, row, strict=True)) for row in np.stack(list(drops.values()), 1).tolist()]
