"""The `paper` path for LiLT and LayoutLMv3, on random weights with the published classes, sizes and tokenizer."""

import needs
import plain
import pytest
import tiny
import torch
from transformers import AutoConfig, AutoModel, LayoutLMv3Tokenizer

from docxeval.backends.fused import FusedBackend
from docxeval.engine.explainer import Explainer
from docxeval.engine.network import Network
from docxeval.methods.gradient import saliency
from docxeval.models.build import build
from docxeval.models.checkpoint import Checkpoint, Conventions
from docxeval.models.training import fine_tune
from docxeval.settings import presets

ROBERTA_BASE = {"vocab_size": 50265, "max_position_embeddings": 514, "type_vocab_size": 1, "pad_token_id": 1}


@pytest.mark.parametrize(("model", "task"), [("lilt", "qa"), ("layoutlmv3", "ser")])
def test_a_base_size_model_is_fine_tuned_saved_and_explained(model, task, tmp_path):
    needs.hub()
    torch.manual_seed(0)
    AutoModel.from_config(AutoConfig.for_model(model, **ROBERTA_BASE)).save_pretrained(tmp_path / "base")
    LayoutLMv3Tokenizer.from_pretrained("FacebookAI/roberta-base").save_pretrained(tmp_path / "base")
    paper = presets.load("paper", {"model_settings": {model: {"checkpoint": str(tmp_path / "base")}}})
    pages = tiny.documents(task, 2)

    built = build(paper.model_settings[model], task, tiny.LABELS[task], Conventions(), paper.image_size, pages)
    assert built.model.num_parameters() > 120e6
    before = FusedBackend(built).architecture.head(task).output.weight.detach().clone()
    recipe = paper.training[task].model_copy(update={"epochs": 1, "warmup_steps": 0})
    fine_tune(built, pages, pages[:1], recipe, 0, tmp_path / "progress")
    built.save(tmp_path / "tuned")

    checkpoint = Checkpoint.load(tmp_path / "tuned")
    assert not torch.equal(FusedBackend(checkpoint).architecture.head(task).output.weight, before)
    game = Explainer(Network(checkpoint, "cpu"), max_targets=1).game(pages[0])
    oracle = plain.PlainModel(game)
    inputs = [x.clone().requires_grad_() for x in oracle.x]
    probability = oracle(*inputs)[0, 0]
    expected = plain.group_sums(game, [part.abs() for part in torch.autograd.grad(probability, inputs)])
    assert game.intact[0] == pytest.approx(probability.item(), rel=1e-4)
    torch.testing.assert_close(saliency(game).sums[0], expected, rtol=1e-2, atol=0)
