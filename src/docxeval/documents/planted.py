"""Invented pages whose class depends on one known word, box or stamp, and on nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont

from docxeval.common.seeds import generator
from docxeval.documents.document import Box, Document, scale_box
from docxeval.documents.generated import FILLER, HEIGHT, WIDTH, pick

# Without a class for pages that have no cause, a model would learn one class as the absence of the others.
NONE = "none"
ROWS, COLUMNS = 5, 3
MARGINS = {"left": (4, 6), "right": (350, 6), "foot": (175, 398)}  # where a stray word starts, in pixels
CELLS = 4  # a stamp lies within one cell of this grid, and so within one patch of a 64-pixel image


@dataclass(frozen=True)
class Kind:
    modality: str  # the one that carries the cause
    labels: tuple[str, ...]
    readers: tuple[str, ...] | None = None  # the architectures that have this modality, if not all

    def is_read_by(self, architecture: str) -> bool:
        return self.readers is None or architecture in self.readers


KINDS = {  # by dataset format
    "planted_word": Kind("text", ("approved", "rejected", "pending")),
    "planted_box": Kind("layout", tuple(MARGINS), ("layoutlm", "lilt", "layoutlmv3")),
    "planted_stamp": Kind("image", ("red", "green", "blue"), ("layoutlmv3",)),
}


@dataclass(frozen=True)
class Planted:
    """A page, and where its cause is."""

    document: Document
    modality: str
    word: int  # whose text or box it is; meaningless for a stamp
    stamp: Box


def plant(kind: str, name: str, label: str, seed: int) -> Planted:
    """The page of this name with the cause of `label`. Everything else is drawn without looking at the label."""
    rng, modality = generator(seed, kind, name), KINDS[kind].modality
    words = [pick(rng, FILLER) for _ in range(ROWS * COLUMNS)]
    places = [
        (75 + 95 * column + int(rng.integers(20)), 70 + 60 * row + int(rng.integers(20)))
        for row in range(ROWS)
        for column in range(COLUMNS)
    ]
    chosen, side = int(rng.integers(len(words))), WIDTH // CELLS
    stamps = [
        (side * (cell % CELLS) + 15, side * (cell // CELLS) + 15) for cell in rng.permutation(CELLS**2)[:3].tolist()
    ]
    inks = ["grey"] * len(stamps)  # decoys, so that a method cannot find the cause by looking for ink
    if label != NONE and modality == "text":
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
    return Planted(Document(name, words, boxes, None, image, name.split("-")[0], label=label), modality, chosen, stamp)


def twins(kind: str, name: str, label: str, seed: int) -> list[Document]:
    """The same page with each other cause."""
    return [plant(kind, name, other, seed).document for other in KINDS[kind].labels if other != label]


def generate(kind: str, split: str, count: int, seed: int) -> Iterator[Document]:
    """Pages of each class in turn. Every test page has a cause to find."""
    labels = KINDS[kind].labels + ((NONE,) if split != "test" else ())
    for number in range(count):
        yield plant(kind, f"{split}-{number:04d}", labels[number % len(labels)], seed).document
