"""Each tutorial runs as written, with its real model, and shows what its text says."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import needs
import pandas as pd
import pytest

import docxeval

DOCS = Path(__file__).parents[1] / "docs"
NUMBER = re.compile(r"-?\d+\.\d+")


def follow(name, folder):
    """Save the files that a tutorial says to save, and run its commands."""
    text = (DOCS / "tutorials" / name).read_text(encoding="utf-8")
    for file, content in re.findall(r"as `(\S+)`:\n\n```\w+\n(.*?)```", text, re.S):
        (folder / file).write_text(content)
    for commands in re.findall(r"```sh\n(.*?)```", text, re.S):
        for line in commands.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line)
            command = [Path(sys.executable).with_name(program), *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, f"{line}\n{done.stderr[-4000:]}"


def printed(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return "".join(output.text for output in outputs if output.get("name") == "stdout")


def test_the_notebook_prints_what_it_was_saved_with(tmp_path):
    needs.hub()
    shutil.copytree(DOCS, tmp_path / "docs")
    notebook = nbformat.read(DOCS / "tutorials/explain.ipynb", as_version=4)
    saved = printed(notebook)
    needs.module("nbclient").execute(notebook, cwd=str(tmp_path / "docs/tutorials"))
    fresh = printed(notebook)
    assert NUMBER.sub("", fresh).split() == NUMBER.sub("", saved).split()
    numbers = [[float(number) for number in NUMBER.findall(text)] for text in (fresh, saved)]
    assert numbers[0] == pytest.approx(numbers[1], rel=0.05)


def test_the_new_method_finds_the_cause_that_single_removals_miss(tmp_path):
    follow("benchmark.md", tmp_path)
    tables = tmp_path / "results/truth/analysis/study"
    hits = pd.read_parquet(tables / "truth_methods.parquet").set_index("method")["hit"]
    assert hits["alone"] > 0.9 and hits["alone"] > hits["feature_ablation"] > hits["random"]
    agreement = pd.read_parquet(tables / "truth_metrics.parquet").set_index("metric")["agreement"]
    assert agreement["aopc"] > 0.5 > agreement["faith_est"]


def test_the_audit_finds_the_shortcut_and_its_repair(tmp_path):
    shutil.copytree(DOCS / "examples", tmp_path / "docs/examples")
    follow("audit.md", tmp_path)
    first, compared = (docxeval.Audit.load(tmp_path / name) for name in ("audit", "compared"))
    assert first.mistakes["label"].value_counts().to_dict() == {"reminder": 21, "invoice": 8}
    assert first.cues[["label", "cue"]].to_numpy().tolist() == [["reminder", "Northwind"]]
    assert compared.switched["change"].value_counts().to_dict() == {"fixed": 29}
