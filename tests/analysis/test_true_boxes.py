"""Questions made from receipts' fields, and whether a method finds their answers' boxes."""

import json

import dataset_samples as samples
import numpy as np

from docxeval.analysis.boxes import box_scores
from docxeval.documents.datasets import read
from docxeval.recorded.page import NO_WORD, Groups, Page, Target


def test_each_field_gives_a_question_with_its_answers_place(tmp_path):
    samples.sroie_qa(tmp_path / "sroie")
    asked = {each.question: each for each in read(tmp_path / "sroie", "sroie_qa")}
    assert sorted(each.answers[0] for each in asked.values()) == sorted(samples.SROIE_FIELDS.values())
    first, last = (total := asked["What is the total?"]).answer_span
    assert first == last and "9.00" in total.words[first] and total.tags is None

    samples.cord_qa(tmp_path / "cord")
    total, _ = read(tmp_path / "cord", "cord_qa")
    assert (total.answers, total.words[total.answer_span[0] - 1 :]) == (["9,000"], ["TOTAL", "9,000"])
    path = next((tmp_path / "cord").glob("*/json/*"))
    receipt = json.loads(path.read_text())
    path.write_text(json.dumps(receipt | {"valid_line": 2 * receipt["valid_line"]}))
    assert len(list(read(tmp_path / "cord", "cord_qa"))) == 1


def test_the_top_group_must_lie_on_the_answer():
    boxes = [(0, 0, 90, 10), (100, 0, 190, 10), (100, 50, 190, 60)]
    marks = np.array([*boxes, (105, 0, 150, 10), (180, 0, 400, 10)], float)
    groups = Groups(np.full(5, "image"), np.arange(5), np.ones(5), np.array([0, 1, 2, NO_WORD, NO_WORD]), marks)
    targets = [Target("answer", [], 1, 0, correct=correct) for correct in [True] * 6 + [False]]
    sums = np.vstack([np.eye(5), np.zeros(5), np.eye(5)[1]])
    page = Page("", ["Total", "9.00", "9.00"], boxes, groups, targets, {"own": sums})
    scores = box_scores(page, "own", (1, 1), ["9.00"])
    np.testing.assert_allclose(scores[:, 0], [0, 1, 0, 1, 0, 2 / 5, np.nan])  # an empty map has only chance
    np.testing.assert_allclose(scores[:, 1], [0, 1, 1, 1, 0, 3 / 5, np.nan])
