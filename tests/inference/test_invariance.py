"""Changes to the data that must change nothing, or only the units."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracle import simulate

import conjreg as cr

problems = st.builds(simulate, st.integers(6, 90), st.integers(1, 120), st.integers(0, 999))
powers_of_ten = st.floats(-12, 12).map(lambda exponent: 10.0**exponent)
IN_UNITS = ["mean", "sd", "lower", "upper"]


def assert_same_table(table, expected, tolerance=1e-6):
    """Equal to within a small fraction of each posterior sd."""
    sd = expected[["sd"]].to_numpy()
    assert_allclose(table[IN_UNITS] / sd, expected[IN_UNITS] / sd, rtol=0, atol=tolerance)


@given(problems, powers_of_ten, st.integers(0, 999))
def test_scaling_changes_only_the_units(problem, y_unit, seed):
    X, y = problem
    units = 10 ** np.random.default_rng(seed).uniform(-12, 12, X.shape[1])
    post, scaled = cr.fit(X, y), cr.fit(X * units, y * y_unit)
    table = scaled.summary().mul(np.append(1, units) / y_unit, axis=0)
    assert_same_table(table, post.summary())
    assert_allclose(scaled.tau.interval(), post.tau.interval(), rtol=1e-6)
    assert_allclose(scaled.sigma.median() / y_unit, post.sigma.median(), rtol=1e-6)
    assert scaled.notes == post.notes


@given(problems, st.integers(0, 12), st.integers(0, 12), st.sampled_from([(), (0,)]))
def test_shifting_changes_only_the_intercept(problem, x_digits, y_digits, keep):
    # Multiples of 2⁻¹⁰ stay exact when shifted, so any difference is the library's own.
    X, y = (np.round(values * 1024) / 1024 for values in problem)
    prior, x_shift, y_shift = cr.Shrinkage(keep=keep), 10.0**x_digits, 10.0**y_digits
    post, shifted = cr.fit(X, y, prior), cr.fit(X + x_shift, y + y_shift, prior)
    assert_same_table(shifted.summary()[1:], post.summary()[1:])
    assert_allclose(shifted.sigma.interval(), post.sigma.interval(), rtol=1e-6)
    assert_allclose(shifted.predict(X + x_shift).std(), post.predict(X).std(), rtol=1e-6)


@pytest.mark.parametrize("prior", [cr.Reference(), cr.Shrinkage(1e8)], ids=["flat", "shrunk"])
def test_a_small_residual_survives_a_large_shift(route, prior):
    rng = np.random.default_rng(0)
    X = rng.integers(-100, 100, (50, 3)).astype(float)
    y = X @ [3, -2, 5] + rng.integers(-8, 8, 50) / 1024
    misfits = [cr.fit(X, y + shift, prior).textbook().misfit for shift in (0, 1e8)]
    assert_allclose(*misfits, rtol=1e-9)


@given(problems, powers_of_ten)
def test_only_the_ratios_of_weights_matter(problem, factor):
    X, y = problem
    weights = np.linspace(0.1, 4, len(y))
    post, scaled = (cr.fit(X, y, weights=w) for w in (weights, weights * factor))
    assert_same_table(scaled.summary(), post.summary())
    assert_same_table(scaled.predict(X[:3]).summary(), post.predict(X[:3]).summary())


@given(problems)
def test_a_weight_of_zero_deletes_the_row(problem):
    X, y = problem
    weights = np.linspace(0.1, 4, len(y))
    deleted = cr.fit(X[1:], y[1:], weights=weights[1:])
    X[0], weights[0] = np.nan, 0
    post = cr.fit(X, y, weights=weights)
    assert_array_equal(post.summary(), deleted.summary())
    assert (post.rows, post.log_evidence) == (deleted.rows, deleted.log_evidence)


@given(problems, st.integers(0, 999))
def test_the_order_of_rows_and_columns_is_irrelevant(problem, seed):
    X, y = problem
    rows, columns = map(np.random.default_rng(seed).permutation, X.shape)
    expected = cr.fit(X, y).summary().iloc[np.append(0, columns + 1)]
    assert_same_table(cr.fit(X[rows][:, columns], y[rows]).summary(), expected)


@pytest.mark.parametrize("shape", [(30, 4), (10, 25)])
@pytest.mark.parametrize(
    "convert",
    [
        lambda values: values.tolist(),
        lambda values: values.astype(np.int8),
        lambda values: values.astype(np.float32),
        lambda values: values.astype(object),
        lambda values: values.reshape(len(values), -1),
        lambda values: pd.DataFrame(values),
        lambda values: pd.DataFrame(values).astype("Int64"),
        lambda values: pd.DataFrame(values).astype(object),
        lambda values: pytest.importorskip("polars").from_numpy(values.reshape(len(values), -1)),
    ],
)
def test_containers_and_types_give_the_float64_answer(shape, convert):
    X, y = (np.round(3 * values) for values in simulate(*shape))
    expected, post = cr.fit(X, y), cr.fit(convert(X), convert(y))
    assert_allclose(post.summary(), expected.summary(), rtol=1e-9)
    assert_allclose(post.predict(convert(X)).std(), expected.predict(X).std(), rtol=1e-9)


@pytest.mark.parametrize("shape", [(30, 4), (10, 25)])
def test_a_posterior_owns_its_data(route, shape):
    X, y = simulate(*shape)
    weights, new = np.linspace(1, 2, len(y)), X[:2].copy()
    originals = X.copy(), y.copy(), weights.copy()
    expected = cr.fit(originals[0], originals[1], weights=originals[2])
    post = cr.fit(X, y, weights=weights)
    prediction = post.predict(new)
    for given_array, original in zip((X, y, weights), originals, strict=True):
        assert_array_equal(given_array, original)
    for array in (X, y, weights, new, post.coef.mean(), post.coef.var(), post.textbook(1).mean):
        array[:] = 7
    post.names.clear()
    assert post.summary().equals(expected.summary())
    assert_array_equal(prediction.mean(), expected.predict(originals[0][:2]).mean())
    with pytest.raises(AttributeError):
        post.coef = None


def test_a_posterior_can_be_sent_to_another_process(route):
    post = cr.fit(*simulate(10, 25))
    table = post.summary()
    assert pickle.loads(pickle.dumps(post)).summary().equals(table)
