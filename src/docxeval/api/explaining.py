"""Explain one page after another, in memory or into a folder."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm
from transformers import PreTrainedTokenizerBase

from docxeval import __version__
from docxeval.api import calls
from docxeval.api.explanation import FILES, HTML, Explanation, scan_of, write
from docxeval.api.model import Asking, Model
from docxeval.api.page_explainer import PageExplainer
from docxeval.api.sources import Boxes, Files, Methods, Pages, Sources, Words, many
from docxeval.api.unfinished import Unfinished
from docxeval.backends.server import ServedGenerator
from docxeval.common.errors import InputError, ServerError
from docxeval.documents.document import Document
from docxeval.engine.generative_game import GenerativeModel
from docxeval.recorded.page import ExplainedPage, Verdict
from docxeval.reporting import names
from docxeval.reporting.standalone import Shown
from docxeval.targets.spec import Request

log = logging.getLogger(__name__)

_SOURCES = {"read": "read from the page", "unsupported": "not supported by the page", "none": "saying there is none"}


@dataclass
class Job:
    """An explainer, and the pages that it is to go through."""

    explainer: PageExplainer
    sources: Sources
    request: Request
    progress: bool = False
    counts: Counter[str] = field(default_factory=Counter, init=False)
    verdicts: dict[str, Counter[Verdict]] = field(default_factory=dict, init=False)  # by method

    def __post_init__(self) -> None:
        self.sources.reads_words = self.explainer.network.reads_words

    @property
    def settings(self) -> dict[str, Any]:
        return self.explainer.settings | {"lang": self.sources.lang, "version": __version__}

    def pages(self, store: Unfinished | None = None) -> Iterator[Shown]:
        """Each page and its scan. With a `store`, a page found there is not explained again, and a new one is added."""
        absent = list(self.request.words)
        with tqdm(self.sources, total=self.sources.count(), unit="page", disable=not self.progress) as bar:
            for origin, document in bar:
                if store and (shown := store.resume(origin, document)):
                    self.counts.update(resumed=1)
                else:
                    try:
                        self._state_calls(document, bar.total - bar.n - 1)
                        shown = self.explainer(origin, document, bar.set_postfix_str), scan_of(document)
                    except ServerError:
                        raise
                    except InputError as error:
                        self.sources.refuse(origin["file"], origin["page"], error)
                        continue
                    if store:
                        store.add(origin, document, shown)
                self._count(page := shown[0])
                explained = {word for window in page.windows for target in window.targets for word in target.words}
                found = {*explained, *(page.words[word] for word in explained)}
                absent = [word for word in absent if word not in found]
                yield shown
        asked_answer = self.request.label is not None and self.explainer.model["task"] == "qa"
        if not self.counts["targets"] and (self.request.words or asked_answer):
            raise InputError(f"No page has the words {list(self.request.words) or self.request.label!r}.")
        if absent:
            log.warning("docxeval: No page has the words %s, so they are not explained.", absent)

    def _state_calls(self, page: Document, later: int) -> None:
        explainer, network = self.explainer, self.explainer.network
        if isinstance(network, GenerativeModel) and isinstance(network.generator, ServedGenerator):
            said = calls.statement(network, page, explainer.methods.values(), explainer.findings)
            log.warning("docxeval: %s%s", said, f" Pages after it: {later}." if later > 0 else "")

    def write(self, out: Path) -> None:
        """Explain into a folder, holding one page at a time. Finished pages outlast an interruption."""
        model, store = self.explainer.model, Unfinished(out, self.explainer.model, self.settings)
        if isinstance(generator := getattr(self.explainer.network, "generator", None), ServedGenerator):
            generator.folder = store.folder
        try:
            for _ in self.pages(store):
                pass
            write(out, model, self.settings, store, self.sources.errors)
        except KeyboardInterrupt:
            if store.pages:
                self._interrupted(out, store)
            raise
        except ServerError as error:
            raise InputError(f"{error} Any replies so far are kept, and the same command goes on.") from None
        except InputError as error:
            if self.counts["targets"]:
                raise InputError(f"{error} The finished pages are kept, and the same command goes on.") from error
            store.discard()
            raise
        store.clear()

    def _interrupted(self, out: Path, store: Unfinished) -> None:
        """Show the finished pages, unless that would replace the result of a run that came to its end."""
        kept = f"Interrupted after {names.count(len(store.pages), 'page')}. Run the same command again to go on."
        log.warning("docxeval: %s", kept)
        if store.shown.exists() or not any((out / name).exists() for name in FILES):
            write(out, self.explainer.model, self.settings, store, [*self.sources.errors, {"file": "", "error": kept}])
            store.shown.touch()
            log.warning("docxeval: The finished pages are in %s", out / HTML)

    def _count(self, page: ExplainedPage) -> None:
        self.counts.update(pages=1, unseen=len(page.unseen), hidden=page.hidden_words)
        for note in page.notes:
            log.warning("docxeval: %s, page %d: %s", page.file, page.page, note)
        for window in page.windows:
            self.counts.update(targets=len(window.targets))
            self.counts.update(found["status"] for found in window.extras.get("source", {}).get("targets", ()))
            for method, checks in window.checks.items():
                self.verdicts.setdefault(method, Counter()).update(check.verdict for check in checks)

    def summary(self) -> str:
        targets, pages = names.count(self.counts["targets"], "prediction"), names.count(self.counts["pages"], "page")
        lines = [f"Explained {targets} on {pages}."]
        if sources := [f"{self.counts[status]} {text}" for status, text in _SOURCES.items() if self.counts[status]]:
            lines.append(f"Values: {names.listing(sources)}.")
        if self.counts["resumed"]:
            lines.append(f"An interrupted run had finished {names.count(self.counts['resumed'], 'page')}.")
        for method, counts in self.verdicts.items():
            found = [f"“{verdict}” for {counts[verdict]}" for verdict in Verdict if counts[verdict]]
            lines.append(f"The verdict on {method} is {names.listing(found)}.")
        if self.counts["unseen"]:
            lines.append(f"The model did not see {names.count(self.counts['unseen'], 'word')}.")
        if self.counts["hidden"]:
            lines.append(f"Left out {names.count(self.counts['hidden'], 'word')} that the pages do not show.")
        return " ".join(lines)


def explain(
    model: Model,
    file: Files = None,
    method: Methods = None,
    words: Words = None,
    question: str | None = None,
    *,
    boxes: Boxes = None,
    format: str | None = None,
    split: str | None = None,
    label: str | None = None,
    field: str | Sequence[str] = (),
    word: str | int | Sequence[str | int] = (),
    pages: Pages = None,
    log_odds: bool = False,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
    also: str | Sequence[str] = (),
    lang: str = "eng",
    tokenizer: PreTrainedTokenizerBase | None = None,
    box_level: str | None = None,
    device: str | None = None,
    precision: str = "auto",
    server: str | None = None,
    send: str | None = None,
    max_tokens: int | None = None,
    progress: bool = False,
) -> Explanation:
    """Explain the class, each predicted field or the answer, on every page.

    `model` is a folder, a Hub name, or a transformers model with its `tokenizer`, which is left unchanged. `file` is a
    PDF, an image or a folder, or a list of them; with a `format`, it is a dataset. `words` is a file or a folder of
    your own OCR, or a list with `boxes` from 0 to 1000; `file` is then a PIL image or nothing. `field` and `word` (a
    text or an index) narrow what is explained, and `label` asks about another label than the predicted one. A `method`
    is a name or a function from a game to an attribution. Several methods give a map each, and `options` go to them.
    A generative model's answer has at most `max_tokens`. With a `server`, `model` is the name that it has there.
    """
    sources = Sources(file, words, boxes, lang, pages, format, split)
    request = Request(question, label, many(field), many(word))
    explainer = PageExplainer.open(
        model,
        request,
        many(method),
        options or {},
        many(also),
        log_odds,
        seed,
        tokenizer,
        box_level,
        device,
        Asking(server, send, max_tokens),
        precision,
    )
    job = Job(explainer, sources, request, progress)
    done = list(job.pages())
    return Explanation(explainer.model, job.settings, [page for page, _ in done], sources.errors, [s for _, s in done])
