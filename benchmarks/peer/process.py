"""Start the peer in its own environment, and put requests to it."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np
import torch

from benchmarks.peer.pages import Job
from docxeval.metrics.table import LEVELS
from docxeval.settings.config import Settings


class Peer:
    def __init__(self, process: subprocess.Popen, scratch: Path) -> None:
        self.process, self.scratch = process, scratch

    def ask(self, action: str, **arguments: Any) -> Any:
        """Call a method of `worker.Worker`."""
        print(json.dumps([action, arguments]), file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise SystemExit(f"The peer stopped during `{action}`:\n{(self.scratch / 'log').read_text()[-3000:]}")
        return json.loads(answer)

    def start(self, settings: Settings, device: str = "cpu") -> None:
        """Give the peer our threads, device and options."""
        threads = torch.get_num_threads()
        options = settings.probes.model_dump() | settings.scoring.model_dump() | {"levels": LEVELS}
        versions = self.ask("start", threads=threads, device=device, options=options)
        print(f"The peer: {versions}. Threads a side: {threads}.")

    def load(self, job: Job, padded_to: int | None = None) -> None:
        """Hand a page over, and make sure that both sides hold the same function."""
        folder = job.export(Path(mkdtemp(dir=self.scratch)))
        theirs = self.ask("load", folder=str(folder), cuts=asdict(job.cuts), padded_to=padded_to)
        ours = job.game().intact.numpy()
        if not np.allclose(theirs, ours, rtol=1e-4, atol=0):
            raise SystemExit(f"{job.document.id}: the peer's model gives {theirs}, and ours {ours}.")


@contextmanager
def running(python: Path) -> Iterator[Peer]:
    with TemporaryDirectory() as scratch, Path(scratch, "log").open("w") as log:
        command = [python.absolute(), "-m", "benchmarks.peer.worker"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True}
        with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as process:
            try:
                yield Peer(process, Path(scratch))
            finally:
                process.kill()
