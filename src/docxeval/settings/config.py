"""The typed settings of a run."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from docxeval.common.errors import InputError

GALLERY = 32  # the most documents of one setting that a report shows
GENERATIVE = "generative"  # the `architecture` of a model that writes its answers
MADE_FROM = {"cord_qa": "cord", "sroie_qa": "sroie"}  # datasets of questions, which read another's files

Task = Literal["cls", "ser", "qa"]
BoxLevel = Literal["word", "segment"]
Precision = Literal["auto", "float32", "float16", "bfloat16"]
Protocol = Literal["corrected", "authors"]
Family = Literal["maps", "curves", "robustness"]  # of metrics that cost about the same, and so share a sample
Share = Annotated[float, Field(gt=0, lt=1)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]  # it becomes part of a path
Names = Annotated[list[Name], Field(min_length=1), AfterValidator(lambda names: list(dict.fromkeys(names)))]


def _with_corrected(protocols: list[Protocol]) -> list[Protocol]:
    if "corrected" not in protocols:
        raise ValueError("corrected always runs, so list [corrected] or [corrected, authors]")
    return sorted(set(protocols), reverse=True)


class Section(BaseModel):
    """Settings that refuse unknown keys. The manual's list of settings is generated from the fields' docstrings."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class DatasetSettings(Section):
    task: Task
    """What is predicted: a class for the page (`cls`), a tag for each word (`ser`) or an answer (`qa`)."""
    format: str
    """The name of the reader, such as `funsd`, `folder` or `huggingface`."""
    path: Path | None = None
    """The dataset's folder, if it is not `<data_dir>/<name>`."""
    validation_share: Share = 0.05
    """The share of the training split that is held out where the dataset has no validation split."""
    test_share: Share = 0.2
    """The share of the training split that is held out where the dataset has no test split."""
    max_documents: dict[Literal["train", "validation", "test"], PositiveInt] = {}
    """Keeps only a seeded sample of a split, as in `{train: 200}`. Only those pages get OCR."""
    ocr_shards: PositiveInt = 1
    """How many jobs share the OCR. Set it before the first run, since a change repeats the OCR and all after it."""
    ocr_lang: str = "eng"
    """Tesseract's languages for pages that come without words, such as `eng+deu`."""
    explain: PositiveInt = 100
    """How many test documents are explained."""
    shard_size: PositiveInt = 50
    """How many documents one job explains or scores."""


class ModelSettings(Section):
    architecture: str
    """The `model_type` of transformers, such as `bert` or `vit`; or `generative`, which is used as it is."""
    checkpoint: str | None = None
    """The Hub name or folder to fine-tune. Only its head and pooler may lack weights."""
    revision: str | None = None
    """The Hub commit of `checkpoint` or `text_weights`. The commit that was used is always recorded."""
    text_weights: str | None = None
    """In place of `checkpoint`, a BERT whose weights fill the part of the architecture that reads text."""
    size: dict[str, int | float] = {}
    """In place of both, the transformers config of an untrained model. Its tokenizer is learnt from the dataset."""
    segment_tasks: list[Task] = []
    """The tasks on which each word gets the box of its whole line or entity."""
    finetuned: dict[str, str] = {}
    """For each dataset, the folder or Hub name of a model that is already fine-tuned on it."""


class TrainingSettings(Section):
    optimiser: Literal["adam", "adamw"]
    """The optimiser."""
    learning_rate: PositiveFloat
    """The highest rate, which is reached after a linear warm-up and then decays along a cosine."""
    weight_decay: Annotated[float, Field(ge=0)]
    """The optimiser's weight decay."""
    warmup_steps: NonNegativeInt
    """How many updates the warm-up takes."""
    batch_size: PositiveInt
    """How many windows make one update. A batch that does not fit the device is run in pieces."""
    epochs: PositiveInt
    """The most epochs. The one that scores best on the validation split is kept."""
    patience: PositiveInt
    """Training stops after this many epochs without a better score."""


class Sample(Section):
    """The most documents on which each family of metrics is measured. They are the first in a seeded order."""

    maps: PositiveInt | None = None
    """For the metrics that need only the attributions and passes that all methods share. No more are explained."""
    curves: PositiveInt | None = None
    """For `aopc`, `abpc`, `suf`, `mon` and `eff_comp`, which remove groups in the order of each method and target."""
    robustness: PositiveInt | None = None
    """For the metrics of robustness, which run every method again, and for the checks that the viewer shows."""
    targets: PositiveInt | None = None
    """The most targets of one page. If `max_targets` is set too, the smaller holds."""

    def documents(self, family: Family, available: int) -> int:
        return min(available, self.maps or available, getattr(self, family) or available)


class SweepSettings(Section):
    fractions: Annotated[list[Share], Field(min_length=1)]
    """The shares of a page's groups that each candidate replaces at random."""
    repeats: PositiveInt
    """How many times each share is drawn."""
    documents: dict[Task, PositiveInt]
    """For each task, the most test documents on which the candidates are tried."""


class ProbeSettings(Section):
    """What the model is asked for on behalf of the metrics."""

    curve_steps: PositiveInt
    """The most steps in which a deletion curve removes a page's groups. `mon` and `eff_comp` read at most 100."""
    random_orders: PositiveInt
    """How many random orders of removal `aopc` compares a method's order with."""
    chunks: PositiveInt
    """The most runs of neighbouring groups into which `non_sens` and `mon_corr` divide a page."""
    subsets: Annotated[int, Field(ge=2)]
    """How many random sets of groups are removed for each level of `faith_corr` and `sens_n`."""
    infidelity_draws: PositiveInt
    """How many times `infid` adds noise to the input."""
    infidelity_deviation: PositiveFloat
    """The standard deviation of that noise."""
    sensitivity_draws: PositiveInt
    """How many noisy inputs `max_sens` and `avg_sens` try. Each one runs every method again."""
    sensitivity_radius: PositiveFloat
    """The most that their noise adds to or takes from one input value."""
    effect_threshold: PositiveFloat
    """`non_sens` and `eff_comp` count a squared relative change of the probability below this as no effect."""


class MetricSettings(Section):
    """Thresholds and options that need no model."""

    zero_share: PositiveFloat
    """`non_sens` and `s_comp` count a share of the total attribution below this as none."""
    normalize: bool
    """Whether `sens_n` and `infid` fit a scale factor to the attribution before they compare it."""


class InteractionSettings(Section):
    words: NonNegativeInt
    """For how many of each target's most important words the interactions within the word are measured too."""


class CounterfactualSettings(Section):
    size: PositiveInt
    """The most words and patches in one counterfactual."""
    passes: NonNegativeInt
    """The passes of the model that each target's search may take, beyond those that all targets share."""
    keep_own_words: bool
    """Whether a field's or an answer's own words must stay on the page."""


class FindingSettings(Section):
    interactions: InteractionSettings
    """How a page's modalities work together."""
    counterfactuals: CounterfactualSettings
    """Small sets of words and patches without which the prediction changes."""


class AnalysisSettings(Section):
    alpha: Share
    """The significance level of the tests. Intervals have the level 1 - `alpha`."""
    correct_only: bool
    """Whether only the targets that the model got right are scored."""
    bootstrap_samples: PositiveInt
    """How many times the documents are resampled for an interval."""


class ReportSettings(Section):
    show_documents: bool
    """With `false`, the report holds no page image and no word of any dataset."""
    gallery_documents: Annotated[int, Field(ge=0, le=GALLERY)]
    """How many documents of each dataset and model the report's viewer shows."""
    gallery_targets: PositiveInt
    """The most targets that the viewer shows of one document."""


class Settings(Section):
    """Every setting of a run. workflow_config.yaml holds each preset's values."""

    preset: Name
    """The named set of values that the run starts from. The default is `paper` with a GPU and `quick` without."""
    data_dir: Path
    """The folder that holds one folder for each dataset."""
    results_dir: Path
    """A run writes to `<results_dir>/<preset>/`."""
    seed: NonNegativeInt
    """The seed of every split, sample and random draw."""
    seeds: Annotated[list[NonNegativeInt], AfterValidator(lambda seeds: list(dict.fromkeys(seeds)))]
    """Repeats the training and the draws once with each of these seeds. `seed` then chooses only the documents."""
    datasets: Names
    """The datasets to run, by their names in `dataset_settings`."""
    models: Names
    """The models to run on each dataset, by their names in `model_settings`."""
    methods: Names
    """The attribution methods to run, built in or defined in `method_settings`."""
    metrics: Names
    """The metrics that score the methods, built in or defined in `metric_files`."""
    protocols: Annotated[list[Protocol], AfterValidator(_with_corrected)]
    """`corrected` is this project's definitions, and always runs. `authors` scores again as the paper's authors did."""
    findings: list[Literal["interactions", "counterfactuals"]]
    """The analyses to run beside the attribution methods."""
    window: Annotated[int, Field(ge=16)]
    """How many tokens a model reads at once. A model with fewer positions warns and uses those."""
    image_size: Annotated[int, Field(gt=0, multiple_of=16)]
    """The side of a page's square image, in pixels. A pretrained model that reads images needs its own size."""
    max_targets: PositiveInt | None
    """Explains a seeded sample of each page's targets, weighted so that means stay unbiased. `null` explains all."""
    samples: dict[Task, Sample]
    """For each task, smaller samples than `explain` and `max_targets` give. The preset `overnight` uses them."""
    context_steps: NonNegativeInt
    """The steps of the deletion curves that keep a target's own words on the page. 0 leaves those curves out."""
    label_targets: NonNegativeInt
    """How many words of each predicted label a page gives to the analyses by label. 0 uses the scored targets."""
    precision: Precision
    """The number format of matrix products, training aside. `auto` is float16 on a GPU, and bfloat16 on some CPUs."""
    batch_tokens: PositiveInt | None
    """The tokens in a batch while explaining, which changes no result. `null` chooses by device."""
    threads: PositiveInt
    """The most cores of a job that runs a model or prepares a dataset."""
    jobs_per_gpu: PositiveInt | None
    """How many jobs share a GPU outside a cluster. `null` gives one for each 24 GB of its memory, and at most 3."""
    memory_mb: PositiveInt
    """The memory that a job which runs a model asks a cluster's scheduler for."""
    timings: bool
    """Whether the methods and metrics are timed, in a job that has the device to itself."""
    dataset_settings: dict[Name, DatasetSettings]
    """Where each dataset is, how it is read and split, and how much of it is explained."""
    model_settings: dict[Name, ModelSettings]
    """What each model is built from. Give one of `checkpoint`, `text_weights` and `size`."""
    method_settings: dict[Name, dict[str, Any]]
    """Each method's options. A new name with the key `use` defines a method, which runs once `methods` lists it.
    `use` names a built-in method, `file.py:function`, or a class of `captum.attr`."""
    metric_files: list[Path]
    """Python files that define further metrics."""
    finding_settings: FindingSettings
    """The options of the `findings`."""
    training: dict[Task, TrainingSettings]
    """How models are fine-tuned for each task."""
    dataset_training: dict[Name, dict[str, Any]]
    """Changes to `training` for single datasets, with the same keys."""
    sweep: SweepSettings
    """How the baselines are chosen. A baseline is what stands in for a removed input."""
    probes: ProbeSettings
    """What the model is asked for on behalf of the metrics."""
    scoring: MetricSettings
    """The metrics' thresholds and options. Changing one runs no model."""
    analysis: AnalysisSettings
    """How scores become ranks, intervals and tests."""
    report: ReportSettings
    """What the report shows of single documents."""

    @property
    def root(self) -> Path:
        """The folder that this run writes."""
        return self.results_dir / self.preset

    @property
    def chosen_findings(self) -> dict[str, dict[str, int]]:
        """Each with its options."""
        return {name: getattr(self.finding_settings, name).model_dump() for name in self.findings}

    def sample_of(self, dataset: str) -> Sample:
        """With `explain` and `max_targets` taken into account."""
        own = self.dataset_settings[dataset]
        sample = self.samples.get(own.task, Sample())
        targets = min(filter(None, (sample.targets, self.max_targets)), default=None)
        return sample.model_copy(update={"maps": sample.documents("maps", own.explain), "targets": targets})

    def explained(self, dataset: str) -> int:
        """How many of a dataset's test documents are explained, if it has so many."""
        return self.sample_of(dataset).documents("maps", self.dataset_settings[dataset].explain)

    def dataset_path(self, dataset: str) -> Path:
        return self.dataset_settings[dataset].path or self.data_dir / MADE_FROM.get(dataset, dataset)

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
