"""Our side: the library's own recorder and methods, as a run of the workflow uses them."""

from collections.abc import Sequence

import numpy as np

from benchmarks.peer.pages import Job
from benchmarks.peer.work import METHODS, ORDERED, ROBUSTNESS, fastest, timed, whole_page
from docxeval.evaluation.recorder import Recorder
from docxeval.methods import attribute
from docxeval.metrics.registry import resolve_metrics
from docxeval.metrics.table import INFO
from docxeval.settings.plugins import MethodSpec, resolve_method
from docxeval.settings.presets import merge


def spec_of(job: Job, method: str) -> MethodSpec:
    cuts = job.cuts
    options = {name: {"samples": cuts.samples} for name in ("gradient_shap", "lime", "kernel_shap")}
    options["integrated_gradients"] = {"steps": cuts.samples}
    options["deep_shap"] = {"references": cuts.samples // 2}
    options["occlusion"] = {"tokens": cuts.occlusion_tokens, "pixels": cuts.occlusion_pixels}
    return resolve_method(method, merge(job.settings.method_settings, options))


class Ours:
    """One page's records, empty at first."""

    def __init__(self, job: Job) -> None:
        self.job, cuts = job, job.cuts
        counts = dict.fromkeys(("subsets", "chunks", "infidelity_draws"), cuts.subsets)
        counts |= {"curve_steps": cuts.curve_steps, "sensitivity_draws": cuts.sensitivity_draws}
        self.probes = job.settings.probes.model_copy(update=counts)
        self.recorder = Recorder(lambda: job.game(cuts.subsets), (cuts.subsets, self.probes.infidelity_deviation))

    def _score(self, method: str, names: list[str] | tuple[str, ...]) -> dict[str, np.ndarray]:
        job = self.job
        return self.recorder.score(spec_of(job, method), resolve_metrics(names), self.probes, job.settings.scoring)

    def attribute(self, method: str) -> np.ndarray:
        return self.recorder.attribution(spec_of(self.job, method))["sums"]

    def ordered(self, method: str) -> dict[str, np.ndarray]:
        return self._score(method, ORDERED)

    def unordered(self, method: str) -> dict[str, np.ndarray]:
        return self._score(method, [name for name in INFO if name not in ORDERED + ROBUSTNESS])

    def robustness(self, method: str) -> dict[str, np.ndarray]:
        return self._score(method, ROBUSTNESS)


def time_method(job: Job, method: str) -> float:
    spec = spec_of(job, method)
    return fastest(lambda: attribute(job.game(), spec))


def time_page(job: Job, methods: Sequence[str] = METHODS) -> dict[str, float]:
    start, side = timed(lambda: Ours(job))
    return {"start": start} | whole_page(side, job.cuts, methods)
