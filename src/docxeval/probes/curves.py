"""Remove groups one step after another, in the order of their scores or at random. Curves hold f(x) - f."""

import numpy as np

from docxeval.engine.game import Game

EFFECTIVE_STEPS = 100


def ranks(game: Game, scores: np.ndarray) -> np.ndarray:
    """Each group's place in descending order, as (K, N). Ties follow one permutation that all methods share."""
    ties = np.broadcast_to(game.random("ties").permutation(game.n_groups), scores.shape)
    return np.lexsort((ties, -scores)).argsort(-1)


def removed_counts(groups: int, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """How many groups a descending and an ascending curve have removed at steps 0..L."""
    steps = min(steps, groups)
    descending = np.arange(steps + 1) * groups // steps
    return descending, groups - descending[::-1]


def follow(game: Game, keep: np.ndarray, targets: np.ndarray | None = None, fast: bool = True) -> np.ndarray:
    """(K, steps, N) masks -> (K, steps), each target on its own masks."""
    target = np.repeat(np.arange(game.n_targets) if targets is None else targets, keep.shape[1])
    return game.drop_each(keep.reshape(-1, game.n_groups), target, fast=fast).numpy().reshape(keep.shape[:2])


def _barely_monotonic(drops: np.ndarray, rounding: float) -> np.ndarray:
    """The targets for which rounding could decide `mon`, at the steps that it reads."""
    read = np.unique(np.linspace(0, drops.shape[1] - 1, EFFECTIVE_STEPS + 1).round().astype(int))
    return np.flatnonzero(np.abs(np.diff(drops[:, read]).min(1)) < rounding * np.ptp(drops, axis=1))


def deletion(game: Game, scores: np.ndarray, steps: int) -> np.ndarray:
    """The descending curve alone, as (K, L + 1)."""
    return follow(game, ranks(game, scores)[:, None] >= removed_counts(game.n_groups, steps)[0][:, None])


def ordered(game: Game, scores: np.ndarray, steps: int) -> dict[str, np.ndarray]:
    """The descending and ascending curves, as (K, L + 1)."""
    place = ranks(game, scores)[:, None]
    down, up = (counts[:, None] for counts in removed_counts(game.n_groups, steps))
    drops = follow(game, np.concatenate([place >= down, place < game.n_groups - up], 1))
    descending, ascending = np.split(drops, 2, 1)
    if game.rounds_fast_passes and len(close := _barely_monotonic(descending, game.rounding)):
        descending[close] = follow(game, place[close] >= down, close, fast=False)
    return {"descending": descending, "ascending": ascending}


def random_places(game: Game, orders: int) -> np.ndarray:
    return np.array([game.random("order", i).permutation(game.n_groups) for i in range(orders)])


def shuffled(game: Game, counts: np.ndarray, orders: int) -> np.ndarray:
    """The mean curve of random orders, which all targets share, as (K, L + 1), with `counts` removed at its steps."""
    keep = random_places(game, orders)[:, None] >= counts[:, None]
    return game.drop(keep.reshape(-1, game.n_groups), fast=True).numpy().reshape(orders, -1, game.n_targets).mean(0).T


def removable(game: Game, scores: np.ndarray, ascending: np.ndarray | None, steps: int, threshold: float) -> np.ndarray:
    """Eq. 13's k*, as (K,): how many groups are gone, smallest magnitude first, when f has first changed.

    Where a mask is also on the `ascending` curve, as all are for scores of one sign, it is read from there.
    """
    count, intact = game.n_groups, game.intact.numpy()
    counts = removed_counts(count, min(steps, EFFECTIVE_STEPS))[1]
    keep = ranks(game, np.abs(scores))[:, None] < count - counts[:, None]  # (K, steps, N)
    drops = np.full(keep.shape[:2], np.nan)
    if ascending is not None:
        on_curve = removed_counts(count, steps)[1]
        nearest = np.searchsorted(on_curve, counts)
        same = np.all(keep == (ranks(game, scores)[:, None] < count - on_curve[nearest, None]), axis=-1)
        drops[same] = ascending[:, nearest][same]

    def changed() -> np.ndarray:
        return drops**2 > threshold * intact[:, None] ** 2

    done = 0
    while done < len(counts) and (going := changed()[:, :done].sum(1) == 0).any():
        done += -(-game.batch_size // int(going.sum()))  # as few steps as fill a batch
        target, step = np.nonzero(np.isnan(drops[:, :done]) & going[:, None])
        drops[target, step] = game.drop_each(keep[target, step], target, fast=True).numpy()
    return np.where(changed().any(1), counts[changed().argmax(1)], count)
