"""Results that release 0.1.0 wrote, which every later release must open. Never regenerate them: add a folder."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from docxeval.settings import config
from docxeval.stages import analyse, report
from docxeval.stages.parts import read_pages


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format_*")), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_a_stored_part_gives_the_scores_stored_with_it(stored):
    (page,) = read_pages(stored / "evaluate/0.json")
    scores = pd.read_parquet(stored / "setting/scores.parquet").query("document == @page.id and metric == 'aopc'")
    assert page.sums.keys() == {"saliency", "lime"}
    for method, sums in page.sums.items():
        assert sums.shape == (len(page.targets), len(page.groups))
        aopc = (page.shuffled - page.descending[method]).mean(-1)
        np.testing.assert_allclose(aopc, scores.value[scores.method == method], atol=1e-12)


def test_a_stored_setting_gives_a_report(stored, tmp_path):
    folders, tables = [stored / "setting"], tmp_path / "analysis"
    analyse.run(folders, config.load("quick").analysis, claims=False, out=tables)
    report.run(folders, tables, reason="", whole=False, out=tmp_path / "report/generated_ser")
    assert "bert-tiny" in (tmp_path / "report/generated_ser/index.html").read_text()
