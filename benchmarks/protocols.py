"""What the `authors` protocol adds to `corrected`, in passes and CPU time, for a preset's work on one page."""

import argparse
import time
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import sklearn.linear_model  # noqa: F401  it is imported at first use, which would be timed
import torch
import yaml

from benchmarks.peer.pages import documents, tagger
from docxeval.engine.explainer import Explainer
from docxeval.engine.network import Network
from docxeval.engine.network_game import NetworkGame
from docxeval.evaluation.authors import score_as_authors
from docxeval.evaluation.recorder import Recorder
from docxeval.metrics.registry import resolve_metrics
from docxeval.settings.config import GALLERY
from docxeval.stages.plan import Plan


def cost(plan: Plan, recorder: Recorder, authors: bool) -> tuple[int, float]:
    """Inputs that go forwards or backwards through the model, and seconds."""
    settings, passes, odds, grad = plan.settings, [], NetworkGame.odds, torch.autograd.grad

    def forward(game: NetworkGame, parts: dict[str, torch.Tensor], *rest: object) -> torch.Tensor:
        passes.append(len(parts["text"]))
        return odds(game, parts, *rest)

    def backward(outputs: torch.Tensor, inputs: torch.Tensor, *rest: object, **options: object) -> object:
        if isinstance(outputs, torch.Tensor):  # DeepLIFT's rule differentiates an activation, and passes a tuple
            passes.append(outputs.shape[:2].numel())
        return grad(outputs, inputs, *rest, **options)

    start = time.process_time()
    with patch.object(NetworkGame, "odds", forward), patch("docxeval.engine.gradients.torch.autograd.grad", backward):
        for name, options in settings.chosen_findings.items():
            recorder.finding(name, options)
        for score in [score_as_authors] * authors + [Recorder.score]:
            for spec in recorder.runnable(plan.methods).values():
                score(recorder, spec, resolve_metrics(settings.metrics), settings.probes, settings.scoring)
        if settings.dataset_settings[settings.datasets[0]].explain <= GALLERY:  # every page is then one for the viewer
            for spec in recorder.runnable(plan.methods).values():
                recorder.checks(spec)
                recorder.noise_level(spec)
    return sum(passes), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.protocols", description=__doc__)
    parser.add_argument("config", type=yaml.safe_load, help="such as '{preset: small, datasets: [cord]}'")
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds the first dataset, one of entities")
    given, rows = parser.parse_args(), {}
    plan = Plan(given.config | {"data_dir": given.data})
    settings = plan.settings
    pages, noise = documents(settings, settings.datasets[0]), plan.shard(settings.datasets[0], "", 0).noise
    for model in settings.models:
        network = Network(tagger(settings, model, pages), "cpu")
        explainer = Explainer(network, settings.seed, settings.max_targets, *noise, pages)
        games = [explainer.game(pages[len(pages) // 2]) for _ in range(2)]
        both, alone = (
            cost(plan, Recorder.of(game, noise), authors) for game, authors in zip(games, (True, False), strict=True)
        )
        rows[f"{model}, {games[0].n_groups} groups"] = *alone, *both
    table = pd.DataFrame.from_dict(rows, "index", columns=["passes", "seconds", "passes, both", "seconds, both"])
    table.loc["all"] = table.sum()
    ratios = {f"{unit} ratio": table[f"{unit}, both"] / table[unit] for unit in ("passes", "seconds")}
    print(table.assign(**ratios).round(2).to_string())


if __name__ == "__main__":
    main()
