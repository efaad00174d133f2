from dataclasses import replace

import numpy as np
import pytest
import synthetic

from docxeval.analysis import pages
from docxeval.analysis.tables import top_words
from docxeval.settings.catalog import MODALITIES


def planted(scores, **options):
    """A page of 20 words and 4 patches whose one target, word 0, has these sums by (modality, unit)."""
    page = synthetic.page(targets=[[0]], methods=["occlusion"], **options)
    sums = [
        [
            scores.get(group, 0.0)
            for group in zip(map(MODALITIES.index, page.groups.kind), page.groups.unit, strict=True)
        ]
    ]
    return replace(page, sums={"occlusion": np.array(sums)})


def test_shares_count_the_top_tenth_by_weighted_magnitude():
    # 6 of 64 groups count. A patch has 16 times a word's values, so 32 weighs as 2 and 16 as 1.
    scores = {(0, w): -5.0 - w for w in range(4)} | {(2, 0): 3, (3, 0): 32, (3, 1): 16, (1, 0): 1.5}
    assert pages.modality_shares(planted(scores), "occlusion")[0] == pytest.approx([4 / 6, 0, 1 / 6, 1 / 6])


def test_ties_and_zeros_favour_no_modality():
    tied = {(modality, word): 1.0 for modality in (0, 2) for word in range(20)}
    assert pages.modality_shares(planted(tied), "occlusion")[0] == pytest.approx([0.5, 0, 0.5, 0])
    assert pages.modality_shares(planted({(2, 3): 1}), "occlusion")[0].tolist() == [0, 0, 1, 0]
    assert np.isnan(pages.modality_shares(planted({}), "occlusion")).all()


def test_locality_by_hand():
    # Word 1 is 0.09 to the right of the target, and word 10 is 0.3 below. Word 5 nets out below zero.
    page = planted({(0, 1): 1, (1, 1): 2, (2, 10): 1, (0, 5): 1, (1, 5): -4, (3, 0): 99})
    spread = (0.75 * 0.09**2 + 0.25 * 0.3**2) ** 0.5
    assert pages.locality(page, "occlusion")[0] == pytest.approx([0.25, 0.75, spread])


def test_the_curve_ends_at_aopc():
    page = synthetic.page()
    down, random = page.descending["lime"], page.shuffled
    down[:, 0] = random[:, 0]
    aopc = (down[:, :1] - down).mean(1) - (random[:, :1] - random).mean(1)
    assert pages.aopc_curves(page, "lime")[:, -1] == pytest.approx(aopc)
    gap = pages.aopc_curves(page, "lime") - pages.aopc_curves(page, "lime", "ascending")
    assert gap[:, -1] == pytest.approx((page.ascending["lime"] - down).mean(1))


def test_summaries_weigh_targets_fold_case_and_merge_tags_and_stop_words():
    summary, text = pages.PageSummary("ser", keep_words=True), ["Total", "TOTAL", "The", "of,"] * 5
    for word, (label, weight) in enumerate([("B-SUM", 1), ("I-SUM", 5), ("B-SUM", 1), ("B-SUM", 1)]):
        page = planted({(word % 2, word): -1.0}, text=text)
        summary.add(replace(page, targets=[replace(page.targets[0], label=label, weight=weight)]))
    tables = summary.tables()
    assert tables["modalities"].set_index("label").loc["SUM", ["text", "position"]].tolist() == [0.25, 0.75]
    words = top_words(tables["words"].assign(dataset="d", model="m", task="ser"))
    assert words[["label", "word", "share"]].to_numpy().tolist() == [["SUM", "total", 0.75], ["SUM", "STOP", 0.25]]
