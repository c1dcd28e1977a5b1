"""The non-conjugate models and their Gibbs samplers, against answers found in other ways.

A mean may be 4.5 Monte Carlo errors off, and `check` runs at 1e-4, so that the whole file raises a
false alarm under 1% of the time.
"""

import math
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
import quadrature
from oracle import simulate
from scipy import stats
from simulated import ar1, expression_like

import conjreg as cr

pm = pytest.importorskip("pymc", reason="needs the mcmc extra, and Python 3.12")
import arviz as az  # noqa: E402

from conjreg import models  # noqa: E402
from conjreg.models import SampledPosterior, _gibbs, sample  # noqa: E402

ALPHA, ERRORS = 1e-4, 4.5
NOISE = {"noise_df": 6, "noise_variance": 4.0}
full = pytest.mark.full
# Convergence is asserted where it is promised.
pytestmark = pytest.mark.filterwarnings("ignore:The chains have not converged")


@pytest.fixture(autouse=True)
def many_swaps(monkeypatch, request):
    """Propose swaps often, since with few columns the horseshoe would hardly try them."""
    if "default_settings" not in request.node.name:
        monkeypatch.setattr(_gibbs.horseshoe, "_SWAP_CHANCE", 1.0)


def run(model, sampler, draws, **options):
    settings = {"target_accept": 0.99, "tune": 1000} if sampler == "nuts" else {"thin": 2}
    return sample(model, draws, sampler=sampler, log_likelihood=False, **settings | options)


def limit(name, X, y, weights, distance):
    """A model that is conjugate if the distance is great, and the prior that it then has."""
    arguments = {"X": X, "y": y, "weights": weights}
    prior = cr.Shrinkage(0.3, keep=0, **NOISE)
    if name == "horseshoe":  # every scale is far above a fixed slab
        options = {"slab_scale": math.sqrt(0.3), "slab_df": math.inf}
        arguments |= {"prior": cr.Shrinkage(distance * 1e-4, keep=0, **NOISE), **options}
    elif name == "lasso":  # a Laplace prior and a normal one differ little where both are flat
        arguments["prior"] = prior = cr.Shrinkage(distance * 1e-3, keep=0)
    elif name == "student_t":
        prior = cr.Shrinkage(keep=0)
        arguments |= {"prior": prior, "nu": min(2 + distance, 1e9)}
    elif name == "unscaled_normal":  # the noise is as good as known
        noise = {"noise_df": min(distance, 1e6), "noise_variance": 4.0}
        residual = cr.fit(X[:, 0], y, cr.Reference(), weights=weights).textbook().noise_variance
        prior = cr.Shrinkage(0.3, keep=0, **noise)
        arguments["prior"] = cr.Shrinkage(0.3 * 4.0 / residual, keep=0, **noise)
    else:
        prior = cr.Shrinkage(keep=0, **NOISE)
        arguments["prior"] = prior
        arguments["likelihood"] = lambda m, s: pm.StudentT.dist(distance, mu=m, sigma=s)
    return getattr(models, name)(**arguments), prior


@pytest.mark.parametrize(
    ("name", "sampler", "shape"),
    [
        ("horseshoe", "gibbs", (20, 45)),
        pytest.param("horseshoe", "gibbs", (60, 5), marks=full),
        ("lasso", "gibbs", (60, 5)),
        ("student_t", "gibbs", (20, 45)),
        pytest.param("student_t", "gibbs", (60, 5), marks=full),
        pytest.param("unscaled_normal", "nuts", (20, 45), marks=full),
        pytest.param("horseshoe", "nuts", (20, 45), marks=full),
        pytest.param("lasso", "nuts", (60, 5), marks=full),
        pytest.param("student_t", "nuts", (60, 5), marks=full),
        pytest.param("custom", "nuts", (20, 45), marks=full),
    ],
    ids=str,
)
def test_the_conjugate_limit_passes_the_check(name, sampler, shape):
    X, y = simulate(*shape)
    weights = np.geomspace(0.3, 3, len(y))
    # NUTS cannot follow a non-centred model to a prior that is flatter than this.
    distance = 1e6 if name == "lasso" else 1e9
    if sampler == "gibbs":
        distance = 1e13
    model, prior = limit(name, X, y, weights, distance)
    post = cr.fit(X, y, prior, weights=weights)
    cr.check(run(model, sampler, 2000), post, ALPHA).assert_passed()
    if sampler == "gibbs":
        model, prior = limit(name, X, y, weights, 1.0)
        post = cr.fit(X, y, prior, weights=weights)
        assert cr.check(run(model, sampler, 2000), post, ALPHA).verdict == "fail"


def small(columns):
    """Two similar columns, a modest effect, unequal weights and one wild row."""
    rng = np.random.default_rng(0)
    X = (ar1(rng, 0.85, (12, 2)) + 3)[:, :columns] * [10, 0.1][:columns]
    weights = np.geomspace(2, 20, 12)
    y = 5 + 0.06 * X[:, 0] + rng.normal(size=12) / np.sqrt(weights)
    y[3] += 1.5
    return X, y, weights


@cache
def integrated(name):
    if name in quadrature.SCALE_PRIORS:
        return quadrature.two_scales(name, *small(2))
    return quadrature.one_coefficient(name, *small(1))


def series(draws):
    """The chains of each quantity whose mean is compared."""
    posterior = {name: values.to_numpy() for name, values in draws["posterior"].items()}
    found = {f"log {name}": np.log(v) for name, v in posterior.items() if v.ndim == 2}
    for j, beta in enumerate(np.moveaxis(posterior["beta"], 2, 0)):
        found |= {f"beta {j}": beta, f"beta {j} squared": beta**2}
    return found


def distance_from_integration(name, sampler, draws):
    """The largest distance of a sampled mean from the integral, in Monte Carlo errors."""
    X, y, weights = small(2 if name in quadrature.SCALE_PRIORS else 1)
    own = {
        "coefficients": lambda size, sigma: pm.Cauchy("effect", 0, 0.2, shape=size),
        "likelihood": pm.Logistic.dist,
    }
    model = getattr(models, name)(X, y, weights=weights, **own if name == "custom" else {})
    found = series(run(model, sampler, draws))
    exact = integrated(name)
    return max(abs(found[key].mean() - exact[key]) / az.mcse(found[key]) for key in exact)


@pytest.mark.parametrize(
    ("name", "sampler", "draws"),
    [
        *((name, "gibbs", 4000) for name in ("horseshoe", "lasso", "student_t")),
        pytest.param("unscaled_normal", "nuts", 4000, marks=full),
        pytest.param("custom", "nuts", 4000, marks=full),
        *(
            pytest.param(name, sampler, 50_000, marks=full)
            for name in ("horseshoe", "lasso", "student_t")
            for sampler in ("gibbs", "nuts")
        ),
    ],
)
def test_one_or_two_coefficients_agree_with_integration(name, sampler, draws):
    distance = distance_from_integration(name, sampler, draws)
    print(f"\n{name} by {sampler}, 4 × {draws:,}: {distance:.1f} errors from integration", end="")
    assert distance < ERRORS


def plant(bug, monkeypatch):
    def wrap(owner, name, change):
        right = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: change(right, *arguments))

    if bug == "half of tau's Jacobian":
        wrap(_gibbs.Chain, "tau_log_ratio", lambda f, c, tau: f(c, tau) - math.log(tau / c.tau) / 2)
    elif bug == "faint scales move for free":
        wrap(_gibbs.horseshoe, "_stretch_faint", lambda f, *given: (f(*given)[0], 0.0))
    elif bug == "one more degree of freedom":
        wrap(_gibbs.Chain, "draw_phi", lambda _, c, b: c.rng.chisquare(c.problem.df + 1) / b)
    elif bug == "the Laplace scale lacks its root 2":
        wrap(_gibbs.LassoChain, "_variances_given", lambda f, c, sizes: f(c, sizes * math.sqrt(2)))


@full
@pytest.mark.parametrize(
    ("name", "bug"),
    [
        ("horseshoe", "faint scales move for free"),
        ("student_t", "one more degree of freedom"),
        ("lasso", "the Laplace scale lacks its root 2"),
        ("horseshoe", "half of tau's Jacobian"),
    ],
)
def test_a_planted_bug_disagrees_with_integration(name, bug, monkeypatch):
    plant(bug, monkeypatch)
    distance = distance_from_integration(name, "gibbs", 4000)
    print(f"\n{name}, {bug}: {distance:.0f} errors from integration", end="")
    assert distance > ERRORS


@full
@pytest.mark.parametrize("shape", [(15, 30), (40, 8)], ids=str)
@pytest.mark.parametrize("name", ["horseshoe", "lasso", "student_t"])
def test_gibbs_agrees_with_nuts(name, shape):
    X, y = expression_like(*shape)
    model = getattr(models, name)(X, y, cr.Shrinkage(keep=1, noise_df=10, noise_variance=0.3))
    by_nuts = run(model, "nuts", 4000)
    table = models.diagnose(by_nuts).table
    assert (table["r_hat"] < table["limit"]).all()
    theirs, ours = series(by_nuts), series(run(model, "gibbs", 4000))
    distance = max(
        abs(ours[key].mean() - theirs[key].mean())
        / np.hypot(*(az.mcse(v[key]) for v in (ours, theirs)))
        for key in ours
    )
    print(f"\n{name} {shape}: Gibbs is {distance:.1f} errors from NUTS", end="")
    assert distance < ERRORS


def calibration(name, replicates):
    """p-values for the uniformity of the truth's ranks among draws (Talts et al. 2018)."""
    rng = np.random.default_rng(0)
    n, p = 8, 20
    kept = 9  # draws for each replicate
    X, weights = ar1(rng, 0.9, (n, p)), rng.uniform(0.5, 2, n)
    sds = np.sqrt(weights @ X**2 / n)
    ranks = []
    for seed in range(replicates):
        truth = {"phi": rng.gamma(3, 1 / 12), "tau": math.exp(rng.logistic()) / p}
        variances, errors = truth["tau"], rng.normal(size=n)
        if name == "horseshoe":
            truth["tau"], truth["slab"] = (rng.standard_cauchy() / 3) ** 2 / n, 8 / rng.gamma(2)
            variances = 1 / (1 / (truth["tau"] * rng.standard_cauchy(p) ** 2) + 1 / truth["slab"])
        elif name == "lasso":
            variances *= rng.exponential(size=p)
        else:
            truth["nu"] = 2 + rng.gamma(2, 10)
            errors = rng.standard_t(truth["nu"], n)
        truth["beta"] = rng.normal(size=p) * np.sqrt(variances / truth["phi"]) / sds
        y = X @ truth["beta"] + errors / np.sqrt(weights * truth["phi"])

        model = getattr(models, name)(X, y, cr.Shrinkage(**NOISE), False, weights)
        draws = sample(model, kept, 1, seed, thin=20, tune=100, log_likelihood=False)["posterior"]
        values = {key: np.concatenate([[truth[key]], draws[key][0]]) for key in truth}
        beta, phi = values.pop("beta"), values["phi"]
        values |= {
            "a coefficient": beta[:, 0],
            "two neighbours": beta[:, 4] * beta[:, 5],
            "the largest": np.abs(beta).max(axis=1),
            "the median size": np.median(np.abs(beta), axis=1),
            "log likelihood": n * np.log(phi) - phi * ((y - beta @ X.T) ** 2 @ weights),
        }
        ranks.append({key: np.sum(v[1:] < v[0]) for key, v in values.items()})
    return pd.DataFrame(ranks).apply(
        lambda column: stats.chisquare(np.bincount(column, minlength=kept + 1)).pvalue
    )


@full
@pytest.mark.parametrize("name", ["horseshoe", "lasso", "student_t"])
def test_gibbs_is_calibrated(name):
    p_values = calibration(name, 1000)
    print(f"\n{name}, smallest of {len(p_values)} p-values: {p_values.min():.3f}", end="")
    assert p_values.min() > ALPHA


@full
def test_a_planted_bug_is_not_calibrated(monkeypatch):
    plant("half of tau's Jacobian", monkeypatch)
    assert calibration("horseshoe", 300).min() < ALPHA


@full
@pytest.mark.parametrize(
    ("name", "table"),
    [
        *product(["horseshoe", "lasso"], ["70 × 1,000", "eyedata", "riboflavin"]),
        *product(["student_t", "unscaled_normal"], ["70 × 1,000", "eyedata"]),
    ],
)
def test_wide_data_converge_with_default_settings(name, table, request):
    if table == "70 × 1,000":
        X, y = expression_like(70, 1000)
    else:
        X = pd.read_csv(request.getfixturevalue("data") / f"{table}.csv.gz")
        y = X.pop("y")
    draws = sample(getattr(models, name)(X, y))
    print(f"\n{name}, {table}: {draws.attrs['convergence']}")
    assert draws.attrs["converged"]
    slopes = draws["posterior"]["beta"].to_numpy()[..., 1:]
    largest = np.argsort(np.abs(slopes.mean(axis=(0, 1))) * np.std(np.asarray(X), axis=0))[-10:]
    assert az.rhat(slopes[..., largest]).max() <= 1.01


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("name", ["horseshoe", "lasso", "student_t"])
@full
def test_leave_one_out_agrees_with_refits(name):
    """Without standardising, and with τ's prior given, a refit has the same prior."""
    X, y = expression_like(16, 30)
    weights = np.geomspace(0.5, 2, 16)
    prior = cr.Shrinkage(stats.lognorm(1, scale=0.05), standardize=False)
    y[0] += 2
    build = partial(getattr(models, name), prior=prior)
    result = SampledPosterior(sample(build(X, y, weights=weights), 4000)).loo()
    refits = []
    for i, others in enumerate(~np.eye(16, dtype=bool)):
        draws = sample(build(X[others], y[others], weights=weights[others]), 2000)
        refits.append(SampledPosterior(draws).predict(X[i], weights=weights[i]).logpdf(y[i])[0])
    print(f"\n{name}: elpd {result.elpd:.2f}, by refits {sum(refits):.2f}", end="")
    # A refit's density is itself a mean of 8,000 terms, with an error of about 0.03.
    assert np.abs(result.pointwise - refits)[result.pareto_k < 0.7].max() < 0.15


@full
def test_a_laplace_likelihood_can_be_sampled():
    """Its gradient for the intercept is often exactly 0."""
    X, y = simulate(10, 1)
    model = models.custom(X, y, cr.Reference(), likelihood=pm.Laplace.dist)
    assert sample(model, 30, 30, log_likelihood=False)["posterior"]["phi"].shape == (30, 30)


@full
def test_nuts_takes_over_from_gibbs_and_heeds_an_added_term():
    with models.lasso(*simulate(14, 20)) as model:
        double = pm.Deterministic("double", 2 * model["beta"][1])
        pm.Normal("earlier", double, 0.01, observed=1.0)
    post = SampledPosterior(sample(model, 100, 1))
    assert post.coef.mean()[1] == pytest.approx(0.5, abs=0.02)
    assert "with added terms" in repr(post)
