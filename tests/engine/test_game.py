"""The engine against plain transformers."""

from dataclasses import replace

import numpy as np
import plain
import pytest
import tiny
import torch
from torch.testing import assert_close

from docxeval.backends.fused import attention, products
from docxeval.backends.fused.products import operand
from docxeval.engine.precision import ROUNDING
from docxeval.features.baselines import baseline
from docxeval.methods.gradient import saliency
from docxeval.methods.perturbation import feature_ablation
from docxeval.probes import curves
from docxeval.probes.noise import nearby
from docxeval.targets.spec import TargetSpec


@pytest.mark.parametrize("task", tiny.TASKS)
@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_nothing_removed_equals_transformers(architecture, task):
    game = tiny.game(architecture, task, max_targets=None)
    checkpoint, window = game.network.checkpoint, game.features.window
    output = checkpoint.model(**checkpoint.collate([window]))
    assert_close(game.intact, plain.probabilities(output, task, window, game.targets)[0], rtol=1e-4, atol=1e-7)
    assert_close(
        game.network.logits(game.features, game.features.split(game.x[None]), "float32")[0],
        checkpoint.logits([window])[0],
        rtol=1e-4,
        atol=1e-5,
    )


def test_layoutlmv3_tagger_with_many_labels_has_a_hidden_head_layer():
    game = tiny.game("layoutlmv3", id2label={i: f"B-{i}" for i in range(12)})
    oracle = plain.PlainModel(game)
    assert_close(game.intact, oracle(*oracle.x)[0], rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("task", tiny.TASKS)
@pytest.mark.parametrize("architecture", tiny.PAPER_ARCHITECTURES)
def test_masks_equal_transformers_on_replaced_embeddings(architecture, task):
    game = tiny.game(architecture, task)
    oracle, removed = plain.PlainModel(game), game.shaped(game.baseline)
    keep = torch.rand(6, game.n_groups, generator=torch.Generator().manual_seed(0)) < 0.6
    keep[0], keep[1], keep[2] = True, False, keep[3]
    inputs = [keep[:, mask[0]].expand(6, *x.shape[1:]) for mask, x in zip(plain.masks(game), oracle.x, strict=True)]
    expected = oracle(*map(torch.where, inputs, oracle.x, removed))
    assert_close(game.value(keep), expected, rtol=1e-4, atol=1e-7)
    target = torch.arange(6) % game.n_targets
    assert_close(game.intact[target] - game.drop_each(keep, target), expected[range(6), target], rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("fields", [2, 12])  # fewer and more rows than the window has tokens
def test_a_field_is_the_mean_of_its_tokens(fields):
    like = tiny.game()
    specs = [TargetSpec("f", [], list(range(1, 2 + i)), [i % 3] * (1 + i)) for i in range(fields)]
    game = tiny.explainer(like.network.checkpoint).play(like.features, specs)
    oracle = plain.PlainModel(game)
    inputs = [x.clone().requires_grad_() for x in oracle.x]
    expected = oracle(*inputs)[0]
    assert_close(game.intact, expected.detach(), rtol=1e-4, atol=1e-7)
    gradient = [part.abs() for part in torch.autograd.grad(expected[-1], inputs)]
    assert_close(saliency(game).sums[-1], plain.group_sums(game, gradient), rtol=1e-3, atol=1e-6)


def test_split_halves_add_up_to_float32():
    x = torch.randn(5, 64, generator=torch.Generator().manual_seed(0)) * 10
    halves = operand(x, "split").view(torch.float16).double().unflatten(1, (64, 2))
    assert_close(halves.sum(-1), x.double(), rtol=1e-6, atol=1e-7)


@pytest.mark.skipif(not products.ONEDNN, reason="needs oneDNN")
@pytest.mark.parametrize("biases", [0, 1, 2])  # none, one for the batch, one for each input
def test_attention_head_by_head_equals_the_formula_and_its_gradients(biases, monkeypatch):
    monkeypatch.setattr(attention, "SCORES_PER_THREAD", 0)
    torch.manual_seed(0)
    query, key, value = (torch.randn(2, tokens, 3, 8).transpose(1, 2).requires_grad_() for tokens in (5, 7, 7))
    bias = torch.randn(biases, 3, 5, 7) if biases else None
    ours = attention.attend(query, key, value, bias)
    truth = (query @ key.mT + (bias if biases else 0)).softmax(-1) @ value
    assert "HeadByHead" in ours.grad_fn.name()
    assert_close(ours, truth)
    for seed in torch.randn(2, *truth.shape):  # two targets on one graph
        assert_close(*(torch.autograd.grad(y, (query, key, value), seed, retain_graph=True) for y in (ours, truth)))


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("float16", 1e-2)])
def test_gelu_within_the_product_equals_gelu_after_it(precision, tolerance):
    torch.manual_seed(0)
    x, weight, bias = torch.randn(2, 5, 16), torch.randn(24, 16) / 2, torch.randn(24)
    ours = products.Linear(weight, bias, precision).gelu(operand(x, precision))
    assert_close(ours.float(), torch.nn.functional.gelu(x @ weight.T + bias), atol=tolerance, rtol=0)


def test_a_noisy_copy_keeps_reduced_precision_only_where_its_rounding_is_under_the_noise():
    game = tiny.explainer(tiny.checkpoint("lilt"), precision="float16").game(tiny.documents("ser")[0])
    keep = ~torch.eye(game.n_groups, dtype=torch.bool)
    for radius, tolerated in (0.1, True), (1e-5, False):
        copy = nearby(game, 0, radius)
        fine, fast = copy.replace(tolerance=0).drop(keep), copy.drop(keep, fast=True)
        assert bool((fast - fine).norm() < radius * fine.norm()) == tolerated
        assert torch.allclose(copy.drop(keep), fine, rtol=0, atol=1e-6) != tolerated
    assert not torch.equal(game.drop(keep), game.drop(keep, fast=True))


def test_a_curve_that_rounding_could_turn_back_is_followed_again_in_float32(monkeypatch):
    reduced, exact = (
        tiny.explainer(tiny.checkpoint(), precision=precision).game(tiny.documents("ser")[0])
        for precision in ("float16", "float32")
    )
    scores = feature_ablation(exact).sums.numpy()
    truth = curves.ordered(exact, scores, 8)["descending"]
    margins = abs(np.diff(truth).min(1)) / np.ptp(truth, axis=1)
    monkeypatch.setitem(ROUNDING, "float16", np.sort(margins)[:2].mean())
    errors = abs(curves.ordered(reduced, scores, 8)["descending"] - truth).max(1)
    assert (errors < 1e-5).tolist() == (margins == margins.min()).tolist()


def test_equal_masks_run_once():
    game = tiny.game()
    mask = torch.arange(game.n_groups) % 2 == 0
    game.drop(torch.stack([mask, mask, torch.ones_like(mask), ~mask]))
    assert game.passes == 2


def test_groups_follow_words_and_patches():
    game = tiny.game("layoutlmv3", "qa")
    window, groups = game.features.window, game.groups
    words, tokens = np.unique(window.word[window.word >= 0], return_counts=True)
    assert words.max() == len(window.words) - 1 > len(window.document.words) - 1  # the question's words too
    assert groups.unit.tolist() == [*words.tolist() * 3, 0, 1, 2, 3]
    assert groups.size.tolist() == [*(tokens * 48).tolist() * 3, *[768] * 4]
    assert groups.weighted(np.ones(len(groups)))[-1] == 48 / 768


def test_baseline_candidates_are_the_embeddings_they_name():
    game = tiny.game("layoutlmv3")
    checkpoint, features = game.network.checkpoint, game.features
    checkpoint.conventions.image_mean = (0.25, 0.5, 1.0)
    tables, shaped = checkpoint.model.base_model.embeddings, game.shaped
    choices = {"text": "mask", "position": "pad", "layout": "origin", "image": "mean"}
    text, position, layout, image = shaped(baseline(features, choices, (0, "")))
    assert (text == tables.word_embeddings.weight[checkpoint.tokenizer.mask_token_id]).all()
    assert (position == tables.position_embeddings.weight[1]).all()
    assert (layout == tables.calculate_spatial_position_embeddings(torch.zeros(1, 1, 4, dtype=torch.long))).all()
    assert (image == torch.tensor([-0.5, 0, 1])[:, None, None]).all()
    text, position, _, noise = shaped(
        baseline(features, choices | {"text": "pad", "position": "zero", "image": "noise"}, (0, ""))
    )
    assert (text == tables.word_embeddings.weight[1]).all()
    assert not position.any()
    assert noise.min() < -0.99 and noise.max() > 0.99


def test_sampled_targets_stand_for_all():
    every, some = tiny.game(max_targets=None), tiny.game(max_targets=4)
    assert every.n_targets == len(every.features.window.document.words)
    assert some.n_targets == 4
    assert sum(spec.weight for spec in some.targets) == pytest.approx(every.n_targets)


def test_a_blank_page_has_only_its_image_to_explain():
    blank = replace(tiny.documents("cls")[0], words=[], boxes=[], segments=None)
    assert tiny.explainer(tiny.checkpoint("bert", "cls")).game(blank) is None
    game = tiny.explainer(tiny.checkpoint("layoutlmv3", "cls")).game(blank)
    assert feature_ablation(game).sums.abs().min() > 0


def test_a_confident_model_keeps_its_maps():
    checkpoint = tiny.checkpoint()
    checkpoint.model.classifier.weight.data *= 100
    game = tiny.explainer(checkpoint, None).game(tiny.documents("ser")[0])
    sure = game.intact == 1  # even float64 has rounded these to 1
    assert sure.any()
    for method in saliency, feature_ablation:
        for row in method(game).sums[sure]:
            assert len(row.unique()) >= game.n_groups // 2
