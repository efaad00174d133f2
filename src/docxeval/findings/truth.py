"""Where a page's cause is known: whether the model relies on it, and whether a method notices the model at all."""

from typing import Any

import numpy as np

from docxeval.documents.document import Document
from docxeval.documents.planted import KINDS, Planted, plant, twins
from docxeval.engine.game import Game
from docxeval.engine.variants import DEPTHS, classes_when_mixed, replayed
from docxeval.methods import attribute
from docxeval.recorded.page import Groups
from docxeval.settings.plugins import MethodSpec


def cause_of(planted: Planted, groups: Groups) -> np.ndarray:
    """(N,) the groups that hold the cause."""
    own = groups.of(planted.modality)
    if planted.modality != "image":
        return own & np.isin(groups.word, planted.words)
    return own & (groups.box[:, :2] <= planted.stamp[2:]).all(1) & (groups.box[:, 2:] > planted.stamp[:2]).all(1)


def relies_on(game: Game, cause: np.ndarray, others: list[Document]) -> bool:
    """Whether the class follows the cause: into this page from each twin, and out of this page into each twin.

    Only groups are exchanged, so a model that reads the cause by another route, such as its ink, fails.
    """
    keep = np.array([~cause, cause])
    follows = all(classes_when_mixed(game, twin, keep) == [twin.label, game.document.label] for twin in others)
    return follows and bool(game.targets[0].correct)


def cause(game: Game, kind: str) -> dict[str, Any]:
    """For a game on a planted page: the groups of its cause, and whether the model relies on them."""
    page = kind, game.document.id, str(game.document.label), game.seed[0]
    groups = cause_of(planted := plant(*page), game.groups)
    relied = relies_on(game, groups, twins(*page))
    found = {"modality": planted.modality, "groups": np.flatnonzero(groups).tolist(), "relied": relied}
    if relation := KINDS[kind].relation:
        found |= {"relation": relation, "value": np.flatnonzero(game.groups.word == planted.value).tolist()}
    return found


def randomised_sums(game: Game, spec: MethodSpec) -> dict[str, Any]:
    """Adebayo et al.'s sanity check: a method's (K, N) sums at each depth, which should not resemble the true ones."""
    return {depth: attribute(replayed(game, depth), spec).sums.tolist() for depth in DEPTHS}
