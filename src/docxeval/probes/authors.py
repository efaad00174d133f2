"""The probes of the `authors` protocol, where they differ. Curves hold f(x) - f."""

import math

import numpy as np
import torch
from torch import Tensor

from docxeval.engine.game import Game
from docxeval.methods import attribute
from docxeval.probes.curves import follow, ranks, removed_counts
from docxeval.probes.noise import nearby
from docxeval.settings.plugins import MethodSpec

FIRST_STEPS = 3  # of `mon`, which mostly fails within them


def step_size(groups: int, steps: int) -> int:
    return math.ceil(groups * (1 / steps))  # in floating point, as the library has it: 700 groups in 100 steps give 8


def step_counts(groups: int, steps: int) -> np.ndarray:
    """How many groups have moved at steps 0..L. All steps but the last are equal, so L can be half of `steps`."""
    return np.r_[np.arange(0, groups, step_size(groups, steps)), groups]


def coarse_steps(curve_steps: int) -> int:
    """Of `mon` and `eff_comp`: half those of a curve, as the paper's 100 are."""
    return math.ceil(curve_steps / 2)


def subset_size(groups: int, percent: int) -> int:
    return int(percent / 100 * groups)


def by_count(curve: np.ndarray | None, counts: np.ndarray, targets: int) -> np.ndarray:
    """A (K, L + 1) curve as (K, N + 1), with NaN where it has no step."""
    table = np.full((targets, counts[-1] + 1), np.nan)
    table[:, counts] = np.nan if curve is None else curve
    return table


def removing(game: Game, place: np.ndarray, counts: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The (K, N + 1) `known` drops, with those filled in at which the first `counts` of a (K, N) order are removed."""
    table = known.copy()
    target, step = np.nonzero(np.isnan(table[:, counts]))
    if len(target):
        table[target, counts[step]] = game.drop_each(place[target] >= counts[step, None], target, fast=True).numpy()
    return table


def ordered(game: Game, scores: np.ndarray, steps: int, corrected: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Drops by how many of the top or the bottom groups are removed. Steps of the `corrected` curves are not run."""
    groups, place, counts = game.n_groups, ranks(game, scores), step_counts(game.n_groups, steps)
    down, up = removed_counts(groups, steps)
    top = removing(game, place, counts, by_count(corrected.get("descending"), down, game.n_targets))
    known = by_count(corrected.get("ascending"), up, game.n_targets)
    # Restoring the top groups is removing the bottom ones, but meets other steps.
    return {"top": top, "bottom": removing(game, groups - 1 - place, np.union1d(counts, groups - counts), known)}


def by_magnitude(game: Game, scores: np.ndarray, steps: int, bottom: np.ndarray | None) -> np.ndarray:
    """(K, L) drops as groups are removed, smallest magnitude first. Scores of one sign follow the `bottom` drops."""
    place, counts = ranks(game, np.abs(scores)), step_counts(game.n_groups, steps)
    known = by_count(None, counts, game.n_targets)
    if bottom is not None:
        same = (place == ranks(game, scores)).all(1)
        known[same] = bottom[same]
    return removing(game, game.n_groups - 1 - place, counts, known)[:, counts[1:]]


def never_falls(game: Game, scores: np.ndarray, steps: int) -> np.ndarray:
    """(K,) whether f never falls as groups are restored, lowest score first. A target stops at its first fall."""
    place, removed = ranks(game, scores), game.n_groups - step_counts(game.n_groups, steps)[1:]
    drops = np.full((game.n_targets, len(removed)), np.nan)
    going, done = np.arange(game.n_targets), 0
    while len(going) and done < len(removed):
        more = slice(done, done := max(2 * done, FIRST_STEPS))
        drops[going, more] = follow(game, place[going, None] >= removed[more, None], going, fast=False)
        going = np.flatnonzero(~(np.diff(drops) > 0).any(1))
    return np.isin(np.arange(game.n_targets), going)


def drawn_anew(game: Game, draw: int) -> Game:
    return game.replace(seed=(game.seed[0], f"{game.seed[1]} draw {draw}"))


def sensitivity(
    game: Game, spec: MethodSpec, sums: np.ndarray, draws: int, radius: float, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The norm of the change in raw scores over their norm, as (K, draws), and the (draws, K, N) sums behind it.

    A method that samples draws anew each time. Noise falls on the (N,) `groups` alone.
    """
    spread = game.pool.value_counts().sqrt()
    changes, again, first = [], [], torch.from_numpy(sums) / spread
    for draw in range(draws):
        moved = nearby(game, draw, radius, groups).in_detail()
        result = attribute(drawn_anew(moved, draw), spec)
        if draw == 0 and result.detail is not None:  # raw scores are too large to record, so it runs at x once more
            first = torch.as_tensor(attribute(game.in_detail(), spec).detail)
        changes.append(_norm((result.sums / spread if result.detail is None else result.detail) - first))
        again.append(result.sums.numpy())
    size = _norm(first)
    return (np.array(changes) / np.where(size != 0, size, 1)).T, np.array(again)


def _norm(rows: Tensor) -> np.ndarray:
    return torch.stack([row.double().norm() for row in rows]).cpu().numpy()
