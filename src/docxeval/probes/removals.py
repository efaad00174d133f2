"""Removals that do not depend on any method, so that all methods and targets share them."""

import numpy as np

from docxeval.engine.game import Game


def chunks(game: Game, count: int) -> dict[str, np.ndarray]:
    """Remove near-equal runs of groups, one run at a time."""
    count = min(count, game.n_groups)
    removed = np.arange(game.n_groups) * count // game.n_groups == np.arange(count)[:, None]
    return {"removed": removed, "drops": game.drop(~removed).numpy().T}


def subsets(game: Game, percent: int, count: int) -> dict[str, np.ndarray]:
    """Remove random subsets of a given share of the groups."""
    size = max(1, round(game.n_groups * percent / 100))
    removed = game.random("subsets", percent).permuted(np.tile(np.arange(game.n_groups) < size, (count, 1)), axis=1)
    return {"removed": removed, "drops": game.drop(~removed, fast=True).numpy().T}
