"""Check the `authors` protocol against torchxai-tools: every method and metric, on a real receipt and shared draws."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

from benchmarks.peer.ours import Ours, spec_of
from benchmarks.peer.pages import Job, documents, tagger
from benchmarks.peer.process import Peer, running
from benchmarks.peer.work import METHODS, Cuts
from docxeval.engine.game import Game
from docxeval.evaluation.authors import score_as_authors
from docxeval.methods import attribute
from docxeval.metrics.registry import resolve_metrics
from docxeval.metrics.table import INFO, LEVELS
from docxeval.models.checkpoint import Checkpoint
from docxeval.probes import curves, noise, removals
from docxeval.probes.authors import drawn_anew
from docxeval.settings import config, presets
from docxeval.settings.plugins import MethodSpec
from docxeval.settings.protocols import as_authors

MODELS = ("bert-minilm", "lilt-minilm", "layoutlmv3-minilm")
# Few steps, so that a step takes several groups and the last one fewer, as on the paper's long pages.
CUTS = Cuts(2, len(METHODS), 8, 8, 6, 2, 8, 32)
TOLERANCE = 1e-3
# The group sums of a signed gradient are zero but for rounding, so what reads them alone has no one value.
UNSETTLED = dict.fromkeys(("saliency", "guided_backprop"), INFO.keys() - {"compl", "infid", "max_sens", "avg_sens"})


def _samples(game: Game, spec: MethodSpec) -> torch.Tensor | None:
    """The points or masks that a method draws."""
    if spec.use == "gradient_shap":
        return torch.from_numpy(game.random("gradient_shap").random(CUTS.samples))
    if spec.use not in ("lime", "kernel_shap"):
        return None
    with patch.object(game, "drop", wraps=game.drop) as drop:
        attribute(game, spec)
    return drop.call_args.args[0]


def _draws(game: Game, spec: MethodSpec, probes: config.ProbeSettings) -> dict[str, Any]:
    nearby = [noise.nearby(game, draw, probes.sensitivity_radius) for draw in range(probes.sensitivity_draws)]
    runs = [game.replace(), *(drawn_anew(moved, draw) for draw, moved in enumerate(nearby))]
    scores = replace(game.groups, size=game.pool.value_counts().numpy()).weighted(attribute(game, spec).sums.numpy())
    return {
        "descending": torch.from_numpy(curves.ranks(game, scores).argsort(1)),  # for the order of equal scores
        "by magnitude": torch.from_numpy(curves.ranks(game, np.abs(scores)).argsort(1)),
        "samples": [_samples(run, spec) for run in runs],
        "nearby": [game.shaped(moved.x) for moved in nearby],
        "orders": torch.from_numpy(curves.random_places(game, probes.random_orders).argsort(1)),
        "subsets": {  # as whole orders, so that the peer decides how many groups a subset has
            level: torch.from_numpy(removals.subset_places(game, level, probes.subsets).argsort(1)) for level in LEVELS
        },
        "infidelity": tuple(map(torch.cat, zip(*map(game.shaped, game.pool.noise), strict=True))),
    }


def _maps(game: Game, spec: MethodSpec, theirs: list[list[float]]) -> tuple[np.ndarray, np.ndarray]:
    """Both sides' raw scores, or their group sums for a method that scores no single values."""
    ours, shapes = attribute(game.in_detail(), spec), [part.shape for part in game.shaped(game.x)]
    parts = torch.tensor(theirs, dtype=torch.float64).split([shape.numel() for shape in shapes], 1)
    raw = game.flat(tuple(part.reshape(-1, *shape[1:]) for part, shape in zip(parts, shapes, strict=True)))
    if ours.detail is not None and ours.detail.shape == raw.shape:
        return ours.detail.numpy(), raw.numpy()
    return ours.sums.numpy(), torch.zeros_like(ours.sums).index_add_(1, game.group_of_value(), raw).numpy()


def compare(peer: Peer, job: Job) -> Iterator[dict[str, Any]]:
    peer.load(job)
    side, game = Ours(job), job.game(CUTS.subsets).by_stream()
    for method in METHODS:
        spec = spec_of(job, method)
        torch.save(_draws(game, as_authors(spec), side.probes), path := peer.scratch / "draws.pt")
        theirs = peer.ask("as_authors", method=method, draws=str(path))
        ours = score_as_authors(side.recorder, spec, resolve_metrics(INFO), side.probes, job.settings.scoring)
        ours["map"], theirs["map"] = _maps(game, as_authors(spec), theirs["map"])
        for name, own in ours.items():
            if name not in UNSETTLED.get(method, ()):
                yield {"method": method, "result": name, "gap": _gap(name, own, np.array(theirs[name]), game)}


def _gap(name: str, ours: np.ndarray, theirs: np.ndarray, game: Game) -> float:
    """The largest difference over the largest value. `compl` is an error of f(x) - f(b), so it is measured by that."""
    if not np.array_equal(np.isnan(ours), np.isnan(theirs)):
        return np.inf
    size = np.nan_to_num(np.abs([*theirs.flat, *(game.total.numpy() if name == "compl" else ())])).max()
    gap = np.nan_to_num(np.abs(ours - theirs)).max()
    return gap / max(size, 1e-12)  # both may be zero


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peer.authors", description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="names in model_settings, or folders of taggers")
    parser.add_argument("--peer-python", type=Path, required=True, help="an interpreter with envs/peer.txt installed")
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds the folder cord")
    given = parser.parse_args()
    settings = presets.load("small", {"data_dir": given.data})
    pages, rows = documents(settings, "cord"), []
    with running(given.peer_python) as peer:
        peer.start(settings)
        for model in given.models:
            checkpoint = Checkpoint.load(Path(model)) if Path(model).is_dir() else tagger(settings, model, pages)
            for weights in checkpoint.model.parameters():
                if not weights.any():  # with biases that are still zero, x times its gradient sums to zero on a patch
                    weights.data.normal_(0, 0.02)
            job = Job(settings, checkpoint, pages[: len(pages) // 2], CUTS, merged=False)
            table = pd.DataFrame(compare(peer, job)).assign(model=Path(model).name)
            worst = table.loc[table.gap.idxmax()]
            print(
                f"{worst.model} on {job.document.id}, {job.real_groups} groups: {(table.gap <= TOLERANCE).sum()} of "
                f"{len(table)} results agree. The widest gap is {worst.gap:.3%}, for {worst.result} of {worst.method}."
            )
            rows.append(table)
    if len(wrong := pd.concat(rows).query("gap > @TOLERANCE")):
        raise SystemExit(f"These differ by more than {TOLERANCE:.1%}:\n{wrong.to_string(index=False)}")


if __name__ == "__main__":
    main()
