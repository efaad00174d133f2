"""The settings, checked before any job starts, and what every rule shares."""

import os
import shlex
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

from docxeval import preflight
from docxeval.common.errors import InputError
from docxeval.stages.freshness import Freshness
from docxeval.stages.nvidia import has_gpu
from docxeval.stages.plan import Plan, job
from docxeval.stages.recipes import recipe
from docxeval.stages.sharing import Sharing
from docxeval.stages.withdraw import withdraw


def stop(message):
    print(f"docxeval: {message}", file=sys.stderr, flush=True)
    os._exit(1)  # Snakemake would bury the message in a traceback


try:
    plan = Plan(config)
    if workflow.is_main_process and "--unlock" not in sys.argv:
        print(plan.heading, file=sys.stderr)
        preflight.check_plan(plan, sys.argv[1:], local=not workflow.resource_settings.nodes)
except InputError as error:
    stop(error)

settings = plan.settings
ROOT = settings.root
WORK = ROOT / "work/{dataset}/{model}"
STAGE = shlex.quote(sys.executable) + " -m docxeval.stages {rule} {params.job:q} --log {log:q}"
RECORDED_STAGE = STAGE + " --recipe {params.recipe:q}"
shards = plan.shards
freshness = Freshness(plan)

LOCAL = workflow.is_main_process and not workflow.resource_settings.nodes
gpus = workflow.global_resources.get("gpu").value
sharing = Sharing.of(settings, gpus, LOCAL)
sharing.publish()
if gpus:  # users count GPUs, and Snakemake is to count the places on them
    workflow.register_resource("gpu", gpus * sharing.jobs)
# Work on a GPU keeps one core busy. A job that asked for more would wait for ever behind jobs that take one, as OCR's do.
MODEL_THREADS = 1 if LOCAL and has_gpu() else settings.threads


def unless_outdated(name):
    """An input function that adds no file, but forces a job of that rule whose output no longer holds."""

    def check(w):
        output = getattr(rules, name).output[0].format(**w)
        try:
            reason = workflow.is_main_process and freshness.outdated(name, Path(output), **w)
        except InputError as error:
            stop(error)
        if reason and output not in workflow.dag.forcefiles:
            if "shard" not in w.keys():  # a setting has up to hundreds
                print(f"{output} will be made again, since {reason}.", file=sys.stderr)
            workflow.dag.forcefiles.add(output)
        return []

    return check


def recipe_of(name):
    """Snakemake does not compare a param whose function takes `output`."""
    return lambda w, output: recipe(plan, name, Path(output[0]), **w).model_dump_json()


def first_path(source):
    """Where the run first read a folder, if it has moved. Params that name that place keep a move from costing a rerun."""
    first = source and source.known().get("first")
    return first if first and first != str(source.path) else None


onstart:
    if workflow.non_local_exec and not plan.named:  # each node reads this file again, and would choose for itself
        raise WorkflowError("A cluster run needs its preset named. Add --config preset=paper.")
    if not workflow.touch:
        preflight.check_start(plan, workflow.dag.needrun_jobs(), local=workflow.local_exec)
    for folder in [] if settings.report.show_documents else withdraw(ROOT / "report"):
        print(f"Removed the page in {folder}, which may have shown documents.", file=sys.stderr)


onsuccess:
    if missing := freshness.missing():
        raise WorkflowError(
            f"The run is finished but for these optional analyses, which failed: {'; '.join(missing)}. "
            f"The logs in {ROOT / 'logs'} say why. The same command tries them again."
        )


wildcard_constraints:
    dataset="[^/]+",
    model="[^/]+",
    shard=r"\d+",


rule record:
    input:
        unless_outdated("record"),
    output:
        ROOT / "run.json",
        touch(plan.witness),
    params:
        job=job("record", path=ROOT / "run.json", reason=plan.reason, settings=settings),
    log:
        ROOT / "logs/record.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=500,
        runtime=5,
    shell:
        STAGE
