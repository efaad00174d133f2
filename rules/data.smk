"""Fetch each dataset, recognise the words of pages that have none, and store it in one form."""

from docxeval.documents.datasets import FORMATS
from docxeval.documents.datasets.ocr_store import OcrStore
from docxeval.documents.datasets.selection import Selection
from docxeval.documents.datasets.sources import ORIGINS


def ocr_store(dataset):
    own = settings.dataset_settings[dataset]
    return OcrStore(folder=ROOT / "ocr" / dataset, shards=own.ocr_shards, lang=own.ocr_lang)


def source_files(w):
    """A public dataset's receipt, or the files that list a user's own, so that editing them prepares it again."""
    format = settings.dataset_settings[w.dataset].format
    if format in ORIGINS:
        return [ROOT / f"downloads/{w.dataset}.json"]
    return FORMATS[format].index_files(settings.dataset_path(w.dataset)) if format in FORMATS else []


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
        source_files,
    output:
        ROOT / "ocr/{dataset}/{shard}.json",
    params:
        job=lambda w: job(
            "ocr",
            done=ROOT / f"ocr/{w.dataset}/{w.shard}.json",
            selection=Selection.of(settings, w.dataset),
            ocr=ocr_store(w.dataset),
            shard=int(w.shard),
        ),
    log:
        ROOT / "logs/ocr/{dataset}/{shard}.log",
    resources:
        mem_mb=2000,
        runtime=240,
    shell:
        STAGE


rule prepare:
    input:
        source_files,
        ocr_files,
    output:
        directory(ROOT / "data/{dataset}"),
    params:
        job=lambda w: job(
            "prepare",
            folder=ROOT / "data" / w.dataset,
            selection=Selection.of(settings, w.dataset),
            image_size=settings.image_size,
            ocr=ocr_store(w.dataset),
        ),
    log:
        ROOT / "logs/prepare/{dataset}.log",
    # Asking for more than the other jobs do would leave this one waiting for cores that they keep taking.
    threads: lambda w: settings.threads if settings.dataset_settings[w.dataset].format in FORMATS else 1
    resources:
        mem_mb=4000,
        runtime=480,
    shell:
        STAGE
