"""Open the user's model, and record what identifies it."""

import hashlib
from pathlib import Path
from typing import Any, TypeAlias, get_args

import torch
from transformers import PreTrainedModel

from docxeval.backends.function import Predict
from docxeval.common.errors import InputError
from docxeval.engine.explainer import Runner
from docxeval.engine.function_game import FunctionModel
from docxeval.engine.network import Network
from docxeval.models.checkpoint import Checkpoint
from docxeval.settings.config import BoxLevel, check_names
from docxeval.settings.plugins import fingerprint, function_name, load_function

Model: TypeAlias = str | Path | PreTrainedModel | Predict


def open_model(
    model: Model, tokenizer: Any, box_level: str | None, device: str | None
) -> tuple[Runner, dict[str, Any]]:
    """The model ready to run, and what identifies it."""
    if isinstance(model, PreTrainedModel):
        checkpoint, name = Checkpoint.copy_of(model, tokenizer), model.name_or_path or type(model).__name__
    elif tokenizer is not None or not (isinstance(model, str | Path) or callable(model)):
        raise InputError(
            "Give a model's folder or Hub name alone, a transformers model with its tokenizer, or a function alone."
        )
    elif callable(model) or ".py:" in str(model):
        if box_level or device:
            raise InputError("A function chooses its own device and boxes, so leave out `device` and `box_level`.")
        return _open_function(model)
    elif str(model).endswith(".py"):
        raise InputError(f"Name the function too, as in {model}:predict.")
    else:
        checkpoint, name = Checkpoint.load(model), str(model)
    if box_level is not None:
        check_names("box level", [box_level], get_args(BoxLevel))
        checkpoint = checkpoint.replace(box_level=box_level)
    facts = {
        "name": name,
        "sha256": weights_hash(checkpoint.model),
        "architecture": checkpoint.model.config.model_type,
        "task": checkpoint.task.name,
        "window": checkpoint.windower and checkpoint.windower.size,
        "box_level": checkpoint.conventions.box_level,
    }
    network = Network(checkpoint, _usable(device))
    return network, facts | network.how_run


def _open_function(model: str | Path | Predict) -> tuple[Runner, dict[str, Any]]:
    """Only a function in a file has a fingerprint, which is that of the file's code."""
    if callable(model):
        function, code = FunctionModel(model, name := function_name(model)), ""
    else:
        function, code = (
            FunctionModel(load_function(name := str(model)), name),
            fingerprint(Path(name.rpartition(":")[0])),
        )
    facts = {"name": name, "sha256": code, "architecture": "function", "task": "cls", "window": None, "box_level": None}
    return function, facts | function.how_run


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
