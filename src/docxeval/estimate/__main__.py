"""Estimate without Snakemake. Runs that differ only in their counts share one timing."""

import argparse

import yaml

from docxeval.estimate.study import estimate, time_models
from docxeval.estimate.table import render
from docxeval.stages.plan import Plan


def main() -> None:
    parser = argparse.ArgumentParser("python -m docxeval.estimate", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="YAML", help="such as '{preset: paper, max_targets: 16}'")
    parser.add_argument("--compiled", action="store_true", help="on a GPU, compile first, as long jobs do")
    options = parser.parse_args()
    for changes in options.runs:
        plan = Plan(yaml.safe_load(changes))
        result = estimate(plan, time_models(plan, compiled=options.compiled))
        print(changes, render(result), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
