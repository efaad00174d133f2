"""Run both libraries in turn on every case, and write the table."""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from benchmarks.peer import agreement, ours
from benchmarks.peer.machine import OtherLoad, count_flop, product_rate
from benchmarks.peer.pages import Job, documents, tagger
from benchmarks.peer.process import Peer, running
from benchmarks.peer.work import METHODS, Cuts, clock
from docxeval.common.errors import InputError
from docxeval.common.files import atomic
from docxeval.metrics.table import LEVELS
from docxeval.settings import config

GOALS = {"full_page": 2.5, "ordered_metrics": 4, "setup_funsd": 10, "setup_cord": 25}  # each method: 1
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


def row(case: str, job: Job, ours_s: float, peer_s: float, **more: Any) -> dict[str, Any]:
    times = {"ours_s": ours_s, "peer_s": peer_s, "ratio": peer_s / ours_s, "goal": GOALS.get(case, 1)}
    page = {"page": job.document.id, "tokens": len(job.features.window.ids), "page_groups": job.real_groups}
    return {"case": case, **times, **more, **page, "groups": len(job.features.groups), "cuts": str(job.cuts)}


def page_row(case: str, job: Job, own: dict[str, float], theirs: dict[str, float], **more: Any) -> dict[str, Any]:
    total = sum(own.values())
    print("  ours / peer:", ", ".join(f"{kind} {own[kind]:.2f} / {theirs[kind]:.2f} s" for kind in theirs))
    return row(case, job, total, sum(theirs.values()), ordered_share=own["ordered"] / total, **more)


def _label(batches: dict[str, int]) -> str:
    return " ".join(f"{name}={size}" for name, size in batches.items())


def measure(peer: Peer, unpadded: Job, padded: dict[str, Job]) -> Iterator[dict[str, Any]]:
    """Every case for one model."""
    peer.load(job := unpadded)
    batches, routes = peer.ask("tune"), {}
    for method in METHODS:
        own_s = ours.time_method(job, method)
        peer_s, routes[method] = peer.ask("time_method", method=method, batches=batches)
        yield row(f"method_{method}", job, own_s, peer_s, peer_route=routes[method], peer_batches=_label(batches))

    rate, own = product_rate(), ours.time_page(job)
    theirs = peer.ask("time_page", batches=batches, routes=routes)
    sustained, rate = count_flop(lambda: ours.time_page(job)) / sum(own.values()), max(rate, product_rate())
    speed = {"ours_gflops": sustained / 1e9, "product_gflops": rate / 1e9, "product_share": sustained / rate}
    yield page_row("full_page", job, own, theirs, peer_batches=_label(batches), **speed)
    yield row("ordered_metrics", job, own["ordered"], theirs["ordered"], peer_batches=_label(batches))

    batches = None  # padded pages are equally long, so one search serves them all
    for dataset, job in padded.items():
        peer.load(job, job.settings.window)
        batches = batches or peer.ask("tune")
        own, theirs = ours.time_page(job), peer.ask("time_page", batches=batches, routes=routes)
        yield page_row(f"setup_{dataset}", job, own, theirs, peer_batches=_label(batches))


def run(peer: Peer, plan: Plan, data: Path, threads: int) -> pd.DataFrame:
    settings = config.load("paper", plan.changes | {"data_dir": data})
    pages = {dataset: documents(settings, dataset) for dataset in ("funsd", "cord")}
    torch.set_num_threads(threads)
    options = settings.probes.model_dump() | settings.scoring.model_dump() | {"levels": LEVELS}
    print(f"The peer: {peer.ask('start', threads=threads, options=options)}. Threads a side: {threads}.")
    print(f"The paper: {PAPER}.\nCut for both sides to: {plan.timed}")
    taggers = {(model, name): tagger(settings, model, pages[name]) for model in plan.models for name in pages}

    def job(model: str, dataset: str, cuts: Cuts, precision: str = "float32") -> Job:
        return Job(settings, taggers[model, dataset], pages[dataset], cuts, precision)

    for model in plan.models:
        gaps = agreement.check(peer, job(model, "cord", plan.check))
        worst = max(gaps, key=gaps.get)
        print(f"{model}: {len(gaps)} results agree; {worst} is nearest its tolerance, at {gaps[worst]:.1%}.")
    rows, load = [], OtherLoad()
    for model in plan.models:
        padded = {dataset: job(model, dataset, plan.timed, settings.precision) for dataset in pages}
        for found in measure(peer, job(model, "funsd", plan.timed), padded):
            verdict = "" if found["ratio"] >= found["goal"] else f", under its goal of {found['goal']}"
            print(model, "{case}: {ours_s:.3g} s against {peer_s:.3g} s, {ratio:.1f}x".format(**found) + verdict)
            rows.append(
                {"case": found["case"], "model": model}
                | found
                | {"threads": threads, "clock": clock(), "other_load": load()}
            )
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peer", description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="an interpreter with envs/peer.txt installed")
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds the folders funsd and cord")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="with 1, CPU time is measured")
    parser.add_argument("--smoke", action="store_true", help="tiny models, to try the code; writes only with --out")
    parser.add_argument("--out", type=Path, help="default: results/benchmarks.csv")
    given, start = parser.parse_args(), time.perf_counter()
    if not given.peer_python.is_file():
        parser.error(f"{given.peer_python} is not there. `make bench` creates the peer's environment.")
    try:
        with running(given.peer_python) as peer:
            table = run(peer, SMOKE if given.smoke else FULL, given.data, given.threads)
    except InputError as error:
        raise SystemExit(str(error)) from None
    for page in table[table.case == "full_page"].itertuples():
        print(f"{page.model}: a full page sustains {page.product_share:.0%} of {page.product_gflops:.0f} GFLOP/s.")
    if clock() == "wall" and (busy := table.other_load.max()) > 0.2:
        print(f"Other programs used up to {busy} cores meanwhile, which distorts times. Try --threads 1.")
    if out := given.out or (None if given.smoke else Path("results/benchmarks.csv")):
        with atomic(out) as scratch:
            table.to_csv(scratch, index=False, float_format="%.4g")
    print(f"Took {(time.perf_counter() - start) / 60:.1f} minutes." + (f" The table is in {out}." if out else ""))


if __name__ == "__main__":
    main()
