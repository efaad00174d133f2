"""The metrics that torchxai-tools, the library of the paper's authors, defines otherwise than `formulas` does."""

from typing import Protocol

import numpy as np
from scipy.special import entr

from docxeval.metrics.evidence import Evidence
from docxeval.metrics.formulas import chunk_scores_and_effects
from docxeval.metrics.numerics import gini, shares

NO_EFFECT = 0.01  # of `non_sens`
FLOOR = 1e-8  # added to scores, which defines an empty map's shares


class AuthorsEvidence(Evidence, Protocol):
    def restoring(self) -> np.ndarray:
        """(K, L) drops as groups are restored, highest score first, from the first step on."""

    def by_magnitude(self) -> np.ndarray:
        """(K, steps) drops as groups are removed, smallest magnitude first, from the first step on."""

    def never_falls(self) -> np.ndarray:
        """(K,) whether f never falls as groups are restored, lowest score first, from the first step on."""


def non_sens(e: AuthorsEvidence) -> np.ndarray:
    scores, effects = chunk_scores_and_effects(e)
    return ((scores < e.settings.zero_share) != (effects**2 < NO_EFFECT)).mean(-1)


def suf(e: AuthorsEvidence) -> np.ndarray:
    """The mean fall from the first step, which is negative where f rises. The start counts as a step with none."""
    drops = e.restoring()
    return (drops - drops[:, :1]).sum(-1) / (drops.shape[1] + 1)


def mon(e: AuthorsEvidence) -> np.ndarray:
    return e.never_falls().astype(float)


def eff_comp(e: AuthorsEvidence) -> np.ndarray:
    """The share of all steps at which f has changed."""
    return (e.by_magnitude() ** 2 > e.effect_threshold * e.intact[:, None] ** 2).mean(-1)


def ent_comp(e: AuthorsEvidence) -> np.ndarray:
    return entr(shares(np.where(e.scores.any(-1, keepdims=True), e.scores, FLOOR))).sum(-1)


def s_comp(e: AuthorsEvidence) -> np.ndarray:
    return (shares(e.scores) > e.settings.zero_share).mean(-1)


def spar(e: AuthorsEvidence) -> np.ndarray:
    return gini(np.abs(e.scores) + FLOOR)


FORMULAS = {formula.__name__: formula for formula in (non_sens, suf, mon, eff_comp, ent_comp, s_comp, spar)}
