"""Which split each document goes to: the source's own where it has one, otherwise a seeded choice."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from docxeval.common.seeds import digest
from docxeval.documents.datasets.entry import SPLITS, Entry
from docxeval.settings.config import Section, Share

TRAIN, VALIDATION, TEST, LEFT_OUT = range(4)
TEST_PER_TRAIN = 20  # with more test documents than this per training document, there is nothing to train on


class Sampling(Section):
    """The settings that decide which documents are kept, and in which split."""

    seed: int
    validation_share: Share
    test_share: Share
    max_documents: dict[str, int]


@dataclass(frozen=True)
class Plan:
    splits: np.ndarray  # (entries,) index into SPLITS, or LEFT_OUT
    notes: list[str]

    @property
    def kept(self) -> int:
        return int((self.splits != LEFT_OUT).sum())


def rank(*purpose: object) -> int:
    """A place in the seeded order."""
    return int(digest(*purpose), 16)


def hold_out(splits: np.ndarray, groups: np.ndarray, split: int, share: float) -> str:
    """Move whole groups out of train until they make up its share, and say so."""
    train = splits == TRAIN
    names, sizes = np.unique(groups[train], return_counts=True)  # groups are seeded ranks, so sorting shuffles them
    spare = len(names) - 1 - (VALIDATION not in splits and split == TEST)
    if spare < 1:
        raise ValueError("it has too few independent documents to fill train, validation and test.")
    count = min(int(np.abs(sizes.cumsum() - share * train.sum()).argmin()) + 1, spare)
    moved = train & np.isin(groups, names[:count])
    splits[moved] = split
    return f"The {SPLITS[split]} split is made up: a seeded {moved.sum()} of {train.sum()} documents."


def plan(entries: Iterable[Entry], sampling: Sampling) -> Plan:
    """Assign every entry, keeping only a few numbers for each."""
    numbers = array("Q")
    for entry in entries:
        group = rank(sampling.seed, "split", entry.group or entry.id)
        split = SPLITS.index(entry.split or "train") if entry.labelled else LEFT_OUT
        numbers.extend((split, rank(sampling.seed, entry.id), group))
    splits, ranks, groups = np.frombuffer(numbers, np.uint64).reshape(-1, 3).T
    splits = splits.astype(np.int8)
    if repeats := len(ranks) - len(np.unique(ranks)):
        raise ValueError(f"{repeats} documents repeat the id of another. Give each its own.")

    notes = []
    train, validation, test, unlabelled = np.bincount(splits, minlength=4)
    if unlabelled == len(splits):
        raise ValueError("it has no document with a label, tags or answers.")
    if unlabelled:
        notes.append(f"{unlabelled} documents have no label, tags or answers, and are left out.")
    if not train or train * TEST_PER_TRAIN < test:
        splits[splits != LEFT_OUT] = TRAIN
        notes.append(
            f"The source's splits ({train} train, {validation} validation, {test} test) leave too little to train on, "
            "so they are pooled and divided anew."
        )
    if leaked := np.isin(groups[splits == TEST], groups[splits == TRAIN]).sum():
        notes.append(f"In the source's own splits, {leaked} test documents share a page or document with train.")
    for split, share in (TEST, sampling.test_share), (VALIDATION, sampling.validation_share):
        if split not in splits:
            notes.append(hold_out(splits, groups, split, share))

    for name, most in sampling.max_documents.items():
        members = np.flatnonzero(splits == SPLITS.index(name))
        if len(members) > most:
            splits[members[ranks[members].argsort()[most:]]] = LEFT_OUT
            notes.append(f"max_documents keeps a seeded {most} of the {len(members)} {name} documents.")
    return Plan(splits, notes)
