"""Intervals that keep their level with few documents. `draws` are (1 + B, ...): the estimate, then its replicates."""

import warnings

import numpy as np
from scipy import special

Bounds = tuple[np.ndarray, np.ndarray]


def interval(draws: np.ndarray, alpha: float) -> Bounds:
    """The percentile interval."""
    if len(draws) == 1 or not draws.size:
        return np.full(draws.shape[1:], np.nan), np.full(draws.shape[1:], np.nan)
    quantile = np.nanquantile if np.isnan(draws).any() else np.quantile
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # an undefined cell has no interval
        low, high = quantile(draws[1:], [alpha / 2, 1 - alpha / 2], axis=0)
    return low, high


def rank_interval(draws: np.ndarray, alpha: float, least: float = -np.inf, most: float = np.inf) -> Bounds:
    """For what is made of ranks: as far to both sides of the estimate as its replicates stray to either.

    Noise pulls a mean rank towards the middle, and resampling pulls it there again, away from the truth.
    """
    reach = np.abs(interval(draws - draws[0], alpha)).max(0)
    return (draws[0] - reach).clip(least, most), (draws[0] + reach).clip(least, most)


def place_interval(ranks: np.ndarray, alpha: float) -> Bounds:
    """For the (1 + B, M) ranks of one setting and metric: any place but those of methods that are clearly apart."""
    low, high = rank_interval(ranks, alpha, 1, ranks.shape[1])
    if len(ranks) == 1:
        return low, high
    ahead = (ranks[1:, :, None] < ranks[1:, None, :]).mean(0) >= 1 - alpha / 2
    return np.minimum(low, 1 + ahead.sum(0)), np.maximum(high, len(ahead) - ahead.sum(1))


def behind(ranks: np.ndarray, alpha: float) -> np.ndarray:
    """Which of (1 + B, M) mean ranks trail the leader's, allowing for the leader being the luckiest of M."""
    gaps = ranks[:, :, None] - ranks[:, None, :]
    errors = np.abs(gaps - gaps[0])
    scale = np.sqrt((errors**2).mean(0)) + 1e-12
    _, critical = interval((errors / scale).max(2), 2 * alpha)
    leader = ranks[0].argmin()
    trailing: np.ndarray = gaps[0, :, leader] > critical * scale[:, leader]
    return trailing


def mean_interval(draws: np.ndarray, residuals: np.ndarray, alpha: float) -> Bounds:
    """The percentile interval, lengthened on the side of a long tail by Hall's (1992) cubic transformation of t.

    `residuals` are (D, ...): what each document adds to the mean's error, so they sum to zero.
    """
    low, high = interval(draws, alpha)
    if (count := len(residuals)) < 3:
        return low, high
    with np.errstate(invalid="ignore", divide="ignore"):  # without spread or skew there is nothing to lengthen
        deviation = np.sqrt((residuals**2).sum(0) / (count - 1))
        skew = ((residuals / deviation) ** 3).sum(0) * count / ((count - 1) * (count - 2))
        skew = np.where(np.abs(skew) > 1e-6, skew, np.nan)
        # Few documents understate a tail. Halving the degrees of freedom makes up for that in simulation.
        t = special.stdtrit((count - 1) / 2, 1 - alpha / 2) / np.sqrt(count)
        end = draws[0] - 3 * deviation / skew * (np.cbrt(1 - np.abs(skew) * t - skew**2 / (6 * count)) - 1)
    return np.where(end < low, end, low), np.where(end > high, end, high)
