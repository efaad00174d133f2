"""A plain function as the model, against answers that can be worked out by hand."""

import json
import math

import make_pdf
import numpy as np
import pytest
from PIL import Image, ImageDraw
from typer.testing import CliRunner

import docxeval
from docxeval.cli import app
from docxeval.common.errors import InputError
from docxeval.documents.document import Document
from docxeval.engine.attribution import Attribution
from docxeval.metrics.table import INFO as METRICS
from docxeval.settings.catalog import INFO

WORDS = [f"word{i}" for i in range(30)]
WORDS[4], WORDS[11], WORDS[25] = "invoice", "due", "receipt"
BOXES = [(40 + 150 * (i % 6), 40 + 60 * (i // 6), 160 + 150 * (i % 6), 70 + 60 * (i // 6)) for i in range(30)]
WEIGHTS = {"invoice": 3, "due": 1, "receipt": -2}
MASKS_ALONE = [name for name, info in INFO.items() if not info.needs and name not in ("own_word", "nearest_words")]


def page(stamp=False):
    image = Image.new("RGB", (500, 500), (250, 245, 230))
    for box in BOXES:
        ImageDraw.Draw(image).rectangle([edge // 2 - (i > 1) for i, edge in enumerate(box)], "black")
    if stamp:
        ImageDraw.Draw(image).ellipse((380, 380, 410, 410), "red")
    return Document("page", WORDS, BOXES, image=image, label="secret truth")


def chance(odds):
    return {"bill": 1 / (1 + math.exp(-odds)), "other": 1 / (1 + math.exp(odds))}


def by_words(documents):
    return [chance(sum(WEIGHTS.get(word, 0) for word in each.words)) for each in documents]


def by_stamp(documents):
    return [chance(8 * (np.asarray(each.picture()) == (255, 0, 0)).all(-1).any() - 4) for each in documents]


def scores(result):
    return result.to_frame().groupby("word")["score"].sum()


@pytest.mark.parametrize("method", [None, "feature_ablation", "kernel_shap", "captum.attr.ShapleyValueSampling"])
def test_an_additive_function_gives_back_its_weights(method):
    result = docxeval.explain(by_words, page(), method, log_odds=True)
    assert scores(result).to_dict() == pytest.approx({word: WEIGHTS.get(word, 0) for word in WORDS}, abs=1e-5)
    assert result.targets[["label", "passed"]].values.tolist() == [["bill", True]]
    assert result.targets["probability"].item() == pytest.approx(chance(2)["bill"])


def test_a_confident_function_keeps_its_scores():
    def sure(documents):
        return [chance(40 + sum(WEIGHTS.get(word, 0) for word in each.words)) for each in documents]

    assert scores(docxeval.explain(sure, page()))["invoice"] == pytest.approx(3)


def test_a_rule_that_gives_only_the_label_that_holds():
    result = docxeval.explain(lambda pages: [{"bill" if "due" in p.words else "other": 1} for p in pages], page())
    assert scores(result).idxmax() == "due" and result.targets["passed"].item()
    assert (scores(result).drop("due") == 0).all()


def test_a_removed_word_is_absent_and_hidden_and_no_page_is_asked_about_twice():
    seen = []

    def watching(documents):
        seen.extend(documents)
        return by_words(documents)

    docxeval.explain(watching, page(stamp=True), ["cause_search", "lime"], also=["counterfactuals", "interactions"])
    for each in seen:
        pixels = np.asarray(each.picture())
        inked = [pixels[(top + bottom) // 4, (left + right) // 4].max() == 0 for left, top, right, bottom in BOXES]
        assert inked == [word in each.words for word in WORDS]
        assert each.boxes == [BOXES[WORDS.index(word)] for word in each.words] and each.label is None
    assert len(seen) > 200 and len({(tuple(each.words), each.picture().tobytes()) for each in seen}) >= len(seen) - 1


def test_ink_that_is_no_word_is_found_where_it_lies():
    result = docxeval.explain(by_stamp, page(stamp=True), also="counterfactuals")
    (window,) = result.pages[0].windows
    left, top, right, bottom = window.groups.box[window.sums["cause_search"][0].argmax()]
    assert left <= 760 and top <= 760 and right >= 820 and bottom >= 820 and right - left < 100
    (found,) = window.extras["counterfactuals"]["targets"]
    assert (found["words"], len(found["patches"]), found["labels"]) == ([], 1, ["other"])


def test_it_is_evaluated_with_all_that_needs_only_masks():
    result = docxeval.evaluate(by_words, page(), methods=[*MASKS_ALONE, "saliency"], metrics=list(METRICS))
    assert result.settings["skipped"].keys() == {"saliency", "infid", "max_sens", "avg_sens"}
    assert set(result.ranking.index) == set(MASKS_ALONE) and "is skipped: it needs" in str(result)
    assert set(result.scores["metric"]) == METRICS.keys() - result.settings["skipped"].keys()
    assert result.ranking.loc["feature_ablation", "abpc"] > result.ranking.loc["random", "abpc"] + 0.2


def test_a_method_that_reads_gradients_without_saying_so_is_skipped_with_the_reason():
    def peeking(game):
        return game.pool.values(game.x[None])

    def constant(game, height=1.0):
        return Attribution(np.full((game.n_targets, game.n_groups), height))

    result = docxeval.explain(by_words, page(), [peeking, constant], options={"height": 2})
    assert result.methods == ["constant"] and "peeking is skipped: it needs" in result.pages[0].notes[0]
    assert set(result.to_frame()["score"]) == {2}
    with pytest.raises(InputError, match="saliency is skipped"):
        docxeval.explain(by_words, page(), "saliency")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([0.3], "mapping from label"),
        ([], "mapping from label"),
        ([{"a": 3.2}], "3.2"),
        ([{"a": math.nan}], "nan"),
        ([{}], "no label"),
    ],
)
def test_a_wrong_answer_is_named(answer, message):
    with pytest.raises(InputError, match=message):
        docxeval.explain(lambda documents: answer, page())


def test_a_function_in_a_file_on_the_command_line(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def predict(pages):\n"
        "    return [{'bill': 0.9, 'other': 0.1} if 'Total' in p.words else {'other': 1} for p in pages]\n"
    )
    make_pdf.write_pdf(tmp_path / "page.pdf", [[make_pdf.text("Thank you Total 40", 100, 700)]])
    arguments = ["explain", f"{tmp_path}/mine.py:predict", str(tmp_path / "page.pdf"), "--out", str(tmp_path / "why")]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    assert scores(docxeval.Explanation.load(tmp_path / "why")).idxmax() == "Total"
    assert json.loads((tmp_path / "why/explanations.json").read_bytes())["model"]["backend"] == "function"
