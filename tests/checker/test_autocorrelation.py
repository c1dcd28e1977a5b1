"""The effective sample size, against its definition and against ArviZ."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from simulated import ar1

from conjreg._checker.autocorrelation import estimate_means


@pytest.mark.parametrize("correlation", [-0.5, 0, 0.5, 0.95])
def test_the_ess_equals_geyers_sum(correlation):
    series = ar1(np.random.default_rng(0), correlation, (3, 301))
    centred = series - series.mean()
    covariance = [(centred[:, k:] * centred[:, : 301 - k]).sum() / 903 for k in range(300)]
    total, last = 0, np.inf
    for pair in np.add(covariance[::2], covariance[1::2]):
        if pair <= 0:
            break
        last = min(last, pair)
        total += 2 * last
    expected = 903 / max(total / covariance[0] - 1, 1)
    assert_allclose(estimate_means(series.reshape(1, -1), 3).ess, expected, 1e-4)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_the_ess_agrees_with_arviz(correlation):
    """ArviZ splits the chains and ends the sum differently, which matters little in long ones."""
    az = pytest.importorskip("arviz", reason="needs the mcmc extra, and Python 3.12")
    series = ar1(np.random.default_rng(0), correlation, (4, 20_000))
    ours = estimate_means(series.reshape(1, -1), chains=4).ess
    assert_allclose(ours, az.ess(series, method="mean"), rtol=0.02)
