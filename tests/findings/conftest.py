"""The stages that follow fine-tuning, run in this process with the arguments that the workflow gives them."""

import json
from collections import Counter

import pandas as pd
import pytest
import tiny
from pydantic import validate_call

from docxeval.documents.datasets.ocr_store import OcrStore
from docxeval.documents.datasets.selection import Selection
from docxeval.evaluation.recorder import Recorder
from docxeval.stages import attribute, evaluate, prepare
from docxeval.stages.parts import read_pages
from docxeval.stages.plan import Plan, job


class Stages:
    """Two pages of a generated dataset and one model, in the current folder."""

    def __init__(self, computed, dataset, model):
        self.computed, self.dataset = computed, dataset
        self.base = {"preset": "quick", "seed": 0, "max_targets": 2, "findings": [], "metrics": ["aopc", "faith_est"]}
        self.base |= {"protocols": ["corrected"], "context_steps": 0, "label_targets": 0}
        self.base["dataset_settings"] = {
            dataset: {"explain": 2, "max_documents": {"train": 4, "validation": 4, "test": 2}}
        }
        plan = Plan(self.base)
        self.setting = plan.setting(dataset, "own")
        selection, store = Selection.of(plan.settings, dataset), OcrStore(folder="ocr", shards=1, lang="eng")
        prepare.run(self.setting.data, selection, 32, store)
        model.save(self.setting.checkpoint)

    def run(self, **changes):
        """How many records of each kind were computed."""
        self.computed.clear()
        plan = Plan(self.base | changes)
        settings, shard = plan.settings, plan.shard(self.dataset, "own", 0)
        scoring = {name: getattr(settings, name) for name in ("probes", "metrics", "scoring")}
        for stage, arguments in (attribute, {}), (evaluate, scoring | {"metric_files": plan.metric_files}):
            arguments = json.loads(job("", shard=shard, **arguments))
            del arguments["version"]
            validate_call(stage.run)(**arguments)
        return dict(self.computed)

    def pages(self):
        return list(read_pages(self.setting.work / "evaluate/0.json"))

    def scores(self):
        return pd.read_parquet(self.setting.work / "evaluate/0.parquet")


@pytest.fixture
def stages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    computed, record = Counter(), Recorder.record

    def counting(self, key, compute):
        if key not in self.records:
            computed[key.split("-")[0]] += 1
        return record(self, key, compute)

    monkeypatch.setattr(Recorder, "record", counting)
    return lambda dataset="generated_ser", model=None: Stages(computed, dataset, model or tiny.checkpoint("lilt"))
