from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import synthetic
from browsing import show, strongest
from playwright.sync_api import expect

from docxeval.metrics.table import INFO
from docxeval.reporting import gallery
from docxeval.reporting.site import combine

SECRET = "<b>secret</b>"
METHODS = ["occlusion", "lime", "random"]


def with_findings(id="doc0"):
    page = synthetic.page(id, targets=[[0], [1], [12]], methods=METHODS)

    def game(size):
        return {"total": size, "shapley": {"text": size, "layout": 0}, "pairs": {"text+layout": -size / 2}}

    found = {"found": True, "words": [3], "patches": [1], "labels": ["OTHER"], "probability": 0.2}
    extras = {
        "interactions": {"targets": [game(size) | {"words": [game(0.1) | {"word": 3}]} for size in (0.2, 0.4, 0.9)]},
        "counterfactuals": {"size": 8, "targets": [{"found": False}, found, found | {"patches": []}]},
    }
    return replace(page, words=[*page.words[:3], SECRET, *page.words[4:]], extras=extras)


def table(report, name):
    (path,) = report.parent.glob(f"_files/tables/{name}.csv")
    return pd.read_csv(path, keep_default_na=False)


def test_panels_show_the_findings_of_a_gallerys_targets_as_text(tab, tmp_path):
    show(tab, tmp_path, gallery.from_json(gallery.to_json(with_findings(), [1, 0])))
    said = f"Without “{SECRET}” and the pixels near “word5”, the model predicts OTHER for “word1”."
    expect(tab.locator(".counterfactual")).to_contain_text(said)
    corners = tab.locator(".removed").evaluate_all(
        "all => all.map((box) => [box.x.baseVal.value, box.y.baseVal.value])"
    )
    assert corners == [[319, 49], [499, -1]] * 2  # on the page of each method
    rows = [f"page{SECRET}", "text0.400.10", "box00", "text + box−0.20−0.05"]
    assert tab.locator(".interactions tr").all_text_contents() == rows
    tab.select_option("[name=target]", index=1)
    expect(tab.locator(".counterfactual")).to_contain_text("No removal of up to 8")


@pytest.mark.parametrize(
    ("question", "found", "said"),
    [
        (["Who"], {"answer": [4, 5]}, "answers “word4 word5”"),
        (["Who"], {"answer": []}, "finds no answer"),
        ([], {"labels": ["B-NAME", "I-NAME", "O"]}, "predicts NAME for “word0 word1” and no field for “word2”"),
        ([], {"labels": ["B-KIND0", "B-KIND0", "I-KIND0"]}, "predicts KIND0 (first word) for “word0 word1” and KIND0"),
    ],
)
def test_a_counterfactual_says_in_words_what_the_prediction_becomes(tab, tmp_path, question, found, said):
    found = {"found": True, "words": [9], "patches": [], "probability": 0.2} | found
    page = synthetic.page(targets=[[0, 1, 2]], question=question, methods=METHODS)
    show(tab, tmp_path, replace(page, extras={"counterfactuals": {"size": 8, "targets": [found]}}))
    expect(tab.locator(".counterfactual")).to_contain_text(f"Without “word9”, the model {said}")


def test_lines_and_blocks_add_up_their_words(tab, tmp_path):
    page = synthetic.page(words=4, targets=[[0]], methods=["occlusion"], question=["Who", "else"])
    boxes = [(100, 100, 180, 120), (190, 100, 270, 120), (100, 125, 180, 145), (100, 800, 180, 820)]
    page.sums["occlusion"][0] = 0
    page.sums["occlusion"][0, [0, 7, 2, 3, 4, 5, 21]] = 0.4, 0.2, 0.1, -0.3, 0.02, 0.03, 0.8  # six words and a patch
    show(tab, tmp_path, replace(page, boxes=boxes))
    patch, asked = ("pixels at the bottom right", 0.8), ("Who else (question)", 0.05)
    for level, expected in [
        ("line", [patch, ("word0 word1", 0.6), ("word3", -0.3), ("word2", 0.1), asked]),
        ("block", [patch, ("word0 word1 word2", 0.7), ("word3", -0.3), asked]),
    ]:
        tab.select_option("[name=level]", level)
        assert strongest(tab) == expected


def test_means_by_label_are_reported_without_any_page_text(tmp_path):
    scores = synthetic.scores("d", "m", methods=METHODS, metrics={"aopc": INFO["aopc"]})
    folder = synthetic.setting(tmp_path, "d", "m", table=scores, pages=[with_findings()], show=False)
    report = combine([folder], tmp_path / "report", {"bootstrap_samples": 10})
    assert "Modalities and their pairs" in report.read_text() and "Ground truth" not in report.read_text()
    means = table(report.parent / "d/index.html", "interactions-m").query("label == ''").set_index("term")["value"]
    assert means.to_dict() == pytest.approx({"text": 0.5, "layout": 0, "text+layout": -0.25})
    means = table(report.parent / "d/index.html", "counterfactuals-m").query("label == ''").set_index("term")["value"]
    assert means.to_dict() == pytest.approx({"found": 2 / 3, "words": 1, "patches": 0.5})
    files = [path for root in (folder, report.parent) for path in root.rglob("*") if path.is_file()]
    assert not [path for path in files if b"secret" in path.read_bytes()]


def planted(number, relied, methods):
    """The first method ranks the cause first, the second second, and so on."""
    page = synthetic.page(f"doc{number}", targets=[[]], methods=methods)
    extras = {"cause": {"modality": "text", "groups": [0], "relied": relied}}
    for place, method in enumerate(methods):
        page.sums[method][0] = -np.arange(len(page.groups)) / 100 - 1
        page.sums[method][0, [0, place]] = page.sums[method][0, [place, 0]]
        page.sums[method][0, page.groups.of("image")] = -100
        extras[f"randomised {method}"] = dict.fromkeys(["head", "layers"], page.sums[method].tolist())
    return replace(page, extras=extras)


def test_metrics_are_judged_by_the_truth_where_the_model_relies_on_it(tmp_path):
    metrics, folders = {name: INFO[name] for name in ("aopc", "suf", "infid", "mon")}, []
    for model, relied, methods in ("good", True, METHODS), ("bad", False, METHODS[::-1]):
        scores = synthetic.scores("d", model, documents=4, targets=1, methods=METHODS, metrics=metrics, noise=0)
        scores.loc[scores["metric"] == "infid", "value"] *= -1
        scores.loc[scores["metric"] == "mon", "value"] = 0
        pages = [planted(number, relied or number == 0, methods) for number in range(4)]
        folders.append(synthetic.setting(tmp_path, "d", model, "cls", scores, pages, metrics, show=False))
    report = combine(folders, tmp_path / "report", {"bootstrap_samples": 10})
    assert "left out" in report.read_text()
    assert table(report, "truth-settings").set_index("model")["reliance"].to_dict() == {"bad": 0.25, "good": 1}
    assert table(report, "truth-methods").set_index("method")["rank"][METHODS].tolist() == [1, 2, 3]
    verdicts = {row.metric: (row.agreement, row.verdict) for row in table(report, "truth-metrics").itertuples()}
    assert verdicts == {"aopc": (1, "agrees"), "suf": (1, "agrees"), "infid": (0, "misleads"), "mon": (0.5, "unproven")}
