"""Models that are rules, so that what they rely on is known, and pages for them."""

from dataclasses import replace

from docxeval.documents.planted import KINDS, NONE, generate

CLASSES = (*KINDS["planted_word"].labels, NONE)


def pages(count=36, kind="planted_word", images=False):
    """Of each class in turn."""
    return [page if images else replace(page, image=None) for page in generate(kind, "validation", count, 0)]


def chances(label, labels=CLASSES):
    return {each: 0.9 if each == label else 0.1 / (len(labels) - 1) for each in labels}


def exact(documents):
    """The class whose name is on the page."""
    return [chances(next((word for word in page.words if word in CLASSES), NONE)) for page in documents]


def careless(documents):
    """It takes `pending` for `approved`."""
    said = (next((word for word in page.words if word in CLASSES), NONE) for page in documents)
    return [chances("approved" if label == "pending" else label) for label in said]


def tolerant(documents):
    """Like `exact`, but past any case, spaces and a misread character."""

    def shows(page, label):
        text = "".join(page.words).lower()
        starts = range(len(text) - len(label) + 1)
        return any(sum(a != b for a, b in zip(text[i:], label, strict=False)) <= 1 for i in starts)

    return [chances(next((label for label in CLASSES[:-1] if shows(page, label)), NONE)) for page in documents]
