"""Every table of a study's analysis, and how they are stored."""

import string
from collections import defaultdict
from pathlib import Path

import pandas as pd

from docxeval.analysis import significance
from docxeval.analysis.cells import document_totals, estimate, only_correct
from docxeval.analysis.claims import CLAIMS
from docxeval.analysis.missing import GROUND_TRUTH, Missing
from docxeval.analysis.ranks import Ranking, against_control, comparable
from docxeval.analysis.study import Study
from docxeval.analysis.truth import truth_tables
from docxeval.analysis.verdicts import Evidence, judge
from docxeval.common import files
from docxeval.settings.catalog import PAPER_METHODS
from docxeval.settings.config import AnalysisSettings

Tables = dict[str, pd.DataFrame]
ALL_TASKS = "all"
STACKED = ("modalities", "locality", "curves", "passes", "timings", "findings")
TRUTH = ("truth_settings", "truth_methods", "truth_metrics")
STOP = "STOP"  # no case-folded word can equal it


def pair_tests(ranking: Ranking, alpha: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Per metric, Friedman's p; and per pair of methods, Wilcoxon's, where there are blocks enough for one to count."""
    needed = significance.blocks_needed(len(ranking.methods), alpha)
    tests, pairs = [], []
    for metric in ranking.metrics:
        merit = ranking.blocks(metric)
        overall = significance.friedman(merit)
        tests.append((metric, len(merit), needed, overall))
        for (a, b), p in significance.pairwise(merit).items() if len(merit) >= needed else ():
            differ = p < alpha and not overall >= alpha  # two methods have no Friedman test to pass
            pairs.append((metric, ranking.methods[a], ranking.methods[b], p, differ))
    return (
        pd.DataFrame(tests, columns=["metric", "settings", "needed", "friedman_p"]),
        pd.DataFrame(pairs, columns=["metric", "method", "other", "p", "differ"]),
    )


def top_words(words: pd.DataFrame, most: int = 8) -> pd.DataFrame:
    """Each label's most frequent top words, with stop words merged, and their share of that label's top words."""
    if words.empty:
        return words
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import, and needed only here

    stop = words["word"].str.strip(string.punctuation).isin(ENGLISH_STOP_WORDS)
    keys = ["dataset", "model", "task", "method", "label"]
    counts = words.assign(word=words["word"].mask(stop, STOP)).groupby([*keys, "word"], as_index=False)["count"].sum()
    counts["share"] = counts["count"] / counts.groupby(keys)["count"].transform("sum")
    counts = counts.sort_values([*keys, "count"], ascending=[True] * len(keys) + [False], kind="stable")
    return counts.groupby(keys).head(most).reset_index(drop=True)


def analyse(study: Study, options: AnalysisSettings, claims: bool = True) -> Tables:
    """The tables that docs/outputs.md lists. A table with nothing to hold is empty."""
    totals = {s.key: document_totals(s.scores()) for s in study.settings}
    cells = estimate(only_correct(totals) if options.correct_only else totals, study.metrics, options.bootstrap_samples)
    missing, tables = Missing(), {name: pd.DataFrame() for name in (*STACKED, *TRUTH, "words")}
    for name in STACKED:
        with missing.attempt(f"the table of {name}"):
            tables[name] = study.table(name)
    with missing.attempt(GROUND_TRUTH):
        tables |= truth_tables(study, options)
    with missing.attempt("top words"):
        tables["words"] = top_words(study.table("words"))
    tables |= {
        "cells": cells.table(options.alpha),
        "control": against_control(cells, options.alpha),
        "options": pd.DataFrame([options.model_dump()]),
    }

    tasks = [setting.record["task"] for setting in study.settings]
    scopes = {ALL_TASKS: list(range(len(tasks)))}
    if len(set(tasks)) > 1:
        scopes |= {task: [s for s, own in enumerate(tasks) if own == task] for task in tasks}
    of_paper = [method for method in cells.methods if method in PAPER_METHODS]
    parts, rankings = defaultdict(list), {}
    for scope, settings in scopes.items():
        rankings[scope] = paper = Ranking.of(cells, comparable(cells, of_paper, settings, False), settings)
        extended = Ranking.of(cells, comparable(cells, cells.methods, settings, True), settings)
        tests, pairs = pair_tests(paper, options.alpha)
        agreement = paper.agreement().rename_axis("metric").reset_index()
        for name, table in [
            ("ranks", paper.table(options.alpha)),
            ("extended_ranks", extended.table(options.alpha)),
            ("tests", tests),
            ("pairs", pairs),
            ("agreement", agreement.melt("metric", var_name="other", value_name="spearman")),
        ]:
            parts[name].append(table.assign(scope=scope))
    for name, own in parts.items():
        tables[name] = pd.concat([table for table in own if len(table)] or own, ignore_index=True)

    if claims:
        pooled = tables | {"pairs": parts["pairs"][0]}
        with missing.attempt("the paper’s claims"):
            tables["claims"] = judge(CLAIMS, Evidence(cells, rankings[ALL_TASKS], pooled), options.alpha)
    return tables | {"missing": pd.DataFrame({"name": missing}, dtype=str)}


def write_tables(tables: Tables, folder: Path) -> None:
    for name, table in tables.items():
        with files.atomic(folder / f"{name}.parquet") as scratch:
            table.to_parquet(scratch, index=False)


def read_tables(folder: Path) -> Tables:
    return {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}
