"""Fine-tune each model on each dataset, then choose its baselines."""

from snakemake.cli import get_argument_parser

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
    threads: MODEL_THREADS
    priority: 1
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
            seed=plan.seed(w.model),
            precision=settings.precision,
        ),
        recipe=recipe_of("sweep"),
    log:
        ROOT / "logs/sweep/{dataset}/{model}.log",
    threads: MODEL_THREADS
    priority: 1
    resources:
        gpu=1,
        mem_mb=settings.memory_mb,
        runtime=360,
    shell:
        RECORDED_STAGE


rule checkpoints:
    input:
        [
            ROOT / "models" / dataset / repeat
            for dataset in settings.datasets
            for model in plan.models(dataset)
            for repeat in plan.repeats(model)
        ],


# A rule with wildcards cannot be a target, and renaming it would void options such as `--set-resources finetune:...`.
# So where `finetune` is asked for as a target, that name is looked up as `checkpoints`. The rules keep their names.
if "finetune" in sys.argv and "finetune" in get_argument_parser().parse_known_args()[0].targets:
    by_name = workflow._rules
    by_name["finetune"], by_name["checkpoints"] = by_name["checkpoints"], by_name["finetune"]
