"""Open the user's model, and check that the engine computes what transformers does."""

import hashlib
from pathlib import Path
from typing import Any, TypeAlias, get_args

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from docxeval.config import BoxLevel, check_names
from docxeval.engine.explainer import intact_logits
from docxeval.engine.features import Features
from docxeval.engine.network import Network
from docxeval.errors import InputError
from docxeval.models.checkpoint import Checkpoint
from docxeval.models.windows import Window

Model: TypeAlias = str | Path | PreTrainedModel
TOLERANCE = 2e-3  # of the largest logit; on a GPU, transformers convolves image patches in TF32


def open_model(
    model: Model, tokenizer: PreTrainedTokenizerBase | None, box_level: str | None, device: str | None
) -> tuple[Network, dict[str, Any]]:
    """The model ready to run, and what identifies it."""
    if isinstance(model, PreTrainedModel):
        checkpoint, name = Checkpoint.copy_of(model, tokenizer), model.name_or_path or type(model).__name__
    elif isinstance(model, str | Path) and tokenizer is None:
        checkpoint, name = Checkpoint.load(model), str(model)
    else:
        raise InputError("Give a model's folder or Hub name alone, or a transformers model with its tokenizer.")
    if box_level is not None:
        check_names("box level", [box_level], get_args(BoxLevel))
        conventions = checkpoint.conventions.model_copy(update={"box_level": box_level})
        checkpoint = Checkpoint(checkpoint.model, checkpoint.tokenizer, checkpoint.task.name, conventions)
    facts = {
        "name": name,
        "sha256": weights_hash(checkpoint.model),
        "architecture": checkpoint.model.config.model_type,
        "task": checkpoint.task.name,
        "window": checkpoint.windower.size,
        "box_level": checkpoint.conventions.box_level,
    }
    return Network(checkpoint, _usable(device)), facts


def _usable(device: str | None) -> str | None:
    try:
        torch.empty(0, dtype=torch.float64, device=device)
    except (RuntimeError, AssertionError, TypeError) as error:
        raise InputError(f"The device {device} cannot be used: {error}") from None
    return device


def weights_hash(model: PreTrainedModel) -> str:
    """The same for the same weights, whether they come from a file or from memory."""
    total = hashlib.sha256()
    for name, weight in sorted(model.state_dict().items()):
        total.update(name.encode())
        total.update(weight.cpu().contiguous().numpy().data)
    return total.hexdigest()


def checked_features(network: Network, window: Window, expected: np.ndarray) -> Features:
    """A window's features, once the engine has reproduced the logits of a plain transformers call from them."""
    features = Features(network, window)
    gap = np.abs(intact_logits(features) - expected).max()
    if not gap <= TOLERANCE * max(np.abs(expected).max(), 1):
        raise InputError(
            f"On {window.document.id} the logits differ from a plain transformers call by {gap:.3g}, so the "
            "explanation would be of another model. Remove any hooks, merge any adapters, and check for NaN weights."
        )
    return features
