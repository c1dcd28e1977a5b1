"""The routes that only huge matrices take, sent small ones and held to the plain result."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import blas, lapack
from threadpoolctl import threadpool_info, threadpool_limits

import conjreg as cr
from conjreg._base import tuning
from conjreg._linalg import panels, products

WIDEST, PANEL = 10, 7
SIDES = [11, 14, 15, 30]  # the last panel is short, whole, or one row


@pytest.fixture
def small_panels(monkeypatch):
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
        monkeypatch.setattr(panels, "_WIDEST_WHOLE", WIDEST)
        monkeypatch.setattr(panels, "_PANEL", PANEL)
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
def test_row_products_are_added_in_place(side, order, dtype, small_panels):
    matrix = np.random.default_rng(0).integers(-3, 4, (side, 5)).astype(dtype, order=order)
    total, sides = np.ones((side, side), dtype, order="F"), small_panels()
    assert products.row_products(matrix, add_to=total) is total
    assert_array_equal(total, 1 + np.tril(matrix @ matrix.T))
    assert (max(sides), sum(sides)) == (PANEL, side)


@pytest.mark.parametrize("side", SIDES)
def test_the_factor_and_the_inverse(side, small_panels):
    matrix, sides = positive_definite(side), small_panels()
    consumed = matrix.copy("F")
    lower, status = panels.cholesky(consumed)
    assert status == 0
    assert_allclose(lower, np.linalg.cholesky(matrix), atol=1e-13)
    inverse, status = panels.cholesky_inverse(lower)
    assert status == 0
    assert_allclose(inverse, np.tril(np.linalg.inv(matrix)), atol=1e-14)
    assert np.shares_memory(inverse, consumed)
    assert max(sides) == PANEL


def test_a_failed_factorisation_names_the_row_as_lapack_does(small_panels):
    matrix = positive_definite(30)
    matrix[17, 17] = -1
    small_panels()
    assert panels.cholesky(matrix)[1] == 18


def test_an_ordinary_product_makes_no_copy():
    matrix, total = np.ones((300, 200)), np.zeros((300, 300), order="F")
    tracemalloc.start()
    products.row_products(matrix, add_to=total)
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
    shape, dtype, prior, small_panels, uncopied, monkeypatch
):
    monkeypatch.setattr(tuning, "ALWAYS_QR", 0)
    monkeypatch.setattr(tuning, "ALWAYS_SVD", 0)
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, shape).astype(dtype)
    y = X[:, :12].sum(axis=1) + rng.normal(size=len(X))
    expected, sides = cr.fit(X, y, prior).summary(), small_panels()
    assert_allclose(cr.fit(X, y, prior).summary(), expected, rtol=1e-7, atol=1e-9)
    assert max(sides) == PANEL


def test_only_large_sides_lose_their_threads():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2):
        before = threads()
        with panels.safe_threads(8192):
            assert threads() == before
        with panels.safe_threads(8193):
            assert threads() <= {1}
        assert threads() == before
