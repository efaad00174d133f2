"""Remove words and regions in a way that a plain call of the model can repeat, and read what the model then says."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from docxeval.engine.function_game import FunctionGame
from docxeval.engine.game import Game
from docxeval.engine.generative_game import GenerativeGame
from docxeval.engine.network_game import NetworkGame
from docxeval.engine.players import Players, Removal
from docxeval.features.baselines import baseline, mean_pixel, token_id
from docxeval.models.tasks import NO_ANSWER, Questions
from docxeval.recorded.page import NO_WORD
from docxeval.targets.answers import ENDS
from docxeval.targets.classes import NO_LABEL

NOTHING = Removal()


class Pass(NamedTuple):
    """The model's output under one removal."""

    odds: np.ndarray  # (K,) of each target's weakest token, which unlike a probability never saturate
    probability: np.ndarray  # (K,)
    prediction: Any


class Outcome(NamedTuple):
    """What becomes of one target."""

    changed: bool
    odds: float


class Redaction(ABC):
    """Removals are sets of `Players`: whole words of the page, and regions."""

    def __init__(self, game: Game) -> None:
        self.game, self.players = game, Players(game)
        self.units: list[int] = np.flatnonzero(~self.players.asked).tolist()
        self._passes: dict[Removal, Pass] = {}
        self.run([NOTHING])

    @abstractmethod
    def _run(self, removals: list[Removal]) -> list[Pass]: ...

    @abstractmethod
    def _said(self, prediction: Any, target: int) -> list:
        """The part of a prediction that stands in a target's place."""

    @abstractmethod
    def _details(self, words: list[int], prediction: Any, target: int) -> dict[str, Any]: ...

    @abstractmethod
    def recipe(self) -> dict[str, Any]:
        """How to apply a counterfactual to the model's own inputs."""

    def _own_words(self, target: int) -> list[int]:
        return self.game.targets[target].words

    def context(self, target: int) -> list[int]:
        """The units outside a target's own words and their ink."""
        own = self.players.covering(self._own_words(target))
        return [unit for unit in self.units if not own[unit]]

    def run(self, removals: Sequence[Removal]) -> None:
        """One pass for each removal that is new, whichever target it is for."""
        new = [removal for removal in dict.fromkeys(removals) if removal not in self._passes]
        for batch in self.game.batches(len(new)):
            self._passes.update(zip(new[batch], self._run(new[batch]), strict=True))
        self.game.passes += len(new)

    def outcome(self, removal: Removal, target: int) -> Outcome:
        """Of a removal that has been run."""
        after, before = (self._said(self._passes[each].prediction, target) for each in (removal, NOTHING))
        return Outcome(after != before, float(self._passes[removal].odds[target]))

    def describe(self, removal: Removal, target: int) -> dict[str, Any]:
        """What was removed, and what the model says without it."""
        players, found = self.players, self._passes[removal]
        words = [int(players.word[each]) for each in sorted(removal) if not players.regions[each]]
        patches = [int(players.unit[each]) for each in sorted(removal) if players.regions[each]]
        removed = {"words": words, "patches": patches, "probability": float(found.probability[target])}
        return removed | self._details(words, found.prediction, target)


class FunctionRedaction(Redaction):
    """The same removals as the function's game makes."""

    game: FunctionGame

    def _run(self, removals: list[Removal]) -> list[Pass]:
        answers = self.game.model.ask(self.game.features, self.players.keep(removals))
        rows = zip(self.game.odds_of(answers)[..., 0], answers, strict=True)
        return [
            Pass(odds.numpy(), odds.sigmoid().numpy(), max(own, key=own.__getitem__, default=NO_LABEL))
            for odds, own in rows
        ]

    def _said(self, prediction: str, target: int) -> list:
        return [prediction]

    def _details(self, words: list[int], prediction: str, target: int) -> dict[str, Any]:
        return {"labels": [prediction]}

    def recipe(self) -> dict[str, Any]:
        return {"meaning": "Leave `words` out of the document, and paint them and `patches` in the paper's colour."}


class GenerativeRedaction(FunctionRedaction):
    """The model answers anew on each page, and the same field's value is read from that answer."""

    game: GenerativeGame  # type: ignore[assignment]

    def _run(self, removals: list[Removal]) -> list[Pass]:
        game, passes = self.game, []
        for keep in self.players.keep(removals):
            scores = game.scores(keep[None])[0]
            said = game.model.read(game.features.without(keep)).values
            probability = game.in_probability().readout.value(scores, game.readout.every)
            passes.append(Pass(scores[:, 0].numpy(), probability.numpy(), {each.label: each.text for each in said}))
        return passes

    def _said(self, prediction: Any, target: int) -> list:
        return [prediction.get(self.game.targets[target].label, NO_ANSWER)]

    def _details(self, words: list[int], prediction: Any, target: int) -> dict[str, Any]:
        return {"labels": self._said(prediction, target)}


class NetworkRedaction(Redaction):
    """A word's tokens become the mask token and its box 0,0,0,0. A patch takes the training set's mean colour.

    The benchmark's baselines will not do, since no token id or box has a zero embedding.
    """

    game: NetworkGame

    def __init__(self, game: NetworkGame) -> None:
        self.window, self.task, checkpoint = game.features.window, game.network.task, game.network.checkpoint
        text = "mask" if getattr(checkpoint.tokenizer, "mask_token", None) else "pad"
        self.token_id = checkpoint.tokenizer and token_id(checkpoint, text)
        choices = game.baselines | {"text": text, "layout": "origin", "image": "mean"}
        self.blank = baseline(game.features, choices, game.seed)
        super().__init__(game)

    def _own_words(self, target: int) -> list[int]:
        """Either end of an answer owns the whole answer."""
        if isinstance(self.task, Questions) and self.game.targets[target].label in ENDS:
            first, last = self._passes[NOTHING].prediction
            return list(range(first, last + 1))
        return super()._own_words(target)

    def _run(self, removals: list[Removal]) -> list[Pass]:
        game, features, readout = self.game, self.game.features, self.game.readout
        kept = self.players.keep(removals)
        keep = torch.from_numpy(kept | game.groups.of("position"))[:, features.group_of_atom].to(game.device)
        boxed = np.array([~np.isin(self.window.word, game.groups.word[~row & ~game.groups.regions]) for row in kept])
        boxes = features.boxes * torch.from_numpy(boxed).to(game.device)[..., None]  # LayoutLMv3 reads them twice
        logits = game.network.logits(features, features.mix(keep, game.x, self.blank), "float32", boxes)
        which = readout.every.expand(len(logits), -1)
        odds = readout.odds(torch.from_numpy(logits).to(game.device)[:, readout.rows(which)[0]], which)
        weakest = odds.masked_fill(readout.shares == 0, torch.inf).amin(-1).cpu().numpy()
        probability = (readout.shares * odds.sigmoid()).sum(-1).cpu().numpy()
        return list(map(Pass, weakest, probability, map(self._predict, logits)))

    def _predict(self, logits: np.ndarray) -> np.ndarray:
        """A label per token; whether each label of a multi-label head is given; or an answer's first and last word."""
        if not isinstance(self.task, Questions):
            return logits[0] > 0 if self.task.independent else logits.argmax(-1)
        if any(target.may_abstain for target in self.game.targets) and self.task.abstains([self.window], [logits]):
            return np.array([NO_WORD, NO_WORD])
        span = self.task.best_span([self.window], [logits])
        assert span is not None, "a page with a target has words"
        return self.window.word[list(span[1:])]

    def _said(self, prediction: np.ndarray, target: int) -> list:
        spec, by_column = self.game.targets[target], isinstance(self.task, Questions) or self.task.independent
        return prediction[spec.columns if by_column else spec.tokens].tolist()

    def _details(self, words: list[int], prediction: np.ndarray, target: int) -> dict[str, Any]:
        tokens, labels = {"tokens": np.flatnonzero(np.isin(self.window.word, words)).tolist()}, self.task.labels
        if isinstance(self.task, Questions):
            return tokens | {"answer": [word for word in prediction.tolist() if word != NO_WORD]}
        if self.task.independent:
            return tokens | {"labels": [", ".join(labels[i] for i in np.flatnonzero(prediction)) or NO_LABEL]}
        return tokens | {"labels": [labels[column] for column in self._said(prediction, target)]}

    def recipe(self) -> dict[str, Any]:
        read, features = self.window.word[self.window.on_page], self.game.features
        recipe: dict[str, Any] = {
            "meaning": "At each of `tokens`, set input_ids to token_id and any bbox to 0,0,0,0. Positions stay.",
            "token_id": self.token_id,
            "window": [int(read[0]), int(read[-1])] if len(read) else [],  # the first and last word that are read
        }
        if "image" in features.shapes:
            recipe["meaning"] += " Set pixel_values to `pixel` in each of `patches`, which are numbered row by row."
            patches = features.patches
            recipe |= {"pixel": mean_pixel(features).tolist(), "patch": patches.side, "grid": patches.shape[1]}
        return recipe


def redaction_of(game: Game) -> Redaction:
    if isinstance(game, NetworkGame):
        return NetworkRedaction(game)
    if isinstance(game, GenerativeGame):
        return GenerativeRedaction(game)
    assert isinstance(game, FunctionGame)
    return FunctionRedaction(game)
