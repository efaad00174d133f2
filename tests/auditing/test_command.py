"""`docxeval audit`: its files, limits, interruptions and comparison of versions."""

import json
import re
from dataclasses import replace

import pandas as pd
import pytest
import ruled
import tiny
import tiny_generative
from make_pdf import write_pdf
from own_dataset import write_dataset
from typer.testing import CliRunner

import docxeval
from docxeval.auditing import trials
from docxeval.backends.function import FunctionBackend
from docxeval.cli import app
from docxeval.common.errors import InputError

CARELESS, TOLERANT = (f"{ruled.__file__}:{name}" for name in ("careless", "tolerant"))


def audit(*arguments):
    return CliRunner().invoke(app, ["audit", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(autouse=True)
def no_ocr(monkeypatch):
    monkeypatch.setattr(trials, "recognise", lambda image, lang: ([], [], []))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    pages = [replace(page, image=page.thumbnail(60)) for page in ruled.pages(24, images=True)]
    return write_dataset(tmp_path_factory.mktemp("data"), pages)


def test_the_file_holds_the_tables_and_a_limit_sets_the_exit_status(data, tmp_path):
    done = audit(CARELESS, data, "--format", "folder", "--out", tmp_path, "--fail-on", "mistakes=10%")
    assert done.exit_code == 3 and "100.0% for pending, over the limit of 10.0%" in done.output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit.json", "index.html"]
    content = json.loads((tmp_path / "audit.json").read_bytes(), parse_constant=pytest.fail)
    stored, fresh = docxeval.Audit.load(tmp_path), docxeval.audit(CARELESS, data, format="folder")
    assert content["format"] == 2 and stored.findings == fresh.findings and 1 <= len(stored.findings) <= 5
    assert all(text in done.output for text in stored.findings)
    for name in "outcomes", "mistakes", "cues", "fragility":
        pd.testing.assert_frame_equal(getattr(stored, name), getattr(fresh, name))
        assert set(getattr(stored, name)) == set(content[name][0])
    assert not stored.failures(["mistakes:approved=0", "mistakes=1", "fragility:none=0%"])
    assert stored.failures("cues=50%") and "could not be measured for typo" in stored.failures("mistakes:typo=1")[0]

    (tmp_path / "audit.json").write_text(json.dumps(content | {"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        docxeval.Audit.load(tmp_path)


@pytest.mark.parametrize(
    ("limit", "message"),
    [("mistakes", "MEASURE=SHARE"), ("errors=1%", "errors"), ("mistakes=10", "percentage"), ("broken=0", "--against")],
)
def test_a_bad_limit_is_refused_before_any_work(tmp_path, limit, message):
    with pytest.raises(InputError, match=message):
        audit("no-such-model", tmp_path, "--out", tmp_path / "audit", "--fail-on", limit)


def test_an_audit_and_an_explanation_never_replace_each_other(tmp_path):
    page = ruled.pages(1)
    docxeval.explain(ruled.exact, page).save(tmp_path / "why")
    docxeval.audit(ruled.exact, page, out=tmp_path / "audit").save(tmp_path / "audit")
    with pytest.raises(InputError, match="left as it is"):
        docxeval.audit(ruled.exact, page, out=tmp_path / "why")
    with pytest.raises(InputError, match="left as it is"):
        docxeval.explain(ruled.exact, page).save(tmp_path / "audit")


@pytest.mark.parametrize("share", [0.02, 0.9])
def test_an_interrupted_audit_goes_on_and_ends_the_same(tmp_path, monkeypatch, share):
    calls, stop, real = [], [None], FunctionBackend.probabilities

    def counted(self, documents):
        calls.append(len(documents))
        if len(calls) == stop[0]:
            raise KeyboardInterrupt
        return real(self, documents)

    monkeypatch.setattr(FunctionBackend, "probabilities", counted)
    whole = docxeval.audit(CARELESS, ruled.pages(24))
    total, stop[0] = len(calls), len(calls) + int(share * len(calls))
    with pytest.raises(KeyboardInterrupt):
        docxeval.audit(CARELESS, ruled.pages(24), out=tmp_path)
    assert docxeval.audit(CARELESS, ruled.pages(24), out=tmp_path).content == whole.content
    assert len(calls) - stop[0] <= (1.05 - share) * total


def test_without_documents_no_word_or_image_of_a_page_is_left(data, tmp_path):
    def coded(documents):
        return [
            {f"class {ruled.CLASSES.index(label)}": p for label, p in own.items()} for own in ruled.careless(documents)
        ]

    pages = [replace(page, label=f"class {ruled.CLASSES.index(page.label)}") for page in ruled.pages(24, images=True)]
    pages = [replace(page, image=page.thumbnail(60)) for page in pages]
    for documents in True, False:
        result = docxeval.audit(coded, pages, against=coded, documents=documents, out=tmp_path)
        text = "".join(path.read_text() for path in tmp_path.iterdir())
        assert bool(re.search("approved|rejected|pending|office|data:image", text, re.I)) == documents
        assert len(result.cues) and len(result.mistakes.dropna(subset="why"))


def test_a_taggers_values_are_left_out_too(tagger, tagged):
    result = docxeval.audit(tagger[1], tagged[0][:20], documents=False)
    words = {word for page in tagged[0][:20] for word in page.words}
    assert not {*re.findall("“(.*?)”", result.to_html() + str(result.content))} & words
    assert {*result.mistakes["predicted"].dropna(), *result.mistakes["truth"].dropna()} == {"(hidden)"}


def test_a_remedy_shows_as_an_improvement_and_its_undoing_as_a_regression(compared):
    assert list(compared.switched["change"]) == ["fixed"] * 12 and compared.against.mistakes.empty
    verdicts = compared.differences.set_index(["label", "what"])["verdict"]
    assert verdicts["all labels", "mistakes"] == verdicts["all labels", "all changes together"] == "lower"
    assert verdicts["all labels", "shifted page"] == "no clear difference"
    assert "fixes 12 mistakes and makes 0 new ones" in compared.findings[0] and "less fragile" in compared.findings[1]
    assert not compared.failures(["broken=0", "mistakes=0"])

    undone = docxeval.audit(ruled.tolerant, ruled.pages(48), against=ruled.careless)
    assert "clearly worse" in undone.findings[0] and "100.0% for pending" in undone.failures("broken=0")[0]


def test_a_model_does_not_differ_from_itself():
    same = docxeval.audit(ruled.careless, ruled.pages(24), against=ruled.careless)
    assert same.switched.empty and (same.differences[["fewer", "more"]] == 0).all(axis=None)


@pytest.mark.parametrize("label", [None, "of another scheme"])
def test_versions_are_compared_without_labels_too(label):
    bare = docxeval.audit(ruled.careless, [replace(page, label=label) for page in ruled.pages(8)], against=ruled.exact)
    assert bare.switched[["change", "before", "after"]].to_numpy().tolist() == [["changed", "approved", "pending"]] * 2


def test_a_file_that_cannot_be_read_is_named_and_the_rest_is_audited(tmp_path):
    write_pdf(tmp_path / "good.pdf", [["it is approved"], ["it is pending"]], size=(200, 120))
    (tmp_path / "bad.pdf").write_text("not a PDF")
    assert audit(CARELESS, tmp_path, "--out", tmp_path / "audit").exit_code == 1
    result = docxeval.Audit.load(tmp_path / "audit")
    assert result.content["pages"]["all"] == 2 and "bad.pdf" in result.errors[0]["file"]
    assert "bad.pdf" in (tmp_path / "audit/index.html").read_text()


@pytest.mark.parametrize("family", ["idefics3", "llama"])
def test_a_generative_model_is_audited_by_its_answers(tmp_path, family):
    model, pages = tiny_generative.saved(family, tmp_path / "model"), tiny.documents("qa", 2)
    data = write_dataset(tmp_path / "data", pages)
    assert audit(model, data, "--format", "folder", "--max-tokens", 2, "--sample", 1, "--out", tmp_path).exit_code == 0
    result = docxeval.Audit.load(tmp_path)
    assert list(result.mistakes["truth"]) == [page.answers[0] for page in pages]
    assert result.mistakes["why"].notna().any() and result.content["model"]["max_tokens"] == 2
    assert ("OCR confusions" in set(result.fragility["change"])) == (family == "llama")
