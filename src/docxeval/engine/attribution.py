"""What a method returns, and the pooling that reduces raw scores to it."""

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

    def __add__(self, other: "Attribution") -> "Attribution":
        if self.projections is None or other.projections is None:
            return Attribution(self.sums + other.sums)
        return Attribution(self.sums + other.sums, self.projections + other.projections)

    def __getitem__(self, index: int) -> "Attribution":
        return Attribution(self.sums[index], None if self.projections is None else self.projections[index])


class Pool:
    """Reduces scores on atoms or groups. A game of masks alone has no noise to project them on."""

    values: Any = Lacking("gradients")
    noise: Any = Lacking("gradients")
    tokens: Any = Lacking("attention")

    def __init__(self, features: Features) -> None:
        self.features = features

    @cached_property
    def _atom_noise(self) -> Tensor:
        """(draws, A)."""
        return torch.zeros(0, len(self.features.group_of_atom), dtype=torch.float64)

    def atoms(self, scores: Tensor) -> Attribution:
        """From (K, A) totals, each spread evenly over its atom."""
        return Attribution(self.features.group_sums(scores), (scores / self.features.atom_width) @ self._atom_noise.T)

    def groups(self, sums: Tensor) -> Attribution:
        """From (K, N) totals, each spread evenly over its group."""
        sizes = self.features.group_sums(self.features.atom_width.double())
        return Attribution(sums, (sums / sizes) @ self.features.group_sums(self._atom_noise).T)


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
        return Attribution(sums, (scores.float() @ self.noise.T).cpu().double())

    def tokens(self, scores: Tensor) -> Attribution:
        """From (K, sequence) scores of the tokens that attention sees. Those of special tokens are dropped."""
        return self.atoms(self.features.atoms_of_tokens(scores))
