"""The capped prior, against a dense fit at every κ and τ."""

import numpy as np
import oracle
import pandas as pd
import pytest
from capped_oracle import CASES, example, spectra
from numpy.testing import assert_allclose
from scipy import stats

import conjreg as cr
from conjreg._base import tuning
from conjreg.sklearn import ConjugateRegressor

CAPPED = cr.Shrinkage(capped=True)


def both(case):
    X, y, prior, weights, dense = example(case)
    return X, y, cr.fit(X, y, prior, weights=weights), dense.fit(y)


@pytest.mark.parametrize("case", CASES)
def test_the_posterior_is_the_dense_one(case):
    X, _, post, dense = both(case)
    assert_allclose(post.log_evidence, dense.log_evidence, atol=1e-6)
    new, _ = spectra(3, X.shape[1], seed=1)
    every = np.eye(X.shape[1] + 1)
    for ours, L, noise in [
        (post.coef, every, 0),
        (post.contrast(np.diff(every, axis=0)), np.diff(every, axis=0), 0),
        (post.predict(new, weights=np.ones(3)), oracle.design(new), 1),
    ]:
        given, table = dense.given(L, noise), ours.summary()
        mean = dense.weight @ given.mean()
        sd = np.sqrt(dense.weight @ (given.var() + (given.mean() - mean) ** 2))
        assert_allclose((table["mean"] - mean) / sd, 0, atol=1e-6)
        assert_allclose(table["sd"], sd, rtol=1e-5)
        assert_allclose(dense.weight @ given.cdf(table["lower"]), 0.025, atol=1e-6)
        assert_allclose(ours.pdf(mean + sd), dense.weight @ given.pdf(mean + sd), rtol=1e-5)
    phi = stats.gamma(dense.df / 2, scale=2 / dense.squares)
    assert_allclose(dense.weight @ phi.cdf(post.phi.ppf(0.1)), 0.1, atol=1e-6)


def test_the_scales_and_the_draws_are_the_dense_ones():
    _, _, post, dense = both("tall")
    table, signal = post.hyperparameters(), dense.tau * dense.v
    for name, values in [
        ("tau", dense.tau),
        ("signal_share", signal / (1 + signal)),
        ("effective_parameters", dense.effective_parameters()),
    ]:
        assert_allclose(dense.cdf(values, table.loc[name]), [0.5, 0.025, 0.975], atol=1e-3)
    assert_allclose(post.tau.mean(), dense.weight @ dense.tau, rtol=1e-5)
    assert_allclose(post.tau.pdf(dense.tau[:130]) @ dense.tau[:130] * 0.4, 1, rtol=1e-4)

    draws = post.sample(4000, rng=0)
    ranks = [post.tau.cdf(draws["tau"]), *post.coef.cdf(draws["beta"][:1000]).T]
    assert min(stats.kstest(each, "uniform").pvalue for each in ranks) > 1e-3


@pytest.mark.parametrize("simulate", [spectra, oracle.simulate])
def test_the_small_rule_for_many_marginals_agrees_with_the_whole_one(simulate, monkeypatch):
    X, y = simulate(30, 60)
    quick = cr.fit(X, y, CAPPED).summary()
    monkeypatch.setattr(tuning, "WORTH_A_SMALL_RULE", np.inf)
    whole = cr.fit(X, y, CAPPED).summary()
    assert_allclose((quick - whole).iloc[:, :4].div(whole["sd"], axis=0), 0, atol=1e-4)


def test_a_default_fit_says_when_its_prior_suits_the_data_badly():
    X, y = spectra(60, 30)
    post, capped = cr.fit(X, y), cr.fit(X, y, CAPPED)
    factor = np.exp(capped.log_evidence - post.log_evidence)
    said = " ".join(post.notes)
    assert "Shrinkage(capped=True)" in said
    assert "explain nothing" not in said
    assert_allclose(float(said.split("Bayes factor of ")[1].split()[0]), factor, rtol=0.01)
    factor = said.split("Bayes factor of ")[1].split()[0].rstrip(".")
    assert f"against ridge's prior: {factor}" in repr(capped)
    for quiet in capped, cr.fit(*oracle.simulate(60, 30)):
        assert "badly" not in " ".join(quiet.notes)


def test_a_fit_and_its_mean_do_not_test_the_prior(monkeypatch):
    monkeypatch.delattr("conjreg._inference.caps.CappedModel.caps")
    X, y = spectra(60, 30)
    post = cr.fit(X, y)
    assert np.isfinite(post.summary()).all(axis=None)
    with pytest.raises(AttributeError, match="caps"):
        _ = post.notes


def test_updates_files_many_responses_and_the_estimator_give_the_same_posterior(tmp_path):
    X, y = spectra(20, 25)
    post = cr.fit(X, y, CAPPED)
    post.save(tmp_path / "model.conjreg")
    many = cr.fit_many(X, pd.DataFrame({"other": X[:, 0] + y**2, "y": y}), CAPPED)
    for same in [
        cr.fit(X[:12], y[:12], CAPPED).update(X[12:], y[12:]),
        cr.load(tmp_path / "model.conjreg"),
        many["y"],
        ConjugateRegressor(capped=True).fit(X, y).posterior_,
    ]:
        assert same.prior.capped
        oracle.assert_same_posterior(same, post, X[:3], rtol=1e-6)
    assert_allclose(many.summary("x3").loc["y"], post.summary().loc["x3"], rtol=1e-6)


@pytest.mark.parametrize("y", [np.ones(8), np.arange(8.0)], ids=["constant", "exact"])
def test_where_no_cap_can_matter_the_fit_is_ridges(y):
    X = np.column_stack([np.arange(8.0), np.arange(8.0) ** 2])
    assert_allclose(cr.fit(X, y, CAPPED).coef.mean(), cr.fit(X, y).coef.mean(), atol=1e-12)


def test_one_axis_has_ridges_predictions_since_its_cap_only_rescales_tau():
    X, y = oracle.simulate(40, 1)
    capped, ridge = (cr.fit(X, y, prior).predict(X) for prior in (CAPPED, cr.Shrinkage()))
    assert_allclose(capped.interval(), ridge.interval(), rtol=1e-5)


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: cr.Shrinkage(groups="each", capped=True),
        lambda X, y: cr.Shrinkage(random=["cage"], capped=True),
        lambda X, y: cr.Shrinkage("mml", capped=True),
        lambda X, y: cr.Shrinkage(capped="yes"),
        lambda X, y: cr.fit(X, y > 5, CAPPED, family="logit"),
        lambda X, y: cr.scan(X, y, CAPPED),
        lambda X, y: cr.select(X, y, CAPPED),
        lambda X, y: cr.risk(cr.fit(X, y, CAPPED), beta=np.ones(7), sigma=1),
        lambda X, y: cr.fit(X, y, CAPPED).textbook(1.0),
    ],
)
def test_what_does_not_take_a_cap_refuses_it_by_name(call):
    with pytest.raises(ValueError, match="capped"):
        call(*spectra(24, 6))


def test_the_variance_components_are_averaged_over_the_caps():
    _, _, post, dense = both("tall")
    shrunk, signal = post.variance_components().loc["shrunk"], dense.tau * dense.v
    variance = stats.invgamma(dense.df / 2, scale=signal * dense.squares / 2)
    for end, probability in ("", 0.5), ("_lower", 0.025), ("_upper", 0.975):
        below = dense.weight @ variance.cdf(shrunk[f"variance{end}"])
        assert_allclose(below, probability, atol=1e-5)
        share = shrunk[f"share{end}"]
        assert_allclose(dense.cdf(signal, share / (1 - share)), probability, atol=1e-3)


def test_at_a_fixed_tau_the_component_has_the_signal_share():
    post = cr.fit(*spectra(24, 6), cr.Shrinkage(30.0, capped=True))
    share = post.hyperparameters().loc["signal_share", "median"]
    assert_allclose(post.variance_components().loc["shrunk", "share"], share)
