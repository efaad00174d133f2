"""The controls that know only where a target is."""

from dataclasses import replace

import numpy as np
import pytest
import tiny

from docxeval.common.errors import UnsupportedError
from docxeval.methods.control import nearest_words, own_word


@pytest.mark.parametrize("task", ["ser", "qa"])
def test_they_rank_words_by_distance_and_leave_the_rest(task):
    like = tiny.game("layoutlmv3", task)
    game = tiny.explainer(like.network.checkpoint).play(like.features, [replace(like.targets[0], words=[12, 13])])
    word = game.groups.word
    own, near = (game.groups.weighted(control(game).sums[0].numpy()) for control in (own_word, nearest_words))
    assert set(word[own > 0]) == {12, 13} and np.ptp(own[own > 0]) < 1e-12
    ranked = list(dict.fromkeys(word[np.argsort(-near.round(12), kind="stable")]))
    assert [set(ranked[i : i + 2]) for i in (0, 2, 4)] == [{12, 13}, {11, 14}, {10, 15}]
    assert set(word[near > 0]) == set(word) & set(range(len(game.document.words)))
    assert nearest_words(game).sums.sum().item() == pytest.approx(abs(game.total.item()))


def test_a_class_has_no_words_to_be_near():
    with pytest.raises(UnsupportedError, match="words of its own"):
        nearest_words(tiny.game(task="cls"))
