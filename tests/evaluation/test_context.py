"""The curves that hold a target's own words, against plain loops over an additive model."""

import math

import closed_form
import numpy as np
import pytest
import tiny

from docxeval.documents.document import Document
from docxeval.evaluation.context import score_context
from docxeval.evaluation.recorder import Recorder
from docxeval.metrics.registry import resolve_metrics
from docxeval.metrics.table import INFO
from docxeval.settings import presets
from docxeval.settings.plugins import MethodSpec

PAPER, STEPS = presets.load("paper"), 5


def score(game, use):
    given = MethodSpec(use=use), resolve_metrics(INFO), PAPER.probes, PAPER.scoring
    return score_context(Recorder.of(game), *given, steps=STEPS)


@pytest.mark.parametrize("task", ["ser", "qa"])
def test_only_the_context_is_removed(task):
    like = tiny.game("lilt", task, max_targets=2)
    own = np.array([like.groups.word == target.words[0] for target in like.targets])
    effects = np.random.default_rng(0).normal(0, 0.01, own.shape) + 100 * own
    found = score(closed_form.additive_game(effects, like=like), "feature_ablation")
    assert found.keys() == {"aopc", "abpc", "suf"}
    for k, true in enumerate(effects):
        context = np.flatnonzero(~own[k])
        down, n = true[sorted(context, key=lambda i: -like.groups.weighted(true)[i])], len(context)
        falling = np.mean([down[: step * n // STEPS].sum() for step in range(STEPS + 1)])
        rising = np.mean([down[::-1][: math.ceil(step * n / STEPS)].sum() for step in range(STEPS + 1)])
        assert (found["abpc"][k], found["suf"][k]) == pytest.approx((falling - rising, rising), rel=1e-3)
        assert 0 < found["aopc"][k] < found["abpc"][k]


def test_crediting_the_own_word_earns_nothing():
    game = tiny.game(max_targets=None)
    assert abs(score(game, "own_word")["abpc"].mean()) < score(game, "feature_ablation")["abpc"].mean() / 3


def test_a_word_without_context_is_undefined():
    game = tiny.explainer(tiny.checkpoint()).game(Document("alone", ["total"], [(0, 0, 9, 9)]))
    assert np.isnan(list(score(game, "saliency").values())).all()
