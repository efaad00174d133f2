"""Passes in which one removed token stands for all, against plain transformers on the whole input."""

import numpy as np
import pytest
import tiny
from torch.testing import assert_close

from docxeval.backends.fused import encoder
from docxeval.engine import merging

SETTINGS = [("bert", "qa"), ("bert", "ser"), ("roberta", "cls"), ("lilt", "ser"), ("layoutlm", "ser")]


@pytest.fixture
def lengths(monkeypatch):
    """Of the inputs that the fused encoder runs."""
    seen, call = [], encoder.Encoder.__call__

    def noted(self, inputs, *rest):
        seen.extend([inputs[0].shape[1]] * len(inputs[0]))
        return call(self, inputs, *rest)

    monkeypatch.setattr(encoder.Encoder, "__call__", noted)
    return seen


def games(setting, device="cpu", precision="float32"):
    page = tiny.documents(setting[1])[0]
    for own, options in (device, {"precision": precision, "batch_tokens": 128}), ("cpu", {"fused": False}):
        yield tiny.explainer(tiny.checkpoint(*setting), 30, own, **options).game(page).in_log_odds()


def masks(game, count=24):
    """From nearly nothing kept to nearly all, in no order."""
    rng = np.random.default_rng(0)
    return rng.random((count, game.n_groups)) < rng.permutation(np.linspace(0.02, 0.9, count) ** 2)[:, None]


@pytest.mark.parametrize("setting", SETTINGS, ids="-".join)
def test_drops_are_those_of_the_whole_input(setting, lengths):
    merged, plain = games(setting)
    keep = masks(merged)
    targets = np.arange(len(keep)) % merged.n_targets
    assert_close(merged.drop(keep), plain.drop(keep), atol=2e-5, rtol=0)
    assert_close(merged.drop_each(keep, targets), plain.drop_each(keep, targets), atol=2e-5, rtol=0)
    assert_close(merged.total, plain.total, atol=2e-5, rtol=0)
    assert np.mean(lengths) < 0.85 * merged.features.length and merged.fallback is None


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 2e-3), ("float16", 2e-2)])
def test_on_a_gpu(gpu, precision, tolerance, lengths):
    merged, plain = games(("bert", "ser"), gpu, precision)
    for fast in False, True:
        assert_close(merged.drop(masks(plain), fast=fast), plain.drop(masks(plain)), atol=tolerance, rtol=0)
    assert min(lengths) < merged.features.length and merged.fallback is None


def test_tokens_with_baselines_of_their_own_are_not_merged():
    merged, plain = (game.replace(baseline=game.x / 2) for game in games(("bert", "ser")))
    assert_close(merged.drop(masks(plain)), plain.drop(masks(plain)), atol=2e-5, rtol=0)


def test_a_model_whose_attention_knows_places_runs_whole(lengths):
    game = tiny.game("layoutlmv3")
    game.drop(masks(game))
    assert len(set(lengths)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_batches_hold_every_input_once_and_in_full(seed):
    rng = np.random.default_rng(seed)
    lengths, size = sorted(rng.integers(1, 101, 200).tolist(), reverse=True), int(rng.integers(1, 30))
    batches = list(merging.batches_of(lengths, 100, size))
    assert [i for batch in batches for i in range(200)[batch.inputs]] == list(range(200))
    for inputs, length in batches:
        assert max(lengths[inputs]) <= (length or 100) <= 100 * size / len(lengths[inputs])
