"""The pivots, against the dense formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import SHAPES, conjugate, design, shrinkage, simulate
from scipy import stats

import conjreg as cr
from conjreg._checker.draws import as_draws
from conjreg._checker.pivots import Standardised


@pytest.mark.parametrize("shape", SHAPES)
def test_pivots_equal_the_dense_formulas(shape, route):
    X, y = simulate(*SHAPES[shape])
    post = cr.fit(X, y, cr.Shrinkage(keep=1))
    draws = post.sample(3, 0)
    pivots = Standardised(as_draws(draws, post.names, True), post._conjugate, post.names)
    ranks = np.vstack([some.rank for some in pivots.coefficients()])
    white, unseen = pivots._white
    for i, (beta, phi, tau) in enumerate(zip(*draws.values(), strict=True)):
        exact = conjugate(design(X), y, shrinkage(X, keep=[1])[0] / tau)
        assert_allclose(ranks[:, i], stats.t.cdf(beta, exact.df, exact.location, exact.scale), 1e-7)
        assert_allclose(pivots.phi().rank[0, i], stats.chi2.cdf(phi * exact.q, exact.df), 1e-8)
        distance = phi * (beta - exact.location) @ exact.B @ (beta - exact.location)
        assert_allclose((white[:, i] ** 2).sum() + unseen[i], distance, 1e-8)
