"""The peer's methods and metrics with the options of the paper's authors, fed with our random draws."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torchxai import metrics
from torchxai.metrics.complexity.complexity_entropy import complexity_entropy_feature_grouped
from torchxai.metrics.complexity.complexity_sundararajan import complexity_sundararajan_feature_grouped
from torchxai.metrics.complexity.sparseness import sparseness_feature_grouped

from benchmarks.peer.their_methods import Batches, Inputs, by_torchxai
from benchmarks.peer.their_metrics import Rerun
from benchmarks.peer.their_model import Page
from benchmarks.peer.work import Cuts

# The peer's occlusion scales by the first window of each batch, so all windows go into one.
BATCHES = Batches(forward=1000, backward=1000, targets=1)
ROUNDING = 1e-5  # of the largest score
SOURCES = "torchxai.explainers._perturbation."


def _permutations(orders: Tensor) -> Any:
    turns = cycle(orders)
    return patch("torch.randperm", lambda *_, **__: next(turns))


def _ties(orders: Tensor) -> Any:
    """Let each sort return the next of our orders, provided that it sorts the peer's own scores but for rounding."""
    turns, argsort = iter(orders), torch.argsort

    def sort(scores: Tensor, descending: bool = False) -> Tensor:
        order = next(turns)
        rising = scores[order] * (-1 if descending else 1)
        fits = (rising.cummax(0).values - rising).max() <= ROUNDING * scores.abs().max()
        return order if fits else argsort(scores, descending=descending)

    return patch("torch.argsort", sort)


@dataclass
class OnSharedDraws:
    page: Page
    cuts: Cuts
    options: dict[str, Any]
    draws: dict[str, Any]

    def _explain(self, method: str, inputs: Inputs, samples: Tensor | None) -> list[Inputs]:
        cuts = self.cuts
        with ExitStack() as stack:
            if method == "gradient_shap":
                stack.enter_context(patch("numpy.random.uniform", lambda *_: samples.numpy()))
            elif method == "lime":
                masks = iter(samples.long()[:, None])
                stack.enter_context(patch(SOURCES + "_lime.frozen_features_perturb_func", lambda *_, **__: next(masks)))
            elif method == "kernel_shap":  # it counts the full and the empty coalition among its samples
                ends = torch.tensor([[1], [0]]).expand(-1, samples.shape[1])

                def coalitions(*_: Any, **__: Any) -> Iterator[Tensor]:
                    yield from torch.cat([ends, samples.long()])[:, None]

                stack.enter_context(
                    patch(SOURCES + "_kernel_shap.kernel_shap_frozen_features_perturb_generator", coalitions)
                )
                cuts = replace(cuts, samples=cuts.samples + 2)
            maps = by_torchxai(self.page, method, inputs, cuts, BATCHES, spread=True)
        return [tuple(part.detach() for part in each) for each in maps]

    def _ordered(self, given: dict[str, Any]) -> dict[str, list[Tensor]]:
        steps, orders = self.cuts.curve_steps, self.draws["orders"]
        down = self.draws["descending"]
        with _permutations(orders), _ties(torch.stack([down, down.flip(1)], 1).flatten(0, 1)):
            curves = metrics.aopc(**given, total_feature_bins=steps, n_random_perms=len(orders), return_dict=True)
        areas = {name: [each[0, ..., -1].mean() for each in own] for name, own in curves.items()}  # of running means
        stepped = given | {"percentage_feature_removal_per_step": 2 / steps}
        with _ties(down.flip(1)):
            mon = metrics.monotonicity(**stepped)
        with _ties(self.draws["by magnitude"].flip(1)):
            threshold = self.options["effect_threshold"]
            eff_comp = metrics.effective_complexity(
                **stepped, n_perturbations_per_feature=1, zero_variance_threshold=threshold, return_ratio=True
            )
        return {
            "aopc": [down - random for down, random in zip(areas["desc"], areas["rand"], strict=True)],
            "abpc": [down - up for down, up in zip(areas["desc"], areas["asc"], strict=True)],
            "suf": areas["baselines_perturbed_desc"],
            "mon": mon,
            "eff_comp": eff_comp,
        }

    def _unordered(self, given: dict[str, Any]) -> dict[str, list[Tensor]]:
        count, scores = self.cuts.subsets, {}
        for level, orders in self.draws["subsets"].items():
            with _permutations(orders):
                scores[f"faith_corr_{level}"] = metrics.faithfulness_corr(
                    **given, n_perturb_samples=count, percent_features_perturbed=level / 100
                )
                scores[f"sens_n_{level}"] = metrics.sensitivity_n(
                    level / 100, **given, n_perturb_samples=count, normalize=True
                )
        scores["mon_corr"], scores["non_sens"] = metrics.monotonicity_corr_and_non_sens(
            **given,
            n_perturbations_per_feature=1,
            percentage_feature_removal_per_step=1 / count,
            zero_attribution_threshold=self.options["zero_share"],
            zero_variance_threshold=0.01,
        )
        noise = self.draws["infidelity"]
        moved = noise, tuple(part - own for part, own in zip(self.page.inputs, noise, strict=True))
        maps = {name: given[name] for name in ("attributions", "multi_target", "feature_mask")}
        return scores | {
            "infid": metrics.infidelity(**given, perturb_func=lambda inputs: moved, n_perturb_samples=count),
            "compl": metrics.completeness(**{name: own for name, own in given.items() if name != "feature_mask"}),
            "faith_est": metrics.faithfulness_estimate(**given),
            "ent_comp": complexity_entropy_feature_grouped(**maps),
            "s_comp": complexity_sundararajan_feature_grouped(**maps, eps=self.options["zero_share"]),
            "spar": sparseness_feature_grouped(**maps),
        }

    def results(self, method: str) -> dict[str, list]:
        page, samples, nearby = self.page, iter(self.draws["samples"]), iter(self.draws["nearby"])
        maps = self._explain(method, page.inputs, next(samples))
        given = {"forward_func": page, "inputs": page.inputs, "baselines": page.baselines, "target": page.targets}
        given |= {"attributions": maps, "multi_target": True, "feature_mask": page.groups}
        scores = self._ordered(given) | self._unordered(given)
        scores["max_sens"], scores["avg_sens"] = metrics.sensitivity_max_and_avg(
            Rerun(page, lambda inputs: self._explain(method, inputs, next(samples)), maps),
            page.inputs,
            perturb_func=lambda inputs: next(nearby),
            n_perturb_samples=self.cuts.sensitivity_draws,
            max_examples_per_batch=1,
            multi_target=True,
            target=page.targets,
        )
        raw = [torch.cat([part.flatten() for part in each]).tolist() for each in maps]
        return {"map": raw} | {name: [float(value) for value in values] for name, values in scores.items()}
