"""From a document to the games that are played on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from torch import Tensor

from docxeval.common.seeds import Seed, generator
from docxeval.documents.document import Document
from docxeval.engine.attribution import ValuePool
from docxeval.engine.function_game import FunctionGame, FunctionModel
from docxeval.engine.game import Game
from docxeval.engine.generative_game import GenerativeGame, GenerativeModel
from docxeval.engine.network import Network
from docxeval.engine.network_game import NetworkGame
from docxeval.features.base import Features
from docxeval.features.embedded import EmbeddedFeatures
from docxeval.features.parts import PageParts
from docxeval.targets.fields import TagReading
from docxeval.targets.generated import ValueSpec
from docxeval.targets.reading import Reading
from docxeval.targets.spec import Placed, TargetSpec, sample_targets

Runner = Network | FunctionModel | GenerativeModel


@dataclass
class Explainer:
    """Makes games for one model."""

    network: Runner
    seed: int = 0
    max_targets: int | None = None
    noise_draws: int = 0  # for `infid`
    noise_deviation: float = 1.0
    train: Sequence[Document] = ()  # where `deep_shap` takes its references from, in order
    by_content: bool = False  # whether draws depend on a page's content; in a dataset they depend on its id
    _references: list[dict[str, Tensor]] = field(default_factory=list)

    def references(self, count: int) -> list[dict[str, Tensor]]:
        """The values of training documents' first windows, by modality."""
        assert isinstance(self.network, Network), "only its games ask for references"
        for i in range(len(self._references), min(count, len(self.train))):
            features = EmbeddedFeatures(self.network.inlets, self.network.checkpoint.windows(self.train[i])[0])
            self._references.append(features.split(features.x))
        return self._references[:count]

    def _seed(self, document: Document) -> Seed:
        return self.seed, document.fingerprint if self.by_content else document.id

    def play(self, features: Features, targets: list[TargetSpec], log_odds: bool = False) -> Game:
        seed = self._seed(features.document)
        if isinstance(self.network, FunctionModel):
            assert isinstance(features, PageParts)
            return FunctionGame(self.network, features, targets, seed, log_odds)
        if isinstance(self.network, GenerativeModel):
            assert isinstance(features, PageParts)
            return GenerativeGame(self.network, features, cast(list[ValueSpec], targets), seed, log_odds)
        assert isinstance(features, EmbeddedFeatures)
        pool = ValuePool(features, seed, self.noise_draws, self.noise_deviation)
        return NetworkGame(
            self.network, features, targets, seed, log_odds=log_odds, pool=pool, references=self.references
        )

    def games(self, reading: Reading, placed: list[Placed], log_odds: bool = False) -> Iterator[Game]:
        """One for each window that has targets and something to remove, with at most `max_targets` of them."""
        rng = generator(*self._seed(reading.document), "targets")
        for number, window in enumerate(reading.windows):
            if targets := [target for own, target in placed if own == number]:
                features = self.network.features(window)
                if len(features.groups):
                    yield self.play(features, sample_targets(targets, self.max_targets, rng), log_odds)

    def game(self, document: Document) -> Game | None:
        """The paper's window and targets; None where there is nothing to explain or to remove."""
        task = self.network.task
        reading = self.network.read(document, windows=None if task and task.name == "qa" else 1)
        return next(self.games(reading, reading.as_in_paper()), None)

    def games_by_label(self, document: Document, count: int) -> list[Game]:
        """A tagger's games for a sample of each label's words, whatever `max_targets` is."""
        reading = self.network.read(document)
        assert isinstance(reading, TagReading)
        placed = reading.by_label(count, generator(*self._seed(document), "labels"))
        return list(replace(self, max_targets=None, noise_draws=0).games(reading, placed))
