"""`docxeval explain` on files, and the page that it writes."""

import hashlib
import json
import weakref

import pytest
from command import LINES, explain
from make_pdf import write_pdf

import docxeval
from docxeval.api import explaining
from docxeval.common.errors import InputError
from docxeval.reporting import templates


def test_a_bad_file_is_reported_and_the_others_are_finished(saved, tmp_path, caplog):
    (tmp_path / "a.pdf").write_text("not a PDF")
    good = write_pdf(tmp_path / "b.pdf", [LINES, [], LINES[:2]])
    done = explain(saved("lilt"), tmp_path, "--out", tmp_path / "why")
    assert done.exit_code == 1 and "a.pdf" in caplog.text
    content = json.loads((tmp_path / "why/explanations.json").read_bytes(), parse_constant=pytest.fail)
    assert content["format"] == 2 and [error["file"] for error in content["errors"]] == [str(tmp_path / "a.pdf")]
    assert [(page["file"], page["page"], len(page["words"])) for page in content["pages"]] == [
        (str(good), number, count) for number, count in [(1, 6), (2, 0), (3, 4)]
    ]
    html = (tmp_path / "why/index.html").read_text()
    assert hashlib.sha256(good.read_bytes()).hexdigest() in html and content["model"]["sha256"] in html
    assert "a.pdf" in html and sorted(path.name for path in (tmp_path / "why").iterdir()) == [
        "explanations.json",
        "index.html",
    ]


def test_options_reach_the_job_and_a_failed_run_keeps_the_last_result(saved, tmp_path):
    pdf, out = write_pdf(tmp_path / "b.pdf", [LINES[:1], LINES]), tmp_path / "why"
    options = "--page 2 --word Ada --word-index 0 --label CITY --log-odds --method lime --option samples=9"
    options += " --method saliency --seed 7"
    assert explain(saved(), pdf, "--out", out, *options.split(), "--also", "counterfactuals").exit_code == 0
    result, before = docxeval.Explanation.load(out), (out / "explanations.json").read_bytes()
    assert result.targets[["page", "label", "text", "method"]].to_numpy().tolist() == [
        [2, "CITY", text, method] for text in ("Invoice", "Ada") for method in ("lime", "saliency")
    ]
    assert result.settings["options"]["lime"]["samples"] == 9 and result.settings["seed"] == 7
    (window,) = result.pages[0].windows
    assert window.log_odds and list(window.sums) == ["lime", "saliency"] and "counterfactuals" in window.extras
    with pytest.raises(InputError, match="gone"):
        explain(saved(), tmp_path / "gone.pdf", "--out", out)
    with pytest.raises(InputError, match="No page has"):
        explain(saved(), pdf, "--word", "nowhere", "--out", out)
    assert (out / "explanations.json").read_bytes() == before and len(list(out.iterdir())) == 2
    assert explain(saved(), pdf, "--out", out).exit_code == 0 and len(docxeval.Explanation.load(out).pages) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("index.html", "<h1>My site</h1>"),
        ("index.html", f"{templates.GENERATOR}<title>Benchmark</title>"),
        ("explanations.json", '{"format": 1, "pages": []}'),
    ],
)
def test_a_file_that_is_not_ours_is_never_overwritten(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=name):
        explain("unused", "unused.pdf", "--out", tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        explain("unused", "unused.pdf", "--out", tmp_path / name / "why")
    assert (tmp_path / name).read_text() == text


def test_finished_pages_are_not_kept_in_memory(saved, tmp_path, monkeypatch):
    alive, counts, scan_of = weakref.WeakValueDictionary(), [], explaining.scan_of

    def watch(document):
        alive[document.id] = document.image
        counts.append(len(alive))
        return scan_of(document)

    monkeypatch.setattr(explaining, "scan_of", watch)
    explain(saved(), write_pdf(tmp_path / "long.pdf", [LINES] * 8), "--method", "random", "--out", tmp_path / "why")
    assert len(counts) == 8 and max(counts) <= 2
