"""Invented pages, with rendered images, that a tiny model can learn in seconds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from docxeval.common.seeds import generator
from docxeval.documents.document import Box, Document, scale_box

WIDTH, HEIGHT = 420, 420
TITLES = {
    "invoice": ["Invoice", "Bill"],
    "order": ["Order", "Request"],
    "receipt": ["Receipt", "Voucher"],
    "quote": ["Quote", "Offer"],
}
FIRST_NAMES = ["Ada", "Omar", "Mei", "Ivan", "Noor", "Luis", "Kofi", "Greta"]
LAST_NAMES = ["Stone", "Rivera", "Okafor", "Lindgren", "Tanaka", "Weber"]
MONTHS = ["January", "March", "May", "July", "September", "November"]
CITIES = ["Lisbon", "Oslo", "Accra", "Quito", "Hanoi", "Perth"]
QUESTIONS = {"name": "Who signed", "date": "When issued", "city": "Where sent", "total": "How much"}
FILLER = ["please", "keep", "this", "copy", "for", "your", "records", "thank", "you", "and", "the", "office", "page"]


def pick(rng: np.random.Generator, options: list[str]) -> str:
    return options[rng.integers(len(options))]


def render(name: str, lines: list[list[str]], rng: np.random.Generator) -> Document:
    """Print lines of words, each with an indent of its own, and note where the ink is."""
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(20)
    boxes: list[Box] = []
    for row, line in enumerate(lines):
        x, y = float(rng.integers(20, 90)), 20 + row * (HEIGHT - 40) / len(lines) + rng.integers(12)
        for word in line:
            draw.text((x, y), word, fill="black", font=font)
            left, top, right, bottom = draw.textbbox((x, y), word, font=font)
            boxes.append(scale_box([left, right], [top, bottom], WIDTH, HEIGHT))
            x = right + 9
    segments = [row for row, line in enumerate(lines) for _ in line]
    return Document(name, [word for line in lines for word in line], boxes, segments, image)


def _form(name: str, rng: np.random.Generator) -> tuple[Document, list[str]]:
    """A titled form with four fields among lines of filler, and its words' tags."""
    fields = {
        "name": [pick(rng, FIRST_NAMES), pick(rng, LAST_NAMES)],
        "date": [str(rng.integers(1, 10)), pick(rng, MONTHS)],
        "city": [pick(rng, CITIES)],
        "total": [f"${rng.integers(1, 10)}0"],
    }
    rows = [
        ([key.title(), *value], ["O", f"B-{key.upper()}"] + [f"I-{key.upper()}"] * (len(value) - 1))
        for key, value in fields.items()
    ]
    rows += [([pick(rng, FILLER) for _ in range(count)], ["O"] * count) for count in rng.integers(2, 5, size=2)]
    label = pick(rng, list(TITLES))
    rows = [([pick(rng, TITLES[label])], ["O"])] + [rows[i] for i in rng.permutation(len(rows))]
    page = render(name, [words for words, _ in rows], rng)
    return replace(page, label=label), [tag for _, tags in rows for tag in tags]


def generate(task: str, split: str, count: int, seed: int) -> Iterator[Document]:
    """Forms whose title gives the class, whose fields are the entities, and whose questions ask for a field."""
    for number in range(count):
        name = f"{split}-{number:04d}"
        rng = generator(seed, "generated", task, name)
        page, tags = _form(name, rng)
        if task == "cls":
            yield replace(page, split=split)
        elif task == "ser":
            yield replace(page, split=split, label=None, tags=tags)
        else:
            key = pick(rng, list(QUESTIONS))
            span = [i for i, tag in enumerate(tags) if tag[2:] == key.upper()]
            yield replace(
                page,
                split=split,
                label=None,
                question=QUESTIONS[key],
                answers=[" ".join(page.words[i] for i in span)],
                answer_span=(span[0], span[-1]),
            )
