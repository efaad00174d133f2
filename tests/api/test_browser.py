"""What `explain` writes, in a browser."""

import json
import math
import re

import numpy as np
import pypdfium2
import pytest
from browsing import strongest, visit, word
from command import LINES, explain
from make_pdf import write_pdf
from playwright.sync_api import expect

import docxeval
from docxeval.reporting.wording import percent


def test_the_strongest_scores_are_the_numbers_in_the_file_for_words_and_for_lines(saved, tmp_path, tab):
    lines = ["Invoice zyxwvut", "Name Ada Stone", "Total $80"]  # words of several tokens once weighed less
    explain(saved("lilt", "cls"), write_pdf(tmp_path / "a.pdf", [lines]), "--out", tmp_path)
    (page,) = json.loads((tmp_path / "explanations.json").read_bytes())["pages"]
    totals = np.sum(list(page["targets"][0]["scores"].values()), 0)
    visit(tab, tmp_path / "index.html")
    for level, names, scores in [("word", page["words"], totals), ("line", lines, np.add.reduceat(totals, [0, 2, 5]))]:
        tab.get_by_label("Sum by").select_option(level)
        expected = [(names[i], pytest.approx(scores[i], rel=0.006)) for i in np.argsort(-np.abs(scores))]
        assert len(listed := strongest(tab)) >= 3 and listed == expected[: len(listed)]
        expect(tab.locator(".panel", has_text="Strongest scores")).to_contain_text("These explain the log-odds.")


def test_a_folder_can_be_paged_through_with_every_page_drawn_and_faults_at_the_top(saved, tmp_path, tab):
    (folder := tmp_path / "a long way down/to the letters").mkdir(parents=True)
    (folder / "broken.pdf").write_text("not a PDF")
    write_pdf(folder / "a.pdf", [LINES, ["Thanks"], LINES, LINES])
    write_pdf(folder / "b.pdf", [LINES])
    explain(saved(), folder, "--word", "Ada", "--method", "saliency", "--out", tmp_path / "why")
    visit(tab, tmp_path / "why/index.html")
    expect(tab.locator(".faults")).to_contain_text("broken.pdf")
    assert tab.locator(".faults").bounding_box()["y"] < tab.locator(".controls").bounding_box()["y"]
    expect(tab.get_by_label("Previous page")).to_be_disabled()
    for title in ["a.pdf, page 2 of 4", "a.pdf, page 3 of 4", "a.pdf, page 4 of 4", "b.pdf, page 1 of 1"]:
        tab.get_by_label("Next page").click()
        expect(tab.locator(".place")).to_have_text(title)
        expect(tab.locator(".paper img")).to_be_visible()
        expect(tab.locator(".prediction")).to_contain_text("no prediction" if "page 2" in title else "“Ada”")
    expect(tab.get_by_label("Next page")).to_be_disabled()
    tab.get_by_label("Previous page").click()
    expect(tab.locator(".place")).to_have_text("a.pdf, page 4 of 4")
    tab.locator(".pane").focus()
    for number in 3, 2, 1:
        tab.keyboard.press("p")
        expect(tab.locator(".place")).to_have_text(f"a.pdf, page {number} of 4")


def test_another_label_in_log_odds_gets_true_sentences_with_units(saved, page, tmp_path, tab):
    model = saved(task="cls")
    predicted = docxeval.explain(model, page, "random").targets["label"][0]
    other = next(label for label in ("receipt", "quote") if label != predicted)
    result = docxeval.explain(model, page, "feature_ablation", label=other, log_odds=True)
    chance = result.targets["probability"][0]
    visit(tab, result.save(tmp_path))
    expect(tab.locator(".prediction")).to_have_text(
        f"The model predicts {predicted}. What is explained here is {other}, "
        f"which it gives a probability of {percent(chance)}."
    )
    odds = re.search(r"the log-odds go from (\S+) to", tab.inner_text(".figures"))[1].replace("−", "-")
    assert float(odds) == pytest.approx(math.log(chance / (1 - chance)), rel=0.05)
    expect(tab.locator(".check")).to_contain_text("lowers the log-odds by")
    expect(tab.locator(".legend")).to_contain_text("explaining the log-odds")
    assert "made the model choose" not in tab.inner_text(".headline")


@pytest.mark.parametrize(
    ("task", "said", "unsaid"),
    [("ser", "read in another window", "not seen"), ("cls", "not seen by the model", "another window")],
)
def test_words_of_another_window_are_not_called_unseen(saved, long_page, tmp_path, tab, task, said, unsaid):
    visit(tab, docxeval.explain(saved(task=task, window=32), long_page, "saliency").save(tmp_path))
    word(tab, len(long_page.words) - 1).hover()
    expect(tab.locator(".tip")).to_contain_text(said)
    assert said in tab.inner_text(".legend") and unsaid not in tab.inner_text("#viewer")


def test_two_methods_with_every_finding_stay_readable_and_free_of_jargon(saved, page, tmp_path, tab):
    also = ["interactions", "counterfactuals"]
    result = docxeval.explain(saved("layoutlmv3"), page, ["cause_search", "saliency"], word=[0, 4], also=also)
    visit(tab, result.save(tmp_path))
    expect(tab.locator(".legend h4")).to_contain_text(["Cause search", "Saliency"])
    expect(tab.locator("table.interactions")).to_have_count(2)  # with that of the attention bias
    for width in 1280, 800, 390:
        tab.set_viewport_size({"width": width, "height": 900})
        cells = tab.locator(".interactions td")
        assert cells.count() > 40 and cells.evaluate_all("all => all.every((c) => c.scrollWidth <= c.clientWidth)")
        assert tab.evaluate("document.documentElement.scrollWidth") == width
    assert not re.findall(
        r"group|modalit|\b[BI]-[A-Z]|\bO\b|[{}\[\]_]|None", tab.inner_text("main").replace(str(saved("layoutlmv3")), "")
    )
    tab.get_by_label("Compare with").select_option("")
    assert len(pypdfium2.PdfDocument(tab.pdf(format="Letter"))) == 1


def test_a_link_outlasts_a_new_file_and_says_when_its_page_is_gone(saved, tmp_path, tab):
    (folder := tmp_path / "in").mkdir()
    command = [saved(), folder, "--method", "saliency", "--out", tmp_path, "--word", "Total", "--word", "Stone"]
    write_pdf(folder / "m.pdf", [LINES[2:], LINES])
    explain(*command)
    visit(tab, tmp_path / "index.html")
    tab.get_by_label("Next page").click()
    expect(tab.locator("[name=target] option")).to_have_count(2)
    tab.select_option("[name=target]", index=1)
    tab.wait_for_function("/target=[^&]*-4&/.test(location.hash)")
    link, headline = tab.url, tab.inner_text(".headline")
    write_pdf(folder / "a.pdf", [LINES[::-1]] * 2)
    explain(*command, "--word", "Name")
    visit(tab, link)
    expect(tab.locator(".place")).to_have_text("m.pdf, page 2 of 2")
    assert tab.inner_text(".prediction") in headline and not tab.inner_text(".notes")
    (folder / "m.pdf").unlink()
    explain(*command)
    visit(tab, link)
    expect(tab.locator(".notes")).to_contain_text("no longer here")


def test_a_result_that_was_loaded_and_saved_still_shows_its_images(saved, tmp_path, tab):
    explain(saved(), write_pdf(tmp_path / "a.pdf", [LINES]), "--method", "saliency", "--out", tmp_path)
    visit(tab, docxeval.Explanation.load(tmp_path).save(tmp_path))
    assert tab.locator(".paper img").evaluate("image => image.naturalWidth") > 600


def test_the_notebook_view_throws_no_error(saved, page, tmp_path, tab):
    view = docxeval.explain(saved(), page, "saliency", word=[0, 1])._repr_html_()
    (tmp_path / "notebook.html").write_text(view, encoding="utf-8")
    tab.goto((tmp_path / "notebook.html").as_uri())
    frame = tab.frame_locator("iframe")
    frame.locator('[data-word="1"]').click()
    expect(frame.locator(".prediction")).to_contain_text(page.words[1])
    expect(frame.get_by_role("button", name="Print")).to_be_hidden()
    tab.wait_for_timeout(300)  # the address would change after a delay, and `tab` fails on any error
