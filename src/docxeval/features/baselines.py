"""What stands in for a removed word or patch."""

from collections.abc import Mapping

import torch
from torch import Tensor

from docxeval.common.seeds import Seed, generator
from docxeval.features.embedded import EmbeddedFeatures
from docxeval.models.checkpoint import Checkpoint
from docxeval.settings.config import check_names

CANDIDATES = {
    "text": ("zero", "mask", "pad"),
    "position": ("zero", "pad"),
    "layout": ("zero", "origin"),
    "image": ("mean", "noise"),
}


def token_id(checkpoint: Checkpoint, name: str) -> int:
    """Of the `mask` or the `pad` token. A tokenizer that lacks it gives the id that the model pads with."""
    own = getattr(checkpoint.tokenizer, f"{name}_token_id")
    return int(checkpoint.model.config.get_text_config().pad_token_id if own is None else own)


def chosen_baselines(features: EmbeddedFeatures) -> dict[str, str]:
    """The checkpoint's own choices; for one that was never swept, those that the paper mostly ended with."""
    checkpoint = features.checkpoint
    text = "pad" if checkpoint.first_position or not getattr(checkpoint.tokenizer, "mask_token", None) else "mask"
    usual = {"text": text, "position": "zero", "layout": "zero", "image": "mean"} | checkpoint.conventions.baselines
    return {modality: usual[modality] for modality in features.shapes}


def mean_pixel(features: EmbeddedFeatures) -> Tensor:
    """(3,) the training set's mean colour, as the model reads it."""
    black, white, _ = features.calibration
    return black + torch.tensor(features.checkpoint.conventions.image_mean) * (white - black)


@torch.no_grad()
def baseline(features: EmbeddedFeatures, choices: Mapping[str, str], seed: Seed) -> Tensor:
    """The (V,) input with everything removed."""
    parts = {name: _candidate(features, name, choices[name], seed) for name in features.shapes}
    return features.join({name: part.to(features.device) for name, part in parts.items()})


def _candidate(features: EmbeddedFeatures, modality: str, name: str, seed: Seed) -> Tensor:
    check_names(f"{modality} baseline", [name], CANDIDATES[modality])
    checkpoint, inlets = features.checkpoint, features.inlets
    match modality, name:
        case _, "zero":
            return torch.zeros(1)
        case "text", _:
            return inlets.row("text", token_id(checkpoint, name))
        case "position", _:
            return inlets.row("position", checkpoint.model.config.get_text_config().pad_token_id)
        case "layout", _:
            return inlets.row("layout", 0)
        case _, "mean":
            return mean_pixel(features).repeat_interleave(features.patches.cell**2)
    black, white = (level.repeat_interleave(features.patches.cell**2) for level in features.calibration[:2])
    noise = torch.from_numpy(generator(*seed, "image baseline").uniform(-1, 1, features.shapes["image"])).float()
    return (white + black) / 2 + noise * (white - black) / 2
