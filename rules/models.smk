"""Fine-tune each model on each dataset, then choose its baselines."""

from docxeval.stages.recipes import model_source


def fine_tuning(w, start=None):
    return job("finetune", **plan.fine_tuning(w.dataset, w.model, start))


rule finetune:
    input:
        ROOT / "data/{dataset}",
        unless_outdated("finetune"),
    output:
        directory(WORK / "finetuned"),
    params:
        job=lambda w, output: fine_tuning(w),
        compared=lambda w: fine_tuning(w, first_path(model_source(plan, w.dataset, w.model))),
        recipe=recipe_of("finetune"),
    log:
        ROOT / "logs/finetune/{dataset}/{model}.log",
    threads: settings.threads
    resources:
        gpu=1,
        mem_mb=settings.memory_mb,
        runtime=1440,
    shell:
        RECORDED_STAGE


rule sweep:
    input:
        WORK / "finetuned",
        unless_outdated("sweep"),
    output:
        directory(ROOT / "models/{dataset}/{model}"),
        WORK / "setting.json",
    params:
        job=lambda w: job(
            "sweep",
            setting=plan.setting(w.dataset, w.model),
            sweep=plan.sweep(w.dataset),
            seed=settings.seed,
            precision=settings.precision,
        ),
        recipe=recipe_of("sweep"),
    log:
        ROOT / "logs/sweep/{dataset}/{model}.log",
    threads: settings.threads
    resources:
        gpu=1,
        mem_mb=settings.memory_mb,
        runtime=360,
    shell:
        RECORDED_STAGE
