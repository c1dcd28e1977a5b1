"""The closed form's own draws, which the samplers are held to, have the joint posterior."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import SHAPES, conjugate, design, shrinkage, simulate
from scipy import stats

import conjreg as cr

DRAWS = 20_000
LEVEL = 1e-4  # for each family of tests


def assert_uniform(values):
    values = values.reshape(len(values), -1)
    assert stats.kstest(values, "uniform", axis=0).pvalue.min() > LEVEL / values.shape[1]


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("kind", ["kept", "huge tau", "full precision"])
def test_draws_at_a_fixed_tau_have_the_joint_distribution(route, shape, kind):
    X, y = simulate(*shape)
    H = design(X)
    if kind == "full precision":
        root = np.random.default_rng(1).normal(size=(H.shape[1], 2 * H.shape[1]))
        C, mean = root @ root.T, 2
        prior = cr.NormalGamma(C, mean)
    else:
        prior, mean = cr.Shrinkage(0.3 if kind == "kept" else 1e12, keep=2), 0
        C = np.diag(shrinkage(X, prior.keep)[0] / prior.tau)
    exact = conjugate(H, y, C, mean)
    draws = cr.fit(X, y, prior).sample(DRAWS, rng=0)

    triangle = np.linalg.qr(np.vstack([H, np.sqrt(C) if mean == 0 else root.T]), mode="r")
    white = (draws["beta"] - exact.location) @ triangle.T * np.sqrt(draws["phi"])[:, None]
    assert_uniform(stats.gamma.cdf(draws["phi"], exact.df / 2, scale=2 / exact.q))
    assert_uniform(stats.norm.cdf(white))
    assert_uniform(stats.chi2.cdf((white**2).sum(axis=1), H.shape[1]))
    assert_allclose(np.cov(white.T), np.eye(H.shape[1]), atol=7 / np.sqrt(DRAWS))


@pytest.mark.parametrize("shape", [SHAPES["tall"], SHAPES["wide"]], ids=["tall", "wide"])
def test_draws_with_tau_integrated_have_the_joint_distribution(route, shape):
    X, y = simulate(*shape)
    post, H = cr.fit(X, y), design(X)
    draws = post.sample(4000, rng=0)
    assert len(np.unique(draws["tau"])) == 4000
    assert_uniform(post.tau.cdf(draws["tau"]))
    assert_uniform(post.phi.cdf(draws["phi"]))
    assert_uniform(post.coef.cdf(draws["beta"]))

    C = np.diag(shrinkage(X)[0]) / draws["tau"][:, None, None]
    B = C + H.T @ H
    mean = np.linalg.solve(B, H.T @ y)
    q = ((y - mean @ H.T) ** 2).sum(axis=1) + np.einsum("di,dij,dj->d", mean, C, mean)
    white = np.einsum("di,dij->dj", draws["beta"] - mean, np.linalg.cholesky(B))
    assert_uniform(stats.chi2.cdf(q * draws["phi"], post.df))
    assert_uniform(stats.norm.cdf(white * np.sqrt(draws["phi"])[:, None]))


def test_sd_is_the_spread_of_the_draws_and_not_the_t_scale():
    post = cr.fit(*simulate(12, 3, noise=500), cr.Reference())  # the sd is 15% above the scale
    assert_allclose(post.sample(100_000, rng=0)["beta"].std(axis=0), post.coef.std(), rtol=0.02)


def test_shapes_and_seeds():
    post = cr.fit(*simulate(12, 34))
    draws = post.sample(5, rng=1)
    assert {name: values.shape for name, values in draws.items()} == {
        "beta": (5, 35),
        "phi": (5,),
        "tau": (5,),
    }
    assert_array_equal(draws["beta"], post.sample(5, np.random.default_rng(1))["beta"])
    assert not np.array_equal(draws["beta"], post.sample(5)["beta"])
    assert post.sample(0)["beta"].shape == (0, 35)
