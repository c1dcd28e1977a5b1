"""The posterior's interface: distributions, predictions, contrasts and the printed fit."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import design, simulate
from scipy import special, stats

import conjreg as cr
from conjreg._distributions.student import StudentMixtures


@pytest.fixture
def post(route):
    return cr.fit(*simulate(12, 34))


def test_arguments_broadcast_as_in_scipy(post):
    q = np.array([[[0.1]], [[0.7]], [[1e-5]]]) * np.array([[1], [0.5]])
    x = post.coef.ppf(q)
    assert x.shape == (3, 2, 35)
    assert_allclose(x[1, 1], post.coef.ppf(0.35), rtol=1e-6)
    assert_allclose(post.coef.cdf(x), np.broadcast_to(q, x.shape), rtol=1e-6)
    assert_allclose(post.coef.logpdf(x)[2, 0], post.coef.logpdf(x[2, 0]), rtol=1e-12)
    for scalar in (post.tau, post.phi, post.sigma, post.contrast({"x0": 1})):
        assert_allclose(scalar.cdf(scalar.ppf(q)), q, rtol=1e-6)
        for value in (scalar.mean(), scalar.std(), scalar.median(), scalar.cdf(1), scalar.pdf(1)):
            assert isinstance(value, float)


def test_the_ends_of_the_support(post):
    assert_array_equal(post.coef.ppf([[0], [1]])[:, 3], [-np.inf, np.inf])
    assert_allclose(post.coef.cdf([[-np.inf], [np.inf]])[:, 3], [0, 1], atol=1e-15)
    assert_array_equal(post.coef.pdf(np.inf), 0)
    for positive in (post.tau, post.phi, post.sigma):
        assert_array_equal(positive.ppf([0, 1]), [0, np.inf])
        assert_allclose(positive.cdf([-1, 0, np.inf]), [0, 0, 1], atol=1e-15)
        assert_array_equal(positive.pdf([-1, np.inf]), 0)


def test_a_fixed_tau_is_a_point_mass():
    tau = cr.fit(*simulate(12, 34), cr.Shrinkage(2)).tau
    assert (tau.mean(), tau.std(), tau.median(), tau.interval()) == (2, 0, 2, (2, 2))
    assert_array_equal(tau.cdf([1.9, 2]), [0, 1])


@pytest.mark.parametrize("df", [3, 3.5, 10, 1e6])
def test_the_tabulated_t_distribution(df):
    z = np.sinh(np.linspace(-12, 12, 20_001))
    one = np.ones((1, len(z)))
    mixtures = StudentMixtures(df, np.ones(1), 0 * one, one, tabulated=True)
    assert_allclose(mixtures.tail(z), special.stdtr(df, z), atol=1e-10, rtol=0)


@pytest.mark.parametrize(("rows", "has_mean"), [(3, False), (4, True)])
def test_too_few_degrees_of_freedom_for_a_moment(rows, has_mean):
    post = cr.fit(*simulate(rows, 1), cr.Reference())
    assert_array_equal(post.coef.std(), np.inf)
    assert np.isfinite(post.coef.mean()).all() == has_mean
    assert np.isfinite(post.sigma.mean()) == has_mean
    assert np.isfinite(post.coef.interval()).all()
    assert "degrees of freedom" in post.notes[0]


@pytest.mark.parametrize("shape", [(8, 3), (8, 30)])
def test_error_bars_are_narrowest_at_the_data_and_include_the_intercept(route, shape):
    X, y = simulate(*shape)
    X += 50
    post = cr.fit(X, y, cr.Shrinkage(0.5))
    s, inflation = post.textbook().noise_variance, post.df / (post.df - 2)
    assert_allclose(post.predict(X.mean(axis=0)).var(), s * (1 + 1 / 8) * inflation, rtol=1e-9)
    sd = post.predict(np.vstack([X.mean(axis=0), X, 0 * X[0]])).std()
    assert (sd.argmin(), sd.argmax()) == (0, 9)


def test_directions_that_the_data_do_not_see_keep_their_prior(route):
    X, y = simulate(12, 34)
    post = cr.fit(X, y, cr.Shrinkage(0.7, standardize=False))
    unseen = post.contrast(np.append(0, np.linalg.svd(X)[2][-1]))
    scale = np.sqrt(0.7 * post.textbook().noise_variance)
    assert_allclose(unseen.interval(), stats.t.interval(0.95, post.df, 0, scale), rtol=1e-9)


def test_predictions_include_the_noise_and_say_so(post):
    new = simulate(4, 34, seed=1)[0]
    rows, means = post.predict(new), post.predict(new, noise=False)
    noise = post.sigma.var() + post.sigma.mean() ** 2
    assert_allclose(rows.var() - means.var(), noise, rtol=1e-6)
    assert_allclose(post.predict(new, weights=4).var() - means.var(), noise / 4, rtol=1e-6)
    assert "new observation, 90%" in str(rows.summary(0.9))
    assert "regression mean, 95%" in str(means)
    assert post.predict(new[:0]).summary().shape == (0, 6)


def test_contrasts_by_position_and_by_name(post):
    new = simulate(4, 34, seed=1)[0]
    L = design(new)
    assert_allclose(post.contrast(L).std(), post.predict(new, noise=False).std(), rtol=1e-14)
    assert_array_equal(L, design(new))
    assert_allclose(post.contrast(np.eye(35)).summary(), post.summary(), rtol=1e-6)

    vector = np.eye(35)[3] - 2 * np.eye(35)[0]
    expected = post.contrast(vector).interval()
    weights = {"x2": 1, "intercept": -2}
    assert post.contrast(weights).interval() == expected
    assert post.contrast(pd.Series(weights)).interval() == expected
    table = post.contrast(pd.DataFrame([weights, weights], index=["a", "b"])).summary()
    assert_allclose(table.loc["b", ["lower", "upper"]], expected, rtol=1e-12)


def test_hyperparameters_are_functions_of_tau():
    X, y = simulate(12, 34)
    post = cr.fit(X, y)
    table = post.hyperparameters(0.8)
    assert_array_equal(table.loc["tau"], post.tau.ppf([0.5, (1 - 0.8) / 2, 0.9]))
    for column, tau in table.loc["tau"].items():
        hat = design(X) @ np.linalg.solve(post.textbook(tau).precision, design(X).T)
        assert_allclose(table.loc["effective_parameters", column], hat.trace(), rtol=1e-9)
        assert_allclose(table.loc["signal_share", column], 34 * tau / (1 + 34 * tau), rtol=1e-9)


def test_a_kept_covariate_is_not_shrunk_and_the_printed_fit_says_so():
    X, y = simulate(60, 500, noise=1)
    table = pd.DataFrame(X).add_prefix("gene").assign(sex=["f", "m"] * 30)
    post = cr.fit(table, y + 5.6 * (table["sex"] == "m"), cr.Shrinkage(keep="sex"))
    lower, upper = post.contrast({"sex[m]": 1}).interval()
    assert 3 < lower < 5.6 < upper < 8
    assert "Not shrunk: intercept, sex (reference f)" in str(post)
    assert "Shrunk:     gene0, gene1" in str(post)


def test_notes_say_when_single_coefficients_are_mostly_prior():
    assert "mostly prior" in cr.fit(*simulate(30, 500)).notes[-1]
    assert "contrasts" in cr.fit(*simulate(30, 500)).notes[-1]
    assert cr.fit(*simulate(300, 5)).notes == []


def test_the_printed_fit_is_one_screen():
    X, y = simulate(60, 3000)
    names = [f"a rather long name for gene number {j}\x1b[2J" for j in range(3000)]
    text = str(cr.fit(pd.DataFrame(X, columns=names), y, cr.Shrinkage(keep=range(20))))
    assert len(text.splitlines()) <= 55
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text
    for phrase in ("60 rows, 3,000 columns", "signal share", "effective parameters", "sigma"):
        assert phrase in text


@pytest.mark.parametrize(
    ("prior", "phrase"),
    [
        (cr.Reference(), "least squares"),
        (cr.NormalGamma([0, 1, 1, 1], noise_df=2, noise_variance=3), "near 3 on 2 df"),
        (cr.Shrinkage(0.5, standardize=False), "fixed at 0.5, not standardised"),
        (cr.Shrinkage("mml"), "evidence is highest"),
        (cr.Shrinkage(stats.gamma(2, scale=3)), "gamma(2, scale=3)"),
        (cr.Shrinkage(keep=[0, 1, 2]), "say nothing about tau"),
    ],
)
def test_the_printed_fit_names_its_prior(prior, phrase):
    assert phrase in " ".join(str(cr.fit(*simulate(30, 3), prior)).split())


@pytest.mark.parametrize(("shape", "limit"), [((200, 20_000), 1.5), ((100_000, 60), 0.25)])
def test_peak_memory_beyond_the_data(shape, limit):
    X, y = simulate(*shape)
    cr.fit(X[:50, :60], y[:50]).summary()  # imports
    tracemalloc.start()
    post = cr.fit(X, y)
    post.summary()
    post.predict(X[:2]).interval()
    post.sample(2, rng=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < limit * X.nbytes


def test_a_joint_test_matches_a_labelled_value_by_name():
    book = cr.fit(*simulate(20, 3), cr.Reference()).textbook()
    expected = book.joint_test(["x0", "x2"], [1.0, -2.0])
    for value in {"x2": -2.0, "x0": 1.0}, pd.Series([-2.0, 1.0], ["x2", "x0"]):
        assert book.joint_test(["x0", "x2"], value) == expected
    with pytest.raises(ValueError, match="has nothing for 'x2'"):
        book.joint_test(["x0", "x2"], {"x0": 1.0, "x1": -2.0})
