"""Each family's tilted moments, against quadrature."""

import numpy as np
import pytest
from latent_oracle import NOISE
from numpy.testing import assert_allclose
from scipy import special, stats

from conjreg._inference.gauss import gauss_rule
from conjreg._inference.latent import FAMILIES


@pytest.mark.parametrize("family", NOISE)
@pytest.mark.parametrize(("c", "noise"), [(0.01, 0.9), (0.05, 0.85), (0.4, 0.5), (1, 0.005)])
def test_tilted_moments(family, c, noise, monkeypatch):
    monkeypatch.setattr("conjreg._inference.latent.logit._WORTH_QUADRATURE", 0)
    c = c * np.linspace(0.5, 1.5, 7)
    m, y = np.array([-12.0, -3, -0.2, 0, 0.5, 4, 9]), np.array([1, 1, 0, 1, 1, 0, 0])
    log_mass, g, h = FAMILIES[family](y).tilted(m, c, noise)

    x = np.linspace(-25, 25, 20001)[:, None]
    f = m + np.sqrt(c) * x
    log_terms = NOISE[family].logcdf((2 * y - 1) * f / np.sqrt(noise)) + stats.norm.logpdf(x)
    weight = special.softmax(log_terms, axis=0)
    mean = (weight * f).sum(axis=0)
    assert_allclose(
        log_mass, special.logsumexp(log_terms, axis=0) + np.log(x[1] - x[0]), 1e-6, 1e-5
    )
    assert_allclose(m + c * g, mean, rtol=0, atol=1e-5)
    assert_allclose(c * (1 - c * h), (weight * (f - mean) ** 2).sum(axis=0), rtol=1e-4)


def test_a_gauss_rule_has_the_moments_of_its_grid():
    x = np.linspace(0, 3, 200)
    weight = special.softmax(-x)
    points, weights = gauss_rule(x, weight, 4)
    assert_allclose(weights @ np.vander(points, 8), weight @ np.vander(x, 8))
