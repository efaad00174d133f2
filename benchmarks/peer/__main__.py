"""Run both libraries in turn on every case, and write the table."""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from benchmarks.peer import crowded, on_cpu, on_gpu, with_captum
from benchmarks.peer.pages import Job, documents, tagger
from benchmarks.peer.process import Peer, running
from benchmarks.peer.rows import KEY, Row, announced
from benchmarks.peer.work import Cuts, clock
from benchmarks.results import processor_name, store
from docxeval.common.errors import InputError
from docxeval.estimate.replica import PUBLISHED
from docxeval.settings import presets

CASES = ["full_page", "setup", "paper_counts", "plain_backend", "explain_page", "explain_beside_busy"]
TAGGER, PLAIN = "dslim/bert-base-NER", "modernbert-minilm-size"
MINILM = PUBLISHED["sentence-transformers/all-MiniLM-L6-v2"] | {"num_attention_heads": 12}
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
    whole: Cuts  # of `paper_counts`
    words: int  # of `explain_page`


# Curves are about 40% of our passes in the paper, and methods and their re-runs about 55%. The cuts aim at the same.
FULL = Plan(
    ("bert-minilm", "layoutlmv3-minilm"),
    {},
    check=Cuts(2, 1, 8, 4, 4, 1, 16, 112),
    timed=Cuts(2, 3, 12, 12, 2, 1, 128, 160),
    whole=Cuts(512, 3, 200, 200, 200, 10, 8, 16),
    words=150,
)
_LEAST = Cuts(2, 1, 4, 4, 4, 1, 16, 32)
SMOKE = Plan(("bert-tiny", "layoutlmv3-tiny"), {"window": 48, "image_size": 48}, _LEAST, _LEAST, _LEAST, words=0)


def machine(device: str) -> Row:
    clocked = "wall" if device == "cuda" else clock()
    return {"processor": processor_name(device), "threads": torch.get_num_threads(), "clock": clocked}


def cpu_rows(peer: Peer, plan: Plan, data: Path, cases: list[str]) -> Iterator[Row]:
    unaccelerated = {"model_settings": {PLAIN: {"architecture": "modernbert", "size": MINILM}}}
    settings, here = presets.load("paper", plan.changes | unaccelerated | {"data_dir": data}), machine("cpu")
    pages = {dataset: documents(settings, dataset) for dataset in ("funsd", "cord")}
    peer.start(settings)
    print(f"The paper: {PAPER}.\nCut for both sides to: {plan.timed}")

    def job(model: str, dataset: str, cuts: Cuts, merged: bool = True) -> Job:
        return Job(settings, tagger(settings, model, pages[dataset]), pages[dataset], cuts, merged=merged)

    for model in plan.models:
        routes: dict[str, str] = {}
        if "full_page" in cases:
            on_cpu.check(peer, job(model, "cord", plan.check))
            yield from announced(on_cpu.full_page(peer, job(model, "funsd", plan.timed), routes), model, here)
        if "setup" in cases:
            jobs = {dataset: job(model, dataset, plan.timed) for dataset in pages}
            yield from announced(on_cpu.padded(peer, jobs, routes), model, here)
    if "paper_counts" in cases:
        whole = job(model := plan.models[0], "cord", plan.whole, merged=False)
        yield from announced(on_cpu.paper_counts(peer, whole), model, here)
    if "plain_backend" in cases:
        yield from announced(with_captum.plain_backend(settings, PLAIN, pages["funsd"]), PLAIN, here)
    if "explain_page" in cases:
        yield from announced(with_captum.explain_page(TAGGER, pages["funsd"], plan.words), TAGGER, here)
    if "explain_beside_busy" in cases:
        yield from announced(crowded.explain_beside_busy(TAGGER), TAGGER, here)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peer", description=__doc__)
    parser.add_argument("--peer-python", type=Path, required=True, help="an interpreter with envs/peer.txt installed")
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds the folders funsd and cord")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="the case of `cuda` needs no data")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES, help="on a CPU; default: all")
    parser.add_argument("--models", nargs="+", help=f"against the peer on a CPU; default: {' '.join(FULL.models)}")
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
                plan = SMOKE if given.smoke else FULL
                plan = replace(plan, models=tuple(given.models)) if given.models else plan
                table = pd.DataFrame(cpu_rows(peer, plan, given.data, given.cases))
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
