"""The default for generative models, whose passes take seconds: a search from blocks of the page down to words."""

from collections.abc import Set
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import torch

from docxeval.engine.attribution import Attribution
from docxeval.engine.cost import Shape, Work
from docxeval.engine.game import Game
from docxeval.engine.players import Players, Removal
from docxeval.methods.registry import method

FIRST_BLOCKS = 4
MOST_COPIES = 4  # of a value that are tried one by one; more form one block
STRONG = 0.25  # of the blank page's effect
FAINT = 0.03  # of the largest effect, the blank page's included; a block that does less is left whole
SLIGHT = 0.1  # of a block's effect; if one half does less, the other is taken to do the rest


@dataclass(eq=False)
class Block:
    """Players that lie together on the page, and so in few of an image's tiles."""

    members: list[int]
    drop: np.ndarray  # (K,)
    measured: bool = True  # or worked out as its parent's drop minus its sibling's

    @property
    def exact(self) -> bool:
        return self.measured and len(self.members) == 1


def most_passes(targets: int, passes: int = 24, per_target: int = 8) -> int:
    return passes + per_target * (targets - 1)


def _cost(shape: Shape, **budget: int) -> dict[str, Work]:
    return {"total": Work(fine=1), "": Work(fine=most_passes(shape.targets, **budget))}


@method("Block search", short="BS", cost=_cost)
def block_search(game: Game, passes: int = 24, per_target: int = 8) -> Attribution:
    """Hide a few large blocks, and halve those that matter. Words that spell a generated value start as a block.

    It takes at most `passes`, and `per_target` more for each further target. It draws nothing at random.
    """
    search = BlockSearch(game, most_passes(game.n_targets, passes, per_target)).run()
    scores, noise = search.scores()
    of_group = search.players.of_group
    return Attribution(torch.from_numpy(scores[:, of_group] / np.bincount(of_group)[of_group]), noise=noise)


class BlockSearch:
    """The page as blocks, which get smaller where it matters."""

    def __init__(self, game: Game, passes: int) -> None:
        self.players, self.limit = Players(game), passes
        boxes = self.players.box
        # In units of a typical word, so that a page of any shape is cut into lines before words.
        self.centres = (boxes[:, :2] + boxes[:, 2:]) / np.median(boxes[:, 2:] - boxes[:, :2], 0).clip(1)
        self.total = np.abs(game.total.numpy())
        self.together: dict[int, list[int]] = {}  # by target: players that stand in for each other
        self.tried: list[Block] = []
        self.blocks = self._measured(self._first_blocks())
        self.printed = [self.players.of_words(list(chain(*spec.printed))) for spec in game.targets]

    def run(self) -> Self:
        for target, spec in enumerate(self.players.game.targets):
            if len(spec.printed) > 1 and self.left:
                self.together[target] = self.printed[target]
                self._drop(self.printed[target], target)
        self.refine(STRONG * self.total)
        for target in range(len(self.total)):
            if self.left > 2 and not self._accounted_for(target) and (found := self.stand_ins(target)):
                self.together[target] = found
        self.refine(FAINT * np.abs([self.total, *(block.drop for block in self.blocks)]).max(0))
        return self

    @property
    def left(self) -> int:
        return max(self.limit - self.players.passes, 0)

    def _measured(self, parts: list[list[int]]) -> list[Block]:
        blocks = list(map(Block, parts, self.players.drop(list(map(Removal, parts)))))
        self.tried += blocks
        return blocks

    def _drop(self, members: list[int], target: int) -> float:
        return float(self.players.drop([Removal(members)])[0, target]) if members else 0.0

    def _halves(self, members: list[int]) -> list[list[int]]:
        centres = self.centres[members]
        axis = np.ptp(centres, axis=0).argmax()
        order = np.array(members)[np.lexsort((centres[:, 1 - axis], centres[:, axis]))]
        return [half.tolist() for half in np.array_split(order, 2)]

    def _first_blocks(self) -> list[list[int]]:
        free, parts = set(range(len(self.players))), list[list[int]]()
        for spec in self.players.game.targets:
            for copy in spec.printed if len(spec.printed) <= MOST_COPIES else [list(chain(*spec.printed))]:
                if (own := sorted(free.intersection(self.players.of_words(copy)))) and len(parts) < self.limit // 2:
                    parts.append(own)
                    free -= set(own)
        rest = [sorted(free)] if free else []
        while rest and len(rest) < min(FIRST_BLOCKS, self.limit - len(parts)) and len(rest[0]) > 1:
            rest += self._halves(rest.pop(0))
        return parts + rest

    def refine(self, least: np.ndarray) -> None:
        """Halve the block that does most, for as long as one has an effect above the (K,) `least`."""
        while self.left:
            open_blocks = [block for block in self.blocks if not block.exact and (block.drop > least).any()]
            if not open_blocks:
                return
            parent = max(open_blocks, key=lambda block: (block.drop / self.total.clip(1e-300)).max())
            self.blocks.remove(parent)
            first, rest = self._halves(parent.members)
            self.blocks += self._measured([first])
            if rest:
                sibling = self.blocks[-1].drop
                slight = (np.abs(sibling) <= SLIGHT * np.abs(parent.drop))[parent.drop > least].all()
                inferred = Block(rest, parent.drop - sibling, measured=False)
                self.blocks += [inferred] if slight or not self.left else self._measured([rest])

    def _accounted_for(self, target: int) -> bool:
        """Whether the words that spell a value, or without those any block, do much of what the page does."""
        printed, strong = self.printed[target], STRONG * self.total[target]
        if len(self.players.game.targets[target].printed) > 1:
            return self._drop(printed, target) > strong
        return any(block.drop[target] > strong for block in self.blocks)

    def stand_ins(self, target: int, spared: Set[int] = frozenset()) -> list[int]:
        """Copies of a value show no effect alone, but it falls at once when the last one goes.

        So hold the known copies hidden, hide ever more of the rest, and bisect for that fall. That gives one more copy.
        """
        found, strong = list(self.printed[target]), STRONG * self.total[target]
        holders = [block.members for block in self.tried if block.drop[target] > strong and not (found or spared)]
        scope = set(min(holders, key=len, default=range(len(self.players)))) - spared - set(found)
        order = sorted(scope, key=lambda player: self.centres[player, ::-1].tolist())
        low, high = (0, self._drop(found, target)), (len(order), self._drop(found + order, target))
        while self.left and high[0] > low[0] and high[1] - low[1] > strong:
            if high[0] - low[0] > 1:
                count = (low[0] + high[0]) // 2
                middle = count, self._drop(found + order[:count], target)
                low, high = (low, middle) if middle[1] - low[1] > high[1] - middle[1] else (middle, high)
            else:
                found.append(order[low[0]])
                low, high = (0, self._drop(found, target)), (low[0], high[1])
                if low[1] > strong:
                    return found
        return []

    def scores(self) -> tuple[np.ndarray, np.ndarray]:
        """(K, P) equal shares of each block's effect, and (K,) the largest share in a weak block that is left whole.

        Stand-ins also share what they do together beyond their single effects.
        """
        scores, noise = np.zeros((len(self.total), len(self.players))), np.zeros(len(self.total))
        for block in self.blocks:
            scores[:, block.members] = (share := block.drop / len(block.members))[:, None]
            if not block.exact:
                noise = np.maximum(noise, np.abs(share) * (block.drop <= STRONG * self.total))
        for target, members in self.together.items():
            surplus = self._drop(members, target) - scores[target, members].sum()
            scores[target, members] += max(surplus, 0) / len(members)
        return scores, noise
