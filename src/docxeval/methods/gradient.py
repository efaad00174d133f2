"""Methods that backpropagate."""

from functools import reduce
from operator import add

import numpy as np
import torch
from torch import Tensor

from docxeval.engine.attribution import Attribution
from docxeval.engine.game import Game
from docxeval.engine.gradients import backpropagate
from docxeval.engine.rules import Guided
from docxeval.errors import InputError


def _gradient_maps(game: Game) -> Attribution:
    """The absolute gradient, the signed one and x times it, from the same backward passes."""

    def maps(gradients: Tensor) -> Tensor:
        gradient = gradients[:, 0]
        return torch.stack([gradient.abs(), gradient, game.x * gradient])

    return game.once("gradient", lambda: backpropagate(game, game.x[None], maps))


def saliency(game: Game, signed: bool = False) -> Attribution:
    """The magnitude of the gradient."""
    return _gradient_maps(game)[1 if signed else 0]


def input_x_gradient(game: Game) -> Attribution:
    """Each value times its gradient."""
    return _gradient_maps(game)[2]


def guided_backprop(game: Game) -> Attribution:
    """The magnitude of the gradient, with its negative parts stopped at each feed-forward activation."""
    return backpropagate(game, game.x[None], lambda gradients: gradients[:, 0].abs(), rule=Guided())


def _along_path(game: Game, positions: np.ndarray, weights: np.ndarray) -> Attribution:
    """(x - b) times a weighted sum of the gradients at b + position * (x - b)."""
    step = game.x - game.baseline
    position, weight = (torch.from_numpy(array).to(step) for array in (positions, weights))

    def part(batch: slice) -> Attribution:
        points = torch.addcmul(game.baseline, position[batch, None], step)
        return backpropagate(game, points, lambda gradients: (weight[batch] @ gradients) * step)

    return reduce(add, map(part, game.batches(len(positions))))


def integrated_gradients(game: Game, steps: int = 200) -> Attribution:
    """Integrate the gradient from b to x by Gauss-Legendre quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(steps)
    return _along_path(game, (nodes + 1) / 2, weights / 2)


def gradient_shap(game: Game, samples: int = 200) -> Attribution:
    """The same integral, from uniform random points."""
    return _along_path(game, game.random("gradient_shap").random(samples), np.full(samples, 1 / samples))


def _rescaled(game: Game, references: Tensor, weight: float) -> Attribution:
    steps = weight * (game.x - references)
    points = game.x.expand_as(references)
    return backpropagate(game, points, lambda multipliers: (multipliers * steps).sum(1), references=references)


def deeplift(game: Game) -> Attribution:
    """(x - b) times the gradient in which each activation's slope is that of its chord from b to x."""
    return _rescaled(game, game.baseline[None], 1)


def fitted(game: Game, other: dict[str, Tensor]) -> Tensor:
    """Another document's values, cut or filled with b to the length of x."""
    values = game.baseline.clone()
    for own, given in zip(game.features.split(values).values(), other.values(), strict=True):
        own[: len(given)] = given[: len(own)]
    return values


def deep_shap(game: Game, references: int = 100) -> Attribution:
    """The mean of `deeplift` with training documents in place of b."""
    others = game.references(references)
    if not others:
        raise InputError("deep_shap needs other documents to compare with. Choose another method, such as deeplift.")

    def part(batch: slice) -> Attribution:
        return _rescaled(game, torch.stack([fitted(game, other) for other in others[batch]]), 1 / len(others))

    return reduce(add, map(part, game.batches(len(others))))
