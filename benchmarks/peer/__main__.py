"""Run both libraries in turn on every case, and write the table."""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from benchmarks.peer import agreement, on_gpu, ours
from benchmarks.peer.machine import count_flop, product_rate
from benchmarks.peer.pages import Job, documents, tagger
from benchmarks.peer.process import Peer, running
from benchmarks.peer.rows import KEY, Row, announced, page_row, row
from benchmarks.peer.work import METHODS, Cuts, clock
from benchmarks.results import processor_name, store
from docxeval.common.errors import InputError
from docxeval.settings import config

PAPER = (
    "every word a target, all methods scored, 200 curve steps, 200 samples, 200 subsets, 10 sensitivity draws, "
    "occlusion windows of 8 tokens and 16 pixels, a group per word and modality or per patch"
)


@dataclass(frozen=True)
class Plan:
    models: tuple[str, ...]
    changes: dict[str, Any]  # to the paper's settings
    check: Cuts
    timed: Cuts


# Curves are about 40% of our passes in the paper, and methods and their re-runs about 55%. The cuts aim at the same.
FULL = Plan(
    ("bert-minilm", "layoutlmv3-minilm"),
    {},
    check=Cuts(2, 1, 8, 4, 4, 1, 16, 112),
    timed=Cuts(2, 3, 12, 12, 2, 1, 128, 160),
)
_LEAST = Cuts(2, 1, 4, 4, 4, 1, 16, 32)
SMOKE = Plan(("bert-tiny", "layoutlmv3-tiny"), {"window": 48, "image_size": 48}, _LEAST, _LEAST)


def measure(peer: Peer, unpadded: Job, padded: dict[str, Job]) -> Iterator[Row]:
    """Every case for one model."""
    peer.load(job := unpadded)
    batches, routes = peer.ask("tune"), {}
    for method in METHODS:
        own_s = ours.time_method(job, method)
        peer_s, routes[method] = peer.ask("time_method", method=method, batches=batches)
        yield row(f"method_{method}", job, own_s, peer_s, batches, peer_route=routes[method])

    rate, own = product_rate(), ours.time_page(job)
    theirs = peer.ask("time_page", batches=batches, routes=routes)
    sustained, rate = count_flop(lambda: ours.time_page(job)) / sum(own.values()), max(rate, product_rate())
    speed = {"ours_gflops": sustained / 1e9, "product_gflops": rate / 1e9, "product_share": sustained / rate}
    yield page_row("full_page", job, own, theirs, batches, **speed)
    yield row("ordered_metrics", job, own["ordered"], theirs["ordered"], batches)

    batches = None  # padded pages are equally long, so one search serves them all
    for dataset, job in padded.items():
        peer.load(job, job.settings.window)
        batches = batches or peer.ask("tune")
        own, theirs = ours.time_page(job), peer.ask("time_page", batches=batches, routes=routes)
        yield page_row(f"setup_{dataset}", job, own, theirs, batches)


def machine(device: str) -> Row:
    clocked = "wall" if device == "cuda" else clock()
    return {"processor": processor_name(device), "threads": torch.get_num_threads(), "clock": clocked}


def on_cpu(peer: Peer, plan: Plan, data: Path) -> list[Row]:
    settings = config.load("paper", plan.changes | {"data_dir": data})
    pages = {dataset: documents(settings, dataset) for dataset in ("funsd", "cord")}
    peer.start(settings)
    print(f"The paper: {PAPER}.\nCut for both sides to: {plan.timed}")
    taggers = {(model, name): tagger(settings, model, pages[name]) for model in plan.models for name in pages}

    def job(model: str, dataset: str, cuts: Cuts, precision: str = "float32") -> Job:
        return Job(settings, taggers[model, dataset], pages[dataset], cuts, precision)

    for model in plan.models:
        gaps = agreement.check(peer, job(model, "cord", plan.check))
        worst = max(gaps, key=gaps.get)
        print(f"{model}: {len(gaps)} results agree; {worst} is nearest its tolerance, at {gaps[worst]:.1%}.")
    rows = []
    for model in plan.models:
        padded = {dataset: job(model, dataset, plan.timed, settings.precision) for dataset in pages}
        rows += announced(measure(peer, job(model, "funsd", plan.timed), padded), model, machine("cpu"))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peer", description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="an interpreter with envs/peer.txt installed")
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds the folders funsd and cord")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="the case of `cuda` needs no data")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="with 1, CPU time is measured")
    parser.add_argument("--smoke", action="store_true", help="tiny models, to try the code; writes only with --out")
    parser.add_argument("--out", type=Path, help="default: results/benchmarks.csv")
    given, start = parser.parse_args(), time.perf_counter()
    if not given.peer_python.is_file():
        parser.error(f"{given.peer_python} is not there. `make bench` creates the peer's environment.")
    if given.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU.")
    torch.set_num_threads(given.threads)
    try:
        with running(given.peer_python) as peer:
            if given.device == "cuda":
                table = pd.DataFrame(announced(on_gpu.measure(peer, given.smoke), on_gpu.MODEL, machine("cuda")))
            else:
                table = pd.DataFrame(on_cpu(peer, SMOKE if given.smoke else FULL, given.data))
    except InputError as error:
        raise SystemExit(str(error)) from None
    for page in table[table.case == "full_page"].itertuples():
        print(f"{page.model}: a full page sustains {page.product_share:.0%} of {page.product_gflops:.0f} GFLOP/s.")
    if clock() == "wall" and (busy := table.other_load.max()) > 0.2:
        print(f"Other programs used up to {busy} cores meanwhile, which distorts times. Try --threads 1.")
    if out := given.out or (None if given.smoke else Path("results/benchmarks.csv")):
        store(table, out, KEY)
    print(f"Took {(time.perf_counter() - start) / 60:.1f} minutes." + (f" The table is in {out}." if out else ""))


if __name__ == "__main__":
    main()
