"""How well a method finds the other words that a prediction rests on, and how often the check passes it.

    python -m benchmarks.causes MODEL data/funsd --format funsd --rivals lime kernel_shap

The five context words that a method ranks highest are removed together, and the loss in log-odds is set against a
reference: five greedy steps among the 12 best single removals.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from docxeval.api.model import open_model
from docxeval.common.seeds import generator
from docxeval.documents.datasets.formats import list_entries
from docxeval.documents.datasets.loading import complete, recogniser
from docxeval.documents.document import Document
from docxeval.engine.explainer import Explainer
from docxeval.engine.game import Game
from docxeval.engine.players import Players
from docxeval.findings.check import check
from docxeval.methods import attribute
from docxeval.settings.plugins import MethodSpec
from docxeval.targets.spec import Request

NOISE_TARGETS = 20  # for each page, at least
QUESTIONS = ["What is the total amount?", "What is the date?", "What is the name of the company?"]


def held_out(data: Path, format: str) -> Iterator[Document]:
    """In a seeded order. A dataset with no test split gives all its pages."""
    entries = sorted(list_entries(data, format), key=lambda entry: generator(entry.id).random())
    tested = [entry for entry in entries if entry.split == "test"]
    return (complete(entry, recogniser("eng"))[0] for entry in tested or entries)


def games(options: argparse.Namespace) -> Iterator[Game]:
    """The first window with targets of each page."""
    network, _ = open_model(options.model, None, None, None)
    explainer = Explainer(network, max_targets=1 if options.one_target else None, by_content=True)
    pages = held_out(options.data, options.format)
    long_enough = (page for page in pages if len(page.words) >= 40)
    for number, page in enumerate(islice(long_enough, options.skip, options.skip + options.pages)):
        reading = network.read(replace(page, question=None), QUESTIONS[number % len(QUESTIONS)])
        yield from islice(explainer.games(reading, reading.choose(Request()), log_odds=True), 1)


def at_equal_passes(name: str, game: Game, passes: int) -> MethodSpec:
    """Methods with no count to set take what they take, which the table shows."""
    points = max(passes // (1 + game.n_targets), 1)
    options = {
        "lime": {"samples": passes},
        "kernel_shap": {"samples": passes},
        "hierarchical_shapley": {"budget": max(passes / game.n_groups, 1.1)},
        "integrated_gradients": {"steps": points},
        "gradient_shap": {"samples": points},
    }
    return MethodSpec(use=name, options=options.get(name, {}))


def greedy(players: Players, target: int, candidates: list[int]) -> list[int]:
    chosen: list[int] = []
    for _ in range(5):
        rest = [player for player in candidates if player not in chosen]
        chosen.append(rest[players.drop_each((frozenset([*chosen, each]), target) for each in rest).argmax()])
    return chosen


def measure(game: Game, rivals: list[str], sample: int) -> Iterator[dict]:
    players, maps, passes = Players(game), {}, {}
    for name in ["cause_search", "random", *rivals]:
        before = game.passes
        sums = attribute(game, at_equal_passes(name, game, int(passes.get("cause_search", 0)))).sums.numpy()
        maps[name], passes[name] = players.totals(sums), game.passes - before
        if name in ("cause_search", "random"):
            yield from ({"method": name, "passed": each.passed} for each in check(game, sums))
            passes[f"{name} and check"] = game.passes - before
    for draw in range(NOISE_TARGETS // game.n_targets):  # a page with few targets is checked with more noise
        sums = attribute(game.replace(draw=draw), MethodSpec(use="random")).sums.numpy()
        yield from ({"method": "random", "passed": each.passed} for each in check(game, sums))
    yield {"method": "cause_search and check", "passes": passes["cause_search and check"]}
    yield {"method": "lime and check in 0.1.0", "passes": 221 + 7 * game.n_targets}

    words = np.flatnonzero(~players.regions & ~players.asked)
    maps["single words"], passes["single words"] = np.zeros_like(maps["random"]), len(words)
    maps["single words"][:, words] = players.drop([frozenset([word]) for word in words.tolist()]).T
    if all(target.words for target in game.targets):
        distances = [np.abs(players.word[:, None] - target.words).min(1) for target in game.targets]
        maps["nearest words"] = -np.array(distances, float)
        nearest = attribute(game, MethodSpec(use="nearest_words")).sums.numpy()
        yield from ({"method": "nearest words", "passed": each.passed} for each in check(game, nearest))
    for target in game.random("measured").permutation(game.n_targets)[:sample].tolist():
        context = words[players.context[target, words]]
        best = {name: context[np.argsort(-scores[target, context], kind="stable")] for name, scores in maps.items()}
        best["reference"] = np.array(greedy(players, target, best["single words"][:12].tolist()))
        for name, order in best.items():
            (loss,) = players.drop_each([(frozenset(order[:5].tolist()), target)])
            yield {"method": name, "loss": loss, "passes": passes.get(name)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--format", required=True)
    parser.add_argument("--pages", type=int, default=10)
    parser.add_argument("--skip", type=int, default=4, help="pages that served for tuning")
    parser.add_argument("--targets", type=int, default=3, help="of each page, for which the reference is found")
    parser.add_argument("--one-target", action="store_true", help="explain one field of each page, as --field does")
    parser.add_argument("--rivals", nargs="*", default=[])
    options = parser.parse_args()
    rows = [row for game in games(options) for row in measure(game, options.rivals, options.targets)]
    table = pd.DataFrame(rows).astype({"passed": float}).groupby("method")
    summary = table.mean().assign(measured=table["loss"].count(), checked=table["passed"].count())
    summary.insert(0, "share", summary["loss"] / summary["loss"]["reference"])
    print(summary.sort_values("share", ascending=False).to_string(float_format="{:.3g}".format, na_rep=""))


if __name__ == "__main__":
    main()
