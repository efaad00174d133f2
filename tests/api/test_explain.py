"""What is explained, and the result in each of its forms."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tiny
from make_pdf import write_pdf
from PIL import Image
from stored import first_page, pages_of

import docxeval
from docxeval.common.errors import InputError
from docxeval.models.checkpoint import Checkpoint
from docxeval.models.tasks import entities


def test_every_field_of_a_long_page_is_explained_in_one_entry(saved, long_page):
    entry = first_page(saved(window=32), long_page, "input_x_gradient")
    assert len(entry["windows"]) > 3 and entry["unseen"] == []
    tagged = [(word, name) for name, first, last in entities(entry["prediction"]) for word in range(first, last + 1)]
    assert sorted((word, target["label"]) for target in entry["targets"] for word in target["words"]) == tagged
    assert tagged[-1][0] > 0.9 * len(long_page.words)
    for target in entry["targets"]:
        first, last = entry["windows"][target["window"]]["words"]
        assert len(target["scores"]["text"]) == np.count_nonzero(target["scores"]["text"]) == last + 1 - first
        assert first <= target["words"][0] <= last and "predicted" not in target


def test_a_classifier_lists_the_words_that_it_did_not_see(saved, long_page):
    folder = saved(task="cls", window=32)
    entry = first_page(folder, long_page, "random")
    encoding = Checkpoint.load(folder).tokenizer(long_page.words, is_split_into_words=True)
    assert entry["unseen"] == list(range(encoding.word_ids()[30] + 1, len(long_page.words)))


def test_a_score_is_the_drop_when_transformers_gets_a_mask_in_the_words_place(saved, page):
    checkpoint = Checkpoint.load(saved(task="cls"))
    (target,) = first_page(saved(task="cls"), page, "feature_ablation", label="quote")["targets"]
    inputs = checkpoint.tokenizer(page.words, is_split_into_words=True, return_tensors="pt")
    ids = inputs["input_ids"].repeat(2, 1)
    ids[1, [word == 3 for word in inputs.word_ids()]] = checkpoint.tokenizer.mask_token_id
    intact, masked = checkpoint.model(ids).logits.softmax(-1)[:, 3].tolist()
    assert (target["label"], target["probability"]) == ("quote", pytest.approx(intact, abs=1e-6))
    assert target["scores"]["text"][3] == pytest.approx(intact - masked, abs=1e-6)


def test_log_odds_change_the_scores_but_not_the_probabilities(saved, page):
    usual, odds = (
        first_page(saved(task="cls"), page, "kernel_shap", log_odds=flag)["targets"][0] for flag in (False, True)
    )
    ends = np.array([usual["probability"], usual["baseline_probability"]])
    assert [odds["probability"], odds["baseline_probability"]] == pytest.approx(ends)
    for target, (intact, removed) in ((usual, ends), (odds, np.log(ends / (1 - ends)))):
        assert np.sum(list(target["scores"].values())) == pytest.approx(intact - removed, abs=1e-5)
    assert [usual["log_odds"], usual["baseline_log_odds"]] == pytest.approx(np.log(ends / (1 - ends)))


def test_options_pick_words_fields_and_labels(saved, page):
    def targets(model=None, **options):
        return first_page(model or saved(), page, "random", **options)["targets"]

    every = targets()
    name = every[0]["label"]
    assert [t["words"] for t in targets(field=name)] == [t["words"] for t in every if t["label"] == name]
    assert [t["words"] for t in targets(word=["Total", 0])] == [[0], [page.words.index("Total")]]
    rivals = [targets(word=2, label=tag)[0] for tag in tiny.LABELS["ser"]]
    assert sum(t["probability"] for t in rivals) == pytest.approx(1)
    assert ["predicted" in t for t in rivals].count(False) == 1
    assert {t.get("predicted", t["label"]) for t in rivals} == {max(rivals, key=lambda t: t["probability"])["label"]}
    (other,) = targets(saved(task="qa"), question="who", label=" ".join(page.words[1:3]).upper())
    assert other["words"] == [1, 2]


def test_a_word_that_is_on_no_page_is_named(saved, page, caplog):
    assert len(docxeval.explain(saved(), page, "random", word=["Total", "Totl", 0, 999]).targets) == 2
    assert "['Totl', 999]" in caplog.text


def test_the_check_tells_a_sound_explanation_from_its_reverse(saved, long_page, tmp_path):
    (tmp_path / "own.py").write_text(
        "from docxeval.engine.attribution import Attribution\n"
        "from docxeval.methods.perturbation import feature_ablation\n"
        "def scaled(game, factor=1.0):\n    return Attribution(factor * feature_ablation(game).sums)\n"
    )
    sound, reverse = (
        docxeval.explain(saved(), long_page, f"{tmp_path}/own.py:scaled", options={"factor": factor}).targets
        for factor in (1, -1)
    )
    assert sound["passed"].dtype == bool and sound["passed"].mean() > 0.3 and not reverse["passed"].any()
    assert set(reverse["verdict"]) == {"does not hold"} and (sound["gain"] > reverse["gain"]).all()
    assert [" ".join(long_page.words[word] for word in words) for words in sound["words"]] == list(sound["text"])


def test_several_methods_give_the_maps_that_each_gives_alone(saved, page):
    both = docxeval.explain(saved(), page, ["lime", "saliency"], options={"samples": 20})
    frame = both.to_frame()
    for method, options in [("lime", {"samples": 20}), ("saliency", {})]:
        alone = docxeval.explain(saved(), page, method, options=options)
        own = frame[frame["method"] == method].drop(columns="method").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, alone.to_frame())
        assert list(both.targets[both.targets["method"] == method]["verdict"]) == list(alone.targets["verdict"])


def test_draws_depend_on_the_content_and_the_seed_and_not_on_the_name(saved, tmp_path):
    first = write_pdf(tmp_path / "a.pdf", [["Name Ada Stone", "Total $80"]])
    copy = shutil.copy(first, tmp_path / "another name.pdf")

    def scores(file, **options):
        return list(docxeval.explain(saved(), file, "lime", options={"samples": 20}, **options).to_frame()["score"])

    assert scores(first) == scores(copy) != scores(first, seed=1) == scores(copy, seed=1)


def test_one_page_or_name_may_stand_where_a_list_is_allowed(saved, tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", [["Invoice"], ["Total $80"]])
    one = docxeval.explain(saved(), pdf, "random", pages=np.int64(2), word="Total", also="interactions")
    listed = docxeval.explain(saved(), [pdf], ["random"], pages=[2], word=["Total"], also=["interactions"])
    assert one.to_json() == listed.to_json() and list(one.targets["page"]) == [2]


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("qa", {}, "give one with --question"),
        ("qa", {"question": "who", "label": "nowhere"}, "No page has"),
        ("cls", {"question": "who"}, "takes no question"),
        ("cls", {"word": 0}, "token classifier"),
        ("ser", {"word": "nowhere"}, "No page has"),
        ("ser", {"field": "TOTL"}, "Unknown field"),
        ("ser", {"label": "TOTL"}, "Unknown label"),
        ("ser", {"method": "lim"}, "Did you mean lime"),
        ("ser", {"method": "lime", "options": {"steps": 3}}, "Unknown option"),
        ("ser", {"also": "more"}, "Unknown finding"),
        ("ser", {"device": "abacus"}, "cannot be used"),
        ("ser", {"words": ["a"], "boxes": []}, "one box for each word"),
        ("ser", {"words": ["a"], "boxes": [[0, 0, 1200, 9]]}, "from 0 to 1000"),
        ("ser", {"words": ["a"], "boxes": [[0, 0, 0.5, 0.1]]}, "fractions"),
        ("ser", {"words": ["a"], "boxes": [[400, 500, 60, 20]]}, "width and height"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(saved, page, task, options, message):
    with pytest.raises(InputError, match=message):
        docxeval.explain(saved(task=task), page, **options)


def test_an_image_model_needs_an_image_and_explains_a_page_with_no_words(saved, page):
    with pytest.raises(InputError, match="has none"):
        docxeval.explain(saved("layoutlmv3", "cls"), words=page.words, boxes=page.boxes)
    clear, white = (
        docxeval.explain(saved("layoutlmv3", "cls"), image, words=[], boxes=[])
        for image in (Image.new("RGBA", (50, 50)), Image.new("RGB", (50, 50), "white"))
    )
    assert pages_of(clear) == pages_of(white) and len(pages_of(white)[0]["targets"][0]["scores"]["image"]) == 4
    assert white.to_html() and first_page(saved(), words=[], boxes=[])["targets"] == []


def test_the_result_as_a_table_json_html_and_a_plot(saved, page, tmp_path):
    result = docxeval.explain(saved("layoutlmv3", "qa", 512), page, question="who <b>", also=["interactions"])
    frame, scores = result.to_frame(), pages_of(result)[0]["targets"][0]["scores"]
    assert list(frame[frame["modality"] == "text"]["word"]) == [*page.words, "who", "<b>"]
    assert list(frame[frame["modality"] == "image"]["score"]) == scores["image"]
    edges = ["left", "top", "right", "bottom"]
    assert list(frame) == ["file", "page", "target", "label", "modality", "unit", "word", "score", *edges]
    assert frame[frame["modality"] == "layout"][edges][:-2].to_numpy().tolist() == list(map(list, page.boxes))
    assert frame[frame["modality"] == "image"][edges].to_numpy().tolist()[1] == [500, 0, 1000, 500]
    assert result.save(tmp_path).read_text() == result.to_html()
    assert json.loads((tmp_path / "explanations.json").read_bytes()) == json.loads(result.to_json())
    assert docxeval.Explanation.load(tmp_path).to_json() == result.to_json()
    assert result._repr_html_().count("<") == 2
    assert {"Text", "Layout", "Image"} < {text.get_text() for text in result.plot().axes[0].texts}


def test_importing_and_asking_for_help_load_no_torch():
    code = (
        "import sys, docxeval; from docxeval.cli import app\n"
        "for name in 'explain', 'evaluate': app([name, '--help'], standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.count("Examples:") == 2
