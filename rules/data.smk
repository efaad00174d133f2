"""Fetch each dataset, recognise the words of pages that have none, and store it in one form."""

from docxeval.documents.datasets import FORMATS
from docxeval.documents.datasets.sources import ORIGINS
from docxeval.stages.recipes import dataset_source


def receipt(w):
    """A public dataset is fetched first. Only its content, and not the receipt's date, outdates anything."""
    format = settings.dataset_settings[w.dataset].format
    return [ancient(ROOT / f"downloads/{w.dataset}.json")] if format in ORIGINS else []


def recognising(w, path=None):
    done, selection = ROOT / f"ocr/{w.dataset}/{w.shard}.json", plan.selection(w.dataset, path and Path(path))
    return job("ocr", done=done, selection=selection, ocr=plan.ocr(w.dataset), shard=int(w.shard))


def preparing(w, path=None):
    folder, selection = ROOT / "data" / w.dataset, plan.selection(w.dataset, path and Path(path))
    return job("prepare", folder=folder, selection=selection, image_size=settings.image_size, ocr=plan.ocr(w.dataset))


def ocr_files(w):
    own = settings.dataset_settings[w.dataset]
    shards = own.ocr_shards if own.format in FORMATS and FORMATS[own.format].may_need_ocr else 0
    return [ROOT / f"ocr/{w.dataset}/{shard}.json" for shard in range(shards)]


# The data folder is no rule's output, since Snakemake deletes outputs. The job does nothing if the data is there.
rule download:
    output:
        ROOT / "downloads/{dataset}.json",
    params:
        job=lambda w: job(
            "download",
            done=ROOT / f"downloads/{w.dataset}.json",
            path=settings.dataset_path(w.dataset),
            format=settings.dataset_settings[w.dataset].format,
        ),
    log:
        ROOT / "logs/download/{dataset}.log",
    resources:
        mem_mb=2000,
        runtime=720,
    shell:
        STAGE


rule ocr:
    input:
        receipt,
        unless_outdated("ocr"),
    output:
        ROOT / "ocr/{dataset}/{shard}.json",
    params:
        job=lambda w, output: recognising(w),
        compared=lambda w: recognising(w, first_path(dataset_source(plan, w.dataset))),
        recipe=recipe_of("ocr"),
    log:
        ROOT / "logs/ocr/{dataset}/{shard}.log",
    resources:
        mem_mb=2000,
        runtime=240,
    shell:
        RECORDED_STAGE


rule prepare:
    input:
        receipt,
        ocr_files,
        unless_outdated("prepare"),
    output:
        directory(ROOT / "data/{dataset}"),
    params:
        job=lambda w, output: preparing(w),
        compared=lambda w: preparing(w, first_path(dataset_source(plan, w.dataset))),
        recipe=recipe_of("prepare"),
    log:
        ROOT / "logs/prepare/{dataset}.log",
    priority: 1  # ahead of other datasets' OCR, since the GPUs wait for it
    threads: lambda w: settings.threads if settings.dataset_settings[w.dataset].format in FORMATS else 1
    resources:
        mem_mb=4000,
        runtime=480,
    shell:
        RECORDED_STAGE
