"""The settings and files behind each output of one dataset and model."""

from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from docxeval.documents.datasets.formats import FORMATS
from docxeval.stages.fingerprint import Source
from docxeval.stages.plan import Plan, version
from docxeval.stages.provenance import Recipe

DATA, MODEL = "the dataset's files", "the model's files"


def dataset_source(plan: Plan, dataset: str) -> Source | None:
    """None for generated pages."""
    settings, format = plan.settings, plan.settings.dataset_settings[dataset].format
    store = settings.root / "sources" / dataset / "_data"
    return Source(path=settings.dataset_path(dataset), format=format, store=store) if format in FORMATS else None


def model_source(plan: Plan, dataset: str, model: str) -> Source | None:
    """None unless the model starts from a folder, or from one that has gone since the run read it."""
    if name := plan.starting_point(dataset, model):
        source = Source(path=Path(name), format=None, store=plan.setting(dataset, model).source)
        if source.path.is_dir() or source.known().get("last") == str(source.path):
            return source
    return None


def _data_values(plan: Plan, dataset: str) -> dict[str, Any]:
    return {
        "documents": plan.selection(dataset).model_dump(exclude={"path"}),
        "ocr_lang": plan.settings.dataset_settings[dataset].ocr_lang,
        "reading code": [version("ocr"), version("prepare")],
    }


def _training_values(plan: Plan, dataset: str, model: str) -> dict[str, Any]:
    values = plan.fine_tuning(dataset, model, "a folder" if model_source(plan, dataset, model) else None)
    del values["setting"]
    return {"model_settings": values.pop("source"), **values, "training code": version("finetune")}


def _scoring_values(plan: Plan) -> dict[str, Any]:
    settings = plan.settings
    return settings.model_dump(include={"max_targets", "probes", "scoring"}) | {
        "methods": {name: spec.key for name, spec in plan.methods.items()},
        "metrics": sorted(settings.metrics),
        "metric_files": sorted(plan.metric_files.values()),
        "findings": settings.chosen_findings,
        "scoring code": [version("attribute"), version("evaluate")],
    }


def recipe(plan: Plan, rule: str, output: Path, dataset: str = "", model: str = "", shard: str = "") -> Recipe:
    """A rule's own values and those of the rules before it, whose outputs may not have been kept."""
    values: dict[str, Any] = {}
    sources: dict[str, Source | None] = {}
    stages = ["ocr", "prepare", "finetune", "sweep", "evaluate", "summarise"]
    done = stages[: stages.index(rule) + 1] if rule in stages else []
    if "ocr" in done:
        values |= _data_values(plan, dataset)
        sources[DATA] = dataset_source(plan, dataset)
    if "prepare" in done:
        values["image_size"] = plan.settings.image_size
    if "finetune" in done:
        values |= _training_values(plan, dataset, model)
        sources[MODEL] = model_source(plan, dataset, model)
    if "sweep" in done:
        values |= {"sweep": plan.sweep(dataset), "precision": plan.settings.precision, "sweep code": version("sweep")}
    if "evaluate" in done:
        values |= _scoring_values(plan) | {"protocols": plan.settings.protocols}
        values["sample"] = plan.settings.samples.get(plan.settings.dataset_settings[dataset].task)
        values |= {"context_steps": plan.context_steps(dataset), "label_targets": plan.label_targets(dataset)}
    if rule == "evaluate":
        values["shard"] = plan.shard(dataset, model, int(shard)).model_dump(include={"first", "stop"})
    if rule == "summarise":
        values["seeds"] = plan.settings.seeds
        values["explain"] = plan.settings.dataset_settings[dataset].explain
    present = {name: source for name, source in sources.items() if source}
    return Recipe(output=output, values=to_jsonable_python(values), sources=present)
