"""Encode each tile of a page once. Hiding a word changes one tile and the overview, and vision is most of a pass."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutputWithPooling

TILED = ("idefics3", "smolvlm")  # their vision tower sees each tile alone
KEPT = 128  # tiles, of about 1.5 MB each


class TileCache(nn.Module):
    """Stands in for a vision tower. Tiles are known by their pixels, so the result is exact."""

    def __init__(self, tower: nn.Module) -> None:
        super().__init__()
        self.tower, self.encoded = tower, 0
        self.known: OrderedDict[bytes, Tensor] = OrderedDict()

    def forward(self, pixel_values: Tensor, patch_attention_mask: Tensor, **options: Any) -> Any:
        tiles = zip(pixel_values.split(1), patch_attention_mask.split(1), strict=True)
        return BaseModelOutputWithPooling(last_hidden_state=torch.cat([self._states(*tile) for tile in tiles]))

    def _states(self, pixels: Tensor, mask: Tensor) -> Tensor:
        parts = (part.contiguous().view(torch.uint8).numpy().data for part in (pixels, mask))
        name = b"".join(hashlib.sha256(part).digest() for part in parts)
        if name not in self.known:
            self.known[name] = self.tower(pixel_values=pixels, patch_attention_mask=mask).last_hidden_state
            self.encoded += 1
            if len(self.known) > KEPT:
                self.known.popitem(last=False)
        self.known.move_to_end(name)
        return self.known[name]

    @classmethod
    def of(cls, model: Any) -> "TileCache | None":
        """None on a GPU, which encodes a tile sooner than it is copied back and hashed."""
        tiled = model.config.model_type in TILED and model.device.type == "cpu"
        return cls(model.model.vision_model) if tiled else None

    @contextmanager
    def inside(self, model: Any) -> Iterator[None]:
        model.model.vision_model = self
        try:
            yield
        finally:
            model.model.vision_model = self.tower
