"""Captum's methods on a game, one target at a time."""

import inspect
import warnings
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from docxeval.common.errors import InputError
from docxeval.engine.attribution import Attribution
from docxeval.engine.game import Game
from docxeval.engine.network_game import NetworkGame
from docxeval.settings.config import check_names

UNFIT = {
    "FeaturePermutation": "it shuffles features within a batch, and a page is explained alone",
    "LimeBase": "it needs functions that a config cannot give. Use captum.attr.Lime",
    "ShapleyValues": "it tries every order of the groups and would never finish. Use captum.attr.ShapleyValueSampling",
}
DETERMINISTIC = {"Saliency", "InputXGradient", "IntegratedGradients", "DeepLift", "FeatureAblation", "Occlusion"}


class ValueModel(torch.nn.Module):
    """A game as Captum expects it: a tensor per modality, (batch, tokens, width) or (batch, 3, height, width)."""

    def __init__(self, game: NetworkGame) -> None:
        super().__init__()
        self.game, self.shaped, self.flat, self.pooled = game, game.shaped, game.flat, game.pool.values
        self.x, self.baseline, self.group_of_value = game.x, game.baseline, game.group_of_value()

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.game.forward(self.flat(inputs)).float()


class MaskModel(torch.nn.Module):
    """The same for a game of masks alone: a (batch, groups, 1) tensor per kind, which is 1 for what is present."""

    def __init__(self, game: Game) -> None:
        super().__init__()
        self.game, self.counts = game, [int(game.groups.of(kind).sum()) for kind in game.groups.kinds]
        self.x, self.baseline = torch.ones(game.n_groups), torch.zeros(game.n_groups)
        self.group_of_value = torch.arange(game.n_groups)

    def shaped(self, values: Tensor) -> tuple[Tensor, ...]:
        return values[None, :, None].split(self.counts, 1)

    def flat(self, inputs: tuple[Tensor, ...]) -> Tensor:
        return torch.cat(inputs, 1)[..., 0]

    def pooled(self, scores: Tensor) -> Attribution:
        return self.game.pool.groups(scores.double())

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.game.value(self.flat(inputs) > 0.5).float()


def _default_device(kind: Any, game: Game) -> AbstractContextManager:
    """Where a batch of Occlusion's windows spans two inputs, Captum makes a mask without naming its device.

    Other classes keep the CPU as their default, since they draw their random numbers there.
    """
    return game.device if kind.__name__ == "Occlusion" else nullcontext()


def run_captum(kind: Any, game: Game, **options: Any) -> Attribution:
    """Offer the method our baseline, groups, windows and batch size, wherever it takes them."""
    from captum.attr import PerturbationAttribution

    if not issubclass(kind, PerturbationAttribution):
        game.require("gradients")
    model = ValueModel(game) if isinstance(game, NetworkGame) else MaskModel(game)
    method, inputs, group_of_value = kind(model), model.shaped(model.x), model.group_of_value
    windows = tuple((3, 16, 16) if part.dim() == 4 else (min(8, part.shape[1]), part.shape[2]) for part in inputs)
    offered = {
        "baselines": model.shaped(model.baseline),
        "feature_mask": model.shaped(group_of_value),
        "sliding_window_shapes": windows,
        "strides": tuple((3, 8, 8) if len(window) == 3 else (4, window[1]) for window in windows),
        "perturbations_per_eval": game.batch_size,
        "internal_batch_size": game.batch_size,
    }
    accepted = inspect.signature(method.attribute).parameters
    own = [name for name in accepted if name not in ("inputs", "target")]
    check_names(f"option of captum.attr.{kind.__name__}", options, own)
    options = {key: value for key, value in offered.items() if key in accepted} | options

    maps = []
    for target in range(game.n_targets):
        if kind.__name__ not in DETERMINISTIC:
            seed = int(game.random("captum", kind.__name__).integers(2**32))
            torch.manual_seed(seed)  # Captum draws from both global generators
            np.random.seed(seed)
        with warnings.catch_warnings(), _default_device(kind, game):
            warnings.filterwarnings("ignore", "Input Tensor|Setting forward")  # Captum describing its normal work
            scores = model.flat(method.attribute(inputs, target=target, **options)).detach()
        if "feature_mask" in options:  # Captum repeats a group's score on each of its values
            scores = scores / group_of_value.bincount()[group_of_value]
        maps.append(model.pooled(scores))
    return Attribution.joined(maps)


def captum_method(name: str, game: Game, **options: Any) -> Attribution:
    """A class of `captum.attr` by name. One that hooks modules would find none here, so it is refused."""
    import captum.attr

    kind = getattr(captum.attr, name, None)
    parameters = list(inspect.signature(kind).parameters) if inspect.isclass(kind) else []
    if parameters[:1] != ["forward_func"] or "layer" in parameters or not hasattr(kind, "attribute"):
        raise InputError(f"captum.attr.{name} does not fit: only a method built from a forward function alone does.")
    if name in UNFIT:
        raise InputError(f"captum.attr.{name} does not fit: {UNFIT[name]}.")
    return run_captum(kind, game, **options)
