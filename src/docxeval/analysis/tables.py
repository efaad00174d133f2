"""Every table of a study's analysis, and how they are stored."""

import string
from dataclasses import replace
from pathlib import Path

import pandas as pd

from docxeval.analysis import departures
from docxeval.analysis.cells import Cells, Totals, document_totals, estimate, only_correct
from docxeval.analysis.claims import CLAIMS
from docxeval.analysis.missing import GROUND_TRUTH, Missing
from docxeval.analysis.rankings import controls, ranked_settings, ranking_tables, widest_ranking
from docxeval.analysis.ranks import against_controls
from docxeval.analysis.study import AUTHORS, CONTEXT, CORRECTED, Study
from docxeval.analysis.truth import truth_tables
from docxeval.analysis.verdicts import Evidence, judge
from docxeval.common import files
from docxeval.settings.config import AnalysisSettings

Tables = dict[str, pd.DataFrame]
STACKED = ("modalities", "locality", "curves", "passes", "timings", "findings", "boxes")
TRUTH = ("truth_settings", "truth_methods", "truth_metrics")
STOP = "STOP"  # no case-folded word can equal it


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


def _totals(study: Study, protocol: str) -> Totals:
    return {s.key: document_totals(s.scores(protocol) if s.has(protocol) else ()) for s in study.settings}


def _cells(study: Study, totals: Totals, options: AnalysisSettings) -> Cells:
    return estimate(only_correct(totals) if options.correct_only else totals, study.metrics, options.bootstrap_samples)


def _context(study: Study, options: AnalysisSettings) -> Tables:
    """The ranking with each target's own words held, which leaves only its context to explain."""
    cells, settings = _cells(study, _totals(study, CONTEXT), options), ranked_settings(study)
    return {
        "context_cells": cells.table(options.alpha),
        "context_ranks": widest_ranking(cells, settings).table(options.alpha),
        "context_control": against_controls(cells, controls(study, cells.methods), settings, options.alpha),
    }


def _claims(corrected: Evidence, totals: Totals, options: AnalysisSettings) -> Tables:
    """Judged under `authors` if every ranked setting was scored so: both verdicts must be of the same settings."""
    study, ours = corrected.study, judge(CLAIMS, corrected)
    if not corrected.settings or not all(study.settings[s].has(AUTHORS) for s in corrected.settings):
        return {"claims": ours.assign(protocol=CORRECTED)}

    def point(own: Totals) -> Cells:
        return estimate(own, study.metrics, samples=0)

    theirs = _totals(study, AUTHORS)
    cells = estimate(only_correct(theirs), study.metrics, options.bootstrap_samples)
    first_window = top_words(study.table("words_first_window"))  # the authors explain no other
    words = first_window if len(first_window) else corrected.tables["words"]
    authors = replace(corrected, cells=cells, tables={**corrected.tables, "words": words}, pearson=True)
    beside = ours[["finding", "holds", "verdict", "support"]].add_prefix(f"{CORRECTED}_")
    return {
        "claims": judge(CLAIMS, authors).assign(protocol=AUTHORS).join(beside),
        "authors_cells": cells.table(options.alpha),
        "authors_ranks": authors.ranking.table(options.alpha),
        "departures": departures.changes(
            replace(authors, cells=point(only_correct(theirs))),
            point(only_correct(totals)),
            point(theirs),
            corrected,
        ),
    }


def analyse(study: Study, options: AnalysisSettings, claims: bool = True) -> Tables:
    """The tables that docs/outputs.md lists. A table with nothing to hold is empty."""
    totals = _totals(study, CORRECTED)
    cells = _cells(study, totals, options)
    missing, tables = Missing(), {name: pd.DataFrame() for name in (*STACKED, *TRUTH, "words")}
    for name in STACKED:
        with missing.attempt(f"the table of {name}"):
            tables[name] = study.table(name)
    with missing.attempt(GROUND_TRUTH):
        tables |= truth_tables(study, options)
    with missing.attempt("top words"):
        tables["words"] = top_words(study.table("words"))
    tables |= ranking_tables(study, cells, options.alpha) | {
        "cells": cells.table(options.alpha),
        "control": against_controls(cells, controls(study, cells.methods), ranked_settings(study), options.alpha),
        "options": pd.DataFrame([options.model_dump()]),
    }
    if any(setting.has(CONTEXT) for setting in study.settings):
        with missing.attempt("the context-only ranking"):
            tables |= _context(study, options)
    if claims:
        with missing.attempt("the paper’s claims"):
            tables |= _claims(Evidence(study, cells, tables, options.alpha), totals, options)
    return tables | {"missing": pd.DataFrame({"name": missing}, dtype=str)}


def write_tables(tables: Tables, folder: Path) -> None:
    for name, table in tables.items():
        with files.atomic(folder / f"{name}.parquet") as scratch:
            table.to_parquet(scratch, index=False)


def read_tables(folder: Path) -> Tables:
    return {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}
