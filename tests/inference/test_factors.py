import math

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import conjreg as cr

pytestmark = pytest.mark.filterwarnings("ignore:The evidence is highest")

SHAPES = pytest.mark.parametrize("shape", [(40, 8), (14, 30)])


def components(X):
    """With column 0 kept: the flat design, and β = directions @ θ for the standardised PCs."""
    flat, sd = oracle.design(X[:, :1]), X[:, 1:].std(axis=0, ddof=1)
    explained = np.linalg.lstsq(flat, X[:, 1:] / sd)[0]
    _, d, Vt = np.linalg.svd(X[:, 1:] / sd - flat @ explained)
    Vt *= np.sign(Vt[np.arange(len(Vt)), np.abs(Vt).argmax(axis=1)])[:, None]
    return np.vstack([-explained @ Vt.T, Vt.T / sd[:, None]]), Vt.T, d[d > 1e-9]


def literal(X, y, scales, unseen, new):
    """A full basis of factors, with `scales` for the first; then β, and the new rows."""
    directions, _, d = components(X)
    scales = np.append(scales, np.zeros(len(d) - len(scales)))
    scales = np.append(scales, np.full(X.shape[1] - 1 - len(d), unseen / len(d)))
    basis = np.column_stack([np.eye(len(directions), 2), directions[:, scales > 0]])
    C = np.append([0, 0], 1 / scales[scales > 0])
    L = np.vstack([basis, oracle.design(new) @ basis, np.eye(len(C))[2:]])
    return oracle.conjugate(oracle.design(X) @ basis, y, C, L=L)


@SHAPES
@pytest.mark.parametrize(
    "prior",
    [
        cr.Factors(3, 0.2, 0),
        cr.Factors(None, 0.2, 0),
        cr.Factors(3, math.inf, 0),
        cr.Factors(4, 0.2, 0, per_factor=True),
        cr.Factors(4, "mml", 0, per_factor=True),
    ],
    ids=["three", "all", "flat", "each", "each by evidence"],
)
def test_it_is_the_literal_regression_on_components(shape, prior, route):
    X, y = oracle.simulate(shape[0] + 3, shape[1])
    X, y, new = X[3:], y[3:], X[:3]
    post = cr.fit(X, y, prior)
    count = len(post.factors.names)
    scales = post.group_tau["tau"].to_numpy() if prior.per_factor else np.full(count, prior.tau)
    used, unseen = np.flatnonzero(scales), scales[np.isfinite(scales)].sum()
    if prior.per_factor:
        within = literal(X, y, scales, 0, new)
        unseen = np.sum((within.location**2 + within.scale**2)[len(post.names) + 3 :]) / within.s
    exact = literal(X, y, scales, unseen, new)
    size, upper = len(post.names) + 3 + len(used), stats.t.ppf(0.9, exact.df)
    ours = [
        post.coef.ppf(0.9),
        post.predict(new, noise=False).ppf(0.9),
        post.factors.coef.ppf(0.9)[used],
    ]
    assert_allclose(np.concatenate(ours), (exact.location + upper * exact.scale)[:size], rtol=1e-7)
    assert_allclose([post.df, post.log_evidence], [exact.df, exact.log_evidence], rtol=1e-9)

    directions, V, d = components(X)
    assert_allclose(post.factors.loadings, V[:, :count], atol=1e-9)
    assert_allclose(post.factors.scores(new), oracle.design(new) @ directions[:, :count], atol=1e-8)
    assert_allclose(post.factors.summary()["eigenvalue"], d[:count] ** 2)
    assert_allclose(
        exact.B - np.diag(exact.B.diagonal()),
        np.pad(exact.B[:2, :2] * (1 - np.eye(2)), (0, len(exact.B) - 2)),
        atol=1e-9,
    )

    draws = post.sample(20_000, rng=0)["beta"]
    assert_allclose(draws.std(axis=0), post.coef.std(), rtol=0.05)
    assert (np.abs(draws.mean(axis=0) - post.coef.mean()) < 0.04 * post.coef.std()).all()


@SHAPES
@pytest.mark.parametrize(
    "tau", [None, 0.1, stats.halfcauchy(scale=0.1)], ids=["default", "fixed", "scipy"]
)
def test_with_all_factors_it_is_shrinkage(shape, tau):
    X, y = oracle.simulate(*shape)
    fits = [
        cr.fit(X, y, prior(tau=tau, keep=1), weights=1 + y**2)
        for prior in (cr.Factors, cr.Shrinkage)
    ]
    oracle.assert_same_posterior(*fits, X[:4] + 1)


def test_with_all_factors_and_flat_priors_it_is_least_squares():
    X, y = oracle.simulate(30, 5)
    post, exact = cr.fit(X, y, cr.Factors(tau=math.inf)), cr.fit(X, y, cr.Reference())
    assert_allclose(post.summary(), exact.summary(), rtol=1e-9)


@SHAPES
def test_tau_is_integrated_over_the_factors_in_use(shape):
    X, y = oracle.simulate(*shape)
    directions, _, d = components(X)
    v = (X.shape[1] - 1) * (d[:3] ** 2).sum() / (d**2).sum()
    H = oracle.design(X) @ np.column_stack([np.eye(len(directions), 2), directions[:, :3]])
    exact = oracle.BruteForce(
        H, y, np.array([0, 0, 1, 1, 1.0]), oracle.uniform_share(v), np.linspace(-30, 20, 51)
    )
    post = cr.fit(X, y, cr.Factors(3, keep=0))
    assert_allclose(post.factors.coef.mean(), exact.mean()[2:], rtol=1e-6)
    assert_allclose(post.log_evidence, exact.log_evidence, atol=1e-7)


@SHAPES
@pytest.mark.parametrize("tau", [None, 0.3, "mml"])
@pytest.mark.parametrize("seed", range(4))
def test_the_evidence_chooses_the_best_of_every_k(shape, tau, seed):
    X, y = oracle.simulate(*shape, seed=seed)
    heights = [
        cr.fit(X, y, cr.Factors(k, tau)).log_evidence
        for k in range(1, min(shape[0] - 1, shape[1]) + 1)
    ]
    post = cr.fit(X, y, cr.Factors("mml", tau))
    assert_allclose([post.log_evidence, heights[len(post.factors.names) - 1]], max(heights))


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("k must be", {"k": 0}),
        ("k must be", {"k": 2.5}),
        ("have 9 principal components", {"k": 10}),
        ("leave no rows", {"tau": math.inf}),
        ("With flat priors there is no", {"k": "mml", "tau": math.inf}),
    ],
)
def test_bad_requests_are_refused(message, arguments):
    with pytest.raises(ValueError, match=message):
        cr.fit(*oracle.simulate(10, 20), cr.Factors(**arguments))


def test_what_factors_cannot_give_is_refused():
    X, y = oracle.simulate(10, 20)
    with pytest.raises(ValueError, match="duplicated row"):
        cr.fit(X[[0, *range(10)]], y[[0, *range(10)]], cr.Factors())
    post = cr.fit(X, y, cr.Factors(3, 1.0))
    with pytest.raises(ValueError, match="cannot be checked"):
        cr.check(post.sample(500), post)
    with pytest.raises(ValueError, match="no precision matrix"):
        _ = post.textbook().precision


def test_a_constant_response_has_no_uncertainty():
    X, _ = oracle.simulate(10, 20)
    for tau in None, 1.0:
        assert (
            not cr.fit(X, np.ones(10), cr.Factors(tau=tau, per_factor=True))
            .predict(X + 1)
            .std()
            .any()
        )
