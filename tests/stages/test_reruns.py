"""Which jobs Snakemake starts after a change."""

import os
import shutil
import sys

import pytest
from workflow_run import DATASET, MODEL

from docxeval.common.files import WORKFLOW

COSTLY = ["prepare", "finetune", "sweep", "attribute", "evaluate"]


def costly(jobs):
    return [rule for rule in COSTLY if rule in dict(jobs)]


def test_a_second_run_does_nothing(run):
    assert run.planned() == []


def test_another_path_to_the_interpreter_reruns_nothing(run, tmp_path, monkeypatch):
    (tmp_path / "moved").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "moved" / os.path.relpath(sys.executable, sys.prefix)))
    assert run.planned() == []


@pytest.mark.parametrize(
    ("changes", "first"),
    [
        (["seed=1"], "prepare"),
        (["training={ser: {epochs: 3}}"], "finetune"),
        (["sweep={repeats: 2}"], "sweep"),
        (["max_targets=null"], "attribute"),
        (["method_settings={lime: {samples: 7}}"], "attribute"),
        (["probes={curve_steps: 7}"], "evaluate"),
    ],
    ids=str,
)
def test_a_setting_reruns_its_stage_and_those_after_it(run, changes, first):
    jobs = run.planned("--config", *changes)
    assert costly(jobs) == COSTLY[COSTLY.index(first) :]
    assert "report" in dict(jobs)


def test_settings_that_change_no_score_rerun_no_model(run):
    resources = ["threads=3", "memory_mb=999", "batch_tokens=64"]
    unused = ["training={cls: {epochs: 1}}", "model_settings={bert: {revision: abc}}", "sweep={documents: {qa: 1}}"]
    as_before = ["method_settings={lime: {samples: 100, standardise: true}, kernel_shap: {samples: 7}}"]
    jobs = run.planned("--config", *resources, *unused, *as_before, "analysis={alpha: 0.1}")
    assert costly(jobs) == []
    assert "report" in dict(jobs)


def test_a_new_dataset_and_model_leave_the_finished_setting_alone(run):
    jobs = run.planned("--config", f"datasets=[{DATASET},generated_cls]", f"models=[{MODEL},lilt-tiny]")
    assert [rule for rule, _ in jobs].count("evaluate") == 3
    assert not [rule for rule, names in jobs if rule in COSTLY and "generated_cls" not in names and "lilt" not in names]


@pytest.fixture
def edited(tmp_path):
    """A copy of the code, with a comment added to every file."""
    for name in "src", "rules", "report", "profiles":
        shutil.copytree(WORKFLOW / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "Snakefile", "workflow_config.yaml":
        shutil.copy(WORKFLOW / name, tmp_path)
    for path in [*tmp_path.glob("src/**/*.py"), *tmp_path.glob("rules/*"), tmp_path / "workflow_config.yaml"]:
        path.write_text("# A comment.\n" + path.read_text())
    return tmp_path


def test_comments_rerun_only_the_analysis_and_report(run, edited):
    jobs = run.planned(PYTHONPATH=str(edited / "src"))
    assert costly(jobs) == []
    assert "report" in dict(jobs)


def test_raising_a_version_reruns_that_stage(run, edited):
    with (edited / "src/docxeval/stages/plan.py").open("a") as file:
        file.write('VERSIONS["sweep"] += 1\n')
    assert costly(run.planned(PYTHONPATH=str(edited / "src"))) == ["sweep", "attribute", "evaluate"]


def test_changed_settings_are_refused_where_snakemake_has_no_records(run):
    elsewhere = f"results_dir={run.folder / 'results'}"  # the same folder, by another name
    assert run.planned("--config", elsewhere) == []
    refused = run.snakemake("--dry-run", "--config", elsewhere, "max_targets=3")
    assert refused.returncode and "other settings (max_targets)" in refused.stdout
