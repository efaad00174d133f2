"""Compare the free disk with a run's estimated peak. Unlike `docxeval estimate`, this builds and times no model."""

import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from docxeval.documents.datasets.entry import SPLITS
from docxeval.documents.datasets.selection import Selection
from docxeval.documents.datasets.sources import ORIGINS, is_vacant, scratch_of
from docxeval.estimate.corpus import STAND_INS, TYPICAL, Corpus
from docxeval.preflight.inputs import Job, Weights
from docxeval.settings.config import Settings
from docxeval.stages.plan import Plan

GB = 1e9
SKIP = "DOCXEVAL_IGNORE_DISK"
BASE_GB = 0.5  # the weights of a base-size model, and of any whose size is unknown
SMALLER_GB = {"sentence-transformers/all-MiniLM-L6-v2": 0.09, "distilbert/distilroberta-base": 0.33}
PROGRESS = 8  # times the weights: training's file is four times their size, and is written anew beside the old one


class Need(NamedTuple):
    """Bytes in a folder. A run has two peaks: while archives lie beside their contents, and near its end."""

    folder: Path
    purpose: str
    late: float
    early: float = 0


def _corpus(settings: Settings, dataset: str) -> Corpus:
    own = settings.dataset_settings[dataset]
    return TYPICAL.get(own.format) or TYPICAL[STAND_INS[own.task]]


def _stored(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def _download(settings: Settings, dataset: str) -> Iterator[Need]:
    origin, path = ORIGINS.get(settings.dataset_settings[dataset].format), settings.dataset_path(dataset).resolve()
    if origin and origin.automatic and is_vacant(path):
        size, begun = _corpus(settings, dataset).download_gb * GB, _stored(scratch_of(path))
        yield Need(path.parent, "downloads", size - begun, 2 * size - begun)


def _prepared(settings: Settings, dataset: str, count: int | None) -> float:
    corpus, most = _corpus(settings, dataset), Selection.of(settings, dataset).sampling.max_documents
    if count is None:
        count = sum(map(min, corpus.documents, (most.get(split, sys.maxsize) for split in SPLITS)))
    return count * corpus.page_bytes(settings.image_size)


def _weights(settings: Settings, weights: Weights) -> float:
    if folder := weights.folder:
        sizes = (sum(file.stat().st_size for file in folder.glob(kind)) for kind in ("*.safetensors", "*model*.bin"))
        if found := next(filter(None, sizes), 0):
            return found
    if weights.name:
        return SMALLER_GB.get(weights.name, BASE_GB) * GB
    size = settings.model_settings[weights.model].size
    width, layers = size.get("hidden_size", 768), size.get("num_hidden_layers", 12)
    return 4 * width * (12 * width * layers + 5000)  # a layer has 12 square matrices; the rest is embedding tables


def _records(plan: Plan, dataset: str, model: str) -> float:
    """Of the pages still to be explained: per target and method, a float64 for each group, draw and curve step."""
    settings, corpus, own = plan.settings, _corpus(plan.settings, dataset), plan.settings.dataset_settings[dataset]

    def page(words: float) -> float:
        words, probes = min(words, settings.window / corpus.tokens_per_word[0]), settings.probes
        targets = min({"cls": 1, "ser": words, "qa": 2}[own.task], settings.sample_of(dataset).targets or words)
        groups = 3 * words + (settings.image_size // 16) ** 2  # as for a model with every modality
        numbers = groups + probes.infidelity_draws + 2 * min(probes.curve_steps, groups)
        numbers += ("authors" in settings.protocols) * (
            2 * groups + probes.curve_steps
        )  # drops by count, from both ends
        return 8 * targets * len(plan.methods) * numbers + 3 * probes.subsets * groups  # and the subsets' masks

    done = len(list((plan.setting(dataset, model).work / "parts").glob("[!.]*")))
    return max(settings.explained(dataset) - done, 0) * fmean(map(page, corpus.words))


def needs(plan: Plan, jobs: Iterable[Job], documents: Mapping[str, int | None]) -> list[Need]:
    """What the jobs add to the disk. One that replaces its old output adds nothing."""
    settings, root = plan.settings, plan.settings.root
    found, fetched, largest = [Need(root, "reports", 0.01 * GB)], {}, 0.0
    for rule, dataset, model in jobs:
        setting = plan.setting(dataset, model)
        if rule == "download":
            found += _download(settings, dataset)
        elif rule == "prepare" and not setting.data.exists():
            found.append(Need(root, "prepared pages", _prepared(settings, dataset, documents.get(dataset))))
        elif rule == "evaluate":
            found.append(Need(root, "model outputs", _records(plan, dataset, model)))
        elif rule in ("finetune", "sweep"):
            weights = Weights.of(settings, dataset, model)
            size, output = _weights(settings, weights), setting.checkpoint
            if rule == "finetune":
                output, largest = setting.work / "finetuned", max(largest, size * (not plan.generates(model)))
                if weights.name and not weights.folder:
                    fetched[weights.name] = size
            found.append(Need(root, "models", size * (not output.exists() and not plan.generates(model))))
    if fetched:
        from huggingface_hub.constants import HF_HUB_CACHE

        found.append(Need(Path(HF_HUB_CACHE), "the Hub's cache", *[sum(fetched.values())] * 2))
    return [*found, Need(root, "models", *[PROGRESS * largest] * 2)]


def _existing(folder: Path) -> Path:
    """The nearest folder that is there. Path.exists would raise within one that may not be entered."""
    folder = folder.resolve()
    return next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))


def faults(needs: Iterable[Need]) -> Iterator[str]:
    """One for each folder that cannot be written, and for each file system that would fill."""
    disks = defaultdict(list)
    for need in needs:
        there = _existing(need.folder)
        if there.is_dir() and os.access(there, os.W_OK):
            disks[there.stat().st_dev].append(need)
        else:
            yield f"The run cannot write in {need.folder.absolute()}, since {there} is not a folder that it may change."
    for shared in () if os.environ.get(SKIP) == "1" else disks.values():
        early, late = defaultdict[str, float](float), defaultdict[str, float](float)
        for need in shared:
            early[need.purpose] += need.early
            late[need.purpose] += need.late
        parts = max(early, late, key=lambda each: sum(each.values()))
        free = shutil.disk_usage(_existing(shared[0].folder)).free
        if (peak := sum(parts.values())) > free:
            folders = " and ".join(sorted({str(need.folder.absolute()) for need in shared}))
            shares = ", ".join(f"{size / GB:.3g} for {name}" for name, size in parts.items() if size > peak / 100)
            yield (
                f"The disk that holds {folders} has {free / GB:.3g} GB free, and the run needs an estimated "
                f"{peak / GB:.3g} GB at its peak: {shares}.\nMake room, set data_dir or results_dir to another disk, "
                f"or run one dataset at a time. To start anyway: export {SKIP}=1"
            )
