"""The Monte Carlo error of a mean, from the autocorrelation of the chains.

The effective sample size (ESS) is computed here because a check needs it for thousands of series,
and ArviZ's took 4.6 times as long. ArviZ is also an optional extra, and does not say how well its
estimate is known. The tests hold the two to each other.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from .._linalg import Array, Mask

_CONSTANT = 1e-20  # a series with a smaller variance varies only by rounding
_ECHO_STANDARD_ERRORS = 5  # how far above 0 a late autocovariance must be to count
_FIRST_LAGS = 16  # with independent draws, Geyer's sum goes further for under one series in 100
_MOST_SUMMED_LAGS = 128  # beyond this, an FFT of all lags is quicker than a sum for each


class Means(NamedTuple):
    """The means of some series and their precision, with an entry for each series."""

    mean: Array
    variance: Array  # of one draw
    ess: Array  # at most the number of draws
    df: Array  # how well the ESS is known, as the degrees of freedom of a variance

    def standardised(self, mean: float, sd: float) -> "Means":
        """The same for (series − mean) / sd."""
        return Means((self.mean - mean) / sd, self.variance / sd**2, self.ess, self.df)


def estimate_means(series: Array | Mask, chains: int) -> Means:
    """Estimate the mean and the ESS of each row of `series`, which holds the chains end to end.

    This is Geyer's (1992) initial monotone sequence estimator. With c_k the autocovariance at lag
    k, the ESS is the number of draws divided by the autocorrelation time, 2 Σ_k c_k / c_0 − 1. For
    a reversible chain the pairs c_2m + c_2m+1 are positive and decreasing, so their estimates are
    forced to be so, which cuts off the noise at long lags.

    Autocovariances are taken about the mean of all chains, so chains that disagree have a low ESS.
    """
    draw_count = series.shape[1]
    mean = series.mean(axis=1)
    variance, pair_sum, pair_count = _initial_sequence(series, mean, chains, _FIRST_LAGS)
    autocorrelation_time = 2 * pair_sum / np.maximum(variance, _CONSTANT) - 1
    # A sum over the lags from −L to L is about as precise as a variance on N / (2L + 1) df.
    last_lag = np.maximum(2 * pair_count - 1, 0)
    return Means(
        mean=mean,
        variance=variance,
        ess=draw_count / np.maximum(autocorrelation_time, 1),
        df=np.maximum(draw_count / (2 * last_lag + 1), 1),
    )


def _initial_sequence(series: Array | Mask, mean: Array, chains: int, lags: int) -> Array:
    """Find three rows: each series' c_0, the sum of its positive pairs, and their number.

    Most sequences end within a few `lags`, so more are computed only for those that do not.
    """
    length = series.shape[1] // chains
    covariance = _autocovariances(series, mean, chains, min(lags, length))
    variance = covariance[:, 0]
    pairs = np.minimum.accumulate(covariance[:, ::2] + covariance[:, 1::2], axis=1)
    counts = (pairs > 0) & (variance >= _CONSTANT)[:, None]
    found = np.array([variance, pairs.sum(axis=1, where=counts), counts.sum(axis=1)])
    goes_on = counts[:, -1]
    if lags < length and goes_on.any():
        more = _MOST_SUMMED_LAGS if lags < _MOST_SUMMED_LAGS else length
        found[:, goes_on] = _initial_sequence(series[goes_on], mean[goes_on], chains, more)
    return found


def echo(series: Array) -> int | None:
    """Find a lag at which correlation returns after it has died away, which the ESS would miss."""
    mean = series.mean(keepdims=True)
    covariance = _autocovariances(series[None], mean, chains=1, lags=len(series))[0]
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


def _autocovariances(series: Array | Mask, mean: Array, chains: int, lags: int) -> Array:
    """Compute each row's first autocovariances, pooled over chains. An odd last lag is left out.

    Each chain is followed by at least `lags` zeros, so that its end meets no other draw.
    """
    count, total = series.shape
    length = total // chains
    size = fft.next_fast_len(length + lags, real=True)
    padded = np.zeros((count, chains, size), dtype=np.float32)  # ample for a standard error
    np.subtract(series.reshape(count, chains, -1), mean[:, None, None], out=padded[..., :length])
    if lags <= _MOST_SUMMED_LAGS:
        shifted = sliding_window_view(padded.reshape(count, -1), chains * size - lags, axis=1)
        sums = np.vecdot(shifted[:, :lags], shifted[:, :1])
    else:
        sums = fft.irfft((np.abs(fft.rfft(padded)) ** 2).sum(axis=1), size)
    return np.asarray(sums[:, : lags - lags % 2].astype(np.float64) / total)
