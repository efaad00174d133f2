"""What is explained, and the result in each of its forms."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tiny
from PIL import Image

import docxeval
from docxeval.errors import InputError
from docxeval.models.checkpoint import Checkpoint
from docxeval.models.tasks import entities

SAMPLE = Path(__file__).with_name("explanations-1.json")  # written by release 0.1.0; never write it again


@pytest.fixture
def long_page():
    pages = tiny.documents("ser", 5)
    words, boxes = ([item for page in pages for item in getattr(page, name)] for name in ("words", "boxes"))
    return replace(pages[0], words=words, boxes=boxes, segments=None, tags=None)


def test_every_field_of_a_long_page_is_explained_in_one_entry(saved, long_page):
    (entry,) = docxeval.explain(saved(window=32), long_page, "input_x_gradient").pages
    assert len(entry["windows"]) > 3 and entry["unseen"] == []
    tagged = [(word, name) for name, first, last in entities(entry["prediction"]) for word in range(first, last + 1)]
    assert sorted((word, target["label"]) for target in entry["targets"] for word in target["words"]) == tagged
    assert tagged[-1][0] > 0.9 * len(long_page.words)
    for target in entry["targets"]:
        first, last = entry["windows"][target["window"]]["words"]
        assert len(target["scores"]["text"]) == len(long_page.words) and "predicted" not in target
        assert np.flatnonzero(target["scores"]["text"]).tolist() == list(range(first, last + 1))


def test_a_classifier_lists_the_words_that_it_did_not_see(saved, long_page):
    folder = saved(task="cls", window=32)
    (entry,) = docxeval.explain(folder, long_page, "random").pages
    encoding = Checkpoint.load(folder).tokenizer(long_page.words, is_split_into_words=True)
    assert entry["unseen"] == list(range(encoding.word_ids()[30] + 1, len(long_page.words)))


def test_a_score_is_the_drop_when_transformers_gets_a_mask_in_the_words_place(saved, page):
    checkpoint = Checkpoint.load(saved(task="cls"))
    (target,) = docxeval.explain(saved(task="cls"), page, "feature_ablation", label="quote").pages[0]["targets"]
    inputs = checkpoint.tokenizer(page.words, is_split_into_words=True, return_tensors="pt")
    ids = inputs["input_ids"].repeat(2, 1)
    ids[1, [word == 3 for word in inputs.word_ids()]] = checkpoint.tokenizer.mask_token_id
    intact, masked = checkpoint.model(ids).logits.softmax(-1)[:, 3].tolist()
    assert (target["label"], target["probability"]) == ("quote", pytest.approx(intact, abs=1e-6))
    assert target["scores"]["text"][3] == pytest.approx(intact - masked, abs=1e-6)


def test_log_odds_change_the_scores_but_not_the_probabilities(saved, page):
    usual, odds = (
        docxeval.explain(saved(task="cls"), page, "kernel_shap", log_odds=flag).pages[0]["targets"][0]
        for flag in (False, True)
    )
    ends = np.array([usual["probability"], usual["baseline_probability"]])
    assert [odds["probability"], odds["baseline_probability"]] == pytest.approx(ends)
    for target, (intact, removed) in ((usual, ends), (odds, np.log(ends / (1 - ends)))):
        assert np.sum(list(target["scores"].values())) == pytest.approx(intact - removed, abs=1e-5)
        assert target["deletion"]["ordered"][:: len(target["deletion"]["ordered"]) - 1] == pytest.approx(
            [intact, removed]
        )


def test_options_pick_words_fields_and_labels(saved, page):
    def targets(model=None, **options):
        return docxeval.explain(model or saved(), page, "random", **options).pages[0]["targets"]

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


def test_the_check_tells_a_sound_explanation_from_its_reverse(saved, page, tmp_path):
    (tmp_path / "own.py").write_text(
        "from docxeval.engine.attribution import Attribution\n"
        "from docxeval.methods.perturbation import feature_ablation\n"
        "def scaled(game, factor=1.0):\n    return Attribution(factor * feature_ablation(game).sums)\n"
    )
    sound, reverse = (
        docxeval.explain(saved(), page, f"{tmp_path}/own.py:scaled", options={"factor": factor}).targets["verdict"]
        for factor in (1, -1)
    )
    assert set(sound) == {"better than random"} and set(reverse) == {"no better than random"}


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
    assert clear.pages == white.pages and len(white.pages[0]["targets"][0]["scores"]["image"]) == 4
    assert white.to_html() and docxeval.explain(saved(), words=[], boxes=[]).pages[0]["targets"] == []


def test_the_result_as_a_table_json_html_and_a_plot(saved, page, tmp_path):
    result = docxeval.explain(saved("layoutlmv3", "qa"), page, question="who <b>", also=["interactions"])
    frame, scores = result.to_frame(), result.pages[0]["targets"][0]["scores"]
    assert list(frame[frame["modality"] == "text"]["word"]) == [*page.words, "who", "<b>"]
    assert list(frame[frame["modality"] == "image"]["score"]) == scores["image"]
    assert result.save(tmp_path).read_text() == result.to_html()
    assert json.loads((tmp_path / "explanations.json").read_bytes()) == json.loads(result.to_json())
    assert docxeval.Explanation.load(tmp_path).pages == result.pages
    assert result._repr_html_().count("<") == 2
    assert {"Text", "Layout", "Image"} < {text.get_text() for text in result.plot().axes[0].texts}


def test_the_first_format_still_opens_and_a_newer_or_damaged_one_is_refused(tmp_path):
    stored = docxeval.Explanation.load(SAMPLE)
    assert list(stored.targets["label"]) == ["answer"] and len(stored.to_frame()) == 3 * 4 + 4
    assert "DocXEval.receive" in stored.to_html() and stored.plot().axes
    content, path = json.loads(SAMPLE.read_bytes()), tmp_path / "other.json"
    short = content | {"pages": [content["pages"][0] | {"words": ["one"], "boxes": [[0, 0, 1, 1]]}]}
    for changed, message in [(content | {"format": 99}, "Upgrade"), ({"format": 1}, "pages"), (short, "not a valid")]:
        path.write_text(json.dumps(changed))
        with pytest.raises(InputError, match=f"other.json.*{message}"):
            docxeval.Explanation.load(path)


def test_importing_and_asking_for_help_load_no_torch():
    code = (
        "import sys, docxeval; from docxeval.cli import app\n"
        "for name in 'explain', 'evaluate': app([name, '--help'], standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.count("Examples:") == 2
