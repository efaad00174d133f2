"""The peer's metrics, each in its multi-target mode and called once for all the scores that it gives."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torchxai import metrics
from torchxai.explainers import FeatureAttributionExplainer
from torchxai.metrics._utils.perturbation import default_infidelity_perturb_fn
from torchxai.metrics.complexity.complexity_entropy import complexity_entropy_feature_grouped
from torchxai.metrics.complexity.complexity_sundararajan import complexity_sundararajan_feature_grouped
from torchxai.metrics.complexity.sparseness import sparseness_feature_grouped

from benchmarks.peer.their_methods import ROUTES, Batches, Inputs
from benchmarks.peer.their_model import Page
from benchmarks.peer.work import Cuts


class Rerun(FeatureAttributionExplainer):
    """Lets the sensitivity metric take the faster route, and spares it from explaining the intact page again."""

    def __init__(self, page: Page, run: Callable[[Inputs], list[Inputs]], known: list[Inputs]) -> None:
        super().__init__(page, multi_target=True)
        self.run, self.known = run, known

    def _init_single_target_explanation_fn(self) -> None:
        return None

    def explain(self, inputs: Inputs, target: object) -> list[Inputs]:
        return self.known if inputs[0] is self.model.inputs[0] else self.run(inputs)


class Theirs:
    """One page's attributions and scores. `options` holds the uncut settings of our probes and scoring."""

    def __init__(self, page: Page, cuts: Cuts, batches: Batches, routes: dict[str, str], options: dict[str, Any]):
        self.page, self.cuts, self.batches, self.routes, self.options = page, cuts, batches, routes, options
        self.maps: dict[str, list[Inputs]] = {}

    def _run(self, method: str, inputs: Inputs) -> list[Inputs]:
        return ROUTES[self.routes.get(method, "torchxai")](self.page, method, inputs, self.cuts, self.batches)

    def _shared(self, method: str) -> dict[str, Any]:
        page = self.page
        given = {"forward_func": page, "inputs": page.inputs, "baselines": page.baselines, "target": page.targets}
        return given | {"attributions": self.maps[method], "multi_target": True}

    def attribute(self, method: str) -> list[Inputs]:
        self.maps[method] = self._run(method, self.page.inputs)
        return self.maps[method]

    def ordered(self, method: str) -> dict[str, list[Tensor]]:
        shared = self._shared(method) | {"feature_mask": self.page.groups, "show_progress": False}
        shared["max_features_processed_per_batch"] = self.batches.forward
        steps, orders = self.cuts.curve_steps, self.options["random_orders"]
        curves = metrics.aopc(**shared, total_feature_bins=steps, n_random_perms=orders, seed=0, return_dict=True)
        stepped = shared | {"percentage_feature_removal_per_step": 1 / steps}
        metrics.monotonicity(**stepped)
        threshold = self.options["effect_threshold"]
        metrics.effective_complexity(**stepped, n_perturbations_per_feature=1, zero_variance_threshold=threshold)
        return {  # its curves are running means, so the last value is the area
            "abpc": [down[0, -1] - up[0, -1] for down, up in zip(curves["desc"], curves["asc"], strict=True)],
            "suf": [up[0, -1] for up in curves["asc"]],
            "faith_est": metrics.faithfulness_estimate(**shared),
        }

    def unordered(self, method: str) -> dict[str, list[Tensor]]:
        shared, count, options = self._shared(method), self.cuts.subsets, self.options
        grouped = {"feature_mask": self.page.groups}
        # One batch each, because these run the intact page again for every batch.
        drawn = shared | {"n_perturb_samples": count, "max_examples_per_batch": count}
        for level in options["levels"]:
            metrics.faithfulness_corr(**drawn, **grouped, percent_features_perturbed=level / 100, show_progress=False)
            metrics.sensitivity_n(level / 100, **drawn, **grouped, normalize=options["normalize"])
        noise = default_infidelity_perturb_fn(options["infidelity_deviation"])
        metrics.infidelity(**drawn, perturb_func=noise, normalize=options["normalize"])
        mon_corr, non_sens = metrics.monotonicity_corr_and_non_sens(
            **shared,
            **grouped,
            n_perturbations_per_feature=1,
            max_features_processed_per_batch=count,
            percentage_feature_removal_per_step=1 / count,
            zero_attribution_threshold=options["zero_share"],
            zero_variance_threshold=options["effect_threshold"],
            use_percentage_attribution_threshold=True,
            show_progress=False,
        )
        maps = {"attributions": self.maps[method], "multi_target": True} | grouped
        largest = torch.tensor(self.page.n_groups).log()
        return {
            "compl": metrics.completeness(**shared),
            "mon_corr": mon_corr,
            "non_sens": non_sens,
            "ent_comp": [entropy / largest for entropy in complexity_entropy_feature_grouped(**maps)],
            "s_comp": complexity_sundararajan_feature_grouped(**maps, eps=options["zero_share"]),
            "spar": sparseness_feature_grouped(**maps),
        }

    def robustness(self, method: str) -> None:
        metrics.sensitivity_max_and_avg(
            Rerun(self.page, partial(self._run, method), self.maps[method]),
            self.page.inputs,
            perturb_radius=self.options["sensitivity_radius"],
            n_perturb_samples=self.cuts.sensitivity_draws,
            max_examples_per_batch=1,
            multi_target=True,
            target=self.page.targets,
        )
