"""The `authors` protocol against plain loops and Captum. `benchmarks.peer.authors` compares it with the library."""

import math
from functools import partial

import closed_form
import numpy as np
import plain
import pytest
import tiny
import torch
from captum import attr
from captum.metrics import sensitivity_max
from torch.testing import assert_close

from docxeval.evaluation.authors import score_as_authors
from docxeval.evaluation.recorder import Recorder
from docxeval.methods import attribute
from docxeval.metrics.registry import metric, resolve_metrics
from docxeval.metrics.table import INFO
from docxeval.probes import noise
from docxeval.settings import presets
from docxeval.settings.plugins import MethodSpec
from docxeval.settings.protocols import as_authors

pytestmark = pytest.mark.filterwarnings("ignore:Input Tensor", "ignore:Setting ")

FEW = {"curve_steps": 7, "chunks": 9, "subsets": 6, "infidelity_draws": 8, "sensitivity_draws": 2}
SETTINGS = presets.load("quick", {"probes": FEW})
OPTIONS = SETTINGS.probes, SETTINGS.scoring


def recorder_of(game):
    return Recorder(lambda: game, (8, 0.1))


def score(game, use, names, **options):
    return score_as_authors(recorder_of(game), MethodSpec(use=use, options=options), resolve_metrics(names), *OPTIONS)


def additive(architecture, signs=(1, 1, -0.9)):
    like, rng = tiny.game(architecture, max_targets=2), np.random.default_rng(0)
    sizes = np.exp(2.5 * rng.standard_normal((2, like.n_groups))) * rng.choice(signs, (2, like.n_groups))
    effects = 0.8 * sizes / np.abs(sizes).sum(1, keepdims=True)
    return closed_form.additive_game(effects, 1, like), effects


@pytest.mark.parametrize("signs", [(1, 1, -0.9), (1,)])
def test_curves_take_equal_steps_and_start_after_the_first(signs):
    game, effects = additive("bert", signs)
    found = score(game, "feature_ablation", INFO.keys() - {"max_sens", "avg_sens"})
    n, step, coarse = game.n_groups, math.ceil(game.n_groups / 7), math.ceil(game.n_groups / 4)
    assert n % step  # so that restoring meets other masks than removing
    for k, true in enumerate(effects):
        scores = game.groups.weighted(true)

        def moved(order, step=step, true=true):
            return np.array([true[order[:count]].sum() for count in range(step, n + step, step)])

        down, up, fx = moved(np.argsort(-scores)), moved(np.argsort(scores)), 1 + true.sum()
        share, run = np.abs(scores) / np.abs(scores).sum(), math.ceil(n / 9)
        chunks = [slice(first, first + run) for first in range(0, n, run)]
        unscored = [np.abs(scores[chunk]).sum() < 1e-3 for chunk in chunks]
        expected = {
            "abpc": (down - up).sum() / (len(down) + 1),
            "suf": (down[0] - down).sum() / (len(down) + 1),
            "mon": float((np.diff(moved(np.argsort(scores), coarse)) >= 0).all()),
            "eff_comp": np.mean((moved(np.argsort(np.abs(scores)), coarse) / fx) ** 2 > 0.1),
            "ent_comp": -(share * np.log(share)).sum(),
            "non_sens": np.mean(np.array(unscored) != [(true[chunk].sum() / fx) ** 2 < 0.01 for chunk in chunks]),
        }
        assert {name: found[name][k] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_a_fitted_scale_hides_a_wrong_sign():
    game, _ = additive("bert")
    wrong = MethodSpec(use="wrong", code="a", function=lambda game: type(right)(-right.sums))
    right, metrics = attribute(game, MethodSpec(use="feature_ablation")), resolve_metrics(["sens_n_40"])
    assert score_as_authors(recorder_of(game), wrong, metrics, *OPTIONS)["sens_n_40"].max() < 1e-12
    assert recorder_of(game).score(wrong, metrics, *OPTIONS)["sens_n_40"].min() > 1e-3


@pytest.mark.parametrize(
    ("setting", "changes", "fused"),
    [
        (("bert", "ser"), {}, True),
        (("bert", "cls"), {}, True),
        (("bert", "cls"), {}, False),
        (("roberta", "cls"), {}, False),
        (("roberta", "cls"), {"hidden_act": "relu"}, True),
    ],
    ids=str,
)
def test_modified_gradients_are_captums(setting, changes, fused):
    explainer = tiny.explainer(tiny.checkpoint(*setting, **changes), 1, fused=fused)
    game = explainer.game(tiny.documents(setting[1])[0]).in_detail()
    oracle, b = plain.PlainModel(game), game.shaped(game.baseline)
    references = tuple(map(torch.cat, zip(*(game.shaped(game.fitted(o)) for o in game.references(3)), strict=True)))
    for use, options, theirs in [
        ("guided_backprop", {}, partial(attr.GuidedBackprop(oracle).attribute, oracle.x)),
        ("deeplift", {}, partial(attr.DeepLift(oracle).attribute, oracle.x, b)),
        ("deep_shap", {"references": 3}, partial(attr.DeepLiftShap(oracle).attribute, oracle.x, references)),
    ]:
        expected = game.flat(theirs(target=0)).float()
        ours = attribute(game, as_authors(MethodSpec(use=use, options=options))).detail
        assert_close(ours, expected, rtol=0, atol=1e-3 * float(expected.detach().abs().max()))


def test_sensitivity_is_captums_on_raw_scores():
    game = tiny.game("layoutlmv3", "cls")
    oracle, moved = plain.PlainModel(game), (game.shaped(noise.nearby(game, draw, 0.02).x) for draw in range(2))
    explain = attr.InputXGradient(oracle).attribute
    theirs = sensitivity_max(explain, oracle.x, lambda _: next(moved), 0.02, 2, max_examples_per_batch=1, target=0)
    assert score(game, "input_x_gradient", ["max_sens"])["max_sens"] == pytest.approx(theirs.numpy(), rel=1e-3)


def test_a_sampling_method_draws_anew_only_for_the_authors():
    game, spec, metrics = tiny.game(), MethodSpec(use="kernel_shap", options={"samples": 9}), ["avg_sens"]
    still = SETTINGS.probes.model_copy(update={"sensitivity_radius": 1e-9}), SETTINGS.scoring
    assert score_as_authors(recorder_of(game), spec, resolve_metrics(metrics), *still)["avg_sens"].min() > 0.3
    assert recorder_of(game).score(spec, resolve_metrics(metrics), *still)["avg_sens"].max() < 1e-3


def test_attention_is_scored_on_its_own_modalities():
    game, effects = additive("bert")
    text, sums = game.groups.of("text"), attribute(game, MethodSpec(use="raw_attention")).sums.numpy()
    found = score(game, "raw_attention", ["compl", "s_comp", "faith_est"])
    assert found["compl"] == pytest.approx(np.abs(sums.sum(1) - effects[:, text].sum(1)), rel=1e-4)
    assert found["faith_est"][0] == pytest.approx(np.corrcoef(sums[0, text], effects[0, text])[0, 1], rel=1e-4)
    assert found["s_comp"].min() > 0.5  # of all groups, no more than half have a score
    deaf = closed_form.additive_game(effects * ~text, 1, game)  # to the text, so that noise there does nothing
    assert score(deaf, "raw_attention", ["infid"])["infid"].max() < 1e-20


def test_lilts_second_position_embedding_is_layout():
    game = tiny.game("lilt")
    oracle, width = plain.PlainModel(game), game.features.shapes["text"][1]
    (text, position, layout), (_, no_position, no_layout) = oracle.x, game.shaped(game.baseline)
    without = text, torch.cat([position[..., :width], no_position[..., width:]], -1), no_layout
    drop = game.by_stream().drop(~game.groups.of("layout")[None])
    assert_close(drop, (oracle(text, position, layout) - oracle(*without)).detach(), rtol=1e-3, atol=1e-6)
    assert not torch.allclose(drop, game.drop(~game.groups.of("layout")[None]), rtol=1e-2)


@pytest.mark.parametrize("use", ["input_x_gradient", "occlusion", "lime", "raw_attention"])
def test_corrected_scores_are_the_same_with_the_authors_beside_them(use):
    spec, metrics = MethodSpec(use=use), resolve_metrics(INFO)
    alone, both = recorder_of(tiny.game()), recorder_of(tiny.game())
    score_as_authors(both, spec, metrics, *OPTIONS)
    np.testing.assert_equal(both.score(spec, metrics, *OPTIONS), alone.score(spec, metrics, *OPTIONS))


def test_a_users_metric_gets_the_authors_map():
    own = {"lowest": metric("complexity", "low")(lambda evidence: evidence.sums.min(1))}
    game, spec = tiny.game("layoutlmv3"), MethodSpec(use="saliency")
    assert score_as_authors(recorder_of(game), spec, own, *OPTIONS)["lowest"].max() < 0
    assert recorder_of(game).score(spec, own, *OPTIONS)["lowest"].min() >= 0
