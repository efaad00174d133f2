from dataclasses import replace

import numpy as np
import pytest
from analysis_ import synthetic
from playwright.sync_api import expect

from docxeval.reporting import viewer

MARKUP = "</script><b>bold</b>&amp;\u2028"


def show(tab, folder, windows, inline=False, scan=True):
    first = windows[0] if isinstance(windows, list) else windows
    viewer.write_data(folder / "a #1.js", windows, synthetic.scan(first) if scan else None)
    entries = [viewer.Entry(MARKUP, MARKUP, "a #1.js")]
    viewer.write_viewer(folder / "index.html", entries, MARKUP, {"File": MARKUP}, folder if inline else None)
    if inline:
        (folder / "a #1.js").unlink()
    tab.goto((folder / "index.html").as_uri())
    tab.wait_for_selector(".paper")


def word(tab, index):
    return tab.locator(f'[data-word="{index}"]').first


def test_packing_keeps_small_scores_beside_large_ones():
    rows = np.array([[1, -1e-4, 0], [0, 0, 0], [-3e-9, 1e-9, np.nan]])
    assert viewer.unpack(viewer.pack(rows)) == pytest.approx(np.nan_to_num(rows), rel=0.005, abs=0)


def test_a_click_shows_that_words_scores_on_its_box(tab, tmp_path):
    page = synthetic.page(methods=["occlusion", "lime"])
    page.sums["occlusion"][7] = 0
    page.sums["occlusion"][7, [3, 23, 45, 61]] = 0.5, 0.25, -0.12, 1.6  # word 3 twice, word 5, patch 1
    show(tab, tmp_path, page)
    word(tab, 7).click()
    expect(tab.locator(".headline")).to_contain_text("B-KIND1 for “word7”")
    assert tab.locator(".strongest li").all_text_contents() == ["word30.750", "word5−0.120", "patch 1, 20.100"]
    expect(word(tab, 3)).to_have_css("fill", "rgb(224, 98, 13)")
    expect(word(tab, 5)).to_have_css("fill", "rgb(20, 120, 184)")
    assert word(tab, 5).evaluate("shape => +shape.style.fillOpacity") == pytest.approx(0.32, abs=0.001)
    word(tab, 3).hover()
    expect(tab.locator(".tip")).to_contain_text("position0.2500.250")
    paper, box = tab.locator(".paper img").bounding_box(), word(tab, 12).bounding_box()
    place = [1000 * (box[at] - paper[at]) / paper[size] for at, size in [("x", "width"), ("y", "height")]]
    assert place == pytest.approx(page.boxes[12][:2], abs=2)
    assert paper["width"] / paper["height"] == pytest.approx(0.75, abs=0.01)
    tab.select_option("[name=modality]", "position")
    assert tab.locator(".strongest li").all_text_contents() == ["word30.250"]


def test_the_keyboard_moves_and_a_link_restores_the_view(tab, tmp_path):
    show(tab, tmp_path, synthetic.page(methods=["occlusion", "lime", "saliency"]))
    tab.select_option("[name=other]", "saliency")
    tab.locator(".paper").first.focus()
    for key in "ArrowRight", "ArrowRight", "ArrowDown", "ArrowLeft", "m", "l":
        tab.keyboard.press(key)
    expect(tab.locator(".headline")).to_contain_text("word11")
    tab.wait_for_function("location.hash.includes('modality=words')")
    before, link = tab.locator("#viewer .columns").inner_html(), tab.url
    tab.goto("about:blank")
    tab.goto(link)
    expect(tab.locator(".sheet h4")).to_have_text(["LIME", "Saliency"])
    expect(tab.locator(".headline")).to_contain_text("word11")
    assert tab.locator("#viewer .columns").inner_html().count("<polyline") == before.count("<polyline") == 6
    expect(tab.locator("[name=modality]")).to_have_value("words")


def test_fields_windows_questions_and_missing_curves_in_one_file(tab, tmp_path):
    options = {"text": [MARKUP] * 20, "question": ["what", MARKUP], "methods": ["lime"]}
    first = synthetic.page(targets=[[0, 1, 2]], seen=range(12), **options)
    second = synthetic.page(targets=[[15], [15]], seen=range(8, 20), **options)
    show(tab, tmp_path, [first, replace(second, descending={}, ascending={}, shuffled=None)], inline=True, scan=False)
    expect(tab.locator(".chosen rect")).to_have_count(3)
    expect(tab.locator(".unseen")).to_have_count(8)
    expect(tab.locator(".question span")).to_have_text(["what", MARKUP])
    expect(tab.locator(".curve")).to_have_count(1)
    for label in "B-KIND0", "B-KIND1":
        word(tab, 15).click()
        expect(tab.locator(".headline b")).to_have_text(label)
    word(tab, 0).hover()
    expect(tab.locator(".tip")).to_contain_text("Not seen")
    expect(tab.locator(".curve")).to_have_count(0)
    assert "bold" not in tab.locator("b").all_text_contents()


def test_switching_target_on_400_words_takes_under_100_ms(tab, tmp_path):
    show(tab, tmp_path, synthetic.page(words=400, side=14, methods=["occlusion"]))
    assert min(tab.evaluate(synthetic.SWITCH_TIMES)) < 100  # the least, since other work may share the machine
