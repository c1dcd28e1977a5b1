"""The shared numerical methods, against SciPy's slower ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import interpolate, special, stats
from scipy.optimize.elementwise import find_root

from conjreg._distributions import CubicTable, invert_cdf, log_mixture


def test_the_cubic_table_is_a_hermite_spline():
    rng = np.random.default_rng(0)
    values, slopes = rng.normal(size=(2, 12))
    positions = np.append(rng.uniform(0, 11, 200), np.arange(12))
    spline = interpolate.CubicHermiteSpline(np.arange(12), values, slopes)
    value, slope = CubicTable(values, slopes)(positions.copy())
    assert_allclose(value, spline(positions), atol=1e-13)
    assert_allclose(slope, spline(positions, nu=1), atol=1e-13)


@pytest.mark.parametrize("guess", [-40.0, 0.0, 1e6])
def test_the_quantile_search_agrees_with_find_root(guess):
    """Between two distant modes the density vanishes, and Newton's method needs its safeguard."""
    q = np.array([1e-9, 0.025, 0.29, 0.31, 0.5, 0.975])

    def cdf(x):
        return 0.3 * stats.norm.cdf(x, -10) + 0.7 * stats.norm.cdf(x, 10, 0.1)

    def cdf_and_pdf(x, _):
        return cdf(x), 0.3 * stats.norm.pdf(x, -10) + 0.7 * stats.norm.pdf(x, 10, 0.1)

    edge = np.full(len(q), 100.0)
    found = invert_cdf(cdf_and_pdf, q, np.full(len(q), guess), low=-edge, high=edge)
    expected = find_root(lambda x, q: cdf(x) - q, (-edge, edge), args=(q,)).x
    assert_allclose(found, expected, rtol=1e-10)


def test_the_log_mixture_survives_underflow_and_zero_weights():
    logs = np.array([[-2000, 0, -np.inf], [-2001, 1, -np.inf], [0, 2, -np.inf]])
    weight = np.array([0.25, 0.75, 0])
    expected = special.logsumexp(logs[:2], axis=0, b=weight[:2, None])
    assert_allclose(log_mixture(logs, weight), expected)
