"""Give each job its place on a GPU. Snakemake's `gpu` resource only counts."""

import gc
import logging
import os
import platform
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import wraps
from importlib import metadata
from itertools import product
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import torch
from filelock import FileLock, Timeout

from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW
from docxeval.engine.network import Network
from docxeval.models.checkpoint import Checkpoint
from docxeval.stages.nvidia import USE_THE_CPU, expects_gpu, remedy
from docxeval.stages.sharing import Sharing

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")
OVERHEAD = 2**30  # bytes of a GPU's memory that a process takes beside its tensors
_ALONE = ContextVar("alone", default=False)


def _lock(name: str) -> FileLock:
    return FileLock(Path(tempfile.gettempdir()) / f"docxeval-{os.getuid()}-{name}.lock")


@contextmanager
def first_free(names: Sequence[str]) -> Iterator[int]:
    """Hold the first of this node's named locks that is free, waiting if none is. A killed job's lock frees itself."""
    locks, waiting = list(map(_lock, names)), False
    while True:
        for index, lock in enumerate(locks):
            try:
                held = lock.acquire(timeout=0)
            except Timeout:
                continue
            with held:
                yield index
            return
        if not waiting:
            log.info("waiting for room on a GPU")
            waiting = True
        time.sleep(0.5)


@contextmanager
def _place(uuids: Sequence[str], sharing: Sharing) -> Iterator[int]:
    """Hold one of a GPU's places, and give that GPU's index. Jobs spread over the run's GPUs before they double up."""
    places = sorted(
        product(range(sharing.jobs), range(len(uuids))), key=lambda place: place[1] >= (sharing.gpus or len(uuids))
    )
    with first_free([f"{uuids[gpu]}-{place}" for place, gpu in places]) as index:
        yield places[index][1]


@contextmanager
def _every_place(uuids: Sequence[str], sharing: Sharing) -> Iterator[int]:
    """Hold all places of one GPU, each as soon as its job ends."""
    with first_free([f"{uuid}-whole" for uuid in uuids]) as gpu, ExitStack() as held:
        for place in range(sharing.jobs):
            held.enter_context(_lock(f"{uuids[gpu]}-{place}"))
        yield gpu


@contextmanager
def gpu_to_itself() -> Iterator[None]:
    """Within this block, a job takes a whole GPU in place of its share."""
    token = _ALONE.set(True)
    try:
        yield
    finally:
        _ALONE.reset(token)


@contextmanager
def own_device() -> Iterator[str]:
    """A share of one of the visible GPUs, known to other jobs by its UUID, or the CPU if there is none."""
    if not torch.cuda.is_available():
        if expects_gpu():  # on a cluster's node, which no check before the first job could see
            raise InputError(f"torch {torch.__version__} finds no GPU. {remedy(torch.version.cuda)}\n{USE_THE_CPU}")
        yield "cpu"
        return
    sharing = Sharing.current()
    uuids = [str(torch.cuda.get_device_properties(i).uuid) for i in range(torch.cuda.device_count())]
    whole = sharing.jobs > 1 and _ALONE.get()
    with (_every_place if whole else _place)(uuids, sharing) as index:
        torch.cuda.set_device(index)
        if sharing.jobs > 1:  # or the first job's cache of freed tensors would leave the others nothing
            share = 1 / sharing.jobs - OVERHEAD / torch.cuda.get_device_properties(index).total_memory
            torch.cuda.set_per_process_memory_fraction(1.0 if whole else max(share, 0.0))
        yield f"cuda:{index}"


def alone_if_need_be(stage: Callable[P, T]) -> Callable[P, T]:
    """If a stage outgrows its share of a GPU's memory, go on from its last finished step with the whole GPU."""

    @wraps(stage)
    def run(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            return stage(*arguments, **options)
        except torch.OutOfMemoryError:
            if Sharing.current().jobs == 1:
                raise
        log.warning("this job needs more than its share of the GPU's memory, and goes on once it has the GPU to itself")
        gc.collect()
        torch.cuda.empty_cache()
        with gpu_to_itself():
            return stage(*arguments, **options)

    return run


def network_on(checkpoint: Checkpoint, device: str, precision: str) -> Network:
    """With batches that fit the job's share of the device, unless the user has set their size."""
    sharing = Sharing.current()
    network = Network(checkpoint, device, precision, sharing.batch_tokens)
    if not (sharing.batch_tokens or _ALONE.get()):
        network.batch_tokens //= sharing.jobs
    return network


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
