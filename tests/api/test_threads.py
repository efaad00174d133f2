"""Idle threads sleep, whichever is imported first, and timings know of other programs."""

import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from docxeval.common import load
from docxeval.common.threads import OPENMP_SETTINGS

# The system counts each time that a thread goes to sleep. One that spins between two short steps never does.
SLEEPS = """
import resource, time, {}
torch.set_num_threads(2)
x = torch.ones(200_000)
time.sleep(0.2)
before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
for _ in range(100):
    x.add_(1)
    sum(range(10_000))
print(resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before)
"""


@pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores")
@pytest.mark.parametrize(
    ("imports", "own", "sleeps"),
    [
        ("docxeval, torch", {}, True),
        ("torch, docxeval", {}, True),
        ("docxeval, torch", {"OMP_WAIT_POLICY": "ACTIVE"}, False),
    ],
)
def test_idle_threads_sleep_unless_the_user_says_otherwise(imports, own, sleeps):
    usual = {name: value for name, value in os.environ.items() if name not in OPENMP_SETTINGS}
    count = subprocess.check_output([sys.executable, "-c", SLEEPS.format(imports)], env=usual | own)
    assert (int(count) > 50) == sleeps


@pytest.mark.parametrize(("others", "threads", "crowded"), [(0, 4, False), (2, 2, False), (2, 3, True), (0.5, 8, True)])
def test_a_machine_is_busy_when_others_take_cores_that_the_job_needs(monkeypatch, others, threads, crowded):
    """The job may run on four of eight cores, and uses one of them. The other four are fully used."""
    now = SimpleNamespace(seconds=0)

    def times(percpu):
        shares = [(1 + others) / 4] * 4 + [1] * 4
        return [SimpleNamespace(user=share * now.seconds, system=0) for share in shares]

    job = SimpleNamespace(cpu_affinity=lambda: range(4), cpu_times=lambda: (now.seconds, 0, 0, 0), children=list)
    monkeypatch.setattr(psutil, "cpu_times", times)
    monkeypatch.setattr(psutil, "Process", lambda: job)
    monkeypatch.setattr(load, "time", SimpleNamespace(perf_counter=lambda: now.seconds))
    watch, now.seconds = load.OtherLoad(), 10
    assert (watch(), watch.crowds(threads)) == (others, crowded)
