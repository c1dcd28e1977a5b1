"""Tables, predictions and leave-one-out from draws."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import simulate
from scipy import integrate, stats

import conjreg as cr

pm = pytest.importorskip("pymc", reason="needs the mcmc extra, and Python 3.12")
import xarray as xr  # noqa: E402

from conjreg import models  # noqa: E402
from conjreg.models import SampledPosterior, sample  # noqa: E402
from conjreg.models._draws import marginals  # noqa: E402
from conjreg.models._draws.errors import CustomErrors, StandardErrors  # noqa: E402

pytestmark = [
    pytest.mark.filterwarnings("ignore:The chains have not converged"),
    pytest.mark.filterwarnings("ignore:Estimated shape parameter"),
]
FIXTURES = Path(__file__).parents[1] / "fixtures"

values, y = simulate(24, 30)
X = pd.DataFrame(values, [f"s{i}" for i in range(24)]).add_prefix("g").rename_axis("id")
X = X.assign(one=1.0, batch=["lone", *"ab" * 11, "a"])
WEIGHTS = np.geomspace(0.2, 5, 24)
PRIOR = cr.Shrinkage(0.05, "batch")
EXACT = cr.fit(X, y, PRIOR, weights=WEIGHTS)


@pytest.fixture(scope="module", params=["horseshoe", "student_t", "normal_gamma"])
def draws(request):
    """Of EXACT, by each route to leave-one-out."""
    if request.param == "horseshoe":
        slab = {"slab_scale": math.sqrt(0.05), "slab_df": math.inf}
        return sample(models.horseshoe(X, y, cr.Shrinkage(1e12, "batch"), True, WEIGHTS, **slab))
    options = {"nu": 1e6} if request.param == "student_t" else {}
    return sample(getattr(models, request.param)(X, y, PRIOR, True, WEIGHTS, **options))


@pytest.fixture(scope="module")
def robust():
    return sample(models.student_t(X, y, cr.Shrinkage(keep="batch")), 100, 2)


def assert_close(table, exact):
    """To about five Monte Carlo errors."""
    assert table.index.equals(exact.index)
    assert table.columns.equals(exact.columns)
    assert table.columns.name == exact.columns.name
    assert table.isna().equals(exact.isna())
    for column, tolerance in ("mean", 0.1), ("sd", 0.08), ("lower", 0.3), ("upper", 0.3):
        assert not ((table[column] - exact[column]).abs() > tolerance * exact["sd"]).any()


def test_draws_have_the_explained_share_and_the_kept_columns_error(draws):
    post, exact = SampledPosterior(draws), cr.loo(X, y, PRIOR, weights=WEIGHTS)
    shares = [each.hyperparameters().loc["explained_share"] for each in (post, EXACT)]
    np.testing.assert_allclose(*shares, atol=0.03)
    np.testing.assert_allclose(post.loo().kept_only, exact.kept_only)


def test_draws_name_far_rows_and_give_a_binary_y_no_prob_positive(caplog):
    post = SampledPosterior(sample(models.student_t(values[:, :3], y > 10), 20, 1))
    assert post.predict(values[:, :3]).summary()["distance"].max() == pytest.approx(1)
    assert not caplog.text
    assert "prob_positive" not in post.predict(100 * values[:1, :3]).summary()
    assert "Far outside the training data" in caplog.text


def test_the_results_are_those_of_the_closed_form(draws):
    post, new = SampledPosterior(draws), X[::-3][X.columns[::-1]]
    assert_close(post.summary(0.9), EXACT.summary(0.9))
    assert (post.summary() - EXACT.summary())["prob_positive"].abs().max() < 0.05
    for options in {}, {"noise": False}, {"weights": 0.1}:
        assert_close(
            post.predict(new, **options).summary(), EXACT.predict(new, **options).summary()
        )
    at = EXACT.predict(new).ppf([[0.2], [0.6]])
    np.testing.assert_allclose(
        post.predict(new).logpdf(at), EXACT.predict(new).logpdf(at), atol=0.1
    )
    np.testing.assert_allclose(post.predict(new).cdf(at).T, [[0.2, 0.6]] * len(new), atol=0.04)
    contrast = {"g1": 1, "batch[b]": -2}
    assert_close(post.contrast(contrast).summary(), EXACT.contrast(contrast).summary())
    assert post.sigma.interval() == pytest.approx(EXACT.sigma.interval(), rel=0.05)
    assert (post.names, post.rows) == (EXACT.names, 24)
    assert post.reference_levels == EXACT.reference_levels
    assert post.shrunk.tolist() == EXACT.shrunk.tolist()
    assert post.notes == EXACT.notes[:1]


def test_leave_one_out_is_that_of_the_closed_form(draws):
    result, exact = SampledPosterior(draws).loo(), cr.loo(X, y, PRIOR, weights=WEIGHTS)
    np.testing.assert_allclose(result.pointwise, exact.pointwise, atol=0.1)
    assert result.rmse == pytest.approx(exact.rmse, rel=1e-3)
    assert_close(result.summary(), exact.summary())
    assert result.surprising(1).index == exact.surprising(1).index
    assert "alone determines a coefficient: s0" in result.notes[-1]
    comparison = cr.compare(sampled=result, exact=exact)
    assert comparison.table["elpd_diff"].abs().max() < 0.2
    assert "draws give no evidence" in repr(comparison)
    assert len(cr.compare(result, result).table) == 2


def test_with_many_rows_the_draws_are_reweighted_as_arviz_does():
    import arviz

    X, y = simulate(80, 2)
    draws = sample(models.lasso(X, y, weights=np.linspace(1, 3, 80)))
    result = SampledPosterior(draws).loo()
    assert result.elpd == pytest.approx(arviz.loo(draws).elpd, abs=0.01)
    assert result.rmse == pytest.approx(cr.loo(X, y, weights=np.linspace(1, 3, 80)).rmse, rel=0.01)


def test_pareto_warnings_are_passed_on():
    X, y = simulate(40, 2)
    y[7] += 1000
    with pytest.warns(UserWarning, match="Pareto"):
        result = SampledPosterior(sample(models.lasso(X, y))).loo()
    assert result.pareto_k[7] > 0.7
    assert "(row 7)" in result.notes[0]
    comparison = cr.compare(exact=cr.loo(X, y), lasso=result)
    assert f"For 'lasso': {result.notes[0]}" in comparison.notes
    assert "ranking in doubt" in repr(comparison)


@pytest.mark.parametrize("nu", [2.01, 5, 300])
@pytest.mark.parametrize(("miss", "spread"), [(0.3, 0.1), (4, 2), (30, 50), (300, 0.5)])
def test_the_density_of_a_t_error_plus_a_normal_one(nu, miss, spread):
    error = stats.t(nu, scale=1.5).logpdf

    def integrand(shift):
        return math.exp(stats.norm.logpdf(shift, 0, spread) + error(miss - shift) - error(miss))

    ends = -12 * spread, 12 * spread
    literal = integrate.quad(integrand, *ends, points=[0, min(miss, ends[1])], epsabs=0, limit=500)
    given = (np.full((1, 1), value) for value in (miss, 1.5, spread))
    density = StandardErrors(np.array([nu])).log_density_with_spread(*given)
    assert density.item() == pytest.approx(math.log(literal[0]) + error(miss), abs=1e-4)


def test_a_custom_likelihood_takes_its_variables_from_the_draws(robust):
    def likelihood(mean, sigma):
        return pm.StudentT.dist(pm.Gamma("nu", 2, 0.1), mu=mean, sigma=sigma)

    posterior = robust["posterior"].to_dataset()
    own, usual = CustomErrors(likelihood, posterior), StandardErrors(posterior["nu"].to_numpy())
    mean, sigma = np.random.default_rng(0).uniform(1, 9, (2, 200, 30))
    given = np.arange(30.0), mean, sigma
    np.testing.assert_allclose(own.log_density(*given), usual.log_density(*given))
    errors = stats.t.cdf(
        (own.draw(mean, sigma) - mean) / sigma, posterior["nu"].data.reshape(-1, 1)
    )
    assert stats.kstest(errors.ravel(), "uniform").pvalue > 1e-4
    for by_row in (
        lambda m, s: likelihood(m + np.zeros(30), s),
        lambda m, s: pm.StudentT.dist(
            pm.Flat("nu"), mu=m + 0 * pm.Flat("w", shape=m.shape), sigma=s
        ),
    ):
        with_rows = posterior.assign(w=(("chain", "draw", "w_dim"), np.zeros((2, 100, 30))))
        with pytest.raises(ValueError, match="for each training row"):
            CustomErrors(by_row, with_rows).verify(*given, usual.log_density(*given))
    with pytest.raises(ValueError, match="lack 'nu'"):
        CustomErrors(likelihood, posterior.drop_vars("nu")).draw(mean, sigma)


def test_a_prediction_does_not_depend_on_the_other_rows(robust, monkeypatch):
    post = SampledPosterior(robust)
    whole = post.predict(X).summary()
    pd.testing.assert_frame_equal(post.predict(X[5:7]).summary(), whole[5:7])
    monkeypatch.setattr(marginals, "_BLOCK", 1000)
    pd.testing.assert_frame_equal(post.predict(X).summary(), whole)
    assert post.predict(X[:0]).summary().empty


def test_the_summary_is_that_of_the_draws(robust):
    beta, coef = (
        robust["posterior"]["beta"].to_numpy().reshape(200, -1),
        SampledPosterior(robust).coef,
    )
    np.testing.assert_allclose(coef.interval(0.8), np.quantile(beta, [0.1, 0.9], axis=0))
    np.testing.assert_allclose(coef.std(), beta.std(axis=0))
    later = SampledPosterior(robust.isel(draw=slice(50, None)))
    np.testing.assert_allclose(
        later.coef.mean(), robust["posterior"]["beta"][:, 50:].mean(axis=(0, 1))
    )


def test_results_can_be_pickled(robust):
    post = SampledPosterior(robust)
    for result in post.coef, post.predict(X), post.loo():
        pd.testing.assert_frame_equal(
            result.summary(), pickle.loads(pickle.dumps(result)).summary()
        )


def test_the_plots_take_draws(robust):
    post = SampledPosterior(robust)
    assert len(cr.plot.coefficients(post, most=7).get_yticks()) == 7
    assert "of 24 inside" in cr.plot.predictions(post, X, y).texts[-1].get_text()
    assert "of 23 inside" in cr.plot.loo(post.loo()).texts[-1].get_text()


def test_version_1_draws_give_the_answers_that_they_gave():
    with xr.open_datatree(FIXTURES / "v1_draws.nc", engine="h5netcdf") as tree:
        post = SampledPosterior(tree.load())
    answers = json.loads((FIXTURES / "v1_draws.json").read_text())
    assert post.names == answers["names"]
    np.testing.assert_allclose(post.coef.mean(), answers["mean"])
    np.testing.assert_allclose(
        post.predict(pd.DataFrame(answers["new"])).mean(), answers["predicted"]
    )
    assert post.loo().elpd == pytest.approx(answers["elpd"], abs=0.05)


def test_refusals(robust):
    newer = robust.copy(deep=True)
    newer["conjreg"].attrs["description"] = '{"version": 3}'
    model = models.lasso(values, y)
    for message, call in {
        "do not say what model": lambda: SampledPosterior(EXACT.to_arviz(draws=5)),
        "Upgrade conjreg": lambda: SampledPosterior(newer),
        "every coefficient": lambda: SampledPosterior(robust.isel(coef=[0, 1])),
        "give it in a list": lambda: SampledPosterior(robust.sel(chain=0)),
        "closed form": lambda: cr.plot.tau(SampledPosterior(robust)),
        "need no function": lambda: SampledPosterior(robust, print),
        "only for new observations": lambda: SampledPosterior(robust).coef.logpdf(0),
        "lack 'phi'": lambda: SampledPosterior(sample(model, 5, var_names="beta")),
        "log_likelihood=True": lambda: SampledPosterior(
            sample(model, 5, log_likelihood=False)
        ).loo(),
        "at least 100 draws": lambda: SampledPosterior(sample(model, 5)).loo(),
        r"SampledPosterior\(draws\).loo": lambda: cr.compare(a=robust, b=EXACT),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_draws_have_coefficients_by_name_views_and_residuals(robust):
    post = SampledPosterior(robust)
    beta = robust["posterior"]["beta"].sel(coef=["g3", "g1"]).to_numpy().reshape(-1, 2)
    assert post.coef["g3"].mean() == pytest.approx(beta[:, 0].mean())
    assert post.coef.cov(["g3", "g1"]).to_numpy() == pytest.approx(np.cov(beta.T, bias=True))
    left_out = post.loo()
    for result in post, left_out, post.predict(X), models.diagnose(robust):
        assert "<table" in result._repr_html_()
    inside = cr.plot.residuals(left_out, level=1 - 1e-12).lines[-2].get_ydata()
    tails = left_out.summary()["tail_probability"].dropna()
    assert 2 * stats.norm.sf(np.abs(inside)) == pytest.approx(tails.to_numpy())
