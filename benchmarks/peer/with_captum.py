"""Cases against Captum itself, at the version that DocXEval installs, on the model's own code in float32."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from captum import attr
from torch import Tensor

from benchmarks.peer.pages import tagger
from benchmarks.peer.rows import Row, timing
from benchmarks.peer.work import best_size, timed
from docxeval.api.page_explainer import PageExplainer
from docxeval.documents.document import Document
from docxeval.engine.explainer import Explainer
from docxeval.engine.network import Network
from docxeval.engine.network_game import NetworkGame
from docxeval.engine.players import Players
from docxeval.methods import attribute
from docxeval.settings.config import Settings
from docxeval.settings.plugins import MethodSpec
from docxeval.targets.spec import Request

TARGETS, STEPS = 2, 12  # as in `full_page`
TOLERANCE = 1e-3  # of the largest score


class Words:
    """A tagger as Captum takes it: from each word's presence, 1 at x and 0 at b, to the targets' log-odds."""

    def __init__(self, game: NetworkGame) -> None:
        features, self.readout, self.model = game.features, game.readout, game.network.checkpoint.model
        self.present, self.free = torch.ones(1, len(players := Players(game))), features.free
        self.word = torch.from_numpy(players.of_group)[features.group_of_atom[: len(self.free)]]
        # The model adds its own position embeddings, so their removal goes in with the text's.
        self.text, self.step = features.embedded["text"], sum(features.split(game.baseline - game.x).values())
        with torch.no_grad():
            self.batch = best_size(lambda size: self(self.present.expand(size, -1)), 16)

    def __call__(self, presence: Tensor) -> Tensor:
        removed = (1 - presence[:, self.word, None]) * self.step
        logits = self.model(
            inputs_embeds=self.text.expand(len(presence), -1, -1).index_add(1, self.free, removed)
        ).logits
        which = self.readout.every.expand(len(presence), -1)
        odds = self.readout.odds(logits[:, self.readout.rows(which)[0]], which)
        return self.readout.value(odds, which).float()

    def ablation(self) -> np.ndarray:
        """(K, words), from one call."""
        return attr.FeatureAblation(self).attribute(self.present, perturbations_per_eval=self.batch).numpy()

    def integrated_gradients(self) -> np.ndarray:
        explain = partial(attr.IntegratedGradients(self).attribute, n_steps=STEPS, internal_batch_size=self.batch)
        return torch.cat([explain(self.present, target=k) for k in self.readout.every.tolist()]).detach().numpy()


def _described(game: NetworkGame, theirs: Words) -> Row:
    page = {"page": game.document.id, "tokens": game.features.length, "targets": game.n_targets}
    return page | {"peer_batches": f"forward={theirs.batch}"}


def _strongest_drop(players: Players, scores: np.ndarray) -> float:
    """The mean drop in log-odds without each target's five highest other words."""
    tops = (frozenset(players.leading(np.argsort(-row, kind="stable"), k)) for k, row in enumerate(scores))
    return float(players.drop_each((top, k) for k, top in enumerate(tops)).mean())


def explain_page(model: str, pages: list[Document], words: int) -> Iterator[Row]:
    """All that `explain` does with a loaded model and a page, against one call of FeatureAblation."""
    page = min(pages, key=lambda page: abs(len(page.words) - words))
    explainer = PageExplainer.open(model, Request(), [], {}, [], log_odds=True, device="cpu")
    ours_s, explained = timed(lambda: explainer({"file": page.id, "page": 1, "sha256": ""}, page))

    reading = explainer.network.read(page)
    (game,) = Explainer(explainer.network).games(reading, reading.choose(Request()), log_odds=True)
    theirs, players = Words(game), Players(game)
    peer_s, singles = timed(theirs.ablation)
    (sums,) = explained.windows[0].sums.values()
    quality = _strongest_drop(players, players.totals(sums)) / _strongest_drop(players, singles)
    print(f"  {game.n_targets} fields. Our strongest words do {quality:.0%} of what Captum's do.")
    yield timing("explain_page", ours_s, peer_s, quality=quality, **_described(game, theirs))


def plain_backend(settings: Settings, model: str, pages: list[Document]) -> Iterator[Row]:
    """A method that removes and one that backpropagates, on a family that the fused encoder does not know."""
    network = Network(tagger(settings, model, pages), "cpu")
    game = Explainer(network, settings.seed, TARGETS).game(pages[len(pages) // 2]).in_log_odds()
    theirs, seconds = Words(game), np.zeros(2)
    for spec, by_captum in [
        (MethodSpec(use="feature_ablation"), theirs.ablation),
        (MethodSpec(use="integrated_gradients", options={"steps": STEPS}), theirs.integrated_gradients),
    ]:
        (ours_s, ours), (peer_s, expected) = timed(partial(attribute, game.replace(), spec)), timed(by_captum)
        if not np.abs(ours.sums.numpy() - expected).max() <= TOLERANCE * np.abs(expected).max():
            raise SystemExit(f"Captum's {spec.use} differs from ours on {model}, so their times mean nothing.")
        print(f"  ours / Captum: {spec.use} {ours_s:.2f} / {peer_s:.2f} s")
        seconds += ours_s, peer_s
    yield timing("plain_backend", *seconds, **_described(game, theirs))
