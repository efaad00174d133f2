"""Gradients of all targets from one kept graph, reduced as they come."""

import logging
from collections.abc import Callable

import torch
from torch import Tensor

from docxeval.engine.attribution import Attribution
from docxeval.engine.game import Game
from docxeval.engine.rules import Plain, Rescale

log = logging.getLogger(__name__)

LOSS_SCALE = 64.0  # lifts small gradients out of float16's subnormal range
TARGETS_PER_COPY = 8  # so that the copies' forward passes add an eighth more work at most
POOL_EVERY = 16  # targets; pooling several at once reads the noise once for all of them


def backpropagate(
    game: Game,
    points: Tensor,
    combine: Callable[[Tensor], Tensor],
    *,
    rule: Plain | None = None,
    references: Tensor | None = None,
    precision: str | None = None,
) -> Attribution:
    """Pool `combine(gradients)` for every target, at one batch of (P, V) points.

    `combine` takes (targets, P, V) to (..., targets, V), and must scale as its input does, because each target's
    gradients are normalised on the way. With (P, V) `references`, activations follow DeepLIFT's rescale rule.
    """
    precision, count = precision or game.network.fast, len(points)
    # Few points leave a GPU idle, so copies of them share out the targets.
    copies = max(1, min(game.batch_size // count, game.n_targets // TARGETS_PER_COPY)) if points.is_cuda else 1
    rounds = -(-game.n_targets // copies)
    which = torch.arange(rounds * copies, device=points.device).clamp_(max=game.n_targets - 1)
    which = which.view(rounds, copies).T.repeat_interleave(count, 0)  # (copies x P, rounds)

    if references is not None:
        rule = Rescale()
        with torch.no_grad():
            game.odds(game.features.split(references.repeat(copies, 1)), which, precision, rule)
    with torch.enable_grad():
        inputs = points.detach().repeat(copies, 1).requires_grad_()
        odds = game.odds(game.features.split(inputs), which, precision, rule)
    game.passes += count * (1 + (references is not None) + game.n_targets)

    slopes = game.targets.slope(odds.detach(), which).unflatten(0, (copies, count))  # (copies, P, rounds, W)
    scales = slopes.amax((1, 3), keepdim=True).clamp_(min=1e-300) / LOSS_SCALE
    slopes = (slopes / scales).flatten(0, 1)
    pooled, waiting = [], []
    for turn in range(rounds):
        seed = torch.zeros_like(slopes)
        seed[:, turn] = slopes[:, turn]
        (gradients,) = torch.autograd.grad(odds, inputs, seed, retain_graph=turn < rounds - 1)
        waiting.append(combine(gradients.unflatten(0, (copies, count))))
        if len(waiting) * copies >= POOL_EVERY or turn == rounds - 1:
            pooled.append(game.pool.values(torch.cat(waiting, -2)))
            waiting.clear()

    def gather(parts: list) -> Tensor:
        return (torch.cat(parts, -2) * scales.view(copies, rounds).T.reshape(-1, 1).cpu())[..., : game.n_targets, :]

    result = Attribution(gather([part.sums for part in pooled]), gather([part.projections for part in pooled]))
    if precision != "float32" and not result.sums.isfinite().all():
        log.warning("%s gradients overflowed; repeating in float32", precision)
        return backpropagate(game, points, combine, rule=rule, references=references, precision="float32")
    return result
