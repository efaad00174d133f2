"""The report's pages: one per dataset, and one for the whole study, which shares their files."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from docxeval import files
from docxeval.analysis.cells import in_order
from docxeval.analysis.study import Study, find_settings
from docxeval.analysis.tables import Tables, analyse
from docxeval.analysis.verdicts import MIN_DOCUMENTS
from docxeval.catalog import METHODS
from docxeval.config import AnalysisSettings, load
from docxeval.errors import InputError
from docxeval.reporting import dataset_sections, rank_sections, run_sections, templates, truth_sections
from docxeval.reporting.exhibits import FILES, Shelf


def write_page(
    study: Study, tables: Tables, folder: Path, whole: bool, reason: str = "", documents: bool = True
) -> None:
    """Write folder/index.html and its files. The page of the `whole` study needs its datasets' pages under it."""
    shutil.rmtree(folder / FILES, ignore_errors=True)
    shelf = Shelf(folder)
    datasets = [
        dataset_sections.dataset(
            study.of(name), tables, Shelf(folder, f"{name}/{FILES}", True) if whole else shelf, documents
        )
        for name in study.datasets
    ]
    models = list(dict.fromkeys(setting.key[1] for setting in study.settings))
    claims = tables.get("claims")
    if claims is not None:
        shown = claims[["claim", "finding", "verdict"]].to_numpy().tolist()
        shelf.table("claims", "", "", ["Claim", "This run", "Verdict"], shown, claims, labels=3)
    page = templates.render(
        "report.html",
        whole=whole,
        reason=reason,
        presets=sorted({setting.record["preset"] for setting in study.settings}),
        models=models,
        settings=len(study.settings),
        methods=in_order(tables["cells"]["method"], METHODS),
        metrics=tables["cells"]["metric"].nunique(),
        score_count=tables["cells"]["scores"].sum(),
        options=tables["options"].to_dict("records")[0],
        cautions=run_sections.cautions(study),
        answer=rank_sections.answer(tables, shelf),
        claims=[] if claims is None else claims.to_dict("records"),
        min_documents=MIN_DOCUMENTS,
        claims_path=f"{FILES}/tables/claims",
        scopes=rank_sections.scopes(tables, study.metrics, shelf, whole),
        timings=run_sections.timings(tables["timings"], shelf),
        reliance=run_sections.reliance(tables, shelf),
        truth=truth_sections.truth(tables, models, shelf),
        setup=run_sections.setup(study, shelf),
        glossary=run_sections.glossary(study, tables, shelf),
        datasets=datasets,
        entries=[asdict(entry) for dataset in datasets for entry in dataset.entries],
    )
    templates.write(folder / "index.html", page)


def _options(places: Sequence[Path], changes: dict[str, Any]) -> AnalysisSettings:
    """The first run's own analysis settings, so that a rebuilt report is the same report, under the user's changes."""
    runs = [files.read_json(place / "run.json") for place in places if (place / "run.json").exists()]
    own = runs[0]["settings"]["analysis"] if runs else {}
    return load("paper", {"analysis": own | changes}).analysis


def combine(places: Sequence[Path], out: Path, changes: dict[str, Any], documents: bool = True) -> Path:
    """Build a whole report from the setting folders at or under `places`, and return its first page."""
    study, options = Study(find_settings(places)), _options(places, changes)
    for folder in [out, *(out / name for name in study.datasets)]:
        page = folder / "index.html"
        if folder.is_file() or (page.exists() and not templates.is_ours(page)):
            raise InputError(f"{page if page.exists() else folder} is not part of a report. Choose another --out.")
    # An earlier report here may have had other datasets, or shown pages that this one must not.
    for page in out.glob("*/index.html"):
        if templates.is_ours(page) and (page.parent / FILES).is_dir():
            shutil.rmtree(page.parent / FILES)
            page.unlink()
    for name in study.datasets:
        own = study.of(name)
        write_page(own, analyse(own, options, claims=False), out / name, False, documents=documents)
    write_page(study, analyse(study, options), out, True, documents=documents)
    return out / "index.html"
