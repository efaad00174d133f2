"""Games whose outputs are a Python function of the input, so that the right answers can be worked out by hand."""

import tiny
import torch

from docxeval.engine.network_game import NetworkGame


class FormulaGame(NetworkGame):
    """The groups and baseline of a real game, with `function` from (batch, V) values to (batch, K) outputs."""

    def __init__(self, like, function):
        super().__init__(
            like.network,
            like.features,
            like.targets,
            like.seed,
            log_odds=True,
            pool=like.pool,
            references=like.references,
        )
        self.function, self.x = function, like.x.clone()  # what the model made of its own x does not count

    def odds(self, parts, which, precision, rule=None, tokens=None):
        values = torch.cat([part.flatten(1) for part in parts.values()], 1)
        return self.function(values.double()).gather(1, which)[..., None]


def group_of_value(game):
    return game.features.group_of_atom.repeat_interleave(game.features.atom_width)


def coalition_game(function, like=None):
    """`function` gets (batch, N) presences: 1 for a group at x, 0 for one at b, and linear in between."""
    like = like or tiny.game()
    step, groups = (like.x - like.baseline).double(), group_of_value(like)

    def by_group(values):
        return values.new_zeros(len(values), like.n_groups).index_add(1, groups, values * step)

    full = by_group(step[None])
    return FormulaGame(like, lambda values: function(by_group(values - like.baseline.double()) / full))


def additive_game(effects, offset=0.1, like=None):
    """f = offset + the (K, N) effects of the groups that are present."""
    return coalition_game(lambda presence: offset + presence @ torch.as_tensor(effects).T, like)
