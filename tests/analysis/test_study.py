import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import synthetic

from docxeval.analysis.study import Study, find_settings
from docxeval.analysis.tables import analyse
from docxeval.analysis.verdicts import Finding, verdict
from docxeval.common.errors import InputError
from docxeval.metrics.table import INFO
from docxeval.stages import collect


def verdicts(root, **options):
    folders = [synthetic.setting(root, "d", m, table=synthetic.scores("d", m, **options)) for m in "ab"]
    claims = analyse(Study(folders), synthetic.OPTIONS)["claims"]
    return lambda start: claims.loc[claims["claim"].str.startswith(start), "verdict"].item()


def test_verdicts_follow_the_planted_order(tmp_path):
    as_paper, upside_down = verdicts(tmp_path / "a"), verdicts(tmp_path / "b", gap=-1)
    for claim in "OCC, RA and IG are", "OCC is among", "The basic gradient", "OCC's maps":
        assert (as_paper(claim), upside_down(claim)) == ("agrees", "disagrees")
    assert as_paper("aopc, abpc") == "agrees"
    assert as_paper("mon does not") == as_paper("KS does poorly") == "disagrees"
    assert as_paper("Many differences") == as_paper("Explaining all targets") == "too little data"


def test_no_verdict_from_few_documents_or_few_methods(tmp_path):
    assert verdicts(tmp_path / "a", documents=4)("OCC is among") == "too little data"
    assert verdicts(tmp_path / "b", methods=synthetic.LEADERS)("OCC is among") == "too little data"


@pytest.mark.parametrize(
    ("trials", "held", "of", "expected"),
    [
        ("resamples", 96, 101, "agrees"),
        ("resamples", 95, 101, "too little data"),
        ("resamples", 6, 101, "disagrees"),
        ("cases", 2, 3, "agrees"),
        ("cases", 2, 4, "too little data"),
        ("cases", 1, 3, "disagrees"),
    ],
)
def test_thresholds(trials, held, of, expected):
    assert verdict(Finding("", np.arange(of) < held, trials), documents=10, alpha=0.05)[0] == expected


def test_other_rows_stay_out_of_the_papers_ranking(tmp_path):
    table = synthetic.scores("d", "m", methods=["mine", *synthetic.BEST_FIRST], noise=0)
    tables = analyse(Study([synthetic.setting(tmp_path, "d", "m", table=table)]), synthetic.OPTIONS)
    paper, extended = (
        tables[n].query("on == 'overall'").set_index("method")["rank"] for n in ("ranks", "extended_ranks")
    )
    assert (len(paper), paper["occlusion"]) == (13, 1)
    assert extended[["mine", "occlusion", "random"]].tolist() == [1, 2, 15]


def test_hidden_documents_leave_no_word_or_image_in_the_folder(tmp_path):
    page = synthetic.page(text=["zanzibar"] * 20)

    def contents(show):
        folder = synthetic.setting(tmp_path / str(show), "d", "m", pages=[page], show=show)
        paths = [path for path in folder.rglob("*") if path.is_file()]
        tables = [pd.read_parquet(path).to_csv().encode() for path in paths if path.suffix == ".parquet"]
        return b"".join([*tables, *(path.read_bytes() for path in paths)])

    shown, hidden = contents(True), contents(False)
    assert all(trace in shown and trace not in hidden for trace in (b"zanzibar", b"JFIF"))


def test_combining_shows_differences_and_refuses_conflicts(tmp_path):
    first = synthetic.setting(tmp_path / "1", "d", "a", values={"seed": 1, "probes": {"subsets": 8}})
    second = synthetic.setting(tmp_path / "2", "d", "b", values={"seed": 1, "probes": {"subsets": 9}})
    differences = Study(find_settings([tmp_path, first])).differences()
    assert differences.to_numpy().tolist() == [["probes.subsets", "8", "d / a"], ["probes.subsets", "9", "d / b"]]
    with pytest.raises(InputError, match="d with a is in both"):
        Study([first, synthetic.setting(tmp_path / "3", "d", "a")])
    with pytest.raises(InputError, match="which way aopc"):
        Study(
            [first, synthetic.setting(tmp_path / "4", "d", "c", metrics={"aopc": replace(INFO["aopc"], better="low")})]
        )
    with pytest.raises(InputError, match="no finished setting"):
        find_settings([tmp_path / "1/work"])

    (first / "scores.parquet").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot be read"):
        analyse(Study([first]), synthetic.OPTIONS)
    record = json.loads((second / "setting.json").read_text())
    for change, message in [({"format": 99}, "Upgrade"), ({"dataset": "../d"}, "does not name")]:
        (second / "setting.json").write_text(json.dumps(record | change))
        with pytest.raises(InputError, match=message):
            Study([second])


def test_collect_joins_the_finished_settings_and_empty_ones(tmp_path):
    tables = {"a": synthetic.scores("d", "a"), "b": synthetic.scores("d", "b")[:0], "c": synthetic.scores("d", "c")}
    folders = [synthetic.setting(tmp_path, "d", model, table=table, pages=[]) for model, table in tables.items()]
    collect.run([*folders, tmp_path / "settings/d/unfinished"], tmp_path / "scores.parquet")
    found, expected = pd.read_parquet(tmp_path / "scores.parquet"), pd.concat(tables.values(), ignore_index=True)
    pd.testing.assert_frame_equal(found.astype(object), expected[found.columns].astype(object))
