"""The floor that every method should clear."""

import torch

from docxeval.engine.attribution import Attribution
from docxeval.engine.game import Game


def random(game: Game) -> Attribution:
    """Noise whose weighted scores put the groups in a uniformly random order."""
    noise = [
        game.random("random", game.draw, decision.tokens, decision.columns).standard_normal(game.n_groups)
        for decision in game.decisions
    ]
    sizes = torch.from_numpy(game.groups.size / game.groups.size.min())
    return Attribution(torch.stack([torch.from_numpy(row) for row in noise]) * sizes)
