"""Removals that do not depend on any method, so that all methods and targets share them."""

import numpy as np

from docxeval.engine.game import Game


def chunks(game: Game, count: int) -> dict[str, np.ndarray]:
    """Remove near-equal runs of groups, one run at a time."""
    count = min(count, game.n_groups)
    return runs(game, np.arange(game.n_groups) * count // game.n_groups)


def runs(game: Game, run_of_group: np.ndarray) -> dict[str, np.ndarray]:
    removed = run_of_group == np.arange(run_of_group.max() + 1)[:, None]
    return {"removed": removed, "drops": game.drop(~removed).numpy().T}


def subset_size(groups: int, percent: int) -> int:
    return max(1, round(groups * percent / 100))


def subset_places(game: Game, percent: int, count: int) -> np.ndarray:
    """(count, N) each group's place in random orders. A subset is the start of one."""
    return game.random("subsets", percent).permuted(np.tile(np.arange(game.n_groups), (count, 1)), axis=1)


def subsets(game: Game, percent: int, count: int, size: int | None = None) -> dict[str, np.ndarray]:
    """Remove random subsets of a given share of the groups, which `size` rounds in another way."""
    size = subset_size(game.n_groups, percent) if size is None else size
    removed = subset_places(game, percent, count) < size
    return {"removed": removed, "drops": game.drop(~removed, fast=True).numpy().T}
