import json
from itertools import permutations

import numpy as np
import pytest
import tiny
import torch
from closed_form import additive_game, coalition_game
from plain import PlainModel

from docxeval.findings import interactions
from docxeval.findings.interaction import shapley_index
from docxeval.methods.perturbation import feature_ablation
from docxeval.settings.catalog import MODALITIES


@pytest.fixture(scope="module")
def like():
    return tiny.game("layoutlmv3", "ser", max_targets=2)


def group(game, modality, unit):
    return int(np.flatnonzero(game.groups.of(modality) & (game.groups.unit == unit))[0])


def test_a_shapley_value_is_the_mean_gain_over_all_orders():
    values, gains = np.random.default_rng(0).random(16), np.zeros(4)
    for order in permutations(range(4)):
        present = np.cumsum([0, *(2**player for player in order)])
        gains[list(order)] += np.diff(values[present]) / 24
    assert [shapley_index(values, (player,)) for player in range(4)] == pytest.approx(gains)


def test_a_three_way_product_gives_each_of_its_pairs_half():
    values = (np.arange(16) & 7 == 7).astype(float)
    assert [shapley_index(values, pair) for pair in [(0, 1), (1, 2), (0, 3)]] == pytest.approx([0.5, 0.5, 0])


def test_an_additive_model_shows_no_interaction(like):
    effects = np.random.default_rng(0).normal(size=(2, like.n_groups))
    for own, target in zip(effects, interactions(additive_game(effects, like=like))["targets"], strict=True):
        assert target["shapley"] == pytest.approx({name: own[like.groups.of(name)].sum() for name in MODALITIES})
        by_word = np.bincount(like.groups.unit, own * ~like.groups.of("image"))
        assert [word["word"] for word in target["words"]] == list(np.argsort(-abs(by_word))[:3])
        for part in target, *target["words"]:
            assert list(part["pairs"].values()) == pytest.approx([0] * len(part["pairs"]), abs=1e-6)


def test_planted_interactions_are_recovered(like):
    text, box, order, patch = (
        group(like, *place) for place in [("text", 4), ("layout", 4), ("position", 7), ("image", 1)]
    )

    def function(p):  # the first target needs a word's text and its box; for the second, either of two things will do
        return torch.stack([0.6 * p[:, text] * p[:, box], 1 - (1 - p[:, order]) * (1 - p[:, patch])], 1)

    def nonzero(terms):
        return {name: value for name, value in terms.items() if abs(value) > 1e-6}

    both, either = interactions(coalition_game(function, like), words=1)["targets"]
    assert both["words"][0]["word"] == 4
    for part in both, both["words"][0]:
        assert nonzero(part["shapley"] | part["pairs"]) == pytest.approx(
            {"text": 0.3, "layout": 0.3, "text+layout": 0.6}
        )
    assert nonzero(either["pairs"]) == pytest.approx({"position+image": -1})


@pytest.mark.parametrize("task", tiny.TASKS)
def test_two_modalities_match_four_plain_passes(task):
    game = tiny.game("bert", task)
    plain, blank = PlainModel(game), game.features.split(game.baseline[None])
    with torch.no_grad():
        neither, position, text, both = (
            plain(first, second)[0].numpy()
            for first in (blank["text"], plain.x[0])
            for second in (blank["position"], plain.x[1])
        )
    targets = interactions(game)["targets"]
    assert [t["pairs"]["text+position"] for t in targets] == pytest.approx(both - text - position + neither, abs=1e-5)
    assert [t["shapley"]["text"] for t in targets] == pytest.approx((text - neither + both - position) / 2, abs=1e-5)


def test_whole_modalities_take_at_most_16_passes_and_add_up(like):
    finding = json.loads(json.dumps(interactions(like.replace(), words=0)))
    assert finding["passes"] <= 16
    assert [sum(target["shapley"].values()) for target in finding["targets"]] == pytest.approx(like.total.tolist())


def test_single_removals_are_shared_with_feature_ablation(like):
    alone, game = interactions(like.replace()), like.replace()
    feature_ablation(game)
    shared = interactions(game)
    assert shared["passes"] < alone["passes"]
    for first, second in zip(alone["targets"], shared["targets"], strict=True):
        for word, same in zip(first["words"], second["words"], strict=True):
            assert word["pairs"] == pytest.approx(same["pairs"], abs=1e-5)
