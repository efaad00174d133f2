"""The 17 metrics. Each gives one value per target; equation numbers are the paper's."""

import numpy as np
from scipy.special import entr
from scipy.stats import rankdata

from docxeval.metrics.evidence import Evidence
from docxeval.metrics.numerics import defined, gini, pearson, ratio, shares, squared_error


def chunk_scores_and_effects(e: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Each chunk's absolute attribution, and the root of Eq. 11's relative squared change."""
    members, drops = e.chunks()
    return np.abs(e.scores) @ members.T, np.abs(ratio(drops, e.intact[:, None]))


# Axiomatic


def compl(e: Evidence) -> np.ndarray:
    """Eq. 10."""
    return np.abs(e.sums.sum(-1) - e.total)


def non_sens(e: Evidence) -> np.ndarray:
    """Eq. 12."""
    scores, effects = chunk_scores_and_effects(e)
    share = shares(scores)
    return defined(((share < e.settings.zero_share) != (effects**2 < e.effect_threshold)).mean(-1), share)


# Faithfulness


def aopc(e: Evidence) -> np.ndarray:
    """Eq. 17, less its value for random orders."""
    return (e.descending() - e.shuffled()).mean(-1)


def abpc(e: Evidence) -> np.ndarray:
    """Eq. 18."""
    return (e.descending() - e.ascending()).mean(-1)


def suf(e: Evidence) -> np.ndarray:
    """Keeping the top groups is removing the bottom ones."""
    return e.ascending().mean(-1)


def mon(e: Evidence) -> np.ndarray:
    """Restoring the bottom groups first is the descending curve read backwards."""
    lost = e.descending()[:, ::-1]
    steps = np.round(np.arange(101) * (lost.shape[1] - 1) / 100).astype(int)
    return (np.diff(lost[:, steps]) <= 0).all(-1).astype(float)


def mon_corr(e: Evidence) -> np.ndarray:
    """Eq. 21."""
    scores, effects = chunk_scores_and_effects(e)
    return pearson(rankdata(scores, axis=-1), rankdata(effects, axis=-1))


def faith_est(e: Evidence) -> np.ndarray:
    """Eq. 22."""
    return pearson(e.sums, e.singles())


def faith_corr(e: Evidence, percent: int) -> np.ndarray:
    """Eq. 23."""
    members, drops = e.subsets(percent)
    return pearson(e.sums @ members.T, drops)


def sens_n(e: Evidence, percent: int) -> np.ndarray:
    """Eq. 20."""
    members, drops = e.subsets(percent)
    return squared_error(e.sums @ members.T, drops, e.settings.normalize)


def infid(e: Evidence) -> np.ndarray:
    """Eq. 19."""
    return squared_error(e.projections, e.noise_drops(), e.settings.normalize)


# Complexity


def eff_comp(e: Evidence) -> np.ndarray:
    """Eq. 13."""
    return 1 - e.removable() / len(e.groups)


def ent_comp(e: Evidence) -> np.ndarray:
    """The entropy of the shares, over its largest possible value."""
    return entr(shares(e.scores)).sum(-1) / np.log(len(e.groups))


def s_comp(e: Evidence) -> np.ndarray:
    """Eq. 15."""
    share = shares(e.scores)
    return defined((share > e.settings.zero_share).mean(-1), share)


def spar(e: Evidence) -> np.ndarray:
    """Eq. 16."""
    return gini(e.scores)


# Robustness


def max_sens(e: Evidence) -> np.ndarray:
    """Eq. 24, relative to the attribution's norm."""
    return e.sensitivity().max(-1)


def avg_sens(e: Evidence) -> np.ndarray:
    """The same with the mean."""
    return e.sensitivity().mean(-1)
