"""The density of a custom model, and what the non-conjugate models refuse."""

import math

import numpy as np
import pytest
from oracle import design, simulate
from scipy import stats

import conjreg as cr

pm = pytest.importorskip("pymc", reason="needs the mcmc extra, and Python 3.12")
from conjreg.models import (  # noqa: E402
    custom,
    horseshoe,
    lasso,
    r2d2,
    sample,
    student_t,
    unscaled_normal,
)

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not converged")
X, y = simulate(14, 20)
WEIGHTS = np.geomspace(0.5, 4, 14)
KEEP = cr.Shrinkage(keep=0)
PLAIN = {"mode": "FAST_COMPILE"}


def test_a_custom_model_has_the_documented_density():
    def coefficients(size, sigma):
        return pm.Laplace("effect", 0, 0.1 + sigma, dims="shrunk")

    model = custom(
        X, y, KEEP, True, WEIGHTS, coefficients=coefficients, likelihood=pm.Logistic.dist
    )
    outputs = [model.logp(jacobian=False), *model.replace_rvs_by_values([model["beta"]])]
    evaluate = model.compile_fn(outputs, **PLAIN)
    s = math.sqrt(cr.fit(X[:, 0], y, cr.Reference(), weights=WEIGHTS).textbook().noise_variance)
    sds = np.sqrt(WEIGHTS @ (X - np.average(X, 0, WEIGHTS)) ** 2 / 13)[1:]
    rng, differences = np.random.default_rng(0), []
    for _ in range(5):
        point = {name: v + rng.normal(size=v.shape) for name, v in model.initial_point().items()}
        (density, beta), phi = evaluate(point), math.exp(point["phi_log__"])
        literal = stats.logistic.logpdf(y, design(X) @ beta, (WEIGHTS * phi) ** -0.5).sum()
        literal += stats.laplace.logpdf(beta[2:] * sds / s, 0, 0.1 + phi**-0.5 / s).sum()
        # σ²/(σ² + s²) is uniform, and the two flat coefficients are sampled in units of σ.
        differences.append(density - literal + 2 * math.log1p(phi * s**2) + math.log(phi))
    assert np.ptp(differences) < 1e-8


def own(y=y, **functions):
    return lambda: custom(X, y, **functions)


REFUSALS = {
    "Give a Shrinkage": lambda: horseshoe(X, y, cr.Factors()),
    "cannot take Reference": lambda: lasso(X[:, :2], y, cr.Reference()),
    "does not support groups": lambda: student_t(X, y, cr.Shrinkage(groups="each")),
    "cannot take tau='mml'": lambda: unscaled_normal(X, y, cr.Shrinkage("mml")),
    "cannot take tau=0": lambda: lasso(X, y, cr.Shrinkage(0)),
    "No shrunk column varies": lambda: horseshoe(X[:, 0], y, KEEP),
    "shrunk columns, which is 20": lambda: horseshoe(X, y, effects=20),
    "Give one of them": lambda: horseshoe(X, y, cr.Shrinkage(1.0), effects=2),
    "must be positive": lambda: horseshoe(X, y, slab_scale=0),
    "Leave out tau=": lambda: r2d2(X, y, cr.Shrinkage(1.0)),
    "between 0 and 1": lambda: r2d2(X, y, r2_mean=1),
    "at least 0.05": lambda: r2d2(X, y, concentration=0),
    "two or more": lambda: r2d2(X[:, 0], y),
    "above 2": lambda: student_t(X, y, nu=1),
    "duplicate": lambda: horseshoe(np.vstack([X, X]), np.tile(y, 2)),
    "If most of its values are equal": lambda: sample(student_t(X[:, 0], 1.0 * (y == y.max()))),
    "almost exactly": lambda: sample(horseshoe(X, X[:, 0])),
    "give sampler='nuts'": lambda: sample(lasso(X, y), target_accept=0.9),
    "thin must be a whole number": lambda: sample(lasso(X, y), thin=0),
    "'gibbs', 'nuts' or None": lambda: sample(lasso(X, y), sampler="hmc"),
    "Give a function": own(),
    "replace the prior that has tau": own(prior=cr.Shrinkage(1.0), coefficients=print),
    "named PyMC variables": own(coefficients=lambda size, _: pm.Normal.dist(shape=size)),
    "or a function of them": own(coefficients=lambda size, _: None),
    r"returned the shape \(\)": own(coefficients=lambda size, _: pm.Normal("effect")),
    "use the name 'beta'": own(coefficients=lambda size, _: pm.Normal("beta", shape=size)),
    "another name": own(coefficients=lambda size, _: pm.Normal("phi", shape=size)),
    "without a name": own(likelihood=lambda mean, sigma: pm.Normal("outcome", mean, sigma)),
    "not finite at any starting point": own(y=y - y.mean(), likelihood=pm.LogNormal.dist),
    "finds no density": own(likelihood=lambda mean, sigma: mean + sigma),
    "discrete distribution": own(likelihood=lambda mean, _: pm.Poisson.dist(mean)),
    "return pm.Laplace.dist": own(likelihood=pm.Laplace),
    "You may replace both": own(coefficients="laplace"),
    "use the name 'sigma'": own(coefficients=lambda size, _: pm.Normal("sigma", shape=size)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(ValueError, match=message):
        REFUSALS[message]()
