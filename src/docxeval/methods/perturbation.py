"""Methods that remove things and watch the output."""

import math

import numpy as np
import torch
from torch import Tensor

from docxeval.engine.attribution import Attribution
from docxeval.engine.features import CELL
from docxeval.engine.game import Game


def feature_ablation(game: Game) -> Attribution:
    """Credit each group with the drop that removing it alone causes."""
    return Attribution(game.once("singles", lambda: game.drop(~torch.eye(game.n_groups, dtype=torch.bool)).T))


def _slide(length: int, size: int) -> Tensor:
    """(windows, length): windows that advance by half their size, the last one clipped."""
    stride = max(size // 2, 1)
    starts = torch.arange(0, max(length - size, 0) + stride, stride)[:, None]
    return (torch.arange(length) >= starts) & (torch.arange(length) < starts + size)


def occlusion(game: Game, tokens: int = 8, pixels: int = 16) -> Attribution:
    """Slide a window over each modality. An atom gets its share of the mean drop of the windows that cover it."""
    covers, shares = [], []
    for modality, (atoms, _) in game.features.shapes.items():
        if modality == "image":
            line = _slide(math.isqrt(atoms), max(pixels // CELL, 1))
            covers.append(torch.kron(line, line))
        elif atoms:
            covers.append(_slide(atoms, tokens))
        else:
            continue
        shares.append(covers[-1].double() / covers[-1].sum(0) / covers[-1][0].sum())
    drops = game.drop_atoms(~torch.block_diag(*covers))  # (windows, K)
    return game.pool.atoms(drops.T @ torch.block_diag(*shares))


def _cosine_distance(game: Game, keep: Tensor) -> Tensor:
    """Between x and each masked input, from the groups' inner products."""
    x, b, features = game.x, game.baseline, game.features
    xx, xb, bb = features.group_sums(features.atom_sums(torch.stack([x * x, x * b, b * b])))
    kept, removed = keep.double(), (~keep).double()
    return 1 - (kept @ xx + removed @ xb) / (xx.sum() * (kept @ xx + removed @ bb)).sqrt().clamp(min=1e-12)


def lime(game: Game, samples: int = 200, alpha: float = 0.01, standardise: bool = True) -> Attribution:
    """Fit a sparse linear model to random masks, weighted by how near they are to x."""
    from sklearn.linear_model import Lasso  # slow to import, and needed nowhere else

    keep = torch.from_numpy(game.random("lime").random((samples, game.n_groups)) < 0.5)
    outputs = -game.once(("lime", samples), lambda: game.drop(keep)).numpy()  # the intercept takes f(x)
    weights = torch.exp(-(_cosine_distance(game, keep) ** 2) / 2).numpy()
    span = np.ptp(outputs, axis=0)
    span[span == 0] = 1
    # Dividing by the span first keeps the squares of a confident model's tiny outputs from underflowing.
    scale = (outputs / span).std(0) * span if standardise else np.ones_like(span)
    scaled = np.divide(outputs, scale, out=np.zeros_like(outputs), where=scale > 0)
    fit = Lasso(alpha, max_iter=20_000).fit(keep.double().numpy(), scaled, sample_weight=weights / weights.mean())
    return Attribution(torch.from_numpy(fit.coef_.reshape(game.n_targets, -1) * scale[:, None]))


def kernel_shap(game: Game, samples: int = 200) -> Attribution:
    """Least squares on coalitions drawn by the Shapley kernel, constrained to add up to f(x) - f(b)."""
    count, rng = game.n_groups, game.random("kernel_shap")
    sizes = np.arange(1, count)
    kernel = 1 / (sizes * (count - sizes))
    drawn = rng.choice(sizes, (samples, 1), p=kernel / kernel.sum())
    keep = torch.from_numpy(rng.permuted(np.arange(count) < drawn, axis=1))
    gains = game.total - game.drop(keep, fast=True)  # f(coalition) - f(b)
    # Start from equal shares; the correction then lies in the rows' span, whose entries add up to zero.
    fraction = keep.double().mean(1, keepdim=True)
    correction = torch.linalg.pinv(keep.double() - fraction, rtol=1e-10) @ (gains - fraction * game.total)
    return Attribution((game.total / count + correction).T)
