"""DocXEval: prepare -> fine-tune -> baseline sweep -> attribute -> evaluate -> analyse -> report."""


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/models.smk"
include: "rules/explain.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        ROOT / "report/index.html",
        [dataset_targets(dataset) for dataset in settings.datasets],


for dataset in settings.dataset_settings:

    rule:
        name: dataset
        input:
            dataset_targets(dataset),
