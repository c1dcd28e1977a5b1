import math
import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from priors import PRIORS
from scipy import stats

import conjreg as cr
from conjreg._inference import ManyPosteriors

pytestmark = pytest.mark.filterwarnings("ignore:The evidence is highest")


def simulate(rows, columns, count):
    """From pure noise to almost none, in units and at levels of their own."""
    rng, (X, _) = np.random.default_rng(1), oracle.simulate(rows, columns)
    Y = X @ rng.normal(size=(columns, count)) * np.logspace(-3, 2, count)
    return X, (Y + rng.normal(size=(rows, count)) + 50) * 10.0 ** rng.integers(-6, 7, count)


def assert_same_as_separate_fits(many, X, Y, *arguments):
    new = X[:3] + 1
    predictive = many.predict(new)
    for j, y in enumerate(Y.T):
        alone = cr.fit(X, y, *arguments)
        oracle.assert_same_posterior(many[j], alone, new, rtol=1e-7)
        for stacked, own in (
            (many.coef_mean[j], alone.coef),
            (predictive.mean()[:, j], alone.predict(new)),
        ):
            assert (
                np.abs(stacked - own.mean()) <= 1e-6 * own.std() + 1e-12 * np.abs(y).max()
            ).all()


@pytest.mark.parametrize("shape", [(60, 5), (13, 11), (12, 30)])
@pytest.mark.parametrize("prior", PRIORS)
def test_it_equals_separate_fits(shape, prior, route):
    X, Y = simulate(*shape, 7)
    if prior == "groups":  # Each response integrates its scales alone, which is slow.
        Y = Y[:, ::3]
    arguments = PRIORS[prior](shape[1] + 1), True, np.linspace(0, 2, shape[0])
    Y = Y / Y.std(axis=0) if arguments[0].noise_df else Y
    assert_same_as_separate_fits(cr.fit_many(X, Y, *arguments), X, Y, *arguments)


@pytest.mark.parametrize("prior", [cr.Shrinkage(), cr.Shrinkage(0.1)], ids=repr)
def test_few_responses_need_no_eigenvectors(prior, monkeypatch):
    X, Y = simulate(160, 200, 2)
    with monkeypatch.context() as patch:
        patch.delattr("conjreg._linalg.kernel.Tridiagonal.eigenvectors")
        many = cr.fit_many(X, Y, prior)
    assert_same_as_separate_fits(many, X, Y, prior)
    expected = cr.fit(X, Y[:, 1], prior).coef["x3"].summary().iloc[0]
    assert_allclose(many.summary("x3").loc["y1"], expected, rtol=1e-6)


def test_least_squares_and_no_intercept():
    X, Y = simulate(30, 4, 6)
    for arguments in (cr.Reference(), True), (cr.Shrinkage(), False):
        assert_same_as_separate_fits(cr.fit_many(X, Y, *arguments), X, Y, *arguments)


@pytest.mark.parametrize("shape", [(300, 20), (40, 100)])
@pytest.mark.parametrize(
    "prior",
    [
        cr.Shrinkage(),
        cr.Shrinkage("mml"),
        cr.Shrinkage(stats.lognorm(2)),
        cr.Factors(3),
        cr.Factors(3, math.inf),
    ],
    ids=["default", "mml", "scipy", "factors", "flat"],
)
def test_the_responses_are_not_solved_one_by_one(shape, prior, monkeypatch):
    solved, solve = [], ManyPosteriors._infer
    monkeypatch.setattr(
        ManyPosteriors, "_infer", lambda self, i, *given: solved.append(i) or solve(self, i, *given)
    )
    many = cr.fit_many(*simulate(*shape, 600), prior)
    assert len(solved) < 12
    for j in range(0, 600, 37):
        assert (np.abs(many.coef_mean[j] - many[j].coef.mean()) <= 1e-6 * many[j].coef.std()).all()


@pytest.mark.parametrize("shape", [(30, 4), (12, 30)])
def test_constant_and_exact_responses_among_the_others(shape, route):
    X, Y = simulate(*shape, 4)
    Y[:, 1], Y[:, 2] = 7.0, X[:, :2] @ [1, 2]
    assert_same_as_separate_fits(cr.fit_many(X, Y), X, Y)


def test_names_and_distributions():
    X, Y = simulate(15, 4, 3)
    many = cr.fit_many(X, pd.DataFrame(Y, columns=["a", "b", "c"]))
    assert [post.response for post in many] == many.responses == ["a", "b", "c"]
    assert many["c"].summary().equals(many[-1].summary())
    predictive, alone = many.predict(X[:2], noise=False), many["b"].predict(X[:2], noise=False)
    assert_allclose(np.array(predictive.interval())[..., 1], alone.interval())
    assert_allclose(predictive.std()[:, 1], alone.std())
    assert_allclose(predictive.logpdf(Y[:2])[:, 1], alone.logpdf(Y[:2, 1]))
    assert_allclose(predictive.cdf(Y[:2])[:, 1], alone.cdf(Y[:2, 1]))
    assert repr(many).startswith("Posteriors for 3 responses: 15 rows, 4 columns")


@pytest.mark.parametrize("prior", ["default", "full", "groups"])
def test_saving_and_updating(prior, tmp_path):
    X, Y = simulate(30, 12, 3)
    Y = pd.DataFrame(Y / Y.std(axis=0), columns=["a", "b", "c"])
    prior = PRIORS[prior](13)
    many = cr.fit_many(X[:8], Y[:8], prior)
    many.save(tmp_path / "all")
    again = cr.load(tmp_path / "all")
    assert_allclose(again.coef_mean, many.coef_mean, rtol=1e-12)
    assert_array_equal(again.responses, many.responses)
    assert_same_as_separate_fits(
        again.update(X[8:], Y[8:][["c", "a", "b"]]), X, Y.to_numpy(), prior
    )
    many["b"].save(tmp_path / "one")
    oracle.assert_same_posterior(
        cr.load(tmp_path / "one").update(X[8:], Y["b"][8:]), cr.fit(X, Y["b"], prior), X
    )


def test_mistakes_are_refused_with_the_response_named():
    X, Y = simulate(12, 30, 3)
    frame = pd.DataFrame(Y, columns=["a", "b", "c"])
    with pytest.raises(ValueError, match=r"y \('b'\) has a missing value in row 4"):
        cr.fit_many(X, frame.assign(b=frame["b"].where(frame.index != 4)))
    with pytest.raises(ValueError, match="'c' is also a column of X"):
        cr.fit_many(pd.DataFrame(X).assign(c=frame["c"]), frame)
    with pytest.raises(ValueError, match="use fit_many"):
        cr.fit(X, Y)
    with pytest.raises(ValueError, match="a row for each sample"):
        cr.fit_many(X, Y.T)
    with pytest.raises(ValueError, match="Give the same ones"):
        cr.fit_many(X, frame).update(X + 1, frame.rename(columns={"a": "d"}))
    with pytest.raises(ValueError, match="Did you mean 'a'"):
        cr.fit_many(X, frame)["A"]
    X[1], Y[1, 2] = X[0], Y[0, 2]
    with pytest.raises(ValueError, match=r"response 'y2'.*duplicated row"):
        cr.fit_many(X, Y)


def test_limits_of_mml_are_warned_of_once():
    X, Y = simulate(20, 4, 3)
    Y[:, 1] -= oracle.design(X) @ np.linalg.lstsq(oracle.design(X), Y[:, 1])[0]
    Y[:, 0] = Y[:, 2]
    with pytest.warns(UserWarning, match="0 or infinity for 'y1'\\."):
        cr.fit_many(X, Y, cr.Shrinkage("mml"))


def test_predictions_own_their_arguments():
    X, Y = simulate(15, 4, 2)
    many, new, weights = cr.fit_many(X, Y), X[:2].copy(), np.ones(2)
    predictive, expected = (
        many.predict(new, weights=weights),
        many[1].predict(new, weights=weights).summary(),
    )
    new += 1
    weights *= 100
    assert_allclose(pickle.loads(pickle.dumps(predictive)).summary().loc["y1"], expected)


def test_an_ill_conditioned_design_takes_the_accurate_route_only_if_it_must():
    rng = np.random.default_rng(0)
    X = (
        np.linalg.qr(rng.normal(size=(41, 40)))[0]
        * np.logspace(0, -5, 40)
        @ rng.normal(size=(40, 80))
    )
    X += 1e-5 * rng.normal(size=X.shape)
    Y = X @ rng.normal(size=(80, 3)) + rng.normal(size=(41, 3))
    for prior, fast in (cr.Shrinkage(1.0), True), (cr.Shrinkage(1e9), False):
        many = cr.fit_many(X, Y, prior)
        assert many._many.parts[0].form.squared == fast
        assert_same_as_separate_fits(many, X, Y, prior)
