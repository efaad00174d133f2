"""The search from blocks to words, the check and the source of a value, on a model whose causes are known."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from reader import Reader, game_of, receipt

from docxeval.documents.document import scale_box
from docxeval.findings.check import check
from docxeval.findings.source import source
from docxeval.methods.blocks import block_search


def without_words(page, unread=None):
    kept = [i for i in range(len(page.words)) if unread and i not in unread]
    return replace(page, words=[page.words[i] for i in kept], boxes=[page.boxes[i] for i in kept], segments=None)


def close(boxes, expected):
    return len(boxes) == len(expected) and np.abs(np.subtract(sorted(boxes), sorted(expected))).max() < 12


def traced(reader, page):
    (found,) = source(game_of(reader, page))["targets"]
    return found


@pytest.mark.parametrize("ocr", [True, False])
@pytest.mark.parametrize("place", [0, 13, 22, 39])
def test_the_top_region_is_the_value_and_the_next_its_key(place, ocr):
    page, key = receipt([place], seed=place), place ^ 1
    reader = Reader(page, lambda seen: -0.1 - 9 * (not seen(place)) - 1.5 * (not seen(key)))
    game = game_of(reader, page if ocr else without_words(page))
    sums = block_search(game).sums.numpy()
    assert reader.passes <= 2 + 24
    for group, word, drop in zip(np.argsort(-sums[0]), (place, key), (9, 1.5), strict=False):
        assert close([game.groups.box[group].tolist()], [page.boxes[word]]) and sums[0, group] == pytest.approx(drop)
    (found,) = source(game)["targets"]
    assert found["status"] == "read" and close(found["boxes"][:1], [page.boxes[place]])
    assert check(game, sums)[0].passed


def test_noise_seldom_passes_the_check():
    page, rng = receipt(), np.random.default_rng(0)
    effects = rng.random(40) / 5
    effects[13] = 9
    game = game_of(Reader(page, lambda seen: -sum(effects[i] for i in range(40) if not seen(i))), page)
    assert sum(check(game, rng.normal(size=(1, game.n_groups)))[0].passed for _ in range(40)) <= 4


@pytest.mark.parametrize("shape", [(420, 9000), (9000, 420)])
def test_boxes_line_up_on_a_very_tall_and_a_very_wide_page(shape):
    small, sheet, (x, y) = receipt(), Image.new("RGB", shape, "white"), (shape[0] - 420, shape[1] - 420)
    sheet.paste(small.image, (x, y))
    pixels = np.array(small.boxes) * 0.42 + [x, y, x, y]
    page = replace(small, image=sheet, boxes=[scale_box(box[::2], box[1::2], *shape) for box in pixels])
    for given in page, without_words(page):
        found = traced(Reader(page, lambda seen: -9 * (not seen(13))), given)
        assert np.abs(np.array(found["boxes"]) * np.tile(shape, 2) / 1000 - pixels[13]).max() < 8


@pytest.mark.parametrize(
    ("score", "reason", "used"),
    [
        (lambda seen: -9 * (not seen(30)), "some copies", [1]),
        (lambda seen: -9 * (not (seen(5) or seen(30))), "any copy", [0, 1]),
        (lambda seen: -9 * (not (seen(5) and seen(30))), "all copies", [0, 1]),
    ],
)
def test_it_says_which_copy_was_used(score, reason, used):
    found = traced(Reader(page := receipt([5, 30]), score), page)
    assert (found["status"], found["reason"], found["used"]) == ("read", reason, used)


@pytest.mark.parametrize("unread", [None, [30]])
@pytest.mark.parametrize("key", [0, 4])
def test_copies_are_found_where_ocr_misses_them(unread, key):
    page = receipt([5, 30])
    reader = Reader(page, lambda seen: -9 * (not (seen(5) or seen(30))) - key * (not seen(17)))
    found = traced(reader, without_words(page, unread))
    assert found["reason"] == "any copy" and close(found["copies"], [page.boxes[5], page.boxes[30]])


@pytest.mark.parametrize(
    ("options", "status", "reason"),
    [
        ({"score": lambda seen: -2}, "unsupported", "no place"),  # printed, but the model does not look
        ({"score": lambda seen: -2, "says": "7.77"}, "unsupported", "no place"),
        ({"score": lambda seen: -2, "says": "There is no total."}, "none", "declined"),
        ({"answerable": 0.3}, "unsupported", "doubted"),
        ({"answerable": 0.6, "control": 0.6}, "read", "printed"),  # a model that doubts everything tells nothing
        ({"answerable": 0.02, "control": 0.1}, "read", "printed"),
        ({"answerable": 0.6, "control": 0.8}, "unsupported", "doubted"),
        ({"answerable": None}, "read", "printed"),
    ],
)
def test_a_value_that_the_page_does_not_support(options, status, reason):
    found = traced(Reader(page := receipt(), **{"score": lambda seen: -9 * (not seen(13))} | options), page)
    assert (found["status"], found["reason"]) == (status, reason)


def test_each_field_has_its_own_confidence_and_place_from_shared_passes():
    page = receipt()
    says = '{"total": 9.50, "item": "w30"}'
    reader = Reader(page, lambda seen: [-0.1 - 9 * (not seen(13)), -0.7 - 6 * (not seen(30))], says)
    game = game_of(reader, page)
    assert block_search(game).sums.argmax(1).tolist() == [13, 30] and reader.passes <= 2 + 6
    assert [each["words"] for each in source(game)["targets"]] == [[13], [30]]
    np.testing.assert_allclose(game.in_probability().intact, np.exp([-0.1, -0.7]))
