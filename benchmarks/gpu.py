"""Time the curve metrics on base-size models with random weights, and count the arithmetic that they sustain."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image

from docxeval.documents.document import Document
from docxeval.engine.explainer import Explainer
from docxeval.engine.game import Game
from docxeval.engine.network import Network
from docxeval.estimate.replica import BASE
from docxeval.estimate.speed import compiling
from docxeval.methods import attribute
from docxeval.models.build import train_tokenizer, untrained
from docxeval.models.checkpoint import Checkpoint, Conventions
from docxeval.probes import curves
from docxeval.settings import presets
from docxeval.settings.plugins import MethodSpec

PAPER = presets.load("paper")
# Words of one and of two tokens. SER is a typical FUNSD form, the longest of the four; CLS fills its window.
PAGES = {"ser": (86, 84), "cls": (170, 170)}
TARGETS = 12


def base_game(architecture: str, task: str, precision: str = "auto") -> Game:
    rng = np.random.default_rng(0)
    words = rng.permutation(np.repeat(["a", "a."], PAGES[task])).tolist()
    corners = np.sort(rng.integers(1000, size=(len(words), 2, 2)), axis=1).reshape(-1, 4)
    image = Image.fromarray(rng.integers(256, size=(224, 224, 3), dtype=np.uint8))
    tokenizer = train_tokenizer(architecture, ["a", "a."])
    with torch.device("cuda"):
        model = untrained(architecture, task, tokenizer, 224, BASE | {"num_labels": 7})
    network = Network(Checkpoint(model, tokenizer, task, Conventions()), "cuda", precision)
    game = Explainer(network, max_targets=TARGETS).game(Document("page", words, corners.tolist(), image=image))
    assert game is not None
    return game


def flops(game: Game) -> float:
    """The products of one pass. Of the last layer only keys and values count, since the rest runs for one token."""
    length, total = game.features.length, 0
    layers = game.network.backend.architecture.layers()
    for layer in layers:
        for block in layer:
            keys = block.key.weight.numel() + block.value.weight.numel()
            rest = sum(module.weight.numel() for module in (block.query, block.mix, block.up, block.down))
            total += 2 * length * (keys + (rest + 2 * length * block.key.out_features) * (layer is not layers[-1]))
    return total


def measure(game: Game, work) -> tuple[float, float]:
    """Seconds and TFLOP/s, host work included. Results come back to the CPU, so the device has finished."""
    fresh, start = game.replace(), time.perf_counter()
    work(fresh)
    seconds = time.perf_counter() - start
    return seconds, fresh.passes * flops(game) / seconds / 1e12


def cases(game: Game) -> dict:
    scores = np.random.default_rng(1).standard_normal((game.n_targets, game.n_groups))
    return {
        "curves": lambda game: curves.ordered(game, scores, PAPER.probes.curve_steps),
        "integrated_gradients": lambda game: attribute(game, MethodSpec(use="integrated_gradients")),
        "occlusion": lambda game: attribute(game, MethodSpec(use="occlusion")),
    }


@compiling(at_once=True)
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks_gpu.csv"))
    out = parser.parse_args().out
    if not torch.cuda.is_available():
        parser.error("this benchmark needs a CUDA device")
    rows = []
    for task in PAGES:
        for architecture in PAPER.models:
            game = base_game(architecture, task)
            for case, work in cases(game).items():
                measure(game, work)  # compiles, and plans the attention kernels
                seconds, rate = np.median([measure(game, work) for _ in range(3 if task == "cls" else 1)], axis=0)
                rows.append((case, task, architecture, game.features.length, 1e3 * seconds / game.n_targets, rate))
                print(*rows[-1], flush=True)
    table = pd.DataFrame(rows, columns=["case", "task", "model", "tokens", "ms_per_target", "tflops"]).round(1)
    table.assign(device=torch.cuda.get_device_name()).to_csv(out, index=False)
    print(table.groupby(["case", "task"])[["ms_per_target", "tflops"]].mean().round(1))


if __name__ == "__main__":
    main()
