"""The parts of a page that span its settings: what was run, what it cost, and what the models rely on."""

from functools import partial
from statistics import median
from typing import get_args

import pandas as pd

from docxeval.analysis.cells import in_order
from docxeval.analysis.checks import PAPER_SETTINGS
from docxeval.analysis.pages import featured
from docxeval.analysis.ranks import CRITERIA
from docxeval.analysis.study import ALL_LABELS, Study
from docxeval.analysis.tables import Tables
from docxeval.common.errors import skipping
from docxeval.metrics.table import INFO
from docxeval.reporting import names, setting_plots
from docxeval.reporting.exhibits import Cell, Exhibit, Shelf
from docxeval.settings.catalog import METHODS
from docxeval.settings.config import Family, Sample

_PRESETS = {
    "quick": "The quick preset trains tiny models on generated pages. It shows that every step works, and is no "
    "evidence about real models or documents.",
    "overnight": "The overnight preset scores samples of the paper’s documents and targets, and trains for fewer "
    "epochs on part of the largest datasets.",
    "small": "The small preset uses small models and shorter windows, with fewer documents, targets and samples.",
}


def cautions(study: Study) -> list[str]:
    """What a reader must know before trusting the page."""
    records = [setting.record for setting in study.settings]
    presets = sorted({record["preset"] for record in records})
    found = [_PRESETS[preset] for preset in presets if preset in _PRESETS]
    documents = median(record["explained"]["documents"] for record in records)
    if presets != ["paper"] or len(records) < PAPER_SETTINGS or documents < 50:
        found.append(
            f"This is not the paper’s experiment. It has {names.count(len(records), 'setting')} with a median of "
            f"{names.count(documents, 'document')}; the paper has {PAPER_SETTINGS}, with 50 to 1,000 documents each."
        )
    if weak := [" / ".join(s.key) for s in study.settings if s.at_chance]:
        found.append(f"No better than chance, and so left out of every ranking, test and claim: {names.listing(weak)}.")
    skipped: dict[str, list[str]] = {}
    for setting in study.settings:
        name = " / ".join(setting.key)
        for sentence in skipping(setting.record.get("skipped", {})):
            skipped.setdefault(sentence, []).append(name)
        if "fallback" in setting.record:
            found.append(f"In {name}, the accelerator failed and plain transformers took over, so times are longer.")
    found += [f"In {names.listing(settings)}: {sentence}" for sentence, settings in skipped.items()]
    if changed := list(study.differences()["name"].unique()):
        some = names.some(changed)
        found.append(f"The settings were not all run alike: they differ in {some}. “What was run” lists the values.")
    return found


def _samples(study: Study, shelf: Shelf) -> list[Exhibit]:
    """What each family of metrics was measured on, in the settings where that is less than all that was explained."""
    rows: list[list[Cell | str]] = []
    for record in (setting.record for setting in study.settings):
        if stated := record["values"].get("samples", {}).get(record["task"]):
            explained = record["explained"]
            counts = [f"{Sample(**stated).documents(family, explained['documents']):,}" for family in get_args(Family)]
            per_page = f"{explained['targets'] / max(explained['documents'], 1):,.1f}"
            rows.append([record["dataset"], record["model"], *counts, per_page])
    caption = (
        "The costly metrics were measured on fewer documents, which were drawn at random. The curves are aopc, abpc, "
        "suf, mon and eff_comp. Every interval allows for the size of its own metric’s sample."
    )
    header = ["Dataset", "Model", "Other metrics", "Curves", "Robustness", "Targets a page"]
    return [shelf.table("samples", "What was sampled", caption, header, rows, labels=2)] if rows else []


def setup(study: Study, shelf: Shelf) -> list[Exhibit]:
    """Datasets, task scores, where they ran, and any values that differ."""
    records = [setting.record for setting in study.settings]
    datasets: list[list[Cell | str]] = []
    for record in {record["dataset"]: record for record in records}.values():
        data, explained = record["data"], record["explained"]
        splits = [f"{data['documents'].get(split, 0):,}" for split in ("train", "validation", "test")]
        labels = str(len(data["labels"] or []) or "–")
        per_page = f"{explained['targets'] / max(explained['documents'], 1):,.0f}"
        datasets.append(
            [record["dataset"], names.SCOPES[record["task"]], labels, *splits, f"{explained['documents']:,}", per_page]
        )
    header = ["Dataset", "Task", "Labels", "Train", "Validation", "Test", "Explained", "Targets a page"]
    notes = {record["dataset"]: " ".join(record["data"]["notes"]) for record in records}
    found = [shelf.table("datasets", "Datasets", "", header, datasets, labels=2)]
    found += _samples(study, shelf)
    if noted := [list[Cell | str](note) for note in notes.items() if note[1]]:
        found.append(shelf.table("notes", "How each dataset was read", "", ["Dataset", "Notes"], noted, labels=2))

    scores: list[list[Cell | str]] = [
        [
            record["dataset"],
            Cell(record["model"], f"{record['architecture']}, {record['box_level']} boxes"),
            Cell(" · ".join(record["baselines"].values()), " · ".join(record["baselines"])),
            record["score_name"],
            *(names.number(record[f"{name}_score"]) for name in ("test", "validation", "chance")),
            str(record["epochs"] or "–"),
        ]
        for record in records
    ]
    header = ["Dataset", "Model", "Baselines", "Score", "Test", "Validation", "Chance", "Epochs"]
    columns = ["dataset", "model", "architecture", "checkpoint", "revision", "box_level", "score_name", "test_score"]
    data = pd.DataFrame(records)[[*columns, "validation_score", "chance_score", "epochs"]]
    data = data.join(pd.DataFrame([record["baselines"] for record in records]).add_suffix("_baseline"))
    found.append(shelf.table("models", "Models, their baselines and their scores", "", header, scores, data, labels=4))

    machines: dict[tuple[str, ...], int] = {}
    for environment in (record["environment"] for record in records):
        packages = ", ".join(f"{name} {version}" for name, version in environment["packages"].items())
        key = (*(str(environment[name]) for name in ("device", "precision", "code")), packages)
        machines[key] = machines.get(key, 0) + 1
    rows: list[list[Cell | str]] = [[*key, str(count)] for key, count in machines.items()]
    header = ["Device", "Precision", "Code", "Packages", "Settings"]
    found.append(shelf.table("environment", "Where it ran", "", header, rows, labels=4))
    if len(changed := study.differences()):
        header = ["Name", "Value", "Used in"]
        found.append(
            shelf.table("differences", "Values that differ", "", header, changed.to_numpy().tolist(), labels=3)
        )
    return found


def glossary(study: Study, tables: Tables, shelf: Shelf) -> list[Exhibit]:
    cells = tables["cells"]
    undefined = cells.groupby("metric")[["undefined", "scores"]].sum()
    metrics = sorted(in_order(cells["metric"], INFO), key=lambda name: CRITERIA.index(study.metrics[name].criterion))
    rows: list[list[Cell | str]] = [
        [name, info.criterion, info.better, info.meaning, "{:,} of {:,}".format(*undefined.loc[name])]
        for name, info in ((name, study.metrics[name]) for name in metrics)
    ]
    caption = (
        "f is the probability of the explained prediction, x the input and b the baseline. A group is one word in one "
        "modality, or one image patch. A score is undefined when a map is empty or constant."
    )
    header = ["Metric", "Criterion", "Better", "Meaning", "Undefined"]
    return [shelf.table("metrics", "Metrics", caption, header, rows, labels=4)] if rows else []


def reliance(tables: Tables, shelf: Shelf) -> dict[str, Exhibit]:
    found = {}
    for name, title, draw in [
        ("modalities", "Each modality's share of the top 10% of groups", setting_plots.modality_shares),
        ("locality", "Where the positive scores lie around an entity's word", setting_plots.locality),
    ]:
        if len(table := tables[name]):
            pooled = table[table["label"] == ALL_LABELS]
            methods = featured(pooled["method"])
            shown = pooled[pooled["method"].isin(methods)].drop(columns="label")
            found[name] = shelf.figure(name, title, "", partial(draw, pooled, methods), shown)
    return found


def timings(table: pd.DataFrame, shelf: Shelf) -> list[Exhibit]:
    if table.empty:
        return []
    found = []
    devices = f"Measured on {names.listing(sorted(set(table['device'])))}."
    busy = table.get("busy", pd.Series(False, table.index)).eq(True)  # a run of 0.1.0 did not record it
    if busy.any():
        which = "The timings" if busy.all() else f"{busy.sum()} of the {len(busy)} timings"
        devices += f" {which} were taken on a busy machine, so they are too long, and not all by the same factor."
    methods = table[table["kind"] == "method"]
    if len(methods):
        order, modes = in_order(methods["name"], METHODS), ["one_at_a_time", "all_at_once"]
        panels = {
            f"{dataset}, {names.count(own['targets'].mean(), 'target')} a page": own.pivot_table(
                "seconds", "name", "mode"
            )
            .reindex(index=order, columns=modes)
            .rename(index=names.long, columns=lambda mode: mode.replace("_", " "))
            for dataset, own in methods.groupby("dataset")
        }
        draw = partial(setting_plots.durations, panels, "Seconds per page", True)
        caption = f"The mean over models, with the speed-up from explaining all targets at once. {devices}"
        found.append(shelf.figure("method-times", "Time per method", caption, draw, methods))
    metrics = table[table["kind"] == "metric"]
    if len(metrics):
        each = metrics.assign(ms=1000 * metrics["seconds"] / metrics["targets"]).pivot_table("ms", "name", "task")
        each = each.reindex(in_order(each.index, INFO)).rename(columns=names.SCOPES)
        draw = partial(setting_plots.durations, {"": each}, "Milliseconds per target", False)
        caption = f"Each metric computed alone. {devices}"
        found.append(shelf.figure("metric-times", "Time per metric", caption, draw, metrics))
    rows: list[list[Cell | str]] = [
        [row.dataset, row.model, row.name, row.mode.replace("_", " "), f"{row.targets:.0f}", names.number(row.seconds)]
        for row in table.itertuples()
    ]
    header = ["Dataset", "Model", "Method or metric", "Mode", "Targets", "Seconds"]
    if busy.any():
        header, rows = [*header, "Machine"], [[*row, "busy" * own] for row, own in zip(rows, busy, strict=True)]
    return [*found, shelf.table("timings", "Every timing, per page", "", header, rows, table, labels=4)]
