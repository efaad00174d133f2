import csv
import io
import re
import shutil
from dataclasses import replace
from itertools import combinations
from unittest.mock import Mock
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import synthetic
from playwright.sync_api import expect
from typer.testing import CliRunner

from docxeval.analysis.study import Study, without_quotes
from docxeval.analysis.tables import analyse
from docxeval.cli import app
from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.reporting import rank_plots, site
from docxeval.reporting.contents import RECORD, pages_in, remove_page
from docxeval.reporting.exhibits import Cell, Exhibit, Shelf, csv_text, latex_text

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


def click_through(tab, path, every_document):
    tab.goto(path.as_uri())
    tab.wait_for_selector(".paper")
    for link in tab.evaluate("[...document.querySelectorAll('[href], [src]')].map(e => e.href || e.src)"):
        address = urlsplit(link)
        if address.scheme != "data":
            assert address.scheme == "file" and type(path)(unquote(address.path)).stat().st_size, link
            assert not address.fragment or tab.locator(f"#{address.fragment}").count(), link
    tab.evaluate("Promise.all([...document.images].map(image => Object.assign(image, {loading: 'eager'}).decode()))")
    keys = tab.locator("[name=document] option").evaluate_all("options => options.map(option => option.value)")
    for key in keys if every_document else keys[-1:]:
        tab.select_option("[name=document]", key)
        expect(tab.locator("#viewer")).to_have_attribute("data-showing", key)
        expect(tab.locator(".headline")).to_contain_text("The model predicts")
    tab.set_viewport_size({"width": 400, "height": 800})
    widths = tab.evaluate("""() => {
      document.querySelectorAll("details").forEach((fold) => (fold.open = true));
      const buttons = [...document.querySelectorAll(".choices button")];
      return buttons.map((button) => (button.click(), document.documentElement.scrollWidth));
    }""")
    assert max(widths, default=400) == 400


def test_the_synthetic_report_in_a_browser(tab, synthetic_report):
    click_through(tab, synthetic_report / "forms/index.html", False)
    click_through(tab, synthetic_report / "index.html", False)
    expect(tab.locator(".verdict")).to_have_text("Occlusion is the most faithful method here.")
    expect(tab.locator(".caution")).to_contain_text("not the paper’s experiment")
    expect(tab.locator(".caution")).to_contain_text("differ in seed")
    expect(tab.locator("img[src*=critical-difference]")).to_have_count(3)
    expect(tab.locator("#metrics")).to_contain_text("fewer than 12 settings")
    expect(tab.locator("#reliance")).to_contain_text(AWKWARD)
    expect(tab.locator("main i", has_text="$x")).to_have_count(0)


def test_the_quick_report_in_a_browser(tab, quick_run):
    for path in quick_run.glob("report/*/index.html"):
        click_through(tab, path, False)
    click_through(tab, quick_run / "report/index.html", True)
    expect(tab.locator(".caution")).to_contain_text("no evidence about real models")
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


def test_every_figure_and_table_comes_in_both_formats(synthetic_report):
    for suffix, twin in ("svg", ".pdf"), ("csv", ".tex"):
        paths = list(synthetic_report.rglob(f"*.{suffix}"))
        assert paths and all(path.with_suffix(twin).stat().st_size for path in paths)


@pytest.mark.parametrize("seed", range(4))
def test_bars_join_exactly_the_pairs_that_do_not_differ(seed):
    generator, methods = np.random.default_rng(seed), synthetic.BEST_FIRST[:7]
    ranks = pd.Series(generator.permutation(7) + 1.0, methods)
    pairs = pd.DataFrame(combinations(methods, 2), columns=["method", "other"])
    pairs["differ"] = generator.random(len(pairs)) < 0.5  # so most groups are not contiguous in rank
    bars = [
        line for line in rank_plots.critical_difference("aopc", ranks, pairs).axes[0].lines if line.get_gid() == "bar"
    ]
    assert all(bar.get_marker() == "o" for bar in bars)
    for first, second, differ in pairs.to_numpy():
        assert any({ranks[first], ranks[second]} <= set(bar.get_xdata()) for bar in bars) != differ


def few(model, **options):
    return synthetic.scores("d", model, **{"metrics": {"aopc": INFO["aopc"]}, "methods": synthetic.LEADERS} | options)


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ([few("a", methods=["lime"], documents=1)], "Only <b>LIME</b> was run"),
        ([few("a", methods=["mine", "random"], documents=1)], "<b>mine</b> is the most faithful"),
        ([few("a", gap=0, noise=0)] * 8, "cannot tell it from"),
        ([few("a").assign(value=np.nan)], "20 undefined"),
        ([few("a"), few("b"), few("c", methods=["occlusion"])], "4 methods of the paper, over 2 settings"),
        ([few("a")[:0]], "no scores to rank"),
    ],
    ids=["one method", "none of the paper's", "ties", "undefined", "missing cells", "empty"],
)
def test_degenerate_studies_give_a_sensible_page(tmp_path, tables, expected):
    text = write(tmp_path, tables, pages=[])
    assert expected in text
    assert "nan" not in text.split("<body>")[1].replace(">", " ").replace("<", " ").lower().split()


def test_words_stay_text_in_csv_latex_and_plots(tmp_path):
    text = csv_text(pd.DataFrame({"word": [AWKWARD, 'a,"b"\n', "-1+1"], "score": -1.5}))
    assert list(csv.reader(io.StringIO(text)))[1:] == [[w, "-1.5"] for w in ("'" + AWKWARD, 'a,"b"\n', "'-1+1")]
    latex = latex_text(Exhibit("", "", "", header=("a",), rows=((Cell("[5%_$x^{}\\end&#~\n"),),)))
    assert r"{[}5\%\_\$x\textasciicircum{}\{\}\textbackslash{}end\&\#\textasciitilde{}  \\" in latex
    matrix = pd.DataFrame(0.5, ["a", AWKWARD + "表"], ["a", AWKWARD + "表"])
    figure = Shelf(tmp_path).figure("f", "", "", lambda: rank_plots.agreement(matrix))
    assert AWKWARD + "表" in ElementTree.parse(tmp_path / f"{figure.path}.svg").getroot().itertext()


def test_rebuilding_without_documents_leaves_none_and_spares_other_files(tmp_path):
    page = synthetic.page(text=["zanzibar"] * 20, methods=["lime"])
    folder = synthetic.setting(tmp_path, "d", "m", table=few("m", methods=["lime"]), pages=[page])
    out = tmp_path / "out"
    site.combine([synthetic.setting(tmp_path, "old", "m", table=few("m", methods=["lime"]), pages=[page])], out, {})
    assert b"zanzibar" in b"".join(contents(out).values())
    (out / "index.html").write_text("mine")
    with pytest.raises(InputError, match="not part of a report"):
        site.combine([folder], out, {})
    (out / "index.html").rename(out / "mine.html")
    site.combine([folder], out, {}, documents=False)
    everything = b"".join(contents(out).values())
    assert b"zanzibar" not in everything and b"JFIF" not in everything
    assert (out / "mine.html").read_text() == "mine"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_report_never_deletes_what_it_did_not_make(tmp_path):
    first, second = (synthetic.setting(tmp_path, name, "m", table=few("m", methods=["lime"])) for name in "de")
    out = tmp_path / "out"
    for name in "_files/a.txt", "_files/figures/a.svg", "d/_files/viewer/a.jpg", "d/a.txt", "other/_files/a.txt":
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text("mine")
    (out / "other/index.html").write_text(site.templates.GENERATOR)  # as `docxeval explain` writes one
    mine = contents(out)
    site.combine([first], out, {})
    site.combine([second], out, {})
    assert mine.items() < contents(out).items()
    assert contents(out / "d").keys() < mine.keys()  # its page has gone with its files


def test_a_report_never_overwrites_what_it_did_not_make(tmp_path):
    folder = synthetic.setting(tmp_path, "d", "m", table=few("m", methods=["lime"]), pages=[])
    mine = tmp_path / "out/d/_files/tables/scores-m.csv"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(InputError, match=r"scores-m\.csv is not part of a report"):
        site.combine([folder], tmp_path / "out", {})
    assert mine.read_text() == "mine"


def test_a_report_without_a_record_is_known_by_its_links(tmp_path):
    out = shutil.copytree(WORKFLOW / "results/reference/report", tmp_path / "out")
    for record in list(out.rglob(RECORD)):
        record.unlink()
    (out / "funsd/_files/a.txt").write_text("mine")
    for folder in pages_in(out):
        remove_page(folder)
    assert list(contents(out)) == [out / "funsd/_files/a.txt"]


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
    folder = synthetic.setting(tmp_path, "d", "m", table=few("m", methods=["lime"]), pages=[page])
    with pytest.raises(InputError, match=re.escape(f"lacks analyses that failed: {name}.")):
        site.combine([folder], tmp_path / "out", {})
    text = (tmp_path / "out/index.html").read_text()
    assert f"<li>{name}</li>" in text and "Scores of m on d" in text
    assert "zanzibar" not in text  # an error may quote a page


def test_notes_on_unreadable_documents_are_only_counted_without_documents():
    notes = ["The test split is made up.", "a.png is left out. Cannot read\n'Salary 90,000'."]
    assert without_quotes(notes) == [notes[0], "Unreadable documents that were left out: 1."]
