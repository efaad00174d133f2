"""A generative model as a setting. It is used as published, so its folder in a run only names it."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from docxeval.backends.generative import LocalGenerator
from docxeval.common.errors import InputError
from docxeval.common.files import read_json, write_json
from docxeval.common.seeds import digest, generator
from docxeval.documents.datasets.entry import reading
from docxeval.documents.datasets.selection import Selection
from docxeval.documents.document import Document
from docxeval.documents.prepared import Prepared
from docxeval.engine.generative_game import GenerativeModel
from docxeval.models.checkpoint import CONVENTIONS
from docxeval.models.generative import GenerativeCheckpoint, generates
from docxeval.models.loading import hub_revision
from docxeval.models.tasks import score
from docxeval.settings.config import GENERATIVE, ModelSettings
from docxeval.stages.devices import environment, own_device
from docxeval.stages.fingerprint import fingerprint_in
from docxeval.stages.plan import Setting, split_repeat

log = logging.getLogger(__name__)


def named_in(folder: Path) -> dict[str, Any] | None:
    """The generative model that a run's folder names, if it is such a folder."""
    return read_json(folder / CONVENTIONS).get(GENERATIVE) if (folder / CONVENTIONS).exists() else None


def open_generative(named: dict[str, Any], device: str, precision: str = "auto") -> GenerativeModel:
    dtype = None if precision == "auto" else getattr(torch, precision)
    checkpoint = GenerativeCheckpoint.load(named["name"], torch.device(device), dtype, named["revision"])
    return GenerativeModel(LocalGenerator(checkpoint))


def _page_path(setting: Setting, id: str) -> Path:
    return setting.work / "finetuned/pages" / f"{digest(id)}.png"


def with_whole_page(setting: Setting, document: Document) -> Document:
    """The prepared data holds small squares, which no model could read."""
    return replace(document, image=_page_path(setting, document.id).read_bytes())


def _keep_pages(setting: Setting, selection: Selection, ids: set[str]) -> None:
    for entry in (entry for entry in selection.entries() if entry.id in ids):
        (path := _page_path(setting, entry.id)).parent.mkdir(parents=True, exist_ok=True)
        with reading(entry.source):
            entry.load().picture().save(path, compress_level=1)


def adopt(setting: Setting, source: ModelSettings, selection: Selection, count: int, seed: int) -> None:
    """In place of fine-tuning: keep the pages that will be explained, and score the model's answers on those."""
    name, folder = str(source.checkpoint), setting.work / "finetuned"
    if not generates(name, source.revision):
        raise InputError(f"{name} is no generative model, so give {setting.model} its own architecture.")
    test = Prepared(setting.data).split("test")[:count]
    _keep_pages(setting, selection, {document.id for document in test})
    with own_device() as device:
        model = open_generative({"name": name, "revision": source.revision}, device)
        said = [model.read(with_whole_page(setting, document)).values for document in test]
    task, rng = model.task, generator(seed, "chance")
    record = {
        "checkpoint": name,
        "text_only": False,
        "revision": hub_revision(name, source.revision),
        "score_name": task.score_name,
        "test_score": float(
            score(task.tally(d, " ".join(v.text for v in own)) for d, own in zip(test, said, strict=True))
        ),
        "chance_score": float(score(task.tally(document, task.guess(document, rng, test)) for document in test)),
        "validation_score": None,
        "epochs": None,
    }
    log.info("test %(score_name)s %(test_score).3f; chance is %(chance_score).3f", record)
    assert isinstance(model.generator, LocalGenerator)
    model.generator.model.config.save_pretrained(folder)
    named = {"name": name, "revision": record["revision"], "content": fingerprint_in(setting.source).get("content")}
    write_json(folder / CONVENTIONS, {GENERATIVE: named})
    about = {
        "dataset": setting.dataset,
        "model": split_repeat(setting.model)[0],
        "task": task.name,
        "architecture": model.generator.model.config.model_type,
        "box_level": "word",
        "baselines": model.baselines,
        "sweep": [],
        "environment": environment(device, str(model.fast)),
    }
    write_json(folder / "training.json", about | model.how_run | record)


def publish(setting: Setting, precision: str) -> None:
    """In place of the sweep: blank paper and an absent word are the only baselines that a page can show."""
    source = setting.work / "finetuned"
    setting.checkpoint.mkdir(parents=True, exist_ok=True)
    for name in CONVENTIONS, "config.json":
        shutil.copyfile(source / name, setting.checkpoint / name)
    record = read_json(source / "training.json")
    record["environment"] |= {} if precision == "auto" else {"precision": precision}
    write_json(setting.work / "setting.json", record)
