"""Remove words and regions in a way that a plain transformers call can repeat, and read what the model then says."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from docxeval.engine.baselines import baseline, chosen_baselines
from docxeval.engine.explainer import logits
from docxeval.engine.features import PATCH
from docxeval.engine.game import Game
from docxeval.engine.players import Players
from docxeval.models.tasks import Questions
from docxeval.page import NO_WORD

Units = frozenset[int]  # groups: a word is named by its text group, and a patch by its own


class Outcome(NamedTuple):
    """What becomes of one target."""

    changed: bool
    odds: float  # the log-odds of its weakest token, which unlike a probability never saturate
    probability: float
    prediction: list[int]  # a label per token, or the first and last word of the answer


class Redaction:
    """A word's tokens become the mask token and its box 0,0,0,0. A patch takes the training set's mean colour.

    The benchmark's baselines will not do, since no token id or box has a zero embedding.
    """

    def __init__(self, game: Game) -> None:
        self.game, self.window, checkpoint = game, game.features.window, game.network.checkpoint
        self.task, self.image_mean, tokenizer = checkpoint.task, checkpoint.conventions.image_mean, checkpoint.tokenizer
        text = "pad" if tokenizer.mask_token is None else "mask"
        self.token_id = getattr(tokenizer, f"{text}_token_id")
        choices = chosen_baselines(game.features) | {"text": text, "layout": "origin", "image": "mean"}
        self.blank = baseline(game.features, choices, game.seed)
        on_page = game.groups.of("text") & (game.groups.unit < len(self.window.document.words))
        self.units: list[int] = np.flatnonzero(on_page | game.groups.of("image")).tolist()
        self.players = Players(game)
        self.may_abstain = any(decision.may_abstain for decision in game.decisions)
        self._outcomes: dict[Units, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
        self.run([Units()])

    def context(self, target: int) -> list[int]:
        """The units outside a target's own words and their ink. Either end of an answer owns the whole answer."""
        words = self.game.decisions[target].words
        if self.game.decisions[target].label in ("start", "end") and isinstance(self.task, Questions):
            first, last = self._outcomes[Units()][2]
            words = list(range(first, last + 1))
        own = self.players.covering(words)[self.players.of_group]
        return [unit for unit in self.units if not own[unit]]

    def run(self, sets: Sequence[Units]) -> None:
        """One pass for each set that is new, whichever target it is for."""
        game, targets = self.game, self.game.targets
        new = [units for units in dict.fromkeys(sets) if units not in self._outcomes]
        for batch in game.batches(len(new)):
            found = self._logits(new[batch])
            which = targets.every.expand(len(found), -1)
            odds = targets.odds(torch.from_numpy(found).to(game.x.device)[:, targets.rows(which)[0]], which)
            weakest = odds.masked_fill(targets.shares == 0, torch.inf).amin(-1).cpu().numpy()
            probability = (targets.shares * odds.sigmoid()).sum(-1).cpu().numpy()
            for units, low, mean, rows in zip(new[batch], weakest, probability, found, strict=True):
                self._outcomes[units] = low, mean, self._predict(rows)
        game.passes += len(new)

    def _members(self, units: Units, modality: str) -> list[int]:
        groups = self.game.groups
        return [int(groups.unit[group]) for group in sorted(units) if groups.of(modality)[group]]

    def _logits(self, sets: list[Units]) -> np.ndarray:
        game, features, groups = self.game, self.game.features, self.game.groups
        words = [self._members(units, "text") for units in sets]
        removed = np.array([np.isin(groups.unit, own) & groups.of("layout") for own in words])
        for row, units in zip(removed, sets, strict=True):
            row[list(units)] = True
        keep, bias = torch.from_numpy(~removed)[:, features.group_of_atom].to(game.x.device), game.bias
        if bias is not None:  # LayoutLMv3 reads the boxes here too
            boxed = torch.from_numpy(np.array([~np.isin(self.window.word, own) for own in words])).to(game.x.device)
            biases = (game.network.architecture.bias(features.boxes * row[:, None]) for row in boxed)
            bias = torch.cat([each for each in biases if each is not None])
        return logits(features, features.mix(keep, game.x, self.blank), bias, "float32")

    def _predict(self, rows: np.ndarray) -> np.ndarray:
        if not isinstance(self.task, Questions):
            return rows.argmax(-1)
        if self.may_abstain and self.task.abstains([self.window], [rows]):
            return np.array([NO_WORD, NO_WORD])
        span = self.task.best_span([self.window], [rows])
        assert span is not None, "a page with a target has words"
        return self.window.word[list(span[1:])]

    def outcome(self, units: Units, target: int) -> Outcome:
        """Of a set that has been run."""
        decision, (odds, probability, prediction) = self.game.decisions[target], self._outcomes[units]
        asked = isinstance(self.task, Questions)
        own = decision.columns if asked else decision.tokens
        changed = (prediction[own] != self._outcomes[Units()][2][own]).any()
        said = prediction if asked else prediction[own]
        return Outcome(bool(changed), float(odds[target]), float(probability[target]), said.tolist())

    def describe(self, units: Units, target: int) -> dict[str, Any]:
        """What was removed, and what the model says without it."""
        words, patches, outcome = (
            self._members(units, "text"),
            self._members(units, "image"),
            self.outcome(units, target),
        )
        tokens = np.flatnonzero(np.isin(self.window.word, words)).tolist()
        removed = {"words": words, "tokens": tokens, "patches": patches, "probability": outcome.probability}
        if isinstance(self.task, Questions):
            return removed | {"answer": [word for word in outcome.prediction if word != NO_WORD]}
        return removed | {"labels": [self.task.labels[column] for column in outcome.prediction]}

    def recipe(self) -> dict[str, Any]:
        """How to apply a counterfactual to the model's own inputs."""
        read = self.window.word[self.window.on_page]
        recipe = {
            "meaning": "At each of `tokens`, set input_ids to token_id and any bbox to 0,0,0,0. Positions stay.",
            "token_id": self.token_id,
            "window": [int(read[0]), int(read[-1])] if len(read) else [],  # the first and last word that are read
        }
        if patches := int(self.game.groups.of("image").sum()):
            recipe["meaning"] += " Set pixel_values to `pixel` in each of `patches`, which are numbered row by row."
            recipe |= {"pixel": [2 * mean - 1 for mean in self.image_mean], "patch": PATCH, "grid": math.isqrt(patches)}
        return recipe
