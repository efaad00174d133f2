"""Several seeds, and the target that stops at the checkpoints."""

from pathlib import Path

import pandas as pd
from transformers import AutoModelForTokenClassification
from workflow_run import DATASET, DOCUMENTS, MODEL

from docxeval.common.files import read_json

ROOT = Path("results/quick")
SMALL = {"protocols": ["corrected"], "context_steps": 0, "label_targets": 0}


def test_finetune_ends_in_ordinary_checkpoints(run):
    assert run.planned("finetune") == []
    assert {"finetune", "report"} <= dict(run.planned("--forcerun", "finetune")).keys()
    jobs = run.planned("finetune", "--config", "seeds=[1,2]")
    assert sorted(rule for rule, _ in jobs) == ["checkpoints", "finetune", "finetune", "sweep", "sweep"]
    assert AutoModelForTokenClassification.from_pretrained(ROOT / "models" / DATASET / MODEL).num_labels > 2


def test_each_seed_trains_and_draws_anew_on_the_same_documents(run, finished):
    run.configure(seeds=[1, 42], **SMALL)
    run.finish(str(folder := ROOT / "settings" / DATASET / MODEL))
    scores, record = pd.read_parquet(folder / "scores.parquet"), read_json(folder / "setting.json")
    new, usual = (scores[scores.seed == seed] for seed in (1, 42))
    assert set(scores.model) == {MODEL}
    assert list(new.document) == list(usual.document)
    assert list(usual.value) == list(finished.scores().value)  # which had the seed 42
    assert (new.value.to_numpy() != usual.value.to_numpy()).all()
    assert [repeat["seed"] for repeat in record["repeats"]] == [1, 42]
    assert record["explained"]["documents"] == DOCUMENTS
