"""The rotation projects out the flat columns, as least squares would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from conjreg._linalg import Rotation, intercept_shift

X = np.random.default_rng(0).normal(size=(9, 5))
WEIGHTS = np.linspace(0.5, 3, 9)
ROOTS = np.sqrt(WEIGHTS)[:, None]


@pytest.mark.parametrize("k", [0, 1, 3])
def test_the_projected_rows_are_the_weighted_residuals(k):
    rotation, triangle = Rotation.of(X[:, :k], ROOTS)
    flat_rows, projected = rotation.project(X.copy())
    weighted = ROOTS * X
    coefficients = np.linalg.lstsq(weighted[:, :k], weighted)[0]
    assert_allclose(rotation.undo(projected), weighted - weighted[:, :k] @ coefficients, atol=1e-13)
    assert_allclose(flat_rows, triangle @ coefficients, atol=1e-13)


def test_one_subtraction_rotates_out_the_intercept():
    mean = np.average(X, axis=0, weights=WEIGHTS)
    point = intercept_shift(X[0], mean, WEIGHTS[0] / WEIGHTS.sum())
    rotated = Rotation.of_intercept(len(X), ROOTS).apply(X.copy())
    assert_allclose(rotated[0], np.sqrt(WEIGHTS.sum()) * mean, atol=1e-13)
    assert_allclose(rotated[1:], (ROOTS * (X - point))[1:], atol=1e-13)
