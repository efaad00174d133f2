"""From a document to the game that the benchmark plays on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from docxeval.documents.document import Document
from docxeval.engine.attribution import Pool
from docxeval.engine.features import Features
from docxeval.engine.game import Game
from docxeval.engine.network import Network
from docxeval.engine.rules import Plain
from docxeval.models.tasks import Decision
from docxeval.seeds import generator


@torch.no_grad()
def logits(features: Features, parts: dict[str, Tensor], bias: Tensor | None, precision: str) -> np.ndarray:
    """The logits of a batch of inputs, shaped for the task: (batch, 1 or tokens, classes)."""
    network = features.network
    count = 1 if network.checkpoint.task.name == "cls" else len(features.window.ids)
    rows = torch.arange(count, device=network.device).expand(len(parts["text"]), -1)
    return network.encoder(precision)(features.enter(parts), bias, rows, Plain()).cpu().numpy()


def intact_logits(features: Features) -> np.ndarray:
    bias = features.network.architecture.bias(features.boxes)
    return logits(features, features.split(features.x[None]), bias, "float32")[0]


def sample_targets(decisions: list[Decision], count: int | None, rng: np.random.Generator) -> list[Decision]:
    """At most `count` targets, each weighted by how many it stands for."""
    if count is None or count >= len(decisions):
        return decisions
    chosen = sorted(rng.permutation(len(decisions))[:count])
    return [replace(decisions[i], weight=len(decisions) / count) for i in chosen]


@dataclass
class Explainer:
    """Makes games for one model."""

    network: Network
    seed: int = 0
    max_targets: int | None = None
    noise_draws: int = 0  # for `infid`
    noise_deviation: float = 1.0
    train: Sequence[Document] = ()  # where `deep_shap` takes its references from, in order
    by_content: bool = False  # whether draws depend on a page's content; in a dataset they depend on its id
    _references: list[dict[str, Tensor]] = field(default_factory=list)

    def references(self, count: int) -> list[dict[str, Tensor]]:
        """The values of training documents' first windows, by modality."""
        for i in range(len(self._references), min(count, len(self.train))):
            features = Features(self.network, self.network.checkpoint.windows(self.train[i])[0])
            self._references.append(features.split(features.x))
        return self._references[:count]

    def play(self, features: Features, decisions: list[Decision], log_odds: bool = False) -> Game:
        document = features.window.document
        seed = self.seed, document.fingerprint if self.by_content else document.id
        pool = Pool(features, seed, self.noise_draws, self.noise_deviation)
        return Game(features, decisions, seed, log_odds=log_odds, pool=pool, references=self.references)

    def game(self, document: Document) -> Game | None:
        """The benchmark's window and targets; None where there is nothing to explain or to remove."""
        checkpoint = self.network.checkpoint
        windows = checkpoint.windows(document)[: None if checkpoint.task.name == "qa" else 1]
        features = {id(window): Features(self.network, window) for window in windows}
        window, decisions = checkpoint.task.decisions(windows, [intact_logits(each) for each in features.values()])
        if not decisions or not len(features[id(window)].groups):
            return None
        rng = generator(self.seed, document.id, "targets")
        return self.play(features[id(window)], sample_targets(decisions, self.max_targets, rng))
