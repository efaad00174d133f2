"""Curves on which each target's own words stay, so that only what a map says about the context is tested."""

import numpy as np

from docxeval.engine.game import Game
from docxeval.engine.players import Players
from docxeval.probes.curves import follow, random_places, ranks


def _held(game: Game) -> np.ndarray:
    """(K, N) the groups of each target's own words, and the patches that hold their ink."""
    players = Players(game)
    return players.own[:, players.of_group]


def _curve(game: Game, scores: np.ndarray, steps: int, ascending: bool = False) -> np.ndarray:
    """(K, steps + 1) drops, with steps as on the usual curves. NaN for a target that has no context."""
    held = _held(game)
    size = (~held).sum(1)[:, None, None]
    place = ranks(game, np.where(held, -np.inf, scores))[:, None]
    counts = np.arange(steps + 1)[:, None] * size // steps
    keep = place < counts[:, ::-1] if ascending else place >= counts
    drops = follow(game, keep | held[:, None], fast=False)  # the context's effects can be tiny
    return np.where(size[:, 0] > 0, drops, np.nan)


def ordered(game: Game, scores: np.ndarray, steps: int) -> dict[str, np.ndarray]:
    return {"descending": _curve(game, scores, steps), "ascending": _curve(game, scores, steps, ascending=True)}


def shuffled(game: Game, steps: int, orders: int) -> dict[str, np.ndarray]:
    return {"drops": np.mean([_curve(game, -place, steps) for place in random_places(game, orders)], 0)}
