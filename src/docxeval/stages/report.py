"""Write one page of the report: a dataset's, or the whole study's."""

from pathlib import Path

from docxeval.analysis.study import Study
from docxeval.analysis.tables import read_tables
from docxeval.reporting.site import write_page
from docxeval.stages.withdraw import clear


def run(folders: list[Path], analysis: Path, reason: str, whole: bool, out: Path, documents: bool = True) -> list[str]:
    clear(out)
    return write_page(Study(folders, documents), read_tables(analysis), out, whole, reason)
