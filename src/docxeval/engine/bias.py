"""What reaches LayoutLMv3's prediction through its attention bias, which attribution maps hold fixed."""

import copy
from typing import Any

import numpy as np
import torch

from docxeval.backends.base import Backend
from docxeval.backends.fused import FusedBackend
from docxeval.engine.game import Game
from docxeval.features.embedded import EmbeddedFeatures


def through_bias(game: Game, backend: Backend, features: EmbeddedFeatures) -> dict[str, Any]:
    """For each target, the drop when an input is removed from the embeddings, from the bias, and from both."""
    if not isinstance(backend, FusedBackend) or (bias := backend.bias(features)) is None:
        return {}
    ordered = copy.copy(backend.architecture)
    ordered.config = copy.copy(ordered.config)
    ordered.config.has_spatial_attention_bias = False
    order = ordered.bias(features.boxes)
    assert order is not None, "a model with a bias has one for the order"
    drops = {}
    for name, modality, rest in (("order", "position", bias - order), ("box", "layout", order)):
        keep = torch.from_numpy(~game.groups.of(modality))[None]
        unbiased = game.replace(own_backend=backend.with_bias(features, rest))
        drops[f"{name}_embeddings"] = game.drop(keep)[0]
        drops[f"{name}_bias"] = game.intact - unbiased.intact
        drops[f"{name}_both"] = game.intact - unbiased.value(keep)[0]
    rows = np.stack(list(drops.values()), 1).tolist()
    return {"bias": {"targets": [dict(zip(drops, row, strict=True)) for row in rows]}}
