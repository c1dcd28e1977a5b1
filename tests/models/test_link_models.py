"""Models with a link function: their densities, their results from draws, and their refusals."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import simulate
from scipy import special, stats

import conjreg as cr
from conjreg._cli import main

pm = pytest.importorskip("pymc", reason="needs the mcmc extra, and Python 3.12")
from conjreg import models  # noqa: E402
from conjreg.models import SampledPosterior, custom, sample  # noqa: E402
from conjreg.models._building import recipe_of  # noqa: E402
from conjreg.models._draws import add_description  # noqa: E402

pytestmark = [
    pytest.mark.filterwarnings("ignore:The chains have not converged"),
    pytest.mark.filterwarnings("ignore:Estimated shape parameter"),
]

values, y = simulate(12, 15)
X = pd.DataFrame(values).add_prefix("g").assign(one=1.0)
z = (y - y.mean()) / y.std()
KEEP = cr.Shrinkage(keep="g0")
CLASSES = pd.Series(np.where(z > 0, "up", "down"), name="state")
TIMES = pd.DataFrame({"days": 100 * np.exp(z), "died": [1, 1, 0] * 4})
COUNTS = pd.Series(np.round(3 * np.exp(z / 2)), name="count")


def poisson(eta):
    return pm.Poisson.dist(pm.math.exp(eta))


def test_the_predictors_given_the_others_are_those_of_the_dense_covariance():
    design = recipe_of(models.survival(X, TIMES, KEEP)).design
    beta = np.random.default_rng(0).normal(size=(1, 17))
    mean, sd = design.given_the_others(beta, np.array([[0.3]]), np.array([[0.7]]))
    kept = design.origin + (X["g0"] - X["g0"].mean()).to_numpy() * beta[0, 1]
    g = design.H @ beta[0] - kept
    Z = stats.zscore(values[:, 1:], ddof=1)
    K = 0.3**2 * Z @ Z.T + (10 * 0.7) ** 2
    for i in range(12):
        rest = np.arange(12) != i
        slopes = np.linalg.solve(K[rest][:, rest], K[rest, i])
        assert mean[0, i] == pytest.approx(kept[i] + slopes @ g[rest])
        assert sd[0, i] ** 2 == pytest.approx(K[i, i] - slopes @ K[rest, i])


def test_a_family_takes_groups_and_the_users_own_coefficients():
    prior = cr.Shrinkage(keep="g0", groups={"first": ["g1", "g2"]})
    own = {"coefficients": lambda size, sigma: sigma * pm.Laplace("effect", 0, 0.1, shape=size)}
    model = custom(X, COUNTS, prior, family=poisson, **own)
    given = {model["effect"]: np.ones(14), model["log_ratio"]: np.log([4.0, 9.0])}
    beta = model["beta"].eval(given, mode="FAST_COMPILE")
    assert_allclose(beta[2:-1] * values[:, 1:].std(axis=0, ddof=1), [2, 2, *[3] * 12])
    assert "group_tau" in custom(X, COUNTS, prior, family=poisson).named_vars


def made_up_draws(model, **variables):
    """Draws as `sample` would return them, without the cost of compiling the model."""
    import arviz as az

    groups = {"posterior": variables, "observed_data": {"y": recipe_of(model).design.y}}
    dims = {"beta": ["coef"], "y": ["obs"]}
    draws = az.from_dict(
        groups, coords={name: list(model.coords[name]) for name in ("coef", "obs")}, dims=dims
    )
    add_description(draws, recipe_of(model), {})
    return draws


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.concat([X[["g0", "g1"]], CLASSES, TIMES, COUNTS], axis=1).to_csv("data.csv", index=False)

    def run(command):
        return main(command.split()), *capsys.readouterr()

    return run


FEW = X[["g0", "g1"]]
H = np.column_stack([np.ones(12), FEW])
SLOPES = np.random.default_rng(1).normal(0, 0.1, (2, 500, 2)) / FEW.std().to_numpy()
BETA = np.dstack([-SLOPES @ FEW.mean().to_numpy(), SLOPES])
ETA = BETA.reshape(-1, 3) @ H.T


@pytest.mark.parametrize(("family", "cdf"), [("logit", special.expit), ("probit", special.ndtr)])
def test_results_for_classes(family, cdf, run):
    draws = made_up_draws(getattr(models, family)(FEW, CLASSES), beta=BETA)
    post = pickle.loads(pickle.dumps(SampledPosterior(draws)))
    fitted = cr.fit(FEW, CLASSES, family=family)
    assert list(post.summary()) == list(fitted.summary())[:-2]
    assert_allclose(post.summary()["median"], np.median(BETA, axis=(0, 1)))
    assert_allclose(post.predict(FEW).mean(), cdf(ETA).mean(axis=0))
    assert_allclose(post.predict(FEW, noise=False).mean(), ETA.mean(axis=0), atol=1e-12)
    of_own_class = np.where(CLASSES == "up", cdf(ETA), cdf(-ETA))
    assert_allclose(post.loo().pointwise, -np.log(np.mean(1 / of_own_class, axis=0)), atol=1e-3)
    assert cr.compare(post.loo(), fitted.loo()).table["elpd_diff"].notna().all()
    with pytest.raises(ValueError, match="in different ways"):
        cr.compare(post.loo(), cr.loo(FEW, CLASSES, family="normal"))
    with pytest.raises(ValueError, match="does not support weights"):
        post.predict(FEW, weights=2)
    assert not hasattr(post, "sigma")

    draws.to_netcdf("draws.nc", engine="h5netcdf")
    assert "the probability of 'up'" in run("show draws.nc")[1]
    rows = json.loads(run("predict draws.nc data.csv --json")[1])["predictions"]
    assert_allclose([row["probability"] for row in rows], cdf(ETA).mean(axis=0))
    assert "own probabilities" in run("predict draws.nc data.csv --calibrate")[2]


def test_results_for_survival(run):
    beta = BETA + np.array([np.log(100), 0, 0])
    draws = made_up_draws(models.survival(FEW, TIMES), beta=beta, phi=np.full((2, 500), 0.25))
    post, time = SampledPosterior(draws), stats.norm(ETA + np.log(100), 2)
    assert list(post.summary()) == list(cr.fit(FEW, TIMES, family="survival").summary())
    assert_allclose(post.predict(FEW).survival(150), time.sf(np.log(150)).mean(axis=0), atol=0.02)
    log_days = np.log(TIMES["days"].to_numpy())
    density = np.where(TIMES["died"], time.pdf(log_days), time.sf(log_days))
    assert_allclose(post.loo().pointwise, -np.log(np.mean(1 / density, axis=0)), atol=1e-3)

    draws.to_netcdf("draws.nc", engine="h5netcdf")
    assert "C index" in run("loo draws.nc")[1]
    FEW.assign(days=1, died="alive").to_csv("new.csv", index=False)
    table = run("predict draws.nc new.csv --times 150")[1]
    assert "survival_150" in table
    assert "alive" in table


@pytest.mark.full
def test_counts_are_sampled_from_the_command_line(run):
    Path("counts.py").write_text(
        "import pymc as pm\nfamily = lambda eta: pm.Poisson.dist(pm.math.exp(eta))\n"
    )
    out = run("sample data.csv --y count --x g0 g1 --model counts.py --out draws.nc")[1]
    assert "custom family" in out
    assert "against the default fit" not in out
    assert "linear predictor" in run("predict draws.nc data.csv --no-noise")[1]
    rows = json.loads(run("predict draws.nc data.csv --likelihood counts.py --json")[1])
    assert all(row["upper"] % 1 == 0 for row in rows["predictions"])
    run("fit data.csv --y count --x g0 g1 --save normal")
    assert "a whole number" in run("compare normal draws.nc --data data.csv")[2]


@pytest.mark.full
def test_predictions_of_counts_mix_the_draws_distributions():
    draws = sample(custom(FEW, COUNTS, family=poisson))
    rates = np.exp(draws["posterior"]["beta"].to_numpy().reshape(-1, 3) @ H.T)
    predicted = SampledPosterior(draws, poisson).predict(FEW)
    assert_allclose(np.exp(predicted.logpdf(2)), stats.poisson.pmf(2, rates).mean(axis=0))
    assert_allclose(predicted.mean(), rates.mean(axis=0), rtol=0.08)
    assert (predicted.logpdf(2.5) == -np.inf).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--y state --model lasso --family logit", "cannot go with --family logit"),
        ("--y state --model probit --family logit", "cannot go with --family logit"),
        ("--y days died", "needs one column"),
        ("--y days --model survival", "two columns"),
        ("--y state --tau mml", "A logit model does not support"),
    ],
)
def test_mistakes_on_the_command_line(run, options, message):
    status, _, err = run(f"sample data.csv --x g0 g1 {options}")
    assert status == 1
    assert message in err


def counts(prior=KEEP, y=COUNTS, **arguments):
    return lambda: custom(X, y, prior, **{"family": poisson} | arguments)


REFUSALS = {
    "does not support groups": lambda: models.logit(X, CLASSES, cr.Shrinkage(groups="each")),
    "two values": lambda: models.probit(X, COUNTS),
    "Give whole numbers": counts(y=COUNTS + 0.5),
    "not finite at any starting point": counts(y=-COUNTS),
    "does not support weights": counts(weights=np.arange(1, 13)),
    "needs an intercept": counts(intercept=False),
    "noise prior": counts(cr.Shrinkage(noise_df=2, noise_variance=1)),
    "capped": counts(cr.Shrinkage(capped=True)),
    "cannot take Reference": counts(cr.Reference()),
    "Give one of them": counts(likelihood=pm.Normal.dist),
    "family must return": counts(family=lambda eta: pm.Poisson("count", eta)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(ValueError, match=message):
        REFUSALS[message]()


def test_the_approximation_names_the_model_to_sample():
    assert "conjreg.models.probit" in " ".join(cr.fit(X, CLASSES, family="probit").notes)
