"""What would stop the chosen datasets from being prepared, found before any job starts."""

import shutil
from collections.abc import Iterator

from docxeval.common.errors import InputError
from docxeval.documents.datasets.entry import SPLITS
from docxeval.documents.datasets.formats import FORMATS, list_entries
from docxeval.documents.datasets.selection import GENERATED
from docxeval.documents.datasets.sources import ORIGINS, is_vacant
from docxeval.documents.planted import KINDS
from docxeval.settings.config import Settings, check_names


def check_available(settings: Settings) -> None:
    """Raise one error that lists every dataset that cannot be used, and what to do about it."""
    faults = []
    for dataset in settings.datasets:
        try:
            faults += [f"  {dataset}: {fault}" for fault in _faults(settings, dataset)]
        except InputError as error:
            faults.append(f"  {dataset}: {error}")
    if faults:
        advice = "Set data_dir to where the data is, or choose other datasets with --config datasets=[...]."
        raise InputError("\n".join(["These datasets are not ready.", *faults, advice]))


def _faults(settings: Settings, dataset: str) -> Iterator[str]:
    own, path = settings.dataset_settings[dataset], settings.dataset_path(dataset)
    check_names("format", [own.format], [*FORMATS, *GENERATED])
    if own.format in GENERATED:
        if own.format in KINDS and own.task != "cls":
            yield f"the format {own.format} is for the task cls, not {own.task}."
        if own.max_documents.keys() != set(SPLITS):
            yield f"generated pages need max_documents for each of {', '.join(SPLITS)}."
        return

    format, origin = FORMATS[own.format], ORIGINS.get(own.format)
    if format.task not in (None, own.task):
        yield f"the format {own.format} is for the task {format.task}, not {own.task}."
    present = bool(format.roots(path))
    if not present and not (origin and origin.automatic and is_vacant(path)):
        found = "is missing" if is_vacant(path) else f"is not in the format {own.format}"
        action = f"Get it from {origin.home} and unpack it" if origin else "Put it"
        yield f"{path.absolute()} {found}. {action} there, so that {format.layout} matches."
    elif format.may_need_ocr and not shutil.which("tesseract"):
        needed = not present or any(entry.ocr_page for entry in list_entries(path, own.format))
        if needed:
            yield "its pages need OCR, and Tesseract is not on PATH. Install it (apt install tesseract-ocr)."
