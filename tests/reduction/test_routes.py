"""A fast route's result is kept when it is accurate, and dropped when it is not."""

import numpy as np
import pytest
from oracle import simulate

import conjreg as cr
from conjreg._inputs import training_data
from conjreg._linalg.kernel import Tridiagonal
from conjreg._reduction.compression import compressed


@pytest.mark.parametrize("is_collinear", [False, True])
def test_the_gram_matrix_serves_only_well_conditioned_data(route, is_collinear):
    X, y = simulate(60, 4)
    if is_collinear:
        X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    rows = compressed(training_data(X, y, None, cr.Shrinkage(), True), y[:, None], shift=True)
    assert rows.from_gram == (route == "fast" and not is_collinear)


@pytest.mark.parametrize("is_graded", [False, True])
def test_the_kernel_serves_only_well_conditioned_data(route, is_graded):
    X, y = simulate(12, 30)
    if is_graded:
        X[:, :3] *= np.logspace(7, 9, 3)
    reduced = cr.fit(X, y, cr.Shrinkage(1.0, standardize=False))._conjugate.reduced
    form = next(reduced.factorisations())
    assert isinstance(form, Tridiagonal) == (route == "fast" and not is_graded)
