"""Score methods on the context alone: the curve metrics, with each target's own words held."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from docxeval.evaluation.recorder import RecordedEvidence, Recorder, key_of
from docxeval.metrics.registry import Metric
from docxeval.metrics.table import ON_CONTEXT
from docxeval.probes import context
from docxeval.recorded.records import Arrays
from docxeval.settings.config import MetricSettings, ProbeSettings
from docxeval.settings.plugins import MethodSpec


class _ContextEvidence(RecordedEvidence):
    def ordered(self) -> Arrays:
        steps = self.probes.curve_steps
        key = key_of("context curves", self.spec.key, steps)
        return self.record(key, lambda game: context.ordered(game, self.scores, steps))

    def shuffled(self) -> np.ndarray:
        options = self.probes.curve_steps, self.probes.random_orders
        return self.record(key_of("context shuffled", *options), lambda game: context.shuffled(game, *options))["drops"]


def score_context(
    recorder: Recorder,
    spec: MethodSpec,
    metrics: Mapping[str, Metric],
    probes: ProbeSettings,
    settings: MetricSettings,
    *,
    steps: int,
) -> dict[str, np.ndarray]:
    """As `Recorder.score`, for those of the metrics that are measured on the context."""
    view = partial(_ContextEvidence, recorder, spec, probes.model_copy(update={"curve_steps": steps}), settings)
    return recorder.measure({name: metric for name, metric in metrics.items() if name in ON_CONTEXT}, view)
