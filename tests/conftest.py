import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from docxeval.files import WORKFLOW


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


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
