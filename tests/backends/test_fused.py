"""The fused encoder against plain transformers, which takes over when it fails."""

import pytest
import tiny
import torch
from torch.testing import assert_close

import docxeval
from docxeval.backends.fused import products
from docxeval.backends.fused.attention import attend
from docxeval.findings import counterfactuals
from docxeval.methods import attribute
from docxeval.settings.plugins import MethodSpec

FEW = {"integrated_gradients": {"steps": 4}, "gradient_shap": {"samples": 4}, "deep_shap": {"references": 2}}
FEW |= {"lime": {"samples": 30}, "kernel_shap": {"samples": 30}}
SETTINGS = [("bert", "cls"), ("roberta", "cls"), ("xlm-roberta", "qa"), ("distilbert", "cls"), ("layoutlm", "ser")]
SETTINGS += [("lilt", "qa"), ("layoutlmv3", "ser")]


def play(checkpoint, **options):
    return tiny.explainer(checkpoint, 2, **options).game(tiny.documents(checkpoint.task.name)[0])


def agree(first, second, name):
    ours, theirs = (attribute(game, MethodSpec(use=name, options=FEW.get(name, {}))) for game in (first, second))
    for found, expected in (ours.sums, theirs.sums), (ours.projections, theirs.projections):
        assert expected.abs().max() > 0
        assert_close(
            found, expected, rtol=0, atol=3e-3 * float(expected.abs().max()), msg=lambda text: f"{name}: {text}"
        )


@pytest.mark.parametrize("setting", SETTINGS, ids="-".join)
def test_both_backends_agree_on_every_method(setting):
    checkpoint = tiny.checkpoint(*setting)
    fused, plain = play(checkpoint), play(checkpoint, fused=False)
    for name in tiny.methods_for(fused):
        agree(fused, plain, name)
    for ours, theirs in zip(*(counterfactuals(game, 3, 4)["targets"] for game in (fused, plain)), strict=True):
        assert ours | {"probability": 0} == theirs | {"probability": 0}
    assert (fused.network.how_run, plain.network.how_run) == ({"backend": "fused"}, {"backend": "transformers"})


def test_a_model_that_it_does_not_reproduce_is_explained_by_its_own_code():
    checkpoint, page = tiny.checkpoint(task="cls"), tiny.documents("cls")[0]
    checkpoint.model.bert.encoder.layer[0].output.register_forward_hook(lambda module, inputs, output: -output)
    result = docxeval.explain(checkpoint.model, page, "saliency", tokenizer=checkpoint.tokenizer)
    expected = torch.from_numpy(checkpoint.logits(checkpoint.windows(page))[0]).softmax(-1).max()
    assert result.targets["probability"].item() == pytest.approx(expected.item(), abs=1e-5)
    assert result.model["backend"] == "transformers" and "logits differ" in result.model["fallback"]


@pytest.mark.skipif(not products.ONEDNN, reason="needs oneDNN")
def test_a_private_call_that_fails_in_a_backward_pass_changes_no_result(monkeypatch):
    checkpoint = tiny.checkpoint()
    broken, plain = play(checkpoint), play(checkpoint, fused=False)
    monkeypatch.delattr(products.Linear, "transposed")
    agree(broken, plain, "saliency")
    assert "transposed" in broken.network.how_run["fallback"]


def test_a_fault_in_a_users_method_is_not_blamed_on_it():
    game = tiny.game()
    with pytest.raises(ZeroDivisionError):
        attribute(game, MethodSpec(use="mine", function=lambda game: 1 / 0))
    assert game.network.how_run == {"backend": "fused"}


@pytest.mark.parametrize("shift", [0, 200, -95, -200])
def test_attention_in_bfloat16_takes_scores_of_any_size(shift):
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 5, 2, 20, 8).bfloat16()
    query, bias = 0 * query, (shift + torch.randn(5, 1, 20, 20)).bfloat16()
    assert_close(
        attend(query, key, value, bias).double(), bias.double().softmax(-1) @ value.double(), atol=0.02, rtol=0
    )


@pytest.mark.skipif(not products.ONEDNN, reason="needs oneDNN")
def test_another_familys_packed_products_change_no_result_and_may_fail(monkeypatch):
    checkpoint = tiny.checkpoint("modernbert", hidden_size=128, intermediate_size=128)
    packed, plain = play(checkpoint), play(checkpoint, fused=False)
    for name in "feature_ablation", "deeplift":
        agree(packed, plain, name)
    assert packed.fallback is None
    monkeypatch.setattr(products, "onednn", None)
    agree(packed, plain, "occlusion")
    assert "NoneType" in packed.fallback
