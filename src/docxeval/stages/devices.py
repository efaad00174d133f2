"""Give each job a GPU of its own. Snakemake's `gpu` resource only counts."""

import logging
import os
import platform
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW
from docxeval.stages.nvidia import USE_THE_CPU, expects_gpu, remedy

log = logging.getLogger(__name__)


@contextmanager
def first_free(names: Sequence[str]) -> Iterator[int]:
    """Hold the first of this node's named locks that is free, waiting if none is. A killed job's lock frees itself."""
    folder = Path(tempfile.gettempdir())
    locks = [FileLock(folder / f"docxeval-{os.getuid()}-{name}.lock", timeout=0) for name in names]
    waiting = False
    while True:
        for index, lock in enumerate(locks):
            try:
                held = lock.acquire()
            except Timeout:
                continue
            with held:
                yield index
            return
        if not waiting:
            log.info("waiting for a GPU that no other job is using")
            waiting = True
        time.sleep(0.5)


@contextmanager
def own_device() -> Iterator[str]:
    """One of the visible GPUs, known to other jobs by its UUID, or the CPU if there is none."""
    if not torch.cuda.is_available():
        if expects_gpu():  # on a cluster's node, which no check before the first job could see
            raise InputError(f"torch {torch.__version__} finds no GPU. {remedy(torch.version.cuda)}\n{USE_THE_CPU}")
        yield "cpu"
        return
    with first_free([str(torch.cuda.get_device_properties(i).uuid) for i in range(torch.cuda.device_count())]) as index:
        torch.cuda.set_device(index)
        yield f"cuda:{index}"


def batch_tokens() -> int | None:
    return int(os.environ.get("DOCXEVAL_BATCH_TOKENS", 0)) or None


def device_name(device: str) -> str:
    if device == "cpu":
        return f"{platform.machine()} CPU, threads: {torch.get_num_threads()}"
    return torch.cuda.get_device_name(device)


def environment(device: str, precision: str) -> dict[str, Any]:
    """What a job ran on."""
    wanted = {"docxeval", "torch", "transformers", "tokenizers", "numpy", "scipy", "scikit-learn", "snakemake"}
    packages = {each.name: each.version for each in metadata.distributions() if each.name in wanted}
    code = packages.get("docxeval")
    if (WORKFLOW / ".git").exists() and shutil.which("git"):
        describe = ["git", "-C", str(WORKFLOW), "describe", "--always", "--dirty"]
        code = subprocess.run(describe, capture_output=True, text=True, check=False).stdout.strip() or code
    packages["python"] = platform.python_version()
    return {"device": device_name(device), "precision": precision, "code": code, "packages": packages}
