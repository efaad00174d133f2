"""The settings, checked before any job starts, and what every rule shares."""

import os
import shlex
import sys

from snakemake.exceptions import WorkflowError

from docxeval import preflight
from docxeval.errors import InputError
from docxeval.stages.nvidia import has_gpu
from docxeval.stages.plan import Plan, job

try:
    plan = Plan(config)
    if workflow.is_main_process and "--unlock" not in sys.argv:
        print(plan.heading, file=sys.stderr)
        preflight.check_plan(plan, sys.argv[1:], local=not workflow.resource_settings.nodes)
except InputError as error:
    print(f"docxeval: {error}", file=sys.stderr)
    os._exit(1)  # Snakemake would bury the message in a traceback

settings = plan.settings
ROOT = settings.root
WORK = ROOT / "work/{dataset}/{model}"
STAGE = shlex.quote(sys.executable) + " -m docxeval.stages {rule} {params.job:q} --log {log:q}"
shards = plan.shards

# It changes no result, so it stays out of the params, where a change would run jobs again.
os.environ["DOCXEVAL_BATCH_TOKENS"] = str(settings.batch_tokens or 0)


onstart:
    if workflow.non_local_exec and not plan.named:  # each node reads this file again, and would choose for itself
        raise WorkflowError("A cluster run needs its preset named. Add --config preset=paper.")
    if not workflow.touch:
        preflight.check_start(plan, workflow.dag.needrun_jobs(), local=workflow.local_exec)


wildcard_constraints:
    dataset="[^/]+",
    model="[^/]+",
    shard=r"\d+",


rule record:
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
