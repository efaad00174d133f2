"""Ranking methods, and scoring attributions made elsewhere."""

import json

import numpy as np
import pytest
import tiny
from make_pdf import write_pdf
from typer.testing import CliRunner

import docxeval
from docxeval.cli import app
from docxeval.errors import InputError


def values(result, method):
    return result.scores[result.scores["method"] == method]["value"].to_numpy()


def test_a_faithful_method_ranks_above_the_control(saved):
    result = docxeval.evaluate(saved(), tiny.documents("ser", 4), methods=["feature_ablation"])
    assert list(result.ranking.index) == ["feature_ablation", "random"]
    assert list(result.ranking["behind"]) == [False, True]
    assert result.ranking["passes"]["feature_ablation"] > result.ranking["passes"]["random"] == 0


@pytest.mark.parametrize(("architecture", "task"), [("bert", "ser"), ("layoutlmv3", "qa"), ("lilt", "cls")])
def test_a_stored_explanation_scores_as_its_method_does(saved, page, tmp_path, architecture, task):
    model, asked = saved(architecture, task, 24), {"question": "who"} if task == "qa" else {}
    docxeval.explain(model, page, "feature_ablation", **asked).save(tmp_path)
    options = {"methods": ["feature_ablation"], "metrics": ["aopc", "faith_est", "infid"], **asked}
    result = docxeval.evaluate(model, page, attributions={"stored": tmp_path}, **options)
    assert values(result, "stored") == pytest.approx(values(result, "feature_ablation"), abs=1e-6)
    assert not result.scores.duplicated(["method", "document", "target", "metric"]).any()


def test_scores_made_with_other_boxes_are_pointed_out(saved, page, caplog):
    stored = {"stored": docxeval.explain(saved("lilt", "cls"), page, "random", box_level="segment")}
    docxeval.evaluate(saved("lilt", "cls"), page, attributions=stored, metrics=["spar"], box_level="segment")
    assert "another" not in caplog.text
    docxeval.evaluate(saved("lilt", "cls"), page, attributions=stored, metrics=["spar"])
    assert "another box_level." in caplog.text


@pytest.fixture
def foreign(page, tmp_path):
    """Write the least that another tool must."""

    def write(**changes):
        target = {"label": "TOTAL", "words": [1, 2], "scores": {"text": list(range(len(page.words)))}} | changes
        entry = {"file": "x.png", "words": page.words, "boxes": page.boxes, "targets": [target]}
        (tmp_path / "theirs.json").write_text(json.dumps({"format": 1, "pages": [entry]}))
        return {"theirs": tmp_path / "theirs.json"}

    return write


def test_another_tools_scores_are_used_as_given(saved, page, foreign):
    result = docxeval.evaluate(saved(), page, attributions=foreign(), metrics=["compl"])
    targets = docxeval.explain(saved(), page, "random", word=[1, 2], label="TOTAL").targets
    drop = (targets["probability"] - targets["baseline_probability"]).mean()
    assert result.documents[0]["targets"] == [{"label": "TOTAL", "words": [1, 2]}]
    assert values(result, "theirs") == pytest.approx([sum(range(len(page.words))) - drop], abs=1e-5)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"label": "PRICE"}, {}, "no target PRICE"),
        ({"scores": {"text": [1.0]}}, {}, "1 text scores"),
        ({"scores": {"image": [np.nan]}}, {}, "finite"),
        ({}, {"metrics": ["max_sens"]}, "Robustness"),
        ({}, {"files": tiny.documents("ser", 2)[1]}, "no page with the words"),
    ],
)
def test_scores_that_do_not_fit_are_refused(saved, page, foreign, changes, options, message):
    with pytest.raises(InputError, match=message):
        docxeval.evaluate(saved(), **{"files": page, "attributions": foreign(**changes)} | options)


def test_the_command_prints_the_ranking_and_keeps_every_score(saved, tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", [["Invoice", "Total $80"], ["Order", "Name Ada"]])
    arguments = [saved(task="cls"), pdf, "--method", "occlusion", "--metric", "abpc", "--out", tmp_path]
    done = CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)
    content = json.loads((tmp_path / "evaluation.json").read_bytes(), parse_constant=pytest.fail)
    assert done.exit_code == 0 and "Pages scored: 2" in done.stdout and len(content["scores"]) == 4
    assert [line.split()[0] for line in done.stdout.splitlines()[1:3]] == [row["method"] for row in content["ranking"]]
