"""Attribution methods: short functions from a game to an attribution."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch

from docxeval.engine.attribution import Attribution
from docxeval.engine.game import Game
from docxeval.errors import InputError
from docxeval.methods import attention, causes, control, gradient, hierarchical, perturbation
from docxeval.methods.captum import captum_method
from docxeval.plugins import CAPTUM, MethodSpec, load_file

BUILT_IN: dict[str, Callable[..., Attribution]] = {
    method.__name__: method
    for method in (
        gradient.saliency,
        gradient.input_x_gradient,
        gradient.guided_backprop,
        gradient.integrated_gradients,
        gradient.gradient_shap,
        gradient.deeplift,
        gradient.deep_shap,
        perturbation.feature_ablation,
        perturbation.occlusion,
        perturbation.lime,
        perturbation.kernel_shap,
        attention.raw_attention,
        attention.attention_rollout,
        control.random,
        hierarchical.hierarchical_shapley,
        causes.cause_search,
    )
}


def _function(spec: MethodSpec) -> Callable[..., Attribution]:
    if spec.file is not None:
        return getattr(load_file(spec.file), spec.use)
    return partial(captum_method, spec.use.removeprefix(CAPTUM)) if spec.use.startswith(CAPTUM) else BUILT_IN[spec.use]


def attribute(game: Game, spec: MethodSpec) -> Attribution:
    """Run a method, check what it returns, and fill in its projections."""
    result = game.network.patiently(lambda: _function(spec)(game, **spec.options))
    shape = (game.n_targets, game.n_groups)
    if not isinstance(result, Attribution) or tuple(result.sums.shape) != shape:
        raise InputError(f"The method {spec.use} must return an Attribution whose sums are (targets, groups): {shape}.")
    if result.projections is not None:
        return result
    return replace(game.pool.groups(torch.as_tensor(result.sums).detach().cpu().double()), noise=result.noise)
