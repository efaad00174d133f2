"""What will break a model, and the edits behind it."""

from dataclasses import replace
from types import SimpleNamespace

import needs
import numpy as np
import pytest
import ruled
import tiny

import docxeval
from docxeval.auditing import trials
from docxeval.auditing.changes import PAGE_CHANGES, WORD_CHANGES, reread, slipped
from docxeval.auditing.draft import Draft
from docxeval.auditing.predictions import Prediction
from docxeval.auditing.scene import Scene, Sheet
from docxeval.common.errors import InputError
from docxeval.documents import ocr
from docxeval.documents.planted import NONE


def scene_of(page, predict=None):
    subject = SimpleNamespace(explainer=SimpleNamespace(seed=0), reads_image=False, predict=predict)
    return Scene(subject, Sheet({"sha256": page.id, "page": 1}, page), predict(page) if predict else [])


@pytest.mark.parametrize("name", WORD_CHANGES)
def test_a_slip_happens_at_about_its_rate_and_every_word_knows_its_source(name):
    change, touched, total = WORD_CHANGES[name], 0, 0
    for page in tiny.documents("ser", 150):
        scene = scene_of(page)
        slips = change.draw(scene.draft, scene.random())
        words = slipped(scene.draft, slips).words
        sources = list(dict.fromkeys(source for word in words for source in word.sources))
        assert sources == [i for i in range(len(page.words)) if name != "dropped words" or {i: []} not in slips]
        if name in ("split words", "merged words", "letter case"):
            assert "".join(word.text for word in words).lower() == "".join(page.words).lower()
        touched, total = touched + len(slips), total + len(page.words)
    assert 0.45 * change.rate < touched / total < 1.3 * change.rate


@pytest.mark.parametrize("name", PAGE_CHANGES)
def test_boxes_follow_their_ink(name):
    scene = scene_of(tiny.documents("ser")[0])
    edited = PAGE_CHANGES[name].edit(scene).document(scene.page, scene.picture)
    ink = np.asarray(edited.image.convert("L")) < 128
    left = ink.copy()
    for box in edited.boxes:
        x0, y0, x1, y1 = np.add(np.multiply(box, 0.42).round(), [-2, -2, 3, 3]).clip(0).astype(int)
        assert ink[y0:y1, x0:x1].any() or name == "added header"
        left[y0:y1, x0:x1] = False
    assert not left[17:].any() and edited.tags is None


def test_a_field_is_followed_through_an_edit_of_its_own_words_and_of_those_before_it():
    page = tiny.documents("ser")[0]
    start = page.tags.index("B-NAME")
    (left, top, _, bottom), right = page.boxes[start], page.boxes[start + 1][2]

    def by_place(document):
        inside = [i for i, box in enumerate(document.boxes) if left <= box[0] < right and top - 9 <= box[1] < bottom]
        return [Prediction.on(document, "NAME", inside)] if inside else []

    scene = scene_of(page, by_place)
    split = WORD_CHANGES["split words"].draw(scene.draft, scene.random(), [0, start])
    assert len(split) == 2 and not scene.lost(slipped(scene.draft, split))
    assert not scene.lost(reread(scene.draft, page.words[1:], page.boxes[1:], page.segments[1:]))
    assert scene.lost(scene.draft.without({start, start + 1})) == scene.predictions
    assert scene.lost(scene.draft.moved({start: (0, 990, 10, 1000)})) == scene.predictions
    assert Draft.of(page) == scene.draft


def test_only_the_changes_that_a_rule_can_notice_break_it_and_its_word_is_to_blame():
    table = docxeval.audit(ruled.exact, ruled.pages(120), sample=120).fragility
    broken = table[table["count"] > 0]
    harmless = ("page", "header", "read by", "nothing")
    assert not broken["change"].str.contains("|".join(harmless)).any() and NONE not in set(broken["label"])
    for row in broken.itertuples():
        assert sum(each["count"] for each in row.blame if row.label in each["word"]) >= min(row.count, 1)
        assert all(row.label in each["word"] for each in row.blame)
    aimed, cased = table[table["cue"].notna()], table[table["change"] == "letter case"].query("label != @NONE")
    assert len(aimed) == 9 and (aimed["share"] == 1).all()
    assert 0.1 < cased["count"].sum() / cased["of"].sum() < 0.3


def test_a_model_that_changes_its_mind_is_called_out_first():
    rng = np.random.default_rng(0)
    pages = [replace(page, label=None) for page in ruled.pages(12)]
    result = docxeval.audit(lambda documents: [{"a": rng.random(), "b": rng.random()} for _ in documents], pages)
    assert "a second time" in result.findings[0]


def test_a_degraded_scan_goes_through_real_ocr():
    needs.program("tesseract")
    seen = []

    def spy(documents):
        seen.extend(page for page in documents if page.image.width < 420)
        return [{"a": 1.0} for _ in documents]

    docxeval.audit(spy, page := tiny.documents("cls")[0])
    (rescanned,) = seen
    assert rescanned.boxes != page.boxes and len({*rescanned.words} & {*page.words}) > len({*page.words}) / 2


def test_without_ocr_the_audit_says_what_it_left_out(monkeypatch):
    def absent(image, lang):
        raise InputError("Tesseract is not on PATH.")

    monkeypatch.setattr(trials, "recognise", absent)
    result = docxeval.audit(ruled.exact, ruled.pages(1, images=True))
    assert "degraded scan" not in set(result.fragility["change"]) and "not on PATH" in result.content["notes"][-1]


def test_an_interrupted_audit_reads_no_scan_again(tmp_path, monkeypatch):
    read, stop = [], [2]

    def recognise(image, lang):
        if len(read) == stop[0]:
            raise KeyboardInterrupt
        read.append(image.tobytes())
        return ["approved"], [(10, 10, 90, 30)], [0]

    monkeypatch.setattr(ocr, "_recognise", recognise)
    for page in ruled.pages(3, images=True):
        page.image.save(tmp_path / f"{page.id}.png")
    with pytest.raises(KeyboardInterrupt):
        docxeval.audit(ruled.exact, tmp_path, out=tmp_path / "audit")
    stop[0] = None
    assert docxeval.audit(ruled.exact, tmp_path, out=tmp_path / "audit").content["pages"]["all"] == 3
    assert len(read) == len(set(read)) == 6, "each page, and its degraded scan"
