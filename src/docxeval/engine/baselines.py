"""What stands in for a removed word or patch."""

from collections.abc import Mapping

import torch
from torch import Tensor

from docxeval.config import check_names
from docxeval.engine.features import CELL, Features
from docxeval.seeds import Seed, generator

CANDIDATES = {
    "text": ("zero", "mask", "pad"),
    "position": ("zero", "pad"),
    "layout": ("zero", "origin"),
    "image": ("mean", "noise"),
}


def chosen_baselines(features: Features) -> dict[str, str]:
    """The checkpoint's own choices; for one that was never swept, those that the paper mostly ended with."""
    checkpoint = features.network.checkpoint
    text = "pad" if checkpoint.architecture.counts_from_padding or checkpoint.tokenizer.mask_token is None else "mask"
    usual = {"text": text, "position": "zero", "layout": "zero", "image": "mean"} | checkpoint.conventions.baselines
    return {modality: usual[modality] for modality in features.shapes}


def baseline(features: Features, choices: Mapping[str, str], seed: Seed) -> Tensor:
    """The (V,) input with everything removed."""
    return features.join({name: _candidate(features, name, choices[name], seed) for name in features.shapes})


def _candidate(features: Features, modality: str, name: str, seed: Seed) -> Tensor:
    check_names(f"{modality} baseline", [name], CANDIDATES[modality])
    checkpoint, device = features.network.checkpoint, features.network.device
    architecture, tokenizer = checkpoint.architecture, checkpoint.tokenizer
    match modality, name:
        case _, "zero":
            return torch.zeros(1, device=device)
        case "text", _:
            token = tokenizer.mask_token_id if name == "mask" else tokenizer.pad_token_id
            return architecture.text(torch.tensor(token, device=device))
        case "position", _:
            return architecture.position(torch.tensor(architecture.config.pad_token_id, device=device))
        case "layout", _:
            return architecture.layout(torch.zeros(1, 4, dtype=torch.long, device=device))
        case _, "mean":
            return 2 * torch.tensor(checkpoint.conventions.image_mean, device=device).repeat_interleave(CELL**2) - 1
    noise = generator(*seed, "image baseline").uniform(-1, 1, features.shapes["image"])
    return torch.from_numpy(noise).to(device, torch.float32)
