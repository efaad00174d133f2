"""Peak memory on a CPU for the largest page there can be: base-size LayoutLMv3, and 510 words that are all targets.

The page would take a CPU months, so each piece of work is stopped once it holds all that it ever will: gradients when
they are first pooled, and masks after a few batches.
"""

import resource
from contextlib import suppress
from dataclasses import replace
from itertools import count
from unittest.mock import patch

import numpy as np

from docxeval.engine.attribution import ValuePool
from docxeval.engine.explainer import Explainer
from docxeval.engine.network import Network
from docxeval.engine.network_game import NetworkGame
from docxeval.estimate.replica import BASE, page, replica
from docxeval.methods import attribute
from docxeval.probes import curves, noise
from docxeval.settings import presets
from docxeval.settings.plugins import resolve_method

PAPER = presets.load("paper")


class Enough(Exception):
    pass


def stop_after(calls: int, function):
    made = count(1)

    def stopping(*arguments):
        result = function(*arguments)
        if next(made) == calls:
            raise Enough
        return result

    return stopping


def main() -> None:
    network = Network(replica("layoutlmv3", BASE | {"vocab_size": 50265}, PAPER.image_size), "cpu")
    document = replace(page(2 * 510, PAPER.image_size), words=["a"] * 510)
    train = [document] * PAPER.method_settings["deep_shap"]["references"]
    game = Explainer(network, noise_draws=PAPER.probes.infidelity_draws, train=train).game(document)
    print(f"{game.features.length} positions, {game.n_groups} groups, {game.n_targets} targets")
    scores = np.random.default_rng(0).standard_normal((game.n_targets, game.n_groups))

    def method(name: str):
        return lambda: attribute(game, resolve_method(name, PAPER.method_settings))

    gradients = {name: method(name) for name in ("deep_shap", "integrated_gradients", "saliency")}
    masks = {
        "occlusion": method("occlusion"),
        "infid": lambda: noise.noise_drops(game),
        "curves": lambda: curves.ordered(game, scores, PAPER.probes.curve_steps),
    }
    for works, owner, step, calls in (gradients, ValuePool, "values", 1), (masks, NetworkGame, "odds", 4):
        for name, work in works.items():
            with patch.object(owner, step, stop_after(calls, getattr(owner, step))), suppress(Enough):
                work()
            print(f"after {name}: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
