"""One question about one receipt: the default explanation against Captum's FeatureAblation and ContextCite's Lasso.

All three get the same regions, model and precision, and are judged by the same deletion curve.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from captum.attr import FeatureAblation, ImageMaskInput, LLMAttribution
from sklearn.linear_model import Lasso
from sklearn.preprocessing import StandardScaler

from benchmarks.peer.rows import KEY, announced, timing
from benchmarks.peer.work import clock, timed
from benchmarks.results import processor_name, store
from docxeval.api.model import open_model
from docxeval.documents.datasets import read
from docxeval.engine.explainer import Explainer
from docxeval.engine.generative_game import GenerativeGame
from docxeval.findings.source import source
from docxeval.methods.blocks import block_search
from docxeval.probes.curves import ranks

MODEL, QUESTION, WORDS = "HuggingFaceTB/SmolVLM-256M-Instruct", "What is the date?", 60
REMOVED = np.array([1, 2, 4, 8, 16])  # regions, at the steps of the deletion curve
TIMED_REGIONS = 4


def owners(game: GenerativeGame) -> torch.Tensor:
    """(height, width) the group that owns each pixel, or -1."""
    parts = game.features
    owner = torch.full(parts.page.size[::-1], -1, dtype=torch.int32)
    for group, (left, top, right, bottom) in reversed(list(enumerate([*parts.marks, *parts.cells]))):
        owner[top : bottom + 1, left : right + 1] = group
    return owner


def ablated(game: GenerativeGame, **masks: object) -> tuple[ImageMaskInput, np.ndarray]:
    """Captum's input, and its scores for the value's tokens."""
    checkpoint, (target,) = game.generator.checkpoint, game.targets
    page = ImageMaskInput(
        game.features.page,
        baseline=game.features.paper,
        processor_fn=lambda image: {
            name: value.to(checkpoint.model.device)
            for name, value in checkpoint.inputs(replace(game.document, image=image)).items()
        },
        **masks,
    )
    answer = torch.tensor(target.answer.ids[: target.tokens[-1] + 1])
    with torch.no_grad():
        method = LLMAttribution(FeatureAblation(checkpoint.model), checkpoint.tokenizer)
        found = method.attribute(page, answer, forward_in_tokens=False)
    return page, found.token_attr[target.tokens].sum(0).cpu().numpy()


def captum(game: GenerativeGame, whole: bool) -> tuple[float, np.ndarray]:
    """Its passes all cost the same, so unless `whole` a few are timed, and its map is made with our cache of tiles."""
    owner, tiles = owners(game), game.generator.tiles
    if whole or tiles is None:
        seconds, (page, scores) = timed(lambda: ablated(game, mask=owner))
    else:
        few = np.linspace(0, len(game.words) - 1, TIMED_REGIONS).astype(int).tolist()
        seconds, (_, plain) = timed(lambda: ablated(game, mask_list=[owner == group for group in few]))
        seconds *= (game.n_groups + 1) / (TIMED_REGIONS + 1)
        with tiles.inside(game.generator.model):
            page, scores = ablated(game, mask=owner)
        np.testing.assert_allclose(scores[[page.mask_id_to_idx[group] for group in few]], plain, atol=0.3)
    sums = np.zeros(game.n_groups + 1)  # the last is the paper, which is no region
    sums[list(page.mask_id_to_idx)] = scores
    return seconds, sums[None, :-1]


def context_cite(game: GenerativeGame, budget: float) -> tuple[float, np.ndarray, int]:
    """Masks that keep half the regions, for as long as the time lasts; a Lasso on the log-odds per token."""
    rng, masks, logs, seconds = np.random.default_rng(0), [], [], 0.0
    while seconds < budget or len(masks) < 2:
        masks.append(rng.random(game.n_groups) < 0.5)
        spent, value = timed(lambda: game.value(masks[-1][None]).item())
        logs.append(min(value, -1e-9))
        seconds += spent
    odds = (np.array(logs) - np.log(-np.expm1(logs))) / len(game.targets[0].tokens)
    scaler = StandardScaler().fit(masks)
    return seconds, (Lasso(0.01).fit(scaler.transform(masks), odds).coef_ / scaler.scale_)[None], len(masks)


def deletion(game: GenerativeGame, sums: np.ndarray, side: str) -> dict[str, float]:
    """The mean drop over the curve's steps. Higher is better."""
    keep = ranks(game, sums) >= REMOVED[:, None]
    print(side, "drops:", game.drop(keep)[:, 0].numpy().round(1))
    return {
        f"{side}_drop": game.in_probability().drop(keep).mean().item(),
        f"{side}_log_drop": game.drop(keep).mean().item(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.vision_language", description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds the folder sroie")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads(), help="with 1, CPU time is measured")
    parser.add_argument("--whole", action="store_true", help="time every one of Captum's passes")
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks.csv"))
    given = parser.parse_args()
    torch.set_num_threads(given.threads)
    receipts = (page for page in read(given.data / "sroie", "sroie") if page.split == "test")
    page = min(receipts, key=lambda page: (abs(len(page.words) - WORDS), page.id))
    model, _ = open_model(given.model, None, None, given.device)

    def rows():
        answering, reading = timed(lambda: model.read(page, QUESTION))  # every side needs the answer
        making, game = timed(lambda: next(Explainer(model).games(reading, reading.as_in_paper()[:1], log_odds=True)))
        searching, (sums, _) = timed(lambda: (block_search(game).sums.numpy(), source(game)))
        shared, ours = answering + making, answering + making + searching
        print(f"{reading.prediction!r} took {len(game._known)} passes.")
        about = {"page": page.id, "groups": game.n_groups, "precision": model.fast} | deletion(game, sums, "ours")

        seconds, sums = captum(game, given.whole)
        cuts = "" if given.whole or game.generator.tiles is None else f"timed_regions={TIMED_REGIONS}"
        theirs = {"peer_route": "captum", "cuts": cuts} | deletion(game, sums, "peer")
        yield timing("vision_language", ours, shared + seconds, **about, **theirs)

        seconds, sums, count = context_cite(game, searching)
        theirs = {"peer_route": "contextcite", "cuts": f"masks={count}"} | deletion(game, sums, "peer")
        yield timing("vision_language_contextcite", ours, shared + seconds, **about, **theirs)

    machine = {"processor": processor_name(given.device), "threads": given.threads, "clock": clock()}
    store(pd.DataFrame(announced(rows(), given.model, machine)), given.out, KEY)


if __name__ == "__main__":
    main()
