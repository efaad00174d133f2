"""`explain` runs no input twice, and reduces precision only where that pays and keeps what it reports."""

from functools import partial

import numpy as np
import pytest
import tiny
import torch
from transformers import AutoConfig

import docxeval
from docxeval.common.errors import InputError
from docxeval.engine import precision
from docxeval.engine.explainer import Explainer
from docxeval.engine.network import Network
from docxeval.findings.check import check
from docxeval.methods.perturbation import feature_ablation
from docxeval.targets.spec import Request


@pytest.mark.parametrize("task", ["cls", "ser"])
def test_no_input_runs_twice(task):
    checkpoint, page, inputs = tiny.checkpoint("electra", task), tiny.documents(task)[0], []
    checkpoint.model.electra.encoder.register_forward_pre_hook(lambda _, given: inputs.extend(given[0].numpy().copy()))
    docxeval.explain(checkpoint.model, page, tokenizer=checkpoint.tokenizer)
    rows = [each.tobytes() for each in inputs if len(each) == len(checkpoint.windows(page)[0].ids)]
    assert len(rows) > 20 and len(set(rows)) == len(rows)


@pytest.mark.parametrize(
    ("has_it", "family", "width", "chosen"),
    [
        (True, "bert", 384, "bfloat16"),
        (False, "bert", 384, "float32"),
        (True, "bert", 48, "float32"),
        (True, "albert", 768, "float32"),
    ],
)
def test_a_cpu_takes_bfloat16_only_where_it_was_checked_and_pays(monkeypatch, has_it, family, width, chosen):
    monkeypatch.setattr(precision, "BFLOAT16", has_it)
    config = AutoConfig.for_model(family, hidden_size=width)
    assert [precision.resolve_precision(each, "cpu", config) for each in ("auto", "float32")] == [chosen, "float32"]


@pytest.mark.parametrize("architecture", tiny.PAPER_ARCHITECTURES)
def test_bfloat16_rounds_only_what_is_asked_for_fast(architecture):
    def play(**options):
        network = Network(tiny.checkpoint(architecture), "cpu", **options)
        reading = network.read(tiny.documents("ser")[0])
        return next(Explainer(network, max_targets=2).games(reading, reading.choose(Request()), log_odds=True))

    reduced, exact = play(precision="bfloat16"), play(precision="float32", fused=False)
    keep = np.random.default_rng(0).random((8, exact.n_groups)) < 0.5
    sums = feature_ablation(exact).sums.numpy()
    for measure in (
        lambda game: game.intact,
        lambda game: game.value(keep),
        lambda game: feature_ablation(game).sums,
        lambda game: torch.tensor([[each.drop, each.own_drop, each.context_drop] for each in check(game, sums)]),
    ):
        torch.testing.assert_close(measure(reduced), measure(exact), atol=2e-5, rtol=0)
    assert 2e-5 < (reduced.drop(keep, fast=True) - exact.drop(keep)).abs().max() < 0.05
    assert reduced.fallback is None


def test_explain_and_evaluate_take_a_precision():
    checkpoint, page = tiny.checkpoint(task="cls"), tiny.documents("cls")[0]
    explain = partial(docxeval.explain, checkpoint.model, page, "saliency", tokenizer=checkpoint.tokenizer)
    evaluate = partial(
        docxeval.evaluate, checkpoint.model, page, methods="saliency", metrics="spar", tokenizer=checkpoint.tokenizer
    )
    maps = [explain(precision=each).to_frame()["score"] for each in ("float32", "bfloat16")]
    scores = [evaluate(settings={"precision": each}).scores["value"] for each in ("float32", "bfloat16")]
    for exact, reduced in maps, scores:
        assert 1e-5 < np.linalg.norm(reduced - exact) / np.linalg.norm(exact) < 0.05
    with pytest.raises(InputError, match="float32"):
        explain(precision="flaot32")
    with pytest.raises(InputError, match="its own precision"):
        docxeval.explain(lambda pages: [{"a": 1.0}] * len(pages), page, precision="float32")
