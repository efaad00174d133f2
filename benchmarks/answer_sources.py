"""Whether a generative model's answers are traced to their true place, and whether those with none are caught.

    python -m benchmarks.answer_sources HuggingFaceTB/SmolVLM-256M-Instruct data --out sources.jsonl --workers 12

It adds a row to `--out` as each question ends, goes on from the rows that are there, and prints a summary.
"""

import argparse
import json
import multiprocessing
import time
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from docxeval.analysis.boxes import on_words
from docxeval.api.model import Asking, open_model
from docxeval.common.seeds import digest
from docxeval.documents.datasets import read
from docxeval.documents.datasets.matching import best_spans
from docxeval.documents.document import Document
from docxeval.engine.explainer import Explainer
from docxeval.findings.check import check
from docxeval.findings.source import source
from docxeval.methods.blocks import block_search

SEED = 0
FIRST_CORD = 400  # The thresholds were chosen on CORD's receipts below this number, and on SROIE's training split.
ABSENT = [
    "What is the passport number?",
    "What is the blood type?",
    "What is the name of the ship?",
    "What is the flight number?",
    "What is the customer's date of birth?",
    "What is the hotel room number?",
    "What is the diagnosis?",
    "What is the student's grade?",
    "What is the wind speed?",
    "Who is the author of the book?",
]


def questions(data: Path, counts: dict[str, int]) -> list[tuple[str, Document]]:
    """Seeded samples of those whose answer is printed `once`, is `repeated`, or is `absent`, half from each dataset."""
    sroie = [each for each in read(data / "sroie", "sroie_qa") if each.split == "test"]
    cord = [each for each in read(data / "cord", "cord_qa") if int(each.image.stem[-5:]) >= FIRST_CORD]
    drawn = [sorted(own, key=lambda each: digest(SEED, each.id)) for own in (sroie, cord)]
    kinds: dict[str, list[list[Document]]] = {"once": [], "repeated": [], "absent": []}
    for own in drawn:
        copies = [len(best_spans(each.words, each.answers, 0)) if each.answer_span else 0 for each in own]
        kinds["once"].append([each for each, count in zip(own, copies, strict=True) if count == 1])
        kinds["repeated"].append([each for each, count in zip(own, copies, strict=True) if count > 1])
        kinds["absent"].append(list({each.image: each for each in own}.values()))
    chosen = []
    for kind, (first, second) in kinds.items():
        for number, page in enumerate(
            [each for pair in zip(first, second, strict=False) for each in pair][: counts[kind]]
        ):
            absent = replace(page, question=ABSENT[number // 2 % len(ABSENT)], answers=None, answer_span=None)
            chosen.append((number / counts[kind], kind, absent if kind == "absent" else page))
    return [
        (kind, page) for _, kind, page in sorted(chosen, key=lambda each: each[:2])
    ]  # so that any start is a sample


@cache
def model_of(name: str):
    torch.set_num_threads(1)
    return open_model(name, None, None, None, Asking(max_tokens=64))[0]


def measure(name: str, checked: bool, task: tuple[str, Document, bool]) -> dict:
    """A wrong answer to a question that has a right one counts for neither figure, so it is not explained."""
    (kind, page, with_words), model = task, model_of(name)
    start, cpu = time.perf_counter(), time.process_time()
    reading = model.read(page if with_words else replace(page, words=[], boxes=[], segments=None, answer_span=None))
    row = {"id": page.id, "kind": kind, "with_words": with_words, "question": page.question, "truth": page.answers}
    row |= {"said": reading.prediction, "device": str(model.generator.model.device), "precision": model.fast}
    game = next(Explainer(model).games(reading, reading.as_in_paper()[:1], log_odds=True), None)
    row |= {"value": game and game.targets[0].value, "right": game and game.targets[0].correct}
    if game is None or row["right"] is False:
        return row
    sums = block_search(game).sums.numpy()
    order, (found,) = np.argsort(-sums[0], kind="stable")[:5], source(game)["targets"]
    row |= {"groups": game.n_groups, "passes": len(game._known), "status": found["status"], "source": found}
    row["top"] = [[int(game.groups.word[i]), game.groups.box[i].round().tolist(), sums[0, i]] for i in order]
    if page.answer_span:
        spans = [page.answer_span, *best_spans(page.words, page.answers, 0)]
        true = on_words(game.groups, np.array(page.boxes, float), spans)
        row["true_boxes"] = [page.boxes[first : last + 1] for first, last in dict.fromkeys(spans)]
        row["covers"] = bool(true[order[0]] and sums[0, order[0]] > 0)
    row |= {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu}
    if checked and with_words:
        (verdict,) = check(game, sums)
        row |= {"passed": verdict.passed, "check": asdict(verdict)}
    return row


def summary(rows: list[dict]) -> str:
    table = pd.DataFrame(rows).reindex(columns=["kind", "with_words", "right", "covers", "status", "passed"])
    lines = []
    for with_words, own in table.groupby("with_words"):
        right, absent = own[own["right"].eq(True)], own[own["kind"] == "absent"]
        shares = {
            "answered rightly": own.loc[own["kind"] != "absent", "right"].eq(True),
            "right and printed once, top region covers the value": right.loc[right["kind"] == "once", "covers"].eq(
                True
            ),
            "right and repeated, top region covers a copy": right.loc[right["kind"] == "repeated", "covers"].eq(True),
            "right, yet not marked as read": right["status"] != "read",
            "not on the page, and marked so": absent["status"] != "read",
            "right, and the check holds": right["passed"].dropna().eq(True),
        }
        lines.append("With the dataset's words" if with_words else "With no words")
        lines += [f"  {name}: {each.sum()} of {len(each)}" for name, each in shares.items() if len(each)]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path, help="the folder that holds cord and sroie")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--workers", type=int, default=1, help="processes; one cannot prepare images as fast as a GPU")
    parser.add_argument("--check", action="store_true", help="also run the check, which doubles the passes")
    parser.add_argument("--words", choices=["both", "with", "without"], default="both")
    for kind, count in {"once": 60, "repeated": 16, "absent": 20}.items():
        parser.add_argument(f"--{kind}", type=int, default=count)
    given = parser.parse_args()

    rows = [json.loads(line) for line in given.out.read_text().splitlines()] if given.out.exists() else []
    done = {(row["kind"], row["id"], row["with_words"]) for row in rows}
    asked, modes = questions(given.data, vars(given)), {"both": [True, False], "with": [True], "without": [False]}
    tasks = [
        (kind, page, mode) for mode in modes[given.words] for kind, page in asked if (kind, page.id, mode) not in done
    ]
    given.out.parent.mkdir(parents=True, exist_ok=True)
    with multiprocessing.get_context("spawn").Pool(given.workers) as pool, given.out.open("a") as file:
        for row in pool.imap_unordered(partial(measure, given.model, given.check), tasks):
            print(json.dumps(row), file=file, flush=True)
            rows.append(row)
    print(summary(rows))


if __name__ == "__main__":
    main()
