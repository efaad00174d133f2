from dataclasses import replace
from itertools import product
from math import comb

import numpy as np
import pytest
import tiny
import torch
from closed_form import additive_game, coalition_game

from docxeval.common.errors import InputError
from docxeval.documents.structure import structure
from docxeval.methods.hierarchical import _regress, hierarchical_shapley, hierarchy
from docxeval.methods.perturbation import feature_ablation

# Two words in a line, a third in a line below them, and a fourth far down the page.
BOXES = [(100, 100, 150, 120), (160, 100, 210, 120), (100, 125, 150, 145), (100, 600, 150, 620)]


def page(words=4, architecture="bert", task="cls"):
    document = replace(tiny.documents(task)[0], words=list("abcd")[:words], boxes=BOXES[:words], segments=None)
    return tiny.explainer(tiny.checkpoint(architecture, task)).game(document)


def test_structure_follows_the_boxes():
    assert structure(BOXES) == ([0, 0, 1, 2], [0, 0, 0, 1])
    assert structure([(100, 100, 150, 120), (700, 100, 750, 120)]) == ([0, 1], [0, 0])  # one row of a table
    assert structure([(100, 100, 150, 120), (700, 125, 750, 145)]) == ([0, 1], [0, 1])
    assert structure([]) == ([], [])


def test_nodes_nest_and_part_page_question_and_image():
    game = tiny.game("layoutlmv3", "qa")
    whole, split = hierarchy(game)
    image = game.groups.of("image")
    question = ~image & (game.groups.unit >= len(game.features.window.document.words))
    for fine, coarse in [(whole[1], whole[0]), (whole[2], whole[1]), *zip(split, whole, strict=True)]:
        assert len(set(zip(fine, coarse, strict=True))) == len(set(fine))
    assert len(set(split[2])) == game.n_groups
    assert len(set(whole[1, question])) == 1
    for part in (image, question):
        assert not set(whole[0, part]) & set(whole[0, ~part])


def test_levels_are_blocks_then_lines_then_words():
    assert hierarchy(page())[0].tolist() == [[0, 0, 0, 1] * 2, [0, 0, 1, 2] * 2, [0, 1, 2, 3] * 2]


def test_few_coalitions_give_the_posterior_mean_under_the_documented_prior():
    effects, rng = np.array([0.5, 0, -0.2, 0.01, 0, 0.1, 0, -0.03]), np.random.default_rng(0)
    game = additive_game(torch.from_numpy(effects[None]), like=page())
    signs, gains, (whole, split) = rng.choice([-1.0, 1.0], (3, 8)), rng.normal(size=3), hierarchy(game)
    size, word, line = abs(effects), np.array([0, 1, 2, 3] * 2), np.array([0, 0, 1, 2] * 2)
    nearby = np.array([size[word == word[i]].mean() + size[line == line[i]].mean() for i in range(8)])
    spread = (size + 2 * nearby + 0.03 * size.mean()) ** 0.75
    alike = np.mean([level[:, None] == level for level in (*whole, *split)], 0)
    prior = np.outer(spread, spread) * alike / (spread @ spread) + np.outer(effects, effects) / (effects @ effects)
    expected = prior @ signs.T @ np.linalg.solve(signs @ prior @ signs.T + np.eye(3), gains)
    ours = _regress(game, whole, split, torch.from_numpy(signs), torch.from_numpy(gains[:, None]))
    np.testing.assert_allclose(ours[0], expected, atol=1e-6)


def test_patches_form_a_quadtree():
    model = tiny.checkpoint("layoutlmv3", "cls", input_size=96)
    game = tiny.explainer(model).game(tiny.documents("cls")[0])
    blocks, lines, _ = hierarchy(game)[0][:, game.groups.of("image")].reshape(3, 6, 6)
    assert np.array_equal(lines - lines.min(), np.kron(np.arange(9).reshape(3, 3), np.ones((2, 2))))
    assert np.array_equal(blocks - blocks.min(), np.kron([[0, 1], [2, 3]], np.ones((4, 4)))[:6, :6])


def brute_force(function, levels):
    """The value as docs/hierarchical-shapley.md defines it, from every coalition of every level."""
    rows, gains = [], []
    for nodes in levels:
        count = max(nodes) + 1
        for chosen in product([0.0, 1.0], repeat=count):
            if 0 < (size := int(sum(chosen))) < count:
                keep = np.array(chosen)[nodes]
                root = ((count - 1) * comb(count, size)) ** -0.5
                rows.append(root * (2 * keep - 1))
                gains.append(root * (function(keep) - function(1 - keep)))
    fit = np.linalg.lstsq(np.array(rows), np.array(gains))[0]
    total = function(np.ones(len(fit))) - function(np.zeros(len(fit)))
    return fit + abs(fit) / abs(fit).sum() * (total - fit.sum())


def test_converges_to_its_definition():
    def function(p):
        return p[0] * p[1] * p[4] + 0.6 * p[2] * p[3] * p[5] * p[6] - 0.7 * p[0] * p[3] * p[7] + 0.2 * p[6]

    groups = list(range(8))  # the four words' text, then their position
    exact = brute_force(function, [[0, 0, 0, 1, 2, 2, 2, 3], [0, 0, 1, 2, 3, 3, 4, 5], groups])
    game = coalition_game(lambda presence: function(presence.T)[:, None], page())
    rough, close = (abs(hierarchical_shapley(game, budget).sums[0].numpy() - exact).max() for budget in (20, 200_000))
    assert close < 0.003 < rough
    assert abs(brute_force(function, [groups]) - exact).max() > 0.02  # the hierarchy is part of the value


def test_an_additive_model_gets_its_effects():
    effects = torch.tensor([[0.5, 0, -0.2, 0.01, 0, 0.1, 0, -0.03]], dtype=torch.float64)
    game = additive_game(effects, like=page())
    assert torch.allclose(hierarchical_shapley(game, 2000).sums, effects, atol=1e-3)


def test_words_that_stand_in_for_each_other_share_the_credit():
    game = coalition_game(lambda presence: presence[:, [0, 3]].round().amax(1, keepdim=True), page())
    assert not feature_ablation(game).sums.any()
    expected = torch.tensor([[0.5, 0, 0, 0.5, 0, 0, 0, 0]], dtype=torch.float64)
    assert torch.allclose(hierarchical_shapley(game, 5000).sums, expected, atol=0.01)


def test_a_group_that_equals_its_baseline_gets_zero():
    game = page()
    x = game.x.clone()
    game.features.split(x)["text"][1] = game.features.split(game.baseline)["text"][1]
    assert (hierarchical_shapley(game.replace(x=x)).sums[0] == 0).nonzero().tolist() == [[1]]


@pytest.mark.parametrize(("architecture", "task"), [("bert", "ser"), ("lilt", "qa"), ("layoutlmv3", "cls")])
@pytest.mark.parametrize("budget", [1.01, 2.0, 3.5])
def test_adds_up_within_its_budget(architecture, task, budget):
    game = tiny.game(architecture, task)
    sums = hierarchical_shapley(game, budget).sums
    assert game.passes <= max(budget * game.n_groups, game.n_groups + 1)
    assert torch.allclose(sums.sum(1), game.total, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("words", "architecture"), [(1, "bert"), (1, "lilt"), (0, "layoutlmv3")])
def test_tiny_pages(words, architecture):
    game = page(words, architecture)
    sums = hierarchical_shapley(game).sums
    assert game.passes <= 2 * game.n_groups
    assert torch.allclose(sums.sum(1), game.total, rtol=0, atol=1e-12)


def test_one_target_alone_gets_what_it_gets_among_many():
    explainer = tiny.explainer(tiny.checkpoint("lilt", "ser"))
    game = explainer.game(tiny.documents("ser")[0])
    alone = explainer.play(game.features, game.targets[1:2])
    assert torch.allclose(hierarchical_shapley(alone).sums[0], hierarchical_shapley(game).sums[1], atol=1e-5)


def test_a_confident_model_keeps_its_tiny_effects():
    model = tiny.checkpoint("bert", "cls")
    model.model.classifier.bias.data[0] += 460
    game = tiny.explainer(model).game(tiny.documents("cls")[0])
    sums = hierarchical_shapley(game).sums
    assert 0 < game.total.abs() < 1e-190
    assert torch.allclose(sums.sum(1), game.total, rtol=1e-9, atol=0)
    scaled = torch.cat([part / part.abs().max() for part in (sums, feature_ablation(game).sums)])
    assert scaled.corrcoef()[0, 1] > 0.3


def test_a_constant_model_gets_zeros():
    game = additive_game(torch.zeros(1, 8, dtype=torch.float64), like=page())
    assert not hierarchical_shapley(game).sums.any()


def test_a_budget_that_leaves_no_coalitions_is_refused():
    with pytest.raises(InputError, match="budget"):
        hierarchical_shapley(page(), budget=1.0)
