"""Section 3.3: choose the baselines that hurt the task least when they replace random groups."""

from itertools import product
from typing import Any

import numpy as np
import torch

from docxeval.common.seeds import generator
from docxeval.documents.document import Document
from docxeval.engine.cost import Work
from docxeval.engine.network import Network
from docxeval.features.baselines import CANDIDATES, baseline
from docxeval.models.tasks import score
from docxeval.settings.config import SweepSettings


def combinations(modalities: tuple[str, ...]) -> list[dict[str, str]]:
    return [dict(zip(modalities, names, strict=True)) for names in product(*(CANDIDATES[m] for m in modalities))]


def cost(modalities: tuple[str, ...], settings: SweepSettings) -> Work:
    """For one window."""
    count = len(combinations(modalities))
    return Work(fast=1 + count * len(settings.fractions) * settings.repeats, call=1 + count, features=1)


def tally_document(network: Network, document: Document, settings: SweepSettings, seed: int) -> np.ndarray:
    """The task's tallies: for the intact page, then for each combination, fraction and repeat."""
    checkpoint = network.checkpoint
    windows, outputs = checkpoint.windows(document), []
    for number, window in enumerate(windows):
        features = network.features(window)
        count = len(features.groups)
        masks = [  # the same for every combination, so that they are compared in pairs
            generator(seed, document.id, "sweep", number, fraction, repeat).permutation(count)
            >= round(fraction * count)
            for fraction in settings.fractions
            for repeat in range(settings.repeats)
        ]
        keep = torch.from_numpy(np.array(masks))[:, features.group_of_atom].to(network.device)
        found = [network.logits(features, features.split(features.x[None]), network.fast)]
        for choices in combinations(network.inlets.modalities):
            removed = baseline(features, choices, (seed, document.id))
            for batch in keep.split(max(1, network.batch_tokens // features.length)):
                found.append(network.logits(features, features.mix(batch, features.x, removed), network.fast))
        outputs.append(np.concatenate(found))
    task = checkpoint.task
    return np.array([task.tally(document, task.predict(windows, rows)) for rows in zip(*outputs, strict=True)])


def choose(
    tallies: list[np.ndarray], modalities: tuple[str, ...], settings: SweepSettings
) -> tuple[dict[str, str], list[dict[str, Any]]]:
    """Each modality's baseline, and every candidate's change in score by fraction (Eq. 4 and 5)."""
    scores = score(np.array(tallies))
    shape = [len(CANDIDATES[modality]) for modality in modalities]
    changes = (scores[1:] - scores[0]).reshape(*shape, len(settings.fractions), settings.repeats).mean(-1)
    chosen, table = {}, []
    for axis, modality in enumerate(modalities):
        marginal = np.moveaxis(changes, axis, 0).reshape(shape[axis], -1, len(settings.fractions)).mean(1)
        chosen[modality] = CANDIDATES[modality][marginal.mean(1).round(12).argmax()]  # a tie goes to the first
        table += [
            {"modality": modality, "candidate": candidate, "fraction": fraction, "change": float(change)}
            for candidate, row in zip(CANDIDATES[modality], marginal, strict=True)
            for fraction, change in zip(settings.fractions, row, strict=True)
        ]
    return chosen, table
