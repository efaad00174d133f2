"""Generative models of each family, against plain transformers calls."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import tiny_generative as tiny
import torch
from PIL import ImageDraw

import docxeval
from docxeval.api.model import Asking, open_model
from docxeval.common.errors import InputError
from docxeval.engine.explainer import Explainer
from docxeval.targets.spec import Request

TOKENS = 4


def game_of(model, processor=None, device=None, page=None, request=None):
    runner, _ = open_model(model, processor, None, device, Asking(max_tokens=TOKENS))
    reading = runner.read(page or tiny.page())
    return next(Explainer(runner).games(reading, reading.choose(request or Request()), log_odds=True))


def plain_inputs(family, processor, page):
    """As each model's card shows."""
    if family == "donut":
        prompt = f"<s_docvqa><s_question>{page.question}</s_question><s_answer>"
        start = processor.tokenizer(prompt, add_special_tokens=False, return_tensors="pt").input_ids
        return {"pixel_values": processor(page.image, return_tensors="pt").pixel_values, "decoder_input_ids": start}
    if family == "pix2struct":
        return dict(processor(images=page.image, text=page.question, return_tensors="pt"))
    if family in tiny.VISION:
        message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": page.question}]}
        prompt = processor.apply_chat_template([message], add_generation_prompt=True)
        return dict(processor(text=prompt, images=[page.image], return_tensors="pt"))
    lines = [" ".join(w for w, own in zip(page.words, page.segments, strict=True) if own == n) for n in range(99)]
    text = "\n".join(filter(None, lines)) + f"\n\n{page.question}"
    prompt = {"llama": f"<s>{text}</s>Answer:", "gpt2": f"{text}\nAnswer:", "t5": text}[family]
    return dict(processor(prompt, return_tensors="pt"))


@torch.no_grad()
def plain_log_probability(family, model, processor, page, ids):
    """One whole forward pass for each token, with no cache and no batch."""
    inputs, total = plain_inputs(family, processor, page), 0.0
    inputs = {name: value for name, value in inputs.items() if name != "decoder_attention_mask"}
    if family in ("t5", "pix2struct"):
        lead = inputs.get("decoder_input_ids", torch.zeros(1, 0, dtype=torch.long))
        inputs["decoder_input_ids"] = torch.cat([torch.zeros(1, 1, dtype=torch.long), lead], 1)
    for token in ids:
        total += model(**inputs, use_cache=False).logits[0, -1].double().log_softmax(-1)[token].item()
        longer = {"input_ids": token, "attention_mask": 1, "mm_token_type_ids": 0}
        for name, value in ({"decoder_input_ids": token} if model.config.is_encoder_decoder else longer).items():
            if name in inputs:
                inputs[name] = torch.nn.functional.pad(inputs[name], (0, 1), value=value)
    return total


@pytest.mark.parametrize("family", tiny.VISION + tiny.TEXT)
def test_a_saved_model_gives_the_answer_and_log_probabilities_of_plain_calls(family, tmp_path):
    model, processor = tiny.model(family)
    game = game_of(tiny.saved(family, tmp_path))
    ids = model.generate(**plain_inputs(family, processor, tiny.page()), max_new_tokens=TOKENS)[0, -TOKENS:].tolist()
    assert game.targets[0].value == processor.decode(ids).strip()

    keep = np.random.default_rng(0).random((3, game.n_groups)) < np.array([[2], [0.8], [0.4]])
    game.generator.batch_size = game.batch_size = 3
    expected = [plain_log_probability(family, model, processor, game.features.without(row), ids) for row in keep]
    assert np.ptp(expected) > 2e-3
    np.testing.assert_allclose(game.value(keep)[:, 0], expected, atol=2e-4)
    np.testing.assert_allclose(game.in_probability().value(keep)[:, 0], np.exp(expected), rtol=1e-3)


@pytest.mark.parametrize("family", ["idefics3", "qwen2_vl", "donut", "llama", "t5"])
def test_a_gpu_gives_what_the_cpu_does(family, gpu):
    model, processor = tiny.model(family)
    keep = ~np.eye(3, (on_cpu := game_of(model, processor)).n_groups, dtype=bool)
    on_gpu = game_of(model, processor, gpu)
    assert on_gpu.generator.model.device.type == "cuda" and model.device.type == "cpu"
    torch.testing.assert_close(on_gpu.value(keep), on_cpu.value(keep), atol=2e-2, rtol=0)


@pytest.mark.parametrize("family", ["qwen2_vl", "gpt2"])
def test_a_decoder_with_inputs_of_its_own_is_scored_step_by_step(family, monkeypatch):
    at_once, by_steps = (game_of(*tiny.model(family)) for _ in range(2))
    keep = np.arange(at_once.n_groups) > np.array([[0], [5]])
    expected = at_once.value(keep)
    monkeypatch.setattr("docxeval.backends.generative.PER_TOKEN", {})
    monkeypatch.setattr(by_steps.generator, "_at_once", None)
    torch.testing.assert_close(by_steps.value(keep), expected, atol=2e-4, rtol=0)


def test_a_tile_is_encoded_once_and_no_pass_runs_twice():
    game = game_of(*tiny.model("idefics3"))
    tiles, passes = game.generator.tiles, []
    game.model.on_pass = passes.append
    before, keep = tiles.encoded, ~np.eye(1, game.n_groups, dtype=bool)
    game.drop(keep), game.in_probability().drop(keep)
    assert sum(passes) == 2  # the intact page, and this one
    assert 2 <= tiles.encoded - before <= 3  # of 10: the overview, and those under the word

    before = tiles.encoded
    game.model.read(tiny.page(), "Another question")
    assert tiles.encoded == before


@pytest.mark.parametrize("family", ["idefics3", "t5"])
def test_a_label_is_scored_in_place_of_the_answer(family):
    model, processor = tiny.model(family)
    result = docxeval.explain(model, tiny.page(), tokenizer=processor, label="Oslo", max_tokens=TOKENS)
    (target,) = result.pages[0].windows[0].targets
    space = " " * game_of(model, processor).targets[0].answer.text.startswith(" ")
    ids = getattr(processor, "tokenizer", processor)(f"{space}Oslo")["input_ids"]
    assert (target.value, target.predicted) == ("Oslo", result.pages[0].prediction)
    assert np.log(target.probability) == pytest.approx(
        plain_log_probability(family, model, processor, tiny.page(), ids), abs=1e-3
    )


def test_a_loaded_model_is_left_as_it_was():
    model, processor = tiny.model("idefics3")
    tower, before = model.train().model.vision_model, copy.deepcopy(model.state_dict())
    game_of(model, processor).total  # noqa: B018
    assert model.training and model.model.vision_model is tower
    torch.testing.assert_close(model.state_dict(), before)


def test_a_printed_special_token_is_text_and_a_long_page_is_refused():
    model, processor = tiny.model("llama")
    page = replace(tiny.page(), words=["</s>", *tiny.page().words[1:]])
    checkpoint = game_of(model, processor, page=page).generator.checkpoint
    assert checkpoint.inputs(page)["input_ids"].eq(processor.eos_token_id).sum() == 1
    with pytest.raises(InputError, match="tokens too long"):
        game_of(model, processor, page=replace(page, words=page.words * 99, boxes=page.boxes * 99))


def test_ink_with_no_word_has_a_region_and_a_blank_page_has_no_ink():
    page = tiny.page()
    ImageDraw.Draw(page.image).line([(300, 300), (400, 410)], "blue", 2)
    game = game_of(*tiny.model("idefics3"), page=replace(page, words=page.words[1:], boxes=page.boxes[1:]))
    groups = game.groups
    assert np.abs(groups.box[groups.regions] - page.boxes[0]).max(1).min() < 8
    assert np.asarray(game.features.without(np.zeros(game.n_groups, bool)).image).min() > 235
    assert len(set(groups.unit)) == len(groups) and (groups.unit == groups.word)[~groups.regions].all()
