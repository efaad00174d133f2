import re
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
import yaml

from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW
from docxeval.documents.prepared import Prepared

PAGES = "".join((WORKFLOW / "docs" / name).read_text() for name in ("tutorials/benchmark.md", "extending.md"))
METHOD, METRIC = re.findall(r"```python\n(.*?)```", PAGES, re.DOTALL)
TUTORIAL, CAPTUM, TWICE, SCORED = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGES, re.DOTALL))
OWN = {"methods": ["occlusion", "lime", "alone"], "method_settings": TUTORIAL["method_settings"]}
ONE_METHOD = {"attribution": 2, "curves": 2, "checks": 2, "sampling noise": 2}  # on two pages


def test_the_method_in_the_docs_is_short_runs_and_recomputes_nothing_else(stages):
    assert len(METHOD.splitlines()) < 20
    run = stages()
    run.run(methods=OWN["methods"][:-1])
    Path("alone.py").write_text(METHOD)
    assert run.run(**OWN) == ONE_METHOD
    assert run.scores().query("method == 'alone'")["value"].notna().sum() == 8

    game = tiny.explainer(tiny.checkpoint("lilt"), None).game(Prepared(run.setting.data).split("test")[0])
    page, keep = run.pages()[0], torch.arange(game.n_groups)[None] == 5
    expected = (game.value(keep) - game.value(keep & False))[0, [target.words[0] for target in page.targets]]
    assert page.sums["alone"][:, 5] == pytest.approx(expected.numpy(), abs=1e-5)

    Path("alone.py").write_text(METHOD + "# a remark\n")
    assert run.run(**OWN) == {}
    Path("alone.py").write_text(METHOD.replace("(game.total", "(2 * game.total"))
    assert run.run(**OWN) == ONE_METHOD


def test_the_metric_in_the_docs_is_short_runs_and_needs_no_model(stages):
    assert len(METRIC.splitlines()) < 20
    run, methods = stages(), ["feature_ablation", "random"]
    run.run(methods=methods)
    Path("top_drop.py").write_text(METRIC)
    assert run.run(methods=methods, **SCORED) == {}
    expected = [
        page.sums["feature_ablation"][k, scores.argmax()]
        for page in run.pages()
        for k, scores in enumerate(page.groups.weighted(page.sums["random"]))
    ]
    assert list(run.scores().query("metric == 'top_drop' and method == 'random'")["value"]) == expected


def test_a_method_listed_twice_runs_with_each_rows_options(stages):
    run = stages()
    run.run(**TWICE)
    sums = run.pages()[0].sums
    assert not np.allclose(sums["occlusion"], sums["narrow_occlusion"])
    assert (sums["signed_saliency"] < 0).any() and (sums["saliency"] >= 0).all()
    assert run.run(methods=["renamed"], method_settings={"renamed": {"use": "occlusion", "tokens": "2"}}) == {}


def test_the_captum_method_in_the_docs_adds_up(stages):
    run = stages()
    run.run(**CAPTUM)
    for page in run.pages():
        totals = [target.probability - target.baseline_probability for target in page.targets]
        assert page.sums["shapley_sampling"].sum(1) == pytest.approx(totals, abs=1e-4)


@pytest.mark.parametrize(
    ("theirs", "options", "ours"),
    [
        ("FeatureAblation", {}, "feature_ablation"),
        ("InputXGradient", {}, "input_x_gradient"),
        ("Saliency", {"abs": "False"}, "signed_saliency"),  # nested --config values arrive as text
        ("IntegratedGradients", {"n_steps": "16"}, "integrated_gradients"),
    ],
)
def test_captum_methods_equal_their_built_in_twins(stages, theirs, options, ours):
    run = stages()
    table = {"theirs": {"use": f"captum.attr.{theirs}"} | options}
    run.run(methods=["theirs", ours], method_settings=table, metrics=["infid", "max_sens"])
    for page in run.pages():
        assert page.sums["theirs"] == pytest.approx(page.sums[ours], rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"use": "missing.py:f"}, "Cannot read the Python file"),
        ({"use": "own.py:g"}, "defines no function g"),
        ({"use": "own.py:f", "sclae": 2}, "Did you mean scale"),
        ({"use": "own.py:f"}, "must return an Attribution"),
        *(
            ({"use": f"captum.attr.{name}"}, "does not fit")
            for name in ("DeepLift", "Attribution", "FeaturePermutation")
        ),
        ({"use": "captum.attr.Saliency", "steps": 2}, "Unknown option of captum.attr.Saliency"),
    ],
)
def test_a_faulty_method_is_refused_with_a_reason(stages, row, message):
    run = stages()
    Path("own.py").write_text("def f(game, scale=1):\n    return game.total\n")
    with pytest.raises(InputError, match=message):
        run.run(methods=["own"], method_settings={"own": row})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("top_drop", "aopc", "name is taken"), ("[np.arange(len(top)), top]", "", "one value per target")],
)
def test_a_faulty_metric_is_refused_with_a_reason(stages, old, new, message):
    run = stages()
    Path("top_drop.py").write_text(METRIC.replace(old, new))
    with pytest.raises(InputError, match=message):
        run.run(methods=["random"], **SCORED)


def test_a_finding_computes_only_itself(stages):
    run = stages()
    run.run(methods=["random"], findings=["interactions"])
    both = {"methods": ["random"], "findings": ["interactions", "counterfactuals"]}
    assert run.run(**both) == {"counterfactuals": 2}
    assert run.run(**both, finding_settings={"interactions": {"words": 1}}) == {"interactions": 2}
    extras = run.pages()[0].extras
    assert [len(target["words"]) for target in extras["interactions"]["targets"]] == [1, 1]
    assert len(extras["counterfactuals"]["targets"]) == 2
