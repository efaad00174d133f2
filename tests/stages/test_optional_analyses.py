"""An analysis that the scores do not need may fail, and the run still ends in scores and a report."""

import re
from pathlib import Path

import pandas as pd
from workflow_run import DATASET, MODEL, assert_same

ROOT = Path("results/quick")
# Python imports this at the start of every job. The timings job dies without a word, as when memory runs out.
FAULTS = """
import os, sys

if "timings" in sys.orig_argv:
    os._exit(137)
if {"attribute", "evaluate"} & set(sys.orig_argv):
    from docxeval.findings import FINDINGS

    def third_page_fails(game, calls=[], whole=FINDINGS["interactions"], **options):
        calls.append(game)
        if len(calls) == 3 or "evaluate" in sys.orig_argv:
            raise RuntimeError("struck")
        return whole(game, **options)

    FINDINGS["interactions"] = third_page_fails
"""


def missing():
    aside = re.search(r'id="missing">(.*?)</aside>', (ROOT / "report/index.html").read_text(), re.DOTALL)
    return re.findall("<li>(.*?)</li>", aside[1]) if aside else []


def test_failed_timings_and_findings_are_named_and_tried_again(run, finished, monkeypatch):
    run.configure(timings=True, findings=["interactions", "counterfactuals"])
    Path("faults").mkdir()
    Path("faults/sitecustomize.py").write_text(FAULTS)
    with monkeypatch.context() as faulty:
        faulty.setenv("PYTHONPATH", str(run.folder / "faults"), prepend=":")
        failed = run.snakemake()

    names = [f"{name} ({DATASET} / {MODEL})" for name in ("interactions", "timings")]
    assert failed.returncode == 1
    assert f"which failed: {'; '.join(names)}." in failed.stdout
    assert missing() == names
    assert_same(run.scores(), finished.scores())
    assert len(pd.read_parquet(ROOT / "scores.parquet")) == len(finished.scores())
    findings = ROOT / f"settings/{DATASET}/{MODEL}/findings.parquet"
    assert set(pd.read_parquet(findings).finding) == {"counterfactuals"}  # and no mean of only two pages
    assert {"timings", "evaluate", "report"} <= dict(run.planned()).keys()

    run.configure(findings=["interactions", "counterfactuals"])  # timing takes too long for a test
    run.finish()
    assert missing() == []
    assert set(pd.read_parquet(findings).finding) == {"counterfactuals", "interactions"}
