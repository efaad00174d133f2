"""The floors that every method should clear: maps that are made without asking the model why."""

from itertools import chain

import numpy as np
import torch

from docxeval.common.errors import UnsupportedError
from docxeval.engine.attribution import Attribution
from docxeval.engine.cost import Shape, Work
from docxeval.engine.game import Game
from docxeval.methods.registry import method


def _sums(game: Game, weighted: np.ndarray) -> np.ndarray:
    """The sums whose weighted scores these are."""
    sums: np.ndarray = weighted * (game.groups.size / game.groups.size.min())
    return sums


@method("Random", "control", short="Random", cost=lambda shape: {"": Work()})
def random(game: Game) -> Attribution:
    """Noise whose weighted scores put the groups in a uniformly random order."""
    noise = [
        game.random("random", game.draw, target.tokens, target.columns).standard_normal(game.n_groups)
        for target in game.targets
    ]
    return Attribution(torch.from_numpy(_sums(game, np.array(noise))))


def _distances(game: Game) -> np.ndarray:
    """(K, N) in words along the reading order from each target's own; infinite for regions and the question."""
    if not all(target.words or target.value for target in game.targets):
        raise UnsupportedError("it needs a target with words of its own, which a class does not have")
    word = game.groups.word
    own = [
        np.array(target.words or [*chain(*target.printed)], float) for target in game.targets
    ]  # or those that spell it
    distances = np.array([np.abs(word[:, None] - words).min(1, initial=np.inf) for words in own])
    return np.where(game.groups.regions | (word >= len(game.document.words)), np.inf, distances)


def _sharing_total(game: Game, weighted: np.ndarray) -> Attribution:
    """Scaled to the size of f(x) - f(b), so that no metric can tell a control by its units."""
    sums = torch.from_numpy(_sums(game, weighted))
    return Attribution((sums / sums.sum(1, keepdim=True)).nan_to_num() * game.total.abs()[:, None])


def _total_cost(shape: Shape) -> dict[str, Work]:
    return {"total": Work(fine=1)}


@method("Own word", "control", short="Own", cost=_total_cost)
def own_word(game: Game) -> Attribution:
    """Credit the target's own words, and nothing else."""
    return _sharing_total(game, _distances(game) == 0)


@method("Nearest words", "control", short="Near", cost=_total_cost)
def nearest_words(game: Game) -> Attribution:
    """Credit each word by how near it is to the target's own, in reading order."""
    return _sharing_total(game, 1 / (1 + _distances(game)) ** 2)
