"""What a run finds out before its first job. The driver is a script that stands in for nvidia-smi."""

import os
import re
import shutil
import sys
import warnings
from collections import Counter
from types import SimpleNamespace

import dataset_samples as samples
import needs
import pytest
import torch
from workflow_run import DATASET, MODEL, WORK, plan

from docxeval import preflight
from docxeval.common.errors import InputError
from docxeval.estimate import study, timings
from docxeval.estimate.speed import Speed
from docxeval.preflight import disk, inputs
from docxeval.preflight import gpu as gpus
from docxeval.preflight.inputs import Job
from docxeval.stages import nvidia
from docxeval.stages.plan import Plan

ABSENT = "99"  # as CUDA_VISIBLE_DEVICES, it leaves torch no GPU even on a machine that has some
PAPER = ["--config", "preset=paper"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    nvidia.has_gpu.cache_clear()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(nvidia, "PCI", tmp_path / "pci")
    monkeypatch.delenv(disk.SKIP, raising=False)
    yield
    nvidia.has_gpu.cache_clear()


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """Put nvidia-smi on PATH, and return the environment in which a run sees it."""

    def install(version="535.104.05", capabilities=("8.0",), script=None):
        rows = "\n".join(capabilities)
        answers = f"""case "$1" in
            -L) echo "GPU 0: Card (UUID: GPU-0)";;
            --query-gpu=name,driver_version) echo "Card, {version}";;
            --query-gpu=compute_cap) echo "{rows}"; test -n "{rows}";;
        esac"""
        samples.write(tmp_path / "bin/nvidia-smi", f"#!/bin/sh\n{script or answers}\n")
        (tmp_path / "bin/nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ABSENT)
        return {"CUDA_VISIBLE_DEVICES": ABSENT}

    return install


@pytest.fixture
def free(monkeypatch):
    return lambda gb: monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=gb * 1e9))


def start(plan, *jobs, local=False):
    """The message that stops these jobs, if any."""
    named = [
        SimpleNamespace(rule=SimpleNamespace(name=job.rule), wildcards={"dataset": job.dataset, "model": job.model})
        for job in jobs
    ]
    try:
        preflight.check_start(plan, named, local)
    except SystemExit as stop:
        return str(stop)
    return ""


@pytest.mark.parametrize(
    ("version", "capabilities", "installed", "advice"),
    [
        ("535.104.05", ["8.0"], "13.0", r"fits: .* torch==[\d.]+\+cu126 --index-url \S+/cu126$"),
        ("580.65.06", ["7.0"], "13.0", r"fits: .*\+cu126"),
        ("580.65.06", ["9.0", "6.1"], "13.0", r"fits: .*\+cu126"),
        ("580.65.06", ["7.5"], None, r"fits: .*\+cu130"),
        ("580.65.06", ["12.0"], "12.6", r"fits: .*\+cu130"),
        ("570.86.10", ["12.0"], "13.0", r"Install driver 580 or later.*\+cu130"),
        ("470.57.02", ["7.0"], "13.0", r"Install driver 525 or later.*\+cu126"),
        ("470.57.02", [], "13.0", r"Install driver 580 or later"),  # it is too old to tell the capability
        ("470.57.02", ["3.7"], "13.0", "No one build"),
        ("580.65.06", ["9.0"], "13.2", "The installed torch fits"),
    ],
)
def test_the_remedy_fits_the_driver_and_the_card(driver, monkeypatch, version, capabilities, installed, advice):
    driver(version, capabilities)
    monkeypatch.setattr(nvidia, "BUILDS", [nvidia.BUILDS[0], nvidia.BUILDS[1]._replace(capabilities=(5.0, 9.0))])
    assert re.search(advice, nvidia.remedy(installed))


def test_a_broken_driver_is_quoted_and_stops_a_job_that_was_given_a_gpu(driver, monkeypatch):
    driver(script="echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18")
    assert nvidia.has_hardware() and not nvidia.has_gpu()
    assert "Driver/library version mismatch" in nvidia.remedy("13.0")
    assert nvidia.expects_gpu()
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")  # a node without GPUs may have nvidia-smi all the same
    assert not nvidia.expects_gpu()


@pytest.mark.parametrize(
    ("vendor", "kind", "found"),
    [("0x10de", "0x030200", True), ("0x10de", "0x040300", False), ("0x8086", "0x030000", False)],
)
def test_a_card_without_a_driver_is_noticed(monkeypatch, vendor, kind, found):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ABSENT)
    samples.write(nvidia.PCI / "0000:01:00.0/vendor", vendor + "\n")
    samples.write(nvidia.PCI / "0000:01:00.0/class", kind + "\n")
    assert nvidia.has_hardware() == found
    assert "it is not installed" in nvidia.remedy("13.0")


def test_the_trial_passes_on_a_gpu(gpu):
    assert gpus.trial() is None


@pytest.mark.gpu
def test_a_working_gpu_stops_nothing():
    assert nvidia.has_hardware() and gpus.fault() is None


def test_the_trial_gives_torchs_reason_for_finding_no_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("The driver is too old", stacklevel=1))
    assert gpus.trial() == "The driver is too old"


@pytest.mark.parametrize(
    ("error", "stops"), [("CUDA error: no kernel image is available", True), ("CUDA error: out of memory", False)]
)
def test_a_gpu_that_is_listed_must_also_work(monkeypatch, error, stops):
    def ones(*_, **__):
        raise RuntimeError(error)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)
    assert gpus.trial() == (f"on GPU 0, {error}" if stops else None)


@pytest.mark.parametrize(
    ("code", "patience", "message"),
    [("raise OSError('no libcudnn')", 60, "crashes.*no libcudnn"), ("import time; time.sleep(60)", 0.1, "within")],
)
def test_a_trial_that_crashes_or_hangs_is_a_fault(driver, monkeypatch, code, patience, message):
    driver()
    monkeypatch.setattr(gpus, "TRIAL", [sys.executable, "-c", code])
    monkeypatch.setattr(gpus, "PATIENCE", patience)
    assert re.search(message, gpus.fault())


def test_the_gpu_is_tried_only_for_local_jobs_that_run_a_model(monkeypatch):
    monkeypatch.setattr(gpus, "fault", lambda: "It is broken.")
    paper, job = plan(preset="paper"), Job("attribute", DATASET, MODEL)
    assert "It is broken." in start(paper, job, local=True)
    assert start(paper, job, local=False) == start(paper, Job("report"), local=True) == ""


@pytest.mark.parametrize("devices", ["", "-1", "NoDevFiles"])
def test_hidden_gpus_are_not_tried(driver, monkeypatch, devices):
    driver()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", devices)
    assert gpus.fault() is None


def test_the_paper_stops_at_an_unusable_gpu_and_its_dry_run_does_not(empty, driver):
    machine = driver()
    assert empty.planned(*PAPER, **machine)
    done = empty.snakemake(*PAPER, **machine)
    assert done.returncode == 1
    assert "+cu126 --index-url" in done.stdout and "Traceback" not in done.stdout
    assert not (empty.folder / "results").exists()
    assert not list(empty.folder.glob(".snakemake/locks/*"))


def test_a_preset_for_the_cpu_says_so_and_goes_on(run, driver):
    (run.folder / WORK / "attribute/0.json").unlink()
    done = run.snakemake(WORK / "attribute/0.json", **driver())
    assert done.returncode == 0, done.stdout
    assert "+cu126" in done.stdout and "suits a CPU, so it runs there" in done.stdout


def test_one_message_has_every_kind_of_fault(empty, driver):
    samples.docvqa(empty.folder / "data/docvqa")
    shutil.rmtree(empty.folder / "data/docvqa/spdocvqa_images")
    samples.write(empty.folder / "data/cord/notes.txt", "mine")
    huge = "dataset_settings={generated_ser: {explain: 1000000000000, shard_size: 1000000000000}}"
    changes = ["results_dir=run{a}", "metrics=[aop]", "datasets=[cord,docvqa,generated_ser]", "models=[bert]", huge]
    done = empty.snakemake(*PAPER, *changes, HF_HUB_CACHE=str(empty.folder / "hub"), **driver())
    assert done.returncode == 1
    assert done.stdout.count("docxeval: ") == 1 and "Traceback" not in done.stdout
    faults = "braces", "Did you mean aopc", "not in the format cord", "+cu126", "no image for 1", "HF_HUB_OFFLINE"
    assert [fault for fault in (*faults, "GB free") if fault not in done.stdout] == []


def test_a_login_nodes_gpu_is_not_tried(empty, driver):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    done = empty.snakemake("--profile", "slurm", *PAPER, "datasets=[docvqa]", **driver())
    assert "docvqa is missing" in done.stdout and "torch" not in done.stdout


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"results_dir": "a{b}"}, "results_dir"),
        ({"data_dir": "a{b}"}, "data_dir"),
        ({"dataset_settings": {DATASET: {"path": "a{b}"}}}, f"The path of {DATASET}"),
        ({"model_settings": {MODEL: {"finetuned": {DATASET: "a{b}"}}}}, f"The folder of {MODEL} for {DATASET}"),
    ],
)
def test_braces_in_a_path_are_refused_by_name(changes, name):
    with pytest.raises(InputError, match=re.escape(f"{name} is a{{b}}. Snakemake reads braces")):
        preflight.check_plan(plan(**changes), [], local=False)


def paper_needs(**changes):
    paper = Plan({"preset": "paper"} | changes)
    return paper, disk.needs(paper, preflight._jobs_left(paper, paper.settings.datasets), {})


def test_the_paper_needs_room_for_archives_and_their_contents(free, monkeypatch):
    _, wanted = paper_needs(protocols=["corrected"])  # with both, the run's end needs more than its downloads
    free(150)
    (fault,) = disk.faults(wanted)
    assert re.search(r"150 GB free.* 16\d GB at its peak.*158 for downloads", fault)
    monkeypatch.setenv(disk.SKIP, "1")
    assert not list(disk.faults(wanted))
    monkeypatch.delenv(disk.SKIP)
    free(200)
    assert not list(disk.faults(wanted))


def test_data_that_is_present_or_partly_fetched_needs_no_room_again(tmp_path):
    def peak():
        return sum(need.early for need in paper_needs(datasets=["rvl_cdip"])[1] if need.purpose == "downloads")

    assert peak() == 78e9
    samples.write(tmp_path / "data/.rvl_cdip.download/rvl-cdip.tar.gz.part", bytes(1000))
    assert peak() == 78e9 - 1000
    samples.rvl_cdip(tmp_path / "data/rvl_cdip")
    assert peak() == 0


def test_the_disk_needed_is_near_the_full_estimate(monkeypatch):
    speed = Speed([1], [], 1, 5 * 10**8, 12, 768, 0, 0)
    monkeypatch.setattr(Speed, "at", lambda *_: Counter())
    monkeypatch.setattr(timings, "_speed", lambda *_: speed)
    monkeypatch.setattr(timings, "start_up_seconds", lambda: 0)
    monkeypatch.setattr(study.torch, "set_num_threads", lambda count: None)
    paper, wanted = paper_needs()
    costs = study.estimate(paper, study.time_models(paper)).costs
    for purpose, stages in {"prepared pages": "prepare", "model outputs": "attribute evaluate"}.items():
        full = sum(cost.disk for (_, stage), cost in costs.items() if stage in stages.split())
        assert 0.95 < sum(need.late for need in wanted if need.purpose == purpose) / full < 1.35


def test_finished_work_needs_no_room_again(run):
    jobs = [Job(rule, DATASET, MODEL) for rule in ("prepare", "sweep", "evaluate")]
    assert {need.purpose for need in disk.needs(plan(), jobs, {}) if need.late} == {"reports"}


def test_a_results_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "results").touch()
    assert f"cannot write in {tmp_path / 'results/quick'}" in start(plan(), Job("report"))


def own_dataset(tmp_path, **more):
    own = {"task": "cls", "format": "folder", "path": tmp_path / "own", **more}
    return plan(datasets=["own"], dataset_settings={"own": own})


def test_a_dataset_that_cannot_be_split_is_refused_first(tmp_path):
    samples.folder(tmp_path / "own", count=2)
    assert "too few independent documents" in start(own_dataset(tmp_path), Job("prepare", "own"))
    samples.folder(tmp_path / "own", count=3)
    assert inputs.count_documents(own_dataset(tmp_path).settings, "own") == 3


def test_a_language_that_tesseract_lacks_is_refused_first(tmp_path):
    needs.program("tesseract")
    samples.folder(tmp_path / "own", count=3, words=None)
    assert "no language 'xyz'" in start(own_dataset(tmp_path, ocr_lang="xyz"), Job("prepare", "own"))


def test_gaps_in_docvqas_ocr_are_announced(capsys):
    needs.program("tesseract")
    real = plan(datasets=["docvqa"], data_dir=needs.folder("DOCXEVAL_DATA"))
    assert start(real, Job("prepare", "docvqa")) == ""
    assert "Tesseract will read the pages of docvqa that lack OCR: 6." in capsys.readouterr().err


@pytest.mark.parametrize(("name", "message"), [("./absent", "neither a folder nor"), (".", "no config.json")])
def test_weights_that_are_not_there_are_refused_first(name, message):
    with pytest.raises(InputError, match=message):
        inputs.check_weights(inputs.Weights("mine", name, None))
