"""Attribution methods: short functions from a game to an attribution."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import Parameter, signature

import torch

from docxeval.common.errors import InputError
from docxeval.engine.attribution import Attribution
from docxeval.engine.cost import Shape, Work
from docxeval.engine.game import Game
from docxeval.methods import attention, blocks, causes, control, gradient, hierarchical, perturbation
from docxeval.methods.captum import captum_method
from docxeval.methods.registry import method
from docxeval.settings.plugins import CAPTUM, MethodSpec, load_file

__all__ = ["attribute", "method", "method_work"]

BUILT_IN: dict[str, Callable[..., Attribution]] = {
    name: function
    for module in (attention, blocks, causes, control, gradient, hierarchical, perturbation)
    for name, function in vars(module).items()
    if hasattr(function, "info")
}


def _function(spec: MethodSpec) -> Callable[..., Attribution]:
    if spec.function is not None:
        return spec.function
    if spec.file is not None:
        return getattr(load_file(spec.file), spec.use)
    return partial(captum_method, spec.use.removeprefix(CAPTUM)) if spec.use.startswith(CAPTUM) else BUILT_IN[spec.use]


def attribute(game: Game, spec: MethodSpec) -> Attribution:
    """Run a method, check what it returns, and fill in its projections."""
    function = _function(spec)
    game.require(*function.info.needs if hasattr(function, "info") else ())
    result = game.patiently(lambda: function(game, **spec.options))
    shape = (game.n_targets, game.n_groups)
    if not isinstance(result, Attribution) or tuple(result.sums.shape) != shape:
        raise InputError(f"The method {spec.use} must return an Attribution whose sums are (targets, groups): {shape}.")
    if result.projections is not None:
        return result
    return replace(game.pool.groups(torch.as_tensor(result.sums).detach().cpu().double()), noise=result.noise)


def method_work(shape: Shape, spec: MethodSpec) -> dict[str, Work]:
    """The work that a method states, in parts that have one name for all who share them. Empty if it states none."""
    function = _function(spec)
    if (cost := getattr(function, "cost", None)) is None:
        return {}
    defaults = {name: each.default for name, each in signature(function).parameters.items()}
    options = {name: value for name, value in defaults.items() if value is not Parameter.empty} | spec.options
    return {name or spec.key: work for name, work in cost(shape, **options).items()}
