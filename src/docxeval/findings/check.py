"""Whether an explanation holds: what it ranks highest must hurt the target more than every random choice does."""

import numpy as np

from docxeval.engine.cost import Shape, Work
from docxeval.engine.game import Game
from docxeval.engine.players import STRONGEST, Players, Removal
from docxeval.recorded.page import Check, Verdict

DRAWS, FEWEST_DRAWS = 49, 29  # noise beats all of them once in 50, or at worst once in 30
MANY = 30  # players; among so many, naming the one that matters first is itself beyond chance
NEGLIGIBLE = 0.05  # of the effect of a target's own words
ROUNDING = 1e-5  # log-odds
ROUNDED_ODDS = 15  # reduced precision rounds log-odds by a share of their size, and by that share of so many more


def cost(shape: Shape, maps: int) -> Work:
    """Of checking some maps. They share most random draws."""
    return Work(fine=DRAWS + (2 + maps) * shape.targets)


def check(game: Game, sums: np.ndarray) -> list[Check]:
    """The verdict on each target's row of (K, N) scores. It is reached in log-odds, whatever the scores' unit."""
    players = Players(game.in_log_odds())
    totals = players.totals(sums)
    ties = game.random("check", "ties").permutation(len(players))
    leading = [players.leading(np.lexsort((ties, -row)), target) for target, row in enumerate(totals)]
    drops = players.drop_each((frozenset(own), target) for target, own in enumerate(leading))
    own_drops, context_drops = players.drop_sets(players.own), players.drop_sets(players.context)
    noise = _noise(players)
    orders = list(np.argsort(-noise[: FEWEST_DRAWS if game.checked else DRAWS]))
    players.drop([frozenset(players.leading(order)) for order in orders], fast=True)  # one pass each, for all targets

    checks = []
    for target, (row, top, drop) in enumerate(zip(totals, leading, drops.tolist(), strict=True)):
        first = max(top, key=row.__getitem__, default=None)
        claimed = first if first is not None and _beyond_chance(noise, players.context[target], row, first) else None
        draws = _draws(players, orders, target, claimed)
        null = players.drop_each([(draw, target) for draw in draws], fast=True).tolist()
        words = [int(players.word[player]) for player in top if not players.regions[player]]
        regions = [int(players.unit[player]) for player in top if players.regions[player]]
        own = players.own[target]
        wholes = (float(own_drops[target]), float(context_drops[target])) if own.any() else (None, None)
        if own.any() and np.abs([drop, context_drops[target], *null]).max() < NEGLIGIBLE * own_drops[target]:
            shown = row[own].sum() > np.sort(np.abs(row[players.context[target]]))[-STRONGEST:].sum()
            verdict, reason = _without_context(bool(shown))
        else:
            if drop > ROUNDING:
                null = _settled(players, target, drop, null, draws)
            verdict, reason = _against_chance(_naming(words, regions, bool(own.any())), drop, null, game.scale)
        checks.append(Check(verdict, reason, words, regions, drop, null, *wholes))
    return checks


def _settled(players: Players, target: int, drop: float, null: list[float], draws: list[Removal]) -> list[float]:
    """The draws' drops. If rounding could decide the verdict, those near the map's own run again in full precision."""
    margin = players.game.rounding * (ROUNDED_ODDS + abs(float(players.game.intact[target])))
    close = [draw for draw, each in zip(draws, null, strict=True) if abs(each - drop) < margin]
    if not close or max(null) > drop + margin:
        return null
    again = dict(zip(close, players.drop_each((draw, target) for draw in close).tolist(), strict=True))
    return [again.get(draw, each) for draw, each in zip(draws, null, strict=True)]


def _noise(players: Players) -> np.ndarray:
    """(many, P) meaningless scores. Every other row grows with a word's size, as a sum of noise over its values does.

    Long words have larger effects, so a map that merely favours them would beat draws that treat all words alike.
    """
    noise = players.game.random("check").standard_normal((10 * DRAWS, len(players)))
    sizes = players.totals(players.game.groups.size[None])[0]
    noise[::2] *= np.where(players.regions, sizes[~players.regions].mean() if not players.regions.all() else 1, sizes)
    return noise


def _beyond_chance(noise: np.ndarray, context: np.ndarray, scores: np.ndarray, first: int) -> bool:
    """Whether noise seldom makes a map's first choice too, or seldom gives it most of the credit where the map does."""
    sized, many = noise[::2] * context, context.sum() >= MANY
    if many and np.mean(sized.argmax(1) == first) <= 2 / MANY:
        return True
    dominant = [2 * rows[..., first] > np.abs(rows).sum(-1) for rows in (scores * context, sized)]
    return bool(dominant[0] and dominant[1].mean() < 1 / DRAWS)


def _draws(players: Players, orders: list[np.ndarray], target: int, first: int | None) -> list[Removal]:
    """Random choices from a target's context, preferring those that all targets share.

    One that holds the map's first choice would only repeat the map's claim, and tie with it wherever that is right.
    """
    barred = players.own[target].copy()
    if first is not None:
        barred[first] = True
    shared = [not barred[players.leading(order)].any() for order in orders]
    extra = [order for order, usable in zip(orders, shared, strict=True) if not usable]
    chosen = [order for order, usable in zip(orders, shared, strict=True) if usable]
    chosen += extra[: max(FEWEST_DRAWS - len(chosen), 0)]
    return [frozenset(players.leading(order[~barred[order]])) for order in chosen]


def _naming(words: list[int], regions: list[int], other: bool) -> str:
    counts = {"word": len(words), "image region": len(regions)}
    parts = [f"{count} {'other ' * other}{noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
    return f"the {' and '.join(parts)} that it ranks highest" if parts else ""


def _against_chance(removed: str, drop: float, null: list[float], scale: str) -> tuple[Verdict, str]:
    if not removed:
        return Verdict.FAILS, "The page has nothing else that could be removed, so the explanation cannot be tested."
    if drop <= ROUNDING:
        return Verdict.FAILS, f"Removing {removed} does not lower the prediction."
    effect = f"Removing {removed} lowers the {scale} by {drop:.2g}"
    if beaten := sum(each >= drop - ROUNDING for each in null):
        return Verdict.FAILS, f"{effect}, but {beaten} of {len(null)} random choices of as many did at least as much."
    return Verdict.HOLDS, f"{effect}, which is more than any of {len(null)} random choices of as many did."


def _without_context(shown: bool) -> tuple[Verdict, str]:
    fact = f"Removing the rest of the page has under {NEGLIGIBLE:.0%} of the effect of removing the field's own words"
    if shown:
        return Verdict.SELF_CONTAINED, f"{fact}, and the explanation shows that."
    return Verdict.FAILS, f"{fact}, but the explanation credits other words."
