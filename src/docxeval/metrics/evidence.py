"""What a metric may read about one method on one page."""

from typing import Protocol

import numpy as np

from docxeval.recorded.page import Groups
from docxeval.settings.config import MetricSettings


class Evidence(Protocol):
    """Arrays over K targets and N groups. A *drop* is f(x) - f. The model runs only for what a metric asks for."""

    groups: Groups
    settings: MetricSettings
    effect_threshold: float
    sums: np.ndarray  # (K, N) each group's total attribution
    scores: np.ndarray  # (K, N) the same, weighted by Eq. 3
    projections: np.ndarray  # (K, draws) raw attributions times each draw of noise
    intact: np.ndarray  # (K,) f(x)
    total: np.ndarray  # (K,) f(x) - f(b)

    def descending(self) -> np.ndarray:
        """(K, L + 1) drops as groups are removed, highest score first."""

    def ascending(self) -> np.ndarray:
        """(K, L + 1) drops as groups are removed, lowest score first."""

    def shuffled(self) -> np.ndarray:
        """(K, L + 1) mean drops as groups are removed in random orders."""

    def removable(self) -> np.ndarray:
        """(K,) how many groups are gone, smallest magnitude first, when f has first changed."""

    def singles(self) -> np.ndarray:
        """(K, N) drops of each group alone."""

    def chunks(self) -> tuple[np.ndarray, np.ndarray]:
        """(C, N) the groups of each chunk, and (K, C) its drops."""

    def subsets(self, percent: int) -> tuple[np.ndarray, np.ndarray]:
        """(S, N) the groups of each random subset, and (K, S) its drops."""

    def noise_drops(self) -> np.ndarray:
        """(K, draws) drops under each draw of noise."""

    def sensitivity(self) -> np.ndarray:
        """(K, draws) relative changes of the weighted scores at nearby inputs."""
