"""What a whole `quick` run must deliver."""

import pandas as pd
import pytest
from transformers import AutoModel

from docxeval.common.files import read_json
from docxeval.metrics.table import INFO
from docxeval.settings.catalog import CONTROL, PAPER_METHODS


@pytest.fixture(scope="module")
def scores(quick_run):
    return pd.read_parquet(quick_run / "scores.parquet")


def test_scores_cover_every_task_architecture_method_and_metric(quick_run, scores):
    settings = [read_json(path) for path in quick_run.glob("work/generated_*/*/setting.json")]
    assert len({(setting["task"], setting["architecture"]) for setting in settings}) == 3 * 4
    assert len(INFO) == 21
    cells = scores.groupby(["dataset", "model", "method", "metric"], observed=True)["value"].count()
    for setting in settings:
        for method in *PAPER_METHODS, CONTROL:
            defined = cells[setting["dataset"], setting["model"], method]
            assert set(defined[defined > 0].index) >= set(INFO), (setting["dataset"], setting["model"], method)


def test_every_tiny_model_clearly_beats_chance(quick_run):
    settings = [read_json(path) for path in quick_run.glob("work/generated_*/*/setting.json")]
    assert min(setting["test_score"] - setting["chance_score"] for setting in settings) > 0.5


def test_models_are_ordinary_checkpoints_with_their_baselines(quick_run):
    folder = quick_run / "models/generated_ser/lilt-tiny"
    assert AutoModel.from_pretrained(folder).config.model_type == "lilt"
    assert read_json(folder / "docxeval.json")["baselines"].keys() == {"text", "position", "layout"}


def test_known_orderings_hold(scores):
    means = scores.groupby(["metric", "method"], observed=True)["value"].mean()
    assert means["faith_est", "feature_ablation"] == pytest.approx(1)
    assert means["compl", "kernel_shap"] < 1e-9
    assert means["abpc", "occlusion"] > means["abpc", CONTROL] + 0.1
