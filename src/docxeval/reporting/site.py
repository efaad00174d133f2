"""The report's pages: one per dataset, and one for the whole study, which shares their files."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from docxeval.analysis.cells import in_order
from docxeval.analysis.missing import GROUND_TRUTH, Missing
from docxeval.analysis.study import Study, find_settings
from docxeval.analysis.tables import Tables, analyse
from docxeval.common import files
from docxeval.common.errors import InputError
from docxeval.reporting import (
    advice,
    claim_sections,
    dataset_sections,
    links,
    metric_sections,
    names,
    rank_sections,
    run_sections,
    templates,
    truth_sections,
)
from docxeval.reporting.contents import FILES, PAGE, Contents, pages_in, remove_page
from docxeval.reporting.exhibits import Shelf
from docxeval.settings.catalog import METHODS
from docxeval.settings.config import AnalysisSettings
from docxeval.settings.presets import load


def write_page(
    study: Study, tables: Tables, folder: Path, whole: bool, reason: str = "", downloads: bool = True
) -> Missing:
    """Write folder/index.html and its files, and return the names of the optional analyses that it lacks.

    The page of the `whole` study needs its datasets' pages under it.
    """
    with names.including(study.methods):
        missing = _write_page(study, tables, Shelf(folder, downloads=downloads), whole, reason)
    if whole:
        links.connect(folder, study.datasets)
    return missing


def _write_page(study: Study, tables: Tables, shelf: Shelf, whole: bool, reason: str) -> Missing:
    remove_page(folder := shelf.page)
    Contents(None if whole else study.datasets[0], study.documents).save(folder)
    missing = Missing([*study.missing(), *tables["missing"]["name"]])
    datasets = [
        dataset_sections.dataset(
            study.of(name), tables, replace(shelf, prefix=f"{name}/{FILES}", borrowed=True) if whole else shelf, missing
        )
        for name in study.datasets
    ]
    models = list(dict.fromkeys(setting.key[1] for setting in study.settings))
    timings, reliance, truth = [], {}, {}
    with missing.attempt("timings"):
        timings = run_sections.timings(tables["timings"], shelf)
    with missing.attempt("what models rely on"):
        reliance = run_sections.reliance(tables, shelf)
    with missing.attempt(GROUND_TRUTH):
        truth = truth_sections.truth(tables, models, shelf)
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
        answer=advice.answer(tables, shelf),
        worded=any(setting.record["task"] != "cls" for setting in study.settings),
        repeated=all(len(setting.record["values"].get("seeds", ())) > 1 for setting in study.settings),
        at_chance=all(setting.at_chance for setting in study.settings),
        claims=claim_sections.claims(study, tables, shelf),
        departures=claim_sections.departures(tables, shelf),
        rankings=rank_sections.by_task(tables, shelf),
        context=rank_sections.context(tables, shelf),
        tests=metric_sections.by_task(tables, study.metrics, shelf),
        # One dataset has too few settings to show it.
        agreement=metric_sections.agreement(tables, study.metrics, shelf) if whole else {},
        missing=missing,
        timings=timings,
        reliance=reliance,
        truth=truth,
        setup=run_sections.setup(study, shelf),
        glossary=run_sections.glossary(study, tables, shelf),
        datasets=datasets,
        entries=[asdict(entry) for dataset in datasets for entry in dataset.entries],
    )
    templates.write(folder / PAGE, page)
    return missing


def _options(places: Sequence[Path], changes: dict[str, Any]) -> AnalysisSettings:
    """The first run's own analysis settings, so that a rebuilt report is the same report, under the user's changes."""
    runs = [files.read_json(place / "run.json") for place in places if (place / "run.json").exists()]
    own = runs[0]["settings"]["analysis"] if runs else {}
    return load("paper", {"analysis": own | changes}).analysis


def _earlier_pages(out: Path, datasets: list[str], documents: bool) -> list[Path]:
    """The folders of the report that a new one in `out` replaces. Anything else in its way is refused."""
    pages = pages_in(out)
    own = [folder for folder, page in pages.items() if folder in (out, out / (page.dataset or ""))]
    for folder in [out, *(out / name for name in datasets)]:
        page = folder / PAGE
        if page.exists() and not (folder in own and page.is_file() and templates.is_ours(page)):
            raise InputError(f"{page} is not part of a report that this one may replace. Choose another --out.")
        for place in folder, folder / FILES:
            if place.is_file():
                raise InputError(f"{place} is not part of a report. Choose another --out.")
    for folder, other in pages.items():
        if other.documents and not documents and folder not in own:
            raise InputError(f"{folder} holds another report, which may show documents. Choose another --out.")
    return own


def combine(
    places: Sequence[Path], out: Path, changes: dict[str, Any], documents: bool = True, downloads: bool = True
) -> Path:
    """Build a whole report from the setting folders at or under `places`, and return its first page."""
    study, options = Study(find_settings(places), documents), _options(places, changes)
    # An earlier report here may have had other datasets, or shown pages that this one must not.
    for folder in _earlier_pages(out, study.datasets, documents):
        remove_page(folder)
    failed: list[str] = []
    for own, folder in [*((study.of(name), out / name) for name in study.datasets), (study, out)]:
        failed += write_page(
            own, analyse(own, options, claims=folder == out), folder, folder == out, downloads=downloads
        )
    if failed:
        raise InputError(
            f"{out / PAGE} is written, but lacks analyses that failed: {'; '.join(dict.fromkeys(failed))}."
        )
    return out / PAGE
