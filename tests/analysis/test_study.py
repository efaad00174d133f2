import json
from dataclasses import replace

import pandas as pd
import pytest
import synthetic

from docxeval.analysis.study import Study, find_settings
from docxeval.analysis.tables import analyse
from docxeval.common.errors import InputError
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.stages import collect


def test_other_rows_stay_out_of_the_papers_ranking(tmp_path):
    table = synthetic.scores("d", "m", methods=["mine", *synthetic.BEST_FIRST], noise=0)
    tables = analyse(Study([synthetic.setting(tmp_path, "d", "m", table=table)]), synthetic.OPTIONS)
    paper, extended = (
        tables[n].query("on == 'overall'").set_index("method")["rank"] for n in ("ranks", "extended_ranks")
    )
    assert (len(paper), paper["occlusion"]) == (13, 1)
    assert extended[["mine", "occlusion", "random"]].tolist() == [1, 2, 15]


def test_a_users_metric_is_ranked_but_counts_only_in_the_wider_rankings(tmp_path):
    metrics = {"aopc": INFO["aopc"], "mine": MetricInfo("faithfulness", "high", "")}
    table = synthetic.scores("d", "m", methods=["occlusion", "lime"], metrics=metrics, noise=0)
    table.loc[table["metric"] == "mine", "value"] *= -1
    tables = analyse(Study([synthetic.setting(tmp_path, "d", "m", table=table, metrics=metrics)]), synthetic.OPTIONS)
    paper, extended = (tables[n].query("method == 'lime'").set_index("on")["rank"] for n in ("ranks", "extended_ranks"))
    assert (paper["mine"], paper["faithfulness"], paper["overall"], extended["overall"]) == (1, 2, 2, 1.5)


def test_a_model_at_chance_keeps_its_cells_and_stays_out_of_the_rankings(tmp_path):
    good = synthetic.setting(tmp_path, "d", "a")
    guessing = synthetic.setting(tmp_path, "d", "b", table=synthetic.scores("d", "b", gap=-1), test_score=0.3)
    alone, both = (analyse(Study(folders), synthetic.OPTIONS) for folders in ([good], [good, guessing]))
    assert set(both["cells"]["model"]) == {"a", "b"}
    for name in "ranks", "method_ranks", "extended_ranks", "control", "agreement", "claims":
        pd.testing.assert_frame_equal(alone[name], both[name], obj=name)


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
