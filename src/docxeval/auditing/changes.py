"""Things that really happen to a page between the paper and the model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from docxeval.auditing import painting
from docxeval.auditing.draft import Draft, Word, centre, overlap
from docxeval.auditing.scene import Scene
from docxeval.documents.document import Box
from docxeval.documents.lines import around, find_rows, number_lines

# Characters that OCR takes for each other.
_ALIKE = "0O 0o 1l 1I Il il 5S 8B 2Z 6G 9g ec ao un hb tf vy EF CG DO MN UV PR TI A4 ., :; /7"
CONFUSED = {own: [pair.replace(own, "") for pair in _ALIKE.split() if own in pair] for own in _ALIKE.replace(" ", "")}
SHIFT, SCALE, TILT = 30, 0.9, math.radians(2)
HEADER, HEADER_HEIGHT = "Scanned 2024-03-05 09:41 Page 1/1", 40

Slips = Mapping[int, Sequence[Word]]  # what stands in the place of some words


def _confused(words: Sequence[Word], i: int, rng: np.random.Generator) -> Slips:
    text = words[i].text
    if not (places := [place for place, letter in enumerate(text) if letter in CONFUSED]):
        return {}
    place = rng.choice(places)
    return {i: [words[i]._replace(text=f"{text[:place]}{rng.choice(CONFUSED[text[place]])}{text[place + 1 :]}")]}


def _dropped(words: Sequence[Word], i: int, rng: np.random.Generator) -> Slips:
    return {i: []}


def _split(words: Sequence[Word], i: int, rng: np.random.Generator) -> Slips:
    text, (left, top, right, bottom) = words[i][:2]
    if len(text) < 3:
        return {}
    cut = int(rng.integers(1, len(text)))
    edge = left + (right - left) * cut // len(text)
    parts = (text[:cut], (left, top, edge, bottom)), (text[cut:], (edge, top, right, bottom))
    return {i: [words[i]._replace(text=part.strip(), box=box) for part, box in parts if part.strip()]}


def _merged(words: Sequence[Word], i: int, rng: np.random.Generator) -> Slips:
    """With the next word, if that stands close beside it."""
    if i + 1 == len(words) or len(find_rows([words[i].box, words[i + 1].box])) > 1:
        return {}
    first, second = words[i : i + 2]
    if max(first.box[0], second.box[0]) - min(first.box[2], second.box[2]) > 3 * _letter_width(first):
        return {}
    box: Box = around([first.box, second.box])  # type: ignore[assignment]
    return {i: [Word(first.text + second.text, box, first.line, first.sources + second.sources)], i + 1: []}


def _letter_width(word: Word) -> float:
    return (word.box[2] - word.box[0]) / max(len(word.text), 1)


def _recased(words: Sequence[Word], i: int, rng: np.random.Generator) -> Slips:
    text = words[i].text
    other = text.lower() if text.isupper() else text.upper()
    return {} if other == text else {i: [words[i]._replace(text=other)]}


@dataclass(frozen=True)
class WordChange:
    """A fault of the OCR, which leaves the image as it is."""

    rate: float  # the share of words that it is tried on
    slip: Callable[[Sequence[Word], int, np.random.Generator], Slips]
    doing: str

    def draw(self, draft: Draft, rng: np.random.Generator, aimed: Sequence[int] | None = None) -> list[Slips]:
        """Slips that touch no word twice: at random, or on each of some words."""
        chosen = np.flatnonzero(rng.random(len(draft.words)) < self.rate).tolist() if aimed is None else aimed
        slips: list[Slips] = []
        for i in chosen:
            if not (slips and i in slips[-1]) and (slip := self.slip(draft.words, i, rng)):
                slips.append(slip)
        return slips


def slipped(draft: Draft, slips: Sequence[Slips]) -> Draft:
    changed = {i: words for slip in slips for i, words in slip.items()}
    return draft.with_words(new for i, word in enumerate(draft.words) for new in changed.get(i, [word]))


WORD_CHANGES = {
    "OCR confusions": WordChange(0.1, _confused, "OCR misreads a character in {rate:.0%} of the words"),
    "dropped words": WordChange(0.03, _dropped, "OCR misses {rate:.0%} of the words"),
    "split words": WordChange(0.05, _split, "OCR splits {rate:.0%} of the words in two"),
    "merged words": WordChange(0.05, _merged, "OCR joins {rate:.0%} of the words to a close neighbour"),
    "letter case": WordChange(0.2, _recased, "{rate:.0%} of the words change between upper and lower case"),
}
AIMED = {  # dropping a cue is what confirmed it
    "OCR confusions": "OCR misreads one character of {cue}",
    "split words": "OCR splits {cue} in two",
    "letter case": "{cue} changes between upper and lower case",
}


def _by_rows(scene: Scene) -> Draft:
    return scene.draft.with_words(scene.draft.words[i] for row in scene.rows for i in row)


def _by_columns(scene: Scene) -> Draft:
    """Lines stay whole. Those that begin in the left half are read first."""
    starts: dict[int, int] = {}
    words = scene.draft.words
    lines = scene.page.segments or number_lines(scene.page.boxes)
    for line, word in zip(lines, words, strict=True):
        starts.setdefault(line, word.box[0])
    middle = centre(around(scene.page.boxes))[0] if words else 0
    return scene.draft.with_words(words[i] for i in sorted(range(len(words)), key=lambda i: starts[lines[i]] > middle))


def _shifted(scene: Scene) -> Draft:
    across, down = SHIFT * scene.random("shift").choice([-1.0, 1.0], 2)
    return scene.draft.warped((1, 0, across, 0, 1, down))


def _scaled(scene: Scene) -> Draft:
    margin = 500 * (1 - SCALE)
    return scene.draft.warped((SCALE, 0, margin, 0, SCALE, margin))


def _tilted(scene: Scene) -> Draft:
    angle = TILT * scene.random("tilt").choice([-1, 1])
    tall = scene.picture.height / scene.picture.width if scene.picture else math.sqrt(2)
    cos, b, d = math.cos(angle), -math.sin(angle) * tall, math.sin(angle) / tall
    return scene.draft.warped((cos, b, 500 * (1 - cos - b), d, cos, 500 * (1 - cos - d)))


def _headed(scene: Scene) -> Draft:
    """As a fax machine or a scanning app adds one, above the page."""
    draft, left = scene.draft.warped((1, 0, 0, 0, 1 - HEADER_HEIGHT / 1000, HEADER_HEIGHT)), 50
    for place, text in enumerate(HEADER.split()):
        draft = draft.inserted(place, text, (left, 10, left + 14 * len(text), 26))
        left += 14 * (len(text) + 1)
    return draft


def degraded(scene: Scene) -> Draft:
    return scene.draft.painted(painting.degrade, str(scene.random("scan").integers(2**32)))


def reread(draft: Draft, texts: list[str], boxes: list[Box], lines: list[int]) -> Draft:
    """With the words of another OCR. Each stands for the old word that it overlaps most, and for any that it covers."""
    old = np.array([word.box for word in draft.words], float).reshape(-1, 4)

    def sources(box: Box) -> tuple[int, ...]:
        shared = (np.minimum(old[:, 2:], box[2:]) - np.maximum(old[:, :2], box[:2])).clip(min=0).prod(1)
        touched = np.flatnonzero(shared).tolist()
        return tuple(i for i in touched if overlap(old[i], box) > (0.3 if i == shared.argmax() else 0.7))

    found = zip(texts, boxes, lines, strict=True)
    return draft.with_words(Word(text, box, line, sources(box)) for text, box, line in found)


def misreadings(before: Draft, after: Draft) -> list[Slips]:
    """The words that another OCR spells otherwise or misses, each in its old box."""
    read: dict[int, list[str]] = {i: [] for i in range(len(before.words))}
    for word in (word for word in after.words if word.sources):
        read[word.sources[0]].append(word.text)
    return [
        {i: [word._replace(text=text) for text in read[i]]}
        for i, word in enumerate(before.words)
        if read[i] != [word.text]
    ]


@dataclass(frozen=True)
class PageChange:
    edit: Callable[[Scene], Draft]
    doing: str
    of_words: bool = False  # whether only a model that reads words can notice it


RESCAN, REPEAT = "degraded scan", "nothing"
PAGE_CHANGES = {
    "read by rows": PageChange(_by_rows, "the words are read row by row", of_words=True),
    "read by columns": PageChange(_by_columns, "the left half of the page is read before the right", of_words=True),
    "shifted page": PageChange(_shifted, f"the page is shifted by {SHIFT / 1000:.0%}"),
    "scaled page": PageChange(_scaled, f"the page is scaled to {SCALE:.0%}"),
    "tilted page": PageChange(_tilted, f"the page is tilted by {math.degrees(TILT):.0f}°"),
    "added header": PageChange(_headed, "a scanner adds a header line"),
}
# Each completes a sentence that begins with "When".
DOING = (
    {name: change.doing.format(rate=change.rate) for name, change in WORD_CHANGES.items()}
    | {name: change.doing for name, change in PAGE_CHANGES.items()}
    | {RESCAN: "the page is scanned badly and read again", REPEAT: "the same page is given a second time"}
)
