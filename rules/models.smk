"""Fine-tune each model on each dataset, then choose its baselines."""


rule finetune:
    input:
        ROOT / "data/{dataset}",
        lambda w: plan.supplied_files(w.dataset, w.model),
    output:
        directory(WORK / "finetuned"),
    params:
        job=lambda w: job("finetune", **plan.fine_tuning(w.dataset, w.model)),
    log:
        ROOT / "logs/finetune/{dataset}/{model}.log",
    threads: settings.threads
    resources:
        gpu=1,
        mem_mb=settings.memory_mb,
        runtime=1440,
    shell:
        STAGE


rule sweep:
    input:
        WORK / "finetuned",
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
    log:
        ROOT / "logs/sweep/{dataset}/{model}.log",
    threads: settings.threads
    resources:
        gpu=1,
        mem_mb=settings.memory_mb,
        runtime=360,
    shell:
        STAGE
