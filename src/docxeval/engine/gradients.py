"""Gradients of all targets from one kept graph, reduced as they come."""

from collections.abc import Callable

import torch
from torch import Tensor

from docxeval.backends.rules import Rescale, Rule
from docxeval.engine.attribution import Attribution
from docxeval.engine.network_game import NetworkGame
from docxeval.engine.precision import report_overflow

# The gradient that a backward pass starts with. float16 spans 6e-5 to 65,504, so too small a scale rounds gradients
# away and too large a one overflows. Gradients that overflow at the first scale are large enough for the second.
LOSS_SCALES = (1.0, 2.0**-10)
TARGETS_PER_COPY = 8  # so that the copies' forward passes add an eighth more work at most
POOL_EVERY = 16  # targets; pooling several at once reads the noise once for all of them

Combine = Callable[[Tensor], Tensor]


def backpropagate(
    game: NetworkGame, points: Tensor, combine: Combine, *, rule: Rule | None = None, references: Tensor | None = None
) -> Attribution:
    """Pool `combine(gradients)` for every target, at one batch of (P, V) points.

    `combine` takes (targets, P, V) to (..., targets, V), and must scale as its input does, because each target's
    gradients are normalised on the way. With (P, V) `references`, activations follow DeepLIFT's rescale rule,
    at the modules that `rule` applies to.
    """

    def attempt(targets: Tensor, precision: str, loss_scale: float) -> list[Tensor]:
        which = _share_out(game, targets, len(points))
        inputs, odds = _forward(game, points, which, precision, rule, references)
        seeds, scales = _seeds(game, odds.detach(), which, loss_scale)
        parts = _backward(game, inputs, odds, seeds, combine)
        return [part.mul_(scales.to(part))[..., : len(targets), :] for part in parts]

    fast, (usual, low) = game.network.fast, LOSS_SCALES
    sums, projections, *detail = parts = attempt(torch.arange(game.n_targets), fast, usual)
    game.passes += len(points) * (1 + (references is not None) + game.n_targets)
    for precision, loss_scale in [] if fast == "float32" else [(fast, low), ("float32", usual)]:
        overflowed = (~sums.movedim(-2, 0).flatten(1).isfinite().all(1)).nonzero()[:, 0]
        if not len(overflowed):
            break
        report_overflow(fast)
        for part, again in zip(parts, attempt(overflowed, precision, loss_scale), strict=True):
            part[..., overflowed, :] = again
    return Attribution(sums, projections, detail=detail[0] if detail else None)


def _share_out(game: NetworkGame, targets: Tensor, n_points: int) -> Tensor:
    """The (copies, P, rounds) target that each copy of each point serves in each backward pass.

    Few points leave a GPU idle, so copies of them share out the targets. The last target fills up the last round.
    """
    copies = max(1, min(game.batch_size // n_points, len(targets) // TARGETS_PER_COPY)) if game.x.is_cuda else 1
    filled = torch.cat([targets, targets[-1:].expand(-len(targets) % copies)]).to(game.x.device)
    return filled.view(-1, copies).T[:, None].expand(-1, n_points, -1)


def _forward(
    game: NetworkGame, points: Tensor, which: Tensor, precision: str, rule: Rule | None, references: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The graph from (copies, P, V) inputs to their targets' (copies, P, rounds, W) log-odds."""
    if references is not None:
        rule = Rescale(rule.modules if rule else None)

    def odds(inputs: Tensor) -> Tensor:
        parts = game.features.split(inputs.flatten(0, 1))
        return game.odds(parts, which.flatten(0, 1), precision, rule).unflatten(0, inputs.shape[:2])

    if references is not None:
        with torch.no_grad():
            odds(references.repeat(len(which), 1, 1))
    with torch.enable_grad():
        inputs = points.detach().repeat(len(which), 1, 1).requires_grad_()
        return inputs, odds(inputs)


def _seeds(game: NetworkGame, odds: Tensor, which: Tensor, loss_scale: float) -> tuple[Tensor, Tensor]:
    """The slopes of f by the log-odds, each target's largest made `loss_scale`; and the (targets, 1) factors back."""
    slopes = game.readout.slope(odds, which)
    scales = slopes.amax((1, 3), keepdim=True).clamp_(min=1e-300) / loss_scale  # (copies, 1, rounds, 1)
    return slopes / scales, scales[:, 0, :, 0].T.reshape(-1, 1).cpu()


def _backward(game: NetworkGame, inputs: Tensor, odds: Tensor, seeds: Tensor, combine: Combine) -> list[Tensor]:
    """One backward pass for each round. Returns the pooled (..., targets, N) sums, their projections and any detail."""
    copies, _, rounds, _ = seeds.shape

    def gradients(turn: int) -> Tensor:
        seed = torch.zeros_like(seeds)
        seed[:, :, turn] = seeds[:, :, turn]
        return torch.autograd.grad(odds, inputs, seed, retain_graph=turn < rounds - 1)[0]

    pooled = [
        game.pool.values(torch.cat([combine(gradients(turn)) for turn in turns.tolist()], -2))
        for turns in torch.arange(rounds).split(-(-POOL_EVERY // copies))
    ]
    whole = Attribution.joined(pooled)
    return [part for part in (whole.sums, whole.projections, whole.detail) if part is not None]
