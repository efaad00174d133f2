"""What an audit says that a model relies on, against models whose rule is known."""

from dataclasses import replace

import numpy as np
import pytest
import ruled
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

import docxeval
from docxeval.auditing import trials
from docxeval.common.seeds import generator
from docxeval.documents.planted import KINDS, NONE


@pytest.fixture(autouse=True)
def no_ocr(monkeypatch):
    monkeypatch.setattr(trials, "recognise", lambda image, lang: ([], [], []))


def first_cues(result):
    return result.cues.groupby("label").first()


def test_a_word_that_decides_is_the_only_cue_and_is_confirmed_on_other_pages():
    result = docxeval.audit(ruled.exact, ruled.pages())
    cues = result.cues
    assert sorted(cues["cue"]) == sorted(cues["label"]) == ["approved", "pending", "rejected"]
    assert (cues["share"] == 1).all() and (cues["control"] == 0).all() and (cues["drawn_share"] > 0.4).all()
    assert (cues["of"] == 6).all(), "3 of each class's 9 pages suggest it"
    assert result.mistakes.empty and result.content["pages"]["suggesting"] == 12


def test_a_share_counts_the_predictions_that_do_not_depend_on_the_cue():
    def either(documents):
        return [ruled.chances("a" if {"approved", "rejected"} & {*page.words} else "b", "ab") for page in documents]

    cues = docxeval.audit(either, ruled.pages(60)).cues.set_index("cue")
    assert sorted(cues.index) == ["approved", "rejected"] and cues["share"].sum() == pytest.approx(1)
    assert cues["share"].is_monotonic_decreasing


def test_a_word_at_a_place_is_told_from_its_text():
    def by_margin(documents):
        said = ("foot" if any(box[1] > 940 for box in page.boxes) else NONE for page in documents)
        return [ruled.chances(label, ["foot", NONE]) for label in said]

    (cue,) = docxeval.audit(by_margin, ruled.pages(kind="planted_box")).cues.itertuples()
    assert (cue.label, cue.kind, cue.cue) == ("foot", "place", "a word at the bottom middle of the page")
    assert cue.share == cue.drawn_share == 1


def test_a_stamp_is_found_wherever_it_lies():
    labels = (*KINDS["planted_stamp"].labels, NONE)

    def by_colour(documents):
        small = (np.asarray(page.image.reduce(10), int) for page in documents)
        areas = ([(page[..., i] - np.delete(page, i, -1).max(-1) > 60).sum() for i in range(3)] + [4] for page in small)
        return [dict(zip(labels, np.square(area) / np.square(area).sum(), strict=True)) for area in areas]

    pages = [replace(page, words=[], boxes=[]) for page in ruled.pages(24, "planted_stamp", images=True)]
    cues = first_cues(docxeval.audit(by_colour, pages))
    assert [cue.split()[1] for cue in cues["cue"]] == list(cues.index) == ["blue", "green", "red"]
    assert (cues["share"] == 1).all()


def test_a_model_that_any_edit_upsets_has_no_cue():
    """Every word's removal changes half of its predictions, so only the controls can tell."""
    found = tried = 0
    for seed in range(6):

        def noise(documents, seed=seed):
            drawn = (generator(seed, page.words, page.boxes).random() for page in documents)
            return [{"a": chance, "b": 1 - chance} for chance in drawn]

        result = docxeval.audit(noise, ruled.pages(45), seed=seed)
        found, tried = found + (not result.cues.empty), tried + result.content["candidates"]
    assert tried >= 12 and found <= 1


def test_a_model_that_ignores_the_page_has_nothing_to_report_unless_the_pages_are_too_few():
    def constant(documents):
        return [{"a": 0.9, "b": 0.1} for _ in documents]

    pages = [replace(page, label=None) for page in ruled.pages(12)]
    many, few = docxeval.audit(constant, pages), docxeval.audit(constant, pages[:3])
    assert many.cues.empty and (many.fragility["share"] == 0).all()
    assert many.findings[0].startswith("There is nothing to report") and "too few pages" in few.findings[0]
    hints = docxeval.audit(ruled.careless, ruled.pages(4)).findings
    assert "too few pages" in hints[0] and "wrong on 1 of 1 page" in hints[1]
    assert not many.failures("cues=10%") and "could not be measured" in few.failures("cues=10%")[0]


def test_copies_of_a_page_cannot_confirm_each_other():
    pages = [replace(page, id=f"{page.id}-{copy}") for page in ruled.pages(4) for copy in range(10)]
    result = docxeval.audit(ruled.exact, pages)
    assert result.cues.empty and result.outcomes["right"].sum() == 40 and result.fragility["of"].max() == 1


def test_a_trained_taggers_shortcut_is_its_first_cue_and_plain_transformers_agrees(shortcuts, tagger, tagged):
    (case, folder), (pages, result) = tagger, tagged
    cue = first_cues(result).loc["invoice"]
    assert shortcuts.is_planted(case, cue) and cue["where"] == "left of the value on its row"

    model, tokenizer = AutoModelForTokenClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)

    def has_invoice(words):
        with torch.no_grad():
            logits = model(**tokenizer(words, is_split_into_words=True, return_tensors="pt")).logits[0, 1:-1]
        return model.config.label2id["B-invoice"] in logits.argmax(-1)

    changed = [not has_invoice([w for w in page.words if w != "ref"]) for page in pages if has_invoice(page.words)]
    assert cue["low"] <= np.mean(changed) <= cue["high"] and cue["share"] > 0.5


def test_a_trained_model_with_a_planted_position_and_one_without(shortcuts, tmp_path):
    for name, case in {"with": ("ser", "position", "layoutlm", 1), "without": ("cls", None, "bert", 1)}.items():
        assert shortcuts.measure(shortcuts.Case(*case), tmp_path / name)["passed"]
