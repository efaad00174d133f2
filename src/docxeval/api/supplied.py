"""Attributions that were made elsewhere, in the form of explanations.json."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from docxeval.api.explanation import Explanation
from docxeval.api.sources import File, many
from docxeval.common.errors import InputError
from docxeval.engine.game import Game
from docxeval.recorded.page import ExplainedPage, Groups
from docxeval.recorded.records import Arrays
from docxeval.targets.reading import Reading
from docxeval.targets.spec import Placed, TargetSpec

log = logging.getLogger(__name__)

Attributions = Mapping[str, File | Explanation] | File | Explanation | Sequence[File | Explanation] | None
Maps = dict[tuple, tuple[Groups, np.ndarray]]  # (label, *words) -> the groups of its window, and their sums


class Supplied:
    """One method's stored scores, found by a page's words and by a target's label and words."""

    def __init__(self, name: str, explanation: Explanation, method: str) -> None:
        self.name, self.method, self.model = name, method, explanation.model
        self.log_odds: bool | None = explanation.settings.get("log_odds")
        self.pages: dict[tuple[str, ...], list[ExplainedPage]] = {}
        for page in explanation.pages:
            self.pages.setdefault(tuple(page.words), []).append(page)

    def check(self, model: dict[str, Any]) -> None:
        """Warn of scores that record another model than the one that judges them."""
        if changed := [
            key for key in ("sha256", "window", "box_level") if self.model.get(key, model[key]) != model[key]
        ]:
            log.warning("docxeval: %s explains a model with another %s.", self.name, " and ".join(changed))

    def _page(self, reading: Reading, origin: dict[str, Any]) -> ExplainedPage:
        document = reading.document
        same = [p for p in self.pages.get(tuple(document.words), []) if p.question in (None, document.question)]
        if not same:
            raise InputError(
                f"{self.name} has no page with the words and question of {document.id}. "
                "It was made for other files or questions, or for another version of this file."
            )
        current = [
            page
            for page in same
            if page.sha256 in ("", origin["sha256"])
            and (page.words_sha256 == origin.get("words_sha256") or not page.sha256 or page.boxes == document.boxes)
        ]
        if not current:
            raise InputError(
                f"{self.name} was made for another version of {origin['file']} or of its words file: the SHA-256 "
                "that it records is not the file's. Explain the file again."
            )
        # Copies of a form share their words, so then the boxes, the file and the page's number decide.
        return max(
            current,
            key=lambda page: (
                page.boxes == document.boxes,
                Path(page.file).name == Path(origin["file"]).name,
                page.file == origin["file"],
                page.page == origin["page"],
            ),
        )

    def targets(self, reading: Reading, origin: dict[str, Any]) -> Maps:
        return {
            (target.label, *target.words): (window.groups, window.sums[self.method][k])
            for window in self._page(reading, origin).windows
            if self.method in window.sums
            for k, target in enumerate(window.targets)
        }

    def placed(self, reading: Reading, origin: dict[str, Any]) -> list[Placed]:
        """The model's targets that the stored ones name."""
        placed = []
        for label, *words in self.targets(reading, origin):
            found = reading.find(label, words)
            if [target.words for _, target in found] != [words]:
                raise InputError(f"{self.name}: the model has no target {label} {words} on {reading.document.id}.")
            placed += found
        return placed

    def entry(self, targets: Maps, game: Game) -> Arrays:
        """What a recorder keeps of an attribution."""
        sums = np.array([self._sums(*targets[each.label, *each.words], each, game) for each in game.targets])
        projections = torch.as_tensor(game.pool.groups(torch.from_numpy(sums)).projections).numpy()
        return {"sums": sums, "projections": projections, "passes": np.array(np.nan)}

    def _sums(self, given: Groups, scores: np.ndarray, target: TargetSpec, game: Game) -> np.ndarray:
        """The stored scores, on the game's groups."""
        groups = game.groups
        where = f"{self.name}, target {target.label} {target.words} of {game.document.id}"
        count = len(game.document.words)
        for kind in set(given.kinds) & set(groups.kinds):
            theirs, ours = given[given.of(kind)], groups[groups.of(kind)]
            if (found := theirs.regions.sum()) != (needed := ours.regions.sum()):
                raise InputError(f"{where}: there are {found} {kind} scores, and {needed} are needed.")
            found, needed = (theirs.word >= count).sum(), len(game.words) - count
            if found not in (0, needed, (ours.word >= count).sum()):
                raise InputError(f"{where}: the question has {found} {kind} scores, and {needed} are needed.")
        stored = dict(zip(_names(given), scores, strict=True))
        sums = np.array([stored.get(name, 0.0) for name in _names(groups)])
        if ignored := np.count_nonzero(scores) - np.count_nonzero(sums):
            log.warning("%s: %d scores are for inputs that the model does not read, and are left out", where, ignored)
        return sums


def _names(groups: Groups) -> Iterable[tuple[str, int, int]]:
    return zip(groups.kind.tolist(), groups.word.tolist(), groups.unit.tolist(), strict=True)


def open_supplied(sources: Attributions) -> dict[str, Supplied]:
    """By name. A file with several methods gives one for each."""
    if not isinstance(sources, Mapping):
        numbered = enumerate(many(sources), 1)
        sources = {f"explanation {n}" if isinstance(each, Explanation) else str(each): each for n, each in numbered}
    supplied = {}
    for name, source in sources.items():
        explanation = source if isinstance(source, Explanation) else Explanation.load(source)
        methods = explanation.methods or [""]
        for method in methods:
            own = Supplied(name if isinstance(source, Explanation) else str(source), explanation, method)
            supplied[f"{name} ({method})" if len(methods) > 1 else name] = own
    return supplied


def common_unit(supplied: Iterable[Supplied], asked: bool | None) -> bool:
    """Whether to score in log-odds: as the files record, and as the user asked, if at all."""
    units = {each.log_odds: each.name for each in supplied if each.log_odds is not None}
    if len(units) > 1:
        raise InputError(
            f"{units[True]} is in log-odds and {units[False]} in probability, so they cannot be ranked together. "
            f"Make {units[False]} again with --log-odds."
        )
    if units and asked is not None and asked not in units:
        raise InputError(f"{units[not asked]} was made {'without' if asked else 'with'} --log-odds. Score it likewise.")
    return next(iter(units), bool(asked))
