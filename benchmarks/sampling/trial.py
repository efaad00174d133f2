"""Draw the samples of `overnight` many times from the scores of full runs, and compare their rankings with those runs'.

    snakemake --cores 16 --resources gpu=1 --configfile full.yaml
    python -m benchmarks.sampling.trial full.yaml

A document's and a target's scores do not depend on which others are scored, so a draw is what a sampled run would give.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.stats import kendalltau

from benchmarks.sampling.passes import passes
from docxeval.analysis.cells import document_totals, estimate
from docxeval.analysis.intervals import rank_interval
from docxeval.analysis.rankings import paper_ranking
from docxeval.analysis.ranks import CRITERIA
from docxeval.analysis.study import AUTHORS, CORRECTED, Study, find_settings
from docxeval.metrics.table import INFO, sample_family
from docxeval.settings.config import Sample
from docxeval.settings.presets import load

ALPHA, REPLICATES, POOLED = 0.05, 300, "all settings"
Scores = dict[tuple[str, str], pd.DataFrame]


def draw(scores: pd.DataFrame, sample: Sample, rng: np.random.Generator) -> pd.DataFrame:
    """One setting's scores, as a run with another seed would sample them."""
    pages = scores.groupby("document", observed=True)["target"].max() + 1
    kept = []
    for place, document in enumerate(rng.permutation(pages.index)[: sample.maps]):
        targets = rng.permutation(pages[document])[: sample.targets]
        kept += [(document, target, place, pages[document] / len(targets)) for target in targets]
    drawn = scores.drop(columns="weight").merge(pd.DataFrame(kept, columns=["document", "target", "place", "weight"]))
    sizes = {name: sample.documents(sample_family(name, info), len(pages)) for name, info in INFO.items()}
    return drawn[drawn["place"] < drawn["metric"].map(sizes).astype(int)]


def criteria(scores: Scores) -> dict[tuple[str, str], np.ndarray]:
    """The (1 + B, M) ranks of the paper's methods on each criterion, over all settings and in each."""
    cells = estimate({key: document_totals([own]) for key, own in scores.items()}, INFO, REPLICATES)
    scopes = {POOLED: range(len(scores))} | {" / ".join(key): [s] for s, key in enumerate(scores)}
    rankings = {scope: paper_ranking(cells, settings).mean for scope, settings in scopes.items()}
    return {(scope, criterion): mean[criterion] for scope, mean in rankings.items() for criterion in CRITERIA}


def significant(ranks: np.ndarray) -> np.ndarray:
    """(M, M) whether a method is ahead of another, with a paired interval that is clear of zero."""
    return rank_interval(ranks[:, None, :] - ranks[:, :, None], ALPHA)[0] > 0


def compare(full: Scores, samples: dict[tuple[str, str], Sample], draws: int) -> Iterator[dict]:
    truth = criteria(full)
    for seed in range(draws):
        drawn = criteria({key: draw(own, samples[key], np.random.default_rng(seed)) for key, own in full.items()})
        for (scope, criterion), ranks in drawn.items():
            true, ahead = truth[scope, criterion][0], significant(truth[scope, criterion])
            yield {
                "scope": scope,
                "criterion": criterion,
                "kendall": kendalltau(true, ranks[0]).statistic,
                "significant pairs": ahead.sum(),
                "in the other order": (ahead & (ranks[0, :, None] > ranks[0])).sum(),
                "significantly so": (ahead & significant(ranks).T).sum(),
            }


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby(["scope", "criterion"], sort=False).agg(
        median_kendall=("kendall", "median"),
        draws_at_0_9=("kendall", lambda values: (values >= 0.9).mean()),
        significant_pairs=("significant pairs", "first"),
        draws_that_swap_one=("in the other order", lambda counts: (counts > 0).mean()),
        draws_that_contradict_one=("significantly so", lambda counts: (counts > 0).mean()),
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sampling.trial", description=__doc__)
    parser.add_argument("config", type=Path, help="of the full runs")
    parser.add_argument("--draws", type=int, default=50)
    options = parser.parse_args()
    config, rule = yaml.safe_load(options.config.read_bytes()), load("overnight").samples
    settings = Study(find_settings([load(config["preset"], config).root])).settings
    settings = [each for each in settings if each.key[0] in config["datasets"]]
    samples = {each.key: rule[each.record["task"]] for each in settings}
    sampled = config | {"samples": {task: sample.model_dump() for task, sample in rule.items()}}
    for key in samples:
        print(f"{' / '.join(key)}: {passes(sampled, *key):,.0f} of {passes(config, *key):,.0f} passes")
    for protocol in CORRECTED, AUTHORS:
        full = {each.key: pd.concat(each.scores(protocol)) for each in settings}
        print(protocol, summary(pd.DataFrame(compare(full, samples, options.draws))).round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()
