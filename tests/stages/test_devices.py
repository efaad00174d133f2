"""One GPU for each job, and every stage that runs a model on it."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from workflow_run import DATASET, MODEL, WORK, plan

from docxeval.common.errors import InputError
from docxeval.common.files import read_json
from docxeval.stages import attribute, devices, evaluate, finetune, sharing, sweep, timings


@pytest.fixture(autouse=True)
def own_locks(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def take(names):
    with devices.first_free(names) as index:
        return index


def test_jobs_take_different_devices_however_they_number_them():
    with devices.first_free(["a", "b"]) as first:
        assert (first, take(["a", "b"]), take(["b", "a"])) == (0, 1, 0)
    assert take(["a", "b"]) == 0


def test_a_failed_job_frees_its_device():
    with pytest.raises(ZeroDivisionError), devices.first_free(["a", "b"]):
        _ = 1 / 0
    assert take(["a", "b"]) == 0


def test_a_job_waits_for_the_only_device_until_its_holder_is_killed(tmp_path, monkeypatch):
    lock = tmp_path / f"docxeval-{os.getuid()}-a.lock"
    hold = "import sys, filelock; held = filelock.FileLock(sys.argv[1]); held.acquire(); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold, lock], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        monkeypatch.setattr(devices, "time", SimpleNamespace(sleep=lambda _: (holder.kill(), holder.wait())))
        assert take(["a"]) == 0
        assert holder.returncode is not None


@pytest.fixture
def cards(monkeypatch):
    """Three GPUs of 80 GiB, and the devices and shares of their memory that jobs have taken."""
    taken = SimpleNamespace(devices=[], shares=[])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    properties = [SimpleNamespace(uuid=f"gpu{index}", total_memory=80 * 2**30) for index in range(3)]
    monkeypatch.setattr(torch.cuda, "get_device_properties", properties.__getitem__)
    monkeypatch.setattr(torch.cuda, "set_device", taken.devices.append)
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", taken.shares.append)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: None)
    return taken


def test_a_job_uses_the_visible_gpu_that_it_locked(cards):
    with devices.own_device() as first, devices.own_device() as second:
        assert (first, second, cards.devices, cards.shares) == ("cuda:0", "cuda:1", [0, 1], [])


def test_jobs_spread_over_the_runs_gpus_and_share_their_memory(cards, monkeypatch):
    monkeypatch.setenv(sharing.VARIABLE, sharing.Sharing(jobs=2, gpus=2).model_dump_json())
    with ExitStack() as jobs:
        for _ in range(5):  # the last stands for a job of another run
            jobs.enter_context(devices.own_device())
    assert (cards.devices, cards.shares) == ([0, 1, 0, 1, 2], [pytest.approx(39 / 80)] * 5)


def test_a_job_that_outgrows_its_share_gets_the_whole_gpu(cards, monkeypatch):
    monkeypatch.setenv(sharing.VARIABLE, sharing.Sharing(jobs=3).model_dump_json())

    @devices.alone_if_need_be
    def stage():
        with devices.own_device():
            if cards.shares[-1] < 1:
                raise torch.OutOfMemoryError
            return take(["gpu0-0", "gpu0-1", "gpu0-2", "gpu1-0"])

    assert stage() == 3


@pytest.mark.parametrize(
    ("memory", "local", "jobs"),
    [
        (["81559"], True, 3),
        (["81559", "49140"], True, 2),
        (["11264"], True, 1),
        (["[N/A]"], True, 1),
        (["81559"], False, 1),
    ],
)
def test_as_many_jobs_share_a_gpu_as_fit_its_memory(monkeypatch, memory, local, jobs):
    monkeypatch.setattr(sharing.nvidia, "has_gpu", lambda: True)
    monkeypatch.setattr(sharing.nvidia, "query", lambda field: [[each] for each in memory])
    assert sharing.Sharing.of(plan().settings, 1, local).jobs == jobs


def test_a_job_does_not_fall_back_to_the_cpu_beside_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(devices, "expects_gpu", lambda: True)
    monkeypatch.setattr(devices, "remedy", lambda build: "Install another torch.")
    with pytest.raises(InputError, match=r"finds no GPU. Install another torch"), devices.own_device():
        pytest.fail("the job ran")


def test_every_stage_runs_on_a_gpu(finished, gpu, tmp_path, monkeypatch):
    run = finished.copy(tmp_path / "run")
    monkeypatch.chdir(run.folder)
    on_cpu, trained = run.scores(), read_json(WORK / "finetuned/training.json")
    shutil.rmtree(WORK)
    few = {"curve_steps": 4, "chunks": 6, "subsets": 4, "infidelity_draws": 4, "sensitivity_draws": 1}
    whole = plan(probes=few, findings=["interactions"], method_settings={"lime": {"samples": 20}})
    settings, shard = whole.settings, whole.shard(DATASET, MODEL, 0)

    finetune.run(**whole.fine_tuning(DATASET, MODEL))
    assert read_json(WORK / "finetuned/training.json")["epochs"] == trained["epochs"]
    sweep.run(shard.setting, whole.sweep(DATASET), settings.seed, settings.precision)
    environment = read_json(WORK / "setting.json")["environment"]
    assert (environment["device"], environment["precision"]) == (torch.cuda.get_device_name(), "float16")
    attribute.run(shard)
    evaluate.run(shard, settings.probes, settings.metrics, {}, settings.scoring)
    assert len(run.scores()) == len(on_cpu) and run.scores().value.notna().mean() > 0.9
    timings.run(**whole.timing(DATASET, MODEL))
    timed = pd.read_parquet(settings.root / f"timings/{DATASET}/{MODEL}.parquet")
    assert set(timed.query("mode == 'one_at_a_time'").name) == set(timings.IN_CAPTUM)

    supplied = plan(model_settings={MODEL: {"finetuned": {DATASET: str(shard.setting.checkpoint)}}})
    finetune.run(**supplied.fine_tuning(DATASET, MODEL))
    assert read_json(WORK / "finetuned/training.json")["epochs"] is None
