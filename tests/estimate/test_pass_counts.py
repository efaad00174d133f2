"""The estimate's counts against the passes that the engine makes."""

from dataclasses import replace

import pytest
import tiny

from docxeval.engine import sweep
from docxeval.engine.cost import PASSES, Shape
from docxeval.estimate.corpus import Corpus
from docxeval.estimate.setting import Pages
from docxeval.evaluation.authors import score_as_authors
from docxeval.evaluation.context import score_context
from docxeval.evaluation.recorder import Recorder
from docxeval.findings import COSTS, FINDINGS
from docxeval.methods import attribute, method_work
from docxeval.metrics.registry import resolve_metrics
from docxeval.metrics.table import INFO
from docxeval.probes.cost import (
    attribute_work,
    authors_attribute_work,
    authors_evaluate_work,
    context_work,
    evaluate_work,
)
from docxeval.settings import presets
from docxeval.settings.catalog import CONTROL, METHODS
from docxeval.settings.plugins import resolve_method

FEW = {"curve_steps": 6, "chunks": 9, "subsets": 5, "infidelity_draws": 8, "sensitivity_draws": 2}
SETTINGS = presets.load("quick", {"probes": FEW, "method_settings": {"deep_shap": {"references": 3}}})


def spec(name):
    return resolve_method(name, SETTINGS.method_settings)


def shape_of(game):
    words = int(game.groups.of("text").sum())
    return Shape(game.network.inlets.modalities, len(game.features.free), words, game.n_targets, 32)


def count(work):
    return sum(work[kind] for kind in PASSES)


@pytest.fixture(scope="module", params=[("bert", "cls"), ("layoutlmv3", "ser"), ("lilt", "qa")], ids="-".join)
def played(request):
    return tiny.game(*request.param)


@pytest.fixture
def game(played):
    return played.replace()


@pytest.mark.parametrize("name", METHODS)
def test_a_method_makes_the_passes_counted(game, name):
    if name not in tiny.methods_for(game):
        game = tiny.game()
    attribute(game, spec(name))
    counted = sum(map(count, method_work(shape_of(game), spec(name)).values()))
    # Two draw some of the smallest coalitions twice, and the search ends early on so short a page.
    repeats = {"kernel_shap": 0.2, "hierarchical_shapley": 0.2, "cause_search": 0.9, "block_search": 0.85}.get(name, 0)
    assert (1 - repeats) * counted <= game.passes <= counted


@pytest.mark.parametrize("name", [name for name in INFO if not name.endswith("_sens") or name == "non_sens"])
def test_a_metric_makes_the_passes_counted(game, name):
    recorder, method = Recorder(lambda: game, (8, 0.1)), spec(CONTROL)
    before = game.passes
    recorder.score(method, resolve_metrics([name]), SETTINGS.probes, SETTINGS.scoring)
    counted = count(evaluate_work(shape_of(game), [method], [name], SETTINGS.probes))
    made = game.passes - before
    # Each of a curve's ends is charged the one pass without anything, and eff_comp may stop at its first step.
    assert (1 if name == "eff_comp" else counted) <= made <= counted + 2


def test_all_metrics_of_several_methods_share_passes_as_counted(game, inputs_run):
    methods = [spec(name) for name in ("feature_ablation", "lime", "unscaled_lime", "occlusion")]
    recorder, names = Recorder(lambda: game, (8, 0.1)), [name for name in INFO if name != "eff_comp"]
    for method in methods:
        recorder.score(method, resolve_metrics(names), SETTINGS.probes, SETTINGS.scoring)
    shape = shape_of(game)
    work = attribute_work(shape, methods) + evaluate_work(shape, methods, names, SETTINGS.probes)
    assert sum(inputs_run) == pytest.approx(count(work), rel=0.03)


def test_both_protocols_share_passes_as_counted(game, inputs_run):
    methods = [spec(name) for name in ("feature_ablation", "lime", "occlusion", "raw_attention")]
    recorder, names = Recorder(lambda: game, (8, 0.1)), [name for name in INFO if name != "eff_comp"]
    for score in score_as_authors, Recorder.score:
        for method in methods:
            score(recorder, method, resolve_metrics(names), SETTINGS.probes, SETTINGS.scoring)
    given, apart = (shape_of(game), methods), game.by_stream() is not game
    work = attribute_work(*given) + evaluate_work(*given, names, SETTINGS.probes)
    work += authors_attribute_work(*given, apart) + authors_evaluate_work(*given, names, SETTINGS.probes, apart)
    assert sum(inputs_run) == pytest.approx(count(work), rel=0.05)


def test_the_context_makes_the_passes_counted():
    game, method = tiny.game(), spec(CONTROL)
    recorder, before = Recorder.of(game), game.passes
    score_context(recorder, method, resolve_metrics(INFO), SETTINGS.probes, SETTINGS.scoring, steps=4)
    counted = count(context_work(shape_of(game), [method], INFO, 4, SETTINGS.probes.random_orders))
    assert 0.8 * counted <= game.passes - before <= counted  # targets share a few of the random orders' masks


@pytest.mark.parametrize("name", SETTINGS.chosen_findings)
def test_a_finding_makes_about_the_passes_counted(game, name):
    options = {"interactions": {"words": 3}, "counterfactuals": {"size": 3, "passes": 4}}[name]
    FINDINGS[name](game, **options)
    counted = count(COSTS[name](shape_of(game), **options))
    assert counted / 2 <= game.passes <= counted * 1.2  # a search ends once it has found something, and then prunes


def test_the_sweep_makes_the_passes_counted(game):
    tallies = sweep.tally_document(game.network, game.features.window.document, SETTINGS.sweep, 0)
    assert len(tallies) == count(sweep.cost(game.network.inlets.modalities, SETTINGS.sweep))


@pytest.mark.parametrize("words", [1, 62, 63, 108, 109, 300])
def test_pages_are_cut_into_the_windows_that_a_model_reads(words):
    document = replace(tiny.documents("ser")[0], words=["a"] * words, boxes=[(0, 0, 9, 9)] * words)
    real = [int(window.on_page.sum()) for window in tiny.checkpoint().windows(document)]
    pages = Pages(SETTINGS, Corpus((1, 1, 1), [words], (1, 1)), "generated_ser", "bert-tiny")
    assert [shape.tokens for shape in pages.read] == real
