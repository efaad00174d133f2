"""Passes that overflow in float16 are repeated, and no others."""

import pytest
import tiny
import torch
from torch.testing import assert_close

from docxeval.engine import gradients, precision
from docxeval.engine.network_game import NetworkGame
from docxeval.methods import attribute
from docxeval.settings.plugins import MethodSpec


@pytest.fixture
def passes(monkeypatch):
    """The precision of each pass, and the targets that it served."""
    seen, odds = [], NetworkGame.odds

    def recorded(self, parts, which, precision, *rest):
        seen.append((precision, which.unique().tolist()))
        return odds(self, parts, which, precision, *rest)

    monkeypatch.setattr(NetworkGame, "odds", recorded)
    precision.report_overflow.cache_clear()
    return seen


def game_on(device, precision, gain):
    """A game on log-odds, in which those of target 1 and their gradients are `gain` times the usual."""
    explainer = tiny.explainer(tiny.checkpoint(), 3, device, precision=precision, batch_tokens=256)
    game = explainer.game(tiny.documents("ser")[0])
    gains, odds = torch.tensor([1.0, gain, 1.0], device=device), game.readout.odds
    game.readout.log_odds = True
    game.readout.odds = lambda logits, which: odds(logits, which) * gains[which][..., None]
    return game


def games(gpu, gain=1):
    return game_on(gpu, "float16", gain), game_on("cpu", "float32", gain)


@pytest.mark.parametrize("method", ["saliency", "deeplift"])
@pytest.mark.parametrize(
    ("gain", "repeats"), [(1, []), (1e6, ["float16"]), (1e12, ["float16", "float32"])], ids=["none", "some", "far"]
)
def test_only_the_target_that_overflowed_is_repeated(gpu, passes, caplog, method, gain, repeats):
    reduced, exact = games(gpu, gain)
    truth = attribute(exact, MethodSpec(use=method))
    passes.clear()
    ours = attribute(reduced, MethodSpec(use=method))
    each = 2 if method == "deeplift" else 1  # it runs its reference too
    assert passes[::each] == [("float16", [0, 1, 2]), *((precision, [1]) for precision in repeats)]
    for found, expected in (ours.sums, truth.sums), (ours.projections, truth.projections):
        assert ((found - expected).norm(dim=1) < 0.03 * expected.norm(dim=1)).all()
    assert reduced.passes == exact.passes
    assert ("overflow" in caplog.text) == bool(repeats)


def test_overflow_is_reported_once(gpu, passes, caplog, monkeypatch):
    monkeypatch.setattr(gradients, "LOSS_SCALES", (1e9, 1e9))
    reduced, _ = games(gpu)
    attribute(reduced, MethodSpec(use="integrated_gradients", options={"steps": 12}))
    assert [precision for precision, _ in passes].count("float32") > 1
    assert caplog.text.count("overflow in float16") == 1


def test_only_the_batch_of_inputs_that_overflowed_is_repeated(gpu, passes):
    reduced, exact = games(gpu)
    points = exact.x * torch.linspace(0.1, 0.9, 3 * reduced.batch_size)[:, None]
    truth, enter = exact.drop_at(points), reduced.backend._states
    calls = iter(range(100))
    reduced.drop_at(points[:1].to(gpu), fast=True)  # the intact page is known from here on
    reduced.backend._states = lambda *given: [x * (1e9 if next(calls) == 1 else 1) for x in enter(*given)]
    passes.clear()
    assert_close(reduced.drop_at(points.to(gpu), fast=True), truth, atol=0.03, rtol=0)
    assert [precision for precision, _ in passes] == ["float16"] * 3 + ["float32"]
