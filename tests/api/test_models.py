"""Users' checkpoints, against what their own tokenizer and a plain transformers call give."""

import copy
import json
import shutil
from dataclasses import replace
from pathlib import Path

import needs
import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers
from safetensors.torch import load_file, save_file
from stored import first_page
from tokenizers import SentencePieceUnigramTokenizer

import docxeval
from docxeval.common.errors import InputError
from docxeval.models.build import untrained
from docxeval.models.families import model_class
from docxeval.models.tasks import entities

QUESTION = "who signed"


def plain(folder, page, question=None, **scaling):
    """The output, and each token's word on the page, with none of our windows or engine."""
    config = transformers.AutoConfig.from_pretrained(folder)
    model = getattr(transformers, config.architectures[0]).from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    boxes = [list(box) for box in page.boxes]
    if isinstance(tokenizer, transformers.LayoutLMv3Tokenizer):
        inputs = tokenizer(page.words, boxes=boxes, return_tensors="pt")
    else:
        texts = [question.split(), page.words] if question else [page.words]
        inputs = tokenizer(*texts, is_split_into_words=True, return_tensors="pt")
    parts = zip(inputs.word_ids(), inputs.sequence_ids(), strict=True)
    words = [word if part == int(bool(question)) else None for word, part in parts]
    if config.model_type in ("layoutlm", "lilt", "layoutlmv3") and "bbox" not in inputs:
        far = inputs["input_ids"][0] == (tokenizer.sep_token_id if config.model_type == "layoutlm" else -1)
        rows = [[1000 * int(far[i])] * 4 if word is None else boxes[word] for i, word in enumerate(words)]
        inputs["bbox"] = torch.tensor([rows])
    if config.model_type == "layoutlmv3":
        processor = transformers.LayoutLMv3ImageProcessorPil(apply_ocr=False, size={"height": 32, "width": 32})
        inputs["pixel_values"] = processor(page.picture(), return_tensors="pt", **scaling)["pixel_values"]
    if config.model_type == "distilbert":
        inputs.pop("token_type_ids", None)
    with torch.no_grad():
        return model(**inputs), words, inputs.sequence_ids(), config.id2label


def assert_alike(first, second):
    """Up to rounding, which on some processors depends on how the weights are aligned in memory."""
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame(), rtol=1e-4, atol=1e-5)


def check_fields(folder, page):
    output, words, _, labels = plain(folder, page)
    best = output.logits[0].softmax(-1)[[words.index(word) for word in range(len(page.words))]].max(-1)
    fields = entities([labels[column] for column in best.indices.tolist()])
    targets = first_page(folder, page, "raw_attention")["targets"]
    assert fields and [(t["label"], t["words"][0], t["words"][-1]) for t in targets] == fields
    for target in targets:
        assert target["probability"] == pytest.approx(best.values[target["words"]].mean().item(), abs=1e-4)


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_each_task_explains_what_transformers_predicts(saved, page, architecture):
    check_fields(saved(architecture, "ser", 512), page)

    output, _, _, labels = plain(saved(architecture, "cls", 512), page)
    (target,) = first_page(saved(architecture, "cls", 512), page, "raw_attention")["targets"]
    assert target["label"] == labels[output.logits.argmax().item()]
    assert target["probability"] == pytest.approx(output.logits.softmax(-1).max().item(), abs=1e-4)

    output, words, parts, _ = plain(saved(architecture, "qa", 512), page, QUESTION)
    free = [i for i, part in enumerate(parts) if part is not None]
    starts, ends = (dict(zip(free, x[0, free].softmax(0).tolist(), strict=True)) for x in output.to_tuple())
    spans = [(i, j) for i in free for j in free if i <= j < i + 64 and None not in (words[i], words[j])]
    i, j = max(spans, key=lambda span: starts[span[0]] * ends[span[1]])
    entry = first_page(saved(architecture, "qa", 512), page, "raw_attention", question=QUESTION)
    (target,) = entry["targets"]
    assert target["words"] == list(range(words[i], words[j] + 1))
    assert target["probability"] == pytest.approx((starts[i] + ends[j]) / 2, abs=1e-4)
    assert (len(target["scores"]["text"]), len(target["question_scores"]["text"])) == (len(page.words), 2)


def xlm_roberta_tokenizer(words):
    learner = SentencePieceUnigramTokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    learner.train_from_iterator(words, 80, show_progress=False, special_tokens=specials, unk_token="<unk>")
    return transformers.XLMRobertaTokenizer([tuple(row) for row in json.loads(learner.to_str())["model"]["vocab"]])


def layoutlmv3_tokenizer(words):
    learnt = json.loads(tiny.checkpoint("roberta").tokenizer.backend_tokenizer.to_str())["model"]
    return transformers.LayoutLMv3Tokenizer(vocab=learnt["vocab"], merges=[tuple(pair) for pair in learnt["merges"]])


@pytest.mark.parametrize("make", [xlm_roberta_tokenizer, layoutlmv3_tokenizer])
def test_lilt_with_another_familys_tokenizer_saved_with_padding_on(tmp_path, page, make):
    tokenizer = make(page.words)
    tokenizer.backend_tokenizer.enable_padding(length=512, pad_id=tokenizer.pad_token_id)
    tokenizer.backend_tokenizer.enable_truncation(8)
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.2}
    model = untrained("lilt", "ser", tokenizer, 32, sizes | {"id2label": dict(enumerate(tiny.LABELS["ser"]))})
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "tokenizer.json").read_bytes())["padding"]
    check_fields(tmp_path, page)


class Trap:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def unsafe_pickle(folder):
    (folder / "model.safetensors").unlink()
    torch.save({"weight": Trap(folder / "ran")}, folder / "pytorch_model.bin")


def configure(**changes):
    def change(folder):
        (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
        (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_bytes()) | changes))

    return change


def with_weights(*names):
    def change(folder):
        path = folder / "model.safetensors"
        save_file(load_file(path) | {name: torch.zeros(3) for name in names}, path, {"format": "pt"})

    return change


def headless(folder):
    transformers.AutoModel.from_pretrained(folder).save_pretrained(folder)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (unsafe_pickle, "Cannot load"),
        (configure(model_type="own", auto_map={"AutoConfig": "own.Config"}), "Cannot load"),
        (configure(model_type="electra"), "no weights for"),
        (configure(problem_type="regression"), "regression"),
        (headless, "head would be random"),
        (with_weights("crf.transitions"), "leave out .crf.transitions"),
        (configure(num_hidden_layers=1), "leave out .bert.encoder.layer.1"),
        (lambda folder: (folder / "docxeval.json").write_text('{"format": 1, "window": "wide"}'), "window"),
        (lambda folder: (headless(folder), configure(architectures=["BertForTokenClassification"])(folder)), "random"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
    ],
)
def test_an_unusable_checkpoint_is_refused_and_runs_no_code(saved, tmp_path, page, spoil, reason):
    folder = shutil.copytree(saved(), tmp_path / "spoilt")
    spoil(folder)
    with pytest.raises(InputError, match=reason) as error:
        docxeval.explain(folder, page)
    assert "spoilt" in str(error.value) and not (folder / "ran").exists()


def test_leftover_weights_and_outputs_as_tuples_change_nothing(saved, tmp_path, page):
    folder = shutil.copytree(saved(), tmp_path / "model")
    with_weights("bert.pooler.dense.bias", "cls.predictions.bias", "bert.embeddings.position_ids")(folder)
    configure(return_dict=False)(folder)
    assert_alike(docxeval.explain(folder, page, "saliency"), docxeval.explain(saved(), page, "saliency"))


def test_a_tokenizer_written_in_python_is_refused(page):
    with pytest.raises(InputError, match="only fast tokenizers"):
        docxeval.explain(tiny.checkpoint().model, page, tokenizer=transformers.ByT5Tokenizer())


@pytest.mark.parametrize(("limit", "window"), [(None, 700), (100, 100)])
def test_another_tools_classifier_reads_as_far_as_its_tokenizer_truncates(tmp_path, page, limit, window):
    checkpoint = tiny.checkpoint(task="cls", max_position_embeddings=700)
    checkpoint.tokenizer.model_max_length = limit or checkpoint.tokenizer.model_max_length
    checkpoint.model.save_pretrained(tmp_path)
    checkpoint.tokenizer.save_pretrained(tmp_path)
    result = docxeval.explain(tmp_path, words=["a"] * 720, boxes=[page.boxes[0]] * 720, method="random")
    assert result.pages[0].unseen[0] == window - 2


def test_images_are_scaled_by_the_models_own_processor(saved, tmp_path, page):
    folder = shutil.copytree(saved("layoutlmv3", "cls", 512), tmp_path / "model")
    processor = transformers.LayoutLMv3ImageProcessorPil(size={"height": 32, "width": 32}, image_std=[0.1, 0.2, 0.3])
    processor.save_pretrained(folder)
    own = plain(folder, page, image_std=processor.image_std)[0].logits.softmax(-1).max().item()
    assert own != pytest.approx(plain(folder, page)[0].logits.softmax(-1).max().item(), abs=1e-4)
    loaded, tokenizer = model_class("layoutlmv3", "cls").from_pretrained(folder), transformers.AutoTokenizer
    for model, options in (folder, {}), (loaded, {"tokenizer": tokenizer.from_pretrained(folder)}):
        assert docxeval.explain(model, page, "random", **options).targets["probability"][0] == pytest.approx(
            own, abs=1e-5
        )


def test_a_loaded_model_is_left_unchanged_and_gives_what_its_folder_does(saved, page):
    folder = saved("lilt")
    model = model_class("lilt", "ser").from_pretrained(folder).double().train()
    tokenizer, before = transformers.AutoTokenizer.from_pretrained(folder), copy.deepcopy(model.state_dict())
    own = docxeval.explain(model, words=page.words, boxes=np.array(page.boxes), tokenizer=tokenizer, method="deeplift")
    assert all(module.training for module in model.modules())
    assert all(p.requires_grad and p.grad is None and p.dtype == torch.float64 for p in model.parameters())
    assert all(torch.equal(weight, before[name]) for name, weight in model.state_dict().items())
    stored = docxeval.explain(folder, replace(page, id="memory"), "deeplift")
    assert own.model == stored.model
    assert_alike(own, stored)
    assert own.model["sha256"] != docxeval.explain(saved(), page, "random").model["sha256"]


def test_the_bias_parts_equal_zeroing_their_tables(saved, tmp_path, page):
    folder = saved("layoutlmv3", "cls", 512)
    (target,) = first_page(folder, page, "random")["targets"]
    for part, tables in {"order": ["rel_pos_bias"], "box": ["rel_pos_x_bias", "rel_pos_y_bias"]}.items():
        model = model_class("layoutlmv3", "cls").from_pretrained(folder)
        for table in tables:
            getattr(model.layoutlmv3.encoder, table).weight.data.zero_()
        model.save_pretrained(shutil.copytree(folder, tmp_path / part))
        without = plain(tmp_path / part, page)[0].logits.softmax(-1)[0, tiny.LABELS["cls"].index(target["label"])]
        assert target["bias"][f"{part}_bias"] == pytest.approx(target["probability"] - without.item(), abs=2e-6)
        assert abs(target["bias"][f"{part}_bias"]) > 2e-5


def test_published_models_that_we_did_not_train():
    needs.hub()
    words = ["Angela", "Merkel", "signed", "in", "Paris"]
    page = {"words": words, "boxes": [[100 * i, 10, 100 * i + 90, 30] for i in range(5)]}
    fields = docxeval.explain("dslim/bert-base-NER", **page).targets
    assert list(zip(fields["label"], fields["text"], strict=True)) == [("PER", "Angela Merkel"), ("LOC", "Paris")]
    answer = docxeval.explain("distilbert/distilbert-base-cased-distilled-squad", question="Who signed?", **page)
    assert list(answer.targets["text"]) == ["Angela Merkel"]
