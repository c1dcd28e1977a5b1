import math

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from priors import PRIORS

import conjreg as cr

SHAPES = pytest.mark.parametrize("shape", [(20, 5), (9, 16)])
SIGMA = 2.5


def literal(H, C, m, beta, w, L):
    """Squared bias, variance, risk and Bayes risk of Lb̄, where b̄ = Ay + B⁻¹Cm."""
    inverse = np.linalg.inv(C + H.T * w @ H)
    bias = np.sum((L @ inverse @ C @ (m - beta)) ** 2)
    variance = SIGMA**2 * np.sum((L @ inverse @ H.T * np.sqrt(w)) ** 2)
    return [bias, variance, bias + variance, SIGMA**2 * np.trace(L @ inverse @ L.T)]


@SHAPES
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["shrinkage", "full"])
def test_it_equals_the_matrix_formulas(shape, intercept, kind, route):
    X, _ = oracle.simulate(*shape)
    H, w, new = oracle.design(X, intercept), np.linspace(0.5, 3, shape[0]), X[:3] + 1
    beta, taus = np.cos(np.arange(H.shape[1])), [0.01, 1, 50]
    prior = cr.Shrinkage(keep=1) if kind == "shrinkage" else PRIORS["full"](len(beta))
    C = getattr(prior, "precision", np.diag(oracle.shrinkage(X, [1], True, intercept, w)[0]))
    result = cr.risk(X, beta, SIGMA, prior, intercept, w, tau=taus)
    elsewhere = cr.risk(X, beta, SIGMA, prior, intercept, w, tau=taus, X_new=new)
    for table, L in [
        (result.coefficients, np.eye(len(beta))),
        (result.predictions, H * np.sqrt(w / w.sum())[:, None]),
        (elsewhere.predictions, oracle.design(new, intercept) / 3**0.5),
    ]:
        expected = [literal(H, C / tau, getattr(prior, "mean", 0), beta, w, L) for tau in taus]
        assert_allclose(table, expected, rtol=1e-7)


def test_least_squares():
    X, _ = oracle.simulate(20, 5)
    H = oracle.design(X)
    variances = SIGMA**2 * np.array([np.trace(np.linalg.inv(H.T @ H)), 6 / 20])
    expected = np.column_stack([[0, 0], variances, variances])
    for prior in None, cr.Factors(2), cr.Reference():
        assert_allclose(cr.risk(X, np.ones(5), SIGMA, prior).least_squares, expected, atol=1e-12)
    result = cr.risk(X, {"x1": 2}, SIGMA, tau=[0, np.inf])
    assert_allclose(result.coefficients.iloc[1, :3], expected[0], atol=1e-12)
    assert_allclose(result.predictions.iloc[0, 0], np.var(2 * X[:, 1]))
    wide = cr.risk(oracle.simulate(9, 16)[0], np.ones(16), SIGMA, tau=np.inf)
    assert_allclose(wide.predictions, [[0, SIGMA**2, SIGMA**2, SIGMA**2]], atol=1e-12)
    assert "shortest least squares" in repr(wide)


@SHAPES
@pytest.mark.parametrize(
    "prior",
    [cr.Shrinkage(0.2, 0), cr.Factors(3, 0.2), cr.Factors(3, math.inf)],
    ids=["shrinkage", "factors", "flat"],
)
def test_it_agrees_with_simulation(shape, prior):
    X, _ = oracle.simulate(*shape)
    rng, H, beta = np.random.default_rng(0), oracle.design(X), np.cos(np.arange(shape[1] + 1))
    errors = (
        cr.fit_many(X, (H @ beta + SIGMA * rng.normal(size=(20_000, len(X)))).T, prior).coef_mean
        - beta
    )
    result = cr.risk(X, beta, SIGMA, prior)
    for table, losses in (
        (result.coefficients, (errors**2).sum(1)),
        (result.predictions, ((errors @ H.T) ** 2).mean(1)),
    ):
        assert abs(losses.mean() - table["risk"][prior.tau]) < 4 * losses.std() / 20_000**0.5


@SHAPES
def test_the_bayes_risk_is_the_average_over_the_prior(shape):
    X, _ = oracle.simulate(*shape)
    rng, prior = np.random.default_rng(0), cr.Shrinkage(0.2)
    beta = SIGMA * 0.2**0.5 * rng.normal(size=(20_000, shape[1])) / X.std(axis=0, ddof=1)
    means = cr.fit_many(
        X, (beta @ X.T + SIGMA * rng.normal(size=(20_000, len(X)))).T, prior
    ).coef_mean
    losses = ((means - np.pad(beta, [(0, 0), (1, 0)])) ** 2).sum(axis=1)
    exact = cr.risk(X, beta[0], SIGMA, prior).coefficients["bayes_risk"][0.2]
    assert abs(losses.mean() - exact) < 4 * losses.std() / 20_000**0.5


@SHAPES
def test_a_posterior_stands_for_its_design_and_its_ratios(shape):
    X, y = oracle.simulate(*shape)
    post, beta = cr.fit(X, y, cr.Shrinkage(groups="each")), np.ones(shape[1] + 1)
    fixed = cr.NormalGamma(oracle.shrinkage(X)[0] / np.append(1, post.group_tau["ratio"]))
    result = cr.risk(post, beta, SIGMA)
    assert post.tau.median() in result.tau
    assert_allclose(
        result.predictions, cr.risk(X, beta, SIGMA, fixed, tau=result.tau).predictions, rtol=1e-7
    )


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("sigma must be", {"sigma": -1}),
        ("beta has shape", {"beta": [1, 2]}),
        ("no such column", {"beta": {"z": 1}}),
        ("tau must be", {"tau": [-1]}),
        ("give the posterior", {"prior": cr.Shrinkage(groups="each")}),
    ],
)
def test_bad_arguments_are_refused(message, arguments):
    with pytest.raises(ValueError, match=message):
        cr.risk(oracle.simulate(9, 4)[0], **{"beta": np.ones(4), "sigma": 1} | arguments)
