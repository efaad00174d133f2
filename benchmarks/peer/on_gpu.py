"""The GPU's case: base BERT with random weights on a generated page, so that it needs neither data nor a network."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from benchmarks.peer import ours
from benchmarks.peer.pages import Job, tagger
from benchmarks.peer.process import Peer
from benchmarks.peer.rows import page_row
from benchmarks.peer.work import METHODS, Cuts
from docxeval.common.seeds import generator
from docxeval.documents.document import Document
from docxeval.documents.generated import FILLER
from docxeval.estimate.replica import BASE
from docxeval.estimate.speed import compiling
from docxeval.settings import presets

MODEL = "bert-base"
CUTS = Cuts(4, 3, 100, 100, 16, 1, 16, 16)
WARM_UP = Cuts(4, 1, 24, 24, 2, 1, 128, 16)  # batches that are just large enough to be compiled
WORDS, STOPS = 187, 78  # as FUNSD's page of median length, which has 267 tokens; a full stop is a token


def generated_pages(count: int) -> list[Document]:
    rng, tags = generator(0, "benchmark"), [f"B-{number % 7}" for number in range(WORDS)]

    def page(number: int) -> Document:
        stops = (rng.permutation(WORDS) < STOPS).tolist()
        words = [word + "." * stop for word, stop in zip(rng.choice(FILLER, WORDS).tolist(), stops, strict=True)]
        boxes = np.sort(rng.integers(1000, size=(WORDS, 2, 2)), axis=1).reshape(-1, 4).tolist()
        return Document(f"generated-{number}", words, boxes, tags=tags)

    return list(map(page, range(count)))


def default_job(smoke: bool = False) -> Job:
    """With `smoke`, a tiny model at the smallest counts."""
    model = {"architecture": "bert", "size": presets.load("quick").model_settings["bert-tiny"].size if smoke else BASE}
    settings, cuts = presets.load("paper", {"model_settings": {MODEL: model}}), CUTS
    pages = generated_pages(cuts.samples)
    cuts = replace(WARM_UP, curve_steps=4, samples=4) if smoke else cuts
    return Job(settings, tagger(settings, MODEL, pages), pages, cuts, settings.precision, device="cuda")


@compiling(at_once=True)
def time_ours(job: Job) -> dict[str, float]:
    """As in a long job, which has compiled its steps and planned its kernels by then."""
    ours.time_page(job if job.precision != "float32" or job.cuts != CUTS else replace(job, cuts=WARM_UP))
    seconds = ours.time_page(job)
    torch.cuda.empty_cache()
    return seconds


def measure(peer: Peer, smoke: bool = False) -> Iterator[dict[str, Any]]:
    job = default_job(smoke)
    peer.start(job.settings, "cuda")
    peer.load(in_float32 := replace(job, precision="float32"))
    default, exact = time_ours(job), time_ours(in_float32)

    peer.ask("allow_tf32", allowed=True)
    batches = peer.ask("tune")
    routes = {method: peer.ask("time_method", method=method, batches=batches, budget=0)[1] for method in METHODS}
    theirs = peer.ask("time_page", batches=batches, routes=routes)
    yield page_row("gpu_default_against_tf32", job, default, theirs, batches)

    peer.ask("allow_tf32", allowed=False)
    theirs = peer.ask("time_page", batches=batches, routes=routes)
    yield page_row("gpu_default_against_float32", job, default, theirs, batches)
    yield page_row("gpu_float32", job, exact, theirs, batches)
