"""Take out of a confidential run's report every page that may show documents, whichever dataset it is about."""

import shutil
from contextlib import suppress
from pathlib import Path

from docxeval.reporting.contents import FILES, Contents, remove_page


def exposed(report: Path) -> list[Path]:
    """The folders with a page, or the files of a page, that is not on record as free of documents."""
    folders = [path.parent for path in sorted(report.rglob(FILES))]
    return [folder for folder in folders if (Contents.of(folder) or Contents()).documents]


def clear(folder: Path) -> None:
    """Remove a page of a run with all of its files, which may have no record once Snakemake has deleted the page."""
    remove_page(folder)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / FILES)


def withdraw(report: Path) -> list[Path]:
    """Remove the exposed pages, and return their folders. The study's page goes too, since it shows their figures."""
    if folders := exposed(report):
        for folder in *folders, report:
            clear(folder)
    return folders
