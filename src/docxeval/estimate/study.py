"""The cost of a whole run, by stage and dataset."""

from collections import defaultdict
from dataclasses import dataclass, field

import psutil
import torch

from docxeval.engine.cost import Shape
from docxeval.estimate.corpus import Corpus, corpus_of
from docxeval.estimate.replica import size_of
from docxeval.estimate.setting import GB, Cost, Machine, Pages, SettingCosts
from docxeval.estimate.timings import Timings
from docxeval.methods import method_work
from docxeval.metrics.table import INFO
from docxeval.settings.config import Settings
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
    cores: int = 1
    elapsed: float = 0  # seconds from the data to the report, with so many cores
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


def _uncounted(plan: Plan) -> list[str]:
    shape = Shape(("text",), tokens=1, words=1, targets=1, image_size=0)
    methods = [name for name, spec in plan.methods.items() if not method_work(shape, spec)]
    return methods + [name for name in plan.settings.metrics if name not in INFO]


def _pages(plan: Plan, corpora: dict[str, Corpus]) -> dict[str, list[Pages]]:
    """For each model that runs, the datasets that it reads."""
    found = {
        name: [Pages(plan.settings, corpora[each], each, name) for each in corpora if name in plan.models(each)]
        for name in plan.settings.models
    }
    return {name: read for name, read in found.items() if read and not plan.generates(name)}


def _threads(settings: Settings, cores: int | None) -> int:
    return min(settings.threads, cores or psutil.cpu_count() or 1)


def time_models(plan: Plan, cores: int | None = None, compiled: bool = False) -> Timings:
    settings = plan.settings
    pages = _pages(plan, {dataset: corpus_of(settings, dataset) for dataset in settings.datasets})
    torch.set_num_threads(_threads(settings, cores))
    return Timings.measure(settings, {name: _lengths(read) for name, read in pages.items()}, compiled)


def _elapsed(settings: Settings, costs: dict[tuple[str, str], Cost], cores: int) -> float:
    """With one stage at a time, and the jobs or threads of OCR and `prepare` side by side."""

    def side_by_side(dataset: str, stage: str) -> int:
        return min(cores, settings.dataset_settings[dataset].ocr_shards if stage == "ocr" else settings.threads)

    return sum(
        cost.seconds / (side_by_side(dataset, stage) if stage in ("ocr", "prepare") else 1)
        for (dataset, stage), cost in costs.items()
    )


def estimate(plan: Plan, timings: Timings, cores: int | None = None) -> Estimate:
    """Of a run from nothing, one job at a time, with at most `cores` threads to a job."""
    settings, result = plan.settings, Estimate(timings.device, cores=cores or psutil.cpu_count() or 1)
    corpora = {dataset: corpus_of(settings, dataset) for dataset in settings.datasets}
    machine = Machine(timings.on_gpu, _threads(settings, cores), timings.start_up)
    for dataset, corpus in corpora.items():
        for stage, cost in _data_costs(settings, dataset, corpus).items():
            result.costs[dataset, stage] += cost
        result.costs[dataset, "report"] += REPORT
    result.costs[SHARED, "report"] += REPORT

    for name, read in _pages(plan, corpora).items():
        model, speed = settings.model_settings[name], timings.of(settings, name)
        if size_of(model) is None:
            result.notes.append(f"The size of {name} is unknown without a download; it is taken to be base size.")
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

    result.elapsed = _elapsed(settings, result.costs, result.cores)
    result.notes += [timings.note] * bool(timings.note)
    if machine.on_gpu and not timings.compiled:
        result.notes.append("Long jobs compile some steps, and run faster than this uncompiled timing.")
    if names := list(filter(plan.generates, settings.models)):
        result.notes.append(
            f"Generative models cannot be timed without their weights, and are left out: {', '.join(names)}."
        )
    if names := _uncounted(plan):
        result.notes.append(f"The passes of {', '.join(names)} are unknown and not counted.")
    for source in dict.fromkeys(corpus.source for corpus in corpora.values()):
        names = [dataset for dataset, corpus in corpora.items() if corpus.source == source]
        result.notes.append(f"Sized from {source}: {', '.join(names)}.")
    return result
