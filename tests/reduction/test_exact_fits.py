"""Constant columns, exact fits, and fits that only look exact."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import simulate
from scipy import stats

import conjreg as cr

tall_and_wide = pytest.mark.parametrize("shape", [(30, 4), (10, 25)], ids=["tall", "wide"])
LEARNING = {"default": None, "mml": "mml", "scipy": stats.halfcauchy()}


@tall_and_wide
@pytest.mark.parametrize("value", [0.0, 0.1, -3e9])
def test_a_constant_column_keeps_its_row(route, shape, value):
    X, y = simulate(*shape)
    column = np.full(len(y), value)
    column[::3] = np.nextafter(value, 0)  # constant up to rounding
    post = cr.fit(np.column_stack([X, column]), y)
    table, name = post.summary(), post.names[-1]
    assert_allclose(table[:-1], cr.fit(X, y).summary(), rtol=1e-6)
    assert table.loc[name, "mean"] == 0
    assert table.loc[name][1:].isna().all()
    assert not post.sample(3, rng=0)["beta"][:, -1].any()
    assert f"fixed at 0 with no interval: {name!r}" in post.notes[0]
    assert "nan" not in str(post)


@tall_and_wide
@pytest.mark.parametrize("tau", [*LEARNING.values(), 1.0], ids=[*LEARNING, "fixed"])
def test_constant_y(route, shape, tau):
    X, _ = simulate(*shape)
    post = cr.fit(X, np.full(len(X), 0.1), cr.Shrinkage(tau))
    expected = np.append(0.1, np.zeros(X.shape[1]))
    assert_allclose(post.coef.interval(), [expected, expected])
    assert_allclose(post.sample(2, rng=0)["beta"], [expected, expected])
    assert_allclose(post.predict(X).interval(), 0.1)
    assert post.sigma.interval() == (0, 0)
    assert post.log_evidence == np.inf
    assert "fitted exactly" in post.notes[0]
    assert "nan" not in str(post)


@pytest.mark.parametrize(
    "prior", [cr.Reference(), cr.Shrinkage(keep=1), *map(cr.Shrinkage, LEARNING.values())]
)
@pytest.mark.parametrize("shift", [0, 1e6])
def test_an_exact_fit_with_few_columns_is_the_limit(route, prior, shift):
    X, _ = simulate(30, 4)
    beta = np.array([0.3, -1.7, 0.0, 2.2])
    post = cr.fit(X + shift, 5 + X @ beta, prior)
    assert_allclose(post.coef.mean()[1:], beta, atol=1e-9)
    assert not post.coef.std().any()
    assert post.sigma.median() == 0
    assert post.log_evidence == np.inf
    assert not post.summary().isna().any(axis=None)
    assert "fitted exactly" in post.notes[0]


def test_an_exact_fit_leaves_the_split_between_twin_columns_open(route):
    X, _ = simulate(30, 3)
    post = cr.fit(np.column_stack([X, X[:, 0]]), 2 * X[:, 0] + X[:, 1])
    assert_allclose(post.coef.mean()[1:], [1, 1, 0, 1], atol=1e-9)
    assert post.contrast({"x0": 1, "x3": 1}).std() < 1e-12
    assert post.contrast({"x0": 1, "x3": -1}).std() > 0.1


def test_an_exact_fit_to_a_replicated_design_is_the_limit():
    treated = np.arange(10) % 2
    post = cr.fit(treated, 1 + 2 * treated)
    assert_allclose(post.coef.interval(), [[1, 2], [1, 2]])


def test_a_nearly_exact_fit_keeps_its_noise(route):
    X, noise = simulate(200, 4)[0], np.random.default_rng(1).normal(size=200)
    post = cr.fit(X, X.sum(axis=1) + 1e-11 * noise)
    assert_allclose(post.sigma.median(), 1e-11, rtol=0.15)


def test_a_bounded_prior_holds_in_an_exact_fit():
    X, _ = simulate(30, 4)
    post = cr.fit(X, X.sum(axis=1), cr.Shrinkage(stats.uniform(0, 2)))
    assert 1.5 < post.tau.median() < 2
    assert post.sigma.median() > 0


def centred_within(values, batch):
    return values - np.array([values[batch == b].mean(axis=0) for b in batch])


def dependent_rows(cause):
    X, y = simulate(24, 80)
    if cause == "duplicated":
        return np.vstack([X, X[:3]]), np.append(y, y[:3]), True
    batch = np.arange(24) % (4 if cause == "batch-corrected" else 1)
    return centred_within(X, batch), centred_within(y, batch), cause != "centred"


ROUNDINGS = {
    "none": lambda values: values,
    "float32": lambda values: values.astype(np.float32),
    "6 decimals": lambda values: values.round(6),
    "4 decimals": lambda values: values.round(4),
    "2 decimals": lambda values: values.round(2),
    "3 digits": lambda values: np.char.mod("%.3g", values).astype(float),
}


@pytest.mark.parametrize("cause", ["batch-corrected", "centred"])
@pytest.mark.parametrize("rounding", ROUNDINGS.values(), ids=ROUNDINGS)
@pytest.mark.parametrize("tau", LEARNING.values(), ids=LEARNING)
def test_a_false_exact_fit_is_refused(route, cause, rounding, tau):
    X, y, intercept = dependent_rows(cause)
    with pytest.raises(ValueError, match=f"collapse.*{cause}.*noise prior"):
        cr.fit(rounding(X), rounding(y), cr.Shrinkage(tau), intercept)


@pytest.mark.parametrize("rounding", ROUNDINGS.values(), ids=ROUNDINGS)
@pytest.mark.parametrize("tau", LEARNING.values(), ids=LEARNING)
def test_duplicated_rows_are_refused_before_any_factorisation(rounding, tau, routes_taken):
    X, y, intercept = dependent_rows("duplicated")
    with pytest.raises(ValueError, match=r"collapse.*duplicated.*noise prior"):
        cr.fit(rounding(X), rounding(y), cr.Shrinkage(tau), intercept)
    assert not routes_taken["kernel"]


def test_duplicated_rows_that_make_wide_data_look_tall_are_refused(route):
    X, y = simulate(20, 30)
    with pytest.raises(ValueError, match="20 duplicated rows"):
        cr.fit(np.vstack([X, X]), np.append(y, y))


def test_the_remedies_for_a_false_exact_fit_work(route):
    X, y, _ = dependent_rows("batch-corrected")
    batches = np.equal.outer(np.arange(24) % 4, [1, 2, 3])
    for post in (
        cr.fit(np.column_stack([batches, X]), y, cr.Shrinkage(keep=range(3))),
        cr.fit(X, y, cr.Shrinkage(noise_df=4, noise_variance=9)),
        cr.fit(X, y, cr.Shrinkage(0.05)),
    ):
        assert 1 < post.sigma.median() < 6


@pytest.mark.parametrize("noise", [3, 0.01])
def test_replicates_with_their_own_noise_inform_sigma(route, noise):
    X, y = simulate(20, 80)
    errors = noise * np.random.default_rng(1).normal(size=40)
    lower, upper = cr.fit(np.vstack([X, X]), np.append(y, y) + errors).sigma.interval(0.999)
    assert noise / 3 < lower < noise < upper < 3 * noise


@pytest.mark.parametrize("shape", [(21, 20), (60, 59), (20, 100)])
@pytest.mark.parametrize("kind", ["two decimals", "genotypes", "smooth spectra"])
def test_ordinary_coarse_data_are_not_refused(shape, kind):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X = rng.binomial(2, 0.3, shape) if kind == "genotypes" else rng.normal(size=shape)
        if kind == "smooth spectra":
            X = X.cumsum(axis=1).cumsum(axis=1).cumsum(axis=1) / shape[1] ** 2
        y = X[:, -1] / X[:, -1].std() + rng.normal(size=len(X))
        assert cr.fit(X.round(2), y.round(2)).sigma.median() > 0.1


@pytest.mark.parametrize("decimals", [6, 4, 3])
def test_batch_correcting_data_that_were_already_rounded_is_refused(decimals):
    # Within a batch every value then has the same rounding error, so the errors add up.
    X, y = cr.data.nutrimouse("C16.0")
    batch = np.arange(40) % 5
    genes, y = (centred_within(values.to_numpy(), batch) for values in (X.iloc[:, 2:], y))
    with pytest.raises(ValueError, match="4 linear relations"):
        cr.fit(genes.round(decimals), y.round(decimals))
