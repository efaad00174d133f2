"""What `docxeval run` and `docxeval estimate` make of their arguments, before any job starts."""

import dataset_samples
import needs
import pytest

from docxeval.cli.launch import read_arguments, snakemake_arguments
from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW
from docxeval.settings import presets


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def settings_of(*arguments):
    return read_arguments(arguments)[0].settings


def test_null_and_nested_values_get_their_types():
    nested = ["probes={subsets: 7, effect_threshold: 1e-2}", "report={show_documents: false}"]
    settings = settings_of(
        "--config", "preset=small", "max_targets=null", "model_settings={bert: {revision: null}}", *nested
    )
    assert (settings.max_targets, settings.model_settings["bert"].revision) == (None, None)
    assert (settings.probes.subsets, settings.probes.effect_threshold, settings.probes.chunks) == (7, 0.01, 40)
    assert settings.report.show_documents is False


def test_a_name_given_twice_counts_once():
    assert settings_of("--config", "datasets=[cord,funsd,cord]").datasets == ["cord", "funsd"]


def test_config_overrides_a_configfile_and_a_target_names_the_dataset(tmp_path):
    (tmp_path / "my.yaml").write_text("{preset: small, seed: 1, window: 32}")
    settings = settings_of("cord", "--configfile", "my.yaml", "--config", "seed=2")
    assert (settings.preset, settings.seed, settings.window, settings.datasets) == ("small", 2, 32, ["cord"])


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("preset=smal", "Did you mean small"),
        ("max_target=3", "Did you mean max_targets"),
        ("datasets=[FUNSD]", "Did you mean funsd"),
        ("models=[layoutlm3]", "Did you mean layoutlmv3"),
        ("methods=[oclusion]", "Did you mean occlusion"),
        ("metrics=[aop]", "Did you mean aopc"),
        ("method_settings={lime: {sample: 3}}", "Did you mean samples"),
        ("method_settings={lime: {samples: 0}}", "lime.samples"),
        ("probes={subset: 3}", "probes.subset"),
        ("max_targets=0", "max_targets"),
        ("datasets=funsd", "valid list"),
        ("dataset_settings={generated_qa: {format: fusnd}}", "Did you mean funsd"),
        ("seed", "name=value"),
    ],
)
def test_a_wrong_setting_is_named(argument, message):
    with pytest.raises(InputError, match=message):
        settings_of("--config", "preset=quick", argument)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["metrics=[aop]"], "Did you mean aopc"),
        (["datasets=[generated_ser,docvqa]"], "data/docvqa is missing. Get it from"),
    ],
)
def test_a_run_stops_before_any_job(empty, changes, message):
    done = empty.snakemake("--config", *changes)
    assert done.returncode == 1
    assert message in done.stdout
    assert "Traceback" not in done.stdout
    assert not (empty.folder / "results").exists()


def test_the_paper_is_planned_in_full(empty):
    paper = presets.load("paper")
    for name in paper.datasets:
        getattr(dataset_samples, name)(empty.folder / "data" / name)
    (empty.folder / "config.yaml").write_text("preset: paper")
    needs.program("tesseract")
    jobs = empty.planned()
    settings = [f"dataset={dataset}, model={model}" for dataset in paper.datasets for model in paper.models]
    assert len(settings) == 32
    assert sorted(names for rule, names in jobs if rule == "finetune") == sorted(settings)
    assert {names.partition(", shard")[0] for rule, names in jobs if rule == "evaluate"} == set(settings)


def test_the_workflows_profiles_go_by_name_unless_the_user_has_such_a_one(tmp_path):
    ours = ["--profile", str(WORKFLOW / "profiles/slurm")]
    for arguments in ["--profile", "slurm"], ["--profile=slurm"], ["--profile", "profiles/slurm"]:
        assert snakemake_arguments(arguments)[2:] == ours
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/config.yaml").write_text("jobs: 1")
    assert snakemake_arguments(["--profile", "slurm", "slurm"])[2:] == ["--profile", "slurm", "slurm"]


def test_the_slurm_profile_names_the_paper_whatever_else_is_configured():
    pytest.importorskip("snakemake_executor_plugin_slurm")
    assert settings_of("--profile", "slurm", "--config", "datasets=[cord]").preset == "paper"
    assert settings_of("--profile", "slurm", "--config", "preset=small").preset == "small"
