"""The game of a user's function. It has masks alone: each is turned into a page, which the function is asked about."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from docxeval.backends.function import ROUNDED, TINY, FunctionBackend, Predict, log_odds
from docxeval.common.errors import InputError
from docxeval.common.seeds import Seed
from docxeval.documents.document import Document
from docxeval.engine.attribution import Pool
from docxeval.engine.game import Game
from docxeval.features.parts import PageParts
from docxeval.models.tasks import Classification
from docxeval.models.windows import Window
from docxeval.settings.catalog import Need
from docxeval.targets.classes import ClassReading
from docxeval.targets.readout import Readout
from docxeval.targets.spec import TargetSpec

BATCH = 16  # documents in one call, each with its own copy of the image


class FunctionModel:
    """A function from a list of documents to each one's probabilities by label."""

    task, fast, reads_words = None, None, True

    def __init__(self, predict: Predict, name: str) -> None:
        self.backend = FunctionBackend(predict, name)
        self.how_run = {"backend": "function"}
        self._parts: PageParts | None = None
        self._answers: dict[bytes, dict[str, float]] = {}  # by mask; a call may cost money, so none is made twice

    def offers(self, need: Need) -> bool:
        return False

    def ask(self, parts: PageParts, keep: np.ndarray) -> list[dict[str, float]]:
        """The probabilities under (M, N) masks."""
        if parts is not self._parts:
            self._parts, self._answers = parts, {}
        names = [np.packbits(row).tobytes() for row in keep]
        new = list({name: row for name, row in zip(names, keep, strict=True) if name not in self._answers}.items())
        for batch in (dict(new[first : first + BATCH]) for first in range(0, len(new), BATCH)):
            answers = self.backend.probabilities([parts.without(row) for row in batch.values()])
            self._answers.update(zip(batch, answers, strict=True))
        return [self._answers[name] for name in names]

    def read(self, document: Document, question: str | None = None, windows: int | None = None) -> ClassReading:
        document = replace(document, question=question or document.question)
        parts = PageParts(document)
        (intact,) = self.ask(parts, np.ones((1, len(parts.groups)), bool))
        if not intact:
            raise InputError(f"{self.backend.name} gave no label for {document.id}.")
        logits = np.array([list(intact.values())])  # only their order is read
        return ClassReading(Classification(list(intact)), [Window.without_tokens(document)], [logits])

    def features(self, window: Window) -> PageParts:
        """Regions are left out where hiding all of them changes nothing, with the words or without them."""
        parts = self._parts if self._parts and self._parts.document is window.document else PageParts(window.document)
        regions = parts.groups.regions
        if regions.any() and not regions.all():
            masks = np.array([np.ones_like(regions), ~regions, regions, np.zeros_like(regions)])
            whole, words_alone, regions_alone, empty = self.ask(parts, masks)
            if whole == words_alone and regions_alone == empty:
                parts = PageParts(window.document, with_regions=False)
                self._parts, self._answers = parts, {np.packbits(~regions[~regions]).tobytes(): whole}
        return parts


class FunctionGame(Game):
    features: PageParts
    batch_size = BATCH

    def __init__(
        self, model: FunctionModel, parts: PageParts, targets: Sequence[TargetSpec], seed: Seed, log_odds: bool
    ) -> None:
        self.model, self.labels = model, [target.label for target in targets]
        own = [replace(target, columns=[column]) for column, target in enumerate(targets)]
        task, window = Classification(self.labels, independent=True), Window.without_tokens(parts.document)
        super().__init__(parts, targets, Readout(own, task, window, self.device, log_odds), Pool(parts), seed)
        (self.intact_answer,) = model.ask(parts, np.ones((1, self.n_groups), bool))
        self.zero = ROUNDED if set(self.intact_answer.values()) <= {0, 1} else TINY

    @property
    def baselines(self) -> dict[str, str]:
        return {kind: {"text": "absent", "image": "paper"}[kind] for kind in self.groups.kinds}

    def odds_of(self, answers: list[dict[str, float]]) -> Tensor:
        """(M, K, 1)."""
        rows = np.array([log_odds(answer, self.labels, self.zero) for answer in answers])
        return torch.from_numpy(rows).view(-1, self.n_targets, 1)

    def _intact_odds(self) -> Tensor:
        return self.odds_of([self.intact_answer])[0]

    def _drop_masked(self, keep: Tensor, which: Tensor, fast: bool, atoms: bool = False) -> Tensor:
        odds = self.odds_of(self.model.ask(self.features, keep.numpy()))
        self.passes += len(keep)
        return self.readout.drop(self._intact_odds(), odds.gather(1, which[..., None]), which)
