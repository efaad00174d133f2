"""The committed reference study."""

import re
from pathlib import Path

import pandas as pd
import yaml

from docxeval.analysis.study import Study, find_settings
from docxeval.common.files import WORKFLOW
from docxeval.reporting.site import combine
from docxeval.stages.plan import Plan

FOLDER = WORKFLOW / "results/reference"


def test_it_has_every_score_that_its_config_asks_for():
    settings = Plan(yaml.safe_load((FOLDER / "config.yaml").read_text())).settings
    study = Study(find_settings([FOLDER]))
    assert {each.key for each in study.settings} == {(d, m) for d in settings.datasets for m in settings.models}
    for each in study.settings:
        documents = pd.concat(each.scores()).groupby(["method", "metric"], observed=True)["document"].nunique()
        assert set(documents.index) == {(method, name) for method in settings.methods for name in settings.metrics}
        assert documents.min() >= 10


def test_it_is_small_and_shows_no_document():
    files = [path for path in FOLDER.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 15e6
    assert {path.suffix for path in files} == {".yaml", ".json", ".parquet", ".html", ".svg"}
    assert not [path for path in files if "words" in path.name or "gallery" in path.parts]
    assert not [path for path in files if path.suffix == ".svg" and "<image" in path.read_text(encoding="utf-8")]


def test_its_report_is_the_one_that_its_scores_give(tmp_path):
    combine([FOLDER], tmp_path, {}, downloads=False)
    committed, rebuilt = (
        {path.relative_to(folder): path for path in folder.rglob("*.*")} for folder in (FOLDER / "report", tmp_path)
    )
    assert committed.keys() == rebuilt.keys()
    ours, theirs = (re.findall(r"[A-Za-z]+", own[Path("index.html")].read_text()) for own in (rebuilt, committed))
    assert ours == theirs, "`make reference` rewrites the report"  # its last digits may differ between machines
