"""Size the samples from the variance in a finished study and the passes that the paper's counts take.

    python -m benchmarks.sampling.size results/reference

Documents are the first stage of a two-stage sample, and a page's targets the second. For given passes, the variance of
the methods' ranks is least with documents in proportion to sqrt(variance / cost); see Cochran's Sampling Techniques.
No family gets fewer documents than a verdict on the paper's claims needs.
"""

import argparse
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path
from statistics import fmean
from typing import get_args

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from benchmarks.sampling.passes import passes
from docxeval.analysis.ranks import CRITERIA, families
from docxeval.analysis.study import StoredSetting, Study, find_settings
from docxeval.analysis.verdicts import MIN_DOCUMENTS
from docxeval.metrics.table import INFO, sample_family
from docxeval.settings.catalog import PAPER_METHODS
from docxeval.settings.config import Family
from docxeval.settings.presets import load

PAPER = load("paper")
FAMILIES = get_args(Family)


def variances(setting: StoredSetting) -> Iterator[dict]:
    """Of what each family adds to a method's rank on one target, between documents and within, summed over criteria."""
    scores = pd.concat(setting.scores()).astype({"method": str, "metric": str, "document": str})
    scores = scores[scores["method"].isin(PAPER_METHODS)]
    merit = scores["value"] * scores["metric"].map({name: 1 if i.better == "high" else -1 for name, i in INFO.items()})
    scores["rank"] = merit.groupby([scores[key] for key in ("document", "target", "metric")]).rank(na_option="top")
    ranks = scores.pivot_table("rank", ["method", "document", "target"], "metric")
    for criterion in CRITERIA:
        groups = families(INFO, criterion).values()
        weights = pd.Series({name: 1 / len(names) / len(groups) for names in groups for name in names})
        for family, own in weights.groupby(lambda name: sample_family(name, INFO[name])):
            pages = (ranks[own.index] @ own).dropna().groupby(["method", "document"])
            within = np.nan_to_num(pages.var().mean())
            between = pages.mean().groupby("method").var().mean() - within * (1 / pages.size()).mean()
            yield {"family": family, "between": max(between, 0), "within": within}


def page_passes(task: str, family: str, targets: int) -> float:
    """What one more document in a family's sample takes, as a mean over the paper's settings of a task."""

    def run(dataset: str, model: str, more: int) -> float:
        sample = {"maps": 3, "curves": 1, "robustness": 1, "targets": targets}
        sample[family] += more
        return passes({"preset": "overnight", "samples": {task: sample}}, dataset, model)

    datasets = [name for name in PAPER.datasets if PAPER.dataset_settings[name].task == task]
    return fmean(run(dataset, model, 1) - run(dataset, model, 0) for dataset in datasets for model in PAPER.models)


def size(task: str, spread: pd.DataFrame, budget: float) -> pd.DataFrame:
    """The documents of each family, at the number of targets that leaves the least variance."""

    def allot(targets: int) -> pd.DataFrame | None:
        cost = pd.Series({family: page_passes(task, family, targets) for family in FAMILIES})
        if MIN_DOCUMENTS * cost.sum() > budget:
            return None
        variance = spread["between"] + spread["within"] / targets
        share = np.sqrt(variance / cost)
        scale = brentq(lambda scale: (scale * share).clip(MIN_DOCUMENTS) @ cost - budget, 0, budget / min(share * cost))
        documents = (scale * share).clip(MIN_DOCUMENTS)
        return spread.assign(targets=targets, passes=cost, documents=documents, left=variance / documents)

    tables = takewhile(lambda table: table is not None, map(allot, count(1) if task == "ser" else [1]))
    return min(tables, key=lambda table: table["left"].sum())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sampling.size", description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--passes", type=float, default=1.5e6, help="that one setting may take")
    options = parser.parse_args()
    settings = [each for each in Study(find_settings([options.study])).settings if not each.at_chance]
    for task in "cls", "ser":
        own = [each for each in settings if each.record["task"] == task and set(INFO) <= set(each.record["metrics"])]
        spread = pd.DataFrame([row for each in own for row in variances(each)]).groupby("family").sum() / len(own)
        print(f"{task}, from {len(own)} settings", size(task, spread, options.passes).round(3), sep="\n")


if __name__ == "__main__":
    main()
