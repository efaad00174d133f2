from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from analysis_ import synthetic
from playwright.sync_api import expect

from docxeval.metrics.table import INFO
from docxeval.reporting import viewer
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


def show(tab, folder, page, kept=None):
    (folder / "page.js").write_text(viewer.data_script(viewer.page_data(page, kept), None))
    viewer.write_viewer(folder / "index.html", [viewer.Entry("page", "page", "page.js")])
    tab.goto((folder / "index.html").as_uri())


def table(report, name):
    (path,) = report.parent.glob(f"_files/tables/{name}.csv")
    return pd.read_csv(path, keep_default_na=False)


def test_panels_show_the_chosen_targets_findings_as_text(tab, tmp_path):
    show(tab, tmp_path, with_findings(), kept=[1, 0])
    tab.select_option("[name=target]", "0")
    expect(tab.locator(".counterfactual")).to_contain_text(f"Without “{SECRET}”, patch 1, 2, the model predicts OTHER.")
    corners = tab.locator(".removed").evaluate_all(
        "all => all.map((box) => [box.x.baseVal.value, box.y.baseVal.value])"
    )
    assert corners == [[320, 50], [500, 0]]
    rows = [f"page{SECRET}", "text0.400.10", "layout00", "text+layout−0.20−0.05"]
    assert tab.locator(".interactions tr").all_text_contents() == rows
    tab.select_option("[name=target]", "1")
    expect(tab.locator(".panels")).to_contain_text("No removal of up to 8")


def test_a_counterfactual_of_a_question_names_the_new_answer(tab, tmp_path):
    found = {"found": True, "words": [0], "patches": [], "answer": [4, 5], "probability": 0.2}
    page = synthetic.page(targets=[[0]], question=["Who"])
    show(tab, tmp_path, replace(page, extras={"counterfactuals": {"size": 8, "targets": [found]}}))
    expect(tab.locator(".counterfactual")).to_contain_text("the answer is “word4 word5”.")
    tab.select_option("[name=zoom]", "block")
    tab.locator(".question span").hover()
    expect(tab.locator(".tip")).to_contain_text("whole block")


def test_zooming_adds_up_lines_and_blocks(tab, tmp_path):
    page = synthetic.page(words=4, targets=[[0]], methods=["occlusion"])
    boxes = [(100, 100, 180, 120), (190, 100, 270, 120), (100, 125, 180, 145), (100, 800, 180, 820)]
    page.sums["occlusion"][0] = 0
    page.sums["occlusion"][0, [0, 5, 2, 3, 12]] = 0.4, 0.2, 0.1, -0.3, 0.8  # words 0 to 3, and a patch
    show(tab, tmp_path, replace(page, boxes=boxes))
    for level, expected in [
        ("line", ["patch 1, 10.800", "word0 word10.600", "word3−0.300", "word20.100"]),
        ("block", ["patch 1, 10.800", "word0 word1 word20.700", "word3−0.300"]),
    ]:
        tab.select_option("[name=zoom]", level)
        expect(tab.locator(".strongest li")).to_have_text(expected)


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
