"""The model's own file, against the densities that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from conjreg._inference.conjugate import Evidence, KnownNoise, ShrunkCoefficients, UnknownNoise
from conjreg._linalg.spectrum import Spectrum
from conjreg._linalg.z import ExplicitZ

TAU = np.array([0.0, 0.03, 1.0, 40.0])

pytestmark = pytest.mark.parametrize("shape", [(9, 4), (6, 15)])


def problem(shape, responses=()):
    rng = np.random.default_rng(0)
    Z, y = rng.normal(size=shape), rng.normal(size=(*responses, shape[0]))
    U, d, Vt = np.linalg.svd(Z, full_matrices=False)
    spectrum = Spectrum(d**2, ExplicitZ(Vt), left=U)
    return Z, y, spectrum, spectrum.scores(y, np.zeros(responses))


def test_with_known_noise_the_evidence_is_a_normal_density(shape):
    Z, y, spectrum, scores = problem(shape)
    evidence = Evidence(spectrum, scores, KnownNoise(0.7, len(y)))
    covariances = [0.7 * (np.eye(len(y)) + tau * Z @ Z.T) for tau in TAU]
    expected = [stats.multivariate_normal(cov=each).logpdf(y) for each in covariances]
    assert_allclose(evidence.log_at(TAU), expected, rtol=1e-12)


def test_with_unknown_noise_the_evidence_is_a_t_density(shape):
    Z, y, spectrum, scores = problem(shape)
    a, b = 3.0, 5.0
    evidence = Evidence(spectrum, scores, UnknownNoise(a, b, len(y)))
    shapes = [b / a * (np.eye(len(y)) + tau * Z @ Z.T) for tau in TAU]
    expected = [stats.multivariate_t(shape=each, df=a).logpdf(y) for each in shapes]
    assert_allclose(evidence.log_at(TAU), expected, rtol=1e-12)


@pytest.mark.parametrize("noise", [KnownNoise(0.7, 6), UnknownNoise(3.0, 5.0, 6)])
def test_the_slopes_are_the_derivatives_in_log_tau(shape, noise):
    _, _, spectrum, scores = problem(shape)
    evidence, tau, step = Evidence(spectrum, scores, noise), TAU[1:], 1e-5
    rise = evidence.log_at(tau * np.exp(step)) - evidence.log_at(tau * np.exp(-step))
    assert_allclose(evidence.slopes(tau), rise / (2 * step), atol=1e-8)


def test_many_responses_have_the_evidence_of_each(shape):
    _, Y, spectrum, scores = problem(shape, responses=(3,))
    noise = UnknownNoise(0.0, 0.0, Y.shape[1])
    together, _ = Evidence(spectrum, scores, noise).evaluate(TAU)
    for j, y in enumerate(Y):
        alone = Evidence(spectrum, spectrum.scores(y, 0.0), noise)
        assert_allclose(together[:, j], alone.log_at(TAU), rtol=1e-12)


def test_the_mean_given_tau_is_the_ridge_estimate(shape):
    Z, y, spectrum, scores = problem(shape)
    nodes = Evidence(spectrum, scores, KnownNoise(1.0, len(y))).nodes(np.array([0.3]), np.ones(1))
    ridge = np.linalg.solve(np.eye(Z.shape[1]) / 0.3 + Z.T @ Z, Z.T @ y)
    assert_allclose(ShrunkCoefficients(spectrum, scores).mean(nodes), ridge, atol=1e-13)
