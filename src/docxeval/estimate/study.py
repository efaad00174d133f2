"""The cost of a whole run, by stage and dataset."""

import gc
import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

import psutil
import torch

from docxeval.engine.cost import Shape
from docxeval.engine.network import Network, default_device
from docxeval.estimate.corpus import Corpus, corpus_of
from docxeval.estimate.replica import base_size, replica, size_of
from docxeval.estimate.setting import GB, Cost, Machine, Pages, SettingCosts
from docxeval.estimate.speed import Speed, compiling, measure, start_up_seconds
from docxeval.methods import method_work
from docxeval.metrics.table import INFO
from docxeval.settings.config import Precision, Settings
from docxeval.stages.devices import device_name
from docxeval.stages.plan import Plan

STAGES = ("download", "ocr", "prepare", "finetune", "sweep", "attribute", "evaluate", "timings", "report")
SHARED = "(all)"  # the row of the jobs that belong to no one dataset
# The jobs that load no model are not timed. These were measured on one core of an AMD EPYC.
PLAIN_JOB = Cost(seconds=1, memory=0.2 * GB)
REPORT = Cost(seconds=9, memory=0.35 * GB, disk=0.002 * GB)  # with its analysis; of one dataset, or of the study


@dataclass
class Estimate:
    device: str
    costs: dict[tuple[str, str], Cost] = field(default_factory=lambda: defaultdict(Cost))  # by dataset and stage
    shortest_training: float = 0  # seconds, if the first epoch of every setting is its best
    notes: list[str] = field(default_factory=list)


def _data_costs(settings: Settings, dataset: str, corpus: Corpus) -> dict[str, Cost]:
    count, text, page = sum(corpus.documents), corpus.text_bytes, corpus.page_bytes(settings.image_size)
    costs = {"prepare": PLAIN_JOB + Cost(count * corpus.prepare_seconds, disk=count * page)}
    if corpus.download_gb:
        costs["download"] = Cost(disk=corpus.download_gb * GB)
    if corpus.ocr_seconds:
        jobs = settings.dataset_settings[dataset].ocr_shards
        costs["ocr"] = Cost(jobs * PLAIN_JOB.seconds + count * corpus.ocr_seconds, PLAIN_JOB.memory, count * text)
    return costs


def _lengths(pages: list[Pages]) -> tuple[int, ...]:
    """The shortest and the longest window, and one between them where a straight line would be too rough."""
    tokens = [shape.tokens for each in pages for shape in each.read + each.explained]
    low, high = min(tokens), max(tokens)
    return tuple(sorted({low, high, (low + high) // 2 if high > 2.5 * low else low}))


@cache
def _speed(
    architecture: str,
    size: str,
    tokens: tuple[int, ...],
    image_size: int,
    batch_size: int,
    precision: Precision,
    batch_tokens: int | None,
    compiled: bool,
) -> Speed:
    gc.collect()  # the model timed before, which may fill the GPU
    network = Network(replica(architecture, json.loads(size), image_size), None, precision, batch_tokens)
    with compiling(at_once=compiled):
        return measure(network, tokens, image_size, batch_size)


def _uncounted(plan: Plan) -> list[str]:
    shape = Shape(("text",), tokens=1, words=1, targets=1, image_size=0)
    methods = [name for name, spec in plan.methods.items() if not method_work(shape, spec)]
    return methods + [name for name in plan.settings.metrics if name not in INFO]


def estimate(plan: Plan, cores: int | None = None, compiled: bool = False) -> Estimate:
    """Of a run from nothing, one job at a time, with at most `cores` threads to a job."""
    settings, device = plan.settings, default_device()
    corpora = {dataset: corpus_of(settings, dataset) for dataset in settings.datasets}
    torch.set_num_threads(min(settings.threads, cores or psutil.cpu_count() or 1))
    machine, result = (
        Machine(device != "cpu", torch.get_num_threads(), start_up_seconds()),
        Estimate(device_name(device)),
    )
    for dataset, corpus in corpora.items():
        for stage, cost in _data_costs(settings, dataset, corpus).items():
            result.costs[dataset, stage] += cost
        result.costs[dataset, "report"] += REPORT
    result.costs[SHARED, "report"] += REPORT

    for name in settings.models:
        model = settings.model_settings[name]
        if (size := size_of(model)) is None:
            result.notes.append(f"The size of {name} is unknown without a download; it is taken to be base size.")
        read = [Pages(settings, corpora[each], each, name) for each in corpora if name in plan.models(each)]
        if not read:
            continue
        speed = _speed(
            model.architecture,
            json.dumps(base_size(model) if size is None else size),
            _lengths(read),
            settings.image_size,
            min(settings.training_of(dataset).batch_size for dataset in corpora),
            settings.precision,
            settings.batch_tokens,
            compiled,
        )
        for pages in read:
            own, training = SettingCosts(plan, pages, machine, speed), settings.training_of(pages.dataset)
            epochs = 0 if pages.dataset in model.finetuned else training.epochs
            costs = {"finetune": own.finetune(epochs), "sweep": own.sweep(), "report": PLAIN_JOB}
            costs |= {"attribute": own.attribute(), "evaluate": own.evaluate()}
            repeats = len(plan.repeats(name))
            costs = {stage: sum([cost] * repeats, Cost()) for stage, cost in costs.items()}
            if (pages.dataset, name) in plan.timed:
                costs["timings"] = own.timings()
            for stage, cost in costs.items():
                result.costs[pages.dataset, stage] += cost
            result.shortest_training += repeats * own.finetune(min(epochs, training.patience + 1)).seconds

    if machine.on_gpu and not compiled:
        result.notes.append("Long jobs compile some steps, and run faster than this uncompiled timing.")
    if names := _uncounted(plan):
        result.notes.append(f"The passes of {', '.join(names)} are unknown and not counted.")
    for source in dict.fromkeys(corpus.source for corpus in corpora.values()):
        names = [dataset for dataset, corpus in corpora.items() if corpus.source == source]
        result.notes.append(f"Sized from {source}: {', '.join(names)}.")
    return result
