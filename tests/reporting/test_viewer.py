"""The viewer in a browser, on made-up scores. tests/api/test_browser.py has it on what models give."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
import synthetic
from browsing import show, strongest, visit, word
from playwright.sync_api import expect

from docxeval.common import files
from docxeval.recorded.page import NO_WORD, Check, Groups, Target, Verdict
from docxeval.reporting import gallery
from docxeval.reporting.site import combine

MARKUP = "</script><b>bold</b>&amp;\u2028"
HOLDS = Check(Verdict.HOLDS, "It beat them all.", [3, 5, 6, 8], [1], 2.0, [0.1, -0.2], 6.0, 2.0)


def caused(check=HOLDS, noise=0.05, **options):
    """Word 0 is the field. Words 3 and 5 and a patch support it, word 6 is noise, and word 9 opposes it."""
    page = synthetic.page(**{"targets": [[0]], "methods": ["lime"]} | options)
    page.sums["lime"][:] = 0
    page.sums["lime"][0, [0, 3, 43, 5, 6, 9, 61]] = 6, 0.6, 0.4, 0.5, 0.04, -0.7, 0.5
    count = len(page.targets)
    targets = [Target("TOTAL", target.words, 0.9993, 0.1) for target in page.targets]
    page = replace(page, targets=targets, checks={"lime": [check] * count}, noise={"lime": np.full(count, noise)})
    return replace(page, log_odds=True, descending={}, ascending={}, shuffled=None)


def test_packing_keeps_small_scores_beside_large_ones():
    rows = np.array([[1, -1e-4, 0], [0, 0, 0], [-3e-9, 1e-9, np.nan]])
    assert gallery.unpack(gallery.pack(rows)) == pytest.approx(np.nan_to_num(rows), rel=0.005, abs=0)


def test_a_gallery_keeps_the_checks_and_the_noise_of_its_targets():
    page, fails = caused(targets=[[0], [1], [2]]), replace(HOLDS, verdict=Verdict.FAILS)
    page = replace(page, checks={"lime": [HOLDS, HOLDS, fails]}, noise={"lime": np.array([0.1, 0.2, 0.3])})
    again = gallery.from_json(json.loads(json.dumps(gallery.to_json(page, [0, 2]))))
    assert (again.targets, again.checks) == (page.targets[::2], {"lime": [HOLDS, fails]})
    np.testing.assert_equal([again.noise["lime"], vars(again.groups)], [[0.1, 0.3], vars(page.groups)])


def test_a_click_shows_that_words_scores_on_its_box(tab, tmp_path):
    page = synthetic.page(methods=["occlusion"])
    page.sums["occlusion"][7] = 0
    page.sums["occlusion"][7, [3, 23, 45, 61]] = 0.5, 0.25, -0.12, 0.1  # word 3 twice, word 5, patch 1
    show(tab, tmp_path, page)
    word(tab, 7).click()
    expect(tab.locator(".headline")).to_contain_text("KIND1 (first word) for “word7”")
    assert strongest(tab) == [("word3", 0.75), ("word5", -0.12), ("pixels near “word5”", 0.1)]
    expect(word(tab, 3)).to_have_css("fill", "rgb(224, 98, 13)")
    expect(word(tab, 5)).to_have_css("fill", "rgb(20, 120, 184)")
    assert word(tab, 5).evaluate("shape => +shape.style.fillOpacity") == pytest.approx(0.32, abs=0.001)
    word(tab, 3).hover()
    expect(tab.locator(".tip")).to_contain_text("reading order0.250")
    paper, box = tab.locator(".paper img").bounding_box(), word(tab, 12).bounding_box()
    place = [1000 * (box[at] - paper[at]) / paper[size] for at, size in [("x", "width"), ("y", "height")]]
    assert place == pytest.approx(page.boxes[12][:2], abs=2)
    assert paper["width"] / paper["height"] == pytest.approx(0.75, abs=0.01)
    tab.select_option("[name=modality]", "position")
    assert strongest(tab) == [("word3", 0.25)]


@pytest.mark.parametrize(
    ("check", "causes", "verdict"),
    [
        (
            HOLDS,
            "About 75% of the support comes from the field’s own words, and 25% from the rest of the page. What else "
            "made the model choose it: “word3”, “word5” and the pixels near “word5”. Of that support, about 55% comes "
            "from the text, 25% from the pixels and 20% from the box.",
            "✓ The explanation holds",
        ),
        (
            replace(HOLDS, verdict=Verdict.FAILS, own_drop=-1.0),
            "Nearly all of the support comes from outside the field’s own words. Elsewhere on the page, the method "
            "points to “word3”, “word5” and the pixels near “word5”, but the check does not bear that out.",
            "✗ The explanation does not hold",
        ),
        (
            replace(HOLDS, verdict=Verdict.SELF_CONTAINED, context_drop=0.2, drop=0.1),
            "Nearly all of the support comes from the field’s own words.",
            "● Nothing outside the field matters",
        ),
    ],
)
def test_the_headline_names_the_causes_and_has_the_verdict_beside_it(tab, tmp_path, check, causes, verdict):
    show(tab, tmp_path, caused(check))
    expect(tab.locator(".prediction")).to_have_text(
        "The model predicts TOTAL for “word0”, with a probability of 99.93%."
    )
    expect(tab.locator(".causes")).to_have_text(causes)
    expect(tab.locator(".headline .check")).to_contain_text(verdict + check.reason)
    expect(tab.locator("[name=target] option")).to_have_text(f"{verdict[0]} TOTAL: “word0” – {check.verdict}")


def test_a_few_words_that_do_more_than_the_whole_rest_of_the_page_count_in_its_share(tab, tmp_path):
    show(tab, tmp_path, caused(replace(HOLDS, own_drop=3.0, context_drop=-0.5)))
    expect(tab.locator(".causes")).to_contain_text("About 60% of the support comes from the field’s own words")
    expect(tab.locator(".figures")).to_contain_text(
        "raises them by 0.5. Removing only the strongest of the rest lowers"
    )


def test_scores_within_noise_are_neither_coloured_nor_listed_nor_named(tab, tmp_path):
    show(tab, tmp_path, caused(noise=0.5))
    assert strongest(tab) == [("word0", 6), ("word3", 1), ("word9", -0.7)]
    assert [word(tab, i).evaluate("shape => shape.style.fillOpacity > 0") for i in (3, 5, 6)] == [True, False, False]
    expect(tab.locator(".causes b")).to_have_text(["“word3”"])
    expect(tab.locator(".legend")).to_contain_text("within ±0.50 may be noise")
    word(tab, 5).hover()
    expect(tab.locator(".tip")).to_contain_text("too small to tell from noise")


def test_equal_fields_are_told_apart_and_notes_are_shown(tab, tmp_path):
    page = caused(targets=[[12], [2], [4]], text=["Total"] * 4 + ["Sum"] + ["Total"] * 15)
    show(tab, tmp_path, page, hidden_words=3, notes=["Its best candidate is explained."])
    titles = ["“Total” (2 of 2)", "“Total” (1 of 2)", "“Sum”"]
    expect(tab.locator("[name=target] option")).to_have_text([f"✓ TOTAL: {title} – holds" for title in titles])
    expect(tab.locator(".prediction")).to_contain_text("“Total” (2 of 2)")
    expect(tab.locator(".notes li")).to_contain_text(["best candidate", "Left out 3 words"])


@pytest.mark.parametrize(
    ("target", "said"),
    [
        (Target("answer", [1, 2], 0.5, 0), "answers “word1 word2”, with a probability of 50%."),
        (Target("no answer", [], 0.99, 0), "finds no answer, with a probability of 99.0%."),
        (
            Target("end", [2], 1, 0, correct=False),
            "the answer ends at “word2”, with a probability of over 99.99%. That",
        ),
        (Target("answer", [1], 0.1, 0, predicted="no answer"), "finds no answer. What is explained here is “word1”"),
        (Target("answer", [1], 0.1, 0, predicted="Oslo"), "answers “Oslo”. What is explained here is “word1”, which"),
    ],
)
def test_an_answer_is_put_in_a_true_sentence(tab, tmp_path, target, said):
    show(tab, tmp_path, replace(synthetic.page(targets=[[0]], question=["Who?"], methods=["lime"]), targets=[target]))
    expect(tab.locator(".prediction")).to_contain_text("Asked “Who?”, the model")
    expect(tab.locator(".prediction")).to_contain_text(said)


def test_regions_of_any_kind_are_drawn_in_their_own_boxes(tab, tmp_path):
    boxes, none = np.array([[0, 900, 100, 1000], [450, 440, 555.5, 520]]), np.full(2, NO_WORD)
    groups = Groups(np.array(["region"] * 2), np.array([40, 7]), np.ones(2, int), none, boxes)
    page = replace(caused(Check(Verdict.HOLDS, "", [], [40], 1, [0]), targets=[[]]), groups=groups)
    show(tab, tmp_path, replace(page, sums={"lime": np.array([[2, -1.0]])}), unseen=list(range(20)))
    expect(tab.locator(".causes")).to_have_text("What made the model choose it: the pixels at the bottom left.")
    assert strongest(tab) == [("pixels at the bottom left", 2), ("pixels at the centre", -1)]
    assert tab.locator("[data-region]").evaluate_all("all => all.map((box) => box.width.baseVal.value)") == [105.5, 100]
    expect(tab.locator(".unseen, .elsewhere")).to_have_count(0)


def test_the_keyboard_moves_and_a_link_restores_the_view(tab, tmp_path):
    show(tab, tmp_path, synthetic.page(methods=["occlusion", "lime", "saliency"]))
    expect(tab.locator(".legend h4")).to_contain_text(["Occlusion", "LIME"])
    tab.select_option("[name=other]", "saliency")
    tab.locator(".pane").first.focus()
    for key in "ArrowRight", "ArrowRight", "ArrowDown", "ArrowLeft", "m", "l":
        tab.keyboard.press(key)
    tab.wait_for_function("location.hash.includes('modality=words')")
    before = tab.inner_text(".columns")
    visit(tab, tab.url)
    expect(tab.locator(".legend h4")).to_contain_text(["LIME", "Saliency"])
    assert tab.inner_text(".columns") == before and "for “word11”" in before and tab.locator("polyline").count() == 6


def test_arrow_keys_bring_the_field_into_view_and_the_page_can_be_magnified(tab, tmp_path):
    tab.set_viewport_size({"width": 1280, "height": 600})
    show(tab, tmp_path, synthetic.page(words=200, targets=[[0], [199]], methods=["lime"]))
    field, width = tab.locator(".chosen rect"), tab.locator(".paper").bounding_box()["width"]
    tab.locator(".pane").focus()
    for key in "ArrowDown", "+", "+", "+", "ArrowUp", "ArrowRight":
        tab.keyboard.press(key)
        expect(field).to_be_in_viewport(ratio=0.99)
    expect(tab.get_by_label("Zoom")).to_have_value("300")
    assert tab.locator(".paper").bounding_box()["width"] == pytest.approx(3 * width, rel=0.03)


def test_every_score_can_be_reached_by_keyboard(tab, tmp_path):
    page = synthetic.page(targets=[[0]], methods=["lime"], side=0)
    totals = page.sums["lime"][0].reshape(3, 20).sum(0)
    show(tab, tmp_path, page)
    tab.get_by_role("button", name="Print").focus()
    reached = []
    while len(reached) < 20:
        tab.keyboard.press("Tab")
        if tab.locator("summary:focus").count():
            tab.keyboard.press("Enter")
            expect(tab.locator(".strongest li")).to_have_count(20)
        else:
            reached.append(tab.inner_text(".strongest :focus .name"))
            expect(tab.locator(".tip")).to_contain_text(f"{reached[-1]}text")
            expect(tab.locator(".pointed rect")).to_have_count(1)
    assert sorted(reached) == sorted(page.words) and reached[0] == page.words[np.abs(totals).argmax()]


def test_nothing_overflows_or_collapses_at_390_px_with_a_long_path(tab, tmp_path):
    tab.set_viewport_size({"width": 390, "height": 800})
    path = "/".join(["a-rather-long-folder-name"] * 8 + ["x" * 80 + ".pdf"])
    show(tab, tmp_path, caused(text=["W" * 70] * 20), file=path)
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    for part in tab.locator(".record div", has_text=path).all():
        assert part.bounding_box()["width"] > 300 and part.bounding_box()["height"] < 200
    assert tab.locator(".record div", has_text=path).count() == 2


def test_a_documents_words_stay_text_in_every_window(tab, tmp_path):
    options = {"text": [MARKUP] * 20, "question": ["what", MARKUP], "methods": ["lime"]}
    first = synthetic.page(targets=[[0, 1, 2]], seen=range(12), **options)
    second = synthetic.page(targets=[[15], [15]], seen=range(8, 20), **options)
    second = replace(second, descending={}, ascending={}, shuffled=None)
    show(tab, tmp_path, first, second, scan=False, file=MARKUP, notes=[MARKUP])
    expect(tab.locator(".chosen rect")).to_have_count(3)
    expect(tab.locator(".question span")).to_have_text(["what", MARKUP])
    expect(tab.locator(".curve")).to_have_count(1)
    for index in 1, 2:
        word(tab, 15).click()
        assert tab.locator("[name=target]").evaluate("select => select.selectedIndex") == index
    expect(tab.locator(".curve")).to_have_count(0)
    assert "bold" not in tab.locator("b").all_text_contents()


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_one_printed_sheet_has_the_summary_the_legend_and_the_record(tab, tmp_path, paper):
    show(tab, tmp_path, caused(), hidden_words=2)
    tab.select_option("[name=zoom]", "300")
    (sheet,) = pypdfium2.PdfDocument(tab.pdf(format=paper))
    text = " ".join(sheet.get_textpage().get_text_range().split())
    wanted = [
        "a.pdf, page 1",
        "own words",
        "The explanation holds",
        "opposes",
        "How to read this",
        "0" * 64,
        "Left out",
    ]
    assert [each for each in wanted if each not in text] == [] and "Zoom" not in text


def test_a_gallery_of_the_first_format_is_shown_as_not_checked(tab, tmp_path):
    setting = Path(__file__).parents[1] / "stages/format_1/setting"
    stored = files.read_json(setting / "gallery/00.json")
    visit(tab, combine([setting], tmp_path, {"bootstrap_samples": 10}))
    tab.select_option("[name=target]", "O-9")
    expect(tab.locator(".prediction")).to_contain_text(
        f"no field for “{stored['words'][9]}”, with a probability of 28%"
    )
    expect(tab.locator(".check")).to_contain_text("was not checked")
    totals = gallery.unpack(stored["windows"][0]["sums"]["saliency"])[0].reshape(2, -1).sum(0)
    assert strongest(tab)[0] == (stored["words"][totals.argmax()], pytest.approx(totals.max(), rel=0.005))
