"""What a method returns, and the pooling that reduces raw scores to it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from docxeval.engine.features import Features
from docxeval.seeds import Seed, generator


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
    """Reduces scores on values, atoms, tokens or groups. It owns the noise of `infid`, which needs the raw scores."""

    def __init__(self, features: Features, seed: Seed = (0, ""), draws: int = 0, deviation: float = 1.0) -> None:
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
        return noise.to(self.features.x.device)

    @cached_property
    def _atom_noise(self) -> Tensor:
        return self.features.atom_sums(self.noise)

    def values(self, scores: Tensor) -> Attribution:
        """From (..., K, V) scores."""
        sums = self.features.group_sums(self.features.atom_sums(scores))
        return Attribution(sums, (scores.float() @ self.noise.T).cpu().double())

    def atoms(self, scores: Tensor) -> Attribution:
        """From (K, A) totals, each spread evenly over its atom."""
        return Attribution(self.features.group_sums(scores), (scores / self.features.atom_width) @ self._atom_noise.T)

    def groups(self, sums: Tensor) -> Attribution:
        """From (K, N) totals, each spread evenly over its group."""
        sizes = self.features.group_sums(self.features.atom_width.double())
        return Attribution(sums, (sums / sizes) @ self.features.group_sums(self._atom_noise).T)

    def tokens(self, scores: Tensor) -> Attribution:
        """From (K, sequence) scores of the tokens that attention sees. Those of special tokens are dropped."""
        features = self.features
        atoms = scores.new_zeros(len(scores), len(features.group_of_atom))
        parts = features.by_modality(atoms)
        for modality in features.network.architecture.attended:
            parts[modality][:] = scores[:, features.free.cpu()]
        if "image" in parts:  # patches follow the text and a special token of their own; each has four cells
            group = features.by_modality(features.group_of_atom)["image"]
            parts["image"][:] = scores[:, len(features.window.ids) + 1 + group - group.min()] / 4
        return self.atoms(atoms)
