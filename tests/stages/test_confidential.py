"""What a run with `report.show_documents: false` leaves under report/."""

import shutil
from pathlib import Path

from workflow_run import DATASET, MODEL

from docxeval.common.files import read_json
from docxeval.reporting.contents import RECORD

ROOT = Path("results/quick")


def shown(words):
    """The files that hold a picture or one of the words."""
    marks = [b"JFIF", b"<image", b"/Subtype /Image", *(word.encode() for word in words)]
    files = (path for path in (ROOT / "report").rglob("*") if path.is_file())
    return [path for path in files if any(mark in path.read_bytes() for mark in marks)]


def test_no_page_or_word_stays_from_any_earlier_run(run):
    gallery = ROOT / f"settings/{DATASET}/{MODEL}/gallery/00.json"
    gallery.write_text(gallery.read_text().replace(f'"{read_json(gallery)["words"][0]}"', '"zanzibar"'))
    run.finish("--forcerun", "report_dataset")
    assert {path.suffix for path in shown(["zanzibar"])} >= {".js", ".jpg"}
    page = ROOT / "report" / DATASET
    for name in "earlier", "from-0.1.0", "killed":
        shutil.copytree(page, ROOT / "report" / name)
    (ROOT / "report/from-0.1.0" / RECORD).unlink()
    (ROOT / "report/killed" / RECORD).unlink()
    (ROOT / "report/killed/index.html").unlink()
    (ROOT / "report/notes.txt").write_text("mine")
    shutil.copytree(page, "public")

    run.configure(report={"show_documents": False})
    run.finish(DATASET)
    assert shown(["zanzibar"]) == []
    assert not list((ROOT / "report").rglob("*words*"))
    assert [path.parent.name for path in (ROOT / "report").rglob("index.html")] == [DATASET]
    assert (ROOT / "report/notes.txt").read_text() == "mine"
    assert run.planned(DATASET) == []

    shutil.copytree("public", ROOT / "report/copied-in")
    assert "report_dataset" in dict(run.planned(DATASET))  # so the run starts, and withdraws it
