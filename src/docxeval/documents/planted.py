"""Invented pages whose class depends on one known word, box, stamp or relation between words, and on nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from docxeval.common.seeds import generator
from docxeval.documents.document import Box, Document, scale_box
from docxeval.documents.generated import FILLER, HEIGHT, WIDTH, pick

# Without a class for pages that have no cause, a model would learn one class as the absence of the others.
NONE = "none"
ROWS, COLUMNS = 5, 3
MARGINS = {"left": (4, 6), "right": (350, 6), "foot": (175, 398)}  # where a stray word starts, in pixels
SYNONYMS = {"approved": "accepted", "rejected": "refused", "pending": "waiting"}
FIELDS, AMOUNT = ("total", "tax", "deposit"), "84"
CELLS = 4  # a stamp lies within one cell of this grid, and so within one patch of a 64-pixel image


@dataclass(frozen=True)
class Kind:
    modality: str  # the one that carries the cause
    labels: tuple[str, ...]
    readers: tuple[str, ...] | None = None  # the architectures that have this modality, if not all
    relation: str | None = None  # for a cause that is more than one word alone
    rows: int = ROWS

    def is_read_by(self, architecture: str) -> bool:
        return self.readers is None or architecture in self.readers


KINDS = {  # by dataset format
    "planted_word": Kind("text", ("approved", "rejected", "pending")),
    "planted_box": Kind("layout", tuple(MARGINS), ("layoutlm", "lilt", "layoutlmv3")),
    "planted_stamp": Kind("image", ("red", "green", "blue"), ("layoutlmv3",)),
    "planted_either": Kind("text", tuple(SYNONYMS), relation="either", rows=16),
    "planted_key": Kind("text", FIELDS, relation="key", rows=COLUMNS),
    "planted_header": Kind("text", FIELDS, relation="header", rows=COLUMNS),
}


@dataclass(frozen=True)
class Planted:
    """A page, and where its cause is."""

    document: Document
    modality: str
    words: tuple[int, ...]  # whose text or box it is; meaningless for a stamp
    stamp: Box
    value: int | None = None  # the word whose field a key or a header decides


def _relate(relation: str, words: list[str], label: str, tested: bool, rng: np.random.Generator) -> tuple[int, ...]:
    """Write a relation into a page's words. Returns those that hold the cause, and then any value."""
    if relation == "either":
        places = rng.permutation(len(words))[:2].tolist()
        # Training pages also show each word without the other, which teaches that either suffices.
        shown = (True, True) if tested else [(True, True), (True, False), (False, True)][rng.integers(3)]
        for place, word, is_shown in zip(places, (label, SYNONYMS.get(label)), shown, strict=True):
            words[place] = str(word) if is_shown and label != NONE else words[place]
        return tuple(places)
    grid = np.arange(len(words)).reshape(-1, COLUMNS)
    lines = grid if relation == "key" else grid.T  # each begins with a key or a header, and one ends with the amount
    own = lines[rng.integers(len(lines))]
    for line in lines:  # the other lines' keys are decoys
        decoy = pick(rng, [*FIELDS, words[line[0]]])
        words[line[0]] = decoy if line[0] != own[0] else words[line[0]] if label == NONE else label
    words[own[-1]] = AMOUNT
    return int(own[0]), int(own[-1])


def plant(kind: str, name: str, label: str, seed: int) -> Planted:
    """The page of this name with the cause of `label`. Everything else is drawn without looking at the label."""
    rng, own, split = generator(seed, kind, name), KINDS[kind], name.split("-")[0]
    modality, pitch = own.modality, 300 // own.rows
    words = [pick(rng, FILLER) for _ in range(own.rows * COLUMNS)]
    places = [
        (75 + 95 * column + int(rng.integers(20)), 70 + pitch * row + int(rng.integers(pitch // 3)))
        for row in range(own.rows)
        for column in range(COLUMNS)
    ]
    chosen, side = int(rng.integers(len(words))), WIDTH // CELLS
    stamps = [
        (side * (cell % CELLS) + 15, side * (cell // CELLS) + 15) for cell in rng.permutation(CELLS**2)[:3].tolist()
    ]
    inks = ["grey"] * len(stamps)  # decoys, so that a method cannot find the cause by looking for ink
    causes: tuple[int, ...] = (chosen,)
    if own.relation:
        causes = _relate(own.relation, words, label, split == "test", rng)
    elif label != NONE and modality == "text":
        words[chosen] = label
    elif label != NONE and modality == "layout":
        places[chosen] = MARGINS[label]
    elif label != NONE:
        inks[0] = label

    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(16)
    rings = [(x, y, x + side - 30, y + side - 30) for x, y in stamps]
    if modality == "image":
        for ring, ink in zip(rings, inks, strict=True):
            draw.ellipse(ring, outline=ink, width=20)
    for word, place in zip(words, places, strict=True):
        draw.text(place, word, fill="black", font=font)
    # Every box has one size, or it would give the word away.
    corners = [rings[0], *((x, y, x + 68, y + 20) for x, y in places)]
    stamp, *boxes = (scale_box([left, right], [top, bottom], WIDTH, HEIGHT) for left, top, right, bottom in corners)
    document = Document(name, words, boxes, None, image, split, label=label)
    if own.relation in ("key", "header"):
        return Planted(document, modality, causes[:1], stamp, value=causes[1])
    return Planted(document, modality, causes, stamp)


def twins(kind: str, name: str, label: str, seed: int) -> list[Document]:
    """The same page with each other cause."""
    return [plant(kind, name, other, seed).document for other in KINDS[kind].labels if other != label]


def generate(kind: str, split: str, count: int, seed: int) -> Iterator[Document]:
    """Pages of each class in turn. Every test page has a cause to find."""
    labels = KINDS[kind].labels + ((NONE,) if split != "test" else ())
    for number in range(count):
        yield plant(kind, f"{split}-{number:04d}", labels[number % len(labels)], seed).document
