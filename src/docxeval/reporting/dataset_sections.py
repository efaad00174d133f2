"""The figures, tables and documents of one dataset. Its own page makes them, and the study's page shows them too."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from docxeval.analysis.cells import in_order
from docxeval.analysis.missing import Missing
from docxeval.analysis.pages import LOCALITY, featured
from docxeval.analysis.ranks import CRITERIA
from docxeval.analysis.study import ALL_LABELS, StoredSetting, Study
from docxeval.analysis.tables import Tables
from docxeval.common import files
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.reporting import finding_sections, gallery, maps, names, setting_plots, viewer
from docxeval.reporting.exhibits import Cell, Exhibit, Shelf
from docxeval.settings.catalog import METHODS, MODALITIES

ORDERS = {
    "descending": ("Most relevant first", "Higher is better. Each curve ends at the method's aopc over all targets."),
    "ascending": ("Least relevant first", "Lower is better. The two curves' ends differ by the method's abpc."),
}


@dataclass(frozen=True)
class Dataset:
    name: str
    baselines: Exhibit | None
    curves: Exhibit | None
    ascending_curves: Exhibit | None
    maps: Exhibit | None
    # By model:
    scores: dict[str, Exhibit]
    modalities: dict[str, Exhibit]
    locality: dict[str, Exhibit]
    words: dict[str, Exhibit]
    interactions: dict[str, Exhibit]
    counterfactuals: dict[str, Exhibit]
    entries: list[viewer.ListedPage]


def _scores(model: str, cells: pd.DataFrame, metrics: dict[str, MetricInfo], shelf: Shelf) -> Exhibit:
    methods = in_order(cells["method"], METHODS)
    found = {(row.metric, row.method): row for row in cells.itertuples()}
    rows = []
    for metric in sorted(in_order(cells["metric"], INFO), key=lambda name: CRITERIA.index(metrics[name].criterion)):
        high = metrics[metric].better == "high"
        own = cells[(cells["metric"] == metric) & ~cells["failed"]].set_index("method")["mean"]
        place = own.rank(ascending=high)
        row: list[Cell | str] = [f"{metric} ({'high' if high else 'low'})"]
        for method in methods:
            if (cell := found.get((metric, method))) is None:
                row.append("not run")
                continue
            bounds = f"{names.number(cell.low)} to\n{names.number(cell.high)}" if cell.low < cell.high else ""
            undefined = f"{cell.undefined:,} undefined" if cell.undefined else ""
            varied = method in own and own.nunique() > 1
            shade = (place[method] - 1) / (len(own) - 1) if varied else None
            row.append(Cell(names.number(cell.mean), bounds, undefined, shade, varied and place[method] == place.max()))
        rows.append(row)
    fewest, most = cells["documents"].min(), cells["documents"].max()
    caption = (
        f"Mean of up to {names.count(cells['scores'].max(), 'score')} from {f'{fewest} to ' if fewest < most else ''}"
        f"{names.count(most, 'document')}, with its interval. Each metric says whether high or low "
        "is better; a deeper shade is a better rank. A cell with over half its scores undefined ranks last."
    )
    title = f"Scores of {names.setting(cells)}"
    return shelf.table(f"scores-{model}", title, caption, ["Metric", *map(names.short, methods)], rows, cells)


def _by_label(name: str, title: str, model: str, table: pd.DataFrame, shelf: Shelf) -> Exhibit:
    """A row per label, and a column per featured method and measure."""
    methods = featured(table["method"])
    measures = [m for m in (MODALITIES if name == "modalities" else LOCALITY) if table[m].any()]
    found = table.set_index(["label", "method"]).to_dict("index")

    def cell(label: str, method: str, measure: str) -> Cell:
        if (label, method) not in found:
            return Cell("–")
        value = found[label, method][measure]
        return Cell(f"{value:.2f}" if measure == "spread" else f"{value:.0%}", shade=min(value, 1))

    rows: list[list[Cell | str]] = [
        [
            Cell(label or "All labels", strong=label == ALL_LABELS),
            *finding_sections.counts(table[table["label"] == label]),
            *(cell(label, method, measure) for method in methods for measure in measures),
        ]
        for label in sorted(set(table["label"]))
    ]
    columns = [f"{names.short(method)} {measure}" for method in methods for measure in measures]
    header = ["Predicted label", "Targets", "Weight", *columns]
    caption = (
        f"{names.WEIGHT} “All labels” has the scored targets, and a label may have more. The CSV has every method."
    )
    return shelf.table(f"{name}-{model}", f"{title}, {names.setting(table)}", caption, header, rows, table)


def _words(labels: pd.DataFrame, model: str, words: pd.DataFrame, shelf: Shelf) -> Exhibit:
    """`labels` is the dataset's table of modality shares, which counts each label's targets."""

    def explained(label: str) -> str:
        if labels.empty:
            return "–"
        return finding_sections.counts(labels[(labels["model"] == model) & (labels["label"] == label)])[0]

    methods = featured(words["method"])
    lists = (words["word"] + words["share"].map("\u00a0({:.0%})".format)).groupby([words["label"], words["method"]])
    found = lists.agg(lambda items: " · ".join(items.iloc[:6])).to_dict()
    rows: list[list[Cell | str]] = [
        [label, explained(label), *(found.get((label, method), "–") for method in methods)]
        for label in sorted(set(words["label"]))
    ]
    header = ["Predicted label", "Targets", *map(names.long, methods)]
    caption = "Each word's share of that label's top words. Targets is how many were explained."
    return shelf.table(
        f"words-{model}", f"Top words, {names.setting(words)}", caption, header, rows, words, labels=len(header)
    )


def _scan_name(scan: Path) -> str:
    """Named by content, so that models which show the same page share one file."""
    return f"viewer/{hashlib.sha256(scan.read_bytes()).hexdigest()[:16]}.jpg"


def _entries(setting: StoredSetting, shelf: Shelf) -> list[viewer.ListedPage]:
    dataset, model = setting.key
    found = []
    for path in setting.gallery():
        page, scan = gallery.from_json(files.read_json(path)), path.with_suffix(".jpg")
        shelf.save(_scan_name(scan), scan.read_bytes)
        script = viewer.data_script(viewer.gallery_data(page), f"./{Path(_scan_name(scan)).name}")
        source = shelf.save(f"viewer/{model}-{shelf.slug(path.stem)}.js", script.encode)
        title = f"{page.id} ({model})"
        found.append(viewer.ListedPage(f"{dataset}/{model}/{page.id}", title, source, f"{dataset} / {model}"))
    return found


def _maps(settings: list[StoredSetting], shelf: Shelf) -> Exhibit | None:
    if not (shown := [setting for setting in settings if setting.gallery()]):
        return None
    path = shown[0].gallery()[0]
    page = gallery.from_json(files.read_json(path))
    target = page.targets[gallery.first_shown(page.targets)]
    about = f" for “{' '.join(page.words[word] for word in target.words)}” (outlined)" if target.words else ""
    question = page.extras.get("source", {}).get("question") or " ".join(page.words[len(page.boxes) :])
    caption = (
        (f"The question is “{question}”. " if question else "")
        + f"Why {shown[0].key[1]} predicts “{target.value or target.label}”{about}, "
        f"at probability {target.probability:.2f}. "
        "Orange supports the prediction and blue opposes it. Each row has its own scale."
    )
    draw = partial(maps.modality_maps, page, path.with_suffix(".jpg"))
    return shelf.figure("maps", f"Maps per modality, {page.id}", caption, draw, maps.map_scores(page))


def _baselines(study: Study, shelf: Shelf) -> Exhibit | None:
    sweep = pd.DataFrame([point | {"model": s.key[1]} for s in study.settings for point in s.record["sweep"]])
    if sweep.empty:
        return None
    draw = partial(setting_plots.baseline_sensitivity, sweep, study.settings[0].record["score_name"])
    caption = "Each line is one candidate, averaged over the other modalities' candidates. The highest is chosen."
    return shelf.figure("baselines", f"Sensitivity to baselines, {study.datasets[0]}", caption, draw, sweep)


def dataset(study: Study, tables: Tables, shelf: Shelf, missing: Missing) -> Dataset:
    """`study` holds one dataset's settings; `tables` may hold others' too."""
    (name,) = study.datasets
    settings = sorted(study.settings, key=lambda setting: -len(setting.record["modalities"]))

    def rows(table: str) -> pd.DataFrame:
        return tables[table][tables[table]["dataset"] == name] if len(tables[table]) else tables[table]

    def by_model(table: str) -> list[tuple[str, pd.DataFrame]]:
        own = dict(iter(rows(table).groupby("model"))) if len(rows(table)) else {}
        return [(setting.key[1], own[setting.key[1]]) for setting in settings if setting.key[1] in own]

    def per_model(table: str, title: str, make: Callable[..., Exhibit]) -> dict[str, Exhibit]:
        with missing.attempt(f"{title} ({name})"):
            return {model: make(model, own, shelf) for model, own in by_model(table)}
        return {}

    def finding(kind: str) -> dict[str, Exhibit]:
        with missing.attempt(f"{kind} ({name})"):
            return finding_sections.by_label(kind, by_model("findings"), shelf)
        return {}

    baselines, curves, shown_maps, entries = None, {}, None, []
    with missing.attempt(f"sensitivity to baselines ({name})"):
        baselines = _baselines(study, shelf)
    with missing.attempt(f"deletion curves ({name})"):
        for order, own in rows("curves").groupby("order") if len(rows("curves")) else ():
            title, caption = ORDERS[order]
            draw = partial(setting_plots.aopc_curves, own)
            curves[order] = shelf.figure(order, f"{title}, {name}", caption, draw, own)
    if study.documents:
        with missing.attempt(f"maps per modality ({name})"):
            shown_maps = _maps(settings, shelf)
        with missing.attempt(f"the viewer ({name})"):
            entries = [entry for setting in settings for entry in _entries(setting, shelf)]
    return Dataset(
        name,
        baselines,
        curves.get("descending"),
        curves.get("ascending"),
        shown_maps,
        {model: _scores(model, own, study.metrics, shelf) for model, own in by_model("cells")},
        per_model("modalities", "modality shares", partial(_by_label, "modalities", "Modality shares by label")),
        per_model("locality", "locality", partial(_by_label, "locality", "Locality by label")),
        per_model("words", "top words", partial(_words, rows("modalities"))) if study.documents else {},
        finding("interactions"),
        finding("counterfactuals"),
        entries,
    )
