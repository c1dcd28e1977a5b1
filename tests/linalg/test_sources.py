"""Compact, sparse and memory-mapped X give the answers of a float64 array, without becoming one."""

import pickle
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import assert_same_posterior
from priors import PRIORS
from scipy import sparse

import conjreg as cr
from conjreg._linalg.implicit_z import ImplicitZ
from conjreg._linalg.sources import Pieces
from conjreg._linalg.sources.mapped import Mapped
from conjreg._reduction import wide
from conjreg.sklearn import ConjugateRegressor

pytestmark = pytest.mark.filterwarnings("ignore:The evidence is highest")
ALL_PRIORS = PRIORS | {"raw": lambda size: cr.Shrinkage(keep=0, standardize=False)}


def markers(rows, columns, seed=0):
    """Three common markers, two constant ones, and then from very rare to common."""
    rng = np.random.default_rng(seed)
    frequency = np.r_[0.4, 0.3, 0.5, 0, 1, np.geomspace(0.002, 0.3, columns - 5)]
    X = rng.binomial(2, frequency, (rows, columns)).astype(float)
    return X, X @ rng.normal(size=columns) + 2 * rng.normal(size=rows)


def mapped(X, folder, mode="r"):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode=mode)


KINDS = {
    "int8": lambda X, _: X.astype(np.int8),
    "float32, Fortran": lambda X, _: X.astype(np.float32, order="F"),
    "CSR": lambda X, _: sparse.csr_matrix(X),
    "COO of integers": lambda X, _: sparse.coo_array(X.astype(int)),
    "mapped": mapped,
    "mapped uint8, Fortran": lambda X, folder: mapped(X.astype(np.uint8, order="F"), folder),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
def both(request, tmp_path, routes_taken):
    """Return a function's results for X as another kind in blocks, and as a plain array."""

    def results(function, X, kind, is_uncopied=True):
        expected = function(X)
        assert not routes_taken["uncopied"]
        request.getfixturevalue("uncopied")
        found = function(KINDS[kind](X, tmp_path))
        assert bool(routes_taken["uncopied"]) == is_uncopied
        return found, expected

    return results


def has_full_precision(prior):
    """Such a prior mixes the columns, which needs a copy of them."""
    return np.ndim(getattr(prior, "precision", 0)) == 2


def is_implicit(post):
    return isinstance(post._conjugate.reduced.Z, ImplicitZ)


@every_kind
@pytest.mark.parametrize("prior", ALL_PRIORS)
@pytest.mark.parametrize(
    ("shape", "intercept", "weighted"),
    [((42, 70), True, False), ((42, 70), False, True), ((300, 40), True, True)],
)
def test_every_kind_under_every_prior(kind, prior, shape, intercept, weighted, both):
    X, y = markers(*shape)
    prior = ALL_PRIORS[prior](shape[1] + intercept)
    weights = np.arange(len(y)) % 23 / 3 if weighted else None
    is_uncopied = shape[0] < shape[1] and not has_full_precision(prior)
    found, expected = both(lambda X: cr.fit(X, y, prior, intercept, weights), X, kind, is_uncopied)
    assert_same_posterior(found, expected, markers(5, shape[1], seed=1)[0])


@every_kind
@pytest.mark.parametrize("standardize", [True, False])
def test_everything_that_follows_a_wide_fit(kind, standardize, both, tmp_path):
    (X, y), new = markers(45, 90), markers(4, 90, seed=1)
    prior, weights = cr.Shrinkage(keep=1, standardize=standardize), 1 + np.arange(45) % 3

    def results(X):
        post = cr.fit(X, y, prior, weights=weights)
        post.save(tmp_path / "model")
        many = cr.fit_many(X, np.c_[y, y**2], prior, weights=weights)
        return [
            post.predict(X).summary(),
            post.predict(X, noise=False).summary(),
            post.contrast({"x1": 1, "x80": -1}).summary(),
            post.sample(5, rng=0)["beta"],
            post.log_evidence_at([0, 1e-3, 1e14]),
            post.textbook(0.1).scale_matrix(["x0", "x70"]),
            post.update(*new, weights=1.0).summary(),
            cr.load(tmp_path / "model").summary(),
            pickle.loads(pickle.dumps(post)).summary(),
            cr.loo(X, y, prior, weights=weights).summary(),
            cr.risk(post, np.ones(90), 1.0).predictions,
            many.coef_mean,
            many.predict(X).mean(),
            many[1].summary(),
            cr.fit(X, y, cr.Factors(3)).factors.scores(X),
            ConjugateRegressor().fit(X, y).predict(X, return_std=True),
        ]

    for found, expected in zip(*both(results, X, kind), strict=True):
        assert_allclose(found, expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("kind", ["mapped", "CSR"])
@pytest.mark.parametrize("fault", ["graded columns", "close rows", "equal rows", "a large level"])
def test_ill_conditioned_wide_data(kind, fault, both):
    X, y = markers(30, 60)
    if fault == "graded columns":
        X[:, :3] *= [1e5, 1e7, 1e9]
    elif fault == "a large level":
        X[:, 0] += 1e9
    elif fault == "close rows":
        X[1] = X[0] + 1e-4 * X[2]
    else:
        X[1] = X[0]
    prior = cr.Shrinkage(1e4, standardize=False)
    found, expected = both(lambda X: cr.fit(X, y, prior), X, kind)
    assert is_implicit(found)
    assert_same_posterior(found, expected, X[5:7])


@every_kind
def test_duplicated_rows_are_refused_as_in_memory(kind, uncopied, routes_taken, tmp_path):
    X, y = markers(30, 90)
    X[1], y[1] = X[0], y[0]
    with pytest.raises(ValueError, match="1 duplicated row"):
        cr.fit(KINDS[kind](X, tmp_path), y)
    assert routes_taken["uncopied"] == 1


@every_kind
def test_leave_one_out_by_refits(kind, both):
    X, y = markers(14, 40)
    found, expected = both(lambda X: cr.loo(X, y, cr.Factors(2)), X, kind)
    assert_allclose(found.pointwise, expected.pointwise, rtol=1e-8)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(5, 30),
    st.sampled_from([1, 3, 127, 900, 30_000]),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_whole_numbers_of_any_size_multiply_exactly(uncopied, rows, largest, intercept, random):
    rng = np.random.default_rng(random.getrandbits(32))
    X = rng.integers(-largest, largest + 1, (rows, 150), dtype=np.int16)
    y, prior = rng.normal(size=rows), cr.Shrinkage(1 / largest**2, standardize=False)
    kernel = cr.fit(X, y, prior, intercept)._conjugate.reduced.Z.known_kernel
    centred = X - X.mean(axis=0) if intercept else X.astype(float)
    expected = np.linalg.eigvalsh(centred @ centred.T)[int(intercept) :]
    assert_allclose(np.linalg.eigvalsh(kernel, "L"), expected, rtol=1e-12)


def test_unstandardised_genotypes_use_single_precision(uncopied, monkeypatch):
    widths, add = [], wide._Sums.add_exactly

    def counted(self, block, bound):
        widths.append(block.shape[1])
        add(self, block, bound)

    monkeypatch.setattr(wide._Sums, "add_exactly", counted)
    X, y = markers(30, 90)
    cr.fit(X, y, cr.Shrinkage(standardize=False))
    assert sum(widths) == 90


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("shape", [(40, 90), (200, 20)])
def test_frames_of_mixed_types(library, shape, request):
    X, y = markers(*shape)
    columns = {"age": np.cos(np.arange(len(y))), "sex": ["f", "m"] * (len(y) // 2)}
    columns |= {f"m{j}": column.astype(np.int8) for j, column in enumerate(X.T)}
    prior, weights = cr.Shrinkage(keep=["age", "sex"], standardize=False), np.arange(len(y)) % 9
    floats = pd.DataFrame(columns).astype({name: float for name in columns if name != "sex"})
    expected = cr.fit(floats, y, prior, weights=weights)
    request.getfixturevalue("uncopied")
    found = cr.fit(library(columns), y, prior, weights=weights)
    assert is_implicit(found) == (shape[0] < shape[1])
    assert_same_posterior(pickle.loads(pickle.dumps(found)), expected, library(columns))


@pytest.mark.parametrize("kind", ["float32, Fortran", "CSR", "mapped"])
@pytest.mark.parametrize("shape", [(30, 70), (70, 30)])
@pytest.mark.parametrize(("value", "named"), [(np.nan, "a missing"), (-np.inf, "an infinite")])
def test_a_bad_value_is_named(kind, shape, value, named, uncopied, tmp_path):
    X, y = markers(*shape)
    X[[21, 25], 20] = value
    with pytest.raises(ValueError, match=f"'x20' of X has {named} value in row 21.*the 2 rows"):
        cr.fit(KINDS[kind](X, tmp_path), y)


def test_the_posterior_owns_a_compact_or_sparse_copy(uncopied):
    X, y = markers(30, 70)
    expected = cr.fit(X, y)
    for given_X in X.astype(np.int8), sparse.csc_array(X), sparse.csr_array(X):
        post = cr.fit(given_X, y)
        assert is_implicit(post)
        predicted = post.predict(given_X)
        (given_X.data if sparse.issparse(given_X) else given_X)[...] = 7
        assert_same_posterior(post, expected, X[:2])
        assert_allclose(predicted.summary(), expected.predict(X).summary(), rtol=1e-8)


def test_repeated_sparse_entries_add_up_and_the_matrix_is_left_alone():
    X = sparse.csr_array(([1.0, 2, 4, 1, 3], [1, 0, 1, 0, 1], [0, 3, 4, 5, 5]))
    y = [1.0, 2, 4, 3]
    assert_same_posterior(cr.fit(X, y), cr.fit(X.toarray(), y), np.ones((1, 2)))
    assert X.indices.tolist() == [1, 0, 1, 0, 1]


@pytest.mark.parametrize("change", ["one value", "two rows swapped", "truncated"])
def test_a_changed_file_is_noticed(change, uncopied, tmp_path):
    X, y = markers(100, 700)
    post, mean = cr.fit(mapped(X, tmp_path), y), cr.fit(X, y).coef.mean()
    if change == "truncated":
        (tmp_path / "X.npy").write_bytes(b"")
    else:
        file = np.load(tmp_path / "X.npy", mmap_mode="r+")
        if change == "one value":
            file[99, 699] += 1e-9
        else:
            file[[0, 1]] = X[[1, 0]]
    for result in (
        post.summary,
        post.predict(X[:1]).std,
        lambda: post.sample(1),
        lambda: post.save(tmp_path / "model"),
        lambda: pickle.dumps(post),
    ):
        with pytest.raises(ValueError, match="X has changed since the fit"):
            result()
    assert [path.name for path in tmp_path.iterdir()] == ["X.npy"]
    assert_allclose(post.coef.mean(), mean, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("kind", ["int8", "CSR", "mapped"])
@pytest.mark.parametrize("shape", [(600, 40_000), (120_000, 200)])
def test_memory_stays_far_below_a_float64_copy(kind, shape, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.random(shape, dtype=np.float32) < 0.01
    X, y = KINDS[kind](X.astype(np.float32), tmp_path), rng.normal(size=shape[0])
    cr.fit(np.eye(3), y[:3]).summary()  # imports
    tracemalloc.start()
    cr.fit(X, y).summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * 8 * shape[0] * shape[1]


@pytest.mark.parametrize(
    "types", [["Int8"], ["int8[pyarrow]"], ["Sparse[int8]"], ["int8", "float32", "bool"]]
)
def test_other_compact_frames_are_not_widened(types, uncopied):
    X, y = markers(30, 60)
    floats = pd.DataFrame(np.minimum(X, 1))
    frame = floats.astype(np.int8).astype(dict(zip(floats, types * 60, strict=False)))
    post = cr.fit(frame, y)
    assert post._conjugate.reduced.Z.source.nbytes <= 4 * X.size
    assert_same_posterior(post, cr.fit(floats, y), frame)


def test_a_posterior_that_joblib_loads_read_only(uncopied, tmp_path):
    X, y = markers(30, 70)
    joblib.dump(cr.fit(X.astype(np.int8), y), tmp_path / "post")
    loaded = joblib.load(tmp_path / "post", mmap_mode="r")
    assert is_implicit(loaded)
    assert_same_posterior(loaded, cr.fit(X, y), X[:2])


def test_a_mapped_file_is_read_only_a_few_times(uncopied, monkeypatch, tmp_path):
    (X, y), reads, read = markers(30, 8000), [], Mapped._piece
    monkeypatch.setattr(Mapped, "_piece", lambda self, i: reads.append(i) or read(self, i))
    post = cr.fit(mapped(X, tmp_path), y)
    assert reads.count(250) == 2
    post.summary()
    assert reads.count(250) <= 6  # for the intercept and the rest, and again for their far tails
    reads.clear()
    post.predict(X).interval()
    assert reads.count(250) == 1


def test_many_responses_with_a_shrunk_intercept_on_a_frame_of_mixed_types(uncopied, routes_taken):
    X, y = markers(30, 60)
    frame = pd.DataFrame(X.astype(np.int8)).assign(age=np.cos(np.arange(30)))
    prior = cr.NormalGamma(np.ones(62))
    found = cr.fit_many(frame, np.c_[y, y**2], prior).coef_mean[0]
    assert routes_taken["uncopied"] == 1
    assert_allclose(found, cr.fit(frame.astype(float), y, prior).coef.mean(), rtol=1e-8, atol=1e-12)


def test_pieces_report_their_true_values_and_type():
    counts, doses = np.arange(6, dtype=np.int8).reshape(3, 2), np.full((3, 1), 0.5, np.float32)
    X = Pieces([counts, doses])
    for each in X, pickle.loads(pickle.dumps(X)):
        assert each.values.tolist() == np.hstack([counts, doses]).tolist()
        assert each.dtype == each.values.dtype == np.float32
        assert not each.is_array_of(np.float32)
