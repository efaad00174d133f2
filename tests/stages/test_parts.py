"""Which documents and records a job computes when it runs again."""

import errno
from pathlib import Path

import numpy as np
import pytest
import torch
from workflow_run import DATASET, DOCUMENTS, MODEL, SCORES, assert_same, plan

from docxeval.common.errors import InputError
from docxeval.common.files import FORMAT
from docxeval.engine.network_game import NetworkGame
from docxeval.recorded.records import read_records, write_records
from docxeval.stages import attribute, evaluate
from docxeval.stages.parts import read_pages

SETTING_UP = 2  # passes for a document whose game must be made again: all of it and none of it


def run_jobs(**changes):
    own = plan(**{"label_targets": 0, "context_steps": 0} | changes)
    for number in own.shards(DATASET):
        shard, settings = own.shard(DATASET, MODEL, number), own.settings
        attribute.run(shard)
        evaluate.run(shard, settings.probes, settings.metrics, own.metric_files, settings.scoring)


@pytest.fixture
def no_gallery(monkeypatch):
    """The viewer's checks take further passes and records for each method."""
    monkeypatch.setattr(evaluate, "GALLERY", 0)


def kinds(run):
    return sorted(key.split("-")[0] for key in read_records(next(iter(run.parts()))))


def test_a_new_method_computes_only_itself(run, finished, inputs_run, no_gallery):
    run_jobs(methods=["saliency", "lime", "kernel_shap"], metrics=["faith_est"])
    assert 50 * DOCUMENTS < sum(inputs_run) <= (100 + SETTING_UP) * DOCUMENTS  # its 100 samples, less repeated ones
    assert sorted(kinds(run)) == sorted([*kinds(finished), "attribution"])


def test_a_new_metric_computes_only_its_probe_once_for_all_methods(run, finished, inputs_run):
    run_jobs(metrics=["aopc", "faith_est", "max_sens", "faith_corr_40"], protocols=["corrected"])
    assert 50 * DOCUMENTS <= sum(inputs_run) <= (50 + SETTING_UP) * DOCUMENTS
    assert_same(run.scores().query("metric != 'faith_corr_40'"), finished.scores())


def test_metrics_and_thresholds_on_recorded_outputs_need_no_model(run, inputs_run):
    run_jobs(metrics=["abpc", "suf", "avg_sens", "s_comp"], scoring={"zero_share": 0.01})
    assert set(run.scores().metric) == {"abpc", "suf", "avg_sens", "s_comp"}
    assert not inputs_run


def test_a_changed_option_recomputes_that_method_alone(run, finished, no_gallery):
    run_jobs(method_settings={"lime": {"samples": 20}}, protocols=["corrected"])
    new, old = run.scores(), finished.scores()
    assert new.value[new.method == "saliency"].equals(old.value[old.method == "saliency"])
    assert not new.value[new.method == "lime"].equals(old.value[old.method == "lime"])
    assert kinds(run) == sorted([*kinds(finished), "attribution", "curves", "sensitivity"])


def test_other_shards_and_more_documents_keep_the_finished_ones(run):
    before = run.parts()
    run_jobs(dataset_settings={DATASET: {"explain": DOCUMENTS + 1, "shard_size": 3}})
    assert before.items() < run.parts().items()
    assert len(run.parts()) == DOCUMENTS + 1


def test_a_damaged_part_alone_is_computed_again(run, finished):
    damaged, *_ = before = run.parts()
    damaged.write_bytes(damaged.read_bytes()[:-100])
    run_jobs()
    assert [path for path, time in run.parts().items() if time != before[path]] == [damaged]
    assert_same(run.scores(), finished.scores())


def test_a_damaged_part_that_the_summary_meets_makes_its_job_run_again(run):
    next(iter(run.parts())).write_bytes(b"")
    with pytest.raises(InputError, match="Run the same command again"):
        list(read_pages(SCORES.with_suffix(".json")))
    assert "evaluate" in dict(run.planned("--forcerun", "summarise"))


def test_no_damaged_byte_goes_unnoticed(tmp_path):
    path, sums = tmp_path / "part.npz", np.arange(600.0)
    write_records(path, {"a": {"sums": sums, "passes": np.array(3)}})
    whole = path.read_bytes()
    for place in [*range(220), *range(len(whole) - 620, len(whole))]:  # headers and index
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x21]) + whole[place + 1 :])
        if records := read_records(path):
            assert np.array_equal(records["a"]["sums"], sums)
            assert records["a"]["passes"] == 3


def test_a_part_from_a_later_release_is_refused_and_kept(run):
    path = next(iter(run.parts()))
    np.savez(path, format=FORMAT + 1)
    before = run.parts()
    with pytest.raises(InputError, match="Upgrade docxeval"):
        run_jobs()
    assert run.parts() == before


def test_a_full_disk_loses_one_document(run, finished, monkeypatch):
    for path in [*run.parts(), SCORES]:
        path.unlink()
    save = np.savez

    def save_two(path, **arrays):
        if len(run.parts()) == 2:
            Path(path).write_bytes(b"PK half a file")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(path, **arrays)

    with monkeypatch.context() as full, pytest.raises(OSError, match="No space"):
        full.setattr(np, "savez", save_two)
        run_jobs()
    saved = run.parts()
    assert sorted(next(iter(saved)).parent.iterdir()) == list(saved)
    attribute.run(plan().shard(DATASET, MODEL, 0))
    assert len(saved) == 2
    assert saved.items() < run.parts().items()
    run_jobs()
    assert_same(run.scores(), finished.scores())


def test_batches_shrink_until_they_fit(run, finished, monkeypatch, caplog):
    for path in run.parts():
        path.unlink()
    odds = NetworkGame.odds

    def cramped(self, parts, *rest):
        if len(parts["text"]) > 10:
            raise torch.OutOfMemoryError
        return odds(self, parts, *rest)

    monkeypatch.setattr(NetworkGame, "odds", cramped)
    run_jobs()
    assert "out of memory" in caplog.text
    np.testing.assert_allclose(run.scores().value, finished.scores().value, atol=1e-4)
