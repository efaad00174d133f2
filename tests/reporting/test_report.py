import csv
import io
import re
import shutil
from dataclasses import replace
from itertools import permutations
from unittest.mock import Mock
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import browsing
import numpy as np
import pandas as pd
import pytest
import synthetic
from PIL import Image
from playwright.sync_api import expect
from typer.testing import CliRunner

from docxeval.analysis.study import Study, without_quotes
from docxeval.analysis.tables import analyse
from docxeval.cli import app
from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.reporting import names, rank_plots, site
from docxeval.reporting.exhibits import Shelf, csv_text
from docxeval.reporting.tabular import Cell, latex_text

AWKWARD = "=<i>$x^$</i>&50%_\\end"
METRICS = {"aopc": INFO["aopc"], "suf": INFO["suf"], "my/own": MetricInfo("complexity", "high", AWKWARD)}


def write(root, tables, **options):
    folders = [synthetic.setting(root, "d", f"m{s}", table=table, **options) for s, table in enumerate(tables)]
    study = Study(folders)
    site.write_page(study, analyse(study, synthetic.OPTIONS), root / "report", whole=False)
    return " ".join((root / "report/index.html").read_text().split())


@pytest.fixture(scope="module")
def synthetic_report(tmp_path_factory):
    """Twelve settings from two runs, combined, and then moved as if mailed."""
    root = tmp_path_factory.mktemp("study")
    page = synthetic.page(text=[AWKWARD] * 20, targets=[[0], [1]])
    page = replace(page, targets=[replace(target, label=AWKWARD) for target in page.targets])
    for run, (dataset, task) in enumerate([("forms", "ser"), ("letters", "cls")]):
        for model in "abcdef":
            synthetic.setting(
                root / str(run), dataset, model, task, pages=[page], metrics=METRICS, values={"seed": run}
            )
    done = CliRunner().invoke(app, ["report", str(root / "0"), str(root / "1"), "--out", str(root / "out")])
    assert done.exit_code == 0, done.exception
    return shutil.move(root / "out", root / "elsewhere")


def load_figures(tab):
    """Leaving a page while one loads would count as a failed request."""
    tab.wait_for_selector("[data-showing]")
    tab.evaluate("Promise.all([...document.images].map(image => Object.assign(image, {loading: 'eager'}).decode()))")


def click_through(tab, path, every_document):
    tab.goto(path.as_uri())
    tab.wait_for_selector(".paper")
    for link in tab.evaluate("[...document.querySelectorAll('[href], [src]')].map(e => e.href || e.src)"):
        address = urlsplit(link)
        if address.scheme != "data":
            assert address.scheme == "file" and type(path)(unquote(address.path)).stat().st_size, link
            assert not address.fragment or tab.locator(f"#{address.fragment}").count(), link
    load_figures(tab)
    keys = tab.locator("[name=document] option").evaluate_all("options => options.map(option => option.value)")
    for key in keys if every_document else keys[-1:]:
        tab.select_option("[name=document]", key)
        expect(tab.locator("#viewer")).to_have_attribute("data-showing", key)
        expect(tab.locator(".headline")).to_contain_text("the model predicts", ignore_case=True)
    assert_nothing_is_cut_off(tab, 390)


def assert_nothing_is_cut_off(tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    cut = tab.evaluate("""async () => {
      for (const part of document.querySelectorAll("details, [data-tab]")) [part.open, part.hidden] = [true, false];
      for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
      return [...document.querySelectorAll("html, nav *, .fitted, .fitted :is(th, td), figure img, .choices button")]
        .filter((box) => box.scrollWidth > box.clientWidth + 1 || box.getBoundingClientRect().right > innerWidth + 1)
        .map((box) => box.outerHTML.slice(0, 150));
    }""")
    assert not cut


def test_the_synthetic_report_in_a_browser(tab, synthetic_report):
    click_through(tab, synthetic_report / "forms/index.html", False)
    click_through(tab, synthetic_report / "index.html", False)
    expect(tab.locator(".verdict")).to_have_text("Occlusion is the most faithful method here.")
    expect(tab.locator("header .caution")).to_contain_text("not the paper’s experiment")
    expect(tab.locator("header .caution")).to_contain_text("differ in seed")
    expect(tab.locator("img[src*=critical-difference]")).to_have_count(3)
    expect(tab.locator("main")).not_to_contain_text("The paper's ranking")
    expect(tab.locator("#metrics")).to_contain_text("fewer than 12 settings")
    expect(tab.locator("#reliance")).to_contain_text(AWKWARD)
    expect(tab.locator("main i", has_text="$x")).to_have_count(0)


def test_the_quick_report_in_a_browser(tab, quick_run):
    for path in quick_run.glob("report/*/index.html"):
        click_through(tab, path, False)
    click_through(tab, quick_run / "report/index.html", True)
    expect(tab.locator("header .caution")).to_contain_text("no evidence about real models")
    for section in "claims", "ranks", "metrics", "agreement", "curves", "cost", "reliance", "scores", "setup":
        expect(tab.locator(f"section#{section}")).to_be_visible()


def test_the_quick_runs_curves_end_at_its_aopc_scores(quick_run):
    scores = pd.read_parquet(quick_run / "scores.parquet").query("metric == 'aopc'")
    keys = ["dataset", "model", "method"]
    expected = scores.groupby(keys).apply(lambda own: np.average(own["value"], weights=own["weight"]))
    ends = (
        pd.read_parquet(quick_run / "analysis/study/curves.parquet")
        .query("fraction == 1 and order == 'descending'")
        .set_index(keys)["aopc"]
    )
    assert ends.to_dict() == pytest.approx(expected.to_dict(), abs=1e-6)


def test_every_figure_and_table_comes_with_its_data(synthetic_report):
    for suffix, twin in ("svg", ".pdf"), ("svg", ".csv"), ("tex", ".csv"):
        paths = list(synthetic_report.rglob(f"*.{suffix}"))
        assert paths and all(path.with_suffix(twin).stat().st_size for path in paths)
    cost = synthetic_report / "_files/figures/cost"
    assert "Mean rank on core faithfulness" in cost.with_suffix(".svg").read_text()
    assert set(pd.read_csv(cost.with_suffix(".csv"))["on"]) == {"core faithfulness"}


def drawn_as_different(path):
    """The ordered pairs of labels whose crossing no bar covers, by the SVG's own coordinates."""
    root = ElementTree.parse(path).getroot()

    def labels(kind, axis):
        for tick in (group for group in root.iterfind(".//{*}g") if group.get("id", "").startswith(kind)):
            text = tick.find(".//{*}text")
            place = text.get(axis) or re.search(r"translate\((\S+)", text.get("transform"))[1]
            yield from [] if text.text.isdigit() else [(text.text, float(place))]

    rows, columns = dict(labels("ytick", "y")), dict(labels("xtick", "x"))
    assert list(rows) == list(columns)
    bars = np.array(re.findall(r"[\d.]+", root.find(".//*[@id='bars']/{*}path").get("d")), float).reshape(-1, 4)
    owners = [min(rows, key=lambda name: abs(rows[name] - y)) for y in bars[:, 1]]
    joined = {
        (own, name) for own, bar in zip(owners, bars, strict=True) for name, x in columns.items() if bar[0] < x < bar[2]
    }
    return set(permutations(rows, 2)) - joined


def test_each_diagram_shows_exactly_the_pairs_of_its_csv(synthetic_report, tmp_path):
    site.combine([WORKFLOW / "results/reference"], tmp_path, {})
    reference = list(tmp_path.rglob("critical-difference-*.svg"))
    assert len(reference) == len(INFO)
    for path in *reference, *synthetic_report.rglob("critical-difference-*.svg"):
        pairs = pd.read_csv(path.with_suffix(".csv")).query("differ")[["method", "other"]].map(names.short).to_numpy()
        assert drawn_as_different(path) == {*map(tuple, pairs), *map(tuple, pairs[:, ::-1])}, path.name


@pytest.mark.parametrize("seed", range(3))
def test_diagrams_keep_tied_methods_apart(tmp_path, seed):
    generator, methods = np.random.default_rng(seed), [f"m{number}" for number in range(8)]
    ranks = pd.Series(generator.choice([2.0, 4.5, 7.0], 8), methods)
    pairs = pd.DataFrame([pair for pair in permutations(methods, 2) if pair[0] < pair[1]], columns=["method", "other"])
    pairs["differ"] = generator.random(len(pairs)) < 0.5  # so few groups are contiguous in rank
    figure = Shelf(tmp_path).figure("f", "", "", lambda: rank_plots.critical_difference("aopc", ranks, pairs), pairs)
    differing = pairs.query("differ")[["method", "other"]].to_numpy()
    assert drawn_as_different(tmp_path / f"{figure.path}.svg") == {
        *map(tuple, differing),
        *map(tuple, differing[:, ::-1]),
    }


def test_a_datasets_page_leads_to_the_study_and_the_other_datasets(tab, synthetic_report):
    tab.goto((synthetic_report / "forms/index.html").as_uri())
    for link, title in ("letters", "Explanations on letters"), ("The whole study", "Which explanations deserve trust?"):
        load_figures(tab)
        tab.locator("nav").get_by_role("link", name=link).click()
        expect(tab.locator("h1")).to_have_text(title)
    load_figures(tab)


def test_back_returns_to_the_same_tabs_and_place(tab, synthetic_report):
    tab.set_viewport_size({"width": 390, "height": 800})  # where tables change their height after loading
    browsing.visit(tab, synthetic_report / "index.html")
    for section, choice in ("metrics", "Entities"), ("scores", "letters"), ("scores", "c"):
        tab.locator(f"#{section}").get_by_role("button", name=choice, exact=True).click()
    tab.locator("#metrics summary:visible").click()
    tab.select_option("[name=method]", index=1)
    tab.wait_for_url(re.compile("#viewer"))
    link = tab.locator("#setup").get_by_role("link", name="SVG").first
    link.scroll_into_view_if_needed()
    shown, place, address = tab.locator("main").inner_text(), link.bounding_box()["y"], tab.url
    load_figures(tab)
    link.click()
    tab.wait_for_url("**/*.svg")
    tab.go_back()
    tab.wait_for_selector("[data-showing]")
    assert tab.locator("main").inner_text() == shown
    assert link.bounding_box()["y"] == pytest.approx(place, abs=3)
    load_figures(tab)
    browsing.visit(tab, address)
    load_figures(tab)
    assert tab.locator("main").inner_text() == shown


def test_print_shows_and_names_every_table(tab, synthetic_report):
    browsing.visit(tab, synthetic_report / "index.html")
    load_figures(tab)
    tab.emulate_media(media="print")
    tables = tab.locator(".fitted table").evaluate_all("""(tables) => tables.map((table) => {
      const title = table.closest("figure").querySelector("h4") ?? table.closest("details").firstElementChild;
      return table.checkVisibility() && title.checkVisibility() && title.textContent;
    })""")
    assert all(tables) and len(set(tables)) == len(tables)
    assert_nothing_is_cut_off(tab, 700)  # A4, less its margins


def test_the_dark_theme_is_dark_and_leaves_a_scan_as_it_is(tab, synthetic_report):
    tab.emulate_media(color_scheme="dark")
    browsing.visit(tab, synthetic_report / "index.html")
    load_figures(tab)
    for part, dark in ("#ranks p", True), ("#ranks img", True), (".pane", False):
        picture = Image.open(io.BytesIO(tab.locator(part).first.screenshot())).convert("L")
        assert (np.median(picture) < 50) == dark and np.ptp(picture) > 120, part


def test_the_tests_csv_has_what_its_caption_promises(synthetic_report):
    promises = []
    for page in synthetic_report.rglob("index.html"):
        for caption, name in re.findall(
            r'<figcaption>([^<]*)<span class="downloads"><a href="([^"]*tests-[^"]*)"', page.read_text()
        ):
            table = pd.read_csv(page.parent / name)
            assert table.notna().all(axis=None) and ("p" in table) == ("every pair" in caption), name
            promises.append("p" in table)
    assert set(promises) == {True, False}


def test_latex_tables_fit_an_a4_article_and_keep_every_cell(synthetic_report):
    for path in *synthetic_report.rglob("*.tex"), *(WORKFLOW / "results/reference/report").rglob("*.tex"):
        layouts = re.findall(r"\\begin{tabular}{@{}((?:p{\d+pt})+)@{}}", text := path.read_text())
        assert len(layouts) == text.count(r"\begin{tabular}") and r"\tabcolsep}{3pt}" in text
        assert all(sum(6 + int(width) for width in re.findall(r"\d+", layout)) - 6 <= 345 for layout in layouts), path
    cells = [[Cell(f"r{row}c{column}x") for column in range(30)] for row in range(120)]
    text = latex_text("", [f"h{column}" for column in range(30)], cells)
    assert all(text.count(cell.text) == 1 for row in cells for cell in row[1:])
    assert max(block.count("tabularnewline") for block in text.split(r"\begin{tabular}")) * 9.5 < 598


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ([synthetic.few("a", methods=["lime"], documents=1)], "Only <b>LIME</b> was run"),
        ([synthetic.few("a", methods=["mine", "random"], documents=1)], "<b>mine</b> is the most faithful"),
        ([synthetic.few("a", gap=0, noise=0)] * 8, "cannot tell it from"),
        ([synthetic.few("a").assign(value=np.nan)], "20 undefined"),
        (
            [synthetic.few("a"), synthetic.few("b"), synthetic.few("c", methods=["occlusion"])],
            "4 methods of the paper, over 2 settings",
        ),
        ([synthetic.few("a")[:0]], "no scores to rank"),
        ([synthetic.few("a", methods=["random"])], "Only <b>Random</b> was run"),
    ],
    ids=["one method", "none of the paper's", "ties", "undefined", "missing cells", "empty", "a control"],
)
def test_degenerate_studies_give_a_sensible_page(tmp_path, tables, expected):
    text = write(tmp_path, tables, pages=[])
    assert expected in text
    assert "nan" not in text.split("<body>")[1].replace(">", " ").replace("<", " ").lower().split()


def test_words_stay_text_in_csv_latex_and_plots(tmp_path):
    text = csv_text(pd.DataFrame({"word": [AWKWARD, 'a,"b"\n', "-1+1"], "score": -1.5}))
    assert list(csv.reader(io.StringIO(text)))[1:] == [[w, "-1.5"] for w in ("'" + AWKWARD, 'a,"b"\n', "'-1+1")]
    latex = latex_text("a\n\\end", ["a"], [[Cell("[5%_$x^{}\\end&#~\n")]])
    assert latex.startswith("% a \\end\n")
    assert r"{[}5\%\_\$x\textasciicircum{}\{\}\textbackslash{}end\&\#\textasciitilde{} \tabularnewline" in latex
    matrix = pd.DataFrame(0.5, ["a", AWKWARD + "表"], ["a", AWKWARD + "表"])
    figure = Shelf(tmp_path).figure("f", "", "", lambda: rank_plots.agreement(matrix), matrix)
    assert AWKWARD + "表" in ElementTree.parse(tmp_path / f"{figure.path}.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("step", "name"),
    [
        ("analysis.pages.locality", "locality (d / m)"),
        ("analysis.tables.judge", "the paper’s claims"),
        ("reporting.setting_plots.aopc_curves", "deletion curves (d)"),
    ],
)
def test_an_optional_analysis_that_fails_is_named_in_a_finished_report(tmp_path, monkeypatch, step, name):
    monkeypatch.setattr(f"docxeval.{step}", Mock(side_effect=KeyError("zanzibar")))
    page = synthetic.page(methods=["lime"])
    folder = synthetic.setting(tmp_path, "d", "m", table=synthetic.few("m", methods=["lime"]), pages=[page])
    with pytest.raises(InputError, match=re.escape(f"lacks analyses that failed: {name}.")):
        site.combine([folder], tmp_path / "out", {})
    text = (tmp_path / "out/index.html").read_text()
    assert f"<li>{name}</li>" in text and "Scores of m on d" in text
    assert "zanzibar" not in text  # an error may quote a page


def test_notes_on_unreadable_documents_are_only_counted_without_documents():
    notes = ["The test split is made up.", "a.png is left out. Cannot read\n'Salary 90,000'."]
    assert without_quotes(notes) == [notes[0], "Unreadable documents that were left out: 1."]
