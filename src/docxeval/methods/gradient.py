"""Methods that backpropagate."""

from functools import reduce
from operator import add

import numpy as np
import torch
from torch import Tensor, nn

from docxeval.backends.rules import Guided, Rule
from docxeval.common.errors import InputError
from docxeval.engine.attribution import Attribution
from docxeval.engine.cost import Shape, Work
from docxeval.engine.gradients import backpropagate
from docxeval.engine.network_game import NetworkGame
from docxeval.methods.registry import method

CAPTUM_GUIDES = (nn.ReLU,)
CAPTUM_RESCALES = (nn.ReLU, nn.ELU, nn.LeakyReLU, nn.Sigmoid, nn.Tanh, nn.Softplus)


def _shared_cost(shape: Shape, signed: bool = False) -> dict[str, Work]:
    return {"gradient": shape.gradients()}


def _path_cost(shape: Shape, steps: int = 1, samples: int = 1) -> dict[str, Work]:
    return {"": shape.gradients(steps * samples)}


def _guided_cost(shape: Shape, as_captum: bool) -> dict[str, Work]:
    return _shared_cost(shape) if as_captum else _path_cost(shape)


def _rescaled_cost(shape: Shape, as_captum: bool, references: int = 1) -> dict[str, Work]:
    """Captum has a rule only for some classifiers' poolers, and a classifier has one target."""
    return {"": shape.gradients(1 if as_captum and shape.targets > 1 else references, forwards=2)}


def _gradient_maps(game: NetworkGame) -> Attribution:
    """The absolute gradient, the signed one and x times it, from the same backward passes."""

    def maps(gradients: Tensor) -> Tensor:
        gradient = gradients[:, 0]
        return torch.stack([gradient.abs(), gradient, game.x * gradient])

    return game.once("gradient", lambda: backpropagate(game, game.x[None], maps))


@method("Saliency", "gradient", short="SAL", needs=["gradients"], in_paper=1, cost=_shared_cost)
def saliency(game: NetworkGame, signed: bool = False) -> Attribution:
    """The magnitude of the gradient."""
    return _gradient_maps(game)[1 if signed else 0]


@method("Input × Gradient", "gradient", short="IxG", needs=["gradients"], in_paper=2, cost=_shared_cost)
def input_x_gradient(game: NetworkGame) -> Attribution:
    """Each value times its gradient."""
    return _gradient_maps(game)[2]


@method("Guided Backprop", "gradient", short="GBP", needs=["gradients"], in_paper=3, cost=_guided_cost)
def guided_backprop(game: NetworkGame, as_captum: bool = False) -> Attribution:
    """The magnitude of the gradient, with its negative parts stopped at each feed-forward activation."""
    if as_captum and not game.has_modules(CAPTUM_GUIDES):
        return saliency(game, signed=True)
    if as_captum:
        return backpropagate(game, game.x[None], lambda gradients: gradients[:, 0], rule=Guided(CAPTUM_GUIDES))
    return backpropagate(game, game.x[None], lambda gradients: gradients[:, 0].abs(), rule=Guided())


def _along_path(game: NetworkGame, positions: np.ndarray, weights: np.ndarray) -> Attribution:
    """(x - b) times a weighted sum of the gradients at b + position * (x - b)."""
    step = game.x - game.baseline
    position, weight = (torch.from_numpy(array).to(step) for array in (positions, weights))

    def part(batch: slice) -> Attribution:
        points = torch.addcmul(game.baseline, position[batch, None], step)
        return backpropagate(game, points, lambda gradients: (weight[batch] @ gradients) * step)

    return reduce(add, map(part, game.batches(len(positions))))


@method("Integrated Gradients", "gradient", short="IG", needs=["gradients"], in_paper=4, cost=_path_cost)
def integrated_gradients(game: NetworkGame, steps: int = 200) -> Attribution:
    """Integrate the gradient from b to x by Gauss-Legendre quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(steps)
    return _along_path(game, (nodes + 1) / 2, weights / 2)


@method("GradientSHAP", "gradient", short="GS", needs=["gradients"], in_paper=5, cost=_path_cost)
def gradient_shap(game: NetworkGame, samples: int = 200) -> Attribution:
    """The same integral, from uniform random points."""
    return _along_path(game, game.random("gradient_shap").random(samples), np.full(samples, 1 / samples))


def _rescaled(game: NetworkGame, references: Tensor, weight: float, as_captum: bool) -> Attribution:
    steps = weight * (game.x - references)
    points, rule = game.x.expand_as(references), Rule(CAPTUM_RESCALES if as_captum else None)
    return backpropagate(game, points, lambda slopes: (slopes * steps).sum(1), rule=rule, references=references)


@method("DeepLIFT", "gradient", short="DL", needs=["gradients"], in_paper=6, cost=_rescaled_cost)
def deeplift(game: NetworkGame, as_captum: bool = False) -> Attribution:
    """(x - b) times the gradient in which each activation's slope is that of its chord from b to x."""
    return _rescaled(game, game.baseline[None], 1, as_captum)


@method("DeepSHAP", "gradient", short="DS", needs=["gradients"], in_paper=7, cost=_rescaled_cost)
def deep_shap(game: NetworkGame, references: int = 100, as_captum: bool = False) -> Attribution:
    """The mean of `deeplift` with training documents in place of b."""
    others = game.references(references)
    if not others:
        raise InputError("deep_shap needs other documents to compare with. Choose another method, such as deeplift.")
    if as_captum and not game.has_modules(CAPTUM_RESCALES):  # no slope then depends on the reference
        step = reduce(add, (game.x - game.fitted(other) for other in others)) / len(others)
        return backpropagate(game, game.x[None], lambda gradients: gradients[:, 0] * step)

    def part(batch: slice) -> Attribution:
        fitted = torch.stack([game.fitted(other) for other in others[batch]])
        return _rescaled(game, fitted, 1 / len(others), as_captum)

    return reduce(add, map(part, game.batches(len(others))))
