"""Where a page's cause is known: whether the model relies on it, and whether a method notices the model at all."""

import copy
import math
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from docxeval.documents.document import Document
from docxeval.documents.planted import KINDS, Planted, plant, twins
from docxeval.engine.explainer import logits
from docxeval.engine.features import Features
from docxeval.engine.game import Game
from docxeval.engine.network import Network
from docxeval.methods import attribute
from docxeval.models.checkpoint import Checkpoint
from docxeval.page import Groups
from docxeval.plugins import MethodSpec

DEPTHS = ("head", "layers")  # what is randomised: the task's head, or that and every transformer layer


def cause_of(planted: Planted, groups: Groups) -> np.ndarray:
    """(N,) the groups that hold the cause."""
    own = groups.of(planted.modality)
    if planted.modality != "image":
        return own & (groups.unit == planted.word)
    side = math.isqrt(own.sum())
    left, top, right, bottom = (edge * side // 1000 for edge in planted.stamp)
    row, column = np.divmod(groups.unit, side)
    return own & (left <= column) & (column <= right) & (top <= row) & (row <= bottom)


def relies_on(game: Game, cause: np.ndarray, others: list[Document]) -> bool:
    """Whether the class follows the cause: into this page from each twin, and out of this page into each twin.

    Only groups are exchanged, so a model that reads the cause by another route, such as its ink, fails.
    """
    features, checkpoint = game.features, game.network.checkpoint
    keep = torch.from_numpy(np.array([~cause, cause]))[:, features.group_of_atom].to(game.x.device)
    for twin in others:
        other = Features(game.network, checkpoint.windows(twin)[0])
        if other.shapes != features.shapes:  # the causes have unequal numbers of tokens
            return False
        found = logits(features, features.mix(keep, game.x, other.x), game.bias, "float32")[:, 0].argmax(1)
        if [checkpoint.task.labels[column] for column in found] != [twin.label, features.window.document.label]:
            return False
    return bool(game.decisions[0].correct)


def cause(game: Game, kind: str) -> dict[str, Any]:
    """For a game on a planted page: the groups of its cause, and whether the model relies on them."""
    document = game.features.window.document
    page = kind, document.id, str(document.label), game.seed[0]
    groups = cause_of(plant(*page), game.groups)
    relied = relies_on(game, groups, twins(*page))
    return {"modality": KINDS[kind].modality, "groups": np.flatnonzero(groups).tolist(), "relied": relied}


@lru_cache(len(DEPTHS))
def randomised(network: Network, depth: str, seed: int) -> Network:
    """A copy with new weights down to `depth`. Embeddings stay, since they are the input that is explained."""
    source = network.checkpoint
    checkpoint = Checkpoint(copy.deepcopy(source.model), source.tokenizer, source.task.name, source.conventions)
    head = checkpoint.architecture.head(source.task.name)
    modules = [head.output, *(head.hidden or ())]
    if depth == "layers":
        modules += [module for layer in checkpoint.architecture.layers() for block in layer for module in block]
    rng = torch.Generator().manual_seed(seed)
    for module in modules:
        if isinstance(module, torch.nn.LayerNorm):
            module.reset_parameters()
        elif isinstance(module, torch.nn.Linear):  # at the trained scale, or the layers would just pass their input on
            module.weight.copy_(torch.randn(module.weight.shape, generator=rng) * module.weight.std().item())
            module.bias.zero_()
    return Network(checkpoint, str(network.device), network.fast, network.batch_tokens)


def replayed(game: Game, depth: str) -> Game:
    """The same page and targets, on a randomised model."""

    def make() -> Game:
        network = randomised(game.network, depth, game.seed[0])
        return Game(Features(network, game.features.window), game.decisions, game.seed, references=game.references)

    return game.once(("randomised", depth), make)


def randomised_sums(game: Game, spec: MethodSpec) -> dict[str, Any]:
    """Adebayo et al.'s sanity check: a method's (K, N) sums at each depth, which should not resemble the true ones."""
    return {depth: attribute(replayed(game, depth), spec).sums.tolist() for depth in DEPTHS}
