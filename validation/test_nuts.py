"""Real NUTS draws against the closed form.

Each check runs at the level 1e-4, so that the whole suite raises a false alarm under 1% of the
time: draws differ between processors, whatever the seed. Compiling a model takes seconds, so most
cases are marked `full`.
"""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from oracle import design, shrinkage, simulate
from scipy import linalg, stats
from simulated import diabetes, expression_like
from tables import print_row
from threadpoolctl import threadpool_limits

import conjreg as cr

pm = pytest.importorskip("pymc", reason="needs the mcmc extra, and Python 3.12")
from conjreg.models import hierarchical_tau, normal_gamma, sample  # noqa: E402

ALPHA = 1e-4
NOISE = {"noise_df": 6, "noise_variance": 9.0}
full = pytest.mark.full
# Convergence is asserted where it is promised.
pytestmark = pytest.mark.filterwarnings("ignore:The chains have not converged")


def collinear():
    X, y = simulate(50, 5)
    return np.column_stack([X, X[:, 0] - X[:, 1] + 0.02 * np.sin(np.arange(50))]), y


def orthogonal():
    X = linalg.hadamard(16)[:, 1:7]
    return X, X @ [4, -3, 2, 3, -5, 4] + np.random.default_rng(0).normal(scale=3, size=16)


def in_large_units():
    X, y = simulate(60, 5)
    return X * 1e-5, y * 1e6 + 1e10


SIMULATED = {
    "tall": lambda: simulate(60, 5),
    "wide": lambda: simulate(20, 45),
    "collinear": collinear,
    "orthogonal": orthogonal,
    "tiny": lambda: simulate(5, 1),
    "weighted": lambda: simulate(40, 4),
    "large units": in_large_units,
    "70 × 1,000": lambda: expression_like(70, 1000),
}
FILES = {"diabetes": "diabetes.csv", "eyedata": "eyedata.csv.gz", "riboflavin": "riboflavin.csv.gz"}


@pytest.fixture
def load(request):
    def load(name):
        if name in SIMULATED:
            return SIMULATED[name]()
        if name == "nutrimouse":
            return cr.data.nutrimouse()
        table = pd.read_csv(request.getfixturevalue("data") / FILES[name])
        return table.drop(columns="y"), table["y"]

    return load


def run(load, name, prior, literal, **options):
    X, y = load(name)
    if prior == "proper":
        size = X.shape[1] + 1
        prior = cr.NormalGamma(np.eye(size) + 0.3, np.append(10, np.zeros(size - 1)), **NOISE)
    weights = np.geomspace(0.1, 10, len(y)) if name == "weighted" else None
    post = cr.fit(X, y, prior, weights=weights)
    builder = hierarchical_tau if post.tau.var() else normal_gamma
    draws = sample(builder(X, y, prior, weights=weights, literal=literal), **options)
    return draws, cr.check(draws, post, ALPHA)


def report(form, request, draws, result):
    tests = result.table.query("family == 'coefficient'")
    smallest = tests.groupby("statistic")["detectable"].max()
    print_row(
        {
            f"{form} form": request.node.callspec.id,
            "verdict": result.verdict,
            "detectable in a mean": f"{smallest['mean']:.2f} sd",
            "in an sd": f"{smallest['sd']:.0%}",
            "converged": "yes" if draws.attrs["converged"] else "no",
        }
    )


def case(name, label, prior, *, quick=False):
    marks = () if quick else full
    return pytest.param(name, prior, id=f"{name}, {label}", marks=marks)


KEEP = ["genotype", "diet"]
LITERAL = [
    case("tall", "proper", "proper"),
    case("tall", "flat intercept", cr.Shrinkage(0.5, **NOISE)),
    case("tall", "reference", cr.Reference()),
    case("tall", "hierarchical", cr.Shrinkage()),
    case("tall", "gamma prior on tau", cr.Shrinkage(stats.gamma(3, scale=0.3)), quick=True),
    case("wide", "proper", "proper"),
    case("wide", "flat intercept", cr.Shrinkage(0.1)),
    case("wide", "hierarchical", cr.Shrinkage(**NOISE)),
    case("collinear", "flat intercept", cr.Shrinkage(5.0)),
    case("collinear", "reference", cr.Reference()),
    case("collinear", "hierarchical", cr.Shrinkage()),
    case("orthogonal", "proper", "proper"),
    case("orthogonal", "hierarchical", cr.Shrinkage()),
    case("tiny", "proper", "proper"),
    case("tiny", "reference", cr.Reference()),
    case("weighted", "reference", cr.Reference()),
    case("weighted", "hierarchical", cr.Shrinkage(keep=0)),
    case("large units", "hierarchical", cr.Shrinkage()),
    case("diabetes", "reference", cr.Reference()),
    case("diabetes", "mml", cr.Shrinkage("mml")),
    case("diabetes", "hierarchical", cr.Shrinkage()),
    case("nutrimouse", "fixed", cr.Shrinkage(0.05, KEEP)),
    case("nutrimouse", "hierarchical", cr.Shrinkage(None, KEEP, noise_df=6, noise_variance=0.3)),
    case("eyedata", "hierarchical", cr.Shrinkage(noise_df=6, noise_variance=0.005)),
]


@pytest.mark.parametrize(("name", "prior"), LITERAL)
def test_the_literal_model_agrees_with_the_closed_form(name, prior, load, request):
    draws, result = run(load, name, prior, literal=True, draws=4000, tune=1000, target_accept=0.95)
    report("literal", request, draws, result)
    result.assert_passed()


DEFAULT = [
    case("nutrimouse", "hierarchical", cr.Shrinkage(keep=KEEP), quick=True),
    case("nutrimouse", "fixed", cr.Shrinkage(0.05, KEEP)),
    case("nutrimouse", "half-Cauchy", cr.Shrinkage(stats.halfcauchy(scale=0.1), KEEP)),
    case("eyedata", "hierarchical", cr.Shrinkage()),
    case("eyedata", "mml", cr.Shrinkage("mml")),
    case("riboflavin", "hierarchical", cr.Shrinkage()),
    case("riboflavin", "fixed", cr.Shrinkage(0.01)),
    case("diabetes", "reference", cr.Reference()),
    case("wide", "proper", "proper"),
    case("large units", "a far-off noise prior", cr.Shrinkage(**NOISE)),
]


@pytest.mark.parametrize(("name", "prior"), DEFAULT)
def test_the_default_form_converges_with_default_settings(name, prior, load, request):
    draws, result = run(load, name, prior, literal=False)
    report("default", request, draws, result)
    result.assert_passed()
    assert draws.attrs["converged"], draws.attrs["convergence"]


@full
def test_the_literal_form_is_not_trusted_on_wide_data_without_a_noise_prior(load):
    draws, result = run(load, "70 × 1,000", cr.Shrinkage(), literal=True)
    print(f"\n{result}")
    assert not draws.attrs["converged"]
    assert not result


@full
def test_a_term_added_to_the_default_form_gives_the_extended_posterior():
    X, y = simulate(9, 20)
    prior = cr.Shrinkage(stats.gamma(3, scale=0.1), standardize=False)
    with hierarchical_tau(X[:-1], y[:-1], prior) as model:
        pm.Normal("one_more", design(X)[-1] @ model["beta"], tau=model["phi"], observed=y[-1])
    draws = sample(model, 2000, target_accept=0.95)
    cr.check(draws, cr.fit(X, y, prior), ALPHA).assert_passed()
    assert cr.check(draws, cr.fit(X[:-1], y[:-1], prior), ALPHA).verdict == "fail"


def by_hand(X, y, bug):
    """The hierarchical model for standardised data, with a = 4 and b = 1."""
    p = X.shape[1]
    with pm.Model() as model:
        if bug == "no Jacobian for tau":
            tau = pm.Deterministic("tau", pm.math.exp(pm.Flat("log_tau")))
            pm.Potential("tau_prior", -2 * pm.math.log(1 + p * tau))
        else:
            share = pm.Uniform("share")
            tau = pm.Deterministic("tau", share / (1 - share) / p)
        phi = pm.Gamma("phi", 2, 2 if bug == "rate taken as scale" else 0.5)
        precision = {"prior not scaled by phi": 1 / tau, "tau taken as a precision": tau * phi}
        beta = pm.Normal("beta", 0, tau=precision.get(bug, phi / tau), shape=p)
        noise = {"sigma": 1 / phi} if bug == "variance taken as sd" else {"tau": phi}
        pm.Normal("y", pm.Flat("intercept") + X @ beta, **noise, observed=y)
    return model


@full
@pytest.mark.parametrize(
    "bug",
    [
        None,
        "prior not scaled by phi",
        "no Jacobian for tau",
        "rate taken as scale",
        "tau taken as a precision",
        "variance taken as sd",
    ],
)
def test_a_model_with_a_planted_bug_fails(bug):
    X, y = diabetes()
    post = cr.fit(X, y, cr.Shrinkage(noise_df=4, noise_variance=0.25))
    result = cr.check(sample(by_hand(X, y, bug), log_likelihood=False), post, ALPHA)
    print_row({"planted bug": bug, "verdict": result.verdict, "first finding": result.findings[0]})
    assert result.verdict == ("fail" if bug else "pass")


@full
@pytest.mark.parametrize(
    ("shape", "tau", "literal", "runs"),
    [
        ("diabetes", 0.1, True, 400),
        ("diabetes", None, True, 400),
        ("diabetes", None, False, 400),
        ("70 × 1,000", 0.01, True, 100),
        ("70 × 1,000", None, False, 200),
    ],
)
def test_false_alarms_on_real_runs(shape, tau, literal, runs):
    import nutpie

    X, y = diabetes() if shape == "diabetes" else expression_like(70, 1000)
    prior = cr.Shrinkage(tau)
    post = cr.fit(X, y, prior)
    model = (normal_gamma if tau else hierarchical_tau)(X, y, prior, literal=literal)
    compiled = nutpie.compile_pymc_model(model)
    draw = partial(nutpie.sample, compiled, chains=4, progress_bar=False, save_warmup=False)
    with threadpool_limits(1):  # the chains are threads already
        verdicts = [cr.check(draw(seed=seed), post).verdict for seed in range(runs)]
    failed, unsure = verdicts.count("fail"), verdicts.count("inconclusive")
    setting = {
        "data": shape,
        "tau": tau or "integrated",
        "form": "literal" if literal else "default",
    }
    print_row(setting | {"NUTS runs": runs, "fail": failed, "inconclusive": unsure})
    assert failed + unsure <= stats.binom.ppf(0.999, runs, 0.01)


@full
@pytest.mark.parametrize(("name", "literal"), [("tall", False), ("tall", True), ("wide", False)])
def test_with_groups_nuts_agrees_with_integration_over_the_ratio(load, name, literal):
    import arviz

    X, y = load(name)
    prior = cr.Shrinkage(groups={"few": [0, 1]})
    draws = sample(hierarchical_tau(X, y, prior, literal=literal), 2000, target_accept=0.95)

    # Given both scales the model is conjugate. A log scale is the sum of two logistics.
    c, v = shrinkage(X)
    grid, common = np.arange(-16, 14, 0.5), np.arange(-25, 25, 0.25)
    ratio = stats.logistic.pdf(grid[:, None] - common, 0, 0.5)
    weight = np.log(ratio * stats.logistic.pdf(common) @ ratio.T + 1e-300)
    values = np.empty((*weight.shape, 3))
    for i, j in np.ndindex(weight.shape):
        C = c * v / np.exp(np.repeat([0, grid[i], grid[j]], [1, 2, len(c) - 3]))
        post = cr.fit(X, y, cr.NormalGamma(C))
        weight[i, j] += post.log_evidence
        values[i, j] = grid[i] - np.log(v), grid[j] - np.log(v), post.coef.mean()[1]
    exact = np.average(values, (0, 1), np.exp(weight - weight.max()))
    posterior = draws["posterior"]
    sampled = [
        *np.log(posterior["group_tau"].to_numpy()).transpose(2, 0, 1),
        posterior["beta"].to_numpy()[..., 1],
    ]
    for chains, mean in zip(sampled, exact, strict=True):
        assert abs(chains.mean() - mean) < 4.5 * arviz.mcse(chains)
    assert cr.check(draws, cr.fit(X, y, prior)).verdict == "pass"
    print(f"\nGroups, {name}, literal={literal}: {draws.attrs['convergence']}")
