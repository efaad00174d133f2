"""A game in which only some groups can be removed."""

import numpy as np
import torch
from torch import Tensor

from docxeval.engine.game import Game


class Narrowed(Game):
    """The (N,) `chosen` groups of a game. All others stay in place."""

    def __init__(self, whole: Game, chosen: np.ndarray) -> None:
        super().__init__(whole.features, whole.targets, whole.readout, whole.pool, whole.seed)
        self.whole, self.chosen, self.batch_size = whole, torch.from_numpy(chosen), whole.batch_size
        self.groups, self.n_groups = whole.groups[chosen], int(chosen.sum())

    def _intact_odds(self) -> Tensor:
        return self.whole._intact_odds()

    def _drop_masked(self, keep: Tensor, which: Tensor, fast: bool, atoms: bool = False) -> Tensor:
        assert not atoms, "only groups are chosen"
        widened = torch.ones(len(keep), self.whole.n_groups, dtype=torch.bool)
        widened[:, self.chosen] = keep
        return self.whole._drop_masked(widened, which, fast)

    @property
    def baselines(self) -> dict[str, str]:
        return self.whole.baselines


def narrowed(game: Game, chosen: np.ndarray) -> Game:
    return game if chosen.all() else game.once(("narrowed", chosen.tobytes()), lambda: Narrowed(game, chosen))
