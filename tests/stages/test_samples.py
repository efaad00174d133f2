"""A sample for each family of metrics, and what a run takes over from that of another preset."""

import pandas as pd
from workflow_run import CONFIG, DATASET, DOCUMENTS, MODEL, WORK, assert_same, plan

from docxeval.documents.prepared import Prepared
from docxeval.settings.presets import load

SAMPLES = {"ser": {"maps": 3, "curves": 2, "robustness": 1}}


def test_a_sampled_run_takes_the_first_documents_of_a_full_one_and_computes_nothing_again(finished, tmp_path):
    run = finished.copy(tmp_path / "run")
    full = run.scores()
    # `truth` differs from `quick` only in what CONFIG and these changes set.
    run.configure(preset="truth", samples=SAMPLES, training={"ser": plan().settings.training["ser"].model_dump()})
    run.finish(DATASET)

    root = run.folder / "results/truth"
    order = [page.id for page in Prepared(root / "data" / DATASET).split("test")[:DOCUMENTS]]
    size = full["metric"].map({"faith_est": 3, "aopc": 2, "max_sens": 1})
    sampled = pd.read_parquet(root / "scores.parquet")
    sampled = sampled.astype(dict.fromkeys(sampled.select_dtypes("category"), str))
    assert_same(sampled, full[full["document"].map(order.index) < size].reset_index(drop=True))

    assert "so it is copied" in (root / f"logs/finetune/{DATASET}/{MODEL}.log").read_text()
    assert {path.name for path in (root / "work" / DATASET / MODEL / "parts").iterdir()} < {
        path.name for path in (run.folder / WORK / "parts").iterdir()
    }
    assert "What was sampled" in (root / f"report/{DATASET}/index.html").read_text()


def test_the_smaller_of_two_limits_holds():
    settings = plan(samples={"ser": {"maps": 99, "curves": 3, "targets": 5}}).settings
    sample = settings.sample_of(DATASET)
    assert (settings.explained(DATASET), sample.targets) == (DOCUMENTS, CONFIG["max_targets"])
    assert [sample.documents(family, 99) for family in ("maps", "curves", "robustness")] == [DOCUMENTS, 3, DOCUMENTS]


def test_overnight_keeps_the_papers_settings_and_counts():
    night, paper = load("overnight"), load("paper")
    same = {"datasets", "models", "methods", "metrics", "protocols", "method_settings", "probes", "window", "training"}
    assert night.model_dump(include=same) == paper.model_dump(include=same)
