"""Go through all pages once: count each model's mistakes, and keep a seeded sample for all that costs more."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from docxeval.api.sources import Sources
from docxeval.auditing.judging import RIGHT, Outcome, judge
from docxeval.auditing.predictions import Prediction, predictions_of
from docxeval.auditing.scene import Sheet, Subject
from docxeval.auditing.store import Store
from docxeval.common.errors import InputError, ServerError
from docxeval.common.seeds import digest
from docxeval.models.tasks import NO_ANSWER, field_name
from docxeval.targets.answers import ANSWER

SUGGESTING = 3  # one page in so many suggests cues, and the others test them
PER_CLASS = 4  # each class gets at least the sample's size over this
MISTAKEN = ("mistakes",)  # the sample of pages with mistakes

Tallies = dict[Any, dict[Hashable, tuple[int, int]]]  # what is measured -> page -> a count, and of how many


class Place(NamedTuple):
    """A page of the audit."""

    number: int
    file: str
    page: int
    name: str


class Mistake(NamedTuple):
    place: Place
    outcome: Outcome
    unseen: bool  # whether the model did not read the true words


@dataclass
class Count:
    """One model's outcomes on all pages."""

    labels: set[str] = field(default_factory=set)  # that it can give
    kinds: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # by label
    tallies: Tallies = field(default_factory=lambda: defaultdict(dict))  # of mistakes, by label
    mistakes: list[Mistake] = field(default_factory=list)
    truths: set[str] = field(default_factory=set)  # the labels that the pages have
    labelled: int = 0  # pages
    unread: int = 0  # pages with words that the model did not see

    def add(self, place: Place, outcomes: list[Outcome], unseen: list[int]) -> None:
        self.labelled += 1
        self.truths.update(outcome.truth.label for outcome in outcomes if outcome.truth)
        for outcome in outcomes:
            self.kinds[outcome.label][outcome.kind] += 1
            wrong, total = self.tallies[outcome.label].get(place.number, (0, 0))
            self.tallies[outcome.label][place.number] = wrong + (outcome.kind != RIGHT), total + 1
            if outcome.kind != RIGHT:
                truth = outcome.truth.words if outcome.truth else ()
                self.mistakes.append(Mistake(place, outcome, not set(truth).isdisjoint(unseen)))


class Kept(NamedTuple):
    """A sampled page, with each model's predictions and outcomes."""

    place: Place
    sheet: Sheet
    predictions: list[list[Prediction]]
    outcomes: list[list[Outcome] | None]


class Switch(NamedTuple):
    """What two versions say where they differ."""

    place: Place
    change: str  # fixed or broken, or changed where there are no labels
    label: str
    truth: Prediction | None
    before: Prediction | None
    after: Prediction | None


class Census:
    """A sample is the pages whose content has the lowest seeded hashes, so names, order and copies do not matter."""

    def __init__(self, subjects: list[Subject], store: Store, size: int) -> None:
        self.subjects, self.store, self.size = subjects, store, size
        self.counts = [Count() for _ in subjects]
        self.switches: list[Switch] = []
        self._changed: list[Switch] = []  # the same without regard to labels
        self.pages = 0
        self.copies: set[int] = set()  # the numbers of pages that repeat an earlier one
        self._keys: set[str] = set()
        self._samples: dict[tuple[str, ...], dict[str, Kept]] = defaultdict(dict)

    def take(self, sources: Sources, pages: Iterable[tuple[dict[str, Any], Any]]) -> None:
        names = Counter[tuple[str, int]]()
        for origin, document in pages:
            names[origin["file"], origin["page"]] += 1
            if (repeats := names[origin["file"], origin["page"]]) > 1:  # pages in memory may share an id
                origin = origin | {"file": f"{origin['file']} ({repeats})"}
            sheet = Sheet(origin, document)
            try:
                read = [
                    self.store.once(partial(_read, each, sheet), "read", each.key, sheet.key) for each in self.subjects
                ]
            except ServerError:
                raise
            except InputError as error:
                sources.refuse(origin["file"], origin["page"], error)
                continue
            self._add(Place(self.pages, origin["file"], origin["page"], sheet.name), sheet, read)
            if sheet.key in self._keys:
                self.copies.add(self.pages)
            self._keys.add(sheet.key)
            self.pages += 1

    def _add(self, place: Place, sheet: Sheet, read: list[dict[str, Any]]) -> None:
        kept = Kept(place, sheet, [], [])
        for subject, count, own in zip(self.subjects, self.counts, read, strict=True):
            kept.predictions.append(list(map(Prediction.stored, own["predictions"])))
            count.labels.update(own["labels"], (each.label for each in kept.predictions[-1]))
            count.unread += bool(own["unseen"])
            kept.outcomes.append(outcomes := judge(sheet.document, subject.task, count.labels, kept.predictions[-1]))
            if outcomes is not None:
                count.add(place, outcomes, own["unseen"])
        if len(self.subjects) > 1:
            self._changed += (changed := _changed(place, *kept.predictions))
            old, new = kept.outcomes
            self.switches += changed if old is None or new is None else _switches(place, old, new)
        sizes: dict[tuple[str, ...], int] = {("all",): self.size}
        if any(outcome.kind != RIGHT for outcome in kept.outcomes[0] or []):
            sizes[MISTAKEN] = self.size
        if self.subjects[0].task == "cls":
            sizes |= {("class", each.label): self.size // PER_CLASS for each in kept.predictions[0]}
        rank = digest(self.subjects[0].explainer.seed, sheet.content)
        for name, size in sizes.items():
            sample = self._samples[name]
            if size and rank not in sample and (len(sample) < size or rank < max(sample)):
                sample[rank] = kept = kept._replace(sheet=self.store.shelved(kept.sheet))
                if len(sample) > size:
                    del sample[max(sample)]

    def leave_out(self, labels: set[str]) -> None:
        """Count no outcome for some labels."""
        for count in self.counts:
            count.mistakes = [each for each in count.mistakes if each.outcome.label not in labels]
            for label in labels:
                count.kinds.pop(label, None)
                count.tallies.pop(label, None)
        self.switches = [each for each in self.switches if each.label not in labels]
        wrong = {each.place.number for each in self.counts[0].mistakes}
        self._samples[MISTAKEN] = {r: kept for r, kept in self._samples[MISTAKEN].items() if kept.place.number in wrong}

    def forget_labels(self) -> None:
        """Go on as if the pages had none."""
        self.counts = [Count(count.labels, unread=count.unread) for count in self.counts]
        self.switches = self._changed
        self._samples.pop(MISTAKEN, None)
        for sample in self._samples.values():
            sample.update({rank: kept._replace(outcomes=[None] * len(self.counts)) for rank, kept in sample.items()})

    def sample(self) -> tuple[list[Kept], list[Kept]]:
        """The pages that suggest cues, and those that test them. Each kind of page is divided between both."""
        pages = {rank: kept for name, own in self._samples.items() if name != MISTAKEN for rank, kept in own.items()}
        order = sorted(pages, key=lambda rank: (sorted({each.label for each in pages[rank].predictions[0]}), rank))
        return [pages[rank] for rank in order[::SUGGESTING]], [
            pages[rank] for i, rank in enumerate(order) if i % SUGGESTING
        ]

    def mistaken(self) -> list[Kept]:
        """A sample of the pages on which the first model makes a mistake."""
        return [kept for _, kept in sorted(self._samples[MISTAKEN].items())]


def _read(subject: Subject, sheet: Sheet) -> dict[str, Any]:
    reading = subject.read(replace(sheet.document, label=None, tags=None, answers=None, answer_span=None))
    predictions = predictions_of(reading)
    names = {
        "cls": reading.task.labels,
        "ser": sorted(set(map(field_name, reading.task.labels)) - {"O"}),
        "qa": [ANSWER, NO_ANSWER],
    }.get(subject.task, [each.label for each in predictions])
    return {"predictions": list(map(asdict, predictions)), "labels": names, "unseen": reading.unseen()}


def _changed(place: Place, before: list[Prediction], after: list[Prediction]) -> list[Switch]:
    gone, come = [each for each in before if each not in after], [each for each in after if each not in before]
    switches = []
    for each in gone:
        if other := next((own for own in come if own.label == each.label or not own.text), None):
            come.remove(other)
        switches.append(Switch(place, "changed", each.label, None, each, other))
    return switches + [Switch(place, "changed", each.label, None, None, each) for each in come]


def _switches(place: Place, old: list[Outcome], new: list[Outcome]) -> list[Switch]:
    # A truth is the same for both versions, apart from the case of its label. A spurious prediction stands for itself.
    first, second = ({_identity(each): each for each in outcomes} for outcomes in (old, new))
    switches = []
    for identity, outcome in (first | second).items():
        pair = first.get(identity), second.get(identity)
        was_right, is_right = (each is None or each.kind == RIGHT for each in pair)
        if was_right != is_right:
            said = (each.prediction if each else None for each in pair)
            switches.append(Switch(place, "fixed" if is_right else "broken", outcome.label, outcome.truth, *said))
    return switches


def _identity(outcome: Outcome) -> tuple:
    own = outcome.truth or outcome.prediction
    assert own is not None
    return outcome.truth is None, own.label.casefold(), own.words, own.text
