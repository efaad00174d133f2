"""Find a known string, such as a receipt's total or a question's answer, among words that may be misread."""

from collections.abc import Iterator, Sequence, Set
from itertools import accumulate

from rapidfuzz.distance import Levenshtein

ANSWER_TOLERANCE = 0.2  # so an answer under five characters must be read exactly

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


def best_spans(
    words: Sequence[str], texts: Sequence[str], tolerance: float, taken: Set[int] = frozenset()
) -> list[Span]:
    """The places that hold any of the texts, or else come nearest to one, in reading order and clear of `taken`."""

    def free(span: Span) -> bool:
        return taken.isdisjoint(range(span[0], span[1] + 1))

    if spans := {span for text in texts for span in enclosing_spans(words, text) if free(span)}:
        return sorted(spans)
    near = {(edits, span) for text in texts for edits, span in near_spans(words, text, tolerance) if free(span)}
    fewest = min((edits for edits, _ in near), default=0)
    return sorted(span for edits, span in near if edits == fewest)


def find_answer(words: Sequence[str], answers: Sequence[str]) -> Span | None:
    """The first place where an answer stands alone, or else the first of the best places."""
    exact = set(map(squeeze, answers))
    spans = best_spans(words, answers, ANSWER_TOLERANCE)
    return min(spans, key=lambda span: squeeze("".join(words[span[0] : span[1] + 1])) not in exact, default=None)
