"""Methods that read the attention maps."""

from docxeval.engine.attribution import Attribution
from docxeval.engine.cost import Shape, Work
from docxeval.engine.game import Game
from docxeval.methods.registry import method


def _cost(shape: Shape) -> dict[str, Work]:
    return {"attention": Work(fine=1, call=1)}


@method("Raw Attention", "attention", short="RA", needs=["attention"], in_paper=12, cost=_cost)
def raw_attention(game: Game) -> Attribution:
    """Where the target's token looks in the last layer."""
    return game.pool.tokens(game.attention()[-1].cpu())


@method("Attention Rollout", "attention", short="AR", needs=["attention"], in_paper=13, cost=_cost)
def attention_rollout(game: Game) -> Attribution:
    """Follow attention from the target's token down through the layers, with half of it kept by each residual."""
    *lower, last = game.attention()
    flow = (last + game.attending()) / 2
    for layer in reversed(lower):
        flow = (flow @ layer + flow) / 2
    return game.pool.tokens(flow.cpu())
