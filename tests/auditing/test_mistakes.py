from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import ruled
import tiny

import docxeval
from docxeval.auditing.judging import judge
from docxeval.auditing.predictions import Prediction
from docxeval.documents.document import Document
from docxeval.models.tasks import entities


def page(tags):
    return Document("page", [f"w{i}" for i in range(len(tags))], [(0, 0, 1, 1)] * len(tags), tags=list(tags))


def judged(true, said):
    document = page(true)
    predictions = [Prediction.on(document, name, range(a, b + 1)) for name, a, b in entities(said)]
    return judge(document, "ser", ["X", "Y"], predictions)


@pytest.mark.parametrize(
    ("true", "said", "expected"),
    [
        ("B-X I-X O", "B-X I-X O", ["right X"]),
        ("B-x I-x O", "B-X I-X O", ["right X"]),
        ("B-X I-X O", "B-X O O", ["wrong X"]),
        ("B-X O O", "O O B-X", ["wrong X"]),
        ("B-X B-X O", "O B-X B-X", ["right X", "missed X", "spurious X"]),
        ("B-X I-X O", "B-X B-X O", ["wrong X", "spurious X"]),
        ("B-X O O", "B-Y O O", ["missed X", "spurious Y"]),
    ],
)
def test_fields_are_paired_with_their_truths(true, said, expected):
    assert [f"{each.kind} {each.label}" for each in judged(true.split(), said.split())] == expected


def test_every_truth_and_every_prediction_is_counted_once():
    rng = np.random.default_rng(0)
    for true, said in rng.choice(["O", "B-X", "I-X", "B-Y", "I-Y"], (200, 2, 8)).tolist():
        kinds, truths, predictions = Counter(each.kind for each in judged(true, said)), entities(true), entities(said)
        assert kinds["right"] == len({*truths} & {*predictions})
        assert kinds["right"] + kinds["wrong"] + kinds["missed"] == len(truths)
        assert kinds["right"] + kinds["wrong"] + kinds["spurious"] == len(predictions)


def test_mistakes_are_counted_on_all_pages_and_grouped_by_their_cause():
    pages = ruled.pages(80)
    result = docxeval.audit(ruled.careless, pages, sample=8)
    mistakes = result.mistakes
    assert list(mistakes["file"]) == [each.id for each in pages if each.label == "pending"]
    assert {*zip(mistakes["truth"], mistakes["predicted"], mistakes["kind"], strict=True)} == {
        ("pending", "approved", "wrong")
    }
    explained = mistakes.dropna(subset="why")
    assert 8 <= len(explained) < 20 and set(explained["cause"]) == {"drawn by “pending”"}
    assert explained["why"].str.contains("“pending”").all() and explained["why_not"].notna().all()
    assert result.outcomes.set_index("label")["share"].to_dict() == dict.fromkeys(ruled.CLASSES, 0) | {"pending": 1}
    assert "20 of 20 pages" in result.findings[0] and any("a sample of" in note for note in result.content["notes"])


def test_the_sample_depends_on_the_seed_and_not_on_names_or_order():
    def explained(pages, seed):
        mistakes = docxeval.audit(ruled.careless, pages, sample=3, seed=seed).mistakes.dropna(subset="why")
        return {name.removeprefix("renamed ") for name in mistakes["file"]}

    pages = ruled.pages(60)
    renamed = [replace(each, id=f"renamed {each.id}") for each in reversed(pages)]
    assert explained(pages, 1) == explained(renamed, 1) != explained(pages, 2)


def test_labels_of_another_scheme_are_not_taken_for_mistakes_and_a_model_never_sees_labels():
    def peeking(documents):
        assert not any(each.label or each.tags for each in documents)
        return ruled.exact(documents)

    result = docxeval.audit(peeking, [replace(each, label="letter") for each in ruled.pages(4)])
    assert result.mistakes.empty and result.outcomes.empty and "share no name" in result.content["notes"][0]
    assert "could not be measured" in result.failures("mistakes=50%")[0]


@pytest.mark.parametrize(("architecture", "task"), [("bert", "qa"), ("layoutlmv3", "ser"), ("vit", "cls")])
def test_any_checkpoint_is_audited_and_its_counts_are_its_tasks(tmp_path, architecture, task):
    model, pages = tiny.checkpoint(architecture, task, window=24), tiny.documents(task, 2)
    model.save(tmp_path)
    result = docxeval.audit(tmp_path, pages, sample=1)
    said = [model.task.predict(own := model.windows(each), model.logits(own)) for each in pages]
    if task == "ser":
        right = sum(len({*entities(tags)} & {*entities(each.tags)}) for tags, each in zip(said, pages, strict=True))
    else:
        right = sum(text in (each.answers or [each.label]) for text, each in zip(said, pages, strict=True))
    assert result.outcomes["right"].sum() == right and len(result.mistakes) == result.outcomes["count"].sum() > 0
    assert ("OCR confusions" in set(result.fragility["change"])) == (architecture != "vit")
    assert "Where is it wrong?" in result.to_html()


def test_of_fields_that_overlap_the_words_in_dispute_are_explained():
    def disputed(true, said):
        return [each and each.words for each in judged(true.split(), said.split())[0].disputed]

    assert disputed("B-X I-X I-X", "O B-X O") == [(1,), (0, 2)]
    assert disputed("B-X O O", "B-X I-X I-X") == [(1, 2), None]
    assert disputed("B-X O O", "O O B-X") == [(2,), (0,)]
