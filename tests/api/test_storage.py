"""explanations.json in both formats, and what `load` and `save` keep."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from make_pdf import write_pdf

import docxeval
from docxeval.common.errors import InputError
from docxeval.recorded.page import NO_WORD, Check, ExplainedPage, Groups, Page, Target, Verdict

SAMPLE = Path(__file__).with_name("explanations-1.json")  # written by release 0.1.0; never write it again


def test_the_file_grows_with_the_words_and_not_with_their_square(saved, long_page):
    def size(copies):
        page = replace(long_page, words=long_page.words * copies, boxes=long_page.boxes * copies)
        result = docxeval.explain(saved(window=32), page, "random")
        return np.array([len(result.to_json()), len(result.to_frame()), len(result.to_html())])

    assert (size(4) < 6 * size(1)).all()  # the square would give 16


@pytest.mark.parametrize("seed", range(20))
def test_groups_of_any_kind_with_any_boxes_come_back_as_they_were(seed, tmp_path):
    rng = np.random.default_rng(seed)
    count, asked = rng.integers(0, 9), rng.integers(0, 3)
    words, boxes = [f"w{i}" for i in range(count + asked)], [(i, i, i + 5, i + 5) for i in range(count)]
    parts = []
    for kind in ("word", "region"):
        own = np.flatnonzero(rng.random(count + asked) < 0.7)
        own = np.union1d(own, np.arange(count, count + asked))
        regions = rng.integers(1, 4) if kind == "region" else 0
        word, unit = np.r_[own, np.full(regions, NO_WORD)], np.r_[own, count + asked + np.arange(regions)]
        parts.append(Groups(np.full(len(word), kind), unit, unit + 1, word, rng.uniform(0, 1000, (len(word), 4))))
    groups, check = Groups.joined(parts), Check(Verdict.HOLDS, "So.", [], [int(count + asked)], 1.0, [0.5])
    sums = {name: rng.normal(size=(2, len(groups))) for name in "ab"}
    targets = [Target(label, [], 0.9, 0.1) for label in "xy"]
    window = Page("id", words, boxes, groups, targets, sums, checks={name: [check] * 2 for name in sums})
    page = ExplainedPage("f", 1, "0", words[:count], boxes, [window], "x", " ".join(words[count:]) or None)
    docxeval.Explanation({}, {}, [page]).save(tmp_path)
    (again,) = docxeval.Explanation.load(tmp_path).pages[0].windows
    assert (again.words, again.targets, again.checks) == (words, targets, window.checks)
    np.testing.assert_equal([vars(again.groups), again.sums], [vars(groups), sums])


def test_loading_and_saving_changes_nothing_and_keeps_the_images(saved, tmp_path):
    pdf, out = write_pdf(tmp_path / "a.pdf", [["Total $80"], [], ["Name Ada"]]), tmp_path / "why"
    result = docxeval.explain(saved("lilt"), pdf, ["cause_search", "random"], also=["interactions", "counterfactuals"])
    result.save(out)
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    again = docxeval.Explanation.load(out)
    again.save(out)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
    assert again.scans == result.scans and len(set(result.scans) - {None}) == 3


def test_a_page_of_pixels_alone_gains_no_word_by_being_stored(tmp_path):
    window = Page("id", [], [], Groups.of_grid(2, 3, 1), [Target("x", [], 0.9, 0.1)], {"a": np.ones((1, 6))})
    docxeval.Explanation({}, {}, [ExplainedPage("f", 1, "0", [], [], [window])]).save(tmp_path)
    assert docxeval.Explanation.load(tmp_path).pages[0].windows[0].words == []


def test_the_images_of_another_version_of_a_file_are_not_taken(saved, tmp_path):
    for name, size in [("old", (612, 792)), ("new", (400, 792))]:
        docxeval.explain(saved(), write_pdf(tmp_path / "a.pdf", [["Total $80"]], size), "random").save(tmp_path / name)
    shutil.copy(tmp_path / "old/index.html", tmp_path / "new")
    assert docxeval.Explanation.load(tmp_path / "new").scans == [None]


def test_the_first_format_opens_whole_and_survives_being_saved(tmp_path):
    (old,) = json.loads(SAMPLE.read_bytes())["pages"]
    stored = docxeval.Explanation.load(SAMPLE)
    (row,) = stored.targets.to_dict("records")
    assert (row["verdict"], row["gain"]) == ("better than random", old["targets"][0]["deletion"]["gain"])
    assert len(stored.to_frame()) == 3 * 4 + 4 and stored.plot().axes and stored.methods == ["feature_ablation"]
    assert stored.settings["options"] == {"feature_ablation": {}} and "method" not in stored.settings
    stored.save(tmp_path)
    (new,) = json.loads(docxeval.Explanation.load(tmp_path).to_json())["pages"]

    def within(part, whole):
        if isinstance(part, dict):
            return all(within(value, whole[key]) for key, value in part.items() if key != "modality")
        return all(map(within, part, whole)) and len(part) == len(whole) if isinstance(part, list) else part == whole

    assert within(old, new)


def test_a_newer_or_damaged_file_is_refused(tmp_path):
    content, path = json.loads(SAMPLE.read_bytes()), tmp_path / "other.json"
    short = content | {"pages": [content["pages"][0] | {"words": ["one"], "boxes": [[0, 0, 1, 1]]}]}
    cut = json.loads(docxeval.Explanation.load(SAMPLE).to_json())
    cut["pages"][0]["targets"][0]["scores"]["text"].pop()
    faults = [(content | {"format": 99}, "Upgrade"), ({"format": 1}, "pages"), (short, "not a valid"), (cut, "1 text")]
    for changed, message in [*faults, ([], "not a valid")]:
        path.write_text(json.dumps(changed))
        with pytest.raises(InputError, match=f"other.json.*{message}"):
            docxeval.Explanation.load(path)
