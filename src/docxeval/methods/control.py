"""The floor that every method should clear."""

import torch

from docxeval.engine.attribution import Attribution
from docxeval.engine.cost import Work
from docxeval.engine.game import Game
from docxeval.methods.registry import method


@method("Random", "control", short="Random", cost=lambda shape: {"": Work()})
def random(game: Game) -> Attribution:
    """Noise whose weighted scores put the groups in a uniformly random order."""
    noise = [
        game.random("random", game.draw, target.tokens, target.columns).standard_normal(game.n_groups)
        for target in game.targets
    ]
    sizes = torch.from_numpy(game.groups.size / game.groups.size.min())
    return Attribution(torch.stack([torch.from_numpy(row) for row in noise]) * sizes)
