"""Rank attribution methods on the user's documents, by the benchmark's metrics. No labels are needed."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from tqdm import tqdm
from transformers import PreTrainedTokenizerBase

from docxeval.analysis import rank_methods
from docxeval.analysis.ranks import OVERALL
from docxeval.api.metrics import Metrics, open_metrics
from docxeval.api.model import Asking, Model, open_model
from docxeval.api.output import json_parts, write_together
from docxeval.api.sources import Boxes, Files, Methods, Pages, Sources, Words, many
from docxeval.api.supplied import Attributions, Supplied, common_unit, open_supplied
from docxeval.common.errors import InputError, skipping
from docxeval.engine.capabilities import REASONS
from docxeval.engine.explainer import Explainer
from docxeval.engine.generative_game import GenerativeModel
from docxeval.evaluation.recorder import Recorder
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.recorded.scores import score_table
from docxeval.settings import presets
from docxeval.settings.catalog import CONTROL
from docxeval.settings.plugins import MethodSpec, resolve_methods
from docxeval.targets.reading import Reading
from docxeval.targets.spec import Request

FILE = "evaluation.json"
METHODS = (
    "input_x_gradient",
    "integrated_gradients",
    "deeplift",
    "feature_ablation",
    "occlusion",
    "lime",
    "kernel_shap",
    "hierarchical_shapley",
    "cause_search",
)
WORD_CONTROLS = ("own_word", "nearest_words")  # they join the default methods where targets have words
METRICS = ("aopc", "abpc", "suf", "faith_corr_20", "faith_corr_40", "faith_corr_60")
FEW_PAGES = 10  # a bootstrap of fewer is far too sure of itself


@dataclass
class Evaluation:
    """Every score, and the ranking that follows from them."""

    scores: pd.DataFrame  # a row per method, document, target and metric
    passes: pd.Series  # by method: the mean number of model passes for a page's sampled targets
    metrics: dict[str, MetricInfo]
    model: dict[str, Any]
    settings: dict[str, Any]
    documents: list[dict[str, Any]]
    errors: list[dict[str, Any]]

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row per method, best first: its mean rank, whether it is clearly `behind` the first, and each metric."""
        ranks = rank_methods(self.scores, self.metrics)
        overall = ranks[ranks["on"] == OVERALL].set_index("method")[["rank", "low", "high", "behind"]]
        means = ranks.pivot(index="method", columns="on", values="mean")[list(self.metrics)]
        return overall.join(means).assign(passes=self.passes)

    def __str__(self) -> str:
        pages = self.scores["document"].nunique()
        doubt = f" With fewer than {FEW_PAGES}, take the order as a hint." if pages < FEW_PAGES else ""
        table = self.ranking.to_string(float_format="{:.3g}".format, na_rep="-", index_names=False)
        remarks = [f"Rank 1 is best. Pages scored: {pages}.{doubt}", *skipping(self.settings.get("skipped", {}))]
        return "\n".join([table, "", *remarks])

    def _repr_html_(self) -> str:
        return str(self.ranking.to_html())

    def save(self, out: str | Path) -> Path:
        """Write evaluation.json into a folder."""
        tables = {"ranking": self.ranking.reset_index(), "scores": self.scores}
        content = {name: getattr(self, name) for name in ("model", "settings", "documents", "errors")}
        content |= {
            name: json.loads(table.to_json(orient="records", double_precision=15)) for name, table in tables.items()
        }
        write_together(Path(out), {FILE: json_parts(content)})
        return Path(out) / FILE


def evaluate(
    model: Model,
    files: Files = None,
    *,
    methods: Methods = None,
    metrics: Metrics = None,
    attributions: Attributions = None,
    words: Words = None,
    boxes: Boxes = None,
    format: str | None = None,
    split: str | None = None,
    question: str | None = None,
    pages: Pages = None,
    log_odds: bool | None = None,
    seed: int | None = None,
    preset: str = "small",
    settings: Mapping[str, Any] | None = None,
    lang: str = "eng",
    tokenizer: PreTrainedTokenizerBase | None = None,
    box_level: str | None = None,
    device: str | None = None,
    max_tokens: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Score methods on what the model predicts for each page, always beside the `random` control.

    `attributions` names scores made elsewhere; the methods are then run on their targets, and in their unit. The
    numbers of targets, samples and steps come from `preset`, and `settings` changes them as `--config` does.
    """
    values = presets.load(preset, {**(settings or {}), **({} if seed is None else {"seed": seed})})
    supplied = open_supplied(attributions)
    log_odds = common_unit(supplied.values(), log_odds)
    names = [*(many(methods) or (() if supplied else METHODS)), CONTROL]
    specs = resolve_methods(names, values.method_settings)
    chosen = open_metrics(many(metrics) or METRICS, values.metric_files)
    if taken := sorted(specs.keys() & supplied.keys()):
        raise InputError(f"{taken[0]} names both a method and supplied attributions. Rename the attributions.")
    if supplied and any(metric.info.criterion == "robustness" for metric in chosen.values()):
        raise InputError("Robustness metrics run a method again, so they cannot score supplied attributions.")
    specs |= {name: MethodSpec(use=f"supplied {name}") for name in supplied}

    sources = Sources(files, words, boxes, lang, pages, format, split)
    network, facts = open_model(model, tokenizer, box_level, device, Asking(max_tokens=max_tokens), values.precision)
    sources.reads_words = network.reads_words
    Request(question).check(network.task)
    if not (methods or supplied) and isinstance(network, GenerativeModel):
        specs |= resolve_methods(["block_search"], values.method_settings)
    if not (methods or supplied) and network.task and network.task.name != "cls":
        specs |= resolve_methods(WORD_CONTROLS, {})
    recorded = {name: spec.model_dump(mode="json") for name, spec in specs.items() if name not in supplied}
    skipped = {name: REASONS[need] for name in chosen for need in chosen[name].needs if not network.offers(need)}
    chosen = {name: metric for name, metric in chosen.items() if name not in skipped}
    for each in supplied.values():
        each.check(facts)
    # Projecting on noise is costly, and serves infid and users' own metrics alone.
    draws = values.probes.infidelity_draws if "infid" in chosen or chosen.keys() - INFO.keys() else 0
    deviation = values.probes.infidelity_deviation
    explainer = Explainer(network, values.seed, values.max_targets, draws, deviation, by_content=True)

    tables, costs = [], []
    documents: dict[str, dict[str, Any]] = {}
    for origin, document in tqdm(sources, total=sources.count(), unit="page", disable=not progress):
        try:
            reading = network.read(document, question)
        except InputError as error:
            sources.refuse(origin["file"], origin["page"], error)
            continue
        name = f"{origin['file']}#{origin['page']}"
        if name in documents:  # pages in memory may share an id
            name += f" ({len(documents)})"
        targets: list[dict[str, Any]] = []
        documents[name] = origin | {"document": name, "targets": targets}
        for recorder in _recorders(explainer, reading, origin, supplied, specs, log_odds):
            specs = recorder.runnable(specs)
            skipped |= recorder.skipped
            if not chosen or (skipped.keys() & set(recorded) and list(specs) == [CONTROL]):
                raise InputError(" ".join([*skipping(skipped), "Nothing is left to score."]))
            scores = {m: recorder.score(spec, chosen, values.probes, values.scoring) for m, spec in specs.items()}
            skipped |= recorder.skipped
            table = score_table("", "", name, recorder.targets, scores)
            tables.append(table.set_column(4, "target", pa.array(table["target"].to_numpy() + len(targets))))
            targets += [{"label": target.label, "words": target.words} for target in recorder.targets]
            costs += [(name, method, float(recorder.attribution(spec)["passes"])) for method, spec in specs.items()]
    if not tables:
        raise InputError("The model predicts nothing on these pages, so there is nothing to score.")

    frame = pa.concat_tables(tables).drop_columns(["dataset", "model", "correct"]).to_pandas()
    frame = frame[~frame["metric"].isin(skipped)].reset_index(drop=True)
    spent = pd.DataFrame(costs, columns=["document", "method", "passes"])
    passes = spent.groupby("method")["passes"].sum(min_count=1) / spent["document"].nunique()
    used = values.model_dump(include={"preset", "seed", "max_targets", "probes", "scoring"})
    used |= {"methods": recorded, "question": question, "log_odds": log_odds, "lang": lang, "skipped": skipped}
    infos = {name: metric.info for name, metric in chosen.items() if name not in skipped}
    frame.attrs["metrics"] = {name: asdict(info) for name, info in infos.items() if name not in INFO}
    return Evaluation(frame, passes, infos, facts | network.how_run, used, list(documents.values()), sources.errors)


def _recorders(
    explainer: Explainer,
    reading: Reading,
    origin: dict[str, Any],
    supplied: dict[str, Supplied],
    specs: dict[str, MethodSpec],
    log_odds: bool,
) -> Iterator[Recorder]:
    """One for each window with targets, holding the supplied attributions already."""
    stored = {name: each.targets(reading, origin) for name, each in supplied.items()}
    if len({frozenset(targets) for targets in stored.values()}) > 1:
        raise InputError(
            f"{' and '.join(each.name for each in supplied.values())} differ in their targets on {reading.document.id}."
        )
    placed = next(iter(supplied.values())).placed(reading, origin) if supplied else reading.choose(Request())
    for game in explainer.games(reading, placed, log_odds):
        recorder = Recorder.of(game, (explainer.noise_draws, explainer.noise_deviation))
        for name, each in supplied.items():
            recorder.record(recorder.key(specs[name]), partial(each.entry, stored[name]))
        yield recorder
