"""Windows, tasks, the baseline sweep and starting weights."""

import json
from dataclasses import replace
from functools import cache

import needs
import numpy as np
import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics import f1_score
from transformers import AutoModel, AutoTokenizer, LayoutLMv3Tokenizer

from docxeval.backends.fused import FusedBackend
from docxeval.common.errors import InputError
from docxeval.documents.document import Document
from docxeval.engine import sweep
from docxeval.engine.network import Network
from docxeval.models import training
from docxeval.models.build import build
from docxeval.models.checkpoint import Checkpoint, Conventions
from docxeval.models.tasks import Entities, Questions, score
from docxeval.settings.config import ModelSettings, SweepSettings, TrainingSettings
from docxeval.targets.answers import AnswerReading

model = cache(tiny.checkpoint)
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def page(words, **fields):
    return Document("page", words, [(i % 900, 5, i % 900 + 9, 20) for i in range(len(words))], **fields)


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
@pytest.mark.parametrize("question", [None, "Who signed"])
def test_a_window_equals_the_tokenizers_own_encoding(architecture, question):
    checkpoint, words = model(architecture, "qa"), ["Total", "$90", "unheard", "New York"]
    (window,) = checkpoint.windows(page(words, question=question))
    texts = [question.split(), words] if question else [words]
    expected = checkpoint.tokenizer(*texts, is_split_into_words=True)
    assert window.ids.tolist() == expected["input_ids"]
    assert window.types.tolist() == expected.get("token_type_ids", [0] * len(window.ids))


def test_boxes_equal_those_of_layoutlmv3s_tokenizer(tmp_path):
    checkpoint, document = model("layoutlmv3", "qa", 512), tiny.documents("qa")[0]
    checkpoint.tokenizer.save_pretrained(tmp_path)
    expected = LayoutLMv3Tokenizer.from_pretrained(tmp_path)(document.question, document.words, boxes=document.boxes)
    (window,) = checkpoint.windows(document)
    assert window.ids.tolist() == expected["input_ids"]
    assert window.boxes.tolist() == [list(box) for box in expected["bbox"]]


def test_printed_special_tokens_stay_text():
    checkpoint = model("roberta")
    (window,) = checkpoint.windows(page(["<pad>", "</s>", "<mask>"]))
    assert not set(window.ids[1:-1]) & set(checkpoint.tokenizer.all_special_ids)


@seeded
@given(st.lists(st.text("ab$9\u200b", min_size=1, max_size=40), max_size=60), st.sampled_from([None, "Who signed"]))
def test_windows_cover_every_word_within_their_size(words, question):
    checkpoint = model("bert", "ser", 32)
    windows = checkpoint.windows(page(words, question=question))
    assert all(len(window.ids) <= 32 for window in windows)
    started = {int(word) for window in windows for word in window.word[window.starts]}
    assert started == {i for i, word in enumerate(words) if word.strip("\u200b")}


def test_a_word_in_two_windows_takes_the_first():
    checkpoint = model("bert", "ser", 16)
    windows = checkpoint.windows(page(["a"] * 20))
    logits = [np.eye(9)[np.full(len(window.ids), 1 + i)] for i, window in enumerate(windows)]
    assert windows[1].word[1] == 10  # a quarter of the window overlaps
    assert checkpoint.task.predict(windows, logits) == ["B-NAME"] * 14 + ["I-NAME"] * 6


@seeded
@given(st.lists(st.lists(st.tuples(*[st.sampled_from(["O", "B-A", "I-A", "B-B", "I-B"])] * 2), min_size=1), min_size=1))
def test_entity_f1_equals_seqeval(pages):
    true, found = ([[pair[i] for pair in pairs] for pairs in pages] for i in (0, 1))
    ours = score(Entities([]).tally(page(tags, tags=tags), guess) for tags, guess in zip(true, found, strict=True))
    assert ours == pytest.approx(f1_score(true, found, zero_division=0))


@pytest.mark.parametrize(("said", "anls"), [("Coca  COLA", 1), ("coca cala", 8 / 9), ("pepsi", 0), ("ab", 0)])
def test_anls(said, anls):
    assert Questions([]).tally(page([], answers=["Coca Cola", "ac"]), said) == pytest.approx((anls, 1))


def test_the_answer_is_the_best_valid_span_on_the_page():
    checkpoint = model("bert", "qa")
    (window,) = checkpoint.windows(page(list("abcde"), question="q"))  # [CLS] q [SEP] a b c d e [SEP]
    logits = np.array([[9, 9, 9, 0, 3, 0, 0, 4, 9], [9, 9, 9, 5, 0, 4, 0, 0, 9]], float).T
    assert checkpoint.task.predict([window], [logits]) == "b c"
    assert [spec.tokens for _, spec in AnswerReading(checkpoint.task, [window], [logits]).as_in_paper()] == [[4], [5]]


def test_the_sweep_marginalises_and_breaks_ties_by_order():
    options = SweepSettings(fractions=[0.1, 0.8], repeats=2, documents={})
    harm = {"zero": 0.3, "mask": 0.1, "pad": 0.1}
    tallies = [(1, 1)] + [
        (1 - fraction * (harm[choice["text"]] + 0.2 * (choice["position"] == "zero")), 1)
        for choice in sweep.combinations(("text", "position"))
        for fraction in options.fractions
        for _ in range(2)
    ]
    chosen, table = sweep.choose([np.array(tallies)], ("text", "position"), options)
    assert chosen == {"text": "mask", "position": "pad"}
    assert table[1] == {"modality": "text", "candidate": "zero", "fraction": 0.8, "change": pytest.approx(-0.32)}


def test_the_sweep_replaces_more_at_larger_fractions():
    checkpoint, document = model("lilt", "ser", 32), tiny.documents("ser")[0]
    windows = checkpoint.windows(document)
    document = replace(document, tags=checkpoint.task.predict(windows, checkpoint.logits(windows)))
    options = SweepSettings(fractions=[0.001, 0.9], repeats=1, documents={})
    scores = score([sweep.tally_document(Network(checkpoint, "cpu"), document, options, 0)])
    assert len(scores) == 1 + 12 * 2
    assert scores[0] == 1 and (scores[1::2] == 1).all() and (scores[2::2] < 1).all()


def test_training_stops_early_and_keeps_the_best_epoch(monkeypatch, tmp_path):
    checkpoint, scores, weights = tiny.checkpoint(), iter([0.2, 0.6, 0.6, 0.5, 0.9]), []
    head = checkpoint.model.classifier.weight
    monkeypatch.setattr(training, "task_score", lambda *_: (weights.append(head.detach().clone()), next(scores))[1])
    recipe = TrainingSettings(
        optimiser="adamw", learning_rate=1e-2, weight_decay=0, warmup_steps=0, batch_size=2, epochs=9, patience=2
    )
    assert len(training.fine_tune(checkpoint, tiny.documents("ser", 4), [], recipe, 0, tmp_path / "progress")) == 4
    assert torch.equal(head, weights[1]) and not torch.equal(head, weights[3])


@pytest.mark.parametrize("task", tiny.TASKS)
@pytest.mark.parametrize("architecture", ["lilt", "layoutlmv3"])
def test_a_published_checkpoint_gets_a_new_head_and_round_trips(architecture, task, tmp_path):
    """The published ones are bare encoders with LayoutLMv3's tokenizer."""
    start = model(architecture)
    start.model.base_model.save_pretrained(tmp_path / "base")
    start.tokenizer.save_pretrained(tmp_path / "tokens")
    LayoutLMv3Tokenizer.from_pretrained(tmp_path / "tokens").save_pretrained(tmp_path / "base")
    source = ModelSettings(architecture=architecture, checkpoint=str(tmp_path / "base"))
    built = build(source, task, tiny.LABELS[task], Conventions(box_level="segment"), 32, [])
    built.save(tmp_path / "saved")
    loaded = Checkpoint.load(tmp_path / "saved")
    windows = built.windows(tiny.documents(task)[0])
    assert loaded.conventions.box_level == "segment" and loaded.task.name == task
    assert np.allclose(loaded.logits(windows)[0], built.logits(windows)[0], atol=1e-6)


@pytest.mark.parametrize("task", tiny.TASKS)
@pytest.mark.parametrize("architecture", ["bert", "distilbert"])
def test_a_model_fine_tuned_on_other_labels_keeps_its_encoder(architecture, task, tmp_path):
    start, labels = model(architecture), [] if task == "qa" else ["O", "B-A", "I-A"]
    start.save(tmp_path)
    built = build(
        ModelSettings(architecture=architecture, checkpoint=str(tmp_path)), task, labels, Conventions(), 32, []
    )
    assert FusedBackend(built).architecture.head(task).output.out_features == len(labels or "ab")
    assert torch.equal(built.model.get_input_embeddings().weight, start.model.get_input_embeddings().weight)


@pytest.mark.parametrize("source", ["checkpoint", "text_weights"])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_hidden_layers": 3}, "no weights for .*layer.2"),
        ({"intermediate_size": 32}, "no weights for .*intermediate"),
        ({"model_type": "roberta"}, "not a bert"),
        (None, "no tokenizer files"),
    ],
)
def test_training_never_starts_from_a_partly_random_or_unsupported_model(source, changes, message, tmp_path):
    model("bert").model.save_pretrained(tmp_path)
    if changes:
        model("bert").tokenizer.save_pretrained(tmp_path)
        (tmp_path / "config.json").write_text(json.dumps(json.loads((tmp_path / "config.json").read_bytes()) | changes))
    with pytest.raises(InputError, match=message):
        build(ModelSettings(architecture="bert", **{source: str(tmp_path)}), "ser", ["O", "B-A"], Conventions(), 32, [])


def test_a_donor_with_few_positions_and_another_activation_is_borrowed_exactly(tmp_path):
    donor = tiny.checkpoint(max_position_embeddings=100, hidden_act="relu")
    donor.save(tmp_path)
    built = build(ModelSettings(architecture="bert", text_weights=str(tmp_path)), "qa", [], Conventions(), 32, [])
    inputs = donor.collate(donor.windows(tiny.documents("ser")[0]))
    torch.testing.assert_close(built.model.base_model(**inputs)[0], donor.model.base_model(**inputs)[0])


@pytest.mark.parametrize("architecture", ["bert", "lilt", "layoutlmv3"])
def test_borrowed_text_weights_start_as_their_donor(architecture):
    needs.hub()
    name = "sentence-transformers/all-MiniLM-L6-v2"
    built = build(
        ModelSettings(architecture=architecture, text_weights=name), "ser", ["O", "B-A"], Conventions(), 32, []
    )
    document = tiny.documents("ser")[0]
    ours = built.model.base_model(**built.collate(built.windows(document))).last_hidden_state[0]
    tokens = AutoTokenizer.from_pretrained(name)(document.words, is_split_into_words=True, return_tensors="pt")
    theirs = AutoModel.from_pretrained(name)(**tokens).last_hidden_state[0]
    assert torch.cosine_similarity(ours[: len(theirs)], theirs).mean() > (0.9999 if architecture == "bert" else 0.7)


def test_a_classifiers_chance_is_the_best_constant_answer():
    page = tiny.documents("cls")[0]
    test = [replace(page, label=label) for label in ("order", "quote", "quote", "quote", "invoice")]
    assert training.chance_score(tiny.checkpoint("bert", "cls"), test, seed=0) == pytest.approx(0.6)
