"""What noise on the raw input does to the output, and to a method's attribution."""

import numpy as np
import torch

from docxeval.engine.game import Game
from docxeval.engine.players import Players
from docxeval.methods import attribute
from docxeval.recorded.page import Groups
from docxeval.settings.plugins import MethodSpec


def _only_on(game: Game, groups: np.ndarray | None, noise: torch.Tensor) -> torch.Tensor:
    """Noise on raw values, less that outside some (N,) groups."""
    if groups is None or groups.all():
        return noise
    return noise * torch.from_numpy(groups)[game.group_of_value().cpu()].to(noise.device)


def noise_drops(game: Game, groups: np.ndarray | None = None) -> np.ndarray:
    """f(x) - f(x - I) for each draw of the noise that attributions are projected on, as (K, draws)."""
    noise = _only_on(game, groups, game.pool.noise)
    return torch.cat([game.drop_at(game.x - noise[batch], fast=True) for batch in game.batches(len(noise))]).numpy().T


def sampling_noise(game: Game, spec: MethodSpec, sums: np.ndarray) -> np.ndarray:
    """(K,) the most that a word's or region's score changes when a method draws anew, outside the target's own."""
    again = attribute(game.replace(seed=(game.seed[0], f"{game.seed[1]} again")), spec).sums.numpy()
    players = Players(game)
    level: np.ndarray = np.abs(players.totals(again - sums) * ~players.own).max(1)
    return level


def nearby(game: Game, draw: int, radius: float, groups: np.ndarray | None = None) -> Game:
    """The game at a slightly different input, with the same baseline and targets.

    Only the norm of a map's change is read there, and noise moves maps by several times its radius. So rounding that
    stays under the radius is tolerated.
    """

    def make() -> Game:
        noise = torch.from_numpy(game.random("sensitivity", draw).uniform(-radius, radius, len(game.x)))
        return game.moved(_only_on(game, groups, noise), draw, radius)

    return game.once(("nearby", draw, radius), make) if groups is None or groups.all() else make()


def sensitivity(game: Game, spec: MethodSpec, sums: np.ndarray, draws: int, radius: float) -> np.ndarray:
    """The norm of the change in weighted scores over their norm, as (K, draws); NaN for an empty map."""
    again = [attribute(nearby(game, draw, radius), spec).sums.numpy() for draw in range(draws)]
    return weighted_changes(game.groups, sums, np.array(again))


def weighted_changes(groups: Groups, sums: np.ndarray, again: np.ndarray) -> np.ndarray:
    """From the (K, N) sums at x and the (draws, K, N) sums near it."""
    scores = groups.weighted(sums)
    size = np.hypot.reduce(scores, -1)  # a norm whose squares cannot underflow
    return (np.hypot.reduce(groups.weighted(again) - scores, -1) / np.where(size != 0, np.abs(size), np.nan)).T
