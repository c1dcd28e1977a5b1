"""The accurate factorisations stay within the workspace that LAPACK can count."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import simulate
from scipy.linalg import lapack

from conjreg._base import limits
from conjreg._linalg import products, svd


@pytest.mark.parametrize("shape", [(40, 20), (20, 20), (20, 200)])
@pytest.mark.parametrize("factorise", [svd.thin_svd, svd._jacobi_svd])
def test_an_svd_stays_within_the_largest_workspace(shape, factorise, monkeypatch):
    """The limit is in the same proportion to this side as 2³¹ is to 40,000."""
    largest, asked = 20**2 * 2**31 // limits.SHORT_SIDE**2, []
    jacobi = lapack.dgejsv

    def watched(matrix, **options):
        asked.append(options["lwork"])
        return jacobi(matrix, **options)

    monkeypatch.setattr(svd, "LARGEST_WORKSPACE", largest)
    monkeypatch.setattr(lapack, "dgejsv", watched)
    monkeypatch.delattr(lapack, "dgesdd")
    matrix = np.random.default_rng(0).normal(size=shape)
    U, d, Vt = factorise(matrix)
    assert_allclose(d, np.linalg.svd(matrix, compute_uv=False), rtol=1e-12)
    assert_allclose(U * d @ Vt, matrix, atol=1e-12)
    assert_allclose([U.T @ U, Vt @ Vt.T], [np.eye(20)] * 2, atol=1e-13)
    assert max(asked, default=0) <= largest


def test_graded_columns_keep_their_digits_in_the_smaller_workspace(monkeypatch):
    matrix = simulate(40, 20)[0] * np.logspace(-12, 12, 20)
    expected = svd._jacobi_svd(matrix)[1]
    monkeypatch.setattr(svd, "LARGEST_WORKSPACE", 500)
    assert_allclose(svd._jacobi_svd(matrix)[1], expected, rtol=1e-12)


def test_the_other_workspaces_can_be_counted_at_the_limit():
    side = limits.SHORT_SIDE
    assert side**2 + 4 * side + 1 < 2**31  # dstevd's
    assert lapack.dgesvd_lwork(2 * side, side, full_matrices=0)[0] >= side**2  # did not wrap
    assert products._reflection_workspace(100, 50_000_000) == 2**31 - 1
