"""ArviZ data, from the closed form and from `sample`, and the verdict on its diagnostics."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import design, simulate
from scipy import stats
from simulated import ar1

import conjreg as cr

az = pytest.importorskip("arviz", reason="needs the mcmc extra, and Python 3.12")
import pymc as pm  # noqa: E402

from conjreg.models import diagnose, hierarchical_tau, sample  # noqa: E402

VALUES, Y = simulate(60, 3)
X = pd.DataFrame(VALUES, columns=["a", "b", "c"], index=[f"m{i}" for i in range(60)])
WEIGHTS = np.append(0, np.linspace(0.5, 2, 59))
POST = cr.fit(X, Y, weights=WEIGHTS)


def test_an_old_arviz_is_refused(monkeypatch):
    monkeypatch.setattr(az, "__version__", "0.22.0")
    with pytest.raises(ImportError, match=r"to_arviz needs arviz 1\.1 or later, but this is 0\.22"):
        POST.to_arviz()


@pytest.fixture(scope="module")
def model():
    return hierarchical_tau(X, Y, weights=WEIGHTS)


@pytest.fixture(scope="module")
def sampled(model):
    return sample(model)


@pytest.fixture(params=["exact", "sampled"])
def draws(request):
    if request.param == "exact":
        return POST.to_arviz(X, Y, WEIGHTS)
    return request.getfixturevalue("sampled")


def test_draws_are_named_and_right(draws):
    assert draws["posterior"]["beta"].shape == (4, 1000, 4)
    assert draws["posterior"]["coef"].to_numpy().tolist() == POST.names
    cr.check(draws, POST, alpha=1e-4).assert_passed()
    cr.check(az.extract(draws), POST, alpha=1e-4).assert_passed()
    some = az.extract(draws, num_samples=1500, random_seed=0)
    cr.check(some, POST, alpha=1e-4).assert_passed()
    table = az.summary(draws, var_names=["beta"], ci_prob=0.95, round_to="none")
    assert (abs(table["mean"].to_numpy() - POST.coef.mean()) < 5 * table["mcse_mean"]).all()


def test_the_pointwise_log_likelihood(draws):
    beta, phi = (draws["posterior"][name].to_numpy() for name in ("beta", "phi"))
    sd = 1 / np.sqrt(phi[..., None] * WEIGHTS[1:])
    expected = stats.norm.logpdf(Y[1:], beta @ design(VALUES[1:]).T, sd)
    assert_allclose(draws["log_likelihood"]["y"], expected, rtol=1e-9)
    assert draws["log_likelihood"]["obs"].to_numpy().tolist() == X.index[1:].tolist()


# One weighted row has a Pareto k of about 0.7, even with exact draws, so ArviZ warns by chance.
@pytest.mark.filterwarnings("ignore:Estimated shape parameter of Pareto")
def test_loo_agrees_with_refits_and_compare_prefers_the_true_model(sampled):
    prior = cr.Shrinkage(0.5, standardize=False)
    refits = [
        cr.fit(np.delete(VALUES, i, 0), np.delete(Y, i), prior).predict(VALUES[i]).logpdf(Y[i])
        for i in range(60)
    ]
    assert az.loo(cr.fit(X, Y, prior).to_arviz(X, Y)).elpd == pytest.approx(np.sum(refits), abs=0.3)
    null = cr.fit(X, Y, cr.Shrinkage(1e-6), weights=WEIGHTS).to_arviz(X, Y, WEIGHTS)
    assert az.compare({"null": null, "full": sampled}).index.tolist() == ["full", "null"]


def test_posterior_predictive_draws(model, sampled):
    exact = POST.predict(X[1:], weights=WEIGHTS[1:])
    by_pymc = pm.sample_posterior_predictive(sampled, model, random_seed=0, progressbar=False)
    for draws in by_pymc, POST.to_arviz(X, Y, WEIGHTS):
        ranks = exact.cdf(draws["posterior_predictive"]["y"].to_numpy()[:, ::10].reshape(-1, 59))
        assert stats.kstest(ranks[np.arange(400), np.arange(400) % 59], "uniform").pvalue > 1e-4


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["plot_forest", "plot_trace", "plot_dist", "plot_ppc_dist"])
def test_arviz_plots_accept_exact_draws(name):
    import matplotlib.pyplot as plt

    getattr(az, name)(cr.fit(X, Y, cr.Reference()).to_arviz(X, Y, draws=100))
    assert any(axes.has_data() for axes in plt.gcf().axes)
    plt.close("all")


@pytest.mark.parametrize(
    "arguments",
    [(X, Y), (X, Y + 1, WEIGHTS), (X.to_numpy()[:, ::-1], Y, WEIGHTS), (2 * X, Y, WEIGHTS)],
    ids=["no weights", "another y", "another order", "other units"],
)
def test_other_data_are_refused(arguments):
    with pytest.raises(ValueError, match="not the data of this fit"):
        POST.to_arviz(*arguments)


def test_sampling_is_seeded_and_quiet_and_warns_of_short_chains(model, sampled, capfd):
    assert sampled.attrs["converged"]
    again = sample(model, var_names=["beta"])
    assert list(again["posterior"]) == ["beta"]
    assert_array_equal(again["posterior"]["beta"], sampled["posterior"]["beta"])
    assert_array_equal(again["log_likelihood"]["y"], sampled["log_likelihood"]["y"])
    with pytest.warns(UserWarning, match="effective sample size is below 400"):
        short = sample(model, draws=30, random_seed=1, log_likelihood=False)
    assert not short.attrs["converged"]
    assert "log_likelihood" not in short
    assert capfd.readouterr() == ("", "")


def test_an_interrupted_run_is_not_returned(model, sampled, monkeypatch):
    padded = sampled.copy(deep=True)
    for variable in padded["posterior"].values():
        variable[2, 500:] = np.nan
    for partial in padded, sampled.isel(chain=[0, 1]):
        monkeypatch.setattr(pm, "sample", lambda *_, result=partial, **__: result)
        with pytest.raises(KeyboardInterrupt):
            sample(model)


def as_data(beta, **stats):
    return az.from_dict({"posterior": {"beta": beta}} | ({"sample_stats": stats} if stats else {}))


def test_many_coefficients_do_not_raise_a_false_alarm():
    verdict = diagnose(as_data(ar1(np.random.default_rng(0), 0.65, (4, 1000, 1000))))
    assert verdict.table.loc["beta", "r_hat"] > 1.01
    assert verdict.problems == []


def test_problems_are_named():
    beta = ar1(np.random.default_rng(0), 0.3, (4, 1000, 50))
    apart, stuck, with_nan = beta.copy(), beta.copy(), beta.copy()
    apart[0, :, 7] += 0.6
    stuck[..., 7] = np.arange(4)[:, None]
    with_nan[0, 0, 7] = np.nan
    for message, data in [
        ("disagree about beta", as_data(apart)),
        ("disagree about beta", as_data(stuck)),
        ("no R-hat for beta", as_data(with_nan)),
        ("disagree about beta", as_data(beta[:1] + np.linspace(0, 2, 1000)[:, None])),
        ("never move", as_data(0 * beta)),
        ("with 4 divergences", as_data(beta, diverging=np.eye(4, 1000, dtype=bool))),
    ]:
        verdict = diagnose(data)
        assert not verdict
        assert message in repr(verdict)
