"""KernelSHAP with as many passes as hierarchical_shapley takes on the same page."""

from docxeval.engine.attribution import Attribution
from docxeval.engine.game import Game
from docxeval.methods.perturbation import kernel_shap


def kernel_shap_2n(game: Game) -> Attribution:
    return kernel_shap(game, samples=2 * game.n_groups - 1)  # and one pass for f(b)
