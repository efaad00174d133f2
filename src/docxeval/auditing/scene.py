"""One model on one page, ready to be asked about edits of it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from docxeval.api.page_explainer import PageExplainer
from docxeval.auditing.draft import Draft
from docxeval.auditing.predictions import GENERATED, Prediction, predictions_of, same_text
from docxeval.backends.generative import Generator
from docxeval.common.seeds import digest, generator
from docxeval.documents.document import Document
from docxeval.documents.lines import find_rows
from docxeval.engine.function_game import FunctionModel
from docxeval.engine.generative_game import GenerativeModel
from docxeval.engine.network import Network
from docxeval.targets.reading import Reading


@dataclass(frozen=True)
class Sheet:
    """A page, and where it came from."""

    origin: Mapping[str, Any]
    document: Document

    @property
    def name(self) -> str:
        """As the viewer has it."""
        return f"{self.origin['file']}, page {self.origin['page']}"

    @property
    def content(self) -> str:
        """Copies of a page share this, and so do the questions about it."""
        return digest(self.origin["sha256"], self.origin["page"])

    @cached_property
    def key(self) -> str:
        """All that a model's predictions depend on."""
        page = self.document
        return digest(self.content, page.words, page.boxes, page.segments, page.question)


@dataclass(frozen=True)
class Subject:
    """A model under audit."""

    explainer: PageExplainer
    key: str  # all that its results depend on, apart from the page

    @property
    def generator(self) -> Generator | None:
        network = self.explainer.network
        return network.generator if isinstance(network, GenerativeModel) else None

    @property
    def task(self) -> str:
        return GENERATED if self.generator else str(self.explainer.model["task"])

    @property
    def reads_words(self) -> bool:
        return not self.generator.reads_images if self.generator else self.explainer.network.reads_words

    @property
    def reads_image(self) -> bool:
        """A function may, for all that is known."""
        network = self.explainer.network
        if self.generator:
            return self.generator.reads_images
        return not isinstance(network, Network) or network.checkpoint.pixels is not None

    def read(self, document: Document) -> Reading:
        return self.explainer.network.read(document, self.explainer.request.question)

    def predict(self, document: Document) -> list[Prediction]:
        network = self.explainer.network
        if isinstance(network, FunctionModel):  # reading would look for regions, and refuse an answer with no label
            asked = replace(document, question=self.explainer.request.question or document.question)
            (chances,) = network.backend.probabilities([asked])
            return [Prediction(max(chances, key=chances.__getitem__))] if chances else []
        return predictions_of(self.read(document))


class Scene:
    """No edit is run twice, and each run serves all labels."""

    def __init__(self, subject: Subject, sheet: Sheet, predictions: list[Prediction]) -> None:
        self.subject, self.sheet, self.page, self.predictions = subject, sheet, sheet.document, predictions
        self.draft = Draft.of(self.page)
        self._said: dict[Draft, list[Prediction]] = {self.draft: predictions}

    @cached_property
    def picture(self) -> Image.Image | None:
        return None if self.page.image is None else self.page.picture()

    @cached_property
    def rows(self) -> list[list[int]]:
        return find_rows(self.page.boxes)

    def random(self, *purpose: object) -> np.random.Generator:
        """It does not depend on the model, so that two versions meet the same edits."""
        return generator(self.subject.explainer.seed, self.sheet.content, *purpose)

    def own(self, label: str) -> list[Prediction]:
        return [each for each in self.predictions if each.label == label]

    def context(self, label: str) -> list[int]:
        """The words outside a label's predictions."""
        inside = {word for each in self.own(label) for word in each.own}
        return [word for word in range(len(self.page.words)) if word not in inside]

    def others(self, label: str, chosen: Collection[int], draw: int) -> list[int]:
        """As many other words of the context, at random. Labels mostly draw the same ones, and so share a run."""
        free = set(self.context(label)) - set(chosen)
        order = self.random("others", draw).permutation(len(self.page.words)).tolist()
        return [word for word in order if word in free][: len(chosen)]

    def ask(self, draft: Draft) -> list[Prediction]:
        """What the model predicts, whether it was asked before or not."""
        picture = self.picture if self.subject.reads_image else None
        return self.subject.predict(draft.document(self.page, picture))

    def said(self, draft: Draft) -> list[Prediction]:
        draft = draft if self.subject.reads_image else Draft(draft.words)
        if draft not in self._said:
            self._said[draft] = self.ask(draft)
        return self._said[draft]

    def lost(self, draft: Draft, said: list[Prediction] | None = None) -> list[Prediction]:
        """The page's predictions that an edit changes."""
        after = self.said(draft) if said is None else said
        return [old for old in self.predictions if not any(_continues(old, new, draft) for new in after)]

    def gained(self, draft: Draft) -> list[Prediction]:
        """The predictions that only the edited page has."""
        return [new for new in self.said(draft) if not any(_continues(old, new, draft) for old in self.predictions)]


def _continues(old: Prediction, new: Prediction, draft: Draft) -> bool:
    """Whether the same words have the same label, however they are now spelt."""
    if old.label != new.label:
        return False
    return new.words == draft.descendants(old.words) if old.words else not new.words and same_text(old.text, new.text)
