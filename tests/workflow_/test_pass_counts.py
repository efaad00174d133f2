"""The estimate's counts against the passes that the engine makes."""

from dataclasses import replace

import pytest
import tiny

from docxeval import config
from docxeval.catalog import CONTROL, METHODS
from docxeval.engine.sweep import tally_document
from docxeval.estimate import passes
from docxeval.estimate.corpus import Corpus
from docxeval.estimate.setting import Pages
from docxeval.evaluation import Recorder
from docxeval.findings import FINDINGS
from docxeval.methods import attribute
from docxeval.metrics.registry import resolve_metrics
from docxeval.metrics.table import INFO
from docxeval.plugins import resolve_method

FEW = {"curve_steps": 6, "chunks": 9, "subsets": 5, "infidelity_draws": 8, "sensitivity_draws": 2}
SETTINGS = config.load("quick", {"probes": FEW, "method_settings": {"deep_shap": {"references": 3}}})


def spec(name):
    return resolve_method(name, SETTINGS.method_settings)


def shape_of(game):
    words = int(game.groups.of("text").sum())
    return passes.Shape(game.network.architecture.modalities, len(game.features.free), words, game.n_targets, 32)


def count(work):
    return sum(work[kind] for kind in passes.PASSES)


@pytest.fixture(scope="module", params=[("bert", "cls"), ("layoutlmv3", "ser"), ("lilt", "qa")], ids="-".join)
def played(request):
    return tiny.game(*request.param)


@pytest.fixture
def game(played):
    return played.replace()


@pytest.mark.parametrize("name", METHODS)
def test_a_method_makes_the_passes_counted(game, name):
    attribute(game, spec(name))
    counted = sum(map(count, passes.method_work(shape_of(game), spec(name)).values()))
    repeats = (
        0.2 if name in ("kernel_shap", "hierarchical_shapley") else 0
    )  # they draw some of the smallest coalitions twice
    assert (1 - repeats) * counted <= game.passes <= counted


@pytest.mark.parametrize("name", [name for name in INFO if not name.endswith("_sens") or name == "non_sens"])
def test_a_metric_makes_the_passes_counted(game, name):
    recorder, method = Recorder(lambda: game, (8, 0.1)), spec(CONTROL)
    before = game.passes
    recorder.score(method, resolve_metrics([name]), SETTINGS.probes, SETTINGS.scoring)
    counted = count(passes.evaluate_work(shape_of(game), [method], [name], SETTINGS.probes))
    made = game.passes - before
    # Each of a curve's ends is charged the one pass without anything, and eff_comp may stop at its first step.
    assert (1 if name == "eff_comp" else counted) <= made <= counted + 2


def test_all_metrics_of_several_methods_share_passes_as_counted(game, inputs_run):
    methods = [spec(name) for name in ("feature_ablation", "lime", "unscaled_lime", "occlusion")]
    recorder, names = Recorder(lambda: game, (8, 0.1)), [name for name in INFO if name != "eff_comp"]
    for method in methods:
        recorder.score(method, resolve_metrics(names), SETTINGS.probes, SETTINGS.scoring)
    shape = shape_of(game)
    work = passes.attribute_work(shape, methods) + passes.evaluate_work(shape, methods, names, SETTINGS.probes)
    assert sum(inputs_run) == pytest.approx(count(work), rel=0.03)


@pytest.mark.parametrize("name", SETTINGS.chosen_findings)
def test_a_finding_makes_about_the_passes_counted(game, name):
    options = {"interactions": {"words": 3}, "counterfactuals": {"size": 3, "passes": 4}}[name]
    FINDINGS[name](game, **options)
    counted = count(passes.finding_work(shape_of(game), {name: options}))
    assert counted / 2 <= game.passes <= counted * 1.2  # a search ends once it has found something, and then prunes


def test_the_sweep_makes_the_passes_counted(game):
    tallies = tally_document(game.network, game.features.window.document, SETTINGS.sweep, 0)
    assert len(tallies) == count(passes.sweep_work(game.network.architecture.modalities, SETTINGS.sweep))


@pytest.mark.parametrize("words", [1, 62, 63, 108, 109, 300])
def test_pages_are_cut_into_the_windows_that_a_model_reads(words):
    document = replace(tiny.documents("ser")[0], words=["a"] * words, boxes=[(0, 0, 9, 9)] * words)
    real = [int(window.on_page.sum()) for window in tiny.checkpoint().windows(document)]
    pages = Pages(SETTINGS, Corpus((1, 1, 1), [words], (1, 1)), "generated_ser", "bert-tiny")
    assert [shape.tokens for shape in pages.read] == real
