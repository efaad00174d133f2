"""Each word's and region's effect when it alone is removed, from fewer passes than there are words if need be."""

from typing import NamedTuple

import numpy as np

from docxeval.engine.players import STRONGEST, Players

FIRST_SHARE = 0.3  # of the passes, for the first runs; the rest halve those that matter
AGAINST = 0.5  # how much less it is worth to resolve a run that speaks against a target
CLEAR = 0.04  # of a target's strongest runs together: a run that does less to every target is left whole
FEW, FEW_PER_TARGET = 64, 16  # players, among which so many matter to some target that runs would save nothing
ROUND = 8  # runs halved in one batch


class Run(NamedTuple):
    """Neighbouring players that are removed together."""

    members: np.ndarray
    drop: np.ndarray  # (K,)
    measured: bool = True  # or worked out as its parent's drop minus its sibling's


def screen(players: Players, passes: int) -> tuple[np.ndarray, np.ndarray]:
    """The (K, P) effects, and (P,) which are exact. The others are equal shares of a run's effect."""
    until = players.passes + passes
    runs = _measured(players, _first_runs(players, passes))
    while (left := until - players.passes) > 0 and (chosen := _promising(players, runs)[: min(left, ROUND)]):
        parents = [runs.pop(i) for i in sorted(chosen, reverse=True)]
        halves = [_halves(players, parent.members) for parent in parents]
        firsts = _measured(players, [first for first, _ in halves])
        for parent, first, (_, rest) in zip(parents, firsts, halves, strict=True):
            runs += [first, Run(rest, parent.drop - first.drop, measured=False)] if len(rest) else [first]
    effects, exact = np.zeros((players.game.n_targets, len(players))), np.zeros(len(players), bool)
    for run in runs:
        effects[:, run.members] = run.drop[:, None] / len(run.members)
        exact[run.members] = _is_exact(run)
    return effects, exact


def _is_exact(run: Run) -> bool:
    return run.measured and len(run.members) == 1


def _measured(players: Players, runs: list[np.ndarray]) -> list[Run]:
    return list(map(Run, runs, players.drop([frozenset(run.tolist()) for run in runs], fast=True)))


def _halves(players: Players, members: np.ndarray) -> list[np.ndarray]:
    """Words are parted in reading order, and regions across their longer side."""
    if players.regions[members[0]]:
        corners = players.box[members, :2]
        members = members[np.argsort(corners[:, np.ptp(corners, axis=0).argmax()], kind="stable")]
    return np.array_split(members, 2)


def _first_runs(players: Players, passes: int) -> list[np.ndarray]:
    """Single players if they are few enough. Otherwise runs, which end where a target's words do."""
    everyone = np.arange(len(players))
    if len(players) <= min(passes, max(FEW, FEW_PER_TARGET * players.game.n_targets)):
        return list(everyone[:, None])
    words = everyone[~players.regions]
    edges = np.flatnonzero((np.diff(players.own[:, words]).any(0)) | players.asked[words[1:]]) + 1
    regions = everyone[players.regions]
    owners = np.unique(players.own[:, regions].any(0), return_inverse=True)[1]
    runs = [run for run in (*np.split(words, edges), regions[owners == 0], regions[owners == 1]) if len(run)]
    while len(runs) < FIRST_SHARE * passes:
        # A patch tells a model less than a word does, so a run of regions may be longer.
        longest = np.argmax([(len(run) - 1) / (4 if players.regions[run[0]] else 1) for run in runs])
        runs += _halves(players, runs.pop(longest))
    return runs


def _promising(players: Players, runs: list[Run]) -> list[int]:
    """The runs that matter and are not exact yet, first those that matter most to a target that does not own them."""
    outside = np.array([~players.own[:, run.members].any(1) for run in runs])  # (runs, K)
    drops = np.array([run.drop for run in runs]) * outside
    sizes = np.maximum(drops, -AGAINST * drops)
    scale = np.sort(sizes, 0)[-STRONGEST:].sum(0)
    promise = (sizes / np.where(scale > 0, scale, 1)).max(1)
    return [i for i in np.argsort(-promise, kind="stable").tolist() if not _is_exact(runs[i]) and promise[i] > CLEAR]
