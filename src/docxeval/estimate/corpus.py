"""How many documents a dataset has and how long they are: read where the data is present, typical where it is not."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from heapq import nsmallest

from docxeval.common.errors import InputError
from docxeval.documents.datasets import FORMATS
from docxeval.documents.datasets.entry import SPLITS, reading
from docxeval.documents.datasets.selection import GENERATED, Selection
from docxeval.documents.datasets.splits import rank
from docxeval.documents.prepared import Prepared
from docxeval.settings.config import Settings

SAMPLE = 50  # documents read from a split


@dataclass(frozen=True)
class Corpus:
    documents: tuple[int, ...]  # train, validation, test
    words: Sequence[int]  # of equally likely pages
    tokens_per_word: tuple[float, float]  # with BERT's WordPiece, and with RoBERTa's BPE
    thumbnail_kb: float = 25  # at 224 pixels a side
    prepare_seconds: float = 0.015  # per document, on one core
    ocr_seconds: float = 0  # per page, on one core
    download_gb: float = 0
    question_words: int = 0
    explained_words: Sequence[int] = ()  # of the first test pages, where they could be read
    source: str = "typical pages"

    @property
    def text_bytes(self) -> float:
        """Of a page's words, each with its box and tag."""
        return 25 * sum(self.words) / len(self.words)

    def page_bytes(self, image_size: int) -> float:
        """Of a prepared page."""
        return self.text_bytes + 1000 * self.thumbnail_kb * (image_size / 224) ** 2


# Splits are the full datasets'. The words are the 10th, 30th, 50th, 70th and 90th percentiles; they, the other
# figures per page and the seconds (one core of an AMD EPYC) were measured on real samples: 199 pages of FUNSD, 200 of
# CORD, 160 of SROIE, 202 of WildReceipt, 300 of RVL-CDIP, 697 of Tobacco3482, 72 of DocLayNet and 7 of DocVQA.
# A download is the makers' stated size, or else the sample's scaled up.
TYPICAL = {
    "funsd": Corpus((142, 7, 50), (75, 107, 142, 190, 240), (1.52, 1.80), 26, 0.012, download_gb=0.03),
    "cord": Corpus((800, 100, 100), (12, 16, 20, 25, 39), (2.17, 2.37), 57, 0.018, download_gb=0.08),
    "sroie": Corpus((595, 31, 347), (68, 84, 91, 108, 125), (2.21, 2.50), 32, 0.015, download_gb=0.2),
    "wildreceipt": Corpus((1204, 63, 472), (23, 29, 35, 44, 57), (4.16, 4.22), 64, 0.013, download_gb=0.1),
    "rvl_cdip": Corpus((320_000, 40_000, 40_000), (16, 53, 138, 260, 498), (1.66, 1.70), 22, 0.006, 0.58, 39),
    "tobacco3482": Corpus((2504, 278, 700), (39, 106, 166, 260, 427), (1.61, 1.66), 23, 0.027, 1.39, 1.7),
    "doclaynet": Corpus((69_375, 6489, 4999), (27, 175, 318, 394, 585), (1.77, 1.90), 24, 0.016, download_gb=38),
    "docvqa": Corpus((37_490, 1973, 5349), (19, 64, 112, 135, 156), (1.65, 1.78), 39, 0.037, question_words=8),
} | dict.fromkeys(GENERATED, Corpus((600, 60, 60), (15, 16, 17, 18, 19), (1, 1), 25, 0.004, question_words=2))
TYPICAL |= {  # a receipt gives about so many questions
    f"{name}_qa": replace(TYPICAL[name], documents=tuple(count * n for n in TYPICAL[name].documents), question_words=5)
    for name, count in {"cord": 3, "sroie": 4}.items()
}
STAND_INS = {"cls": "rvl_cdip", "ser": "funsd", "qa": "docvqa"}  # for what is unknown about a user's own dataset


def _from_source(typical: Corpus, selection: Selection) -> Corpus:
    """Count the documents, and the words of those that need no OCR."""
    documents = tuple(int((selection.plan.splits == index).sum()) for index in range(len(SPLITS)))
    entries = list(selection.entries())
    words = {}
    for split in "train", "test":
        worded = (entry for entry in entries if entry.split == split and entry.ocr_page is None)
        with reading(selection.path or ""):
            first = nsmallest(SAMPLE, worded, lambda entry: rank(selection.sampling.seed, entry.id))
            words[split] = [len(entry.load().words) for entry in first]
    scanned = len({entry.ocr_page for entry in entries} - {None}) / len(entries)
    return replace(
        typical,
        documents=documents,
        words=words["train"] or typical.words,
        explained_words=words["test"],
        ocr_seconds=scanned * (typical.ocr_seconds or TYPICAL["rvl_cdip"].ocr_seconds),
        source="its files" if words["train"] else "its file list and typical pages",
    )


def corpus_of(settings: Settings, dataset: str) -> Corpus:
    own, selection = settings.dataset_settings[dataset], Selection.of(settings, dataset)
    corpus = TYPICAL.get(own.format) or replace(TYPICAL[STAND_INS[own.task]], download_gb=0)
    prepared = Prepared(settings.root / "data" / dataset)
    is_prepared = (prepared.folder / "summary.json").exists()
    most = selection.sampling.max_documents
    if selection.path is None:
        corpus = replace(corpus, documents=tuple(most[split] for split in SPLITS))
    elif FORMATS[own.format].roots(selection.path):
        corpus = replace(_from_source(corpus, selection), download_gb=0)
    elif own.format in TYPICAL or is_prepared:
        full = [prepared.summary["documents"][split] for split in SPLITS] if is_prepared else corpus.documents
        corpus = replace(corpus, documents=tuple(map(min, full, (most.get(split, sys.maxsize) for split in SPLITS))))
    else:
        raise InputError(f"The size of {dataset} is unknown, since {selection.path} holds no {own.format} dataset.")
    if is_prepared:
        train, test = ([len(page.words) for page in prepared.split(split)[:SAMPLE]] for split in ("train", "test"))
        corpus = replace(corpus, words=train, explained_words=test, source="the prepared data")
    explained = corpus.explained_words[: settings.explained(dataset)] or corpus.words
    return replace(corpus, explained_words=explained, question_words=corpus.question_words * (own.task == "qa"))
