"""A generative model as a setting of the workflow."""

import json

import pandas as pd
import pytest
import tiny_generative as tiny
from workflow_run import plan

from docxeval.common.errors import InputError

MODELS = {"writer": {"architecture": "generative", "checkpoint": "writer"}}


def test_it_is_not_trained_and_reaches_the_report(empty):
    tiny.saved("idefics3", empty.folder / "writer", positions=90)
    empty.configure(
        datasets=["generated_qa"],
        dataset_settings={"generated_qa": {"explain": 2, "max_documents": {"train": 16, "validation": 2, "test": 2}}},
        models=["writer"],
        model_settings=MODELS,
        methods=["block_search", "saliency", "own_word", "random"],
        metrics=["aopc", "spar", "max_sens"],
        findings=["interactions"],
        probes={"curve_steps": 4, "random_orders": 1},
    )
    empty.finish("--cores", 2)
    root = empty.folder / "results/quick"
    record = json.loads((root / "settings/generated_qa/writer/setting.json").read_bytes())
    assert (record["epochs"], record["backend"], record["missing"]) == (None, "generative", [])
    assert set(record["skipped"]) == {"saliency", "max_sens"} and not list(root.glob("models/*/writer/*.safetensors"))
    scores = pd.read_parquet(root / "scores.parquet").query("model == 'writer' and metric == 'aopc'")
    assert len(scores.dropna(subset="value")) == 2 * 3
    assert "the model answers" in next(root.glob("report/**/writer-00.js")).read_text()
    assert not empty.planned()


def test_it_runs_only_on_questions():
    both = plan(models=["writer", "bert-tiny"], model_settings=MODELS)
    assert (both.models("cord"), both.models("cord_qa")) == (["bert-tiny"], ["writer", "bert-tiny"])
    assert both.settings.dataset_path("cord_qa") == both.settings.dataset_path("cord")
    with pytest.raises(InputError, match="answer questions"):
        plan(models=["writer"], model_settings=MODELS).check()
