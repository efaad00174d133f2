"""For each target, a small set of words and regions without which the model predicts something else."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from docxeval.engine.cost import Shape, Work
from docxeval.engine.game import Game
from docxeval.engine.players import Removal
from docxeval.engine.redaction import Outcome, redaction_of

# A search yields the sets that it needs run, so that all targets' requests go through the model together.
Search = Generator[list[Removal], None, Removal | None]
Judge = Callable[[Removal], Outcome]


def _grow(units: list[int], judge: Judge, size: int, passes: int) -> Search:
    """A set that changes the prediction: one unit, the units that hurt most alone, or a greedy choice."""
    yield (singles := [Removal([unit]) for unit in units])
    singles.sort(key=lambda single: (not judge(single).changed, judge(single).odds))
    if not singles or judge(singles[0]).changed:
        return singles[0] if singles else None

    size = min(size, len(singles))
    yield (prefixes := [Removal().union(*singles[:count]) for count in range(2, size + 1)][:passes])
    if changing := [prefix for prefix in prefixes if judge(prefix).changed]:
        return changing[0]

    # Units that back each other up show little effect alone, so look again after each removal.
    chosen, passes = singles.pop(0), passes - len(prefixes)
    while len(chosen) < size and (width := -(-passes // (size - len(chosen)))):
        yield (trials := [chosen | single for single in singles[:width]])
        passes -= len(trials)
        best = min(trials, key=lambda trial: (not judge(trial).changed, judge(trial).odds))
        if judge(best).changed:
            return best
        singles.remove(best - chosen)
        chosen = best
    return None


def search(units: list[int], judge: Judge, size: int, passes: int) -> Search:
    """Grow a set, then prune it until putting back any one member restores the prediction."""
    chosen = yield from _grow(units, judge, size, passes)
    while chosen is not None and len(chosen) > 1:
        yield (trials := [chosen - {unit} for unit in sorted(chosen)])
        if not (changing := [trial for trial in trials if judge(trial).changed]):
            break
        chosen = min(changing, key=lambda trial: judge(trial).odds)
    return chosen


def cost(shape: Shape, passes: int, **limits: int) -> Work:
    return Work(float32=1 + shape.words + shape.patches + shape.targets * passes)


def counterfactuals(game: Game, size: int = 8, passes: int = 64, keep_own_words: bool = True) -> dict[str, Any]:
    """Sets of at most `size`. Each target may spend `passes`, besides pruning and one shared pass per word or patch.

    Where `found` is false the search found none, which does not show that there is none.
    """
    before, redaction = game.passes, redaction_of(game)
    units = redaction.context if keep_own_words else lambda target: redaction.units
    searches = {
        target: search(units(target), partial(redaction.outcome, target=target), size, passes)
        for target in range(game.n_targets)
    }
    targets: list[dict[str, Any]] = [{"found": False} for _ in searches]
    while searches:
        wanted = []
        for target in list(searches):
            try:
                wanted += next(searches[target])
            except StopIteration as end:
                del searches[target]
                if end.value is not None:
                    targets[target] = {"found": True} | redaction.describe(end.value, target)
        redaction.run(wanted)
    return {"targets": targets, "removal": redaction.recipe(), "size": size, "passes": game.passes - before}
