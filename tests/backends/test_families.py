"""One contract for every family of transformers models: plain calls, and Captum on the model's own code."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import plain
import pytest
import tiny
import torch
import transformers
from captum import attr
from PIL import Image, ImageDraw
from torch.testing import assert_close

import docxeval
from docxeval.common.errors import InputError, UnsupportedError
from docxeval.findings import FINDINGS
from docxeval.methods import attribute
from docxeval.models.checkpoint import Checkpoint, Conventions
from docxeval.settings.plugins import MethodSpec

pytestmark = pytest.mark.filterwarnings("ignore:Input Tensor", "ignore:Setting ")

WORDS = ("text", "position")
FAMILIES = {
    ("bert", "ser"): WORDS,
    ("roberta", "qa"): WORDS,
    ("distilbert", "cls"): WORDS,
    ("layoutlm", "ser"): (*WORDS, "layout"),
    ("lilt", "qa"): (*WORDS, "layout"),
    ("layoutlmv3", "cls"): (*WORDS, "layout", "image"),
    ("modernbert", "ser"): ("text",),
    ("modernbert", "cls"): ("text",),
    ("deberta-v2", "qa"): ("text",),
    ("electra", "ser"): WORDS,
    ("albert", "cls"): WORDS,
    ("mpnet", "ser"): WORDS,
    ("roformer", "ser"): ("text",),
    ("bros", "ser"): (*WORDS, "layout"),
    ("llama", "cls"): ("text",),
    ("vit", "cls"): ("image",),
    ("beit", "cls"): ("image",),
    ("dinov2", "cls"): ("image",),
}
UNUSUAL = [
    ("bart", "cls"),
    ("xlnet", "ser"),
    ("longformer", "ser"),
    ("gpt2", "cls"),
    ("swin", "cls"),
    ("resnet", "cls"),
]
FEW = {"integrated_gradients": {"steps": 4}, "gradient_shap": {"samples": 4}, "deep_shap": {"references": 2}}
FEW |= {"lime": {"samples": 20}, "kernel_shap": {"samples": 20}, "cause_search": {"passes": 60}}


@cache
def game_of(family, task):
    return tiny.game(family, task, max_targets=2)


def run(game, name):
    return attribute(game, MethodSpec(use=name, options=FEW.get(name, {}))).sums


def close(ours, theirs):
    assert theirs.abs().max() > 0
    assert_close(ours, theirs, rtol=0, atol=2e-3 * float(theirs.abs().max()))


@pytest.mark.parametrize(("family", "task"), FAMILIES)
def test_contract(family, task):
    game = game_of(family, task)
    assert tuple(game.groups.kinds) == FAMILIES[family, task]
    checkpoint, window = game.network.checkpoint, game.features.window
    output = checkpoint.model(**checkpoint.collate([window]))
    assert_close(game.intact, plain.probabilities(output, task, window, game.targets)[0], rtol=1e-4, atol=1e-7)

    oracle, b = plain.PlainModel(game), game.shaped(game.baseline)
    masks = tuple(mask.expand_as(x) for mask, x in zip(plain.masks(game), oracle.x, strict=True))
    sizes = plain.group_sums(game, [torch.ones_like(x) for x in oracle.x])
    ablate = partial(attr.FeatureAblation(oracle).attribute, oracle.x, b, feature_mask=masks, perturbations_per_eval=32)
    integrate = partial(attr.IntegratedGradients(oracle).attribute, oracle.x, b, n_steps=4)
    for target in range(game.n_targets):
        close(run(game, "feature_ablation")[target], plain.group_sums(game, ablate(target=target)) / sizes)
        close(run(game, "integrated_gradients")[target], plain.group_sums(game, integrate(target=target)))


@pytest.mark.parametrize(("family", "task"), UNUSUAL)
def test_removing_a_word_or_patch_equals_a_plain_call_without_it(family, task):
    """These read tokens twice, in another order or padded, or have no patches. Their own inputs are the oracle."""
    game = game_of(family, task)
    checkpoint, window = game.network.checkpoint, game.features.window
    batch, keep = checkpoint.collate([window]), np.arange(game.n_groups) != 2
    if "input_ids" in batch:
        token = getattr(checkpoint.tokenizer, f"{game.baselines['text']}_token_id")
        checkpoint.model.config.pad_token_id = -1 if family == "gpt2" else checkpoint.model.config.pad_token_id
        if family == "longformer":  # it would number the positions after a pad token anew
            batch["position_ids"] = torch.arange(len(window.ids))[None] + 2
        batch["input_ids"][0, window.word == game.groups.word[2]] = token
    else:
        batch["pixel_values"][0, :, 16:, :16] = ((0.9 - torch.tensor([0.4, 0.5, 0.6])) / 0.2)[:, None, None]
    expected = plain.probabilities(checkpoint.model(**batch), task, window, game.targets)
    assert_close(game.value(keep[None]), expected, rtol=1e-4, atol=1e-7)
    assert game.drop(keep[None]).abs().max() > 1e-5


@pytest.mark.parametrize(("family", "task"), [("modernbert", "cls"), ("bros", "ser"), ("beit", "cls"), *UNUSUAL])
def test_every_method_and_finding_runs_or_says_why_not(family, task):
    game, skipped = game_of(family, task), set()
    for name in tiny.methods_for(game):
        try:
            assert run(game, name).isfinite().all() and run(game, name).any()
        except UnsupportedError:
            skipped.add(name)
    whole_maps = family in ("modernbert", "bros", "beit", "gpt2", "xlnet")
    assert skipped == (set() if whole_maps else {"raw_attention", "attention_rollout"})
    assert all(len(finding(game)["targets"]) == game.n_targets for finding in FINDINGS.values())


@pytest.mark.parametrize(
    ("family", "row"), [("vit", "first"), ("beit", "patches"), ("modernbert", "all"), ("llama", "last")]
)
def test_a_classifiers_attention_starts_where_its_head_reads(family, row):
    game = game_of(family, "cls")
    oracle = plain.PlainModel(game)
    oracle.model.set_attn_implementation("eager")
    last = oracle.run(1, output_attentions=True).attentions[-1][0].mean(0).double()
    read = last[{"first": slice(1), "patches": slice(1, None), "all": slice(None), "last": slice(-1, None)}[row]].mean(
        0
    )
    if "image" not in oracle.names:
        read = torch.zeros(game.n_groups).double().index_add(0, plain.masks(game)[0].flatten(), read[oracle.free])
    close(run(game, "raw_attention")[0], read[-game.n_groups :])


def test_a_multi_label_head_explains_each_label_that_it_gives(tmp_path):
    checkpoint, page = (
        tiny.checkpoint("electra", "cls", problem_type="multi_label_classification"),
        tiny.documents("cls")[0],
    )
    bias = checkpoint.model.classifier.out_proj.bias
    for wanted, labels in ([2, -1, 1, -3], ["invoice", "receipt"]), ([-2, -1, -3, -3], ["order"]):
        bias.data += torch.tensor(wanted) - torch.from_numpy(checkpoint.logits(checkpoint.windows(page))[0][0])
        checkpoint.save(tmp_path)
        result = docxeval.explain(tmp_path, page)
        assert list(result.targets["label"]) == labels
        expected = torch.tensor(sorted(wanted, reverse=True)[: len(labels)]).sigmoid()
        assert list(result.targets["probability"]) == pytest.approx(expected.tolist(), abs=1e-5)
        assert bool(result.pages[0].notes) == (max(wanted) < 0)


def test_an_image_model_needs_no_words(tmp_path, monkeypatch):
    tiny.checkpoint("vit", "cls").save(tmp_path)
    image = tiny.documents("cls")[0].picture()
    result = docxeval.explain(tmp_path, image, words=[], boxes=[])
    model = transformers.AutoModelForImageClassification.from_pretrained(tmp_path)
    expected = model(**tiny.image_processor()(image, return_tensors="pt")).logits.softmax(-1).max()
    assert result.targets["probability"].item() == pytest.approx(expected.item(), abs=1e-5)
    assert len(result.to_frame()) == 4
    image.save(tmp_path / "page.png")
    monkeypatch.setenv("PATH", "")  # no Tesseract
    assert docxeval.explain(tmp_path, tmp_path / "page.png").to_frame()["score"].equals(result.to_frame()["score"])


@pytest.mark.parametrize("size", [(300, 900), (1000, 400)])
def test_patches_lie_where_a_cropping_processor_takes_them_from(size):
    """A dot inside each patch's box on the page must change that patch's pixels, and no others."""
    processor = transformers.BitImageProcessorPil(size={"shortest_edge": 56}, crop_size={"height": 40, "width": 40})
    model = Checkpoint(tiny.checkpoint("resnet", "cls").model, None, "cls", Conventions(), processor)
    blank = replace(tiny.documents("cls")[0], image=Image.new("RGB", size, "white"))
    game = tiny.explainer(model).game(blank)
    assert game.n_groups == 9 and "cuts off" in game.notes[0]  # the last row and column hang over the image
    for patch, box in enumerate(game.groups.box):
        dotted = blank.picture()
        ImageDraw.Draw(dotted).circle(tuple((0.75 * box[:2] + 0.25 * box[2:]) * size / 1000), 2, "black")
        change = (tiny.explainer(model).game(replace(blank, image=dotted)).x - game.x).abs()
        assert game.pool.values(change[None]).sums[0].nonzero().flatten().tolist() == [patch]


def test_a_model_that_reads_tokens_past_its_embeddings_is_refused():
    checkpoint = tiny.checkpoint("electra")

    def peek(module, arguments, options, output):
        output.logits += options["input_ids"][..., None] % 3 * torch.arange(output.logits.shape[-1])

    checkpoint.model.register_forward_hook(peek, with_kwargs=True)
    with pytest.raises(InputError, match="another route"):
        tiny.explainer(checkpoint)
