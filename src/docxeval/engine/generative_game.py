"""The game of a model that generates its answer. Each mask is turned into a page, on which the answer is scored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from docxeval.backends.generative import Generator
from docxeval.common.errors import InputError
from docxeval.common.seeds import Seed
from docxeval.documents.document import Document
from docxeval.documents.lines import number_lines
from docxeval.documents.ocr import has_tesseract
from docxeval.engine.attribution import Pool
from docxeval.engine.game import Game
from docxeval.features.parts import PageParts
from docxeval.features.regions import PageRegions
from docxeval.models.tasks import Generation
from docxeval.models.windows import Window
from docxeval.settings.catalog import Need
from docxeval.targets.generated import GeneratedReading, ValueReadout, ValueSpec

MOST_CHECKED = 3  # words or regions; each further one costs a tile in every pass of the check


class GenerativeModel:
    """A vision-language model, which is given the page's image, or a language model, which is given its words."""

    task, fallback = Generation([]), None

    def __init__(self, generator: Generator) -> None:
        self.generator, self.fast, self.how_run = generator, generator.precision, generator.how_run
        self.reads_words = not generator.reads_images or has_tesseract()  # words only name the regions of an image
        self.baselines = {"image": "paper"} if generator.reads_images else {"text": "absent"}
        self.on_pass: Callable[[int], None] = lambda count: None  # is told of passes as they end

    def offers(self, need: Need) -> bool:
        return False

    def read(self, document: Document, question: str | None = None, windows: int | None = None) -> GeneratedReading:
        if not (question := question or document.question or "").strip():
            raise InputError("This model answers questions, so give one with --question.")
        if self.generator.reads_images and document.image is None:
            raise InputError(f"The model reads the page's image, and {document.id} has none.")
        document = replace(document, question=question)
        if not self.generator.reads_images:  # a dataset's own segments would give away its fields
            document = replace(document, segments=number_lines(list(document.boxes)))
        return GeneratedReading(document, self.generator.answer(document), self.generator.reworded)

    def features(self, window: Window) -> PageParts:
        document = window.document
        return PageRegions(document) if self.generator.reads_images else PageParts(replace(document, image=None))


class GenerativeGame(Game):
    features: PageParts
    targets: list[ValueSpec]  # type: ignore[assignment]

    def __init__(
        self, model: GenerativeModel, parts: PageParts, targets: Sequence[ValueSpec], seed: Seed, log_odds: bool
    ) -> None:
        self.model, self.generator, self.batch_size = model, model.generator, model.generator.batch_size
        self.scale = self.generator.scale
        readout = ValueReadout(targets, self.scale == Generator.scale, log_odds)
        super().__init__(parts, targets, readout, Pool(parts), seed)
        # Enough to hide every copy of a short value.
        self.checked = min(max(sum(map(len, each.printed)) or MOST_CHECKED for each in targets), MOST_CHECKED)
        self._known: dict[bytes, np.ndarray] = {}  # by mask; the game in its other unit shares it
        if self.generator.reads_images and not self.words:
            self.notes = ("No words are known for this page, so its regions were found from the ink alone.",)

    @property
    def baselines(self) -> dict[str, str]:
        return self.model.baselines

    def scores(self, keep: np.ndarray) -> Tensor:
        """(M, K, 1) under (M, N) masks, of which none runs twice."""
        names = [np.packbits(row).tobytes() for row in keep]
        new = {name: row for name, row in zip(names, keep, strict=True) if name not in self._known}
        order = sorted(new, key=lambda name: new[name].sum())  # so that prompts of like length share a batch
        for batch in (order[part] for part in self.batches(len(order))):
            pages = [partial(self.features.without, new[name]) for name in batch]
            self._known.update(zip(batch, self.generator.scores(pages, self.targets), strict=True))
            self.model.on_pass(len(batch))
        return torch.from_numpy(np.array([self._known[name] for name in names], float)).view(-1, self.n_targets, 1)

    def _intact_odds(self) -> Tensor:
        return self.scores(np.ones((1, self.n_groups), bool))[0]

    def _drop_masked(self, keep: Tensor, which: Tensor, fast: bool, atoms: bool = False) -> Tensor:
        self.passes += len(keep)
        intact = self._intact_odds()
        return self.readout.drop(intact, self.scores(keep.numpy()).gather(1, which[..., None]), which)
