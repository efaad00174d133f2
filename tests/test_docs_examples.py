"""Every `sh` and `python` block of the pages below runs as pasted, with tiny models in place of the published ones."""

import re
import shlex
from pathlib import Path

import pytest
import tiny
from make_pdf import write_pdf
from typer.testing import CliRunner

from docxeval.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {"docs/explain.md": ""}  # page -> a text that a block must hold to be run, such as "docxeval explain"
MODELS = {"dslim/bert-base-NER": "ser", "distilbert/distilbert-base-cased-distilled-squad": "qa"}
TAGS = ["O", *(f"{edge}-{name}" for name in ("MISC", "PER", "ORG", "LOC") for edge in "BI")]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, task in MODELS.items():  # a folder of that name is found before the Hub is asked
        labels = {"id2label": dict(enumerate(TAGS))} if task == "ser" else {}
        tiny.checkpoint("bert", task, **labels).save(Path(name))
    write_pdf(Path("invoice.pdf"), [["Invoice", "Name Ada Stone", "Total $80"]])

    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)
    blocks = [(language, code) for language, code in blocks if PAGES[page] in code]
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page, "exec"), {})
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert Path(program).name == "docxeval", line
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert done.exit_code == 0, f"{line}\n{done.output}"
