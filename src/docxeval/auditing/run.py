"""An audit from start to end."""

import logging
import math
import tempfile
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tqdm import tqdm
from transformers import PreTrainedTokenizerBase

from docxeval import __version__
from docxeval.api.explanation import scan_of
from docxeval.api.model import Asking, Model
from docxeval.api.output import check_free
from docxeval.api.page_explainer import DEFAULT_METHOD, PageExplainer
from docxeval.api.sources import Files, Pages, Sources
from docxeval.api.unfinished import run_key
from docxeval.auditing import comparison, page, tables
from docxeval.auditing.census import SUGGESTING, Census, Count, Kept
from docxeval.auditing.cues import Cue, WordCue
from docxeval.auditing.examination import LEAST_PAGES, Examination
from docxeval.auditing.findings import findings
from docxeval.auditing.predictions import GENERATED
from docxeval.auditing.reasons import Reasons, reasons_in
from docxeval.auditing.result import FILES, Audit
from docxeval.auditing.scene import Subject
from docxeval.auditing.store import Store
from docxeval.auditing.tables import Links
from docxeval.auditing.voice import Voice
from docxeval.backends.server import ServedGenerator
from docxeval.common.errors import InputError, ServerError
from docxeval.documents.ocr import remembering
from docxeval.models.tasks import NO_ANSWER
from docxeval.reporting import names
from docxeval.targets.answers import ANSWER
from docxeval.targets.spec import Request

log = logging.getLogger(__name__)

SAMPLE, GENERATIVE_SAMPLE = 60, 15  # pages
SEARCH = {"passes": 110}  # only each prediction's strongest causes are read
ENOUGH = LEAST_PAGES + 2  # testing pages for one label; on fewer, even a cue that decides it can miss the test's level
AIMED_AT = 2  # word cues of each label


class Run:
    """The steps in order. The first model is the one that is explained, and a second is its new version."""

    def __init__(
        self, subjects: list[Subject], sources: Sources, store: Store, sample: int, voice: Voice, progress: bool
    ) -> None:
        self.sources, self.voice, self.shows_progress = sources, voice, progress
        self.census = Census(subjects, store, sample)
        self.versions = [Examination(each, i, store, sources.lang, self._progress) for i, each in enumerate(subjects)]
        self.notes = list(sources.notes)

    def _progress(self, pages: Iterable[Any], doing: str, total: int | None = None) -> Iterable[Any]:
        return tqdm(pages, doing, total, unit="page", disable=not self.shows_progress or pages == [])

    def __call__(self) -> Audit:
        census, first = self.census, self.versions[0]
        census.take(self.sources, self._progress(self.sources, "Predicting", self.sources.count()))
        self._check_labels()
        suggesting, testing = census.sample()
        for version in self.versions:
            version.find_cues(suggesting, testing)
            version.change_pages([*suggesting, *testing])
        cues = _distinct(each.cue for version in self.versions for each in version.confirmed)
        words = [cue for cue in cues if isinstance(cue, WordCue)]
        aims = [cue for i, cue in enumerate(words) if sum(own.label == cue.label for own in words[:i]) < AIMED_AT]
        for version in self.versions:
            version.aim(aims, testing)

        explained = {kept.place.number: kept for kept in [*census.mistaken(), *suggesting]}
        suggests, reasons = {kept.place.number for kept in suggesting}, dict[int, Reasons]()
        for number in self._progress(sorted(explained.keys() - suggests), "Explaining mistakes"):
            reasons[number] = reasons_in(first.explained(explained[number], False), self.voice)
        for kept in suggesting:
            reasons[kept.place.number] = reasons_in(first.explained(kept, True), self.voice)
        links = Links({explained[n].place.name: own for n, own in reasons.items()} if self.voice.documents else {})

        pages = {"all": census.pages, "labelled": census.counts[0].labelled, "explained": len(explained)}
        pages |= {"suggesting": len(suggesting), "testing": len(testing)}
        content = self._results(first, testing, reasons, links) | {"settings": self._settings(), "pages": pages}
        content["against"] = self._comparison(cues, testing, links) if len(self.versions) > 1 else None
        content = _without_nan(content | {"errors": self.sources.errors})
        content = {"findings": findings(content), "notes": self._notes(content)} | content
        linked = page.linked(content)
        shown = [kept for _, kept in sorted(explained.items()) if kept.place.name in linked]
        examples = [(first.explained(k, k.place.number in suggests), scan_of(k.sheet.document)) for k in shown]
        return Audit(content, examples)

    def _check_labels(self) -> None:
        """Labels of another scheme than the model's would make every prediction a mistake."""
        counts, task = self.census.counts, self.versions[0].subject.task
        true, given = (set().union(*labels) for labels in zip(*((c.truths, c.labels) for c in counts), strict=True))
        if true <= {ANSWER, NO_ANSWER} and task != "cls":
            return
        if true and any(count.truths.isdisjoint(count.labels) for count in counts):
            self.census.forget_labels()
            self.notes.append(
                f"Mistakes are not counted, because the pages’ labels ({names.some(sorted(true))}) share no name "
                f"with the model’s ({names.some(sorted(given))})."
            )
        elif task == GENERATED and (apart := true ^ given):  # the question, and not the model, decides what it gives
            self.census.leave_out(apart)
            self.notes.append(
                f"Mistakes are not counted for {names.some(sorted(apart))}, which the answers or the labels lack."
            )

    def _results(
        self, version: Examination, testing: list[Kept], reasons: dict[int, Reasons], links: Links
    ) -> dict[str, Any]:
        count: Count = self.census.counts[version.number]
        pages = Counter(
            label for kept in testing for label in {each.label for each in kept.predictions[version.number]}
        )
        return {
            "model": version.subject.explainer.model,
            "outcomes": tables.outcome_rows(count),
            "mistakes": tables.mistake_rows(count, reasons, links, self.voice),
            "cues": tables.cue_rows(version, links, self.voice),
            "candidates": len(version.tried),
            "tested": sorted(label for label in pages if pages[label] >= ENOUGH),
            "fragility": tables.fragility_rows(version, links, self.voice),
        }

    def _comparison(self, cues: list[Cue], testing: list[Kept], links: Links) -> dict[str, Any]:
        removals = [version.removals(cues, testing) for version in self.versions]
        return self._results(self.versions[1], testing, {}, Links({})) | {
            "switched": comparison.switched_rows(self.census, links, self.voice),
            "differences": comparison.difference_rows(self.census, self.versions, removals, self.voice),
        }

    def _settings(self) -> dict[str, Any]:
        explainer = self.versions[0].subject.explainer
        settings = {"question": explainer.request.question, "seed": explainer.seed, "sample": self.census.size}
        return settings | {"documents": self.voice.documents, "lang": self.sources.lang, "version": __version__}

    def _notes(self, content: dict[str, Any]) -> list[str]:
        """What the findings do not cover."""
        notes, pages, census = list(self.notes), content["pages"], self.census
        if not pages["labelled"] and len(notes) == len(self.sources.notes):
            notes.append("The pages have no labels, so mistakes are not counted.")
        elif 0 < pages["labelled"] < pages["all"]:
            notes.append(f"Only {pages['labelled']:,} of the {pages['all']:,} pages have labels to count mistakes by.")
        if (sampled := pages["suggesting"] + pages["testing"]) < pages["all"]:
            notes.append(
                f"Cues and changes are measured on a sample of {sampled:,} different pages of the {pages['all']:,}, "
                f"drawn with seed {content['settings']['seed']}."
            )
        if census.copies:
            notes.append(
                f"Copies of other pages, {len(census.copies):,} in all, count towards the mistakes like any page, "
                "which makes those intervals too narrow."
            )
        if few := sorted({row["label"] for row in content["fragility"]} - {*content["tested"]}):
            notes.append(f"There are too few pages to tell what the model relies on for {names.some(few)}.")
        if unread := census.counts[0].unread:
            notes.append(f"On {names.count(unread, 'page')}, the model does not see all the words.")
        return notes + list(self.versions[0].faults)


def _distinct(cues: Iterable[Cue]) -> list[Cue]:
    found: dict[tuple[str, str], Cue] = {}
    for cue in cues:
        found.setdefault((cue.label, cue.name.casefold()), cue)
    return list(found.values())


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(own) for key, own in value.items()}
    if isinstance(value, list):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def _subjects(models: Sequence[Model], question: str | None, seed: int | None, *opening: Any) -> list[Subject]:
    subjects = []
    for model in models:
        explainer = PageExplainer.open(model, Request(question), [], {}, [], True, seed, *opening)
        if search := explainer.methods.get(DEFAULT_METHOD):
            search.options = search.options | SEARCH
        known = explainer.model["sha256"] or not callable(model)  # a function in memory may have changed unseen
        key = run_key(explainer.model, explainer.settings | {"version": __version__, "run": known or uuid.uuid4().hex})
        subjects.append(Subject(explainer, key))
    if len({each.task for each in subjects}) > 1:
        first, second = (each.explainer.model["name"] for each in subjects)
        raise InputError(f"{first} and {second} do different tasks, so their predictions cannot be compared.")
    return subjects


def _calls(address: str, pages: int, sample: int) -> str:
    sampled = min(sample, pages)
    return (
        f"{address} gets a call for each of {names.count(pages, 'page')}, and some tens more for each of the "
        f"{sampled:,} in the sample. Explaining a page takes as many as `docxeval explain` does, which is done for "
        f"{math.ceil(sampled / SUGGESTING):,} of them and for up to {sampled:,} with mistakes."
    )


def audit(
    model: Model,
    path: Files,
    format: str | None = None,
    against: Model | None = None,
    *,
    split: str | None = None,
    words: str | Path | None = None,
    question: str | None = None,
    pages: Pages = None,
    sample: int | None = None,
    seed: int | None = None,
    documents: bool = True,
    out: str | Path | None = None,
    lang: str = "eng",
    tokenizer: PreTrainedTokenizerBase | None = None,
    box_level: str | None = None,
    device: str | None = None,
    server: str | None = None,
    send: str | None = None,
    max_tokens: int | None = None,
    precision: str = "auto",
    progress: bool = False,
) -> Audit:
    """Find where a model is wrong, what it relies on and what will break it, and what a new version changes.

    `model`, and its new version `against`, are any that `explain` takes. `path` is files, folders or Documents, or
    with a `format` a dataset. Mistakes are counted on all pages that have labels, and the rest is measured on a seeded
    `sample` of them. Without `documents`, the result holds no page image and no text of a page. With `out`, it is
    saved there, and an audit that was interrupted goes on from its finished pages.
    """
    if sample is not None and sample < 1:
        raise InputError(f"The sample is a number of pages, so it cannot be {sample}.")
    if out is not None:
        check_free(Path(out), FILES)
    sources = Sources(path, words, None, lang, pages, format, split)
    models, asking = [model] if against is None else [model, against], Asking(server, send, max_tokens)
    subjects = _subjects(models, question, seed, tokenizer, box_level, device, asking, precision)
    sources.reads_words = any(each.explainer.network.reads_words for each in subjects)
    sample = sample or (GENERATIVE_SAMPLE if subjects[0].generator else SAMPLE)
    with ExitStack() as stack:
        store = Store(Path(out if out is not None else stack.enter_context(tempfile.TemporaryDirectory())))
        stack.enter_context(remembering(store.once))
        for generator in (each.generator for each in subjects if isinstance(each.generator, ServedGenerator)):
            generator.folder = store.folder
            log.warning("docxeval: %s", _calls(generator.address, sources.count(), sample))
        try:
            result = Run(subjects, sources, store, sample, Voice(documents), progress)()
        except KeyboardInterrupt:
            if out is not None:
                log.warning("docxeval: Interrupted. The finished pages are kept, and the same command goes on.")
            raise
        except ServerError as error:
            kept = "" if out is None else " Any replies so far are kept, and the same command goes on."
            raise InputError(f"{error}{kept}") from None
        if out is not None:
            result.save(out)
        store.clear()
    return result
