"""Exact Shapley values and pairwise interactions of modalities, on the whole page and within single words."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import factorial

from docxeval.engine.cost import Shape, Work
from docxeval.engine.game import Game


def coalitions(players: int) -> np.ndarray:
    """(2^players, players): who is present, from nobody to everybody."""
    return (np.arange(2**players)[:, None] >> np.arange(players) & 1).astype(bool)


def shapley_index(values: np.ndarray, members: tuple[int, ...]) -> np.ndarray:
    """Grabisch and Roubens' index, from (..., 2^players) values. For one member it is the Shapley value."""
    present = coalitions(values.shape[-1].bit_length() - 1)
    inside, outside = present[:, members].sum(1), present.shape[1] - len(members)
    others = present.sum(1) - inside
    weights = factorial(others) * factorial(outside - others) / factorial(outside + 1)
    index: np.ndarray = values @ (weights * (-1.0) ** (len(members) - inside))
    return index


def _describe(drops: np.ndarray, names: list[str]) -> dict[str, Any]:
    """From the drop of each coalition. It differs from f by a sign and a constant, and no index sees the constant."""
    pairs = combinations(range(len(names)), 2)
    return {
        "total": float(drops[0]),
        "shapley": {name: float(shapley_index(-drops, (i,))) for i, name in enumerate(names)},
        "pairs": {f"{names[i]}+{names[j]}": float(shapley_index(-drops, (i, j))) for i, j in pairs},
    }


def _players(game: Game, among: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The modalities that have any of some groups, and (2^players, N) the groups that each coalition lacks."""
    names = game.groups[among].kinds
    return names, ~coalitions(len(names)) @ np.array([game.groups.of(name) for name in names])


def _within_words(game: Game, count: int) -> list[list[dict[str, Any]]]:
    """For each target, the game between the modalities of each top word, with the rest of the page intact."""
    groups, worded = game.groups, ~game.groups.regions
    if not count or not worded.any():
        return [[] for _ in range(game.n_targets)]
    words = np.unique(groups.word[worded])
    of_word = groups.word == words[:, None]  # (W, N)
    whole = game.drop(~of_word).numpy().T  # (K, W)
    top = np.argsort(-abs(whole), axis=1, kind="stable")[:, :count]

    names, lacking = _players(game, worded)
    removed = of_word[top][:, :, None] & lacking  # (K, count, 2^players, N)
    target, sizes = np.indices(removed.shape[:-1])[0], removed.sum(-1)
    drops = np.zeros(sizes.shape)
    drops[..., 0] = np.take_along_axis(whole, top, 1)
    unknown = (sizes > 0) & (sizes < len(names))
    if (singles := game.known("singles")) is not None:  # `feature_ablation` has run
        drops[sizes == 1] = singles.numpy()[target[sizes == 1], removed[sizes == 1].argmax(-1)]
        unknown &= sizes > 1
    if unknown.any():
        drops[unknown] = game.drop_each(~removed[unknown], target[unknown]).numpy()
    return [
        [{"word": int(word)} | _describe(row, names) for word, row in zip(words[own], rows, strict=True)]
        for own, rows in zip(top, drops, strict=True)
    ]


def cost(shape: Shape, words: int) -> Work:
    within = shape.words + shape.targets * min(words, shape.words) * (2**shape.streams - 2)
    return Work(fine=2 ** len(shape.modalities) - 2 + (within if words else 0))


def interactions(game: Game, words: int = 3) -> dict[str, Any]:
    """Share f(x) - f(b) among whole modalities, and the effect of each target's top `words` among that word's.

    A positive pair is worth more together than apart; in a negative pair, each can stand in for the other.
    """
    before = game.passes
    names, lacking = _players(game, np.ones(game.n_groups, bool))
    whole = game.drop(~lacking).numpy().T  # (K, 2^players)
    within = _within_words(game, words)
    targets = [_describe(drops, names) | {"words": own} for drops, own in zip(whole, within, strict=True)]
    return {"targets": targets, "passes": game.passes - before}
