"""The Monte Carlo error of a mean, from the autocorrelation of the chains.

The effective sample size (ESS) is computed here because a check needs it for thousands of series,
and ArviZ's took 4.6 times as long. ArviZ is also an optional extra, and does not say how well its
estimate is known. The tests hold the two to each other.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from .._linalg import Array

_CONSTANT = 1e-20  # a series with a smaller variance varies only by rounding
_ECHO_STANDARD_ERRORS = 5  # how far above 0 a late autocovariance must be to count


class Means(NamedTuple):
    """The means of some series and their precision, with an entry for each series."""

    mean: Array
    variance: Array  # of one draw
    ess: Array  # at most the number of draws
    df: Array  # how well the ESS is known, as the degrees of freedom of a variance


def estimate_means(series: Array, chains: int) -> Means:
    """Estimate the mean and the ESS of each row of `series`, which holds the chains end to end.

    This is Geyer's (1992) initial monotone sequence estimator. With c_k the autocovariance at lag
    k, the ESS is the number of draws divided by the autocorrelation time, 2 Σ_k c_k / c_0 − 1. For
    a reversible chain the pairs c_2m + c_2m+1 are positive and decreasing, so their estimates are
    forced to be so, which cuts off the noise at long lags.

    Autocovariances are taken about the mean of all chains, so chains that disagree have a low ESS.
    """
    draw_count = series.shape[1]
    mean = series.mean(axis=1)
    covariance = _autocovariances(series, mean, chains)
    variance = covariance[:, 0].astype(np.float64)
    pairs = np.minimum.accumulate(covariance[:, ::2] + covariance[:, 1::2], axis=1).clip(min=0)
    pairs[variance < _CONSTANT] = 0
    autocorrelation_time = 2 * pairs.sum(axis=1) / np.maximum(variance, _CONSTANT) - 1
    # A sum over the lags from −L to L is about as precise as a variance on N / (2L + 1) df.
    last_lag = np.maximum(2 * np.count_nonzero(pairs, axis=1) - 1, 0)
    return Means(
        mean=mean,
        variance=variance,
        ess=draw_count / np.maximum(autocorrelation_time, 1),
        df=np.maximum(draw_count / (2 * last_lag + 1), 1),
    )


def echo(series: Array) -> int | None:
    """Find a lag at which correlation returns after it has died away, which the ESS would miss."""
    covariance = _autocovariances(series[None], series.mean(keepdims=True), chains=1)[0]
    pairs = covariance[::2] + covariance[1::2]
    if (pairs > 0).all() or covariance[0] == 0:
        return None
    first_quiet_pair = int(np.argmax(pairs <= 0))
    quiet_lag = 2 * first_quiet_pair
    # This is Bartlett's standard error of a sample autocovariance, doubled for a pair of them.
    standard_error = 2 * math.sqrt(2 * np.sum(covariance[:quiet_lag] ** 2) / len(series))
    if pairs[first_quiet_pair:].max() > _ECHO_STANDARD_ERRORS * standard_error:
        return quiet_lag + int(covariance[quiet_lag:].argmax())
    return None


def _autocovariances(series: Array, mean: Array, chains: int) -> Array:
    """Compute each row's autocovariances by FFT, pooled over chains, at an even number of lags.

    Each chain is padded with zeros to twice its length, so that its end does not wrap round.
    """
    count, total = series.shape
    length = total // chains
    size = fft.next_fast_len(2 * length, real=True)
    padded = np.zeros((count, chains, size), dtype=np.float32)  # ample for a standard error
    np.subtract(series.reshape(count, chains, -1), mean[:, None, None], out=padded[..., :length])
    power = (np.abs(fft.rfft(padded)) ** 2).sum(axis=1)
    return np.asarray(fft.irfft(power, size)[:, : length - length % 2] / total)
