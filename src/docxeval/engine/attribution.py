"""What a method returns, and the pooling that reduces raw scores to it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from docxeval.common.seeds import Seed, generator
from docxeval.engine.capabilities import Lacking
from docxeval.features.base import Features
from docxeval.features.embedded import EmbeddedFeatures


@dataclass(frozen=True)
class Attribution:
    """Scores reduced to what the metrics read, in float64 on the CPU."""

    sums: Tensor  # (..., K, N), each group's total
    projections: Tensor | None = None  # (..., K, draws), dot products with the noise; None spreads the sums evenly
    noise: np.ndarray | None = None  # (K,) the size up to which the method itself cannot vouch for a word's score
    # (..., K, any width) with the norms and distances of the raw scores. Only a `detailed` pool keeps it.
    detail: Tensor | None = None

    def __add__(self, other: "Attribution") -> "Attribution":
        if self.projections is None or other.projections is None:
            return Attribution(self.sums + other.sums)
        detail = None if self.detail is None or other.detail is None else self.detail + other.detail
        return Attribution(self.sums + other.sums, self.projections + other.projections, detail=detail)

    def __getitem__(self, index: int) -> "Attribution":
        projections, detail = (None if part is None else part[index] for part in (self.projections, self.detail))
        return Attribution(self.sums[index], projections, detail=detail)

    @classmethod
    def joined(cls, parts: Sequence["Attribution"]) -> "Attribution":
        """The targets of several pooled attributions, one after another."""
        names = [name for name in ("sums", "projections", "detail") if getattr(parts[0], name) is not None]
        arrays: dict[str, Any] = {name: torch.cat([getattr(part, name) for part in parts], -2) for name in names}
        return cls(**arrays)


class Pool:
    """Reduces scores on atoms or groups. A game of masks alone has no noise to project them on."""

    values: Any = Lacking("gradients")
    noise: Any = Lacking("gradients")
    tokens: Any = Lacking("attention")
    detailed = False

    def __init__(self, features: Features) -> None:
        self.features = features

    @cached_property
    def _atom_noise(self) -> Tensor:
        """(draws, A)."""
        return torch.zeros(0, len(self.features.group_of_atom), dtype=torch.float64)

    def atoms(self, scores: Tensor) -> Attribution:
        """From (K, A) totals, each spread evenly over its atom."""
        width = self.features.atom_width
        detail = scores / width.double().sqrt() if self.detailed else None
        return Attribution(self.features.group_sums(scores), (scores / width) @ self._atom_noise.T, detail=detail)

    def groups(self, sums: Tensor) -> Attribution:
        """From (K, N) totals, each spread evenly over its group."""
        return Attribution(sums, (sums / self.value_counts()) @ self.features.group_sums(self._atom_noise).T)

    def value_counts(self) -> Tensor:
        """(N,) how many raw values each group has."""
        return self.features.group_sums(self.features.atom_width.double())


class ValuePool(Pool):
    """Also reduces scores on raw values and on tokens. It owns the noise of `infid`, which needs the raw scores."""

    features: EmbeddedFeatures

    def __init__(self, features: EmbeddedFeatures, seed: Seed = (0, ""), draws: int = 0, deviation: float = 1) -> None:
        self.features, self.seed, self.draws, self.deviation = features, seed, draws, deviation

    @cached_property
    def noise(self) -> Tensor:
        """(draws, V). It is drawn on the CPU, so that every device gets the same."""
        noise = torch.empty(self.draws, len(self.features.x))

        def draw(i: int) -> None:
            seed = generator(*self.seed, "infidelity", i).integers(2**63)
            noise[i].normal_(0, self.deviation, generator=torch.Generator().manual_seed(int(seed)))

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            list(threads.map(draw, range(self.draws)))
        return noise.to(self.features.device)

    @cached_property
    def _atom_noise(self) -> Tensor:
        return self.features.atom_sums(self.noise)

    def values(self, scores: Tensor) -> Attribution:
        """From (..., K, V) scores."""
        sums = self.features.group_sums(self.features.atom_sums(scores))
        projections = (scores.float() @ self.noise.T).cpu().double()
        return Attribution(sums, projections, detail=scores if self.detailed else None)

    def tokens(self, scores: Tensor) -> Attribution:
        """From (K, sequence) scores of the tokens that attention sees. Those of special tokens are dropped."""
        return self.atoms(self.features.atoms_of_tokens(scores))
