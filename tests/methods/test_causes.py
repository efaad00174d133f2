"""The default explanation and the check, on games whose causes are known."""

from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from closed_form import coalition_game

from docxeval.documents.document import Document
from docxeval.engine.players import Players
from docxeval.evaluation.recorder import Recorder
from docxeval.findings.check import check
from docxeval.methods import attribute
from docxeval.methods.causes import cause_search
from docxeval.recorded.page import Verdict
from docxeval.settings.plugins import MethodSpec


def page(words, own=((),), name="page"):
    """A game with so many words, and a target for each list of own words."""
    boxes = [(50 * (i % 20), 30 * (i // 20), 50 * (i % 20) + 40, 30 * (i // 20) + 20) for i in range(words)]
    model = tiny.checkpoint("bert", "ser", 512, hidden_size=4)
    explainer = tiny.explainer(model, 1)
    game = explainer.game(Document(name, ["a"] * words, boxes))
    return explainer.play(game.features, [replace(game.targets[0], words=list(each)) for each in own])


def word_game(function, like):
    """`function` gets (batch, words) presences of the words' text."""
    return coalition_game(lambda presence: function(presence[:, like.groups.of("text")]), like)


def totals(game, attribution=None):
    return Players(game).totals((attribution or cause_search(game)).sums.numpy())


def test_additive_effects_are_exact_and_go_to_the_kind_that_carries_them():
    effects = torch.from_numpy(np.random.default_rng(0).normal(size=(2, 60)))
    effects[0, [3, 4]], effects[1, 30] = 5.0, 7.0
    game = word_game(lambda words: words @ effects.T, page(60, [(3, 4), (30,)]))
    found = cause_search(game)
    np.testing.assert_allclose(found.sums[:, game.groups.of("text")], effects, atol=1e-5)
    np.testing.assert_allclose(found.sums[:, game.groups.of("position")], 0, atol=1e-5)
    assert not found.noise.any()


@pytest.mark.parametrize("seed", range(4))
def test_a_long_page_takes_no_more_passes_and_its_strongest_words_are_found(seed):
    rng = np.random.default_rng(seed)
    effects, causes = rng.normal(0, 0.01, 480), rng.choice(480, 5, replace=False)
    effects[causes] = rng.uniform(0.5, 2, 5)
    game = word_game(lambda words: words @ torch.from_numpy(effects)[:, None], page(480))
    found = cause_search(game)
    scores = totals(game, found)[0]
    assert game.passes <= 176
    assert set(np.flatnonzero(abs(scores) > 10 * found.noise[0])) == set(causes)
    np.testing.assert_allclose(scores[causes], effects[causes], atol=1e-4)


@pytest.mark.parametrize(("words", "own", "size"), [(30, (), 2), (150, (7,), 2), (480, (), 2), (60, (0, 1), 3)])
@pytest.mark.parametrize("seed", range(4))
def test_words_that_stand_in_for_each_other_are_found(words, own, size, seed):
    rng = np.random.default_rng(seed)
    effects, causes = torch.from_numpy(rng.normal(0, 0.02, words)), 8 + rng.choice(words - 8, size, replace=False)
    effects[causes] = 0
    game = word_game(lambda present: (6 * present[:, causes].amax(1) + present @ effects)[:, None], page(words, [own]))
    found = cause_search(game)
    assert set(np.argsort(-totals(game, found)[0])[:size]) == set(causes)
    assert check(game, found.sums.numpy())[0].verdict == Verdict.HOLDS


def test_the_search_does_not_depend_on_what_ran_before():
    first, second = (tiny.game("layoutlmv3").in_log_odds() for _ in range(2))
    check(second, np.ones((second.n_targets, second.n_groups)))
    torch.testing.assert_close(cause_search(first, 20).sums, cause_search(second, 20).sums, atol=1e-4, rtol=0)


@pytest.mark.parametrize("words", [12, 40, 120])
def test_noise_and_the_trivial_map_fail_the_check_and_the_truth_passes(words):
    passed = {"noise": [], "own words": [], "truth": []}
    short = page(words, [(k,) for k in range(12)])
    for seed in range(30):
        rng, like = np.random.default_rng(seed), short.replace(seed=(seed, ""))
        effects = rng.exponential(size=(12, words)) ** 2 + 10 * np.eye(12, words)
        game = word_game(lambda present, effects=effects: present @ torch.from_numpy(effects).T, like)
        for name, scores in zip(passed, (rng.normal(size=effects.shape), np.eye(12, words), effects), strict=True):
            passed[name] += [each.passed for each in check(game, np.c_[scores, 0 * scores])]
    assert np.mean(passed["noise"]) <= 0.07
    assert np.mean(passed["own words"]) <= 0.07
    assert np.mean(passed["truth"]) >= (0.95 if words > 20 else 0.6)


def test_a_map_that_favours_long_words_fails_where_long_words_do_more():
    passed = []
    for seed in range(12):
        rng, like = np.random.default_rng(seed), page(80, name=f"page {seed}")
        tokens = rng.geometric(0.5, 80) + 30 * (np.arange(80) == seed)
        like.groups = like.features.groups = replace(like.groups, size=np.tile(tokens, 2))
        effects = torch.from_numpy(tokens * rng.normal(0.5, 1, 80))
        game = word_game(lambda present, effects=effects: (present @ effects)[:, None], like)
        maps = (attribute(game.replace(draw=draw), MethodSpec(use="random")).sums.numpy() for draw in range(10))
        passed += [check(game, sums)[0].passed for sums in maps]
        assert check(game, cause_search(game).sums.numpy())[0].passed
    assert np.mean(passed) <= 0.07


@pytest.mark.parametrize("words", [8, 15, 25])
def test_the_one_cause_on_a_short_page_passes_and_another_word_does_not(words):
    game = word_game(lambda present: 5 * present[:, 3:4], page(words))
    assert check(game, cause_search(game).sums.numpy())[0].passed
    assert not check(game, np.eye(2 * words)[4:5])[0].passed


def test_where_only_own_words_matter_a_map_passes_only_by_showing_that():
    game = word_game(lambda words: 8 * words[:, :20] + 0.001 * words.sum(1, True), page(50, [(k,) for k in range(20)]))
    assert {each.verdict for each in check(game, cause_search(game).sums.numpy())} == {Verdict.SELF_CONTAINED}
    assert not any(each.passed for each in check(game, np.random.default_rng(0).normal(size=(20, 100))))


def test_the_check_reports_the_drops_of_the_words_that_it_names():
    effects = np.arange(40.0) / 10
    game = word_game(lambda words: words @ torch.from_numpy(effects)[:, None], page(40, [(38, 39)]))
    (found,) = check(game, np.r_[effects, 0 * effects][None])
    assert found.words == [37, 36, 35, 34, 33]
    expected = effects[33:38].sum(), effects[38:].sum(), effects[:38].sum()
    assert (found.drop, found.own_drop, found.context_drop) == pytest.approx(expected, rel=1e-5)


def test_sampling_noise_covers_idle_words_and_spares_the_cause():
    game = word_game(lambda words: (3 * words[:, 9] + 0.2 * words[:, 20:].prod(1).cos())[:, None], page(100))
    recorder = Recorder(lambda: game, (0, 1.0))
    for name, drawn in [("kernel_shap", [9]), ("random", [])]:
        spec = MethodSpec(use=name, options={"samples": 600} if drawn else {})
        scores = totals(game, attribute(game, spec))[0]
        assert np.flatnonzero(abs(scores) > recorder.noise_level(spec)[0]).tolist() == drawn
    before = game.passes
    assert not recorder.noise_level(MethodSpec(use="feature_ablation")).any()
    assert game.passes - before == game.n_groups  # a method that draws nothing runs once


def test_the_search_stops_where_the_answer_is_clear():
    effects = np.random.default_rng(0).normal(0, 0.002, 140)
    effects[[3, 50, 51, 90, 139]] = 1, 2, 1.5, 0.7, 1.2
    game = word_game(lambda words: words @ torch.from_numpy(effects)[:, None], page(140))
    found = cause_search(game)
    np.testing.assert_allclose(totals(game, found)[0], effects, atol=0.01)
    assert game.passes < 140 / 2


def rounding(game, error):
    """The game with `error` added to every drop in reduced precision."""
    game.network.fast, exact = "bfloat16", game._drop_masked
    game._drop_masked = lambda keep, which, fast, atoms=False: exact(keep, which, fast, atoms) + error * fast
    return game


@pytest.mark.parametrize("error", [-0.05, 0.05])
def test_rounding_changes_no_single_effect_and_no_verdict(error):
    effects = np.random.default_rng(0).exponential(0.005, (2, 40))
    exact, rounded = (
        word_game(lambda words: words @ torch.from_numpy(effects).T, page(40, [(), ()])) for _ in range(2)
    )
    maps = np.c_[effects * [[1], [-1]], 0 * effects]
    found, expected = check(rounding(rounded, error), maps), check(exact, maps)
    assert [each.passed for each in found] == [True, False]
    assert [each.drop for each in found] == pytest.approx([each.drop for each in expected])
    scores = totals(rounded)
    for row, truth in zip(scores, effects, strict=True):
        np.testing.assert_allclose(np.sort(row), np.sort(truth), atol=1e-5)
