"""Methods that remove things and watch the output."""

import numpy as np
import torch
from torch import Tensor

from docxeval.engine.attribution import Attribution
from docxeval.engine.cost import Shape, Work
from docxeval.engine.game import Game
from docxeval.methods.registry import method


def ablation_cost(shape: Shape) -> dict[str, Work]:
    return {"singles": Work(fine=shape.groups)}


@method("Feature Ablation", "perturbation", short="FA", in_paper=8, cost=ablation_cost)
def feature_ablation(game: Game) -> Attribution:
    """Credit each group with the drop that removing it alone causes."""
    return Attribution(game.once("singles", lambda: game.drop(~torch.eye(game.n_groups, dtype=torch.bool)).T))


def _occlusion_cost(shape: Shape, tokens: int, pixels: int) -> dict[str, Work]:
    return {"": Work(fine=shape.sliding_windows(tokens, pixels), occlusion=1)}


@method("Occlusion", "perturbation", short="OCC", in_paper=9, cost=_occlusion_cost)
def occlusion(game: Game, tokens: int = 8, pixels: int = 16) -> Attribution:
    """Slide a window over each modality. An atom gets its share of the mean drop of the windows that cover it."""
    covers = game.sliding_windows(tokens, pixels)
    shares = [cover.double() / cover.sum(0) / cover[0].sum() for cover in covers]
    drops = game.drop_atoms(~torch.block_diag(*covers))  # (windows, K)
    return game.pool.atoms(drops.T @ torch.block_diag(*shares))


def _cosine_distance(game: Game, keep: Tensor) -> Tensor:
    """Between x and each masked input, from the groups' inner products."""
    xx, xb, bb = game.inner_products()
    kept, removed = keep.double(), (~keep).double()
    return 1 - (kept @ xx + removed @ xb) / (xx.sum() * (kept @ xx + removed @ bb)).sqrt().clamp(min=1e-12)


def _lime_cost(shape: Shape, samples: int, **fit: float) -> dict[str, Work]:
    return {f"lime {samples}": Work(fine=samples), "": Work(lime=shape.targets)}


@method("LIME", "perturbation", short="LIME", in_paper=10, cost=_lime_cost)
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


def _kernel_cost(shape: Shape, samples: int) -> dict[str, Work]:
    return {"total": Work(fine=1), "": Work(fast=samples, kernel_shap=1)}


@method("KernelSHAP", "perturbation", short="KS", in_paper=11, cost=_kernel_cost)
def kernel_shap(game: Game, samples: int = 200) -> Attribution:
    """Least squares on coalitions drawn by the Shapley kernel, constrained to add up to f(x) - f(b)."""
    count, rng = game.n_groups, game.random("kernel_shap")
    if count == 1:
        return Attribution(game.total[:, None])
    sizes = np.arange(1, count)
    kernel = 1 / (sizes * (count - sizes))
    drawn = rng.choice(sizes, (samples, 1), p=kernel / kernel.sum())
    keep = torch.from_numpy(rng.permuted(np.arange(count) < drawn, axis=1))
    gains = game.total - game.drop(keep, fast=True)  # f(coalition) - f(b)
    # Start from equal shares; the correction then lies in the rows' span, whose entries add up to zero.
    fraction = keep.double().mean(1, keepdim=True)
    correction = torch.linalg.pinv(keep.double() - fraction, rtol=1e-10) @ (gains - fraction * game.total)
    return Attribution((game.total / count + correction).T)
