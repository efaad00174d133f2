"""The passes that `docxeval explain` is about to spend on one window."""

from collections.abc import Mapping

from docxeval.engine.game import Game
from docxeval.estimate.passes import PASSES, Shape, attribute_work, finding_work
from docxeval.plugins import MethodSpec


def count_passes(game: Game, spec: MethodSpec, findings: Mapping) -> float:
    """A user's own method counts as none."""
    features, words = game.features, int(game.groups.of("text").sum())
    side = getattr(game.network.architecture.config, "input_size", 0)
    shape = Shape(tuple(features.shapes), len(features.free), words, game.n_targets, side)
    work = attribute_work(shape, [spec]) + finding_work(shape, findings)
    return sum(work[kind] for kind in PASSES)
