"""A fine-tuned model of the user's, fitted to a dataset's labels and checked as `explain` checks one."""

import logging
import re
from collections.abc import Sequence

from docxeval.common.errors import InputError
from docxeval.documents.document import Document
from docxeval.documents.prepared import Prepared
from docxeval.engine.network import Network
from docxeval.models.checkpoint import Checkpoint, Conventions

log = logging.getLogger(__name__)

CHECKED = 3  # documents


def _name(label: str) -> str:
    return re.sub(r"^[BIESLU]-", "", label)


def _plain(name: str) -> str:
    return re.sub(r"[._\- ]", " ", name.casefold())


def respelled(own: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """A model's labels in a dataset's spelling, where the two differ only in case and separators.

    CORD's `MENU.SUB.NM` is `MENU.SUB_NM` to most published models. A name with several such matches is left alone.
    """
    ours, theirs = set(map(_name, own)), set(map(_name, wanted))
    spelling = {}
    for name in ours - theirs:
        rivals, matches = ([other for other in names if _plain(other) == _plain(name)] for names in (ours, theirs))
        if len(rivals) == len(matches) == 1:
            spelling[name] = matches[0]
    return [label.removesuffix(_name(label)) + spelling.get(_name(label), _name(label)) for label in own]


def load_supplied(name: str, data: Prepared, conventions: Conventions) -> Checkpoint:
    """The model with the dataset's labels, which are then what every later stage reads and compares."""
    checkpoint = Checkpoint.load(name, conventions)
    model, task = checkpoint.model, checkpoint.task
    if task.name != data.summary["task"]:
        raise InputError(f"{name} has a {task.name} head, but the dataset's task is {data.summary['task']}.")
    labels = respelled(task.labels, data.summary["labels"])
    if unknown := [label for label in data.summary["labels"] if label not in labels and not label.startswith("I-")]:
        raise InputError(
            f"{name} lacks the labels {unknown}. Rename its labels {task.labels} in config.json's id2label."
        )
    if changed := [f"{old} as {new}" for old, new in zip(task.labels, labels, strict=True) if old != new]:
        log.info("reading the labels %s", ", ".join(changed))
    model.config.id2label = dict(enumerate(labels))
    model.config.label2id = {label: column for column, label in enumerate(labels)}
    return checkpoint.replace()


def check_supplied(checkpoint: Checkpoint, documents: Sequence[Document], device: str) -> None:
    """Refuse a model that cannot be explained now, and not after it has been scored."""
    network = Network(checkpoint, device)
    if checkpoint.pixels and not checkpoint.conventions.square and not checkpoint.pixels.makes_square():
        raise InputError(
            f"{checkpoint.name}'s image processor keeps a page's proportions, but the workflow stores square pages. "
            "Use `docxeval evaluate` on the files, or fine-tune the model in the workflow."
        )
    for document in documents[:CHECKED]:
        network.features(checkpoint.windows(document)[0])
