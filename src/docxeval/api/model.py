"""Open the user's model, and record what identifies it."""

import copy
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, get_args

import torch
from transformers import PreTrainedModel

from docxeval.backends.function import Predict
from docxeval.backends.generative import MAX_TOKENS, Generator, LocalGenerator
from docxeval.backends.server import ServedGenerator
from docxeval.common.errors import InputError
from docxeval.engine.explainer import Runner
from docxeval.engine.function_game import FunctionModel
from docxeval.engine.generative_game import GenerativeModel
from docxeval.engine.network import Network, default_device
from docxeval.models.checkpoint import Checkpoint
from docxeval.models.generative import GenerativeCheckpoint, generates
from docxeval.settings.config import BoxLevel, Precision, check_names
from docxeval.settings.plugins import fingerprint, function_name, load_function

Model: TypeAlias = str | Path | PreTrainedModel | Predict


@dataclass(frozen=True)
class Asking:
    """How a generative model is asked."""

    server: str | None = None  # the address of an OpenAI-compatible one
    send: str | None = None  # what a server is given: the page's image, or its words
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        check_names("value of --send", [self.send or "image"], ["image", "words"])
        if self.max_tokens is not None and self.max_tokens < 1:
            raise InputError("--max-tokens must be at least 1.")


ASKING = Asking()


def open_model(
    model: Model,
    tokenizer: Any,
    box_level: str | None,
    device: str | None,
    asking: Asking = ASKING,
    precision: str = "auto",
) -> tuple[Runner, dict[str, Any]]:
    """The model ready to run, and what identifies it."""
    check_names("precision", [precision], get_args(Precision))
    if asking.server is not None or _generates(model):
        if box_level:
            raise InputError("A generative model reads no boxes, so leave out `box_level`.")
        if precision != "auto":
            raise InputError("A generative model's precision cannot be chosen, so leave out `precision`.")
        return (
            _open_served(model, tokenizer, device, asking)
            if asking.server is not None
            else _open_local(model, tokenizer, device, asking)
        )
    if asking != ASKING:
        raise InputError("--max-tokens and --send are for generative models, and this is none.")
    if isinstance(model, PreTrainedModel):
        checkpoint, name = Checkpoint.copy_of(model, tokenizer), model.name_or_path or type(model).__name__
    elif tokenizer is not None or not (isinstance(model, str | Path) or callable(model)):
        raise InputError(
            "Give a model's folder or Hub name alone, a transformers model with its tokenizer, or a function alone."
        )
    elif callable(model) or ".py:" in str(model):
        if box_level or device:
            raise InputError("A function chooses its own device and boxes, so leave out `device` and `box_level`.")
        if precision != "auto":
            raise InputError("A function chooses its own precision, so leave out `precision`.")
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
    network = Network(checkpoint, _usable(device), precision)
    return network, facts | network.how_run


def _generates(model: Model) -> bool:
    if isinstance(model, PreTrainedModel):
        return bool(model.can_generate())
    return isinstance(model, str | Path) and not re.search(r"\.py(:|$)", str(model)) and generates(model)


def _open_local(model: Any, processor: Any, device: str | None, asking: Asking) -> tuple[Runner, dict[str, Any]]:
    """A loaded model may be too large to copy, so it runs where it lies, unless another device is asked for."""
    if asking.send:
        raise InputError("--send goes with --server. A model that runs here is given what its processor takes.")
    if isinstance(model, PreTrainedModel) != (processor is not None):
        raise InputError("Give a folder or Hub name alone, or a loaded model with its processor as tokenizer=.")
    place = torch.empty(0, device=_usable(device) or default_device()).device
    if processor is None:
        checkpoint = GenerativeCheckpoint.load(model, place)
    else:
        moved = copy.deepcopy(model).to(place) if device and model.device != place else model
        checkpoint = GenerativeCheckpoint(moved, processor)
    generator = LocalGenerator(checkpoint, asking.max_tokens or MAX_TOKENS)
    return _generative(generator, weights_hash(checkpoint.model), checkpoint.model.config.model_type)


def _open_served(model: Model, tokenizer: Any, device: str | None, asking: Asking) -> tuple[Runner, dict[str, Any]]:
    if not isinstance(model, str | Path) or tokenizer is not None or device:
        raise InputError("With a server, give the name that it knows the model by, and no tokenizer or device.")
    generator = ServedGenerator(str(model), str(asking.server), asking.send != "words", asking.max_tokens or MAX_TOKENS)
    return _generative(generator, "", "served")


def _generative(generator: Generator, sha256: str, architecture: str) -> tuple[Runner, dict[str, Any]]:
    facts = {"name": generator.name, "sha256": sha256, "architecture": architecture, "task": "qa"}
    return GenerativeModel(generator), facts | {"window": None, "box_level": None} | generator.how_run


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
        total.update(weight.cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return total.hexdigest()
