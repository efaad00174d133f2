"""The default explanation: a search for the words and regions whose removal hurts each target most."""

from itertools import product

import numpy as np
import torch

from docxeval.engine.attribution import Attribution
from docxeval.engine.cost import Shape, Work
from docxeval.engine.game import Game
from docxeval.engine.players import Players, Removal, Search
from docxeval.methods.registry import method
from docxeval.methods.screening import screen

RESERVE = 28  # passes kept back from screening; enough to find one pair of stand-ins among 500 words
JUMP = 1 / 3  # of the whole context's effect: a smaller step along a removal curve is not one word's doing
MOST_STAND_INS = 4
RIVALS = 7  # runners-up that are tried in place of the strongest
PATIENCE, SHARED_PATIENCE = 2, 16  # swaps in a row that may fail: for each target, and at least for all together
CLOSE = 0.2  # of what the strongest do together: a runner-up that is further behind is not tried
PACKS = 6  # of targets that share the passes which divide effects among kinds


def _cost(shape: Shape, passes: int, per_target: int) -> dict[str, Work]:
    """At most; a short page needs fewer."""
    return {"": Work(fine=passes + (per_target + 1) * shape.targets)}


@method("Cause search", short="CS", cost=_cost)
def cause_search(game: Game, passes: int = 170, per_target: int = 6) -> Attribution:
    """Remove whole words alone, then look for stand-ins and for words that do more together.

    It takes up to about `passes`, and `per_target` more for each target. It draws nothing at random.
    """
    players, targets = Players(game), range(game.n_targets)
    kinds = game.groups[~game.groups.regions].kinds
    until = passes + per_target * len(targets) - 2 * len(kinds) * min(len(targets), PACKS)
    effects, exact = screen(players, max(until - 3 * len(targets) - RESERVE, 1))
    own, whole = players.drop_sets(players.own), players.drop_sets(players.context)
    causes = [Causes(players, target, effects[target], exact) for target in targets]
    _measure_strongest(players, causes)
    players.run({each.target: each.find_stand_ins(whole[each.target]) for each in causes}, until)
    _measure_strongest(players, causes)
    before = [(each.strongest, each.together) for each in causes]
    players.run({each.target: each.improve() for each in causes}, until)
    _measure_strongest(players, causes)
    for each, (members, together) in zip(causes, before, strict=True):
        if each.together < together:  # only rounding made the swaps look better
            each.strongest, each.together = members, together

    scores = np.array([each.scores(own[each.target]) for each in causes])
    unresolved = ~players.own & ~np.array([each.exact for each in causes])
    strongest = np.array([np.isin(np.arange(len(players)), each.strongest) for each in causes])
    shares = np.where(
        players.own[:, players.of_group],
        _shares_of_kinds(players, kinds, players.own),
        _shares_of_kinds(players, kinds, strongest),
    )
    noise = np.abs(scores * unresolved).max(1)
    return Attribution(torch.from_numpy(scores[:, players.of_group] * shares), noise=noise)


class Causes:
    """What is known about one target: each player's effect, and the few that do most together."""

    def __init__(self, players: Players, target: int, effects: np.ndarray, exact: np.ndarray) -> None:
        self.players, self.target, self.effects, self.exact = players, target, effects, exact.copy()
        self.together = 0.0  # the drop without all of `strongest`
        self._rank()

    def _rank(self) -> None:
        order = np.lexsort((-self.effects, ~(self.exact & (self.effects > 0))))
        self.order = order[self.players.context[self.target, order]]
        self.strongest = self.players.leading(self.order)

    def find_stand_ins(self, whole: float) -> Search[None]:
        """Words of which any one suffices show no effect alone, but the target falls at once when the last goes.

        So remove ever more of the context, bisect for that fall, hold its word removed, and look for the one before.
        """
        if whole <= 0 or self.together > whole / 2:
            return
        order = [*self.strongest, *(player for player in self.order.tolist() if player not in self.strongest)]
        found: Removal = frozenset()
        low, high = (len(self.strongest), self.together), (len(order), whole)
        while len(found) < MOST_STAND_INS and high[1] - low[1] > JUMP * whole:
            if high[0] - low[0] > 1:
                count = (low[0] + high[0]) // 2
                middle = count, (yield found | frozenset(order[:count]))
                low, high = (low, middle) if middle[1] - low[1] > high[1] - middle[1] else (middle, high)
            elif high[0] > low[0]:
                found |= {order[low[0]]}
                low, high = (0, (yield found)), (low[0], high[1])
                if low[1] > JUMP * whole:
                    members = list(found)
                    self.effects[members] += (low[1] - self.effects[members].sum()) / len(members)
                    self.exact[members] = True
                    return self._rank()
            else:
                return

    def improve(self) -> Search[None]:
        """Swap one of the strongest for a runner-up wherever the set then does more, closest calls first.

        It stops once a few swaps in a row have failed, or no runner-up comes close.
        """
        regions, tried = self.players.regions, {frozenset(self.strongest)}
        pool = self.order[self.exact[self.order]][: len(self.strongest) + RIVALS].tolist()
        failures, patience = 0, max(PATIENCE, SHARED_PATIENCE / self.players.game.n_targets)
        while failures < patience:
            swaps = [
                (self.effects[old] - self.effects[new], trial)
                for old, new in product(self.strongest, pool)
                if regions[old] == regions[new] and new not in self.strongest
                if (trial := frozenset(self.strongest) - {old} | {new}) not in tried
            ]
            gap, trial = min(swaps, key=lambda swap: swap[0], default=(np.inf, frozenset()))
            if gap > CLOSE * abs(self.together):
                return
            tried.add(trial)
            failures += 1
            if (drop := (yield trial)) > self.together:
                self.strongest, self.together, failures = sorted(trial), drop, 0

    def scores(self, own_drop: float) -> np.ndarray:
        """(P,) single effects. The strongest share what they do beyond those together, and no other outranks them."""
        players, scores = self.players, self.effects.copy()
        if self.strongest:
            weights = _normalised(scores[self.strongest].clip(min=0))
            scores[self.strongest] += weights * max(self.together - scores[self.strongest].sum(), 0)
        for stratum, _ in players.strata:
            if chosen := [player for player in self.strongest if stratum[player]]:
                others = stratum & players.context[self.target] & ~np.isin(np.arange(len(scores)), chosen)
                weakest = scores[chosen].min()
                scores[others] = scores[others].clip(max=max(weakest * (1 - 1e-6), 0))
        own = players.own[self.target]
        scores[own] = own_drop * _normalised(np.abs(scores[own]))
        return scores


def _measure_strongest(players: Players, causes: list[Causes]) -> None:
    """In full precision, and by the same pass as the check's."""
    drops = players.drop_each((frozenset(each.strongest), each.target) for each in causes)
    for each, drop in zip(causes, drops.tolist(), strict=True):
        each.together = drop


def _normalised(sizes: np.ndarray) -> np.ndarray:
    """Shares along the last axis, which are equal where all sizes are zero."""
    sizes = sizes + (sizes.sum(-1, keepdims=True) == 0)
    shares: np.ndarray = sizes / sizes.sum(-1, keepdims=True)
    return shares


def _shares_of_kinds(players: Players, kinds: list[str], members: np.ndarray) -> np.ndarray:
    """(K, N) each group's share of its player: in proportion to the drop when its kind is taken from `members`.

    `members` is (K, P). Targets that lie far apart on the page are packed into one pass.
    """
    game, groups = players.game, players.game.groups
    sizes = np.ones((game.n_targets, game.n_groups))
    for first in range(min(game.n_targets, PACKS) if len(kinds) > 1 else 0):
        pack = slice(first, None, PACKS)
        spared = (players.own[pack] & ~members[pack]).any(0) & ~(players.own[pack] & members[pack]).any(0)
        removed = (members[pack].any(0) & ~spared)[players.of_group]
        drops = game.drop(~np.array([removed & groups.of(kind) for kind in kinds]), fast=True).numpy()
        for kind, drop in zip(kinds, drops, strict=True):
            sizes[pack, groups.of(kind)] = np.abs(drop[pack, None])
    sizes += players.totals(sizes)[:, players.of_group] == 0
    shares: np.ndarray = sizes / players.totals(sizes)[:, players.of_group]
    return shares
