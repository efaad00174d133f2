"""Attribute and score shards of documents. Finished documents are kept under parts/, which is no rule's output."""


rule attribute:
    input:
        ROOT / "models/{dataset}/{model}",
    output:
        WORK / "attribute/{shard}.json",
    params:
        job=lambda w: job("attribute", shard=plan.shard(w.dataset, w.model, int(w.shard))),
    log:
        ROOT / "logs/attribute/{dataset}/{model}/{shard}.log",
    threads: MODEL_THREADS
    priority: 1
    resources:
        gpu=1,
        mem_mb=settings.memory_mb,
        runtime=120,
    shell:
        STAGE


rule evaluate:
    input:
        WORK / "attribute/{shard}.json",
        unless_outdated("evaluate"),
    output:
        WORK / "evaluate/{shard}.parquet",
        WORK / "evaluate/{shard}.json",
    params:
        job=lambda w: job(
            "evaluate",
            shard=plan.shard(w.dataset, w.model, int(w.shard)),
            probes=settings.probes,
            metrics=settings.metrics,
            metric_files=plan.metric_files,
            scoring=settings.scoring,
        ),
        recipe=recipe_of("evaluate"),
    log:
        ROOT / "logs/evaluate/{dataset}/{model}/{shard}.log",
    threads: MODEL_THREADS
    priority: 1
    resources:
        gpu=1,
        mem_mb=settings.memory_mb,
        runtime=360,
    shell:
        RECORDED_STAGE


# A GPU's locks keep other jobs off it. To have a CPU to itself, a job must hold every core,
# unless a scheduler gives it cores of its own, which is when Snakemake counts jobs (`nodes`).
rule timings:
    input:
        ROOT / "models/{dataset}/{model}",
        unless_outdated("timings"),
    output:
        ROOT / "timings/{dataset}/{model}.parquet",
    params:
        job=lambda w: job("timings", **plan.timing(w.dataset, w.model)),
    log:
        ROOT / "logs/timings/{dataset}/{model}.log",
    threads: MODEL_THREADS if has_gpu() or workflow.resource_settings.nodes else workflow.resource_settings.cores or 1
    resources:
        gpu=sharing.jobs,
        mem_mb=settings.memory_mb,
        runtime=120,
    shell:
        STAGE + " || : > {output:q}"  # an empty file tells of the failure, and lets the report go ahead
