"""A stand-in for a vision-language model, whose log-probabilities are a known function of the ink that it sees."""

import numpy as np

from docxeval.backends.generative import Generator
from docxeval.documents.generated import render
from docxeval.engine.explainer import Explainer
from docxeval.engine.generative_game import GenerativeModel
from docxeval.findings.source import CONTROL
from docxeval.targets.generated import Answer


def receipt(total_at=(13,), seed=0):
    """Forty different words in ten lines, of which those at `total_at` are the total."""
    words = ["9.50" if i in total_at else f"w{i}" for i in range(40)]
    return render("receipt", [words[i : i + 4] for i in range(0, 40, 4)], np.random.default_rng(seed))


def sees(page, box):
    pixels = np.asarray(page.image.crop(tuple(np.multiply(box, np.tile(page.image.size, 2)) / 1000)))
    return bool((pixels < 128).mean() > 0.02)


class Reader(Generator):
    """`score` gets a function that tells whether the ink of the original page's n-th word is still there."""

    name, reads_images, how_run = "reader", True, {}

    def __init__(self, page, score, says="The total is 9.50.", answerable=1.0, control=1.0):
        self.boxes, self.score, self.says, self.answerable, self.control = page.boxes, score, says, answerable, control
        self.passes = 0

    def answer(self, document):
        return Answer(self.says, tuple(map(ord, self.says)), tuple(range(1, len(self.says) + 1)))

    def scores(self, pages, targets):
        self.passes += len(pages)
        shown = [page() for page in pages]
        rows = [self.score(lambda word, own=own: sees(own, self.boxes[word])) for own in shown]
        return np.array(rows, float).reshape(len(pages), -1)

    def yes(self, document):
        return self.control if document.question == CONTROL else self.answerable

    def reworded(self, answer, value, text):
        raise NotImplementedError


def game_of(reader, page):
    model = GenerativeModel(reader)
    reading = model.read(page, "What is the total?")
    return next(Explainer(model).games(reading, reading.as_in_paper(), log_odds=True))
