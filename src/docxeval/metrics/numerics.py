"""Row-wise arithmetic that gives NaN, without a warning, where the result is undefined."""

import numpy as np


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator != 0, denominator, np.nan)


def shares(values: np.ndarray) -> np.ndarray:
    """Each magnitude over the row's total."""
    return ratio(np.abs(values), np.abs(values).sum(-1, keepdims=True))


def gini(values: np.ndarray) -> np.ndarray:
    """Of each row's magnitudes."""
    count = values.shape[-1]
    return np.sort(shares(values)) @ (2 * np.arange(1, count + 1) - count - 1) / count


def defined(result: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Carry a NaN through a comparison, which would hide it."""
    return np.where(np.isnan(source).any(-1), np.nan, result)


def pearson(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    def unit(values: np.ndarray) -> np.ndarray:
        # Scaled before squaring, since a confident model's effects can be 1e-200. Rounding alone is not variation.
        span = np.ptp(values, axis=-1, keepdims=True)
        span = np.where(span > 1e-12 * np.abs(values).max(-1, keepdims=True), span, 0)
        centred = ratio(values - values.mean(-1, keepdims=True), span)
        return centred / np.linalg.norm(centred, axis=-1, keepdims=True)

    return np.clip((unit(first) * unit(second)).sum(-1), -1, 1)


def squared_error(forecast: np.ndarray, drops: np.ndarray, fit_scale: bool) -> np.ndarray:
    """The mean squared error, if asked after Captum's least-squares scaling of the forecast."""
    if fit_scale:
        power = (forecast**2).sum(-1, keepdims=True)
        forecast = forecast * (forecast * drops).sum(-1, keepdims=True) / np.where(power > 0, power, 1)
    return ((forecast - drops) ** 2).mean(-1)
