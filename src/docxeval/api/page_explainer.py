"""Explain one page's predictions with some methods, and check each explanation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from docxeval import config
from docxeval.api.bias import through_bias
from docxeval.api.choices import Choice, Reading
from docxeval.api.model import Model, open_model
from docxeval.documents.document import Document
from docxeval.engine.baselines import chosen_baselines
from docxeval.engine.explainer import Explainer
from docxeval.engine.game import Game
from docxeval.engine.network import Network
from docxeval.errors import InputError
from docxeval.evaluation import Recorder
from docxeval.findings import FINDINGS
from docxeval.page import ExplainedPage, Page
from docxeval.plugins import MethodSpec, option_names, resolve_method
from docxeval.reporting import names

DEFAULT_METHOD = "cause_search"


@dataclass
class PageExplainer:
    """One model, and what is asked about it."""

    network: Network
    model: dict[str, Any]
    choice: Choice
    methods: dict[str, MethodSpec]
    findings: dict[str, dict[str, int]]
    log_odds: bool
    seed: int

    @classmethod
    def open(
        cls,
        model: Model,
        choice: Choice,
        methods: Sequence[str],
        options: Mapping[str, Any],
        also: Sequence[str],
        log_odds: bool,
        seed: int | None = None,
        tokenizer: PreTrainedTokenizerBase | None = None,
        box_level: str | None = None,
        device: str | None = None,
    ) -> "PageExplainer":
        """Check every name before the model is loaded, and the choice against the model."""
        config.check_names("finding", also, FINDINGS)
        paper = config.load("paper", {"findings": list(also)} | ({} if seed is None else {"seed": seed}))
        specs = _resolve(methods or [DEFAULT_METHOD], options, paper.method_settings)
        network, facts = open_model(model, tokenizer, box_level, device)
        choice.check(network.checkpoint.task)
        return cls(network, facts, choice, specs, paper.chosen_findings, log_odds or not methods, paper.seed)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "methods": list(self.methods),
            "options": {name: spec.options for name, spec in self.methods.items()},
            "code": {name: spec.code for name, spec in self.methods.items() if spec.code},
            **asdict(self.choice),
            "log_odds": self.log_odds,
            "also": self.findings,
            "seed": self.seed,
            "precision": self.network.fast,
        }

    def __call__(
        self, origin: Mapping[str, Any], document: Document, announce: Callable[[str], None] = lambda line: None
    ) -> ExplainedPage:
        reading = Reading(self.network, document, self.choice.question)
        explainer, windows = Explainer(self.network, self.seed, by_content=True), []
        for features, decisions in reading.by_window(reading.choose(self.choice)):
            announce(f"now {names.count(len(decisions), 'prediction')}")
            game = explainer.play(features, decisions, self.log_odds)
            windows.append(self.network.patiently(partial(self._window, game, reading)))
        return ExplainedPage(
            **origin,
            words=document.words,
            boxes=document.boxes,
            windows=windows,
            prediction=reading.prediction,
            question=reading.document.question,
            unseen=reading.unseen(),
            hidden_words=document.hidden_words,
            notes=reading.notes(self.choice),
        )

    def _window(self, game: Game, reading: Reading) -> Page:
        recorder = Recorder(lambda: game, (0, 1.0))
        sums = {name: recorder.attribution(spec)["sums"] for name, spec in self.methods.items()}
        if faulty := [name for name, scores in sums.items() if not np.isfinite(scores).all()]:
            raise InputError(f"The method {faulty[0]} gave scores that are not finite on {game.document.id}.")
        extras = {name: recorder.finding(name, options) for name, options in self.findings.items()}
        extras |= {} if game.bias is None else {"bias": {"targets": through_bias(game)}}
        odds = game.in_log_odds()
        targets = [
            replace(target, predicted=reading.instead(decision), log_odds=intact, baseline_log_odds=intact - total)
            for target, decision, intact, total in zip(
                recorder.targets, game.decisions, odds.intact.tolist(), odds.total.tolist(), strict=True
            )
        ]
        return Page(
            game.document.id,
            game.features.window.words,
            game.document.boxes,
            game.groups,
            targets,
            sums,
            extras=extras,
            checks={name: recorder.checks(spec) for name, spec in self.methods.items()},
            noise={name: recorder.noise_level(spec) for name, spec in self.methods.items()},
            log_odds=self.log_odds,
            baselines=chosen_baselines(game.features),
        )


def _resolve(methods: Sequence[str], options: Mapping[str, Any], table: Mapping[str, Any]) -> dict[str, MethodSpec]:
    """An option goes to each of the methods that has it, and one of them must."""
    specs, used = {}, set()
    for name in methods:
        specs[name] = resolve_method(name, table)
        own = {key: value for key, value in options.items() if len(methods) == 1 or key in option_names(specs[name])}
        specs[name] = resolve_method(name, {**table, name: {"use": name} | table.get(name, {}) | own})
        used |= own.keys()
    if unused := sorted(options.keys() - used):
        raise InputError(f"None of the methods {names.listing(list(methods))} has the option {unused[0]}.")
    return specs
