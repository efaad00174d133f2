"""Methods that read the attention maps."""

import torch

from docxeval.engine.attribution import Attribution
from docxeval.engine.game import Game


def raw_attention(game: Game) -> Attribution:
    """Where the target's token looks in the last layer."""
    return game.pool.tokens(game.attention()[-1].cpu())


def attention_rollout(game: Game) -> Attribution:
    """Follow attention from the target's token down through the layers, with half of it kept by each residual."""
    *lower, last = game.attention()
    own = torch.zeros_like(last).scatter_add_(1, game.targets.tokens, game.targets.shares)
    flow = (last + own) / 2
    for layer in reversed(lower):
        flow = (flow @ layer + flow) / 2
    return game.pool.tokens(flow.cpu())
