"""Where on the page each generated value was read, or that the page does not support it. No method's map decides it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from docxeval.documents.lines import around
from docxeval.engine.game import Game
from docxeval.engine.generative_game import GenerativeGame
from docxeval.engine.players import Players, Removal
from docxeval.methods.blocks import MOST_COPIES, STRONG, BlockSearch, most_passes
from docxeval.targets.answers import ANSWER

NAME = "source"
FOREMOST, PART = 0.7, 0.2  # of the strongest score; a place holds what does more than the one, or else the other
STAND_INS = 16  # passes for a further search, where the strongest place is not enough alone
MOST_PASSES = STAND_INS + MOST_COPIES + 10  # for each value, beside the search's

ANSWERABLE = 'Does this document contain the answer to the question "{}" Answer yes or no.'
CONTROL = ANSWERABLE.format("What is written here?")
SURE = 0.85  # models lean to yes, so it takes this probability of one
SURER = 2  # times the odds of a yes, for the control

Finding = dict[str, Any]


def source(game: Game) -> Finding:
    """Each target's `status` is read, unsupported or none. Drops are on the game's `scale`."""
    assert isinstance(game, GenerativeGame)
    logged = game.in_log_odds()
    before = logged.passes
    targets = [_Trace(logged, target).finding() for target in range(game.n_targets)]
    about = {"question": game.document.question, "scale": game.scale}
    return {"targets": targets, **about, "passes": logged.passes - before}


class _Trace:
    """One value's way back to the page. A *place* is a list of players, and so is a *copy*."""

    def __init__(self, game: GenerativeGame, target: int) -> None:
        self.game, self.target, self.spec, self.players = game, target, game.targets[target], Players(game)
        self.intact, self.total = float(game.intact[target]), float(game.total[target])
        self.copies = [self.players.of_words(copy) for copy in self.spec.printed]
        self.figures: Finding = {"intact": self.intact, "blank": self.intact - self.total}

    def finding(self) -> Finding:
        status, reason, place = ("none", "declined", []) if self.spec.declines else self._located()
        if status == "read" and self._doubted():
            status, reason = "unsupported", "doubted"
        players, copies = self.players, self.copies
        copies = sorted(copies, key=lambda copy: players.box[copy[0], 1::-1].tolist())
        return {
            "status": status,
            "reason": reason,
            "words": [int(players.word[each]) for each in place if not players.regions[each]],
            "regions": [int(players.unit[each]) for each in place if players.regions[each]],
            "boxes": players.box[place].round(1).tolist(),
            "copies": [np.round(around(players.box[copy]), 1).tolist() for copy in copies],
            "used": [number for number, copy in enumerate(copies) if set(copy) & set(place)],
            "drop": self._drop(place) if place else 0.0,
        } | self.figures

    def _drop(self, members: Iterable[int]) -> float:
        return float(self.players.drop([Removal(members)])[0, self.target])

    def _needed(self, members: Iterable[int]) -> bool:
        return self._drop(members) >= self.game.generator.decisive

    def _enough(self, place: list[int]) -> bool:
        """Whether a place on an otherwise blank page gives back half of what the whole page does for the value."""
        self.figures["alone"] = self.intact - (drop := self._drop(set(range(len(self.players))) - set(place)))
        return drop < self.total / 2

    def _located(self) -> tuple[str, str, list[int]]:
        printed = list(chain(*self.copies))
        if 0 < len(self.copies) <= MOST_COPIES and self._needed(printed):
            return self._among_copies()
        search = self.game.once("search", lambda: BlockSearch(self.game, most_passes(self.game.n_targets)).run())
        scores = search.scores()[0][self.target]
        place = np.flatnonzero(scores > PART * max(scores.max(), 0)).tolist()
        if (spelled := [each for each in place if each in printed]) and self._needed(spelled):
            return "read", "some copies" if len(self.copies) > 1 else "printed", spelled
        if not self.game.generator.reads_images:
            return ("unsupported", "not printed", place) if place and self._needed(place) else _NO_PLACE
        foremost = [each for each in place if scores[each] > FOREMOST * scores.max()]  # without a key beside the value
        if (
            foremost != place
            and self.target not in search.together
            and self._needed(foremost)
            and self._enough(foremost)
        ):
            return "read", "ink", foremost
        return self._in_ink(search, place, printed)

    def _in_ink(self, search: BlockSearch, place: list[int], printed: list[int]) -> tuple[str, str, list[int]]:
        """OCR misses and misreads writing, so the model is the witness: a place must be needed, and be enough."""
        needed = bool(place) and self._needed(place)
        stand_ins = search.together.get(self.target, [])
        if not stand_ins or not self._needed(stand_ins):
            if needed and self._enough(place):
                return "read", "ink", place
            search.limit = search.players.passes + STAND_INS
            stand_ins = search.stand_ins(self.target, spared=set(place) - set(printed))
        if stand_ins and self._needed(stand_ins) and self._enough(sorted({*place, *stand_ins})):
            self.copies += [[each] for each in stand_ins if each not in printed]
            return self._among_copies() if 1 < len(self.copies) <= MOST_COPIES + 1 else ("read", "ink", stand_ins)
        return ("unsupported", "not printed", place) if needed else _NO_PLACE

    def _among_copies(self) -> tuple[str, str, list[int]]:
        """A copy would do if the value hardly falls when all the others are hidden."""
        every = list(chain(*self.copies))
        if len(self.copies) == 1:
            return "read", "printed", every
        limit = max(self.game.generator.decisive, STRONG * self._drop(every))
        enough = [copy for copy in self.copies if self._drop(set(every) - set(copy)) < limit]
        reason = "any copy" if enough == self.copies else "some copies" if enough else "all copies"
        return "read", reason, list(chain(*enough)) or every

    def _doubted(self) -> bool:
        """Asked for what is not there, a model copies something that is, and as confidently. But it often knows.

        Its doubt counts only if it is clearly surer of a question that every page answers.
        """
        field = " ".join(re.findall(r"[^\W\d_]+", self.spec.label))
        question = self.game.document.question if field == ANSWER else f"What is the {field}?"
        belief = self.figures["answerable"] = self._yes(ANSWERABLE.format(question))
        if belief is None or belief >= SURE:
            return False
        control = self.figures["control"] = self._yes(CONTROL)
        return control is not None and control > 0.5 and control * (1 - belief) >= SURER * belief * (1 - control)

    def _yes(self, question: str) -> float | None:
        def ask() -> float | None:
            self.game.passes += 1
            return self.game.generator.yes(replace(self.game.document, question=question))

        return self.game.once(("yes", question), ask)


_NO_PLACE: tuple[str, str, list[int]] = "unsupported", "no place", []
