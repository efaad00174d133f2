"""Find a known string, such as a receipt's total or a question's answer, among words that may be misread."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from rapidfuzz.distance import Levenshtein

Span = tuple[int, int]  # first and last word


def squeeze(text: str) -> str:
    """Text without case and spaces, on which transcribers and OCR disagree most."""
    return "".join(text.casefold().split())


def near_spans(words: Sequence[str], text: str, tolerance: float) -> Iterator[tuple[int, Span]]:
    """Each run of words that differs from the text in at most a share of its characters, with the edits it takes."""
    target = squeeze(text)
    slack = int(tolerance * len(target))
    pieces = [squeeze(word) for word in words]
    page, offsets = "".join(pieces), [0, *accumulate(map(len, pieces))]
    for first in range(len(words) if target else 0):
        for last in range(first, len(words)):
            run = page[offsets[first] : offsets[last + 1]]
            if len(run) > len(target) + slack:
                break
            edits = Levenshtein.distance(run, target, score_cutoff=slack)
            if edits <= slack:
                yield edits, (first, last)


def enclosing_spans(words: Sequence[str], text: str) -> Iterator[Span]:
    """Each run of words that holds the text with something stuck to it, as `RM9.00` and `(9.00)` hold `9.00`."""
    target = squeeze(text)
    pieces = [squeeze(word) for word in words]
    page, owner = "".join(pieces), [index for index, piece in enumerate(pieces) for _ in piece]

    def continues(inside: int, outside: int) -> bool:
        """Whether a word or number goes on past the match, as `19.00` does past `9.00`."""
        step = outside - inside
        if page[outside : outside + 1] in (".", ",") and page[inside].isdigit():
            outside += step
        if not (0 <= outside < len(page) and owner[outside] == owner[inside]):
            return False
        pair = page[inside] + page[outside]
        return pair.isdigit() or pair.isalpha()

    start = page.find(target) if target else -1
    while start >= 0:
        end = start + len(target) - 1
        if not (continues(start, start - 1) or continues(end, end + 1)):
            yield owner[start], owner[end]
        start = page.find(target, start + 1)


def best_spans(words: Sequence[str], texts: Sequence[str], tolerance: float) -> list[Span]:
    """The places that match any of the texts best, in reading order: those without a misreading, or else the nearest."""
    if spans := {span for text in texts for span in enclosing_spans(words, text)}:
        return sorted(spans)
    near = {found for text in texts for found in near_spans(words, text, tolerance)}
    fewest = min((edits for edits, _ in near), default=0)
    return sorted(span for edits, span in near if edits == fewest)
