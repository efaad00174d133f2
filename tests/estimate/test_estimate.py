"""From counts and timings to a table. The timings themselves are replaced by round numbers."""

import re

import dataset_samples
import pytest
from typer.testing import CliRunner
from workflow_run import DATASET, DOCUMENTS, WORK, plan

from docxeval.cli import app
from docxeval.common.errors import InputError
from docxeval.documents.prepared import Prepared
from docxeval.estimate import replica, study, table, timings
from docxeval.estimate.corpus import corpus_of
from docxeval.estimate.speed import Speed
from docxeval.settings import config, presets
from docxeval.stages.plan import Plan


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(timings, "start_up_seconds", lambda: 0)
    monkeypatch.setattr(study.torch, "set_num_threads", lambda count: None)


@pytest.fixture
def priced(monkeypatch):
    """Estimate with some kinds of work at a price in seconds, and the rest free."""

    def estimate(plan, **seconds):
        kinds = "curve fast fine check float32 gradient call noise features lime kernel_shap occlusion"
        kinds += " train update load score"
        speed = Speed([1], [dict.fromkeys(kinds.split(), 0) | seconds], 1, 0, 12, 768, 0, 0)
        monkeypatch.setattr(timings, "_speed", lambda *arguments: speed)
        return study.estimate(plan, study.time_models(plan), 16)

    return estimate


def test_training_is_counted_by_windows_epochs_and_steps(priced):
    paper = Plan({"preset": "paper", "datasets": ["rvl_cdip"], "models": ["bert"]})
    result = priced(paper, train=1, update=1000)
    epoch = 320_000 + 1000 * 320_000 / 64
    assert result.costs["rvl_cdip", "finetune"].seconds == 40 * epoch
    assert result.shortest_training == 11 * epoch


def test_a_supplied_model_is_only_scored(priced):
    own = {"bert": {"finetuned": {"rvl_cdip": "mine"}}}
    paper = Plan({"preset": "paper", "datasets": ["rvl_cdip"], "models": ["bert"], "model_settings": own})
    assert priced(paper, train=1, score=1).costs["rvl_cdip", "finetune"].seconds == 40_000


def test_fewer_targets_shorten_the_curves_of_entity_pages_alone(priced):
    full, few = (priced(Plan({"preset": "paper", "max_targets": count}), curve=1).costs for count in (None, 16))
    assert few["funsd", "evaluate"].seconds < full["funsd", "evaluate"].seconds / 5
    assert few["rvl_cdip", "evaluate"] == full["rvl_cdip", "evaluate"]


def test_each_family_of_metrics_is_counted_on_its_own_sample(priced):
    def seconds(**sample):
        changes = {"preset": "paper", "datasets": ["rvl_cdip"], "samples": {"cls": sample}, "protocols": ["corrected"]}
        return priced(Plan(changes), curve=1).costs["rvl_cdip", "evaluate"].seconds

    assert seconds(curves=100) == pytest.approx(seconds() / 10) == seconds(maps=100)
    assert seconds(robustness=100) == seconds()


def test_ocr_is_spread_over_the_cores_and_the_gpu_is_not(priced):
    result = priced(Plan({"preset": "paper", "datasets": ["rvl_cdip"], "models": ["bert"]}), train=1e-3)
    own = {stage: cost.seconds for (dataset, stage), cost in result.costs.items() if dataset == "rvl_cdip"}
    assert result.elapsed == pytest.approx(own["ocr"] / 16 + own["prepare"] / 4 + own["finetune"], rel=0.01)


def test_a_known_cause_runs_each_method_on_two_randomised_models_too(priced):
    truth = {"preset": "truth", "protocols": ["corrected"]}
    plain, planted = (
        priced(Plan({**truth, "datasets": [name], "dataset_settings": {name: {"explain": 4}}}), gradient=1)
        for name in ("generated_cls", "planted_word")
    )
    passes = plain.costs["generated_cls", "attribute"].seconds
    assert planted.costs["planted_word", "attribute"].seconds == 3 * passes


def test_the_second_total_leaves_out_fine_tuning_and_ocr():
    hours = {("a", "ocr"): 1, ("a", "finetune"): 20, ("a", "evaluate"): 300, ("b", "evaluate"): 100}
    text = table.render(study.Estimate("", {key: study.Cost(3600 * each, 2e9) for key, each in hours.items()}))
    assert "Total: 421 hours\nTotal without fine-tuning and OCR: 400 hours\n" in text
    assert re.search(r"\nb +- +- +100 +100\ntotal +1 +20 +400 +421\n", text)
    assert re.search(r"\nmost +2 +2 +2 +2\n", text)


def test_what_cannot_be_counted_is_said(priced):
    models = {"mine": {"architecture": "bert", "checkpoint": "nobody/unknown"}}
    notes = " ".join(priced(plan(models=["mine"], model_settings=models, methods=["lime", "captum.attr.Lime"])).notes)
    assert "The size of mine is unknown" in notes
    assert "The passes of captum.attr.Lime are unknown" in notes


def test_data_that_is_present_is_counted(tmp_path):
    settings = presets.load("small", {"dataset_settings": {"funsd": {"max_documents": {"train": 5}}}})
    assert corpus_of(settings, "funsd").documents == (5, 7, 50)
    dataset_samples.funsd(tmp_path / "data/funsd", train=4)
    present = corpus_of(settings, "funsd")
    assert (present.documents, present.download_gb) == ((3, 1, 1), 0)
    assert max(present.words) < 10


def test_a_missing_dataset_of_the_users_has_no_size():
    with pytest.raises(InputError, match="size of mine is unknown"):
        corpus_of(presets.load("small", {"dataset_settings": {"mine": {"task": "cls", "format": "folder"}}}), "mine")


def test_a_local_model_gives_its_own_size(run):
    size = replica.size_of(config.ModelSettings(architecture="bert", checkpoint=str(WORK / "finetuned")))
    assert (size["hidden_size"], size["num_hidden_layers"]) == (48, 2)


def test_prepared_data_gives_the_words_of_the_pages_explained(run):
    pages = Prepared(f"results/quick/data/{DATASET}").split("test")[:DOCUMENTS]
    assert corpus_of(plan().settings, DATASET).explained_words == [len(page.words) for page in pages]


def test_the_command_times_real_models_with_no_data(tmp_path):
    arguments = ["estimate", "--config", "preset=quick", "datasets=[cord,docvqa]", "models=[layoutlmv3-tiny]"]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    total, without = map(float, re.findall(r"Total.*: ([\d.]+) hours", done.stdout))
    assert total > without > 0
    assert "Sized from typical pages: cord, docvqa." in done.stdout
    assert not list(tmp_path.iterdir())

    first = CliRunner().invoke(app, [*arguments, "--record", "mine.json"])
    timings._speed.cache_clear()
    again = CliRunner().invoke(app, [*arguments, "--timings", "mine.json"])
    assert first.stdout == again.stdout == done.stdout


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("h100", {"window": 128}, "hold only for window=512"),
        ("H100", {"models": ["bert-tiny"]}, "lack bert-tiny"),
        ("a100", {}, "none of the recorded timings: h100"),
        (__file__, {}, "holds no timings"),
    ],
)
def test_timings_that_do_not_fit_are_refused(name, changes, message):
    with pytest.raises(InputError, match=message):
        study.estimate(Plan({"preset": "paper", **changes}), timings.Timings.load(name))


def test_overnight_fits_a_night_on_the_recorded_h100_and_paper_does_not():
    recorded = timings.Timings.load("h100")
    night, paper = (study.estimate(Plan({"preset": name}), recorded, 16).elapsed for name in ("overnight", "paper"))
    assert night <= 12 * 3600 < paper / 10
