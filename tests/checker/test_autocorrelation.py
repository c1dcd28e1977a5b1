"""The effective sample size, against its definition and against ArviZ."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from simulated import ar1

from conjreg._checker.autocorrelation import estimate_means


def geyers_ess(chains):
    centred, length = chains - chains.mean(), chains.shape[1]
    covariance = [(centred[:, k:] * centred[:, : length - k]).sum() for k in range(length)]
    total, last = 0, np.inf
    for even, odd in zip(covariance[::2], covariance[1::2], strict=False):
        if even + odd <= 0:
            break
        last = min(last, even + odd)
        total += 2 * last
    return chains.size / max(total / covariance[0] - 1, 1)


@pytest.mark.parametrize("length", [5, 21, 301])
def test_the_ess_equals_geyers_sum(length):
    """The sums end within a few lags, after dozens, and never, since the last chains disagree."""
    rng = np.random.default_rng(0)
    series = np.array([ar1(rng, correlation, (3, length)) for correlation in (-0.5, 0, 0.9, 0.5)])
    series[-1, 0] += 5
    for values in series, series > 0.5:
        found = estimate_means(values.reshape(len(values), -1), 3).ess
        assert_allclose(found, [geyers_ess(chains) for chains in values], 1e-4)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_the_ess_agrees_with_arviz(correlation):
    """ArviZ splits the chains and ends the sum differently, which matters little in long ones."""
    az = pytest.importorskip("arviz", reason="needs the mcmc extra, and Python 3.12")
    series = ar1(np.random.default_rng(0), correlation, (4, 20_000))
    ours = estimate_means(series.reshape(1, -1), chains=4).ess
    assert_allclose(ours, az.ess(series, method="mean"), rtol=0.02)
