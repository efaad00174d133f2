"""Attributions that were made elsewhere, in the form of explanations.json."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch

from docxeval.api.choices import Placed, Reading, field_name
from docxeval.api.entries import gather, joined
from docxeval.api.explanation import Explanation
from docxeval.catalog import MODALITIES
from docxeval.engine.game import Game
from docxeval.errors import InputError
from docxeval.models.tasks import Decision
from docxeval.records import Entry

log = logging.getLogger(__name__)


class Supplied:
    """One method's stored scores, found by a page's words and by a target's label and words."""

    def __init__(self, name: str, source: str | Path | Explanation, log_odds: bool) -> None:
        self.name = name if isinstance(source, Explanation) else str(source)
        explanation = source if isinstance(source, Explanation) else Explanation.load(source)
        if explanation.settings.get("log_odds", log_odds) != log_odds:
            raise InputError(f"{self.name} was made {'without' if log_odds else 'with'} --log-odds. Score it likewise.")
        self.pages, self.model = explanation.pages, explanation.model

    def check(self, model: dict[str, Any]) -> None:
        """Warn of scores that record another model than the one that judges them."""
        if changed := [
            key for key in ("sha256", "window", "box_level") if self.model.get(key, model[key]) != model[key]
        ]:
            log.warning("docxeval: %s explains a model with another %s.", self.name, " and ".join(changed))

    def _page(self, reading: Reading, origin: dict[str, Any]) -> dict[str, Any]:
        document = reading.document
        same = [page for page in self.pages if page["words"] == document.words]
        same = [page for page in same if page.get("question", document.question) == document.question]
        if not same:
            raise InputError(f"{self.name} has no page with the words and question of {document.id}.")
        # Copies of a form share their words, so then the boxes, the file and the page's number decide.
        return max(
            same,
            key=lambda page: (
                list(map(tuple, page["boxes"])) == document.boxes,
                Path(page["file"]).name == Path(origin["file"]).name,
                page["file"] == origin["file"],
                page.get("page") == origin["page"],
            ),
        )

    def targets(self, reading: Reading, origin: dict[str, Any]) -> dict[tuple, dict[str, Any]]:
        return {(each["label"], *each["words"]): each for each in self._page(reading, origin)["targets"]}

    def decisions(self, reading: Reading, origin: dict[str, Any]) -> list[Placed]:
        """The model's targets that the stored ones name."""
        task, placed = reading.task, []
        known = {"cls": task.labels, "ser": [*task.labels, *map(field_name, task.labels)], "qa": ["answer"]}[task.name]
        for label, *words in self.targets(reading, origin):
            found = reading.decide(label, words) if label in known and bool(words) != (task.name == "cls") else []
            if [decision.words for _, decision in found] != [words]:
                raise InputError(f"{self.name}: the model has no target {label} {words} on {reading.document.id}.")
            placed += found
        return placed

    def entry(self, targets: dict[tuple, dict[str, Any]], game: Game) -> Entry:
        """What a recorder keeps of an attribution."""
        sums = np.array(
            [self._sums(targets[decision.label, *decision.words], decision, game) for decision in game.decisions]
        )
        projections = torch.as_tensor(game.pool.groups(torch.from_numpy(sums)).projections).numpy()
        return {"sums": sums, "projections": projections, "passes": np.array(np.nan)}

    def _sums(self, target: dict[str, Any], decision: Decision, game: Game) -> np.ndarray:
        window, groups = game.features.window, game.groups
        where = f"{self.name}, target {decision.label} {decision.words} of {window.document.id}"
        silent = {name: [0.0] * (len(window.words) - len(window.document.words)) for name in MODALITIES[:-1]}
        target = target | {"question_scores": silent | target.get("question_scores", {})}
        for modality in target["scores"]:
            given, own = len(joined(target, modality)), groups.of(modality)
            if own.any() and given != (count := own.sum() if modality == "image" else len(window.words)):
                raise InputError(f"{where}: there are {given} {modality} scores, and {count} are needed.")
        sums = gather(target, groups)
        if ignored := sum(np.count_nonzero(joined(target, m)) for m in target["scores"]) - np.count_nonzero(sums):
            log.warning("%s: %d scores are for inputs that the model does not read, and are left out", where, ignored)
        return sums
