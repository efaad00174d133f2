"""Ranking methods, and scoring attributions made elsewhere."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tiny
from make_pdf import write_pdf
from PIL import Image
from typer.testing import CliRunner

import docxeval
from docxeval.analysis import rank_methods
from docxeval.cli import app
from docxeval.common.errors import InputError
from docxeval.methods.perturbation import feature_ablation
from docxeval.metrics.registry import metric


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


def test_scores_made_for_another_version_of_the_file_are_refused(saved, tmp_path):
    pdf, model = write_pdf(tmp_path / "a.pdf", [["Total $80"]]), saved(task="cls")
    docxeval.explain(model, pdf, "saliency").save(tmp_path / "why")
    copy = shutil.copy(pdf, tmp_path / "copy.pdf")
    assert len(docxeval.evaluate(model, copy, attributions=tmp_path / "why", metrics="spar").ranking) == 2
    write_pdf(pdf, [["Total $80"]], scan=Image.new("L", (9, 9), 200))
    with pytest.raises(InputError, match=r"another version of .*a\.pdf"):
        docxeval.evaluate(model, pdf, attributions=tmp_path / "why", metrics="spar")


def test_stored_scores_bring_their_unit_and_each_of_their_methods(saved, page):
    model, options = saved(task="cls"), {"methods": "feature_ablation", "metrics": "compl"}
    odds = docxeval.explain(model, page, ["feature_ablation", "saliency"], log_odds=True)
    result = docxeval.evaluate(model, page, attributions={"old": odds}, **options)
    plain = docxeval.evaluate(model, page, log_odds=True, **options)
    assert result.settings["log_odds"] and "old (saliency)" in result.ranking.index
    assert values(result, "old (feature_ablation)") == pytest.approx(values(plain, "feature_ablation"))
    with pytest.raises(InputError, match="cannot be ranked together"):
        docxeval.evaluate(model, page, attributions=[odds, docxeval.explain(model, page, "saliency")], **options)


def test_draws_depend_on_the_content_and_the_seed_and_not_on_the_name(saved, long_page):
    def scores(name, **options):
        result = docxeval.evaluate(saved(), replace(long_page, id=name), methods="saliency", metrics="aopc", **options)
        return list(result.scores["value"])

    assert scores("a") == scores("b") != scores("a", seed=1)


def test_a_method_may_be_a_function(saved, page):
    def mine(game):
        return feature_ablation(game)

    model = saved(task="cls")
    result = docxeval.evaluate(model, page, methods=[mine, "feature_ablation"], metrics="aopc")
    assert values(result, "mine") == pytest.approx(values(result, "feature_ablation"))
    assert docxeval.explain(model, page, mine).methods == ["mine"]


def test_a_metric_may_be_a_function_or_lie_in_a_file(saved, page, tmp_path):
    @metric("complexity", better="low")
    def marked(evidence):
        return evidence.sums.max(1)

    def bare(evidence):
        return evidence.sums.max(1)

    (tmp_path / "own.py").write_text("def filed(evidence):\n    return evidence.sums.max(1)\n")
    model, asked = saved(task="cls"), [marked, bare, f"{tmp_path}/own.py:filed"]
    result = docxeval.evaluate(model, page, methods="saliency", metrics=asked)
    assert values(result, "saliency") == pytest.approx(
        [docxeval.explain(model, page, "saliency").to_frame()["score"].max()] * 3
    )
    assert {name: info.better for name, info in result.metrics.items()} == {
        "marked": "low",
        "bare": "high",
        "filed": "high",
    }
    assert {"marked", "bare"} < set(rank_methods(result.scores, samples=5)["on"])
    for wrong, message in [(f"{tmp_path}/own.py:gone", "defines no metric gone"), (3, "none of these")]:
        with pytest.raises(InputError, match=message):
            docxeval.evaluate(model, page, metrics=wrong)


def test_fields_are_ranked_beside_all_controls_by_default(saved, page):
    ranked = docxeval.evaluate(saved(), page, metrics="spar").ranking.index
    assert {"cause_search", "random", "own_word", "nearest_words"} <= set(ranked)
