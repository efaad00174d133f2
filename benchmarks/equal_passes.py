"""Sampling methods at equal passes: faithfulness against budget, and how much two seeds agree.

    python -m benchmarks.equal_passes MODEL data/cord --format cord --figure docs/images/equal-passes.svg

A budget is in passes per group. Each method is scored by the benchmark's own metrics, on the paper's targets.
"""

import argparse
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import ttest_1samp

from benchmarks.causes import at_equal_passes, held_out
from docxeval.api.model import open_model
from docxeval.engine.explainer import Explainer
from docxeval.engine.game import Game
from docxeval.evaluation.recorder import Recorder
from docxeval.methods import attribute
from docxeval.metrics.registry import resolve_metrics
from docxeval.settings import presets

METHODS, METRICS = ("hierarchical_shapley", "lime", "kernel_shap"), ["aopc", "abpc"]
SMALL = presets.load("small")


def shared_top(first: np.ndarray, second: np.ndarray) -> float:
    """The share of each target's ten highest groups that two maps have in common."""
    tops = (np.argsort(-scores, kind="stable")[:, :10] for scores in (first, second))
    return float(np.mean([len(set(ours) & set(theirs)) / len(ours) for ours, theirs in zip(*tops, strict=True)]))


def measure(game: Game, budgets: list[float]) -> Iterator[dict]:
    recorder, other_seed = Recorder.of(game), game.replace(seed=(game.seed[0] + 1, game.seed[1]))
    for name, budget in product(METHODS, budgets):
        spec = at_equal_passes(name, game, round(budget * game.n_groups))
        scores = recorder.score(spec, resolve_metrics(METRICS), SMALL.probes, SMALL.scoring)
        maps = recorder.attribution(spec)["sums"], attribute(other_seed, spec).sums.numpy()
        row = {"page": game.document.id, "method": name, "passes per group": budget}
        means = {metric: values.mean() for metric, values in scores.items()}
        yield row | means | {"shared by two seeds": shared_top(*map(game.groups.weighted, maps))}


def gains(table: pd.DataFrame) -> pd.DataFrame:
    """Of the first method over each other, with a paired 95% t interval over pages."""
    wide, rows = table.set_index(["method", "passes per group", "page"]).sort_index(), {}
    for rival, metric in product(METHODS[1:], METRICS):
        for budget, gain in (wide.loc[METHODS[0], metric] - wide.loc[rival, metric]).groupby("passes per group"):
            low, high = ttest_1samp(gain, 0).confidence_interval()
            rows[rival, metric, budget] = {"gain": gain.mean(), "low": low, "high": high}
    return pd.DataFrame(rows).T


def draw(means: pd.DataFrame, path: Path) -> None:
    figure = Figure((9, 2.8), layout="constrained")
    for axes, name in zip(figure.subplots(1, means.shape[1]), means, strict=True):
        for method, marker in zip(METHODS, "os^", strict=True):
            axes.plot(means.loc[method, name], marker=marker, label=method)
        axes.set(title=name, xlabel="passes per group", ylim=(0, 1.1 * means[name].max()))
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--format", required=True)
    parser.add_argument("--pages", type=int, default=20)
    parser.add_argument("--budgets", type=float, nargs="+", default=[1.25, 2, 4])
    parser.add_argument("--figure", type=Path)
    options = parser.parse_args()
    explainer = Explainer(open_model(options.model, None, None, None)[0], max_targets=SMALL.max_targets)
    games = map(explainer.game, islice(held_out(options.data, options.format), options.pages))
    table = pd.DataFrame(row for game in games for row in measure(game, options.budgets))
    means = table.groupby(["method", "passes per group"]).mean(numeric_only=True)
    print(means.round(3), gains(table).round(3), sep="\n")
    if options.figure:
        draw(means, options.figure)


if __name__ == "__main__":
    main()
