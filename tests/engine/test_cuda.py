"""What only a real GPU can show: CUDA's kernels, compiler, memory and streams, against the CPU in float32."""

import pytest
import tiny
import torch

from docxeval.backends import compiling, rules
from docxeval.backends.fused import encoder
from docxeval.methods import attribute
from docxeval.probes import curves
from docxeval.settings.plugins import MethodSpec

pytestmark = pytest.mark.gpu

SETTINGS = [("bert", "cls"), ("roberta", "qa"), ("lilt", "ser"), ("layoutlmv3", "ser")]
FEW = {"integrated_gradients": {"steps": 6}, "gradient_shap": {"samples": 6}}


def games(architecture, task, precision, **options):
    """With 64-wide heads, as published, so that the same attention kernels run."""
    sizes = {"hidden_size": 192, "num_attention_heads": 3}
    for device, each in ("cpu", "float32"), ("cuda", precision):
        model = tiny.checkpoint(architecture, task, **sizes)
        for layer in model.model.base_model.encoder.layer.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.weight.data /= 2
        yield tiny.explainer(model, None, device, precision=each, **options).game(tiny.documents(task)[0])


def error(ours, truth):
    return float((torch.as_tensor(ours) - torch.as_tensor(truth)).norm() / torch.as_tensor(truth).norm())


def run(game, name):
    return attribute(game, MethodSpec(use=name, options=FEW.get(name, {})))


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 2e-3), ("auto", 5e-2)])
@pytest.mark.parametrize("setting", SETTINGS)
def test_every_method_and_curve_equals_the_cpus(setting, precision, tolerance):
    cpu, gpu = games(*setting, precision)
    for name in tiny.methods_for(cpu):
        ours, truth = run(gpu, name), run(cpu, name)
        assert error(ours.sums, truth.sums) < tolerance, name
        assert error(ours.projections, truth.projections) < tolerance, name
    scores = run(cpu, "saliency").sums.numpy()
    assert error(*(curves.ordered(game, scores, 8)["descending"] for game in (gpu, cpu))) < tolerance


def test_split_products_keep_a_change_that_float16_loses():
    cpu, gpu = games("bert", "ser", "auto")
    step = 1e-3 * (cpu.baseline - cpu.x)
    truth, point = cpu.drop_at((cpu.x + step)[None]), (gpu.x + step.cuda())[None]
    assert error(gpu.drop_at(point), truth) < 0.05 < error(gpu.drop_at(point, fast=True), truth)


@pytest.mark.parametrize("compiler_works", [True, False])
def test_compiled_steps_agree_and_fall_back(compiler_works, monkeypatch):
    monkeypatch.setattr(compiling, "LARGE", 5_000)
    monkeypatch.setattr(compiling, "WARM_UP", 0)
    steps = [(encoder, "_add_norm"), (encoder, "_split"), (rules, "_chord")]
    for module, name in steps:
        monkeypatch.setattr(module, name, compiling.Compiled(getattr(module, name).function))
    if not compiler_works:
        monkeypatch.setattr(torch, "compile", lambda *_, **__: 1 / 0)
    cpu, gpu = games("layoutlmv3", "ser", "auto")
    for name in "integrated_gradients", "occlusion", "deep_shap":
        assert error(run(gpu, name).sums, run(cpu, name).sums) < 5e-2
    for step in (getattr(*step) for step in steps):
        assert step.calls and step.failed != compiler_works


def test_the_batch_shrinks_until_it_fits():
    cpu, gpu = games("bert", "ser", "auto", batch_tokens=10**9)
    options = MethodSpec(use="kernel_shap", options={"samples": 8000})
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e9 / torch.cuda.get_device_properties(0).total_memory)
    try:
        ours = attribute(gpu, options)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert gpu.network.batch_tokens < 10**6
    assert error(ours.sums.sum(1), cpu.total) < 1e-2


@pytest.mark.parametrize("architecture", ["layoutlmv3", "bert"])
def test_no_batch_waits_for_the_device(architecture):
    _, gpu = games(architecture, "ser", "auto", batch_tokens=256)
    keep, odds = torch.ones(gpu.n_groups, gpu.n_groups, dtype=torch.bool).triu(), gpu.odds
    gpu.drop(keep, fast=True)

    def strict(*arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            return odds(*arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    gpu.odds = strict
    assert gpu.drop(keep, fast=True).any()
