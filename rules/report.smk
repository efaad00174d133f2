"""From scores to pages. No rule here loads a model, and all but the first read only ROOT/settings/."""

from docxeval.files import WORKFLOW

TEMPLATES = sorted(path for path in (WORKFLOW / "report").rglob("*") if path.is_file())
# What a report compares when it combines settings from several runs.
RESULT_SETTINGS = {"seed", "window", "image_size", "max_targets", "methods", "metrics", "probes", "scoring"}


def folders(*datasets):
    return [ROOT / "settings" / dataset / model for dataset in datasets for model in plan.models(dataset)]


def manifests(w):
    return [ROOT / f"work/{w.dataset}/{w.model}/evaluate/{shard}.json" for shard in shards(w.dataset)]


def timings_of(w):
    return ROOT / f"timings/{w.dataset}/{w.model}.parquet" if (w.dataset, w.model) in plan.timed else None


def dataset_targets(dataset):
    return [ROOT / f"report/{dataset}/index.html", ROOT / f"analysis/collected/{dataset}"]


rule summarise:
    input:
        manifests,
        lambda w: [manifest.with_suffix(".parquet") for manifest in manifests(w)],
        lambda w: timings_of(w) or [],
        WORK / "setting.json",
    output:
        directory(ROOT / "settings/{dataset}/{model}"),
    params:
        job=lambda w: job(
            "summarise",
            manifests=manifests(w),
            setting=plan.setting(w.dataset, w.model).work / "setting.json",
            data=plan.setting(w.dataset, w.model).data,
            timings=timings_of(w),
            preset=settings.preset,
            values=settings.model_dump(include=RESULT_SETTINGS) | {"method_options": plan.methods},
            report=settings.report,
            folder=ROOT / "settings" / w.dataset / w.model,
        ),
    log:
        ROOT / "logs/summarise/{dataset}/{model}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        STAGE


rule collect:
    input:
        folders(*settings.datasets),
    output:
        ROOT / "scores.parquet",
    params:
        job=job("collect", folders=folders(*settings.datasets), out=ROOT / "scores.parquet"),
    log:
        ROOT / "logs/collect.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        STAGE


# Asking for one dataset must not run the others, so this rule cannot have scores.parquet as its output.
# It fills that file with the settings finished so far, and leaves a mark.
rule collect_so_far:
    input:
        lambda w: folders(w.dataset),
    output:
        touch(ROOT / "analysis/collected/{dataset}"),
    params:
        job=lambda w: job(
            "collect", folders=folders(*dict.fromkeys([*settings.datasets, w.dataset])), out=ROOT / "scores.parquet"
        ),
    log:
        ROOT / "logs/collect/{dataset}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        STAGE.replace("{rule}", "collect")


rule analyse:
    input:
        folders(*settings.datasets),
    output:
        directory(ROOT / "analysis/study"),
    params:
        job=job(
            "analyse",
            folders=folders(*settings.datasets),
            analysis=settings.analysis,
            claims=True,
            out=ROOT / "analysis/study",
        ),
    log:
        ROOT / "logs/analyse.log",
    threads: 1
    resources:
        mem_mb=3000,
        runtime=30,
    shell:
        STAGE


rule analyse_dataset:
    input:
        lambda w: folders(w.dataset),
    output:
        directory(ROOT / "analysis/datasets/{dataset}"),
    params:
        job=lambda w: job(
            "analyse",
            folders=folders(w.dataset),
            analysis=settings.analysis,
            claims=False,
            out=ROOT / "analysis/datasets" / w.dataset,
        ),
    log:
        ROOT / "logs/analyse/{dataset}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        STAGE.replace("{rule}", "analyse")


rule report_dataset:
    input:
        ROOT / "analysis/datasets/{dataset}",
        ROOT / "run.json",
        TEMPLATES,
    output:
        ROOT / "report/{dataset}/index.html",
    params:
        job=lambda w: job(
            "report",
            folders=folders(w.dataset),
            analysis=ROOT / "analysis/datasets" / w.dataset,
            reason=plan.reason,
            whole=False,
            out=ROOT / "report" / w.dataset,
        ),
    log:
        ROOT / "logs/report/{dataset}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        STAGE.replace("{rule}", "report")


rule report:
    input:
        ROOT / "analysis/study",
        [ROOT / f"report/{dataset}/index.html" for dataset in settings.datasets],  # it shows their figures
        ancient(ROOT / "scores.parquet"),  # not read, but a finished run has it
        TEMPLATES,
    output:
        ROOT / "report/index.html",
    params:
        job=job(
            "report",
            folders=folders(*settings.datasets),
            analysis=ROOT / "analysis/study",
            reason=plan.reason,
            whole=True,
            out=ROOT / "report",
        ),
    log:
        ROOT / "logs/report.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        STAGE
