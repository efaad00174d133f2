"""Fetch a public dataset, unless its folder is already there."""

import logging
import shutil
from pathlib import Path

from filelock import FileLock

from docxeval.common.errors import InputError
from docxeval.common.files import write_json
from docxeval.documents.datasets.archives import fetch, unpack
from docxeval.documents.datasets.formats import list_entries
from docxeval.documents.datasets.hub import export
from docxeval.documents.datasets.sources import ORIGINS, Origin, is_vacant, scratch_of
from docxeval.settings.config import MADE_FROM

log = logging.getLogger(__name__)


def run(done: Path, path: Path, format: str) -> None:
    origin = ORIGINS[format]
    if origin.automatic and is_vacant(path):
        log.info("Downloading %s to %s. Its terms of use are at %s", format, path, origin.home)
        try:
            download(origin, MADE_FROM.get(format, format), path.resolve())
        except InputError as error:
            raise InputError(f"{error}\nOr get it from {origin.home} and unpack it in {path}.") from error
    list_entries(path, format)
    write_json(done, {"path": str(path)})


def download(origin: Origin, format: str, path: Path) -> None:
    """Work beside `path`, which appears at once and whole."""
    scratch = scratch_of(path)
    scratch.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{scratch}.lock"):  # runs of two presets may share a data folder
        if is_vacant(path):
            unpacked = scratch / "unpacked"
            shutil.rmtree(unpacked, ignore_errors=True)
            for archive in origin.archives:
                file = scratch / archive.url.rpartition("/")[2]
                fetch(archive.url, file, archive.md5)
                if archive.copy_to:
                    (unpacked / archive.copy_to).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, unpacked / archive.copy_to)
                else:
                    unpack(file, unpacked)
            if origin.hub:
                export(origin.hub, format, unpacked, cache=scratch / "cache")
            list_entries(unpacked, format)
            unpacked.rename(path)  # fails, and replaces nothing, if files have appeared there meanwhile
        shutil.rmtree(scratch, ignore_errors=True)
