"""`explain` and `evaluate` on generative models."""

import json
import shutil

import numpy as np
import pytest
import tiny_generative as tiny
from PIL import Image
from typer.testing import CliRunner

import docxeval
from docxeval.cli import app
from docxeval.common.errors import InputError


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny.saved("idefics3", tmp_path_factory.mktemp("idefics3"))


def test_the_command_needs_no_ocr_and_its_result_opens_again(folder, tmp_path, monkeypatch):
    tiny.page().image.save(scan := tmp_path / "page.png")
    monkeypatch.setattr(shutil, "which", lambda name: None)
    arguments = [folder, scan, "--question", "Who <b>signed</b>?", "--max-tokens", 3, "--out", tmp_path / "why"]
    done = CliRunner().invoke(app, ["explain", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0 and "Values: 1 " in done.output and "passes on this page" in done.output

    (page,) = json.loads((tmp_path / "why/explanations.json").read_text())["pages"]
    assert page["targets"][0]["text"] == page["prediction"] and any("cap" in note for note in page["notes"])
    result = docxeval.Explanation.load(tmp_path / "why")
    assert result.targets.loc[0, "text"] == page["prediction"] and result.methods == ["block_search"]
    assert "<b>signed" not in result.to_html() and result.to_frame()["word"].isna().all()


def test_a_region_that_covers_a_word_has_that_word(folder):
    page, options = tiny.page(), {"method": ["feature_ablation", "saliency"], "also": "counterfactuals"}
    result = docxeval.explain(
        folder, page.image, words=page.words, boxes=page.boxes, question="Who?", max_tokens=2, **options
    )
    frame = result.to_frame().dropna(subset="word")
    assert frame["word"].tolist() == page.words and frame["unit"].tolist() == list(range(len(page.words)))
    np.testing.assert_array_equal(frame[["left", "top", "right", "bottom"]], page.boxes)
    assert any("saliency is skipped" in note for note in result.pages[0].notes)
    assert result.plot().axes and "log-probability" in result.to_html()


def test_an_answer_about_a_blank_page_is_not_supported(folder):
    result = docxeval.explain(
        folder, Image.new("RGB", (90, 60), "white"), words=[], boxes=[], question="Who?", max_tokens=2
    )
    assert result.targets[["source", "passed"]].to_numpy().tolist() == [["unsupported", False]]


def test_methods_are_ranked_on_a_language_model():
    model, tokenizer = tiny.model("llama")
    methods = ["block_search", "feature_ablation", "own_word"]
    ranked = docxeval.evaluate(
        model,
        tiny.page(),
        tokenizer=tokenizer,
        methods=methods,
        metrics=["faith_est", "aopc"],
        log_odds=True,
        max_tokens=3,
    )
    assert ranked.ranking.loc["feature_ablation", "faith_est"] == pytest.approx(1)
    assert set(ranked.ranking.index) == {*methods, "random"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"question": " "}, "give one with --question"),
        ({"question": "Is <image> here?"}, "keeps for its own use"),
        ({"field": "total"}, "Unknown field"),
        ({"send": "words"}, "goes with --server"),
        ({"max_tokens": 0}, "at least 1"),
    ],
)
def test_what_cannot_be_asked_is_refused(folder, options, message):
    with pytest.raises(InputError, match=message):
        docxeval.explain(folder, tiny.page(), **{"max_tokens": 2} | options)
