"""The Monte Carlo error of a mean, from the autocorrelation of the chains."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from .._linalg import Array


class Means(NamedTuple):
    """An entry for each series."""

    mean: Array
    variance: Array  # of one draw
    ess: Array  # at most the number of draws
    df: Array  # how well the ESS is known, as the degrees of freedom of a variance


def estimate_means(series: Array, chains: int) -> Means:
    """Geyer's (1992) initial monotone sequence estimator, for each row of chain after chain.

    Autocovariances are taken about the mean of all chains, so chains that disagree have a low ESS.
    """
    total, mean = series.shape[1], series.mean(axis=1)
    covariance = _autocovariances(series, mean, chains)
    pairs = np.minimum.accumulate(covariance[:, ::2] + covariance[:, 1::2], axis=1).clip(min=0)
    variance = covariance[:, 0].astype(np.float64)
    pairs[variance < 1e-20] = 0  # a constant series, whose deviations are only rounding
    time = 2 * pairs.sum(axis=1) / np.maximum(variance, 1e-20) - 1
    lags = np.maximum(2 * np.count_nonzero(pairs, axis=1) - 1, 0)
    return Means(mean, variance, total / np.maximum(time, 1), np.maximum(total / (2 * lags + 1), 1))


def echo(series: Array) -> int | None:
    """A lag at which correlation returns after it has died away, which the ESS would miss."""
    covariance = _autocovariances(series[None], series.mean(keepdims=True), 1)[0]
    pairs = covariance[::2] + covariance[1::2]
    if (pairs > 0).all() or not covariance[0]:
        return None
    end = 2 * int(np.argmax(pairs <= 0))
    # Bartlett's standard error of a sample autocovariance, doubled for a pair of them.
    error = 2 * math.sqrt(2 * np.sum(covariance[:end] ** 2) / len(series))
    return end + int(covariance[end:].argmax()) if pairs[end // 2 :].max() > 5 * error else None


def _autocovariances(series: Array, mean: Array, chains: int) -> Array:
    """For each row, at an even number of lags."""
    count, total = series.shape
    length = total // chains
    size = fft.next_fast_len(2 * length, real=True)
    padded = np.zeros((count, chains, size), dtype=np.float32)  # ample for a standard error
    np.subtract(series.reshape(count, chains, -1), mean[:, None, None], out=padded[..., :length])
    power = (np.abs(fft.rfft(padded)) ** 2).sum(axis=1)
    return np.asarray(fft.irfft(power, size)[:, : length - length % 2] / total)
