"""Each method by two routes: the peer's multi-target explainer, and plain Captum."""

import math
from dataclasses import dataclass
from typing import Any

from captum import attr
from torch import Tensor
from torchxai import explainers

from benchmarks.peer.their_model import Page
from benchmarks.peer.work import Cuts

Inputs = tuple[Tensor, ...]

CLASSES = {
    "saliency": (explainers.SaliencyExplainer, attr.Saliency),
    "input_x_gradient": (explainers.InputXGradientExplainer, attr.InputXGradient),
    "guided_backprop": (explainers.GuidedBackpropExplainer, attr.GuidedBackprop),
    "integrated_gradients": (explainers.IntegratedGradientsExplainer, attr.IntegratedGradients),
    "gradient_shap": (explainers.GradientShapExplainer, attr.GradientShap),
    "deeplift": (explainers.DeepLiftExplainer, attr.DeepLift),
    "deep_shap": (explainers.DeepLiftShapExplainer, attr.DeepLiftShap),
    "feature_ablation": (explainers.FeatureAblationExplainer, attr.FeatureAblation),
    "occlusion": (explainers.OcclusionExplainer, attr.Occlusion),
    "lime": (explainers.LimeExplainer, attr.Lime),
    "kernel_shap": (explainers.KernelShapExplainer, attr.KernelShap),
}
GROUPED = ("feature_ablation", "lime", "kernel_shap")
PERTURBING = (*GROUPED, "occlusion")
AT_ONCE = ("feature_ablation", "occlusion")  # Captum gives every output's map from the same passes


@dataclass(frozen=True)
class Batches:
    forward: int  # inputs per pass
    backward: int  # inputs per pass with gradients
    targets: int  # targets per backward pass


def _arguments(page: Page, method: str, cuts: Cuts) -> dict[str, Any]:
    if method in ("saliency", "input_x_gradient", "guided_backprop"):
        return {}
    arguments: dict[str, Any] = {"baselines": page.references if method == "deep_shap" else page.baselines}
    if method in GROUPED:
        arguments["feature_mask"] = page.groups
    if method == "occlusion":
        tokens, pixels = min(cuts.occlusion_tokens, len(page.free)), cuts.occlusion_pixels
        windows = tuple((3, pixels, pixels) if part.dim() == 4 else (tokens, part.shape[2]) for part in page.inputs)
        strides = tuple((3, pixels // 2, pixels // 2) if len(w) == 3 else (tokens // 2, w[1]) for w in windows)
        arguments |= {"sliding_window_shapes": windows, "strides": strides}
    return arguments


def _samples(method: str, cuts: Cuts) -> dict[str, int]:
    if method == "integrated_gradients":
        return {"n_steps": cuts.samples}
    return {"n_samples": cuts.samples} if method in ("gradient_shap", "lime", "kernel_shap") else {}


def by_torchxai(
    page: Page, method: str, inputs: Inputs, cuts: Cuts, batches: Batches, spread: bool = False
) -> list[Inputs]:
    """With `spread`, a group's score is shared out among its values, and not written on each."""
    options: dict[str, Any] = {"internal_batch_size": batches.forward}
    if method not in PERTURBING:
        doubled = method == "deep_shap"  # each input goes with its reference
        options = {"internal_batch_size": max(1, batches.backward // (1 + doubled)), "grad_batch_size": batches.targets}
    if method in GROUPED:
        options["weight_attributions"] = spread
    explainer = CLASSES[method][0](page, multi_target=True, **options, **_samples(method, cuts))
    return explainer.explain(inputs=inputs, target=page.targets, **_arguments(page, method, cuts))


def by_captum(
    page: Page, method: str, inputs: Inputs, cuts: Cuts, batches: Batches, targets: int | None = None
) -> list[Inputs]:
    """The maps of all targets, or of the first few."""
    arguments = _arguments(page, method, cuts) | _samples(method, cuts)
    if method in PERTURBING:
        arguments["perturbations_per_eval"] = batches.forward
    elif method == "integrated_gradients":
        arguments["internal_batch_size"] = batches.backward
    explain, wanted = CLASSES[method][1](page).attribute, range(targets or len(page.targets))
    if method not in AT_ONCE:
        return [explain(inputs, target=k, **arguments) for k in wanted]
    maps = explain(inputs, **arguments)
    if method == "occlusion":  # the paper shares a window's drop out among its values
        maps = [part / math.prod(size) for part, size in zip(maps, arguments["sliding_window_shapes"], strict=True)]
    return [tuple(part[k : k + 1] for part in maps) for k in wanted]


ROUTES = {"torchxai": by_torchxai, "captum": by_captum}
