"""Turn one setting's shards into a small folder that analysis and reports can read anywhere."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from docxeval.analysis import boxes
from docxeval.analysis.missing import Missing
from docxeval.analysis.pages import PageSummary
from docxeval.analysis.study import join_scores, without_quotes
from docxeval.common import files, seeds
from docxeval.documents.prepared import Prepared
from docxeval.recorded.page import Page
from docxeval.recorded.scores import further_scores
from docxeval.reporting import gallery
from docxeval.settings.catalog import MODALITIES
from docxeval.settings.config import ReportSettings
from docxeval.settings.titles import own_methods
from docxeval.stages.parts import read_label_pages, read_pages


def _show(page: Page, scan: bytes, path: Path, most_targets: int) -> None:
    kept = seeds.generator(page.id, "gallery").permutation(len(page.targets))[:most_targets]
    files.write_json(path, gallery.to_json(page, sorted(kept.tolist())))
    path.with_suffix(".jpg").write_bytes(scan)


def _across_repeats(seeds: list[int], records: list[dict[str, Any]]) -> dict[str, Any]:
    """The mean task scores, and what each repeat had. All else in a setting's record is the first repeat's."""
    scores = ("test_score", "chance_score")
    repeats = [
        {"seed": seed} | {name: record[name] for name in (*scores, "validation_score", "epochs", "baselines")}
        for seed, record in zip(seeds, records, strict=True)
    ]
    return {name: fmean(record[name] for record in records) for name in scores} | {"repeats": repeats}


def run(
    manifests: list[Path],
    setting: Path,
    data: Path,
    timings: Path | None,
    preset: str,
    values: dict[str, Any],
    report: ReportSettings,
    folder: Path,
    others: Sequence[Path] = (),
) -> Missing:
    """`values` are the settings behind the scores, kept so that a report can show where combined runs differ.

    With several seeds, `others` are the further repeats' records, and their manifests follow the first's.
    """
    record, prepared = files.read_json(setting), Prepared(data)
    if values.get("seeds"):
        record |= _across_repeats(values["seeds"], [record, *map(files.read_json, others)])
    first = manifests[: len(manifests) // (1 + len(others))]
    shards = [files.read_json(manifest) for manifest in manifests]
    usual, out = [manifest.with_suffix(".parquet") for manifest in manifests], folder / "scores.parquet"
    join_scores(usual, out, shards)
    for kind in shards[0].get("further scores", ()):
        join_scores([further_scores(path, kind) for path in usual], further_scores(out, kind), shards)

    missing = Missing(dict.fromkeys(name for shard in shards for name in shard.get("missing", ())))
    summary, shown = PageSummary(record["task"], report.show_documents, missing), 0
    asked = prepared.split("test") if record["task"] == "qa" and (data / "test").exists() else []
    places = {each.id: (each.answer_span, each.answers or []) for each in asked if each.answer_span}
    for manifest in manifests:
        for page in read_pages(manifest):
            summary.add(page, again=manifest not in first)
            if page.id in places:
                missing.unless_failed(boxes.NAME, partial(summary.add_boxes, page, *places[page.id]))
            wanted = report.show_documents and shown < report.gallery_documents and page.targets and page.sums
            if wanted and manifest in first and prepared.scan_path(page.id).exists():
                with missing.attempt("the viewer"):
                    _show(page, prepared.scan(page.id), folder / f"gallery/{shown:02}.json", report.gallery_targets)
                    shown += 1

    tables = summary.tables()
    if all("labels" in shard for shard in shards):
        drawn = PageSummary(record["task"], report.show_documents, missing)
        for page in chain.from_iterable(map(read_label_pages, manifests)):
            drawn.add(page)
        tables = summary.tables_with(drawn)
    if timings and not timings.stat().st_size:  # as the rule leaves it when its job fails
        missing.append("timings")
    elif timings:
        with missing.attempt("timings"):
            tables["timings"] = pd.read_parquet(timings)
    for name, table in tables.items():
        if len(table):
            table.to_parquet(folder / f"{name}.parquet", index=False)
    about = {key: prepared.summary[key] for key in ("labels", "documents", "notes")}
    record |= {
        "preset": preset,
        "values": values,
        "methods": own_methods(values.get("method_options", {})),
        "data": about if report.show_documents else about | {"notes": without_quotes(about["notes"])},
        "metrics": {name: info for shard in shards for name, info in shard["metrics"].items()},
        "modalities": [MODALITIES[index] for index in sorted(summary.modalities)],
        "explained": summary.counts,
        "missing": missing,
        "skipped": {name: reason for shard in shards for name, reason in shard.get("skipped", {}).items()},
    }
    for shard in shards:
        record |= {"backend": "transformers", "fallback": shard["fallback"]} if "fallback" in shard else {}
    files.write_json(folder / "setting.json", record)  # last, since it marks the folder as finished
    return missing
