"""What a page advises, and what it says that it leaves out."""

import html
import re

import pandas as pd
import pytest
import synthetic

from docxeval.analysis.study import Study
from docxeval.analysis.tables import analyse
from docxeval.common import files
from docxeval.metrics.table import INFO
from docxeval.reporting import site

AOPC = {"aopc": INFO["aopc"]}


def scores(methods, model="m"):
    return synthetic.scores("d", model, methods=methods.split(), metrics=AOPC)


def setting(root, methods, model="m", record=None, pages=(), **options):
    folder = synthetic.setting(root, "d", model, table=scores(methods, model), pages=pages, metrics=AOPC, **options)
    files.write_json(folder / "setting.json", files.read_json(folder / "setting.json") | (record or {}))
    return folder


def sections(root, *folders):
    """Each section's text."""
    study = Study(folders)
    assert not site.write_page(study, analyse(study, synthetic.OPTIONS), root / "report", whole=False)
    found = re.findall(r'<section id="(\w+)">(.*?)</section>', (root / "report/index.html").read_text(), re.DOTALL)
    return {name: " ".join(html.unescape(re.sub("<[^>]*>", "", text)).split()) for name, text in found}


def test_the_headline_names_the_methods_that_beat_every_control(tmp_path):
    text = sections(tmp_path, setting(tmp_path, "occlusion lime own_word saliency nearest_words random"))["answer"]
    assert "Occlusion is the most faithful method here." in text
    assert "beat all of the controls, Random, Own word and Nearest words: Occlusion and LIME." in text
    assert "Not shown to beat the controlsSaliency." in text


def test_a_ranking_that_a_control_wins_is_no_advice_and_context_may_give_some(tmp_path):
    context = {"context": scores("lime occlusion random own_word")}
    found = sections(tmp_path, setting(tmp_path, "own_word occlusion lime random", further=context))
    assert "no advice: no method ranks ahead of Own word" in found["answer"]
    assert "most faithful" not in found["answer"].lower() and "tenth of the cost" not in found["answer"]
    assert "LIME leads and beats every control" in found["answer"]
    assert "no advice" in found["ranks"] and "no advice" in found["metrics"] and "no advice" not in found["context"]


def test_a_control_that_some_tasks_lack_still_withholds_advice(tmp_path):
    entities = setting(tmp_path, "own_word occlusion lime random")
    reason = {"skipped": {"own_word": "it needs words"}}
    found = sections(tmp_path, entities, setting(tmp_path, "occlusion lime random", "c", reason, task="cls"))
    assert "no advice" in found["answer"]
    assert "Left out: d / c, where Own word was skipped (it needs words)." in found["ranks"]


def test_nothing_is_ranked_where_no_model_beats_chance(tmp_path):
    found = sections(tmp_path, setting(tmp_path, "occlusion lime random", test_score=0.1))
    assert "No model here is better than chance" in found["answer"]
    assert "scores" in found and not {"ranks", "metrics"} & found.keys()


def test_a_method_that_one_run_lacks_is_named_as_left_out(tmp_path):
    folders = [
        setting(tmp_path, "saliency occlusion lime", "a"),
        *(setting(tmp_path, "occlusion lime", m) for m in "bc"),
    ]
    found = sections(tmp_path, *folders)
    for name in "answer", "ranks":
        assert "Left out: Saliency, which was not scored in d / b and d / c." in found[name]


@pytest.mark.parametrize(("short", "shown"), [("MM", "MM"), ("OCC", "mine")])
def test_a_users_method_is_in_the_diagrams_and_tests_under_its_title(tmp_path, short, shown):
    record = {"methods": {"mine": {"title": "My <method>", "family": "paper", "short": short}}}
    pages = [synthetic.page(methods=["mine", "occlusion"], targets=[[0]])]
    found = sections(
        tmp_path, *(setting(tmp_path, "mine occlusion random", m, record, pages * (m == "a")) for m in "abcdef")
    )
    figures = tmp_path / "report/_files/figures"
    assert f">{shown}<" in (figures / "critical-difference-aopc-all.svg").read_text()
    assert ">paper<" in (figures / "cost.svg").read_text()
    assert ("My <method> is the most faithful" in found["answer"]) == (short == "MM")
    tests = pd.read_csv(tmp_path / "report/_files/tables/tests-all.csv")
    assert tests[["method", "other", "differ"]].to_numpy().tolist() == [["occlusion", "mine", True]]


def test_the_page_says_under_which_protocol_claims_are_judged(tmp_path):
    old = setting(tmp_path, "occlusion lime", "old")
    new = setting(tmp_path, "occlusion lime", "new", further={"authors": scores("lime occlusion")})
    both, mixed = sections(tmp_path, new), sections(tmp_path, old, new)
    assert "judged under the authors protocol" in both["claims"]
    assert re.search("LIME fits standardised outputs ?The most faithful method ?LIME", both["departures"])
    assert "judged under corrected alone" in mixed["claims"] and "protocol: d / old." in mixed["claims"]
    assert "departures" not in mixed


@pytest.mark.parametrize("seeds", [[], [1, 2]])
def test_intervals_are_said_to_cover_seeds_only_where_there_are_several(tmp_path, seeds):
    text = sections(tmp_path, setting(tmp_path, "occlusion lime", record={"values": {"seeds": seeds}}))["answer"]
    assert ("documents and seeds" in text, "or training seeds" in text) == (bool(seeds), not seeds)


def test_tables_by_label_count_each_labels_targets(tmp_path):
    page = synthetic.page(methods=["occlusion"], targets=[[word] for word in range(7)])
    text = sections(tmp_path, setting(tmp_path, "occlusion", pages=[page]))["reliance"]
    assert re.findall(r"KIND(\d) ?(\d)", text) == [("0", "3"), ("1", "2"), ("2", "2")] * 3
