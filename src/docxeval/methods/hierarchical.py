"""Credit that adds up over a page's blocks, lines, words and modalities. docs/hierarchical-shapley.md defines it."""

import numpy as np
import torch
from torch import Tensor

from docxeval.common.errors import InputError
from docxeval.documents.structure import structure
from docxeval.engine.attribution import Attribution
from docxeval.engine.cost import Shape, Work
from docxeval.engine.game import Game
from docxeval.methods.perturbation import ablation_cost, feature_ablation
from docxeval.methods.registry import method

# The prior, chosen on validation pages. Its pull fades as the budget grows.
NEIGHBOURS = 2.0  # weight of a word's and a line's mean single removal, beside the group's own
FLOOR = 0.03  # weight of the page's mean, so that groups that stand in for each other can still get credit
POWER = 0.75  # under 1, since what is small on the intact page is often larger on a damaged one
RIDGE = 1.0  # variance of what an additive model cannot fit, over that of the prior

TINY = torch.finfo(torch.float64).tiny


def _pairs(groups: int, budget: float) -> int:
    """Of a coalition and its complement, once the single removals and the empty page are paid for."""
    return max(int(budget * groups) - groups - 1, 0) // 2


def _cost(shape: Shape, budget: float) -> dict[str, Work]:
    return ablation_cost(shape) | {"total": Work(fine=1), "": Work(fast=2 * _pairs(shape.groups, budget))}


@method("Hierarchical Shapley", short="HS", cost=_cost)
def hierarchical_shapley(game: Game, budget: float = 2.0) -> Attribution:
    """Fit f(S) - f(the rest) by an additive model, on coalitions S of blocks, of lines and of single groups.

    It takes at most `budget` passes per group. One goes to single removals, which shape each target's prior.
    """
    if budget <= 1:
        raise InputError(f"The budget of hierarchical_shapley is {budget}; it must be over 1 pass per group.")
    whole, split = hierarchy(game)
    drawn = _coalitions(split, _pairs(game.n_groups, budget), game.random("hierarchical_shapley"))
    keep = torch.from_numpy(np.vstack([np.ones(game.n_groups, bool), drawn]))
    without, within = game.drop(torch.cat([~keep, keep]), fast=True).chunk(2)
    values = _regress(game, whole, split, 2 * keep.double() - 1, without - within)
    # Shared by magnitude, the remainder changes no sign unless it outweighs all the values together.
    shares = values.abs() / values.abs().sum(1, keepdim=True).clamp(min=TINY)
    return Attribution(values + shares * (without[0] - values.sum(1))[:, None])


def hierarchy(game: Game) -> tuple[np.ndarray, np.ndarray]:
    """Each group's block, line and word as (3, N) node numbers: with all modalities together, and with each apart.

    A question is a block of one line. Squares of 4 x 4 patches are blocks, and of 2 x 2 lines.
    """
    groups, image = game.groups, game.groups.regions
    lines, blocks = structure(game.document.boxes)
    asked = [-1] * (len(game.words) - len(lines))
    column, row = (np.unique(edges, return_inverse=True)[1] for edges in groups.box[image, :2].T)
    nodes = np.tile(groups.unit, (3, 1))
    nodes[:2, ~image] = np.array([blocks + asked, lines + asked], int)[:, groups.unit[~image]]
    nodes[:2, image] = [row // side * (column.max(initial=0) + 1) + column // side for side in (4, 2)]

    def apart(kind: np.ndarray) -> np.ndarray:
        return np.array([np.unique(np.c_[kind, level], axis=0, return_inverse=True)[1] for level in nodes])

    return apart(image), apart(np.cumsum(np.r_[False, groups.kind[1:] != groups.kind[:-1]]))


def _coalitions(levels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, N) masks. The levels take turns, and within one, every number of nodes but none and all is as likely."""
    masks = []
    for turn, node in enumerate(levels[::-1]):
        draws, nodes = len(range(turn, count, len(levels))), node.max() + 1
        sizes = 1 + np.floor((np.arange(draws) + rng.random(draws)) / max(draws, 1) * (nodes - 1))  # stratified
        masks.append(rng.permuted(np.arange(nodes) < sizes[:, None], axis=1)[:, node])
    return np.vstack(masks)


def _single_effects(game: Game) -> Tensor:
    """(K, N) single removals, scaled to at most 1. In about log-odds, so that one flip does not hide the rest."""
    effects = feature_ablation(game).sums
    if not game.log_odds:
        slope = game.intact * (1 - game.intact)  # rounds to zero for a very confident model
        effects = (effects / torch.maximum(slope, effects.abs().median(1).values).clamp(min=TINY)[:, None]).asinh()
    return effects / effects.abs().amax(1, keepdim=True).clamp(min=TINY)


def _regress(game: Game, whole: np.ndarray, split: np.ndarray, signs: Tensor, gains: Tensor) -> Tensor:
    """The (K, N) posterior means for (M, K) gains = (M, N) signs @ values + noise.

    A priori, values are a multiple of the single effects, plus a part that is alike within each node and that is
    large where single effects are large.
    """
    device = game.device
    nodes = torch.from_numpy(np.vstack([whole, split])).to(device)
    together = (nodes[:, :, None] == nodes[:, None]).double()  # (6, N, N)
    precision = torch.linalg.inv(together.mean(0))

    effects = _single_effects(game).to(device)
    size = effects.abs()
    nearby = sum(size @ level / level.sum(0) for level in together[1:3])
    spreads = (size + NEIGHBOURS * nearby + FLOOR * size.mean(1, keepdim=True) + 1e-30) ** POWER
    spreads *= game.differs().to(device)
    spreads /= spreads.norm(dim=1, keepdim=True).clamp(min=TINY)
    trends = torch.where(spreads > 0, effects / effects.norm(dim=1, keepdim=True).clamp(min=TINY) / spreads, 0)

    signs = signs.to(device)
    gram, values = signs.T @ signs, []
    for spread, trend, moment in zip(spreads, trends, gains.T.to(device) @ signs, strict=True):
        pull = precision @ trend
        penalty = precision - torch.outer(pull, pull) / (1 + trend @ pull)  # Sherman-Morrison
        factor = torch.linalg.cholesky(spread[:, None] * gram * spread + RIDGE * penalty)
        values.append(spread * torch.cholesky_solve((spread * moment)[:, None], factor)[:, 0])
    return torch.stack(values).cpu()
