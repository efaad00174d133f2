"""The audit's page, in a browser."""

import re
from dataclasses import replace

import pypdfium2
import pytest
import ruled
from browsing import visit
from playwright.sync_api import expect

import docxeval


def test_the_first_screen_has_the_findings_and_the_tables_have_the_numbers(tagged, tmp_path, tab):
    visit(tab, (result := tagged[1]).save(tmp_path))
    assert tab.locator(".findings .verdict").all_text_contents() == result.findings
    expect(tab.locator(".findings li").last).to_be_in_viewport(ratio=1)
    for table, rows in ("Outcomes", result.outcomes), ("Cues", result.cues):
        shown = tab.get_by_role("table", name=table).locator("tbody tr")
        expect(shown).to_have_count(len(rows))
        for line, row in zip(shown.all(), rows.to_dict("records"), strict=True):
            expected = f"{row['share']:.0%} {row['count']} of {row['of']} ({100 * row['low']:.0f}–{row['high']:.0%})"
            expect(line.locator(".share").first).to_have_text(expected)
    tab.get_by_role("link", name="Details").first.click()
    expect(tab.locator(f"#{result.content['findings'][0]['topic']} h2")).to_be_in_viewport()


def test_every_example_opens_its_prediction_and_back_returns(tagged, tmp_path, tab):
    visit(tab, tagged[1].save(tmp_path))
    links = tab.eval_on_selector_all('a[href^="#viewer?"]', "links => links.map(link => link.hash)")
    known = "link => DocXEval.pages.get(link.get('document')).targets.some(({ key }) => key === link.get('target'))"
    assert len(links) > 10 and tab.evaluate(
        f"links => links.map(l => new URLSearchParams(l.slice(8))).every({known})", links
    )

    example = tab.get_by_role("table", name="Cues").locator("tr", has_text="“ref”").get_by_role("link").first
    example.click()
    expect(tab.locator("#viewer .causes")).to_contain_text("“ref”")
    expect(tab.locator("#viewer .prediction")).to_be_in_viewport()
    tab.go_back()
    expect(example).to_be_in_viewport()

    for summary in tab.locator("#mistakes summary").all():
        summary.click()
    for name, sentence in ("See why", "That is wrong."), ("See why not", "What is explained here"):
        tab.get_by_role("link", name=name, exact=True).first.click()
        expect(tab.locator("#viewer .prediction")).to_contain_text(sentence)


def test_nothing_is_cut_off_on_a_phone_or_on_paper(compared, tmp_path, tab):
    tab.set_viewport_size({"width": 360, "height": 740})
    visit(tab, compared.save(tmp_path))
    for summary in tab.locator("summary:not(#viewer *)").all():
        summary.click()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert tab.eval_on_selector_all(".fitted", "boxes => boxes.every(box => box.scrollWidth <= box.clientWidth + 1)")
    expect(tab.locator("#versions .badge.agrees").first).to_have_text("lower")

    visit(tab, tmp_path / "index.html")
    sheets = [sheet.get_textpage().get_text_range() for sheet in pypdfium2.PdfDocument(tab.pdf(format="A4"))]
    first, whole = (re.sub(r"\W", "", text) for text in (sheets[0], "".join(sheets)))
    assert all(re.sub(r"\W", "", finding) in first for finding in compared.findings)
    assert "Whatwillbreakit" in whole and "Themodelgivesitaprobability" in whole and "Howtoreadthis" not in whole


@pytest.mark.parametrize("documents", [True, False])
def test_a_pages_words_stay_text_or_stay_away(tmp_path, tab, documents):
    word = "<img/src=x></script>"

    def swapped(pages, old, new):
        return [replace(page, words=[new if each == old else each for each in page.words]) for page in pages]

    pages = [replace(page, id=f"<b>{page.id}&") for page in swapped(ruled.pages(), "pending", word)]
    result = docxeval.audit(lambda own: ruled.careless(swapped(own, word, "pending")), pages, documents=documents)
    tab.goto(result.save(tmp_path).as_uri())
    assert (word in tab.locator("#cues").inner_text()) == documents == bool(tab.locator("#viewer").count())
    if documents:
        tab.locator("#cues tr", has_text=word).get_by_role("link").first.click()
        expect(tab.locator("#viewer .causes")).to_contain_text(word)
