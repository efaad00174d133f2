"""What each release stored, which every later one must open. tests/helpers/make_samples.py adds a new format."""

import html
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny

import docxeval
from docxeval.analysis import rank_methods
from docxeval.analysis.study import SCORES, StoredSetting
from docxeval.common.files import read_json
from docxeval.models.checkpoint import Checkpoint
from docxeval.reporting.site import combine
from docxeval.settings import presets
from docxeval.stages import analyse, report
from docxeval.stages.parts import read_label_pages, read_pages
from docxeval.stages.provenance import Provenance

SAMPLES = Path(__file__).parent


@pytest.fixture(params=sorted(SAMPLES.glob("format_*")), ids=lambda folder: folder.name)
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
    analyse.run(folders, presets.load("quick").analysis, claims=False, out=tables)
    report.run(folders, tables, reason="", whole=False, out=tmp_path / "report/generated_ser")
    assert "bert-tiny" in (tmp_path / "report/generated_ser/index.html").read_text()


def test_a_stored_setting_keeps_every_score_and_its_provenance(stored):
    setting = StoredSetting.open(stored / "setting")
    for protocol, name in SCORES.items():
        if (path := setting.folder / name).exists():
            assert pd.concat(setting.scores(protocol)).value.tolist() == pd.read_parquet(path).value.tolist()
    if (path := setting.folder / "provenance.json").exists():
        assert Provenance.of(setting.folder).model_dump() == read_json(path)


def test_a_stored_run_gives_a_report(stored, tmp_path):
    assert "bert-tiny" in combine([stored], tmp_path / "report", {}).read_text()


def test_a_model_keeps_its_stored_conventions(stored, tmp_path):
    tiny.checkpoint(window=32).save(tmp_path / "model")
    expected = read_json(stored / "docxeval.json")
    shutil.copy(stored / "docxeval.json", tmp_path / "model")
    assert Checkpoint.load(tmp_path / "model").conventions.model_dump(mode="json", include=set(expected)) == expected


def test_a_stored_evaluation_gives_the_ranking_stored_with_it(stored):
    content = read_json(stored / "evaluation.json")
    ranks = rank_methods(pd.DataFrame(content["scores"])).query("on == 'overall'").set_index("method")["rank"]
    assert ranks.to_dict() == {row["method"]: row["rank"] for row in content["ranking"]}


@pytest.mark.parametrize("folder", sorted(SAMPLES.glob("format_*/why")), ids=lambda folder: folder.parent.name)
def test_a_stored_explanation_opens_whole_with_its_scans(folder):
    explanation = docxeval.Explanation.load(folder)
    assert json.loads(explanation.to_json()) == json.loads((folder / "explanations.json").read_bytes())
    assert explanation.scans and all(explanation.scans) and explanation.plot().axes


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("format_*/audit.json")), ids=lambda path: path.parent.name)
def test_a_stored_audit_opens_whole(path):
    audit, content = docxeval.Audit.load(path), json.loads(path.read_bytes())
    assert json.loads(audit.to_json()) == content
    assert len(audit.mistakes) == len(content["mistakes"]) > 0 and len(audit.cues) == len(content["cues"]) > 0
    assert len(audit.switched) > 0 and len(audit.fragility) > 0 and audit.findings[0] in html.unescape(audit.to_html())


@pytest.mark.parametrize("folder", sorted(SAMPLES.glob("format_*/labels")), ids=lambda folder: folder.parent.name)
def test_stored_targets_for_each_label_open(folder, tmp_path):
    stored = shutil.copytree(folder.parent, tmp_path / "stored")
    windows = list(read_label_pages(stored / "evaluate/0.json"))
    counted = pd.read_parquet(stored / "setting/labels.parquet")["targets"].sum()
    assert sum(len(window.targets) for window in windows) == counted > 0
