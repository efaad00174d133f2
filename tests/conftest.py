import os
import subprocess
import sys
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from simulated_gpu import simulated_gpu

from docxeval.common.files import WORKFLOW

pytest_plugins = ["browser_fixtures", "workflow_fixtures"]

NO_PLAYWRIGHT = not find_spec("playwright") and not os.environ.get("DOCXEVAL_REQUIRE_ALL")


def pytest_ignore_collect(collection_path):
    """A file that imports Playwright cannot be collected without it, which would stop every other test."""
    if NO_PLAYWRIGHT and collection_path.match("test_*.py"):
        return b"\nfrom playwright" in collection_path.read_bytes() or None
    return None


def pytest_report_header():
    return "Playwright is missing, so the test files that import it are left out." if NO_PLAYWRIGHT else []


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(params=["simulated", pytest.param("real", marks=pytest.mark.gpu)])
def gpu(request):
    """The name of a CUDA device. A test that takes it runs on a simulated one, and on a real one if there is one."""
    with simulated_gpu() if request.param == "simulated" else nullcontext():
        yield "cuda"


@pytest.fixture(scope="session")
def quick_run(tmp_path_factory):
    """The folder of a whole `quick` run. DOCXEVAL_QUICK names a finished one to use in its place."""
    if finished := os.environ.get("DOCXEVAL_QUICK"):
        return Path(finished)
    folder = tmp_path_factory.mktemp("quick")
    command = [sys.executable, "-m", "snakemake", "--snakefile", WORKFLOW / "Snakefile", "--directory", folder]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [*command, "--cores", "all", "--config", "preset=quick"], capture_output=True, text=True, env=offline
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return folder / "results/quick"
