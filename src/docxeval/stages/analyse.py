"""Analyse some setting folders together."""

from pathlib import Path

from docxeval.analysis.study import Study
from docxeval.analysis.tables import analyse, write_tables
from docxeval.settings.config import AnalysisSettings


def run(folders: list[Path], analysis: AnalysisSettings, claims: bool, out: Path, documents: bool = True) -> list[str]:
    tables = analyse(Study(folders, documents), analysis, claims)
    write_tables(tables, out)
    return list(tables["missing"]["name"])
