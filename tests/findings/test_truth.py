import numpy as np
import pandas as pd
import pytest
import tiny
import torch

from docxeval.analysis.truth import concordance, locate, locate_each, page_rows, resemblance
from docxeval.common.errors import InputError
from docxeval.documents.planted import AMOUNT, FIELDS, KINDS, NONE, generate, plant, twins
from docxeval.engine.explainer import Explainer
from docxeval.engine.network import Network
from docxeval.engine.variants import randomised
from docxeval.estimate.replica import modalities
from docxeval.findings.truth import cause, cause_of
from docxeval.models.build import build
from docxeval.models.checkpoint import Conventions
from docxeval.models.training import fine_tune
from docxeval.settings import presets
from docxeval.stages.plan import Plan


def untrained(name, kind):
    torch.manual_seed(0)
    settings, labels = presets.load("truth").model_settings[name], [*KINDS[kind].labels, NONE]
    return build(settings, "cls", labels, Conventions(window=64), 64, list(generate(kind, "train", 48, 0)))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A BERT that has learnt the planted word."""
    model, recipe = untrained("bert-tiny", "planted_word"), presets.load("truth").training["cls"]
    pages = [list(generate("planted_word", *split, 0)) for split in [("train", 320), ("validation", 16)]]
    fine_tune(
        model, *pages, recipe.model_copy(update={"epochs": 8, "patience": 8}), 0, tmp_path_factory.mktemp("fit") / "p"
    )
    return model


@pytest.mark.parametrize("kind", KINDS)
def test_twins_differ_in_the_cause_alone(kind):
    network = Network(untrained("layoutlmv3-tiny", kind))
    for page in generate(kind, "test", 6, 0):
        own, *others = (
            network.features(network.checkpoint.windows(each)[0])
            for each in [page, *twins(kind, page.id, page.label, 0)]
        )
        expected = cause_of(plant(kind, page.id, page.label, 0), own.groups)
        assert expected.sum() == 1 + (kind == "planted_either") and len(others) == 2
        for other in others:
            differs = own.group_sums(own.atom_sums((own.x - other.x).abs())).numpy() > 0.1
            if kind != "planted_stamp":  # a word's ink follows it, which is why reliance is checked
                differs &= ~own.groups.of("image")
            assert (differs == expected).all()


def test_kinds_know_which_architectures_have_their_modality():
    for kind in KINDS.values():
        for name in tiny.ARCHITECTURES:
            assert kind.is_read_by(name) == (kind.modality in modalities(name))


def test_a_model_that_cannot_see_the_cause_is_not_run():
    plan = Plan({"preset": "truth", "models": ["bert-tiny", "lilt-tiny"]})
    assert [plan.models(name) for name in list(KINDS)[:3]] == [["bert-tiny", "lilt-tiny"], ["lilt-tiny"], []]
    with pytest.raises(InputError, match="None of the models can see the cause in planted_stamp"):
        plan.check()


def test_a_trained_model_relies_on_the_cause_and_an_untrained_one_does_not(trained):
    pages = list(generate("planted_word", "test", 6, 0))
    for model, expected in (trained, True), (untrained("bert-tiny", "planted_word"), False):
        explainer = Explainer(Network(model))
        assert [cause(explainer.game(page), "planted_word")["relied"] for page in pages] == [expected] * 6


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_randomising_changes_a_copy_from_the_head_down(architecture):
    network = Network(tiny.checkpoint(architecture, "cls"))
    before = {name: weights.clone() for name, weights in network.checkpoint.model.named_parameters()}

    def changed(other):
        return {name for name, now in other.checkpoint.model.named_parameters() if not now.equal(before[name])}

    head = {name for name in before if "classifier" in name or "pooler" in name}
    assert changed(randomised(network, "head", 0)) == head
    assert changed(randomised(network, "layers", 0)) == head | {name for name in before if ".layer." in name}
    assert not changed(network)


def test_the_stages_score_methods_against_the_cause(stages, trained):
    run, methods = stages("planted_word", trained), ["feature_ablation", "raw_attention"]
    run.run(methods=methods)
    assert run.run(methods=[*methods, "random"]) == {
        "attribution": 2,
        "curves": 2,
        "checks": 2,
        "sampling noise": 2,
        "randomised": 2,
    }
    pages = run.pages()
    for page in pages:
        (group,) = page.extras["cause"]["groups"]
        assert page.words[page.groups.unit[group]] == page.targets[0].label
    means = pd.DataFrame(row for page in pages for row in page_rows(page)).groupby("method").mean(numeric_only=True)
    assert means.loc["feature_ablation", "hit"] == 1 and means.loc["random", "rank"] > 2
    assert means.loc["raw_attention", "head"] == pytest.approx(1)  # attention lies below the head
    assert means.loc["raw_attention", "layers"] < 0.9 < means.loc["random", "layers"]


@pytest.mark.parametrize(
    ("scores", "groups", "expected"),
    [
        ([3, 1, 2], [0], (1, 1)),
        ([3, 1, 2], [1], (0, 3)),
        ([3, 1, 2], [1, 2], (0, 2)),
        ([0, 0, 0, 0], [2], (0.25, 2.5)),
        ([0, 0, 0], [0, 1], (2 / 3, 4 / 3)),
        ([np.nan, 1, 2], [0], (0, 3)),
    ],
)
def test_ties_count_as_a_random_choice(scores, groups, expected):
    assert locate(np.array(scores, float), groups) == pytest.approx(expected)


def test_both_of_two_causes_must_be_found_and_the_value_is_no_rival():
    assert locate_each(np.array([5.0, 4, 9, 1]), [0, 1], [2]) == (1, 1)
    assert locate_each(np.array([5.0, 0, 9, 1]), [0, 1], [2]) == (0.5, 1.5)


@pytest.mark.parametrize(("kind", "axis"), [("planted_key", 1), ("planted_header", 0)])
def test_the_class_is_the_key_in_the_amounts_row_or_the_header_of_its_column(kind, axis):
    decoyed = 0
    for page in generate(kind, "test", 20, 0):
        amount = page.boxes[page.words.index(AMOUNT)]
        beside = [word for word, box in zip(page.words, page.boxes, strict=True) if abs(box[axis] - amount[axis]) < 90]
        assert [word for word in beside if word in FIELDS] == [page.label] == beside[:1]
        decoyed += len(set(page.words) & set(FIELDS)) > 1
    assert decoyed > 10


def test_resemblance_ignores_sign_and_scale():
    scores = np.array([1.0, -2, 3])
    assert [resemblance(scores, other) for other in (-5 * scores, scores[::-1])] == pytest.approx([1, -1])
    assert np.isnan(resemblance(scores, np.zeros(3)))


def test_concordance_counts_only_pairs_that_the_truth_tells_apart():
    merit = np.array([[2, 3, 1], [0, 0, 1], [5, 5, 5], [0, 2, 1]])
    assert concordance(np.tile([1, 1, 4], (4, 1)), merit).tolist() == [[2, 2], [0, 2], [1, 2], [1, 2]]
