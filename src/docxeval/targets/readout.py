"""From logits to the K numbers that are explained."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from docxeval.models.tasks import Task
from docxeval.models.windows import SPECIAL, Window
from docxeval.targets.spec import TargetSpec


class Readout:
    """Each target is the mean over W logits' probabilities, or over their log-odds.

    Everything goes through float64 log-odds, so that a probability of 1 - 1e-100 still has a slope and can still drop.
    """

    def __init__(
        self, targets: Sequence[TargetSpec], task: Task, window: Window, device: torch.device, log_odds: bool
    ) -> None:
        width = max(len(target.tokens) for target in targets)

        def table(rows: list[list], dtype: torch.dtype) -> Tensor:
            return torch.tensor([row + [0] * (width - len(row)) for row in rows], dtype=dtype, device=device)

        self.log_odds, self.independent = log_odds, task.independent
        self.tokens = table([target.tokens for target in targets], torch.long)  # (K, W)
        self.columns = table([target.columns for target in targets], torch.long)
        self.shares = table([[1 / len(each.tokens)] * len(each.tokens) for each in targets], torch.float64)
        self.rivals = None
        if task.name == "qa":  # an answer's ends compete with the other tokens, and a label with the other labels
            competing = window.word != SPECIAL
            competing[0] |= any(target.may_abstain for target in targets)
            self.rivals = torch.from_numpy(np.flatnonzero(competing)).to(device)
        self.every = torch.arange(len(targets), device=device)
        self.all_tokens = torch.arange(1 if task.name == "cls" else len(window.ids), device=device)

    def in_unit(self, log_odds: bool) -> "Readout":
        other = copy.copy(self)
        other.log_odds = log_odds
        return other

    def rows(self, which: Tensor) -> Tensor:
        """The tokens whose logits the (batch, k) targets need."""
        if self.rivals is not None:
            return self.rivals.expand(len(which), -1)
        return self.all_tokens.expand(len(which), -1) if self._many(which) else self.tokens[which].flatten(1)

    def _many(self, which: Tensor) -> bool:
        return which.shape[1] * self.tokens.shape[1] > len(self.all_tokens)

    def odds(self, logits: Tensor, which: Tensor) -> Tensor:
        """The (batch, k, W) log-odds, from the logits of `rows(which)`."""
        batch = torch.arange(len(which), device=which.device)[:, None, None]
        tokens, columns = self.tokens[which], self.columns[which]
        if self.rivals is not None:
            scores, own = logits.mT[batch, columns], torch.searchsorted(self.rivals, tokens)
        else:
            scores = logits[batch, tokens] if self._many(which) else logits.unflatten(1, tokens.shape[1:])
            own = columns
        scores, own = scores.double(), own[..., None]
        others = 0 if self.independent else scores.scatter(-1, own, -torch.inf).logsumexp(-1)
        return scores.gather(-1, own)[..., 0] - others

    def value(self, odds: Tensor, which: Tensor) -> Tensor:
        return (self.shares[which] * (odds if self.log_odds else odds.sigmoid())).sum(-1)

    def drop(self, intact: Tensor, odds: Tensor, which: Tensor) -> Tensor:
        """f(x) - f, from both log-odds. Near 1 it subtracts the complements, which have not been rounded away."""
        before, sign = intact[which], torch.where(intact[which] > 0, -1.0, 1.0)
        change = before - odds if self.log_odds else sign * ((sign * before).sigmoid() - (sign * odds).sigmoid())
        return (self.shares[which] * change).sum(-1)

    def slope(self, odds: Tensor, which: Tensor) -> Tensor:
        """The derivative of f by each of its log-odds."""
        return self.shares[which] * (torch.ones_like(odds) if self.log_odds else odds.sigmoid() * (-odds).sigmoid())
