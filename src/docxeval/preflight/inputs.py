"""Look at the documents and the weights that jobs are about to open."""

import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from docxeval.common.errors import InputError
from docxeval.documents.datasets import FORMATS
from docxeval.documents.datasets.selection import Selection
from docxeval.documents.ocr import recognise
from docxeval.settings.config import Settings
from docxeval.stages.plan import split_repeat


class Job(NamedTuple):
    rule: str
    dataset: str = ""
    model: str = ""


def count_documents(settings: Settings, dataset: str) -> int | None:
    """List and split a dataset as `prepare` will, and try its OCR. None if it has no files here."""
    own, selection = settings.dataset_settings[dataset], Selection.of(settings, dataset)
    format = FORMATS.get(own.format)
    if not (format and selection.path and format.roots(selection.path)):
        return None
    count = selection.plan.kept
    pages = (entry.ocr_page for entry in selection.entries() if entry.ocr_page)
    if format.may_need_ocr and shutil.which("tesseract") and (first := next(pages, None)):
        recognise(Image.new("RGB", (32, 32), "white"), own.ocr_lang)
        if own.format == "docvqa":
            gaps = len({first, *pages})
            print(f"docxeval: Tesseract will read the pages of {dataset} that lack OCR: {gaps}.", file=sys.stderr)
    return count


class Weights(NamedTuple):
    """What a model starts from: a folder, a name on the Hub, or neither if it is untrained."""

    model: str
    name: str | None
    revision: str | None

    @classmethod
    def of(cls, settings: Settings, dataset: str, model: str) -> "Weights":
        model, _ = split_repeat(model)
        own = settings.model_settings[model]
        supplied = own.finetuned.get(dataset)
        return cls(model, supplied or own.checkpoint or own.text_weights, None if supplied else own.revision)

    @property
    def folder(self) -> Path | None:
        """Where they are on this machine: the user's folder, or one in the Hub's cache."""
        if self.name is None or Path(self.name).is_dir():
            return Path(self.name) if self.name else None
        from huggingface_hub import try_to_load_from_cache  # slow to import, and `quick` does without
        from huggingface_hub.errors import HFValidationError

        try:
            config = try_to_load_from_cache(self.name, "config.json", revision=self.revision)
        except HFValidationError:
            return None
        return Path(config).parent if isinstance(config, str) else None


def check_weights(weights: Weights) -> None:
    """Refuse what cannot be opened, as far as that is known without a network."""
    if weights.name is None:
        return
    start = f"The model {weights.model} starts from {weights.name}"
    if folder := weights.folder:
        if not (folder / "config.json").exists():
            raise InputError(f"{start}, which holds no config.json. Name the folder that save_pretrained wrote.")
        return
    from huggingface_hub import constants
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(weights.name)
    except HFValidationError:
        raise InputError(f"{start}, which is neither a folder nor a name on the Hub.") from None
    if constants.HF_HUB_OFFLINE:
        raise InputError(f"{start}, which is not in the Hub's cache, and HF_HUB_OFFLINE forbids a download.")
