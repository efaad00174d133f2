"""Fine-tune a model on a dataset, or take the user's own, and score it on test."""

import logging
import shutil

import torch

from docxeval.common.errors import InputError
from docxeval.common.files import write_json
from docxeval.common.seeds import digest
from docxeval.documents.datasets.selection import Selection
from docxeval.documents.prepared import Prepared
from docxeval.models.build import build
from docxeval.models.checkpoint import Conventions
from docxeval.models.loading import hub_revision
from docxeval.models.training import chance_score, fine_tune, task_score
from docxeval.settings.config import BoxLevel, ModelSettings, TrainingSettings
from docxeval.stages import generative
from docxeval.stages.devices import alone_if_need_be, own_device
from docxeval.stages.fingerprint import fingerprint_in
from docxeval.stages.plan import VERSIONS, Setting
from docxeval.stages.sharing import Sharing
from docxeval.stages.supplied import check_supplied, load_supplied

log = logging.getLogger(__name__)


@alone_if_need_be
def run(
    setting: Setting,
    source: ModelSettings | str,
    training: TrainingSettings | None,
    box_level: BoxLevel,
    window: int,
    image_size: int,
    seed: int,
    explained: tuple[Selection, int] | None = None,
) -> None:
    """A generative model is not trained. It comes with the dataset, and how many of its questions are `explained`."""
    if explained and not isinstance(source, str):
        generative.adopt(setting, source, *explained, seed)
        return
    data = Prepared(setting.data)
    train, validation, test = map(data.split, ("train", "validation", "test"))
    conventions = Conventions(box_level=box_level, window=window, image_mean=data.summary["image_mean"])
    torch.manual_seed(seed)
    if isinstance(source, str):
        checkpoint, name, revision = load_supplied(source, data, conventions), source, None
    else:
        checkpoint = build(source, data.summary["task"], data.summary["labels"], conventions, image_size, train)
        name, revision = source.checkpoint or source.text_weights or "", source.revision
    if checkpoint.pixels and (side := checkpoint.pixels.side) != image_size:
        raise InputError(f"{setting.model} needs the setting image_size={side}.")
    if checkpoint.windower and checkpoint.windower.size != window:
        log.warning("%s reads windows of %d tokens, not %d", setting.model, checkpoint.windower.size, window)

    # Progress counts only for the same recipe on the same prepared data.
    prepared_at = (setting.data / "summary.json").stat().st_mtime_ns
    recipe = digest(VERSIONS["finetune"], source, training, conventions, image_size, seed, prepared_at)
    recipe += fingerprint_in(setting.source).get("content", "")  # and from the same starting weights
    progress, scores = setting.work / "progress", []
    with own_device() as device:
        checkpoint.model.to(device)
        if training is None:
            check_supplied(checkpoint, test, device)
        else:
            workers = 0 if device == "cpu" else Sharing.current().loaders
            scores = fine_tune(checkpoint, train, validation, training, seed, progress / f"{recipe}.pt", workers)
        record = {
            "checkpoint": name or None,
            "text_only": not isinstance(source, str) and not source.checkpoint and bool(source.text_weights),
            "revision": hub_revision(name or None, revision),
            "score_name": checkpoint.task.score_name,
            "test_score": task_score(checkpoint, test),
            "chance_score": chance_score(checkpoint, test, seed),
            "validation_score": max(scores, default=None),
            "epochs": len(scores) or None,
        }
    log.info("test %(score_name)s %(test_score).3f; chance is %(chance_score).3f", record)
    checkpoint.save(setting.work / "finetuned")
    write_json(setting.work / "finetuned/training.json", record)
    shutil.rmtree(progress, ignore_errors=True)
