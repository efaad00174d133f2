"""The manual's examples run as pasted, with tiny models in place of the published ones.

A command that starts the workflow, or estimates it, would take minutes to days, so only its arguments are checked.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import tiny
import tiny_generative
import yaml
from PIL import Image
from typer.testing import CliRunner

from docxeval.cli import app
from docxeval.cli.launch import read_arguments
from docxeval.stages.plan import Plan

ROOT = Path(__file__).parents[1]
# The tutorials and extending.md have tests of their own.
PAGES = [ROOT / "README.md", *sorted(p for p in ROOT.glob("docs/*.md") if p.stem != "extending")]
MODELS = {
    "dslim/bert-base-NER": "ser",
    "distilbert/distilbert-base-cased-distilled-squad": "qa",
    "results/truth/models/planted_word/bert-tiny": "cls",
}
LABELS = {
    "ser": ["O", *(f"{edge}-{name}" for name in ("MISC", "PER", "ORG", "LOC") for edge in "BI")],
    "cls": ["approved", "rejected", "pending", "none"],
    "qa": ["start", "end"],
}
HOCR = """<div class="ocr_page" title="bbox 0 0 99 99"><span class="ocrx_word" title="bbox 1 1 9 9">a</span></div>"""


def blocks(page):
    return re.findall(r"^```(sh|python|yaml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    for name, task in MODELS.items():  # a folder of that name is found before the Hub is asked
        tiny.checkpoint("bert", task, id2label=dict(enumerate(LABELS[task]))).save(Path(name))
    tiny_generative.saved("idefics3", Path("HuggingFaceTB/SmolVLM-256M-Instruct"), positions=100)
    shutil.copy(shutil.copytree(ROOT / "docs/examples", "docs/examples") + "/invoice.pdf", ".")
    Image.new("RGB", (99, 99), "white").save("scan.png")
    Path("scan.hocr").write_text(HOCR)
    Path("results/reference").symlink_to(ROOT / "results/reference")
    Path("my.yaml").write_text("preset: small")


def run_line(line):
    program, *arguments = shlex.split(line, comments=True)
    match Path(program).name, arguments:
        case ("snakemake", rest) | ("docxeval", ["estimate", "--timings", _, *rest] | ["run" | "estimate", *rest]):
            read_arguments(rest)
        case "docxeval", _:
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert done.exit_code == 0, f"{line}\n{done.output}"
        case "make", _:
            assert re.search(rf"^{arguments[0]}:", (ROOT / "Makefile").read_text(), re.M), line
        case _:
            assert program in ("pip", "python", "."), line


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run_in_order(page, folder, request):
    names = {}
    for language, code in blocks(page):
        if "results/quick" in code and not Path("results/quick").exists():
            Path("results/quick").symlink_to(request.getfixturevalue("quick_run"))
        if language == "python":
            exec(compile(code, page, "exec"), names)
        elif language == "yaml":
            Plan(yaml.safe_load(code)).check_names()
        else:
            for line in code.replace("\\\n", "").splitlines():
                run_line(line)
