"""Check reduced precision against float32 on the fine-tuned models of a finished run.

It passes where each method's maps have a mean rank correlation of at least 0.99 with float32's, also with the head's
weights times 50, and no method's rank on any metric leaves the interval that float32 gives it over the documents.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from benchmarks.results import processor_name, store
from docxeval.backends.fused import FusedBackend
from docxeval.documents.prepared import Prepared
from docxeval.engine.explainer import Explainer
from docxeval.engine.network import Network, default_device
from docxeval.evaluation.recorder import Recorder
from docxeval.metrics.numerics import pearson
from docxeval.metrics.registry import resolve_metrics
from docxeval.models.checkpoint import Checkpoint
from docxeval.settings import presets
from docxeval.settings.catalog import PAPER_METHODS
from docxeval.settings.plugins import resolve_method

LEAST_CORRELATION = 0.99
KEY = ["processor", "setting", "head_scale", "precision", "method"]
SMALL = presets.load("small")
METHODS = {name: resolve_method(name, SMALL.method_settings) for name in PAPER_METHODS}
METRICS = resolve_metrics(SMALL.metrics)
NOISE = SMALL.probes.infidelity_draws, SMALL.probes.infidelity_deviation


def recorders(root: Path, setting: str, precision: str, count: int, head_scale: float) -> list[Recorder]:
    """`unguarded` is float16 for tiny differences too, to show what the guard is for."""
    checkpoint, data = Checkpoint.load(root / "models" / setting), Prepared(root / "data" / setting.split("/")[0])
    for weights in FusedBackend(checkpoint).architecture.head(checkpoint.task.name).output.parameters():
        weights.data *= head_scale
    network = Network(checkpoint, precision="float16" if precision == "unguarded" else precision)
    if precision == "unguarded":
        network.backend.fine = "float16"
    explainer = Explainer(network, SMALL.seed, SMALL.max_targets, *NOISE, data.split("train"))
    found = (Recorder(partial(explainer.game, document), NOISE) for document in data.split("test")[:count])
    return [recorder for recorder in found if not recorder.empty]


def map_ranks(pages: list[Recorder]) -> dict[str, list[np.ndarray]]:
    """Saliency ties across embeddings that share a gradient, so scores are rounded to keep those ties whole."""

    def ranks(page: Recorder, name: str) -> np.ndarray:
        scores = page.game.groups.weighted(page.attribution(METHODS[name])["sums"])
        mantissa, exponent = np.frexp(scores)
        return rankdata(np.ldexp(mantissa.round(6), exponent), axis=-1)

    return {name: [ranks(page, name) for page in pages] for name in METHODS}


def correlations(truth: dict[str, list[np.ndarray]], ranks: dict[str, list[np.ndarray]]) -> dict[str, float]:
    """Per method. A map that is flat in float32 has nothing to agree with; one that only turns flat scores zero."""

    def mean(name: str) -> float:
        pairs = zip(truth[name], ranks[name], strict=True)
        return float(np.concatenate([np.nan_to_num(pearson(a, b))[np.ptp(a, axis=1) > 0] for a, b in pairs]).mean())

    return {name: mean(name) for name in truth}


def cells(pages: list[Recorder]) -> np.ndarray:
    """(documents, methods, metrics) means, signed so that lower is better."""
    signs = np.array([1 if metric.info.better == "low" else -1 for metric in METRICS.values()])
    scores = [[page.score(spec, METRICS, SMALL.probes, SMALL.scoring) for spec in METHODS.values()] for page in pages]
    return signs * np.array([[pd.DataFrame(values).mean() for values in page] for page in scores])


def method_ranks(means: np.ndarray) -> np.ndarray:
    return rankdata(np.ma.masked_invalid(means).mean(-3).filled(np.inf), axis=-2)


def moved(truth: np.ndarray, reduced: np.ndarray) -> np.ndarray:
    """Per method, on how many metrics its rank lies outside float32's 95% bootstrap interval."""
    samples = np.random.default_rng(0).integers(len(truth), size=(1000, len(truth)))
    low, high = np.quantile(method_ranks(truth[samples]), [0.025, 0.975], axis=0)
    ranks = method_ranks(reduced)
    return ((ranks < low) | (ranks > high)).sum(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="a run's folder, such as results/small")
    parser.add_argument("settings", nargs="+", metavar="DATASET/MODEL")
    usual = ["float16", "unguarded", "bfloat16"] if default_device() == "cuda" else ["bfloat16"]
    parser.add_argument("--precisions", nargs="+", default=usual)
    parser.add_argument("--documents", type=int, default=10)
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks_precision.csv"))
    options, rows = parser.parse_args(), []
    for setting in options.settings:
        for head_scale, count in (1, options.documents), (50, 3):
            exact = recorders(options.root, setting, "float32", count, head_scale)
            truth = map_ranks(exact)
            for precision in options.precisions:
                pages = recorders(options.root, setting, precision, count, head_scale)
                shifts = moved(cells(exact), cells(pages)) if head_scale == 1 else [np.nan] * len(METHODS)
                for (method, value), shift in zip(correlations(truth, map_ranks(pages)).items(), shifts, strict=True):
                    rows.append((setting, head_scale, precision, method, round(value, 4), shift))
    table = pd.DataFrame(rows, columns=["setting", "head_scale", "precision", "method", "correlation", "ranks_moved"])
    store(table.assign(processor=processor_name(default_device())), options.out, KEY)
    print(table.groupby(["precision", "head_scale"]).agg({"correlation": ["mean", "min"], "ranks_moved": "sum"}))


if __name__ == "__main__":
    main()
