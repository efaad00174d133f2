"""From logits to the K numbers that are explained."""

from collections.abc import Sequence

import torch
from torch import Tensor

from docxeval.engine.features import Features
from docxeval.models.tasks import Decision


class Targets:
    """Each target is the mean over W logits' probabilities, or over their log-odds.

    Everything goes through float64 log-odds, so that a probability of 1 - 1e-100 still has a slope and can still drop.
    """

    def __init__(self, features: Features, decisions: Sequence[Decision], log_odds: bool) -> None:
        device, width = features.network.device, max(len(decision.tokens) for decision in decisions)

        def table(rows: list[list], dtype: torch.dtype) -> Tensor:
            return torch.tensor([row + [0] * (width - len(row)) for row in rows], dtype=dtype, device=device)

        self.log_odds = log_odds
        self.tokens = table([decision.tokens for decision in decisions], torch.long)  # (K, W)
        self.columns = table([decision.columns for decision in decisions], torch.long)
        self.shares = table([[1 / len(d.tokens)] * len(d.tokens) for d in decisions], torch.float64)
        # An answer's ends compete with the other tokens, and a label with the other labels.
        self.rivals = features.free if features.network.checkpoint.task.name == "qa" else None
        if self.rivals is not None and any(decision.may_abstain for decision in decisions):
            self.rivals = torch.cat([self.rivals.new_zeros(1), self.rivals])
        self.every = torch.arange(len(decisions), device=device)
        self.all_tokens = torch.arange(len(features.window.ids), device=device)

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
        return scores.gather(-1, own)[..., 0] - scores.scatter(-1, own, -torch.inf).logsumexp(-1)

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
