"""The routes that only huge matrices take, sent small ones and held to the plain result."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import simulate
from scipy.linalg import blas, lapack
from threadpoolctl import threadpool_info, threadpool_limits

import conjreg as cr
from conjreg._base import limits as _limits
from conjreg._base import tuning
from conjreg._linalg import panels as _panels
from conjreg._linalg import products as _linalg
from conjreg._linalg import svd as _svd

WIDEST, PANEL = 10, 7
SIDES = [11, 14, 15, 30]  # the last panel is short, whole, or one row


@pytest.fixture
def panels(monkeypatch):
    """Call it to make the panels small. It returns the sides given to the unsafe routines."""
    sides = []

    def watch(library, name):
        routine = getattr(library, name)

        def watched(*arguments, **options):
            result = routine(*arguments, **options)
            sides.append(len(result if library is blas else result[0]))
            return result

        monkeypatch.setattr(library, name, watched)

    def start():
        monkeypatch.setattr(_panels, "_WIDEST_WHOLE", WIDEST)
        monkeypatch.setattr(_panels, "_PANEL", PANEL)
        for name in "dsyrk", "ssyrk":
            watch(blas, name)
        for name in "dpotrf", "dpotri":
            watch(lapack, name)
        return sides

    return start


def positive_definite(side):
    root = np.random.default_rng(side).normal(size=(side, 2 * side))
    return root @ root.T


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_row_products_are_added_in_place(side, order, dtype, panels):
    matrix = np.random.default_rng(0).integers(-3, 4, (side, 5)).astype(dtype, order=order)
    total, sides = np.ones((side, side), dtype, order="F"), panels()
    assert _linalg.row_products(matrix, add_to=total) is total
    assert_array_equal(total, 1 + np.tril(matrix @ matrix.T))
    assert (max(sides), sum(sides)) == (PANEL, side)


@pytest.mark.parametrize("side", SIDES)
def test_the_factor_and_the_inverse(side, panels):
    matrix, sides = positive_definite(side), panels()
    consumed = matrix.copy("F")
    lower, status = _panels.cholesky(consumed)
    assert status == 0
    assert_allclose(lower, np.linalg.cholesky(matrix), atol=1e-13)
    inverse, status = _panels.cholesky_inverse(lower)
    assert status == 0
    assert_allclose(inverse, np.tril(np.linalg.inv(matrix)), atol=1e-14)
    assert np.shares_memory(inverse, consumed)
    assert max(sides) == PANEL


def test_a_failed_factorisation_names_the_row_as_lapack_does(panels):
    matrix = positive_definite(30)
    matrix[17, 17] = -1
    panels()
    assert _panels.cholesky(matrix)[1] == 18


def test_an_ordinary_product_makes_no_copy():
    matrix, total = np.ones((300, 200)), np.zeros((300, 300), order="F")
    tracemalloc.start()
    _linalg.row_products(matrix, add_to=total)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total[-1, 0] == 200
    assert peak < matrix.nbytes / 10


@pytest.mark.parametrize("shape", [(30, 70), (120, 25)])
@pytest.mark.parametrize("dtype", [np.float64, np.int8])
@pytest.mark.parametrize(
    "prior",
    [cr.Shrinkage(), cr.Shrinkage(standardize=False), cr.Shrinkage(groups={"a": range(9)})],
    ids=["default", "unscaled", "groups"],
)
def test_a_fit_gives_no_routine_more_than_a_panel(
    shape, dtype, prior, panels, uncopied, monkeypatch
):
    monkeypatch.setattr(tuning, "ALWAYS_QR", 0)
    monkeypatch.setattr(tuning, "ALWAYS_SVD", 0)
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, shape).astype(dtype)
    y = X[:, :12].sum(axis=1) + rng.normal(size=len(X))
    expected, sides = cr.fit(X, y, prior).summary(), panels()
    assert_allclose(cr.fit(X, y, prior).summary(), expected, rtol=1e-7, atol=1e-9)
    assert max(sides) == PANEL


def test_only_large_sides_lose_their_threads():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2):
        before = threads()
        with _panels.safe_threads(8192):
            assert threads() == before
        with _panels.safe_threads(8193):
            assert threads() <= {1}
        assert threads() == before


@pytest.mark.parametrize("shape", [(40, 20), (20, 20), (20, 200)])
@pytest.mark.parametrize("factorise", [_svd.thin_svd, _svd._jacobi_svd])
def test_an_svd_stays_within_the_largest_workspace(shape, factorise, monkeypatch):
    """The limit is in the same proportion to this side as 2³¹ is to 40,000."""
    largest, asked = 20**2 * 2**31 // _limits.SHORT_SIDE**2, []
    jacobi = lapack.dgejsv

    def watched(matrix, **options):
        asked.append(options["lwork"])
        return jacobi(matrix, **options)

    monkeypatch.setattr(_svd, "LARGEST_WORKSPACE", largest)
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
    expected = _svd._jacobi_svd(matrix)[1]
    monkeypatch.setattr(_svd, "LARGEST_WORKSPACE", 500)
    assert_allclose(_svd._jacobi_svd(matrix)[1], expected, rtol=1e-12)


def test_the_other_workspaces_can_be_counted_at_the_limit():
    side = _limits.SHORT_SIDE
    assert side**2 + 4 * side + 1 < 2**31  # dstevd's
    assert lapack.dgesvd_lwork(2 * side, side, full_matrices=0)[0] >= side**2  # did not wrap
    assert _linalg._reflection_workspace(100, 50_000_000) == 2**31 - 1
