"""Whole words and regions as the players of a game: each is removed with all its groups, and no removal runs twice."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from docxeval.engine.game import Game
from docxeval.recorded.page import NO_WORD

T = TypeVar("T")
Removal = frozenset[int]  # of players
Pass = tuple[Removal, bool]  # and whether it runs in reduced precision
# One target's search yields a removal and is sent its drop, so that all targets' removals can share batches.
Search = Generator[Removal, float, T]

STRONGEST = 5  # words, and as many regions


class Players:
    """P players: the page's words in reading order, then the question's, then the regions."""

    def __init__(self, game: Game) -> None:
        self.game, groups = game, game.groups
        names = np.where(groups.regions, groups.word.max() + 1 + groups.unit, groups.word)
        _, first, self.of_group = np.unique(names, return_index=True, return_inverse=True)
        self.word, self.unit, self.box = groups.word[first], groups.unit[first], groups.box[first]
        self.regions, self.asked = self.word == NO_WORD, self.word >= len(game.document.words)
        self.own = np.array([self.covering(target.words) for target in game.targets])  # (K, P)
        self.context = ~self.own & ~self.asked
        # Words are ranked against words and regions against regions. A short page has fewer to spare.
        strata = [own for own in (~self.regions & ~self.asked, self.regions) if own.any()]
        self.strata = [(own, int(np.clip(own.sum() // 4, 1, STRONGEST))) for own in strata]
        if game.checked:
            self.strata = [(~self.asked, int(np.clip(len(first) // 4, 1, game.checked)))]
        self._known: dict[Pass, np.ndarray] = game.once("removals", dict)
        self._wanted: set[Pass] = set()

    @property
    def passes(self) -> int:
        """The removals asked for here, known to the game or not, so that no search depends on what ran before."""
        return len(self._wanted)

    def __len__(self) -> int:
        return len(self.word)

    def covering(self, words: Sequence[int]) -> np.ndarray:
        """(P,) some words of the page, and the regions that hold their ink."""
        boxes = np.array(self.game.document.boxes, float).reshape(-1, 4)[list(words), None]
        overlap = np.minimum(boxes[..., 2:], self.box[:, 2:]) > np.maximum(boxes[..., :2], self.box[:, :2])
        mask: np.ndarray = np.isin(self.word, words) | (self.regions & overlap.all(-1).any(0))
        return mask

    def of_words(self, words: Sequence[int]) -> list[int]:
        return np.flatnonzero(np.isin(self.word, words)).tolist()

    def totals(self, sums: np.ndarray) -> np.ndarray:
        """(K, N) scores of groups -> (K, P)."""
        return np.array([np.bincount(self.of_group, row, len(self)) for row in sums])

    def leading(self, order: np.ndarray, target: int | None = None) -> list[int]:
        """The first few words and regions in an order of the players; with a target, those of its context."""
        order = order if target is None else order[self.context[target, order]]
        return [player for own, count in self.strata for player in order[own[order]][:count].tolist()]

    def keep(self, removals: Sequence[Removal]) -> np.ndarray:
        """The (M, N) masks of groups."""
        kept = np.ones((len(removals), len(self)), bool)
        for row, removal in zip(kept, removals, strict=True):
            row[list(removal)] = False
        return kept[:, self.of_group]

    def drop(self, removals: Sequence[Removal], *, fast: bool = False) -> np.ndarray:
        """(M, K) every target's drop for each removal. A single player's can be tiny, so `fast` leaves it exact."""
        passes = [(removal, fast and self.game.rounds_fast_passes and len(removal) > 1) for removal in removals]
        self._wanted.update(passes)
        for rounded in False, True:
            if new := [each for each in dict.fromkeys(passes) if each[1] == rounded and each not in self._known]:
                drops = self.game.drop(self.keep([removal for removal, _ in new]), fast=rounded)
                self._known.update(zip(new, drops.numpy(), strict=True))
        return np.array([self._known[each] for each in passes]).reshape(-1, self.game.n_targets)

    def drop_each(self, pairs: Iterable[tuple[Removal, int]], *, fast: bool = False) -> np.ndarray:
        """(M,) the drop of one target for each removal."""
        asked = list(pairs)
        drops = self.drop([removal for removal, _ in asked], fast=fast)
        return np.array([row[target] for row, (_, target) in zip(drops, asked, strict=True)])

    def drop_sets(self, members: np.ndarray) -> np.ndarray:
        """(K,) each target's drop without its row of a (K, P) mask, such as `own` or `context`."""
        return self.drop_each((removal_of(row), target) for target, row in enumerate(members))

    def run(self, searches: Mapping[int, Search[None]], until: int) -> None:
        """Advance each target's search in step with the others, until all end or `passes` reaches a limit.

        Searches only compare sets of players, so they run in reduced precision.
        """
        wanted = {target: removal for target, search in searches.items() if (removal := next(search, None)) is not None}
        while wanted and (left := until - self.passes) > 0:
            turn = list(wanted)[:left]
            drops = self.drop_each([(wanted[target], target) for target in turn], fast=True)
            for target, drop in zip(turn, drops, strict=True):
                try:
                    wanted[target] = searches[target].send(drop)
                except StopIteration:
                    del wanted[target]


def removal_of(members: np.ndarray) -> Removal:
    return frozenset(np.flatnonzero(members).tolist())
