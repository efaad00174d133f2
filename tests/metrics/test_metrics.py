"""Every metric against plain loops over an additive model, where the true attribution is known."""

import math
from functools import cache

import closed_form
import numpy as np
import pytest
import tiny
import torch
from captum.metrics import infidelity, sensitivity_max
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from docxeval import methods
from docxeval.engine.attribution import Attribution
from docxeval.evaluation.recorder import Recorder
from docxeval.metrics.registry import resolve_metrics
from docxeval.metrics.table import INFO
from docxeval.probes import curves, noise
from docxeval.settings import presets
from docxeval.settings.plugins import MethodSpec

PAPER = presets.load("paper")
METRICS = resolve_metrics(INFO)
like = cache(lambda: tiny.game("lilt", max_targets=2))


def effects(signed=True):
    """Effects over several orders of magnitude, so that every threshold has groups on both sides."""
    rng = np.random.default_rng(0)
    shape = (2, like().n_groups)
    sizes = np.exp(2.5 * rng.standard_normal(shape)) * (rng.choice([1, 1, -0.9], shape) if signed else 1)
    return 0.8 * sizes / np.abs(sizes).sum(1, keepdims=True)


@pytest.fixture
def score(monkeypatch):
    def run(game, method, names=tuple(INFO), normalize=False, **probes):
        if not isinstance(method, str):
            monkeypatch.setitem(methods.BUILT_IN, "fixed", lambda game: Attribution(torch.from_numpy(method)))
        recorder = Recorder(lambda: game, (8, 0.1))
        spec = MethodSpec(use=method if isinstance(method, str) else "fixed")
        chosen = PAPER.probes.model_copy(update={"subsets": 20, "sensitivity_draws": 3} | probes)
        scoring = PAPER.scoring.model_copy(update={"normalize": normalize})
        return recorder.score(spec, {name: METRICS[name] for name in names}, chosen, scoring), recorder.records

    return run


def by_hand(game, true, sums, steps, chunks, records):
    """One target's metrics, straight from the definitions."""
    n, f = len(true), lambda removed: 0.1 + true.sum() - sum(true[i] for i in removed)
    fx, scores = f([]), sums * game.groups.size.min() / game.groups.size
    down = sorted(range(n), key=lambda i: -scores[i])
    up, length = down[::-1], min(steps, n)
    falling = [f(down[: k * n // length]) for k in range(length + 1)]
    rising = [f(up[: math.ceil(k * n / length)]) for k in range(length + 1)]
    orders = [np.argsort(game.random("order", i).permutation(n)) for i in range(3)]
    at_random = np.mean([fx - f(order[: k * n // length]) for order in orders for k in range(length + 1)])
    restored = [f(up[math.ceil(round(j * length / 100) * n / length) :]) for j in range(101)]
    runs = [[i for i in range(n) if i * min(chunks, n) // n == c] for c in range(min(chunks, n))]
    mass = np.array([np.abs(scores[run]).sum() for run in runs])
    variance = np.array([(f(run) - fx) ** 2 / fx**2 for run in runs])
    smallest, bins = sorted(range(n), key=lambda i: abs(scores[i])), min(100, steps, n)
    counts = [math.ceil(j * n / bins) for j in range(bins + 1)]
    gone = next((k for k in counts if (f(smallest[:k]) - fx) ** 2 / fx**2 > 0.1), n)
    share = np.abs(scores) / np.abs(scores).sum()
    expected = {
        "compl": abs(sums.sum() - (fx - f(range(n)))),
        "non_sens": len(set(np.flatnonzero(mass / mass.sum() < 1e-3)) ^ set(np.flatnonzero(variance < 0.1)))
        / len(runs),
        "aopc": np.mean([fx - value for value in falling]) - at_random,
        "abpc": np.mean(np.subtract(rising, falling)),
        "suf": np.mean([fx - f(down[k * n // length :]) for k in range(length + 1)]),
        "mon": float(restored == sorted(restored)),
        "mon_corr": stats.spearmanr(mass, variance).statistic,
        "faith_est": stats.pearsonr(sums, [fx - f([i]) for i in range(n)]).statistic,
        "eff_comp": (n - gone) / n,
        "ent_comp": stats.entropy(share) / math.log(n),
        "s_comp": sum(share > 1e-3) / n,
        "spar": sum(abs(a - b) for a in share for b in share) / (2 * n),
    }
    for entry in (entry for key, entry in records.items() if key.startswith("subsets")):
        subsets = [np.flatnonzero(row) for row in entry["removed"]]
        (level,) = [p for p in (20, 40, 60) if all(len(subset) == round(n * p / 100) for subset in subsets)]
        forecast, drops = np.array([(sums[subset].sum(), fx - f(subset)) for subset in subsets]).T
        expected[f"faith_corr_{level}"] = stats.pearsonr(forecast, drops).statistic
        expected[f"sens_n_{level}"] = np.mean((forecast - drops) ** 2)
    return expected


@pytest.mark.parametrize(("steps", "chunks"), [(200, 100), (7, 10)])
@pytest.mark.parametrize("signed", [True, False])
def test_metrics_equal_their_definitions(score, steps, chunks, signed):
    true = effects(signed)
    sums = true * np.exp(np.random.default_rng(1).standard_normal(true.shape))
    game = closed_form.additive_game(true, like=like())
    values, records = score(game, sums, curve_steps=steps, chunks=chunks)
    for target in range(2):
        expected = by_hand(game, true[target], sums[target], steps, chunks, records)
        assert expected.keys() == INFO.keys() - {"infid", "max_sens", "avg_sens"}
        assert {name: values[name][target] for name in expected} == pytest.approx(expected, rel=1e-5, abs=1e-9)


def test_mon_sees_one_group_that_hurts(score):
    true = effects(signed=False)
    true[1, 5] *= -1
    assert score(closed_form.additive_game(true, like=like()), true, ["mon"])[0]["mon"].tolist() == [1, 0]


@pytest.mark.parametrize("normalize", [False, True])
def test_infid_equals_captum(score, normalize):
    game = like().replace()
    ours = score(game, "input_x_gradient", ["infid"], normalize)[0]["infid"]
    for target in range(2):
        x = game.x[None].clone().requires_grad_()
        raw = (x * torch.autograd.grad(game.forward(x)[0, target], x)[0]).detach()
        options = {"target": target, "n_perturb_samples": 8, "normalize": normalize}
        theirs = infidelity(game.forward, lambda x: (game.pool.noise, x - game.pool.noise), x.detach(), raw, **options)
        assert ours[target] == pytest.approx(float(theirs), rel=1e-3)


def test_sensitivity_equals_captum(score):
    game = like().replace()
    ours = score(game, "saliency", ["max_sens", "avg_sens"])[0]
    nearby = torch.stack([noise.nearby(game, draw, 0.02).x for draw in range(3)])
    assert (nearby - game.x).min() == pytest.approx(-0.02, rel=0.01)
    assert (nearby - game.x).max() == pytest.approx(0.02, rel=0.01)

    @torch.enable_grad()
    def explain(inputs):
        x = (inputs[0] if isinstance(inputs, tuple) else inputs).clone().requires_grad_()
        gradient = torch.autograd.grad(game.forward(x)[:, 1].sum(), x)[0].abs()
        sums = torch.zeros(len(x), game.n_groups).index_add(1, closed_form.group_of_value(game), gradient)
        return (sums / torch.from_numpy(game.groups.size),)

    each = [
        float(sensitivity_max(explain, game.x[None], lambda *_, x=x, **__: x[None], n_perturb_samples=1))
        for x in nearby
    ]
    assert ours["max_sens"][1] == pytest.approx(max(each), rel=1e-3)
    assert ours["avg_sens"][1] == pytest.approx(np.mean(each), rel=1e-3)


def test_the_truth_beats_its_negation_and_noise(score):
    true = effects()
    game = closed_form.additive_game(true, like=like())
    rivals = {"truth": true, "negation": -true, "noise": np.random.default_rng(2).normal(0, true.std(), true.shape)}
    values = {name: score(game.replace(), sums)[0] for name, sums in rivals.items()}
    signed = ["compl", "aopc", "abpc", "suf", "faith_est", *(name for name in INFO if INFO[name].family)]
    unsigned = ["non_sens", "mon_corr", "eff_comp", "ent_comp", "s_comp", "spar"]
    for rival, names in ("negation", signed), ("noise", signed + unsigned):
        for name in names:
            better = 1 if INFO[name].better == "high" else -1
            assert (better * (values["truth"][name] - values[rival][name]) > 0).all(), (rival, name)


def test_the_gradient_of_a_linear_model_has_no_infidelity(score):
    game = closed_form.additive_game(effects(), like=like())
    gradient = MethodSpec(use="saliency", options={"signed": True})
    exact = Recorder(lambda: game, (8, 0.1)).score(gradient, {"infid": METRICS["infid"]}, PAPER.probes, PAPER.scoring)
    assert (exact["infid"] < 1e-6 * score(game, "saliency", ["infid"])[0]["infid"]).all()


@pytest.mark.filterwarnings("error")
def test_an_empty_map_is_undefined_not_perfect(score):
    values, _ = score(closed_form.additive_game(effects(), like=like()), 0 * effects())
    undefined = {name for name, value in values.items() if np.isnan(value).all()}
    correlations = {"mon_corr", "faith_est", "faith_corr_20", "faith_corr_40", "faith_corr_60"}
    assert undefined == correlations | {"non_sens", "ent_comp", "s_comp", "spar", "max_sens", "avg_sens"}


def test_scale_does_not_matter_even_at_1e_minus_200(score):
    names = ["non_sens", "mon_corr", "faith_est", "faith_corr_20", "ent_comp", "s_comp", "spar", "abpc"]
    game = closed_form.additive_game(effects(), like=like())
    usual, small = (score(game, effects() * scale, names)[0] for scale in (1, 1e-200))
    for name in names:
        assert small[name] == pytest.approx(usual[name])


def test_scores_do_not_depend_on_the_batch_size(score):
    checkpoint, document = tiny.checkpoint("layoutlmv3"), tiny.documents("ser")[0]
    games = (tiny.explainer(checkpoint, 2, batch_tokens=tokens).game(document) for tokens in (None, 100))
    large, small = (score(game, "occlusion", curve_steps=10, chunks=10, sensitivity_draws=1)[0] for game in games)
    for name in INFO:
        assert small[name] == pytest.approx(large[name], rel=1e-3, abs=1e-6), name


def test_ties_follow_one_seeded_order():
    place = curves.ranks(like(), np.zeros((2, like().n_groups)))
    assert (place[0] == place[1]).all() and sorted(place[0]) == list(range(like().n_groups)) != place[0].tolist()


def test_eff_comp_reads_the_ascending_curve_where_it_can(score):
    true = effects(signed=False)
    passes = []
    for names in ["suf"], ["suf", "eff_comp"]:
        game = closed_form.additive_game(true, like=like())
        score(game, true, names)
        passes.append(game.passes)
    assert passes[0] == passes[1]


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 3000), st.integers(1, 300))
def test_steps_are_floors_and_ceilings(groups, steps):
    down, up = curves.removed_counts(groups, steps)
    length = min(groups, steps)
    assert down.tolist() == [math.floor(k * groups / length) for k in range(length + 1)]
    assert up.tolist() == [math.ceil(k * groups / length) for k in range(length + 1)]
