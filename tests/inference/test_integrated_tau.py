"""Integration over τ against brute force, and maximisation against a fine grid."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import SHAPES, BruteForce, design, shrinkage, simulate, uniform_share
from scipy import stats

import conjreg as cr

WHOLE_LINE = np.linspace(-40, 36, 153)

CASES = {
    **{name: (shape, {}) for name, shape in SHAPES.items()},
    "one column": ((25, 1), {}),
    "many rows": ((1500, 40), {"edges": np.linspace(-7, 2, 37)}),
    "no signal": ((14, 40), {"null": True}),
    "few rows": ((4, 9), {}),
    "kept, weighted": ((15, 34), {"keep": (0, 5), "weighted": True}),
    "raw, noise prior": ((12, 34), {"standardize": False, "noise_df": 2, "noise_variance": 7}),
    "no intercept": ((12, 34), {"intercept": False}),
    "half-Cauchy": ((12, 34), {"tau": stats.halfcauchy(scale=0.1)}),
    "inverse gamma": ((40, 6), {"tau": stats.invgamma(0.001, scale=0.001)}),
    "singular at 0": ((12, 34), {"tau": stats.gamma(0.5), "edges": np.linspace(-60, 5, 131)}),
    "bounded": ((12, 34), {"tau": stats.uniform(0.5, 1.5), "edges": np.log([0.5, 0.8, 1.3, 2])}),
    "many decades": (
        (4, 9),
        {"tau": stats.loguniform(1e-6, 1e6), "edges": np.log(10) * np.linspace(-6, 6, 61)},
    ),
    "kinked": ((40, 6), {"tau": stats.triang(0.5, 0, 2), "edges": np.log(2.0) * np.arange(-40, 2)}),
    "narrow": (
        (40, 6),
        {"tau": stats.lognorm(0.001, scale=np.e**5), "edges": np.linspace(4.99, 5.01, 21)},
    ),
}


@cache
def case(name):
    shape, options = CASES[name][0], dict(CASES[name][1])
    X, y = simulate(*shape)
    if options.pop("null", False):
        y = np.random.default_rng(3).normal(size=len(y))
    weights = np.linspace(0.2, 5, len(y)) if options.pop("weighted", False) else None
    intercept, edges = options.pop("intercept", True), options.pop("edges", WHOLE_LINE)
    prior = cr.Shrinkage(**options)
    c, v = shrinkage(X, prior.keep, prior.standardize, intercept, weights)
    new = np.vstack([simulate(2, shape[1], seed=9)[0], X[:1]])
    L = np.vstack([np.eye(len(c)), design(new, intercept), design(new, intercept)])
    new_noise = np.zeros(len(L))
    new_noise[-3:] = 1 if weights is None else np.mean(1 / weights)
    a, b = prior.noise_df, prior.noise_df * (prior.noise_variance or 0)
    tau_prior = prior.tau or uniform_share(v)
    exact = BruteForce(design(X, intercept), y, c, tau_prior, edges, a, b, weights, L, new_noise)
    return (X, y, prior, intercept, weights), new, exact, tau_prior


@pytest.mark.parametrize("name", CASES)
def test_coefficients_and_predictions(route, name):
    arguments, new, exact, _ = case(name)
    post = cr.fit(*arguments)
    distributions = post.coef, post.predict(new, noise=False), post.predict(new)

    def joined(method, *argument):
        return np.concatenate([getattr(d, method)(*argument) for d in distributions])

    def at(method, x):
        pieces = zip(distributions, np.split(x, [-6, -3]), strict=True)
        return np.concatenate([getattr(d, method)(piece) for d, piece in pieces])

    assert_allclose(post.log_evidence, exact.log_evidence, atol=1e-6, rtol=0)
    assert_allclose(joined("mean"), exact.mean(), rtol=1e-6)
    assert_allclose(joined("std"), exact.std(), rtol=1e-6)
    for q in (1e-6, 0.025, 0.4, 0.975):
        x = joined("ppf", q)
        assert_allclose(exact.cdf(x), q, rtol=1e-6)
        assert_allclose(at("cdf", x), q, rtol=1e-6)
        assert_allclose(at("logpdf", x), exact.logpdf(x), atol=1e-6, rtol=0)
    assert_allclose(post.summary()["prob_positive"], 1 - exact.cdf(0)[:-6], atol=1e-7, rtol=0)


@pytest.mark.parametrize("name", CASES)
def test_noise_and_tau(route, name):
    arguments, _, exact, tau_prior = case(name)
    post = cr.fit(*arguments)
    for q in (0.025, 0.5, 0.975):
        phi = exact.phi_ppf(q)
        assert_allclose([post.phi.ppf(q), post.sigma.ppf(1 - q) ** -2], phi, rtol=1e-6)
        assert_allclose([post.phi.cdf(phi), 1 - post.sigma.cdf(phi**-0.5)], q, rtol=1e-6)
        density = exact.weight @ exact.phi().pdf(phi)
        assert_allclose(post.phi.pdf(phi), density, rtol=1e-6)
        assert_allclose(post.sigma.pdf(phi**-0.5), 2 * phi**1.5 * density, rtol=1e-6)
    variance = exact.weight @ exact.squares / (exact.df - 2)
    assert_allclose(post.sigma.var() + post.sigma.mean() ** 2, variance, rtol=1e-6)

    cdf = exact.tau_cdf_at_edges()
    central = (cdf > 1e-3) & (cdf < 1 - 1e-3)
    assert central.any()
    assert_allclose(post.tau.cdf(exact.edges), cdf, atol=1e-7, rtol=0)
    assert_allclose(post.tau.ppf(cdf[central]), exact.edges[central], rtol=1e-6)
    likely = exact.weight > 1e-8
    tau, log_evidences = exact.tau[likely], exact.log_evidences[likely]
    assert_allclose(post.log_evidence_at(tau), log_evidences, rtol=1e-9)
    density = log_evidences + tau_prior.logpdf(tau) - exact.log_evidence
    assert_allclose(post.tau.logpdf(tau), density, atol=1e-6, rtol=0)


@pytest.mark.parametrize("name", ["tall", "raw, noise prior", "bounded", "singular at 0"])
def test_moments_that_exist(route, name):
    arguments, _, exact, _ = case(name)
    post = cr.fit(*arguments)
    for distribution, first, second in (
        (post.tau, exact.tau, exact.tau**2),
        (post.phi, exact.phi().mean(), exact.phi().moment(2)),
    ):
        mean = exact.weight @ first
        assert_allclose(distribution.mean(), mean, rtol=1e-6)
        assert_allclose(distribution.var(), exact.weight @ second - mean**2, rtol=1e-6)


def test_moments_that_do_not_exist_are_infinite(route):
    X, y = simulate(12, 34)
    post = cr.fit(X, y)
    assert post.tau.mean() == post.tau.std() == post.phi.mean() == post.phi.std() == np.inf
    assert np.isfinite([post.sigma.mean(), post.sigma.std(), *post.coef.std()]).all()

    one_column = cr.fit(*simulate(25, 1))  # τ's density falls as τ^(−5/2)
    assert np.isfinite(one_column.tau.mean())
    assert one_column.tau.std() == np.inf


def test_a_coefficient_left_at_its_prior_inherits_the_tail_of_tau():
    X, y = simulate(20, 1)
    post = cr.fit(np.column_stack([X, 2 * X]), y, cr.Shrinkage(keep=0))
    assert post.coef.std()[2] == np.inf
    assert np.isfinite(post.coef.interval()).all()
    assert np.isfinite(post.predict([[1.0, 2.0]]).std()).all()
    assert any("left at the prior: 'x1'" in note for note in post.notes)


def two_peaks(strength):
    """One huge column and many small ones each ask for their own τ."""
    rng = np.random.default_rng(4)
    X = rng.normal(size=(60, 9))
    y = X[:, 0] + strength * X[:, 1:].sum(axis=1) + rng.normal(size=60)
    X[:, 0] *= 1e4
    return X, y


def test_a_posterior_with_two_peaks(route):
    X, y = two_peaks(0.62)
    c, v = shrinkage(X, standardize=False)
    exact = BruteForce(design(X), y, c, uniform_share(v), np.linspace(-50, 20, 141))
    post = cr.fit(X, y, cr.Shrinkage(standardize=False))
    assert 0.01 < post.tau.cdf(1e-4) < 0.99
    assert_allclose(post.log_evidence, exact.log_evidence, atol=1e-6, rtol=0)
    assert_allclose(post.coef.std(), exact.std(), rtol=1e-6)
    for q in (0.025, 0.5, 0.975):
        assert_allclose(exact.cdf(post.coef.ppf(q)), q, rtol=1e-6)


def test_signal_hidden_from_the_kernel_is_found(route):
    X, noise = simulate(30, 40, noise=0.1)
    y = 100 * X[:, 1] + noise
    X[:, 1] *= 1e-9
    X[:, 2:] *= 1e-15
    c, v = shrinkage(X, standardize=False)
    exact = BruteForce(design(X), y, c, uniform_share(v), np.linspace(-30, 90, 241), 2, 0.02)
    post = cr.fit(X, y, cr.Shrinkage(standardize=False, noise_df=2, noise_variance=0.01))
    assert post.tau.median() > 1e18
    assert_allclose(post.log_evidence, exact.log_evidence, atol=1e-6, rtol=0)


@pytest.mark.parametrize("strength", [0.1, 0.7])
def test_mml_finds_the_higher_peak(route, strength):
    post = cr.fit(*two_peaks(strength), cr.Shrinkage("mml", standardize=False))
    grid = np.geomspace(1e-14, 1e4, 4001)
    heights = post.log_evidence_at(grid)
    assert post.log_evidence >= heights.max()
    assert_allclose(post.tau.mean(), grid[heights.argmax()], rtol=0.01)
    assert post.tau.std() == 0


def test_mml_at_zero_returns_the_limit_and_warns(route):
    X, y = simulate(30, 4)
    y -= design(X) @ np.linalg.lstsq(design(X), y)[0]
    with pytest.warns(UserWarning, match="highest at tau = 0.*default prior"):
        post = cr.fit(X, y, cr.Shrinkage("mml"))
    assert post.tau.mean() == 0
    assert not post.coef.mean()[1:].any()
    assert "tau = 0" in post.notes[0]
    assert "is highest at tau = 0" in cr.fit(X, y).notes[0]


def test_mml_at_infinity_returns_the_limit_and_warns(route):
    X, _ = simulate(12, 34)
    y = X.sum(axis=1)
    with pytest.warns(UserWarning, match="highest at tau = infinity.*default prior"):
        post = cr.fit(X, y, cr.Shrinkage("mml"))
    nearly = cr.fit(X, y, cr.Shrinkage(1e12))
    assert post.tau.mean() == post.phi.mean() == np.inf
    assert post.sigma.interval() == (0, 0)
    assert_allclose(post.summary(), nearly.summary(), rtol=1e-9)
    assert_allclose(post.log_evidence, nearly.log_evidence, rtol=1e-9)
    assert_allclose(design(X) @ post.sample(2, rng=0)["beta"][0], y, rtol=1e-9)
    assert "is highest as tau goes to infinity" in " ".join(cr.fit(X, y).notes)


def test_new_style_scipy_distributions_are_priors_too():
    X, y = simulate(12, 34)
    new, frozen = (
        cr.fit(X, y, cr.Shrinkage(prior))
        for prior in (stats.Uniform(a=1, b=3), stats.uniform(1, 2))
    )
    assert_allclose(new.summary(), frozen.summary(), rtol=1e-9)
    assert new.tau.ppf([0, 1]).tolist() == [1, 3]


def test_a_prior_beyond_the_range_of_floats_is_refused():
    with pytest.raises(ValueError, match=r"too large to compute with.*lighter tails"):
        cr.fit(*simulate(12, 34), cr.Shrinkage(stats.invgamma(0.001, scale=0.001)))
