"""Every method, listed Captum class, probe and finding gives on a GPU what it gives on the CPU.

The `gpu` fixture runs each test on a simulated GPU, and on a real one where there is one.
"""

import re
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch

from docxeval.documents.planted import KINDS, plant
from docxeval.evaluation.authors import score_as_authors
from docxeval.evaluation.context import score_context
from docxeval.evaluation.recorder import Recorder
from docxeval.findings import FINDINGS
from docxeval.methods import attribute, captum
from docxeval.metrics.registry import resolve_metrics
from docxeval.metrics.table import INFO
from docxeval.settings import presets
from docxeval.settings.plugins import MethodSpec, resolve_method

SETTINGS = presets.load(
    "quick",
    {
        "probes": {"curve_steps": 4, "chunks": 6, "subsets": 4, "sensitivity_draws": 1},
        "finding_settings": {"counterfactuals": {"passes": 4}},
    },
)
MANUAL = (Path(__file__).parents[2] / "docs/extending.md").read_text()
CAPTUM_CLASSES = re.findall(r"`(\w+)`", re.search(r"^\| fit \|.*", MANUAL, re.MULTILINE)[0])
FEW = {"IntegratedGradients": {"n_steps": 3}, "Lime": {"n_samples": 20}, "ShapleyValueSampling": {"n_samples": 1}}
# Each architecture and each task once. LayoutLMv3 has every modality, and an attention bias.
MODELS = [("layoutlmv3", "ser"), ("lilt", "cls"), ("roberta", "qa")]
OTHER_MODELS = [(name, "ser") for name in tiny.ARCHITECTURES if name not in dict(MODELS)]


def game_on(device, architecture, task, document=None, precision="float32", targets=2, window=32):
    explainer = tiny.explainer(tiny.checkpoint(architecture, task, window), targets, device, precision=precision)
    game = explainer.game(document or tiny.documents(task)[0])
    assert game.x.device.type == device
    return game


def assert_near(ours, truth, name, tolerance=5e-3):
    assert np.linalg.norm(ours - truth) <= tolerance * np.linalg.norm(truth), name


def assert_same_attribution(games, spec):
    ours, truth = (attribute(game, spec) for game in games)
    assert_near(ours.sums.numpy(), truth.sums.numpy(), spec.use)
    assert_near(ours.projections.numpy(), truth.projections.numpy(), spec.use)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there, here: there + here,
        lambda there, here: torch.stack([there, here]),
        lambda there, here: torch.stack([there[0], here[0]]),
        lambda there, here: there[1:].exp() @ here[1:],
        lambda there, here: here[there.long()],
        lambda there, here: here.sum().add_(there.sum()),
        lambda there, here: there.index_add(0, torch.tensor([0, 1, 2]), there),
        lambda there, here: there.__setitem__(torch.tensor([0, 1]), here[:2]),
        lambda there, here: there.numpy(),
        lambda there, here: np.asarray(there),
        lambda there, here: there.normal_(generator=torch.Generator()),
        lambda there, here: torch.nn.Linear(3, 3)(there),
        lambda there, here: torch.nn.Linear(3, 3).cuda()(here),
    ],
)
def test_the_device_refuses_each_kind_of_mistake(gpu, mistake):
    with pytest.raises((RuntimeError, TypeError), match=r"device|cuda"):
        mistake(torch.ones(3, device=gpu), torch.ones(3))


@pytest.mark.parametrize("model", MODELS, ids="-".join)
def test_every_method(gpu, model):
    games = [game_on(device, *model) for device in (gpu, "cpu")]
    for name in tiny.methods_for(games[0]):
        assert_same_attribution(games, resolve_method(name, SETTINGS.method_settings))


@pytest.mark.parametrize("model", OTHER_MODELS, ids="-".join)
def test_every_other_architecture(gpu, model):
    assert_same_attribution([game_on(device, *model) for device in (gpu, "cpu")], MethodSpec(use="deeplift"))


@pytest.mark.parametrize("name", CAPTUM_CLASSES)
def test_every_listed_captum_class(gpu, name):
    games = [game_on(device, *MODELS[0], targets=1) for device in (gpu, "cpu")]
    assert_same_attribution(games, MethodSpec(use=f"captum.attr.{name}", options=FEW.get(name, {})))


def test_captums_occlusion_still_needs_the_default_device(gpu, monkeypatch):
    """Once this fails for every supported Captum, `_default_device` can go."""
    monkeypatch.setattr(captum, "_default_device", lambda *_: nullcontext())
    with pytest.raises(RuntimeError, match="Expected all tensors to be on the same device"):
        attribute(game_on(gpu, *MODELS[0]), MethodSpec(use="captum.attr.Occlusion"))


@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_every_probe_and_finding(gpu, precision):
    """The metrics ask for every probe."""
    ours, truth = (
        Recorder(game_on(device, *MODELS[0], precision=each).replace, (8, 0.1))
        for device, each in ((gpu, precision), ("cpu", "float32"))
    )
    for recorder in ours, truth:
        recorder.score(MethodSpec(use="occlusion"), resolve_metrics(INFO), SETTINGS.probes, SETTINGS.scoring)
        for name in FINDINGS:
            assert recorder.finding(name, getattr(SETTINGS.finding_settings, name).model_dump())["targets"]
    assert ours.records.keys() == truth.records.keys()
    for key, entry in truth.records.items():
        for name, array in entry.items():
            if array.dtype.kind == "f":
                assert_near(ours.records[key][name], array, (key, name), 5e-3 if precision == "float32" else 0.1)


@pytest.mark.parametrize("kind", KINDS)
def test_ground_truth(gpu, kind):
    page = plant(kind, "page", KINDS[kind].labels[0], 0).document
    ours, truth = (Recorder(game_on(device, "layoutlmv3", "cls", page).replace, (8, 0.1)) for device in (gpu, "cpu"))
    for recorder in ours, truth:
        recorder.ground_truth({"saliency": MethodSpec(use="saliency")}, kind)
    (key,) = (key for key in truth.records if key.startswith("cause"))
    np.testing.assert_equal(ours.records[key], truth.records[key])


def test_copies_of_a_point_share_out_many_targets(gpu):
    """17 targets leave the second of two copies one short."""
    games = [game_on(device, "bert", "ser", targets=17, window=64) for device in (gpu, "cpu")]
    assert games[0].n_targets == 17
    for name in "saliency", "deep_shap":
        assert_same_attribution(games, MethodSpec(use=name))


@pytest.mark.parametrize("architecture", ["lilt", "layoutlmv3"])
def test_the_authors_protocol_and_the_context(gpu, architecture):
    ours, truth = (Recorder(game_on(device, architecture, "ser").replace, (8, 0.1)) for device in (gpu, "cpu"))
    given = resolve_metrics(["aopc", "infid", "mon", "avg_sens"]), SETTINGS.probes, SETTINGS.scoring
    for name in "deep_shap", "raw_attention", "kernel_shap":
        spec = MethodSpec(use=name, options=FEW.get(name, {}))
        for score in score_as_authors, partial(score_context, steps=2):
            found, expected = (score(recorder, spec, *given) for recorder in (ours, truth))
            for metric in found.keys() & {"infid", "avg_sens"}:
                assert found[metric] == pytest.approx(expected[metric], rel=0.02)
