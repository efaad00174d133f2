"""Two small models that sort invented letters, for the audit tutorial. Running this file writes letters to post/."""

import json
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from docxeval.documents.generated import render

SENDERS = ["Northwind", "Harbour", "Alder"]
GOODS = ["posters", "labels", "cards", "books", "folders"]
STATES = {
    "invoice": ["enclosed", "attached", "ready", "below", "overleaf"],
    "reminder": ["overdue", "unpaid", "late", "outstanding", "unsettled"],
}


def letters(count, seed, senders):
    """The lines and class of each letter. `senders` says who sends the letters of each class."""
    rng = np.random.default_rng(seed)
    for label in list(STATES) * (count // 2):
        lines = [f"{rng.choice(senders[label])} Ltd", "Dear customer", f"{rng.integers(2, 9)}00 {rng.choice(GOODS)}"]
        yield [*lines, f"Your bill is {rng.choice(STATES[label])}", "Kind regards"], label


def trained_on(senders):
    """A function from documents to probabilities, as DocXEval takes it."""
    pages, labels = zip(*letters(200, 0, senders), strict=True)
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit([" ".join(page) for page in pages], labels)

    def predict(documents):
        chances = model.predict_proba([" ".join(document.words) for document in documents])
        return [dict(zip(model.classes_, row, strict=True)) for row in chances]

    return predict


ANYONE = {"invoice": SENDERS, "reminder": SENDERS}
first = trained_on({"invoice": SENDERS[1:], "reminder": SENDERS[:1]})
second = trained_on(ANYONE)

if __name__ == "__main__":
    folder = Path("post")
    folder.mkdir(exist_ok=True)
    with (folder / "documents.jsonl").open("w") as index:
        for number, (lines, label) in enumerate(letters(60, 1, ANYONE)):
            page = render(str(number), [line.split() for line in lines], np.random.default_rng(number))
            page.picture().save(folder / f"{number}.png")
            row = {"image": f"{number}.png", "label": label, "words": page.words, "boxes": page.boxes}
            print(json.dumps(row | {"box_units": "1000"}), file=index)
