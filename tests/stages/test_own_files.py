"""The whole benchmark on a user's own pages and model, and what runs again when those files change."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import tiny
from workflow_run import Run, plan

from docxeval.common.seeds import digest
from docxeval.stages import attribute, collect
from docxeval.stages.freshness import Freshness
from docxeval.stages.recipes import recipe

ROOT = Path("results/quick")
OUTPUTS = {
    "ocr": ("ocr/mine/0.json", {"shard": "0"}),
    "prepare": ("data/mine", {}),
    "finetune": ("work/mine/own/finetuned", {"model": "own"}),
    "summarise": ("settings/mine/own", {"model": "own"}),
}
COSTLY = {"ocr", "prepare", "finetune", "sweep", "attribute", "evaluate"}
LONG_AGO = (1e9, 1e9)


def config(pages="my pages", model="my model"):
    return {
        "datasets": ["mine"],
        "dataset_settings": {"mine": {"task": "cls", "format": "folder", "path": pages}},
        "models": ["own"],
        "model_settings": {"own": {"architecture": "bert", "finetuned": {"mine": model}}},
    }


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    run, lines = Run(tmp_path_factory.mktemp("own")), []
    (run.folder / "my pages/scans").mkdir(parents=True)
    for number, page in enumerate(tiny.documents("cls", 20)):
        page.image.save(run.folder / f"my pages/scans/{number}.png")
        lines.append({"image": f"scans/{number}.png", "words": page.words, "boxes": page.boxes, "label": page.label})
    (run.folder / "my pages/documents.jsonl").write_text("\n".join(map(json.dumps, lines)))
    tiny.checkpoint("bert", "cls").save(run.folder / "my model")
    run.configure(**config())
    run.finish("mine")
    return run


def outdated(**changes):
    """The rules that planning forces."""
    freshness = Freshness(plan(**config() | changes))
    return [rule for rule, (path, w) in OUTPUTS.items() if freshness.outdated(rule, ROOT / path, dataset="mine", **w)]


def move_in(path, content):
    """As `mv` or `unzip` leave a file, with its old date."""
    Path("incoming").write_bytes(content)
    os.utime("incoming", LONG_AGO)
    Path("incoming").replace(path)


def other_image():
    move_in("my pages/scans/0.png", Path("my pages/scans/1.png").read_bytes())


def other_index():
    move_in("my pages/documents.jsonl", Path("my pages/documents.jsonl").read_bytes().rpartition(b"\n")[0])


def other_weights():
    move_in("my model/model.safetensors", Path("my model/model.safetensors").read_bytes()[:-4] + b"\1\1\1\1")


def edit(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def as_release_0_1_0():
    shutil.rmtree(ROOT / "sources")
    for path in ROOT.rglob("*provenance.json"):
        path.unlink()


def test_a_folder_of_labelled_pages_ends_in_a_report(run):
    scores = pd.read_parquet(ROOT / "scores.parquet")
    assert scores["document"].nunique() == 4  # all of the made-up test split, though `explain` allows 100
    assert scores["value"].notna().any()
    assert "Explanations on mine" in (ROOT / "report/mine/index.html").read_text()


@pytest.mark.parametrize(
    ("change", "first"),
    [
        (other_image, "ocr"),
        (other_index, "ocr"),
        (lambda: Path("my pages/scans/3.png").unlink(), "ocr"),
        (other_weights, "finetune"),
        (lambda: edit("my model/docxeval.json", box_level="segment"), "finetune"),
        (lambda: edit("my model/config.json", layer_norm_eps=0.1), "finetune"),
    ],
    ids=["image", "index", "lost image", "weights", "conventions", "config"],
)
def test_other_content_outdates_what_was_made_from_it(run, change, first):
    assert outdated() == []
    change()
    assert outdated() == list(OUTPUTS)[list(OUTPUTS).index(first) :]


def test_snakemake_runs_those_jobs_until_the_old_file_is_back(run):
    image = Path("my pages/scans/0.png").read_bytes()
    other_image()
    assert dict(run.planned("mine")).keys() >= COSTLY | {"report_dataset"}
    move_in("my pages/scans/0.png", image)
    assert outdated() == []


def test_touched_moved_and_unrelated_files_rerun_nothing(run):
    for folder in "my pages", "my model":
        Path(folder, "README.md").write_text("notes")
        for path in Path(folder).rglob("*"):
            os.utime(path)
    assert run.planned("mine") == []
    run.configure(**config(shutil.move("my pages", "disk"), shutil.move("my model", "weights")))
    assert not dict(run.planned("mine")).keys() & COSTLY
    shutil.rmtree("weights")
    assert outdated(**config("disk", "weights")) == []


def test_renamed_labels_are_not_answered_from_finished_documents(run):
    shard, parts = plan(**config()).shard("mine", "own", 0), ROOT / "work/mine/own/parts"
    edit(ROOT / "models/mine/own/config.json", transformers_version="0")
    attribute.run(shard)
    assert len(list(parts.iterdir())) == 4
    labels = json.loads((ROOT / "models/mine/own/config.json").read_text())["id2label"]
    edit(ROOT / "models/mine/own/config.json", id2label=labels | {"0": labels["1"], "1": labels["0"]})
    attribute.run(shard)
    assert len(list(parts.iterdir())) == 8


def test_results_without_provenance_are_kept_and_then_followed(run):
    as_release_0_1_0()
    assert run.planned("mine") == []
    other_weights()
    assert outdated() == ["finetune"]
    other_image()
    assert outdated() == ["ocr", "prepare", "finetune"]


@pytest.mark.parametrize("change", [other_image, other_index])
def test_pages_that_changed_before_an_upgrade_are_noticed(run, change):
    as_release_0_1_0()
    change()
    assert outdated() == ["ocr", "prepare"]


@pytest.mark.parametrize("old", [False, True], ids=["today's", "0.1.0's"])
def test_a_copied_setting_folder_counts_only_if_it_is_what_was_asked_for(run, old):
    if old:
        as_release_0_1_0()
    shutil.move(ROOT / "settings", "kept")
    shutil.rmtree("results")
    shutil.rmtree(".snakemake")
    shutil.copytree("kept", ROOT / "settings")
    assert not dict(run.planned("mine")).keys() & COSTLY
    assert dict(run.planned("mine", "--config", "methods=[saliency,lime,occlusion]")).keys() >= COSTLY
    for change in {"metrics": ["suf"]}, {"window": 32}, {"timings": True}, {"findings": ["interactions"]}:
        assert outdated(**change) == ["summarise"]
    assert outdated(methods=["lime", "saliency"], threads=7, analysis={"alpha": 0.1}) == []
    other_image()
    assert outdated() == ([] if old else ["summarise"])  # 0.1.0 kept no record of the files


def test_copied_work_is_scored_again_for_a_new_method_but_not_trained_again(run):
    shutil.rmtree(".snakemake")
    (ROOT / "run.json").unlink()
    jobs = dict(run.planned("mine", "--config", "methods=[saliency,lime,occlusion]"))
    assert jobs.keys() & COSTLY == {"evaluate"}
    assert "summarise" in jobs


def test_scores_of_one_dataset_are_not_joined_with_outdated_ones_of_another(run):
    folder, out = ROOT / "settings/mine/own", Path("joined.parquet")
    for changes, kept in ({}, True), ({"window": 32}, False):
        wanted = recipe(plan(**config() | changes), "summarise", folder, "mine", "own")
        collect.run([folder], out, {folder: digest(wanted.values)})
        assert pd.read_parquet(out).empty != kept
