"""Turn one setting's shards into a small folder that analysis and reports can read anywhere."""

from pathlib import Path
from typing import Any

import pandas as pd

from docxeval import files, seeds
from docxeval.analysis.pages import PageSummary
from docxeval.analysis.study import join_scores
from docxeval.catalog import MODALITIES
from docxeval.config import ReportSettings
from docxeval.documents.prepared import Prepared
from docxeval.page import Page
from docxeval.reporting.viewer import page_data
from docxeval.stages.parts import read_pages


def _show(page: Page, scan: bytes, path: Path, most_targets: int) -> None:
    kept = seeds.generator(page.id, "gallery").permutation(len(page.targets))[:most_targets]
    files.write_json(path, page_data(page, sorted(kept.tolist())))
    path.with_suffix(".jpg").write_bytes(scan)


def run(
    manifests: list[Path],
    setting: Path,
    data: Path,
    timings: Path | None,
    preset: str,
    values: dict[str, Any],
    report: ReportSettings,
    folder: Path,
) -> None:
    """`values` are the settings behind the scores, kept so that a report can show where combined runs differ."""
    record, prepared = files.read_json(setting), Prepared(data)
    join_scores((manifest.with_suffix(".parquet") for manifest in manifests), folder / "scores.parquet")

    summary, shown = PageSummary(record["task"], report.show_documents), 0
    metrics: dict[str, Any] = {}
    for manifest in manifests:
        metrics |= files.read_json(manifest)["metrics"]
        for page in read_pages(manifest):
            summary.add(page)
            wanted = report.show_documents and shown < report.gallery_documents and page.targets and page.sums
            if wanted and prepared.scan_path(page.id).exists():
                _show(page, prepared.scan(page.id), folder / f"gallery/{shown:02}.json", report.gallery_targets)
                shown += 1

    tables = summary.tables()
    if timings:
        tables["timings"] = pd.read_parquet(timings)
    for name, table in tables.items():
        if len(table):
            table.to_parquet(folder / f"{name}.parquet", index=False)
    record |= {
        "preset": preset,
        "values": values,
        "data": {key: prepared.summary[key] for key in ("labels", "documents", "notes")},
        "metrics": metrics,
        "modalities": [MODALITIES[index] for index in sorted(summary.modalities)],
        "explained": summary.counts,
    }
    files.write_json(folder / "setting.json", record)  # last, since it marks the folder as finished
