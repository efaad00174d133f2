"""Cut a document into overlapping windows of tokens, remembering each token's word."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer, pre_tokenizers
from transformers import PreTrainedTokenizerBase

from docxeval.common.errors import InputError
from docxeval.documents.document import Box, Document

SPECIAL = -1


@dataclass(frozen=True)
class Window:
    """The T tokens that a model reads at once."""

    document: Document
    ids: np.ndarray  # (T,)
    types: np.ndarray  # (T,)
    boxes: np.ndarray  # (T, 4)
    word: np.ndarray  # (T,) index into `words`, or SPECIAL
    starts: np.ndarray  # (T,) whether the token is the first of a word of the page

    @classmethod
    def without_tokens(cls, document: Document) -> "Window":
        """For a model that reads the page in another way."""
        none = np.zeros(0, np.int64)
        return cls(document, none, none, none.reshape(0, 4), none, none.astype(bool))

    @property
    def words(self) -> list[str]:
        """The page's words, then the question's."""
        return self.document.words + (self.document.question or "").split()

    @property
    def on_page(self) -> np.ndarray:
        return (self.word != SPECIAL) & (self.word < len(self.document.words))


def window_starts(word: np.ndarray, room: int, size: int) -> Iterator[int]:
    """The first token of each window, given each token's word. Windows overlap, and start with a word if they can."""
    begin = 0
    yield begin
    while begin + room < len(word):
        step = begin + room - min(size // 4, room // 2)
        word_start = int(np.searchsorted(word, word[step]))
        yield (begin := word_start if word_start > begin else step)


class Windower:
    """Tokenises words the same way whichever family the tokenizer is from, and however it was saved."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, size: int, segments: bool, typed: bool, separator: Box):
        self.size, self.segments, self.typed = size, segments, typed
        self.separator_id, self.separator_box = tokenizer.sep_token_id, separator
        self.backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.backend.no_padding()
        self.backend.no_truncation()
        self.backend.encode_special_tokens = True  # a printed "[SEP]" is text
        if isinstance(self.backend.pre_tokenizer, pre_tokenizers.ByteLevel):
            self.backend.pre_tokenizer.add_prefix_space = True  # or each word would read as the middle of another

    def _tokenise(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        encoding = self.backend.encode(words, is_pretokenized=True, add_special_tokens=False)
        return np.array(encoding.ids, dtype=np.int64), np.array(encoding.word_ids, dtype=np.int64)

    def _template(self, paired: bool) -> list[tuple[int | None, int, int]]:
        """The sequence as (part, id, type): a special token has no part, and each part of text stands once."""
        sample = self.backend.encode("a", "a" if paired else None)
        parts = [
            None if special else part
            for special, part in zip(sample.special_tokens_mask, sample.sequence_ids, strict=True)
        ]
        slots = enumerate(zip(parts, sample.ids, sample.type_ids, strict=True))
        return [slot for i, slot in slots if slot[0] is None or slot[0] not in parts[:i]]

    def __call__(self, document: Document) -> Iterator[Window]:
        """Windows that together hold every token. A page with no words still has one."""
        ids, word = self._tokenise(document.words)
        starts = np.diff(word, prepend=-1) > 0
        page_boxes = document.segment_boxes() if self.segments else document.boxes
        boxes = np.array(page_boxes, dtype=np.int64).reshape(-1, 4)[word]
        parts = []
        if document.question is not None:
            question, asked = self._tokenise(document.question.split())
            no_boxes = np.zeros((len(asked), 4), np.int64)
            parts.append((question, no_boxes, asked + len(document.words), np.zeros(len(asked), bool)))
        template = self._template(paired=bool(parts))
        room = self.size - sum(part is None for part, _, _ in template) - sum(len(part[0]) for part in parts)
        if room < self.size // 4:
            raise InputError(f"{document.id}: the question leaves the page too few of the {self.size} tokens.")

        for begin in window_starts(word, room, self.size):
            page = tuple(column[begin : begin + room] for column in (ids, boxes, word, starts))
            yield self._fill(document, template, [*parts, page])

    def _fill(self, document: Document, template: list[tuple[int | None, int, int]], parts: list) -> Window:
        pieces = []
        for part, token, kind in template:
            box = self.separator_box if token == self.separator_id else (0, 0, 0, 0)
            ids, *rest = ([token], [box], [SPECIAL], [False]) if part is None else parts[part]
            pieces.append((ids, np.full(len(ids), kind * self.typed), *rest))
        return Window(document, *(np.concatenate(column) for column in zip(*pieces, strict=True)))
