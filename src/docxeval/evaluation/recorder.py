"""Score methods on one document, running the model only for what has not been recorded yet."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from docxeval.common.errors import InputError, UnsupportedError
from docxeval.common.seeds import digest
from docxeval.engine.game import Game
from docxeval.findings import FINDINGS, source, truth
from docxeval.findings.check import check
from docxeval.methods import attribute
from docxeval.metrics.registry import Metric
from docxeval.probes import curves, noise, removals
from docxeval.recorded.page import Check, Target
from docxeval.recorded.records import Arrays, Records, checks_of, groups_of, pack, unpack
from docxeval.settings.config import MetricSettings, ProbeSettings
from docxeval.settings.plugins import MethodSpec

FALLBACK = "fallback"  # the record of why plain transformers took over, where it did
Noise = tuple[int, float]  # the draws and deviation of `infid`, which raw attributions are projected on


def describe(game: Game | None) -> Arrays:
    """The words, groups and targets of a game."""
    if game is None:
        return pack({"targets": []})
    intact, total = game.intact.numpy(), game.total.numpy()
    shown = game.in_probability()
    ends = zip(shown.intact.tolist(), (shown.intact - shown.total).clamp(0, 1).tolist(), strict=True)
    targets = [
        asdict(Target(spec.label, spec.words, *own, spec.weight, spec.correct, value=spec.value))
        for spec, own in zip(game.targets, ends, strict=True)
    ]
    page = {"id": game.document.id, "words": game.words, "boxes": game.document.boxes, "targets": targets}
    return pack(page) | asdict(game.groups) | {"intact": intact, "total": total}


def key_of(kind: str, *determinants: object) -> str:
    return f"{kind}-{digest(*determinants)}"


def page_keys(
    methods: Mapping[str, MethodSpec], noise: Noise, probes: ProbeSettings, findings: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The entries that `records.assemble` makes a Page of."""
    return {
        "attributions": {name: key_of("attribution", spec.key, noise) for name, spec in methods.items()},
        "curves": {name: key_of("curves", spec.key, probes.curve_steps) for name, spec in methods.items()},
        "shuffled": key_of("shuffled", probes.curve_steps, probes.random_orders),
        "checks": {name: key_of("checks", spec.key) for name, spec in methods.items()},
        "noise": {name: key_of("sampling noise", spec.key) for name, spec in methods.items()},
        "extras": {name: key_of(name, options) for name, options in (findings or {}).items()},
    }


def truth_keys(methods: Mapping[str, MethodSpec], kind: str | None) -> dict[str, str]:
    """The further extras of a planted page."""
    sanity = {f"randomised {name}": key_of("randomised", spec.key) for name, spec in methods.items()}
    return {"cause": key_of("cause", kind)} | sanity if kind else {}


class Recorder:
    """One document's records. The game is made, and so the model loaded, when an entry is first missing."""

    def __init__(self, play: Callable[[], Game | None], noise: Noise, records: Records | None = None) -> None:
        self.play, self.noise = play, noise
        self.skipped: dict[str, str] = {}  # why, by the name of a method or metric
        self.records = {} if records is None else records
        if "page" not in self.records:
            self.records["page"] = describe(self.game)
        targets = [Target(**target) for target in unpack(self.records["page"])["targets"]]
        self.empty = not targets  # as when a text model gets no words
        self.targets = targets or [Target("", [], np.nan, np.nan)]  # it still counts, as undefined

    @classmethod
    def of(cls, game: Game, noise: Noise = (0, 1.0)) -> "Recorder":
        return cls(lambda: game, noise)

    @cached_property
    def game(self) -> Game | None:
        return self.play()

    def record(self, key: str, compute: Callable[[Game], Arrays]) -> Arrays:
        if key not in self.records:
            game = self.game
            assert game is not None, "an empty page has no entries"
            self.records[key] = game.patiently(lambda: compute(game))
            if game.fallback:
                self.records[FALLBACK] = pack(game.fallback)
        return self.records[key]

    def known(self, key: str) -> Arrays:
        """An entry, or nothing if it is not recorded yet."""
        return self.records.get(key, {})

    def key(self, spec: MethodSpec) -> str:
        return key_of("attribution", spec.key, self.noise)

    def runnable(self, methods: Mapping[str, MethodSpec]) -> dict[str, MethodSpec]:
        """Run some methods, and return those that the model has what they need for. The others are `skipped`."""
        for name, spec in methods.items() if not self.empty else ():
            if "json" in (entry := self.attribution(spec)):
                self.skipped[name] = unpack(entry)["skipped"]
        return {name: spec for name, spec in methods.items() if name not in self.skipped}

    def attribution(self, spec: MethodSpec) -> Arrays:
        def compute(game: Game) -> Arrays:
            before, generators = game.passes, game.generators
            try:
                result = attribute(game, spec)
            except UnsupportedError as reason:
                return pack({"skipped": str(reason)})
            arrays: dict[str, Any] = {
                "sums": result.sums,
                "projections": result.projections,
                "passes": game.passes - before,
            }
            if result.noise is not None or game.generators == generators:  # otherwise it takes a second run to know
                arrays["noise"] = np.zeros(game.n_targets) if result.noise is None else result.noise
            return {name: torch.as_tensor(array).numpy() for name, array in arrays.items()}

        return self.record(self.key(spec), compute)

    def noise_level(self, spec: MethodSpec) -> np.ndarray:
        """(K,) the size up to which a word's or region's score may be noise."""
        known = self.attribution(spec)

        def compute(game: Game) -> Arrays:
            return {"level": known["noise"] if "noise" in known else noise.sampling_noise(game, spec, known["sums"])}

        return self.record(key_of("sampling noise", spec.key), compute)["level"]

    def checks(self, spec: MethodSpec) -> list[Check]:
        sums = self.attribution(spec)["sums"]
        return checks_of(
            self.record(key_of("checks", spec.key), lambda game: pack(list(map(asdict, check(game, sums)))))
        )

    def _content(self, key: str, compute: Callable[[Game], dict[str, Any]]) -> dict[str, Any]:
        return unpack(self.record(key, lambda game: pack(compute(game))))

    def finding(self, name: str, options: Mapping[str, int]) -> dict[str, Any]:
        return self._content(key_of(name, options), partial(FINDINGS[name], **options))

    def source(self) -> dict[str, Any]:
        """Where each value was read, as an extra. Only a generated answer has one."""
        generated = self.targets[0].value is not None
        return {source.NAME: self._content(source.NAME, source.source)} if generated else {}

    def ground_truth(self, methods: Mapping[str, MethodSpec], kind: str) -> None:
        steps = [partial(truth.cause, kind=kind), *(partial(truth.randomised_sums, spec=s) for s in methods.values())]
        for key, step in zip(truth_keys(methods, kind).values(), steps, strict=True):
            self._content(key, step)

    def score(
        self, spec: MethodSpec, metrics: Mapping[str, Metric], probes: ProbeSettings, settings: MetricSettings
    ) -> dict[str, np.ndarray]:
        """Each metric's value for each target. One that asks for what the model lacks is undefined, and `skipped`."""
        return self.measure(metrics, partial(RecordedEvidence, self, spec, probes, settings))

    def measure(self, metrics: Mapping[str, Metric], view: Callable[[], Any]) -> dict[str, np.ndarray]:
        """As `score`, on the evidence that `view` makes."""
        if self.empty:
            return dict.fromkeys(metrics, np.array([np.nan]))
        evidence, values = view(), {}
        for name, metric in metrics.items():
            try:
                values[name] = value = np.asarray(metric.formula(evidence), dtype=float)
            except UnsupportedError as reason:
                self.skipped[name], values[name] = str(reason), np.full(len(self.targets), np.nan)
                continue
            if value.shape != evidence.intact.shape:
                raise InputError(f"The metric {name} must return one value per target, not the shape {value.shape}.")
        return values


class RecordedEvidence:
    """The metrics' view of a recorder, for one method; `metrics.evidence.Evidence` says what each part is."""

    def __init__(self, recorder: Recorder, spec: MethodSpec, probes: ProbeSettings, settings: MetricSettings) -> None:
        self.recorder, self.record, self.probes, self.spec = recorder, recorder.record, probes, spec
        self.keys = page_keys({"own": spec}, recorder.noise, probes)
        self.sensitivity_key = key_of("sensitivity", spec.key, probes.sensitivity_draws, probes.sensitivity_radius)
        self.settings, self.effect_threshold = settings, probes.effect_threshold
        page, attribution = recorder.records["page"], recorder.attribution(spec)
        self.groups, self.intact, self.total = groups_of(recorder.records), page["intact"], page["total"]
        self.sums, self.projections = attribution["sums"], attribution["projections"]
        self.scores = self.groups.weighted(self.sums)

    def _array(self, key: str, compute: Callable[[Game], np.ndarray], name: str = "drops") -> np.ndarray:
        return self.record(key, lambda game: {name: compute(game)})[name]

    def ordered(self) -> Arrays:
        key = self.keys["curves"]["own"]
        return self.record(key, lambda game: curves.ordered(game, self.scores, self.probes.curve_steps))

    def descending(self) -> np.ndarray:
        return self.ordered()["descending"]

    def ascending(self) -> np.ndarray:
        return self.ordered()["ascending"]

    def shuffled(self) -> np.ndarray:
        counts, orders = curves.removed_counts(len(self.groups), self.probes.curve_steps)[0], self.probes.random_orders
        return self._array(self.keys["shuffled"], lambda game: curves.shuffled(game, counts, orders))

    def removable(self) -> np.ndarray:
        known = self.recorder.known(self.keys["curves"]["own"]).get("ascending")
        options = self.probes.curve_steps, self.effect_threshold
        key = key_of("removable", self.spec.key, *options)
        return self._array(key, lambda game: curves.removable(game, self.scores, known, *options), "count")

    def singles(self) -> np.ndarray:
        return self.recorder.attribution(MethodSpec(use="feature_ablation"))["sums"]

    def chunks(self) -> tuple[np.ndarray, np.ndarray]:
        count = self.probes.chunks
        if count >= len(self.groups):
            return np.eye(len(self.groups), dtype=bool), self.singles()
        entry = self.record(key_of("chunks", count), lambda game: removals.chunks(game, count))
        return entry["removed"], entry["drops"]

    def subsets(self, percent: int) -> tuple[np.ndarray, np.ndarray]:
        count = self.probes.subsets
        entry = self.record(key_of("subsets", percent, count), lambda game: removals.subsets(game, percent, count))
        return entry["removed"], entry["drops"]

    def noise_drops(self) -> np.ndarray:
        return self._array(key_of("noise", self.recorder.noise), noise.noise_drops)

    def sensitivity(self) -> np.ndarray:
        options = self.probes.sensitivity_draws, self.probes.sensitivity_radius
        key = self.sensitivity_key
        return self._array(key, lambda game: noise.sensitivity(game, self.spec, self.sums, *options), "changes")
