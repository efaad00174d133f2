"""LiLT's values as the paper's authors group them: its layout stream's position embedding counts as layout."""

from collections.abc import Mapping

import torch
from torch import Tensor

from docxeval.features.embedded import EmbeddedFeatures
from docxeval.models.families import LAYOUT_STREAM


def has_layout_stream(features: EmbeddedFeatures) -> bool:
    return features.checkpoint.model.config.model_type in LAYOUT_STREAM


class StreamFeatures(EmbeddedFeatures):
    """The same atoms and groups, with the end of each position atom moved to the end of the token's layout atom."""

    def __init__(self, usual: EmbeddedFeatures) -> None:
        vars(self).update(vars(usual))
        self.usual = usual
        self._lay_out(self.regrouped(usual.split(usual.x)))

    def regrouped(self, parts: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """From the usual modalities."""
        position, moved = parts["position"].tensor_split([self.usual.shapes["text"][1]], -1)
        return {**parts, "position": position, "layout": torch.cat([parts["layout"], moved], -1)}

    def complete(self, parts: Mapping[str, Tensor]) -> dict[str, Tensor]:
        layout, moved = parts["layout"].tensor_split([self.usual.shapes["layout"][1]], -1)
        return self.usual.complete({**parts, "position": torch.cat([parts["position"], moved], -1), "layout": layout})
