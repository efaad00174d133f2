"""Hours, memory and disk for one dataset and model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import get_args

import numpy as np

from docxeval.analysis.pages import featured
from docxeval.documents.planted import KINDS
from docxeval.engine import sweep
from docxeval.engine.cost import PASSES, Shape, Work, times
from docxeval.engine.gradients import POOL_EVERY
from docxeval.engine.variants import DEPTHS
from docxeval.estimate.corpus import Corpus
from docxeval.estimate.replica import SPECIAL_TOKENS, has_bpe, modalities
from docxeval.estimate.speed import Speed
from docxeval.findings import COSTS, check
from docxeval.metrics.table import INFO, sample_family
from docxeval.models.families import LAYOUT_STREAM
from docxeval.models.windows import window_starts
from docxeval.probes.cost import (
    attribute_work,
    authors_attribute_work,
    authors_evaluate_work,
    context_work,
    evaluate_work,
)
from docxeval.settings.config import GALLERY, Family, Settings, Task
from docxeval.stages import timings
from docxeval.stages.plan import Plan

GB = 1e9
READ_RATE = 0.4 * GB  # bytes a second at which a job hashes and loads a checkpoint, or writes one
LABELS = 6  # on one page, as a guess: FUNSD has 4 in all, and SROIE 5
RAW_COPIES = 9  # of each target's raw scores, at most, while `authors` measures robustness
LIBRARIES = 0.6 * GB  # memory of a process that has imported torch and transformers


@dataclass(frozen=True)
class Cost:
    """Memory is the GPU's where a job uses one. Costs add up as jobs that run one after another do."""

    seconds: float = 0
    memory: float = 0  # bytes
    disk: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, max(self.memory, other.memory), self.disk + other.disk)


@dataclass(frozen=True)
class Machine:
    on_gpu: bool
    threads: int
    start_up: float  # seconds of imports


@dataclass(frozen=True)
class Pages:
    """A corpus as one model's windows."""

    settings: Settings
    corpus: Corpus
    dataset: str
    model: str

    @property
    def task(self) -> Task:
        return self.settings.dataset_settings[self.dataset].task

    def windows(self, words: int) -> list[Shape]:
        """Those that the model reads of a page whose words all have the typical number of tokens."""
        settings, model, asked = self.settings, self.settings.model_settings[self.model], self.corpus.question_words
        rate = self.corpus.tokens_per_word[has_bpe(model)]
        room = max(settings.window - SPECIAL_TOKENS - round(asked * rate), settings.window // 4)
        most = settings.sample_of(self.dataset).targets
        word, shapes = np.arange(max(round(words * rate), 1)) // rate, []
        for begin in list(window_starts(word, room, settings.window))[: 1 if self.task == "cls" else None]:
            tokens, on_page = len(word[begin : begin + room]), len(set(word[begin : begin + room]))
            targets = min({"cls": 1, "ser": on_page, "qa": 2}[self.task], most or on_page + 2)
            sizes = tokens + round(asked * rate), on_page + asked, targets, settings.image_size
            shapes.append(Shape(modalities(model.architecture), *sizes))
        return shapes

    @property
    def read(self) -> list[Shape]:
        """The windows of all the typical pages."""
        return [shape for words in self.corpus.words for shape in self.windows(words)]

    @property
    def explained(self) -> list[Shape]:
        return [self.windows(words)[0] for words in self.corpus.explained_words]


@dataclass(frozen=True)
class SettingCosts:
    """A method for each stage that runs a model."""

    plan: Plan
    pages: Pages
    machine: Machine
    speed: Speed

    @property
    def _authors(self) -> bool:
        return "authors" in self.plan.settings.protocols

    @property
    def _apart(self) -> bool:
        return self.plan.settings.model_settings[self.pages.model].architecture in LAYOUT_STREAM

    def _seconds(self, shape: Shape, work: Work) -> float:
        each, length = self.speed.at(shape.tokens), shape.tokens + shape.patches
        # The timing asked the last layer for one token; of its work, only keys and values are needed for all.
        below = self.speed.layers - 5 / 6
        rows = {"cls": 0, "ser": shape.targets, "qa": shape.tokens}[self.pages.task]
        more = 1 + 5 / 6 * rows / length / below
        plain = ("curve",) * (self.pages.task != "qa")
        return sum(
            count * each[kind] * (more if kind in PASSES and kind not in plain else 1) for kind, count in work.items()
        )

    def _mean(self, shapes: Sequence[Shape], work: Callable[[Shape], Work]) -> float:
        return fmean(self._seconds(shape, work(shape)) for shape in shapes)

    def _job(self, jobs: int, seconds: float, memory: float, disk: float = 0) -> Cost:
        start = self.machine.start_up + self.speed.weights / READ_RATE
        return Cost(jobs * start + seconds, memory + LIBRARIES, disk)

    def _windows_per_page(self) -> float:
        return len(self.pages.read) / len(self.pages.corpus.words)

    def finetune(self, epochs: int) -> Cost:
        """With no epochs, the cost of scoring a model that the user supplies."""
        train, validation, test = (count * self._windows_per_page() for count in self.pages.corpus.documents)
        batch, speed = self.plan.settings.training_of(self.pages.dataset).batch_size, self.speed
        # A batch is padded to its longest window.
        tokens = np.sort([shape.tokens for shape in self.pages.read])
        chances = np.diff(np.linspace(0, 1, len(tokens) + 1) ** batch)
        each, workers = speed.at(tokens @ chances), self.machine.on_gpu * (self.machine.threads - 1)
        window = max(each["train"], each["load"] / workers) if workers else each["train"] + each["load"]
        epoch = train * window + math.ceil(train / batch) * each["update"] + validation * each["score"]
        # Weights, gradients, Adam's two moments and the copies that mixed precision and the best epoch make.
        length = tokens[-1] + self.pages.read[0].patches
        memory = 5 * speed.weights + batch * length * speed.training_bytes if epochs else 2 * speed.weights
        return self._job(1, epochs * epoch + test * each["score"], memory, speed.weights)

    def sweep(self) -> Cost:
        options = self.plan.settings.sweep
        windows = min(options.documents[self.pages.task], self.pages.corpus.documents[2]) * self._windows_per_page()
        seconds = windows * self._mean(self.pages.read, lambda shape: sweep.cost(shape.modalities, options))
        return self._job(1, seconds, 2 * self.speed.weights, self.speed.weights)

    def _explaining(self, jobs: int, pages: int, work: Callable[[Shape], Work], values: Callable[[Shape], int]) -> Cost:
        """`values` is how many float64 numbers are stored for a page."""
        shapes, speed = self.pages.explained, self.speed
        largest = max(shapes, key=lambda shape: shape.tokens)
        inputs = 4 * (largest.tokens * largest.streams * speed.hidden + 768 * largest.patches)
        copies = self.plan.settings.probes.infidelity_draws + 6 * min(largest.targets, POOL_EVERY)
        copies += RAW_COPIES * largest.targets * self._authors
        memory = 3 * speed.weights + speed.batch_tokens * speed.gradient_bytes + copies * inputs
        return self._job(jobs, pages * self._mean(shapes, work), memory, 8 * pages * fmean(map(values, shapes)))

    def _sampled(self, family: Family) -> int:
        return self.plan.settings.sample_of(self.pages.dataset).documents(family, self.pages.corpus.documents[2])

    @property
    def _explained_pages(self) -> int:
        return self._sampled("maps")

    def _shards(self, work: Callable[[Shape], Work], values: Callable[[Shape], int]) -> Cost:
        return self._explaining(len(self.plan.shards(self.pages.dataset)), self._explained_pages, work, values)

    def attribute(self) -> Cost:
        settings, methods = self.plan.settings, self.plan.methods.values()
        draws = settings.probes.infidelity_draws
        # Where the cause is known, every method runs again on each randomised model.
        models = 1 + len(DEPTHS) * (settings.dataset_settings[self.pages.dataset].format in KINDS)

        def work(shape: Shape) -> Work:
            found = (COSTS[name](shape, **options) for name, options in settings.chosen_findings.items())
            more = authors_attribute_work(shape, methods, self._apart) if self._authors else Work()
            return sum(found, times(models, attribute_work(shape, methods)) + Work(noise=draws) + more)

        return self._by_label() + self._shards(
            work, lambda shape: len(methods) * shape.targets * (shape.groups + draws)
        )

    def _by_label(self) -> Cost:
        """The featured methods in every window, for a page with the usual number of labels."""
        if not (count := self.plan.label_targets(self.pages.dataset)):
            return Cost()
        methods, windows = [self.plan.methods[name] for name in featured(self.plan.methods)], self._windows_per_page()

        def work(shape: Shape) -> Work:
            return attribute_work(
                replace(shape, targets=min(shape.words, math.ceil(LABELS * count / windows))), methods
            )

        return Cost(self._explained_pages * windows * self._mean(self.pages.read, work))

    def evaluate(self) -> Cost:
        settings, methods = self.plan.settings, list(self.plan.methods.values())
        probes = settings.probes

        def values(shape: Shape) -> int:
            own = 2 * min(probes.curve_steps, shape.groups) + probes.sensitivity_draws + len(settings.metrics)
            own += self._authors * (2 * shape.groups + 2 * probes.curve_steps + len(settings.metrics))
            shared = 3 * probes.subsets + probes.infidelity_draws + probes.chunks + probes.curve_steps
            return (
                shape.targets * (len(methods) * own + shared) + (3 * probes.subsets + probes.chunks) * shape.groups // 8
            )

        def work(family: Family, shape: Shape) -> Work:
            metrics = [name for name in settings.metrics if name in INFO and sample_family(name, INFO[name]) == family]
            given, steps = (shape, methods, metrics, probes), self.plan.context_steps(self.pages.dataset)
            context = context_work(*given[:3], steps * (family == "curves"), probes.random_orders)
            more = authors_evaluate_work(*given, self._apart) if self._authors else Work()
            return evaluate_work(*given) + context + more

        shapes, checked = self.pages.explained, min(GALLERY, self._sampled("robustness"))
        seconds = sum(self._sampled(family) * self._mean(shapes, partial(work, family)) for family in get_args(Family))
        seconds += checked * self._mean(shapes, lambda shape: check.cost(shape, len(methods)))
        return Cost(seconds) + self._shards(lambda shape: Work(), values)

    def timings(self) -> Cost:
        shard = self.plan.timing(self.pages.dataset, self.pages.model)["shard"]
        probes, compared = self.plan.settings.probes, self.pages.task == "ser"
        return self._explaining(
            1, shard.stop, lambda shape: timings.cost(shape, shard.methods, probes, compared), lambda shape: 0
        )
