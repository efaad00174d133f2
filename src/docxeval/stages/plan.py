"""What the workflow needs to know before any job starts. Nothing here loads torch."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW, read_json
from docxeval.common.seeds import digest
from docxeval.documents.datasets import FORMATS
from docxeval.documents.datasets.ocr_store import OcrStore
from docxeval.documents.datasets.selection import GENERATED, Selection
from docxeval.documents.planted import KINDS
from docxeval.metrics.registry import resolve_metrics
from docxeval.metrics.table import ON_CONTEXT
from docxeval.settings import config, presets
from docxeval.settings.plugins import MethodSpec, fingerprint, resolve_method
from docxeval.stages.nvidia import has_gpu

# Raise a number when a change in the code changes that stage's results. Any other edit costs no one a rerun.
VERSIONS = {"download": 1, "ocr": 1, "prepare": 1, "finetune": 1, "sweep": 1, "attribute": 1, "evaluate": 1}
# These take seconds, so any change to their code runs them again.
SOURCES = {"summarise": ["analysis", "reporting"], "analyse": ["analysis"], "report": ["analysis", "reporting"]}
# What a report compares when it combines settings from several runs.
RESULT_SETTINGS = {"seed", "window", "image_size", "max_targets", "methods", "metrics", "probes", "scoring"}
TIMED_METHODS = ("occlusion", "lime", "saliency", "deeplift", "integrated_gradients")


@cache
def version(stage: str) -> int | str:
    if stage not in SOURCES:
        return VERSIONS.get(stage, 1)
    package = Path(__file__).parents[1]
    code = [path for part in SOURCES[stage] for path in sorted((package / part).rglob("*.py"))]
    templates = sorted(path for path in (WORKFLOW / "report").rglob("*") if path.is_file()) if stage == "report" else []
    return digest([path.read_bytes() for path in code + templates])


def job(stage: str, **arguments: Any) -> str:
    """A stage's arguments as its rule's params: Snakemake runs the job again when they change."""
    return json.dumps(to_jsonable_python({"version": version(stage), **arguments}))


def split_repeat(model: str) -> tuple[str, int | None]:
    """With `seeds`, each repeat of a model runs under a name such as bert@1. This gives the model and that seed."""
    name, _, seed = model.partition("@")
    return name, int(seed) if seed else None


class Setting(BaseModel):
    """A dataset and a model, or one repeat of it, and where their files are."""

    root: Path
    dataset: str
    model: str

    @property
    def data(self) -> Path:
        return self.root / "data" / self.dataset

    @property
    def work(self) -> Path:
        return self.root / "work" / self.dataset / self.model

    @property
    def checkpoint(self) -> Path:
        return self.root / "models" / self.dataset / self.model

    @property
    def source(self) -> Path:
        """What the run knows of the folder that the model starts from."""
        return self.root / "sources" / self.dataset / self.model

    @property
    def folder(self) -> Path:
        return self.root / "settings" / self.dataset / self.model


class Shard(BaseModel):
    """A run of test documents, and everything that determines their attributions."""

    setting: Setting
    number: int
    first: int
    stop: int
    methods: dict[str, MethodSpec]
    findings: dict[str, dict[str, int]] = {}  # each with its options
    authors: bool = False  # whether that protocol runs too
    context_steps: int = 0  # of the curves that hold a target's own words
    label_targets: int = 0  # per page and label, for the analyses by label
    planted: str | None = None  # the dataset's format, if its pages have a known cause
    seed: int
    max_targets: int | None
    sample: config.Sample = config.Sample()
    precision: config.Precision
    noise: tuple[int, float]  # the draws and deviation of `infid`, which raw attributions are projected on


class Plan:
    """The settings of a run, from Snakemake's `config`, cut into each job's arguments."""

    def __init__(self, changes: Mapping[str, Any]) -> None:
        preset = changes.get("preset") or presets.stated_preset()
        self.named = bool(preset)
        if preset:
            self.reason = "That preset was asked for by name."
        elif has_gpu():
            preset, self.reason = "paper", "No preset was named, and this machine has a GPU."
        else:
            preset, self.reason = "quick", "No preset was named, and this machine has no GPU."
        self.settings = settings = presets.load(str(preset), changes)
        self.heading = f"DocXEval preset: {preset}. {self.reason} Results go to {settings.root}."
        self.methods = {name: resolve_method(name, settings.method_settings) for name in settings.methods}
        self.metric_files = {path: fingerprint(path) for path in settings.metric_files}

    def check_names(self) -> None:
        """Refuse unknown metrics and formats."""
        resolve_metrics(self.settings.metrics, self.settings.metric_files)
        formats = (self.settings.dataset_settings[name].format for name in self.settings.datasets)
        config.check_names("format", formats, [*FORMATS, *GENERATED])

    def wanted(self, targets: Iterable[str]) -> list[str]:
        """The datasets that targets name, or else all the chosen ones."""
        return [name for name in targets if name in self.settings.dataset_settings] or self.settings.datasets

    def check(self, targets: Iterable[str] = ()) -> None:
        """Refuse unknown names, and settings that do not go together."""
        settings = self.settings
        self.check_names()
        self.check_history()
        datasets = self.wanted(targets)
        for name in settings.models:
            model = settings.model_settings[name]
            config.check_names("dataset", model.finetuned, settings.dataset_settings)
            if model.architecture == config.GENERATIVE and (not model.checkpoint or model.finetuned):
                raise InputError(f"model_settings.{name} is generative, so it needs a checkpoint and no finetuned.")
            sources = sum(map(bool, (model.checkpoint, model.text_weights, model.size)))
            if sources != 1 and not model.finetuned.keys() >= set(datasets):
                raise InputError(f"model_settings.{name} needs exactly one of checkpoint, text_weights and size.")
        for name in datasets:
            if not self.models(name) and all(map(self.generates, settings.models)):
                raise InputError(
                    f"Generative models answer questions, and {name} has none. Choose cord_qa or sroie_qa."
                )
            if not self.models(name):
                raise InputError(f"None of the models can see the cause in {name}. Add one that can: layoutlmv3-tiny.")

    @property
    def witness(self) -> Path:
        """A file that is lost, or not found, whenever Snakemake's records of these results are."""
        return Path(".snakemake/docxeval") / digest(self.settings.root)

    def check_history(self) -> None:
        """Without its records, Snakemake would take results of other settings for finished."""
        record = self.settings.root / "run.json"
        if self.witness.exists() or not record.exists():
            return
        before, now = read_json(record)["settings"], self.settings.model_dump(mode="json")
        if changed := [name for name in before.keys() & now.keys() - {"results_dir"} if before[name] != now[name]]:
            raise InputError(
                f"{self.settings.root} holds results for other settings ({', '.join(sorted(changed))}), and "
                "Snakemake's records of them are not here, so it cannot tell what to run again. Start from the same "
                f"folder as that run, with its .snakemake/ and results_dir={before['results_dir']}; or choose a new "
                "results_dir."
            )

    @property
    def result_values(self) -> dict[str, Any]:
        names = RESULT_SETTINGS | {name for name in ("seeds", "samples") if getattr(self.settings, name)}
        return self.settings.model_dump(include=names) | {"method_options": self.methods}

    def models(self, dataset: str) -> list[str]:
        """The chosen models, less any that lacks the modality in which a dataset's cause is planted."""
        settings, kind = self.settings, KINDS.get(self.settings.dataset_settings[dataset].format)
        asks = settings.dataset_settings[dataset].task == "qa"  # a generative model needs a question
        models = [model for model in settings.models if asks or not self.generates(model)]
        return [m for m in models if not kind or kind.is_read_by(settings.model_settings[m].architecture)]

    def generates(self, model: str) -> bool:
        return self.model_settings(model).architecture == config.GENERATIVE

    def repeats(self, model: str) -> list[str]:
        return [f"{model}@{seed}" for seed in self.settings.seeds] or [model]

    def seed(self, model: str) -> int:
        """Of a repeat's training and draws."""
        _, own = split_repeat(model)
        return self.settings.seed if own is None else own

    def model_settings(self, model: str) -> config.ModelSettings:
        return self.settings.model_settings[split_repeat(model)[0]]

    def further_scores(self, dataset: str) -> list[str]:
        """The kinds of scores that a dataset gets beside those of `corrected`."""
        kinds: list[str] = [name for name in self.settings.protocols if name != "corrected"]
        return kinds + ["context"] * bool(self.context_steps(dataset))

    def context_steps(self, dataset: str) -> int:
        """A class has no words of its own to hold."""
        worded = self.settings.dataset_settings[dataset].task != "cls"
        return self.settings.context_steps if worded and ON_CONTEXT.intersection(self.settings.metrics) else 0

    def label_targets(self, dataset: str) -> int:
        """Only a tagger has targets that the scores leave out."""
        return self.settings.label_targets if self.settings.dataset_settings[dataset].task == "ser" else 0

    def setting(self, dataset: str, model: str) -> Setting:
        return Setting(root=self.settings.root, dataset=dataset, model=model)

    def selection(self, dataset: str, path: Path | None = None) -> Selection:
        """With `path`, as if the dataset lay there."""
        selection = Selection.of(self.settings, dataset)
        return selection.model_copy(update={"path": path}) if path else selection

    def ocr(self, dataset: str) -> OcrStore:
        own = self.settings.dataset_settings[dataset]
        return OcrStore(folder=self.settings.root / "ocr" / dataset, shards=own.ocr_shards, lang=own.ocr_lang)

    def starting_point(self, dataset: str, model: str) -> str | None:
        """The folder or Hub name that a model's weights come from."""
        own = self.model_settings(model)
        return own.finetuned.get(dataset) or own.checkpoint or own.text_weights

    def fine_tuning(self, dataset: str, model: str, start: str | None = None) -> dict[str, Any]:
        """With `start`, as if that were the starting point."""
        settings, own = self.settings, self.model_settings(model)
        segments = settings.dataset_settings[dataset].task in own.segment_tasks
        supplied = own.finetuned.get(dataset)
        if start and supplied:
            supplied = start
        elif start:
            own = own.model_copy(update={"checkpoint" if own.checkpoint else "text_weights": start})
        explained = {"training": None, "explained": (self.selection(dataset), settings.explained(dataset))}
        return {
            "setting": self.setting(dataset, model),
            "source": supplied or own.model_copy(update={"finetuned": {}, "segment_tasks": []}),
            "training": None if supplied else settings.training_of(dataset),
            "box_level": "segment" if segments else "word",
            "window": settings.window,
            "image_size": settings.image_size,
            "seed": self.seed(model),
        } | (explained if self.generates(model) else {})

    def sweep(self, dataset: str) -> config.SweepSettings:
        """Without the other tasks' counts, so that changing those runs nothing again."""
        sweep, task = self.settings.sweep, self.settings.dataset_settings[dataset].task
        return sweep.model_copy(update={"documents": {task: sweep.documents[task]}})

    def shards(self, dataset: str) -> range:
        own = self.settings.dataset_settings[dataset]
        return range(math.ceil(self.settings.explained(dataset) / own.shard_size))

    def shard(self, dataset: str, model: str, number: int) -> Shard:
        settings, own = self.settings, self.settings.dataset_settings[dataset]
        return Shard(
            setting=self.setting(dataset, model),
            number=number,
            first=number * own.shard_size,
            stop=min((number + 1) * own.shard_size, settings.explained(dataset)),
            methods=self.methods,
            findings=settings.chosen_findings,
            authors="authors" in settings.protocols,
            context_steps=self.context_steps(dataset),
            label_targets=self.label_targets(dataset),
            planted=own.format if own.format in KINDS else None,
            seed=self.seed(model),
            max_targets=settings.sample_of(dataset).targets,
            sample=settings.samples.get(own.task, config.Sample()),
            precision=settings.precision,
            noise=(settings.probes.infidelity_draws, settings.probes.infidelity_deviation),
        )

    @property
    def timed(self) -> list[tuple[str, str]]:
        """The settings that are timed: the first two entity datasets and one of classes, as in Figures 7 and 8."""
        settings = self.settings
        tasks = {name: settings.dataset_settings[name].task for name in settings.datasets}
        entities, classes = ([name for name in tasks if tasks[name] == task] for task in ("ser", "cls"))
        datasets = entities[:2] + classes[:1]
        return [(dataset, model) for dataset in datasets for model in self.models(dataset) if settings.timings]

    def timing(self, dataset: str, model: str) -> dict[str, Any]:
        methods = {name: resolve_method(name, self.settings.method_settings) for name in TIMED_METHODS}
        shard = self.shard(dataset, model, 0).model_copy(update={"methods": methods, "findings": {}, "stop": 2})
        shard = shard.model_copy(update={"authors": False, "context_steps": 0, "label_targets": 0})
        return {"shard": shard, "probes": self.settings.probes, "scoring": self.settings.scoring}
