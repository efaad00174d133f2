"""Score methods under the `authors` protocol, from the records of `corrected` wherever both ask for the same."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from hashlib import sha256
from typing import Any, cast

import numpy as np
import torch

from docxeval.engine.game import Game
from docxeval.engine.narrowed import narrowed
from docxeval.evaluation.recorder import RecordedEvidence, Recorder, key_of
from docxeval.metrics.authors import FORMULAS
from docxeval.metrics.registry import Formula, Metric
from docxeval.metrics.table import INFO
from docxeval.probes import authors, curves, noise, removals
from docxeval.recorded.records import Arrays
from docxeval.settings.config import MetricSettings, ProbeSettings
from docxeval.settings.plugins import MethodSpec
from docxeval.settings.protocols import ATTENTION, REPEATABLE, as_authors, built_in


class _ByStream(Recorder):
    """The records of a document's `by_stream` game, which lie among the others under keys of their own."""

    def __init__(self, usual: Recorder) -> None:
        vars(self).update(vars(usual))
        self.usual = usual

    def record(self, key: str, compute: Callable[[Game], Arrays]) -> Arrays:
        return self.usual.record(f"by stream {key}", lambda game: compute(game.by_stream()))

    def known(self, key: str) -> Arrays:
        return self.usual.known(f"by stream {key}")


def authors_recorder(recorder: Recorder) -> Recorder:
    if recorder.empty:
        return recorder
    apart = recorder.record("streams", lambda game: {"apart": np.array(game.by_stream() is not game)})["apart"]
    return _ByStream(recorder) if apart else recorder


def score_as_authors(
    recorder: Recorder, spec: MethodSpec, metrics: Mapping[str, Metric], probes: ProbeSettings, settings: MetricSettings
) -> dict[str, np.ndarray]:
    """As `Recorder.score`, and best called before it. A user's metric keeps its probes, and gets the authors' maps."""
    own, variant = authors_recorder(recorder), as_authors(spec)
    theirs = {
        name: replace(metric, formula=cast(Formula, FORMULAS.get(name, metric.formula)))
        for name, metric in metrics.items()
        if name in INFO
    }
    values = own.measure(
        theirs, partial(AuthorsRecords, own, variant, probes, settings, own is recorder and variant == spec)
    )
    values |= own.score(variant, {name: metrics[name] for name in metrics if name not in INFO}, probes, settings)
    return {name: values[name] for name in metrics}


def _attended(game: Game) -> Arrays:
    return {"groups": game.pool.tokens(torch.ones_like(game.attending()).cpu()).sums[0].numpy() > 0}


class AuthorsRecords:
    """The metrics' view of a recorder, for one method; `metrics.authors.AuthorsEvidence` says what each part is.

    With `same_map`, the `corrected` protocol scores the same attribution, so that what it needs anyway is shared.
    """

    def __init__(
        self, recorder: Recorder, spec: MethodSpec, probes: ProbeSettings, settings: MetricSettings, same_map: bool
    ) -> None:
        self.recorder, self.spec, self.probes = recorder, spec, probes
        self.corrected = whole = RecordedEvidence(recorder, spec, probes, settings)
        self.settings, self.effect_threshold = settings.model_copy(update={"normalize": True}), probes.effect_threshold
        self.chosen = np.ones(len(whole.groups), bool)
        if built_in(spec) in ATTENTION:
            self.chosen = recorder.record("attended", _attended)["groups"]
        self.narrow = not self.chosen.all()
        self.same_map = same_map and not self.narrow
        sizes = recorder.record("value counts", lambda game: {"counts": game.pool.value_counts().numpy()})["counts"]
        self.groups, self.sums = replace(whole.groups, size=sizes)[self.chosen], whole.sums[:, self.chosen]
        self.scores, self.projections, self.intact = self.groups.weighted(self.sums), whole.projections, whole.intact
        self.counts = authors.step_counts(len(self.groups), probes.curve_steps)
        self.coarse_steps = authors.coarse_steps(probes.curve_steps)
        self.map = sha256(self.scores.tobytes()).hexdigest()  # two methods with one map share their curves

    def _key(self, kind: str, *determinants: object) -> str:
        return key_of(f"authors {kind}", self.narrow, *determinants)

    def _entry(self, key: str, compute: Callable[[Game], Arrays]) -> Arrays:
        return self.recorder.record(key, lambda game: compute(narrowed(game, self.chosen)))

    def _array(self, key: str, compute: Callable[[Game], Any]) -> np.ndarray:
        return self._entry(key, lambda game: {"values": np.asarray(compute(game))})["values"]

    @cached_property
    def total(self) -> np.ndarray:
        return self._array(self._key("total"), lambda game: game.total.numpy()) if self.narrow else self.corrected.total

    def _ordered(self) -> Arrays:
        steps, shared = self.probes.curve_steps, self.corrected.ordered() if self.same_map else {}
        key = self._key("curves", self.map, steps)
        return self._entry(key, lambda game: authors.ordered(game, self.scores, steps, shared))

    def descending(self) -> np.ndarray:
        return self._ordered()["top"][:, self.counts]

    def ascending(self) -> np.ndarray:
        return self._ordered()["bottom"][:, self.counts]

    def restoring(self) -> np.ndarray:
        return self._ordered()["bottom"][:, len(self.groups) - self.counts[1:]]

    def shuffled(self) -> np.ndarray:
        steps, orders = self.probes.curve_steps, self.probes.random_orders
        if not self.narrow and np.array_equal(self.counts, curves.removed_counts(len(self.groups), steps)[0]):
            return self.corrected.shuffled()
        return self._array(
            self._key("shuffled", steps, orders), lambda game: curves.shuffled(game, self.counts, orders)
        )

    def by_magnitude(self) -> np.ndarray:
        bottom = self.recorder.known(self._key("curves", self.map, self.probes.curve_steps)).get("bottom")
        key = self._key("magnitudes", self.map, self.coarse_steps)
        return self._array(key, lambda game: authors.by_magnitude(game, self.scores, self.coarse_steps, bottom))

    def never_falls(self) -> np.ndarray:
        key = self._key("never falls", self.map, self.coarse_steps)
        return self._array(key, lambda game: authors.never_falls(game, self.scores, self.coarse_steps))

    def singles(self) -> np.ndarray:
        return self.corrected.singles()[:, self.chosen]

    def chunks(self) -> tuple[np.ndarray, np.ndarray]:
        count = len(self.groups)
        if (size := authors.step_size(count, self.probes.chunks)) == 1:
            return np.eye(count, dtype=bool), self.singles()
        entry = self._entry(self._key("chunks", size), lambda game: removals.runs(game, np.arange(count) // size))
        return entry["removed"], entry["drops"]

    def subsets(self, percent: int) -> tuple[np.ndarray, np.ndarray]:
        count, size = self.probes.subsets, authors.subset_size(len(self.groups), percent)
        if not self.narrow and size == removals.subset_size(len(self.groups), percent):
            return self.corrected.subsets(percent)
        key = self._key("subsets", percent, count)
        entry = self._entry(key, lambda game: removals.subsets(game, percent, count, size))
        return entry["removed"], entry["drops"]

    def noise_drops(self) -> np.ndarray:
        if not self.narrow:
            return self.corrected.noise_drops()
        key = self._key("noise", self.recorder.noise)
        return self.recorder.record(key, lambda game: {"drops": noise.noise_drops(game, self.chosen)})["drops"]

    def sensitivity(self) -> np.ndarray:
        whole, options = self.corrected, (self.probes.sensitivity_draws, self.probes.sensitivity_radius)

        def compute(game: Game) -> Arrays:
            changes, again = authors.sensitivity(game, self.spec, whole.sums, *options, self.chosen)
            if self.same_map and built_in(self.spec) in REPEATABLE:
                weighted = {"changes": noise.weighted_changes(whole.groups, whole.sums, again)}
                self.recorder.record(whole.sensitivity_key, lambda game: weighted)
            return {"changes": changes}

        return self.recorder.record(self._key("sensitivity", self.spec.key, *options), compute)["changes"]
