"""Say in one message all that is known to stop a run, before its first job. Nothing here loads torch."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from docxeval.common.errors import InputError
from docxeval.documents.datasets import check_available
from docxeval.preflight import disk, gpu, inputs
from docxeval.preflight.inputs import Job
from docxeval.settings.config import Settings
from docxeval.stages.nvidia import USE_THE_CPU
from docxeval.stages.plan import Plan

MODEL_RULES = ("finetune", "sweep", "attribute", "evaluate", "timings")
CPU_PRESETS = ("quick", "truth", "small")


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        faults.append(str(error))


def _message(faults: Iterable[str]) -> str:
    items = ("- " + fault.replace("\n", "\n  ") for fault in dict.fromkeys(faults))
    return "\n".join(["No job was started. Put this right, and run the same command again.", *items])


def _braces(settings: Settings, datasets: list[str]) -> Iterator[str]:
    paths: dict[str, object] = {"results_dir": settings.results_dir, "data_dir": settings.data_dir}
    for dataset in datasets:
        paths[f"The path of {dataset}"] = settings.dataset_settings[dataset].path
        for model in settings.models:
            paths[f"The folder of {model} for {dataset}"] = inputs.Weights.of(settings, dataset, model).name
    for name, path in paths.items():
        if {"{", "}"} & set(str(path)):
            yield f"{name} is {path}. Snakemake reads braces in a path as a wildcard, so choose one without them."


def check_plan(plan: Plan, targets: list[str], local: bool) -> None:
    """Refuse wrong settings and missing data, in a dry run too.

    The slower checks wait until it is known which jobs will run, unless the run stops here anyway.
    """
    settings, datasets = plan.settings, plan.wanted(targets)
    faults = list(_braces(settings, datasets))
    with _noting(faults):
        plan.check(targets)
    with _noting(faults):
        check_available(settings.model_copy(update={"datasets": datasets}))
    if faults:
        raise InputError(_message(faults + _faults_of(plan, _jobs_left(plan, datasets), local)))


def check_start(plan: Plan, jobs: Iterable[Any], local: bool) -> None:
    """Try what these jobs of Snakemake's will need. A GPU is tried only if they are `local` to this machine."""
    named = {Job(job.rule.name, job.wildcards.get("dataset", ""), job.wildcards.get("model", "")) for job in jobs}
    if faults := _faults_of(plan, named, local):
        sys.exit(f"docxeval: {_message(faults)}")  # Snakemake would bury an exception in a traceback


def _jobs_left(plan: Plan, datasets: list[str]) -> set[Job]:
    """A guess, from which settings have finished."""
    root = plan.settings.root
    left = [(d, m) for d in datasets for m in plan.models(d) if not (root / "settings" / d / m).exists()]
    unprepared = {dataset for dataset, _ in left if not (root / "data" / dataset).exists()}
    jobs = {Job(rule, dataset) for rule in ("download", "prepare") for dataset in unprepared}
    return jobs | {Job(rule, *setting) for rule in MODEL_RULES for setting in left}


def _faults_of(plan: Plan, jobs: set[Job], local: bool) -> list[str]:
    settings, faults = plan.settings, list[str]()
    if local and any(job.rule in MODEL_RULES for job in jobs) and (fault := gpu.fault()):
        if settings.preset in CPU_PRESETS:
            print(f"docxeval: {fault}\nThe preset {settings.preset} suits a CPU, so it runs there.", file=sys.stderr)
            os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
        else:
            faults.append(f"{fault}\n{USE_THE_CPU}")
    documents = {}
    for rule, dataset, model in sorted(jobs):
        with _noting(faults):
            if rule == "prepare":
                documents[dataset] = inputs.count_documents(settings, dataset)
            elif rule == "finetune":
                inputs.check_weights(inputs.Weights.of(settings, dataset, model))
    return faults + list(disk.faults(disk.needs(plan, jobs, documents)))
