"""The typed settings of a run, resolved from workflow_config.yaml, a preset and the user's own values."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW

GALLERY = 32  # the most documents of one setting that a report shows

Task = Literal["cls", "ser", "qa"]
BoxLevel = Literal["word", "segment"]
Precision = Literal["auto", "float32", "float16", "bfloat16"]
Protocol = Literal["corrected", "authors"]
Share = Annotated[float, Field(gt=0, lt=1)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]  # it becomes part of a path
Names = Annotated[list[Name], Field(min_length=1), AfterValidator(lambda names: list(dict.fromkeys(names)))]


def _with_corrected(protocols: list[Protocol]) -> list[Protocol]:
    if "corrected" not in protocols:
        raise ValueError("corrected always runs, so list [corrected] or [corrected, authors]")
    return sorted(set(protocols), reverse=True)


class Section(BaseModel):
    """Settings that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class DatasetSettings(Section):
    task: Task
    format: str = Field(description="The reader's name.")
    path: Path | None = Field(None, description="Its folder, if not <data_dir>/<name>.")
    validation_share: Share = Field(0.05, description="Held out of train where there is no validation split.")
    test_share: Share = Field(0.2, description="Held out where there is no test split.")
    max_documents: dict[Literal["train", "validation", "test"], PositiveInt] = Field(
        {}, description="Keep a seeded sample of a split."
    )
    ocr_shards: PositiveInt = Field(1, description="Jobs that share the OCR of pages that come without words.")
    ocr_lang: str = Field("eng", description="Tesseract's languages for those pages, such as eng+deu.")
    explain: PositiveInt = Field(100, description="Test documents to explain.")
    shard_size: PositiveInt = Field(50, description="Documents per attribute or evaluate job.")


class ModelSettings(Section):
    architecture: str = Field(description="The `model_type` of transformers, such as bert, modernbert or vit.")
    checkpoint: str | None = Field(None, description="A Hub name or folder to start from.")
    revision: str | None = Field(None, description="The Hub commit of `checkpoint` or `text_weights`.")
    text_weights: str | None = Field(None, description="A BERT whose weights fill the architecture's text stream.")
    size: dict[str, int | float] = Field({}, description="With neither: the transformers config of an untrained model.")
    segment_tasks: list[Task] = Field([], description="Tasks on which a word gets its whole segment's box.")
    finetuned: dict[str, str] = Field({}, description="Per dataset, a checkpoint to use in place of fine-tuning.")


class TrainingSettings(Section):
    optimiser: Literal["adam", "adamw"]
    learning_rate: PositiveFloat
    weight_decay: Annotated[float, Field(ge=0)]
    warmup_steps: NonNegativeInt
    batch_size: PositiveInt
    epochs: PositiveInt
    patience: PositiveInt


class SweepSettings(Section):
    fractions: Annotated[list[Share], Field(min_length=1)]
    repeats: PositiveInt
    documents: dict[Task, PositiveInt]


class ProbeSettings(Section):
    """What the model is asked for on behalf of the metrics."""

    curve_steps: PositiveInt
    random_orders: PositiveInt
    chunks: PositiveInt
    subsets: Annotated[int, Field(ge=2)]
    infidelity_draws: PositiveInt
    infidelity_deviation: PositiveFloat
    sensitivity_draws: PositiveInt
    sensitivity_radius: PositiveFloat
    effect_threshold: PositiveFloat


class MetricSettings(Section):
    """Thresholds and options that need no model."""

    zero_share: PositiveFloat
    normalize: bool


class InteractionSettings(Section):
    words: NonNegativeInt


class CounterfactualSettings(Section):
    size: PositiveInt
    passes: NonNegativeInt
    keep_own_words: bool


class FindingSettings(Section):
    interactions: InteractionSettings
    counterfactuals: CounterfactualSettings


class AnalysisSettings(Section):
    alpha: Share
    correct_only: bool
    bootstrap_samples: PositiveInt


class ReportSettings(Section):
    show_documents: bool = Field(description="False keeps every page image and word out of the report.")
    gallery_documents: Annotated[int, Field(ge=0, le=GALLERY)]
    gallery_targets: PositiveInt


class Settings(Section):
    """Every setting of a run; workflow_config.yaml says what each is for."""

    preset: Name
    data_dir: Path
    results_dir: Path
    seed: NonNegativeInt
    seeds: Annotated[list[NonNegativeInt], AfterValidator(lambda seeds: list(dict.fromkeys(seeds)))]
    datasets: Names
    models: Names
    methods: Names
    metrics: Names
    protocols: Annotated[list[Protocol], AfterValidator(_with_corrected)]
    findings: list[Literal["interactions", "counterfactuals"]]
    window: Annotated[int, Field(ge=16)]
    image_size: Annotated[int, Field(gt=0, multiple_of=16)]
    max_targets: PositiveInt | None
    context_steps: NonNegativeInt
    label_targets: NonNegativeInt
    precision: Precision
    batch_tokens: PositiveInt | None
    threads: PositiveInt
    memory_mb: PositiveInt
    timings: bool
    dataset_settings: dict[Name, DatasetSettings]
    model_settings: dict[Name, ModelSettings]
    method_settings: dict[Name, dict[str, Any]]
    metric_files: list[Path]
    finding_settings: FindingSettings
    training: dict[Task, TrainingSettings]
    dataset_training: dict[Name, dict[str, Any]]
    sweep: SweepSettings
    probes: ProbeSettings
    scoring: MetricSettings
    analysis: AnalysisSettings
    report: ReportSettings

    @property
    def root(self) -> Path:
        """The folder that this run writes."""
        return self.results_dir / self.preset

    @property
    def chosen_findings(self) -> dict[str, dict[str, int]]:
        """Each with its options."""
        return {name: getattr(self.finding_settings, name).model_dump() for name in self.findings}

    def dataset_path(self, dataset: str) -> Path:
        return self.dataset_settings[dataset].path or self.data_dir / dataset

    def training_of(self, dataset: str) -> TrainingSettings:
        shared = self.training[self.dataset_settings[dataset].task]
        return TrainingSettings(**{**shared.model_dump(), **self.dataset_training.get(dataset, {})})


def check_names(kind: str, chosen: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a name that is not known, and suggest the nearest."""
    known = list(known)
    for name in chosen:
        if name not in known:
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name.lower(), known, 1))
            raise InputError(f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(known)}.")


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge and everything else replaces, as in Snakemake."""
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both else value
    return merged


def _with_nulls(value: Any) -> Any:
    """Snakemake's `--config` has no null, and passes the word on as text."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(each) for key, each in value.items()}
    return None if value in ("null", "None", "~") else value


def _defaults() -> dict[str, Any]:
    return yaml.safe_load((WORKFLOW / "workflow_config.yaml").read_bytes())


def stated_preset() -> str | None:
    """The preset that workflow_config.yaml names, if it has been edited to name one."""
    return _defaults()["preset"]


def load(preset: str, changes: Mapping[str, Any] | None = None) -> Settings:
    """Lay the preset over `paper`, and the user's changes over both."""
    own = merge(_defaults(), _with_nulls(changes or {}))
    presets = own.pop("presets")
    check_names("preset", [preset], presets)
    values = merge(merge(presets["paper"], presets[preset]), own) | {"preset": preset}
    check_names("setting", values, Settings.model_fields)
    try:
        settings = Settings.model_validate(values)
        check_names("dataset", [*settings.datasets, *settings.dataset_training], settings.dataset_settings)
        check_names("model", settings.models, settings.model_settings)
        for dataset in settings.dataset_training:
            settings.training_of(dataset)
    except ValidationError as error:
        faults = "\n".join(f"  {'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"These settings are wrong; workflow_config.yaml lists the right ones.\n{faults}") from None
    return settings
