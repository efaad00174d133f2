"""The parts of `make check-gpu` that decide what its table says."""

import os
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from scipy.stats import rankdata

from docxeval.common.files import WORKFLOW
from docxeval.documents.datasets import read
from docxeval.models.build import train_tokenizer
from docxeval.stages import nvidia
from docxeval.stages.plan import Plan


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(WORKFLOW)
    return lambda name: import_module(f"benchmarks.check_gpu.{name}")


@pytest.mark.parametrize(
    ("signal", "noise", "passes"), [(1, 1e-3, True), (1, 0.5, False), (0, 1, False), (0, 0, False)]
)
def test_the_precision_check_fails_noise_and_flat_maps(part, signal, noise, passes):
    steps, rng = part("steps"), np.random.default_rng(0)
    exact = rng.standard_normal((4, 200))
    reduced = signal * exact + noise * rng.standard_normal(exact.shape)
    truth, ranks = ({"sound": [rankdata(exact, axis=1)], "tried": [rankdata(x, axis=1)]} for x in (exact, reduced))
    (row,) = part("table").attempt("", lambda: [steps.Row("", steps.judge(steps.precision.correlations(truth, ranks)))])
    assert row.failed != passes and "tried" in row.result


def test_a_failed_workflow_is_in_the_table_and_stops_no_other_check(part, tmp_path, monkeypatch, capsys):
    steps = part("steps")

    def run(check, name, *_, cwd):
        (check.folder / f"{name}.log").write_text("Error in rule timings:\n")
        return 1

    monkeypatch.setattr(steps.Check, "_run", run)
    monkeypatch.setattr(steps.Check, "long_run", lambda _: [steps.Row("estimate", "9 hours")])
    monkeypatch.setattr(part("table").torch.cuda, "is_available", lambda: False)
    assert not part("table").run_all(tmp_path, 0)
    printed = capsys.readouterr().out
    for text in (
        "FAILED: pytest did not start",
        "FAILED: timings stopped",
        "9 hours",
        "skipped; it needs a GPU",
        "No GPU",
    ):
        assert text in printed


def test_a_gpu_gets_the_papers_counts_at_base_size_on_whole_pages(part, tmp_path):
    plan = Plan(part("steps").Check(tmp_path, on_gpu=True, cores=4).config)
    plan.check()
    settings, (timed,) = plan.settings, plan.timed
    assert (settings.window, settings.probes.curve_steps, len(settings.methods)) == (512, 200, 16)
    assert settings.model_settings[timed[1]].size["hidden_size"] == 768

    part("pages").write_pages(settings.dataset_path(timed[0]), {"test": 1}, across=3)
    (page,) = read(settings.dataset_path(timed[0]), "folder")
    tokens = train_tokenizer("layoutlmv3", page.words * 2).tokenize(" ".join(page.words))
    assert 130 < len(page.words) < 180 and 1.4 < len(tokens) / len(page.words) < 1.9
    ink = np.asarray(page.picture().convert("L").resize((1000, 1000))) < 128
    assert all(ink[top:bottom, left:right].any() for left, top, right, bottom in page.boxes)


def test_the_busy_share_is_the_drivers_within_the_spans(part, monkeypatch):
    busy = part("busy")
    for answer, expected in ("87", [87]), ("[N/A]", []):
        monkeypatch.setattr(nvidia, "ask", lambda *_, answer=answer: (True, answer))
        assert busy.percentages("GPU-0") == expected
    usage = busy.Usage([(1, 100), (2, 0), (3, 50)])
    assert (usage.during([(0, 1.5), (2.5, 4)]), usage.during([(5, 6)])) == (75, None)


def test_the_report_tests_are_collected_without_playwright():
    hidden = "import sys, pytest; sys.modules['playwright'] = None; sys.exit(pytest.main())"
    environment = {name: value for name, value in os.environ.items() if name != "DOCXEVAL_REQUIRE_ALL"}
    command = [sys.executable, "-c", hidden, "--collect-only", "tests/reporting", __file__]
    done = subprocess.run(command, cwd=WORKFLOW, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "Playwright is missing" in done.stdout, done.stdout[-2000:]
