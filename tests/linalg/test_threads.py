"""Our own threads give the answers of one, and leave the caller's BLAS as it was."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_limits

import conjreg as cr
from conjreg._base import tuning
from conjreg._linalg import by_columns, in_threads, own_threads, product, row_products, threads


def blas_threads():
    return {library.num_threads for library in threads._blas().lib_controllers}


@pytest.fixture
def three_threads(monkeypatch):
    """The limit is set by a thread that ends, since threadpoolctl would heed only that one."""
    monkeypatch.setattr(tuning, "WORTH_OWN_THREADS", 0)
    monkeypatch.setattr(tuning, "WORTH_A_THREAD", 50)
    monkeypatch.setattr(tuning, "MARGINALS_AT_ONCE", 40)
    monkeypatch.setattr(tuning, "COORDINATES_AT_ONCE", 0)
    before = max(blas_threads())
    if not threads._blas().lib_controllers:
        pytest.skip("threadpoolctl does not know this BLAS")

    def limit(count):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(threadpool_limits, count, "blas").result()

    limit(3)
    yield
    limit(before)


WIDE = 30, 130


def test_tasks_run_together_on_one_blas_thread_and_keep_their_order(three_threads):
    all_three = threading.Barrier(3, timeout=30)

    def work(task):
        all_three.wait()
        return task, blas_threads()

    with own_threads(*WIDE):
        assert in_threads(work, range(6)) == [(task, {1}) for task in range(6)]
    assert blas_threads() == {3}


def test_a_caller_who_limits_blas_gets_no_threads(three_threads):
    with threadpool_limits(1), own_threads(*WIDE):
        used = in_threads(lambda _: threading.get_ident(), range(4))
        assert len(by_columns(np.sum, np.ones(WIDE))) == 1
    assert set(used) == {threading.get_ident()}


def test_tall_data_keep_the_threads_of_blas(three_threads):
    with own_threads(*reversed(WIDE)):
        assert blas_threads() == {3}


def test_a_failure_reaches_the_caller_and_blas_is_restored(three_threads):
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError), own_threads(*WIDE):
        in_threads(np.log, [1.0, 0.0, 1.0])
    assert blas_threads() == {3}


@pytest.mark.parametrize("shapes", [(301, 40, 7), (7, 40, 301), (7, 301, 40), (301, 40), (40, 301)])
def test_products_are_right_whichever_side_is_divided(three_threads, shapes):
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=shapes[:2]), rng.normal(size=shapes[1:])
    with own_threads(*WIDE):
        assert_allclose(product(left, right), left @ right, atol=1e-12)
        twice = row_products(left, add_to=row_products(left))
    assert_allclose(twice, 2 * np.tril(left @ left.T), atol=1e-11)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8])
def test_fits_at_the_same_time_equal_one_without_threads(three_threads, uncopied, dtype, order):
    rng = np.random.default_rng(0)
    X = np.array(3 * rng.normal(size=WIDE), dtype, order=order)
    y, weights, new = X[:, :9].sum(axis=1) + rng.normal(size=30), rng.uniform(1, 2, 30), X[::-1]

    def answers(_):
        post = cr.fit(X, y, cr.Shrinkage(keep=[3]), weights=weights, na=())
        predictions = post.predict(np.vstack([new, new, new]))
        return np.append(post.summary(), predictions.interval())

    with threadpool_limits(1):
        expected = answers(None)
    assert_allclose(answers(None), expected, rtol=1e-9, atol=1e-11)
    with ThreadPoolExecutor(3) as callers:
        for found in callers.map(answers, range(3)):
            assert_allclose(found, expected, rtol=1e-9, atol=1e-11)
    assert blas_threads() == {3}
