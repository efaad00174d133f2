"""Explain one page's predictions with some methods, and check each explanation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from docxeval.api.model import ASKING, Asking, Model, open_model
from docxeval.common.errors import InputError, skipping
from docxeval.documents.document import Document
from docxeval.engine.explainer import Explainer, Runner
from docxeval.engine.game import Game
from docxeval.engine.generative_game import GenerativeModel
from docxeval.evaluation.recorder import Recorder
from docxeval.findings import FINDINGS
from docxeval.recorded.page import ExplainedPage, Page
from docxeval.reporting import names
from docxeval.settings import config, presets
from docxeval.settings.plugins import Method, MethodSpec, option_names, resolve_method, resolve_methods
from docxeval.targets.reading import Reading
from docxeval.targets.spec import Placed, Request

DEFAULT_METHOD, DEFAULT_GENERATIVE = "cause_search", "block_search"


@dataclass
class PageExplainer:
    """One model, and what is asked about it."""

    network: Runner
    model: dict[str, Any]
    request: Request
    methods: dict[str, MethodSpec]
    findings: dict[str, dict[str, int]]
    log_odds: bool
    seed: int

    @classmethod
    def open(
        cls,
        model: Model,
        request: Request,
        methods: Sequence[Method],
        options: Mapping[str, Any],
        also: Sequence[str],
        log_odds: bool,
        seed: int | None = None,
        tokenizer: Any = None,
        box_level: str | None = None,
        device: str | None = None,
        asking: Asking = ASKING,
        precision: str = "auto",
    ) -> "PageExplainer":
        """Check every name before the model is loaded, and the request against the model."""
        config.check_names("finding", also, FINDINGS)
        paper = presets.load("paper", {"findings": list(also)} | ({} if seed is None else {"seed": seed}))
        specs = _resolve(methods or [DEFAULT_METHOD], options, paper.method_settings)
        network, facts = open_model(model, tokenizer, box_level, device, asking, precision)
        if isinstance(network, GenerativeModel):  # a long value's probability is too small to show anything
            specs, log_odds = _resolve(methods or [DEFAULT_GENERATIVE], options, paper.method_settings), True
        request.check(network.task)
        return cls(network, facts, request, specs, paper.chosen_findings, log_odds or not methods, paper.seed)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "methods": list(self.methods),
            "options": {name: spec.options for name, spec in self.methods.items()},
            "code": {name: spec.code for name, spec in self.methods.items() if spec.code},
            **asdict(self.request),
            "log_odds": self.log_odds,
            "also": self.findings,
            "seed": self.seed,
            "precision": self.network.fast,
        }

    def __call__(
        self,
        origin: Mapping[str, Any],
        document: Document,
        announce: Callable[[str], None] = lambda line: None,
        choose: Callable[[Reading], list[Placed]] | None = None,
    ) -> ExplainedPage:
        """`choose` gives other targets than those of the request."""
        reading, windows = self.network.read(document, self.request.question), []
        explainer, notes = Explainer(self.network, self.seed, by_content=True), reading.notes(self.request)
        for game in explainer.games(
            reading, choose(reading) if choose else reading.choose(self.request), self.log_odds
        ):
            announce(f"now {names.count(game.n_targets, 'prediction')}")
            if isinstance(self.network, GenerativeModel):
                self.network.on_pass = _counter(announce)
            recorder = Recorder.of(game)
            if not (methods := recorder.runnable(self.methods)):
                raise InputError(" ".join([*skipping(recorder.skipped), "Choose another method."]))
            windows.append(game.patiently(partial(self._window, game, recorder, methods, reading)))
            notes += [*game.notes, *skipping(recorder.skipped)]
        self.model.update(self.network.how_run)
        return ExplainedPage(
            **origin,
            words=document.words,
            boxes=document.boxes,
            windows=windows,
            prediction=reading.prediction,
            question=reading.document.question,
            unseen=reading.unseen(),
            hidden_words=document.hidden_words,
            notes=list(dict.fromkeys(notes)),
        )

    def _window(self, game: Game, recorder: Recorder, methods: Mapping[str, MethodSpec], reading: Reading) -> Page:
        sums = {name: recorder.attribution(spec)["sums"] for name, spec in methods.items()}
        if faulty := [name for name, scores in sums.items() if not np.isfinite(scores).all()]:
            raise InputError(f"The method {faulty[0]} gave scores that are not finite on {game.document.id}.")
        extras = {name: recorder.finding(name, options) for name, options in self.findings.items()}
        extras |= game.findings() | recorder.source()
        odds = game.in_log_odds()
        targets = [
            replace(target, predicted=reading.instead(spec), log_odds=intact, baseline_log_odds=intact - total)
            for target, spec, intact, total in zip(
                recorder.targets, game.targets, odds.intact.tolist(), odds.total.tolist(), strict=True
            )
        ]
        return Page(
            game.document.id,
            game.words,
            game.document.boxes,
            game.groups,
            targets,
            sums,
            extras=extras,
            checks={name: recorder.checks(spec) for name, spec in methods.items()},
            noise={name: recorder.noise_level(spec) for name, spec in methods.items()},
            log_odds=self.log_odds,
            baselines=game.baselines,
        )


def _counter(announce: Callable[[str], None]) -> Callable[[int], None]:
    """Shows progress within a page, for a model whose passes take seconds."""
    done = 0

    def add(passes: int) -> None:
        nonlocal done
        done += passes
        announce(f"{names.count(done, 'pass', 'passes')} on this page")

    return add


def _resolve(methods: Sequence[Method], options: Mapping[str, Any], table: Mapping[str, Any]) -> dict[str, MethodSpec]:
    """An option goes to each of the methods that has it, and one of them must."""
    specs, used = resolve_methods(methods, table), set[str]()
    for name, spec in specs.items():
        takes_any = len(specs) == 1 and spec.function is None  # resolving it again names an unknown option
        own = {key: value for key, value in options.items() if takes_any or key in option_names(spec)}
        if spec.function is None:
            specs[name] = resolve_method(name, {**table, name: {"use": name} | table.get(name, {}) | own})
        else:
            spec.options = own
        used |= own.keys()
    if unused := sorted(options.keys() - used):
        raise InputError(f"None of the methods {names.listing(list(specs))} has the option {unused[0]}.")
    return specs
