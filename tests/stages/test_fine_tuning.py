"""Fine-tuning that is interrupted, short of memory, or replaced by the user's own model."""

import itertools
import multiprocessing
import shutil
from pathlib import Path

import pytest
import tiny
import torch
from safetensors.torch import load_file, save_file
from workflow_run import DATASET, MODEL, WORK, assert_same, plan

from docxeval.common.errors import InputError
from docxeval.common.files import read_json
from docxeval.documents.datasets import cord
from docxeval.models import training
from docxeval.stages import evaluate, finetune, sweep
from docxeval.stages.recipes import model_source
from docxeval.stages.supplied import respelled

STEPS = 6  # two epochs of three


def fine_tune(**changes):
    shutil.rmtree(WORK / "finetuned", ignore_errors=True)  # as Snakemake does before a job
    finetune.run(**plan(**changes).fine_tuning(DATASET, MODEL))
    return load_file(WORK / "finetuned/model.safetensors")


@pytest.fixture
def interrupt(monkeypatch):
    """Fine-tune, saving at every step, until a step fails. Returns a counter of the steps from then on."""
    monkeypatch.setattr(training, "SAVE_EVERY", 0)
    step = training.train_step

    def after(steps):
        taken = itertools.count()

        def failing(*arguments):
            if next(taken) == steps:
                raise KeyboardInterrupt
            step(*arguments)

        monkeypatch.setattr(training, "train_step", failing)
        with pytest.raises(KeyboardInterrupt):
            fine_tune()
        return lambda: next(taken) - steps - 1

    return after


@pytest.mark.parametrize("steps", [3, 4], ids=["at the end of an epoch", "within an epoch"])
def test_fine_tuning_resumes_to_the_same_weights(run, interrupt, steps):
    undisturbed = fine_tune(), read_json(WORK / "finetuned/training.json")
    taken = interrupt(steps)
    torch.testing.assert_close(fine_tune(), undisturbed[0], rtol=0, atol=0)
    assert read_json(WORK / "finetuned/training.json") == undisturbed[1]
    assert taken() == STEPS - steps
    assert not (WORK / "progress").exists()


def test_progress_of_another_recipe_is_not_resumed(run, interrupt):
    taken = interrupt(4)
    fine_tune(training={"ser": {"learning_rate": 1e-4}})
    assert taken() == STEPS


@pytest.mark.parametrize("damage", [lambda whole: whole[:999], lambda whole: b"\xff" * 999], ids=["cut", "overwritten"])
def test_damaged_progress_is_not_resumed(run, interrupt, damage):
    taken = interrupt(4)
    (progress,) = (WORK / "progress").iterdir()
    progress.write_bytes(damage(progress.read_bytes()))
    fine_tune()
    assert taken() == STEPS


def test_a_batch_that_does_not_fit_is_run_in_pieces(run, monkeypatch):
    monkeypatch.setattr(training, "mixed_precision", lambda device: torch.autocast(device.type, enabled=False))
    plain = {"model_settings": {MODEL: {"size": {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}}}}
    whole, step = fine_tune(**plain), training.train_step

    def cramped(model, optimiser, batch, pieces):
        if pieces < 4:
            raise torch.OutOfMemoryError
        step(model, optimiser, batch, pieces)

    monkeypatch.setattr(training, "train_step", cramped)
    torch.testing.assert_close(fine_tune(**plain), whole, rtol=0, atol=2e-5)


@pytest.fixture
def own(run):
    """Settings that name a user's model: an ordinary transformers folder, with nothing of ours in it."""
    shutil.copytree(WORK / "finetuned", "mine", ignore=shutil.ignore_patterns("docxeval.json", "training.json", ".*"))
    return {"model_settings": {MODEL: {"finetuned": {DATASET: "mine"}}}}


def test_a_users_checkpoint_replaces_fine_tuning(run, own, monkeypatch):
    trained = read_json(WORK / "finetuned/training.json")
    monkeypatch.delattr(training, "train_step")
    torch.testing.assert_close(fine_tune(**own), load_file("mine/model.safetensors"), rtol=0, atol=0)
    record = read_json(WORK / "finetuned/training.json")
    assert (record["checkpoint"], record["epochs"], record["test_score"]) == ("mine", None, trained["test_score"])


def test_replacing_a_users_weights_is_noticed(run, own):
    run.configure(**own)
    run.finish(WORK / "finetuned")
    assert run.planned(WORK / "finetuned") == []
    weights = Path("mine/model.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    assert "finetune" in dict(run.planned(WORK / "finetuned"))


@pytest.mark.parametrize("source", ["checkpoint", "text_weights"])
def test_starting_weights_in_a_folder_are_inputs_too(own, source):
    mine = plan(model_settings={"mine": {"architecture": "bert", source: "mine"}})
    assert model_source(mine, DATASET, "mine").path == Path("mine")
    assert model_source(mine, DATASET, "bert") is None


def test_a_model_for_another_image_size_is_refused(run):
    tiny.checkpoint("layoutlmv3").save(Path("start"))
    mine = plan(model_settings={"mine": {"architecture": "layoutlmv3", "checkpoint": "start"}})
    with pytest.raises(InputError, match="image_size=32"):
        finetune.run(**mine.fine_tuning(DATASET, "mine"))


def test_a_window_longer_than_the_models_is_pointed_out(own, caplog):
    fine_tune(window=600, **own)
    assert "windows of 512 tokens, not 600" in caplog.text


def test_a_users_checkpoint_with_other_labels_is_refused(run, own):
    config = Path("mine/config.json")
    config.write_text(config.read_text().replace('"B-', '"B-MY_'))
    with pytest.raises(InputError, match="lacks the labels"):
        fine_tune(**own)


def test_labels_in_another_spelling_give_the_same_scores(run, own):
    expected, trained = run.scores(), read_json(WORK / "finetuned/training.json")
    config = Path("mine/config.json")
    config.write_text(config.read_text().replace("-NAME", "-name").replace("-TOTAL", "-Total"))
    assert '"B-name"' in config.read_text()
    fine_tune(**own)
    assert read_json(WORK / "finetuned/training.json")["test_score"] == trained["test_score"] > 0
    mine = plan(**own)
    settings, shard = mine.settings, mine.shard(DATASET, MODEL, 0)
    shutil.rmtree(WORK / "parts")
    sweep.run(shard.setting, mine.sweep(DATASET), settings.seed, settings.precision)
    evaluate.run(shard, settings.probes, settings.metrics, {}, settings.scoring)
    assert_same(run.scores(), expected)  # which has each target's label, and whether it is correct


def test_microsofts_spelling_of_cord_is_read_as_ours():
    ours = ["O", *(f"{edge}-{name}" for edge in "BI" for name in cord.LABELS)]
    theirs = [label.replace("MENU.SUB.", "MENU.SUB_") for label in ours]
    assert "B-MENU.SUB_NM" in theirs
    assert respelled(theirs, ours) == ours
    assert respelled(["I-MENU.SUB_NM", "B-MENU.SUB_NM"], ["B-MENU.SUB.NM"]) == ["I-MENU.SUB.NM", "B-MENU.SUB.NM"]


@pytest.mark.parametrize(("own", "wanted"), [(["a_b", "a.b"], ["A B"]), (["a_b"], ["a.b", "A_B"]), (["ab"], ["a_b"])])
def test_a_label_with_no_single_match_is_left_alone(own, wanted):
    assert respelled(own, wanted) == own


def test_a_users_checkpoint_is_run_before_it_is_scored(run, own):
    weights = load_file("mine/model.safetensors")
    weights["classifier.bias"][0] = torch.nan
    save_file(weights, "mine/model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match="logits that are not finite"):
        fine_tune(**own)


def test_loader_workers_get_the_documents_without_pickling(monkeypatch):
    class Unpicklable(list):
        def __reduce_ex__(self, protocol):
            raise AssertionError("the training set was pickled")

    default = multiprocessing.context._default_context
    monkeypatch.setattr(default, "_actual_context", multiprocessing.get_context("forkserver"))  # as on Python 3.14
    examples = training.Examples(tiny.checkpoint(), Unpicklable(tiny.documents("ser", 3)))
    torch.testing.assert_close(*(list(examples.loader([[0, 1], [2]], workers)) for workers in (1, 0)))
