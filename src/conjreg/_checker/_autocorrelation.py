"""The Monte Carlo error of a mean, from the autocorrelation of the chains."""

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
    count, total = series.shape
    length = total // chains
    mean = series.mean(axis=1)
    size = fft.next_fast_len(2 * length, real=True)
    padded = np.zeros((count, chains, size), dtype=np.float32)  # ample for a standard error
    np.subtract(
        series.reshape(count, chains, length), mean[:, None, None], out=padded[..., :length]
    )
    power = (np.abs(fft.rfft(padded)) ** 2).sum(axis=1)
    covariance = fft.irfft(power, size)[:, : length - length % 2] / total

    pairs = np.minimum.accumulate(covariance[:, ::2] + covariance[:, 1::2], axis=1).clip(min=0)
    variance = covariance[:, 0].astype(np.float64)
    pairs[variance < 1e-20] = 0  # a constant series, whose deviations are only rounding
    time = 2 * pairs.sum(axis=1) / np.maximum(variance, 1e-20) - 1
    lags = np.maximum(2 * np.count_nonzero(pairs, axis=1) - 1, 0)
    return Means(mean, variance, total / np.maximum(time, 1), np.maximum(total / (2 * lags + 1), 1))
