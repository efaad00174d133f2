import numpy as np
import pandas as pd
import pytest
import synthetic

from docxeval.analysis.study import Study
from docxeval.analysis.tables import analyse
from docxeval.analysis.verdicts import Finding, verdict
from docxeval.metrics.table import INFO


def tables(root, authors=None, about=None, **options):
    """`authors` turns a setting's scores into those under that protocol."""
    folders = []
    for model in "ab":
        table = synthetic.scores("d", model, **options)
        further = {"authors": authors(table)} if authors else None
        folders.append(synthetic.setting(root, "d", model, table=table, further=further, **about or {}))
    found = analyse(Study(folders), synthetic.OPTIONS)
    assert found["missing"].empty
    return found


def claim(found, start, column="verdict"):
    return found["claims"].loc[found["claims"]["claim"].str.startswith(start), column].item()


def test_verdicts_follow_the_planted_order(tmp_path):
    as_paper, upside_down = tables(tmp_path / "a"), tables(tmp_path / "b", gap=-1)
    for start in "OCC, RA and IG are", "OCC is among", "The basic gradient", "OCC's maps":
        assert (claim(as_paper, start), claim(upside_down, start)) == ("agrees", "disagrees")
    assert claim(as_paper, "aopc, abpc") == "agrees"
    assert claim(as_paper, "mon does not") == claim(as_paper, "KS does poorly") == "disagrees"
    assert claim(as_paper, "LIME, RA, OCC and FA") == "in part"  # LIME is far behind the other three
    assert claim(as_paper, "Many differences") == claim(as_paper, "Explaining all targets") == "untestable"
    assert set(as_paper["claims"]["protocol"]) == {"corrected"} and "departures" not in as_paper


def test_no_verdict_from_few_documents_or_few_methods(tmp_path):
    assert claim(tables(tmp_path / "a", documents=4), "OCC is among") == "too little data"
    assert claim(tables(tmp_path / "b", methods=synthetic.LEADERS), "OCC is among") == "untestable"


@pytest.mark.parametrize(
    ("about", "testable"),
    [
        ({"checkpoint": "microsoft/layoutlmv3-base"}, True),
        ({"checkpoint": None}, False),
        ({"checkpoint": "my/bert", "text_only": True}, False),
        ({"checkpoint": "sentence-transformers/all-MiniLM-L6-v2"}, False),  # as release 0.1.0 recorded it
    ],
)
def test_a_claim_on_the_image_needs_pretrained_weights_for_it(tmp_path, about, testable):
    found = tables(tmp_path, about=about, metrics={"aopc": INFO["aopc"]})
    assert (claim(found, "By OCC, the image") != "untestable") == testable
    assert ("pretrained" in claim(found, "By OCC, the image", "finding")) != testable


@pytest.mark.parametrize(
    ("trials", "held", "of", "expected"),
    [
        ("resamples", [96], 101, "agrees"),
        ("resamples", [95], 101, "too little data"),
        ("resamples", [6], 101, "disagrees"),
        ("resamples", [101, 101, 101, 0], 101, "in part"),
        ("resamples", [101, 50], 101, "too little data"),
        ("resamples", [50, 0], 101, "disagrees"),
        ("cases", [2], 3, "agrees"),
        ("cases", [2], 4, "too little data"),
        ("cases", [1], 3, "disagrees"),
        ("cases", [3, 0], 3, "in part"),
    ],
)
def test_thresholds(trials, held, of, expected):
    parts = {str(part): np.arange(of) < count for part, count in enumerate(held)}
    assert verdict(Finding("", parts, trials), documents=10, alpha=0.05)[0] == expected


def changes(found, start):
    rows = found["departures"][found["departures"]["conclusion"].str.startswith(start)]
    return {row.departure.split()[0]: (row.before, row.after) for row in rows.itertuples()}


def test_claims_are_judged_under_authors_and_the_departure_to_blame_is_named(tmp_path):
    def simplest_lime(table):
        values = table["value"].mask((table["method"] == "lime") & (table["metric"] == "non_sens"), -9)
        return table.assign(value=values)

    found, start = tables(tmp_path, simplest_lime), "LIME and OCC lead"
    assert (claim(found, start), claim(found, start, "corrected_verdict")) == ("agrees", "in part")
    assert changes(found, start) == dict.fromkeys(["LIME", "non_sens", "All"], ("holds", "holds in part"))


def test_a_change_of_scale_alone_is_blamed_for_nothing(tmp_path):
    found = tables(tmp_path, lambda table: table.assign(value=table["value"] * (1 + 99 * (table["metric"] == "spar"))))
    assert len(found["departures"]) > 10 and set(found["departures"]["conclusion"]) == {""}


def test_the_authors_count_correct_predictions_only(tmp_path):
    def with_wrong_predictions(table):
        return pd.concat([table, table.assign(value=-3 * table["value"], correct=False, target=table["target"] + 2)])

    found = tables(tmp_path, with_wrong_predictions)
    assert claim(found, "OCC is among") == "agrees"
    assert changes(found, "OCC is among") == {"Wrong": ("holds", "fails")}


def test_the_authors_agreement_is_pearsons_on_pooled_values(tmp_path):
    def cubed(table):
        return table.assign(value=table["value"].mask(table["metric"] == "max_sens", table["value"] ** 15))

    found = tables(tmp_path, cubed, noise=0)
    places = np.arange(13.0)
    assert f"{np.corrcoef(places, places**15)[0, 1]:.2f}" in claim(found, "max_sens", "finding")
    assert changes(found, "max_sens")["Agreement"] == ("fails", "holds")


def test_a_model_without_a_correct_prediction_leaves_the_claims_untestable_under_authors(tmp_path):
    found = tables(tmp_path, lambda table: table.assign(correct=False))
    assert (claim(found, "OCC is among"), claim(found, "OCC is among", "corrected_verdict")) == ("untestable", "agrees")
