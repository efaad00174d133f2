"""The further files of scores, and adding them to a finished run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflow_run import DATASET, MODEL, WORK, assert_same, plan

from docxeval.common.errors import InputError
from docxeval.recorded.records import read_records, write_records
from docxeval.stages import evaluate

ROOT = Path("results/quick")
KEYS = ["dataset", "model", "method", "document", "target", "metric", "weight", "correct"]


@pytest.mark.parametrize("folder", [ROOT, ROOT / "settings" / DATASET / MODEL], ids=["run", "setting"])
def test_the_authors_scores_have_the_same_rows(finished, folder):
    corrected, authors = (
        pd.read_parquet(finished.folder / folder / f"scores{end}.parquet") for end in ("", "_authors")
    )
    pd.testing.assert_frame_equal(authors[KEYS], corrected[KEYS])
    assert authors.query("metric == 'aopc'").value.notna().all()
    assert (authors.value != corrected.value).all()


def test_the_context_has_the_curve_metrics(finished):
    corrected, context = (pd.read_parquet(finished.folder / ROOT / f"scores{end}.parquet") for end in ("", "_context"))
    assert list(context.columns) == list(corrected.columns)
    assert context[KEYS].to_numpy().tolist() == corrected.query("metric == 'aopc'")[KEYS].to_numpy().tolist()
    assert context.value.notna().all()


def test_adding_the_protocol_computes_only_what_is_new(run, inputs_run):
    def score(**changes):
        inputs_run.clear()
        own = plan(**changes)
        settings = own.settings
        evaluate.run(own.shard(DATASET, MODEL, 0), settings.probes, settings.metrics, {}, settings.scoring)
        return sum(inputs_run)

    expected, authors = run.scores(), pd.read_parquet(WORK / "evaluate/0_authors.parquet")
    for path in run.parts():
        write_records(path, {"page": read_records(path)["page"]})
    assert score(protocols=["corrected"]) > 0
    assert_same(run.scores(), expected)
    before = {path: read_records(path) for path in run.parts()}
    assert score() > 0
    assert score() == 0
    for path, records in before.items():
        np.testing.assert_equal({key: read_records(path)[key] for key in records}, records)
    pd.testing.assert_frame_equal(pd.read_parquet(WORK / "evaluate/0_authors.parquet"), authors)


def test_a_run_that_lacks_the_authors_scores_gets_them(run):
    for path in run.folder.rglob("*_authors.parquet"):
        path.unlink()
    assert {"evaluate", "collect"} <= dict(run.planned()).keys() - {"attribute"}


def test_corrected_cannot_be_left_out():
    with pytest.raises(InputError, match="corrected always runs"):
        plan(protocols=["authors"])
