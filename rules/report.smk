"""From scores to pages. No rule here loads a model, and all but the first read only ROOT/settings/."""

from docxeval.common.seeds import digest


def folders(*datasets):
    return [ROOT / "settings" / dataset / model for dataset in datasets for model in plan.models(dataset)]


def repeats(w):
    return [plan.setting(w.dataset, repeat).work for repeat in plan.repeats(w.model)]


def manifests(w):
    return [work / f"evaluate/{shard}.json" for work in repeats(w) for shard in shards(w.dataset)]


def timings_of(w):
    first = plan.repeats(w.model)[0]
    return ROOT / f"timings/{w.dataset}/{first}.parquet" if (w.dataset, w.model) in plan.timed else None


def collecting_so_far(w):
    others = folders(*(dataset for dataset in settings.datasets if dataset != w.dataset))
    recipes = {str(own): digest(recipe(plan, "summarise", own, *own.parts[-2:]).values) for own in others}
    every = folders(*dict.fromkeys([*settings.datasets, w.dataset]))
    return job("collect", folders=every, out=ROOT / "scores.parquet", recipes=recipes)


def dataset_targets(dataset):
    return [ROOT / f"report/{dataset}/index.html", ROOT / f"analysis/collected/{dataset}"]


rule summarise:
    input:
        manifests,
        lambda w: [manifest.with_suffix(".parquet") for manifest in manifests(w)],
        lambda w: timings_of(w) or [],
        lambda w: [work / "setting.json" for work in repeats(w)],
        unless_outdated("summarise"),
    output:
        directory(ROOT / "settings/{dataset}/{model}"),
    params:
        job=lambda w: job(
            "summarise",
            manifests=manifests(w),
            setting=repeats(w)[0] / "setting.json",
            others=[work / "setting.json" for work in repeats(w)[1:]],
            data=plan.setting(w.dataset, w.model).data,
            timings=timings_of(w),
            preset=settings.preset,
            values=plan.result_values,
            report=settings.report,
            folder=ROOT / "settings" / w.dataset / w.model,
        ),
        recipe=recipe_of("summarise"),
    log:
        ROOT / "logs/summarise/{dataset}/{model}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        RECORDED_STAGE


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
        job=collecting_so_far,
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
        unless_outdated("analyse"),
    output:
        directory(ROOT / "analysis/study"),
    params:
        job=job(
            "analyse",
            folders=folders(*settings.datasets),
            analysis=settings.analysis,
            claims=True,
            documents=settings.report.show_documents,
            out=ROOT / "analysis/study",
        ),
        recipe=recipe_of("analyse"),
    log:
        ROOT / "logs/analyse.log",
    threads: 1
    resources:
        mem_mb=3000,
        runtime=30,
    shell:
        RECORDED_STAGE


rule analyse_dataset:
    input:
        lambda w: folders(w.dataset),
        unless_outdated("analyse_dataset"),
    output:
        directory(ROOT / "analysis/datasets/{dataset}"),
    params:
        job=lambda w: job(
            "analyse",
            folders=folders(w.dataset),
            analysis=settings.analysis,
            claims=False,
            documents=settings.report.show_documents,
            out=ROOT / "analysis/datasets" / w.dataset,
        ),
        recipe=recipe_of("analyse_dataset"),
    log:
        ROOT / "logs/analyse/{dataset}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        RECORDED_STAGE.replace("{rule}", "analyse")


rule report_dataset:
    input:
        ROOT / "analysis/datasets/{dataset}",
        ROOT / "run.json",
        unless_outdated("report_dataset"),
    output:
        ROOT / "report/{dataset}/index.html",
    params:
        job=lambda w: job(
            "report",
            folders=folders(w.dataset),
            analysis=ROOT / "analysis/datasets" / w.dataset,
            reason=plan.reason,
            documents=settings.report.show_documents,
            whole=False,
            out=ROOT / "report" / w.dataset,
        ),
        recipe=recipe_of("report_dataset"),
    log:
        ROOT / "logs/report/{dataset}.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        RECORDED_STAGE.replace("{rule}", "report")


rule report:
    input:
        ROOT / "analysis/study",
        [ROOT / f"report/{dataset}/index.html" for dataset in settings.datasets],  # it shows their figures
        ancient(ROOT / "scores.parquet"),  # not read, but a finished run has it
        unless_outdated("report"),
    output:
        ROOT / "report/index.html",
    params:
        job=job(
            "report",
            folders=folders(*settings.datasets),
            analysis=ROOT / "analysis/study",
            reason=plan.reason,
            documents=settings.report.show_documents,
            whole=True,
            out=ROOT / "report",
        ),
        recipe=recipe_of("report"),
    log:
        ROOT / "logs/report.log",
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    shell:
        RECORDED_STAGE
