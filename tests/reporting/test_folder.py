"""What a report may replace in its folder, and what it must spare."""

import re
import shutil

import pytest
import synthetic

from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW
from docxeval.reporting import site
from docxeval.reporting.contents import RECORD, pages_in, remove_page


def test_rebuilding_without_documents_leaves_none_and_spares_other_files(tmp_path):
    page = synthetic.page(text=["zanzibar"] * 20, methods=["lime"])
    folder = synthetic.setting(tmp_path, "d", "m", table=synthetic.few("m", methods=["lime"]), pages=[page])
    out = tmp_path / "out"
    site.combine(
        [synthetic.setting(tmp_path, "old", "m", table=synthetic.few("m", methods=["lime"]), pages=[page])], out, {}
    )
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
    first, second = (
        synthetic.setting(tmp_path, name, "m", table=synthetic.few("m", methods=["lime"])) for name in "de"
    )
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
    folder = synthetic.setting(tmp_path, "d", "m", table=synthetic.few("m", methods=["lime"]), pages=[])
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


def test_without_downloads_a_report_has_only_what_its_pages_show(tmp_path):
    folder = synthetic.setting(tmp_path, "d", "m", table=synthetic.few("m", methods=["lime"]), pages=[])
    page = site.combine([folder], tmp_path / "report", {}, downloads=False)
    assert {path.suffix for path in page.parent.rglob("*.*")} == {".html", ".svg", ".json"}
    links = re.findall(r'(?:href|src)="([^"#:]+)"', page.read_text())
    assert links and all((page.parent / link).exists() for link in links)
