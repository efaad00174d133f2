"""Explain each page's predictions, and check each explanation against random order."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from tqdm import tqdm
from transformers import PreTrainedTokenizerBase

from docxeval import config
from docxeval.api.bias import through_bias
from docxeval.api.choices import Choice, Reading
from docxeval.api.entries import LEAST_GAIN, Entry, deletion_check, spread
from docxeval.api.explanation import Explanation, scan_of
from docxeval.api.model import Model, open_model
from docxeval.api.sources import Boxes, Files, Sources, Words
from docxeval.engine.baselines import chosen_baselines
from docxeval.engine.explainer import Explainer
from docxeval.engine.game import Game
from docxeval.engine.network import Network
from docxeval.errors import InputError
from docxeval.evaluation import Recorder
from docxeval.findings import FINDINGS
from docxeval.plugins import MethodSpec, resolve_method
from docxeval.probes import curves
from docxeval.reporting import names

log = logging.getLogger(__name__)

DEFAULT_METHOD = "lime"  # the most faithful for its time; docs/explain.md has the measurements
CURVE_STEPS = 8  # the check costs a pass per step and target


@dataclass
class Job:
    """One model and method, and what is asked of them. Iterating explains one page after another."""

    network: Network
    model: dict[str, Any]
    sources: Sources
    choice: Choice
    method: str
    spec: MethodSpec
    findings: dict[str, dict[str, int]]
    log_odds: bool
    seed: int
    random_orders: int
    progress: bool = False
    count_passes: Callable[[Game, MethodSpec, Mapping], float] | None = None  # of the method and findings
    bar: Any = field(default=None, init=False)
    counts: Counter[str] = field(default_factory=Counter, init=False)

    @classmethod
    def open(
        cls,
        model: Model,
        sources: Sources,
        choice: Choice,
        method: str | None,
        options: Mapping[str, Any],
        also: Sequence[str],
        log_odds: bool,
        tokenizer: PreTrainedTokenizerBase | None = None,
        box_level: str | None = None,
        device: str | None = None,
    ) -> "Job":
        """Check every name before the model is loaded, and the choice against the model."""
        method = method or DEFAULT_METHOD
        config.check_names("finding", also, FINDINGS)
        paper = config.load("paper", {"findings": list(also)})
        resolve_method(method, paper.method_settings)
        row = {"use": method} | paper.method_settings.get(method, {}) | dict(options)
        spec = resolve_method(method, paper.method_settings | {method: row})
        network, facts = open_model(model, tokenizer, box_level, device)
        choice.check(network.checkpoint.task)
        findings, orders = paper.chosen_findings, paper.probes.random_orders
        return cls(network, facts, sources, choice, method, spec, findings, log_odds, paper.seed, orders)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "options": self.spec.options,
            **asdict(self.choice),
            "log_odds": self.log_odds,
            "also": self.findings,
            "lang": self.sources.lang,
            "seed": self.seed,
            "precision": self.network.fast,
            "curve_steps": CURVE_STEPS,
            "random_orders": self.random_orders,
        }

    def __iter__(self) -> Iterator[tuple[Entry, bytes | None]]:
        """Each page's entry and scan."""
        absent = list(self.choice.words)
        with tqdm(self.sources, total=self.sources.count(), unit="page", disable=not self.progress) as self.bar:
            for origin, document in self.bar:
                entry = origin | self._page(Reading(self.network, document, self.choice.question))
                weak = sum(target["deletion"]["gain"] < LEAST_GAIN for target in entry["targets"])
                self.counts.update(pages=1, targets=len(entry["targets"]), weak=weak, unseen=len(entry["unseen"]))
                explained = {word for target in entry["targets"] for word in target["words"]}
                found = {*explained, *(document.words[word] for word in explained)}
                absent = [word for word in absent if word not in found]
                yield entry, scan_of(document)
        asked_answer = self.choice.label is not None and self.model["task"] == "qa"
        if not self.counts["targets"] and (self.choice.words or asked_answer):
            raise InputError(f"No page has the words {list(self.choice.words) or self.choice.label!r}.")
        if absent:
            log.warning("docxeval: No page has the words %s, so they are not explained.", absent)

    def summary(self) -> str:
        targets, weak, unseen = (self.counts[name] for name in ("targets", "weak", "unseen"))
        lines = [f"Explained {names.count(targets, 'prediction')} on {names.count(self.counts['pages'], 'page')}."]
        if weak:
            lines.append(f"For {weak}, the explanation is no better, or barely better, than random order.")
        if unseen:
            lines.append(f"The model did not see {names.count(unseen, 'word')}.")
        return " ".join(lines)

    def _page(self, reading: Reading) -> Entry:
        document = reading.document
        entry: Entry = {"words": document.words, "boxes": [list(box) for box in document.boxes]}
        entry |= {} if document.question is None else {"question": document.question}
        entry |= {"prediction": reading.prediction, "unseen": reading.unseen(), "targets": [], "windows": []}
        explainer = Explainer(self.network, self.seed)
        for features, decisions in reading.by_window(reading.choose(self.choice)):
            game = explainer.play(features, decisions, self.log_odds)
            window, targets = self.network.patiently(partial(self._window, game, reading))
            entry["targets"] += [target | {"window": len(entry["windows"])} for target in targets]
            entry["windows"].append(window)
        return entry

    def _window(self, game: Game, reading: Reading) -> tuple[Entry, list[Entry]]:
        document, window = reading.document, game.features.window
        intact, start = game.intact.numpy()[:, None], time.perf_counter()
        shuffled = intact - curves.shuffled(game, CURVE_STEPS, self.random_orders)
        self._announce(game, (time.perf_counter() - start) / game.passes)
        recorder = Recorder(lambda: game, (0, 1.0))
        sums = recorder.attribution(self.spec)["sums"]
        if not np.isfinite(sums).all():
            raise InputError(f"The method {self.method} gave scores that are not finite on {document.id}.")
        ordered = intact - curves.deletion(game, game.groups.weighted(sums), CURVE_STEPS)
        extras = {name: recorder.finding(name, options) for name, options in self.findings.items()}
        extras |= {} if game.bias is None else {"bias": {"targets": through_bias(game)}}

        values = {"probability": Game(game.features, game.decisions, self.seed) if self.log_odds else game}
        values |= {"log_odds": game} if self.log_odds else {}
        targets = []
        for k, decision in enumerate(game.decisions):
            target: Entry = {"label": decision.label, "words": decision.words}
            target["text"] = " ".join(document.words[word] for word in decision.words)
            target |= {} if (predicted := reading.instead(decision)) is None else {"predicted": predicted}
            for name, own in values.items():
                target |= {name: own.intact[k].item(), f"baseline_{name}": _baseline(own, name)[k].item()}
            target |= spread(sums[k], game.groups, len(document.words), len(window.words) - len(document.words))
            target["deletion"] = deletion_check(ordered[k], shuffled[k])
            targets.append(target | {name: extra["targets"][k] for name, extra in extras.items()})

        read = window.word[window.on_page].tolist()
        about = {"words": read[:1] + read[-1:], "baselines": chosen_baselines(game.features)}
        shared = {name: {key: extra[key] for key in extra if key != "targets"} for name, extra in extras.items()}
        return about | shared | {"groups": {name: part.tolist() for name, part in asdict(game.groups).items()}}, targets

    def _announce(self, game: Game, seconds_a_pass: float) -> None:
        if self.count_passes is not None:
            passes = game.n_targets * (CURVE_STEPS - 1) + self.count_passes(game, self.spec, self.findings)
            targets = names.count(game.n_targets, "target")
            self.bar.set_postfix_str(f"now {targets}, about {max(passes * seconds_a_pass, 1):.0f} s")


def _baseline(game: Game, unit: str) -> torch.Tensor:
    value = game.intact - game.total
    return value.clamp(0, 1) if unit == "probability" else value  # a difference can round to just outside


def explain(
    model: Model,
    file: Files = None,
    method: str | None = None,
    words: Words = None,
    question: str | None = None,
    *,
    boxes: Boxes = None,
    label: str | None = None,
    field: str | Sequence[str] = (),
    word: str | int | Sequence[str | int] = (),
    pages: Collection[int] | None = None,
    log_odds: bool = False,
    options: Mapping[str, Any] | None = None,
    also: str | Sequence[str] = (),
    lang: str = "eng",
    tokenizer: PreTrainedTokenizerBase | None = None,
    box_level: str | None = None,
    device: str | None = None,
    progress: bool = False,
) -> Explanation:
    """Explain the class, each predicted field or the answer, on every page.

    `model` is a folder, a Hub name, or a transformers model with its `tokenizer`, which is left unchanged. `file` is a
    PDF, an image or a folder, or a list of them. `words` is a file of your own OCR, or a list with `boxes` from 0 to
    1000; `file` is then a PIL image or nothing. `field` and `word` (a text or an index) narrow what is explained, and
    `label` asks about another label than the predicted one. `options` go to the method.
    """
    sources, choice = Sources(file, words, boxes, lang, pages), Choice(question, label, _many(field), _many(word))
    job = Job.open(model, sources, choice, method, options or {}, _many(also), log_odds, tokenizer, box_level, device)
    job.progress = progress
    done = list(job)
    return Explanation(job.model, job.settings, [entry for entry, _ in done], sources.errors, [s for _, s in done])


def _many(value: Any) -> list:
    return np.atleast_1d(np.array(value, dtype=object)).tolist()
