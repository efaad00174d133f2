"""The models and real pages of the benchmark, in our form and in the peer's."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.peer.work import Cuts
from docxeval.documents.datasets import read
from docxeval.documents.document import Document
from docxeval.engine.explainer import Explainer
from docxeval.engine.game import Game
from docxeval.engine.network import Network
from docxeval.features.embedded import EmbeddedFeatures
from docxeval.features.streams import has_layout_stream
from docxeval.models.build import build
from docxeval.models.checkpoint import Checkpoint, Conventions
from docxeval.settings.config import Settings


def documents(settings: Settings, dataset: str) -> list[Document]:
    """The test split, or a sample that has none, from the fewest words to the most."""
    found = list(read(settings.dataset_path(dataset), dataset))
    test = [document for document in found if document.split == "test"]
    return sorted(test or found, key=lambda document: (len(document.words), document.id))


def tagger(settings: Settings, model: str, pages: list[Document]) -> Checkpoint:
    """A model with an untrained head, which costs what a trained one does."""
    torch.manual_seed(settings.seed)
    labels = sorted({tag for page in pages for tag in page.tags or []})
    conventions = Conventions(window=settings.window)
    return build(settings.model_settings[model], "ser", labels, conventions, settings.image_size, pages)


def merge_groups(features: EmbeddedFeatures, count: int) -> None:
    """Join neighbours within each modality, until `count` groups are left."""
    old = features.groups
    modalities = old.kinds
    merged = np.empty(len(old), dtype=np.int64)
    for modality, numbers in zip(modalities, np.array_split(np.arange(count), len(modalities)), strict=True):
        members = np.flatnonzero(old.of(modality))
        merged[members] = numbers[np.arange(len(members)) * len(numbers) // len(members)]
    first = np.unique(merged, return_index=True)[1]
    features.groups = replace(old[first], size=np.bincount(merged, old.size).astype(np.int64))
    features.group_of_atom = torch.from_numpy(merged)[features.group_of_atom]


@dataclass
class Job:
    """The page of median length, with its targets and groups cut."""

    settings: Settings
    checkpoint: Checkpoint
    pages: list[Document]
    cuts: Cuts
    precision: str = "float32"
    merged: bool = True
    device: str = "cpu"

    def __post_init__(self) -> None:
        self.document = self.pages[len(self.pages) // 2]
        others = [page for page in self.pages[len(self.pages) // 4 :] if page is not self.document]
        network = Network(self.checkpoint, self.device, self.precision)
        self.explainer = Explainer(network, self.settings.seed, self.cuts.targets, train=others)
        game = self.explainer.game(self.document)
        self.features, self.targets, self.real_groups = game.features, game.targets, game.n_groups
        # With a whole number of groups per step, both libraries' curves pass through the same masks.
        per_step = max(1, round(game.n_groups / self.settings.probes.curve_steps))
        if self.merged:
            merge_groups(self.features, per_step * self.cuts.curve_steps)

    def game(self, noise_draws: int = 0) -> Game:
        """A game that remembers nothing."""
        self.explainer.noise_draws = noise_draws
        self.explainer.noise_deviation = self.settings.probes.infidelity_deviation
        return self.explainer.play(self.features, self.targets)

    def export(self, folder: Path) -> Path:
        """Write the model, and the embeddings, baselines and masks that the peer is given for free."""
        game = self.game().by_stream()
        features, shaped, embedded = game.features, game.shaped, self.features.embedded
        second = None
        if has_layout_stream(features):
            position, order = embedded["position"].tensor_split([embedded["text"].shape[1]], -1)
            embedded, second = (
                {"text": embedded["text"], "position": position},
                torch.cat([embedded["layout"], order], -1),
            )
        references = [shaped(game.fitted(other)) for other in game.references(self.cuts.samples // 2)]
        page = {
            "inputs": shaped(game.x),
            "baselines": shaped(game.baseline),
            "references": tuple(torch.cat(parts) for parts in zip(*references, strict=True)),
            "groups": shaped(features.group_of_atom.repeat_interleave(features.atom_width)),
            "embedded": sum(embedded.values()),
            "second stream": second,
            "free": features.free,
            "boxes": features.boxes,
            "tokens": [int(spec.tokens[0]) for spec in self.targets],
            "columns": [int(spec.columns[0]) for spec in self.targets],
        }
        self.checkpoint.model.save_pretrained(folder)
        torch.save(page, folder / "page.pt")
        return folder
