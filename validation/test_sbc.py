"""Simulation-based calibration (Talts et al. 2018) of the closed form.

Parameters come from a proper prior and data from the model. The truth's rank among posterior draws
is then uniform, for any function of the parameters and the data.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import conjreg as cr

REPLICATES, DRAWS = 1000, 19
NOISE = {"noise_df": 5, "noise_variance": 4.0}


def quantities(H, y, weights, beta, phi, tau):
    """What is ranked. The log likelihood would expose a posterior that ignored the data."""
    misfit = (y - beta @ H.T) ** 2 @ weights
    return {
        "first coefficient": beta[:, 0],
        "product of two": beta[:, 0] * beta[:, 1],
        "fitted value": beta @ H[0],
        "phi": phi,
        "prior distance": phi * (beta**2).sum(axis=1) / tau,
        "log likelihood": len(y) * np.log(phi) - phi * misfit,
        **({"tau": tau} if np.ptp(tau) else {}),
    }


def uniformity(shape, tau_prior, prior):
    """A p-value for each quantity. τ comes from `tau_prior`, or is 1; the fit assumes `prior`."""
    rng = np.random.default_rng(0)
    H = rng.normal(size=shape) + rng.normal(size=(shape[0], 1))
    weights = rng.uniform(0.5, 2, shape[0])
    ranks = []
    for _ in range(REPLICATES):
        tau = tau_prior.rvs(random_state=rng) if tau_prior else 1.0
        phi = rng.gamma(5 / 2, 2 / 20)
        beta = rng.normal(scale=np.sqrt(tau / phi), size=shape[1])
        y = rng.normal(H @ beta, 1 / np.sqrt(weights * phi))
        draws = cr.fit(H, y, prior, intercept=False, weights=weights).sample(DRAWS, rng)
        truth = {"beta": [beta], "phi": [phi], "tau": [tau]}
        both = {name: np.concatenate([truth[name], draws[name]]) for name in truth}
        values = quantities(H, y, weights, **both)
        ranks.append({name: np.sum(v[1:] < v[0]) for name, v in values.items()})
    return pd.DataFrame(ranks).apply(
        lambda column: stats.chisquare(np.bincount(column, minlength=DRAWS + 1)).pvalue
    )


@pytest.mark.parametrize("shape", [(12, 3), (8, 60)], ids=str)
@pytest.mark.parametrize(
    "tau_prior", [None, stats.lognorm(1.5, scale=0.2)], ids=["fixed", "integrated"]
)
def test_ranks_are_uniform(shape, tau_prior):
    prior = cr.NormalGamma(np.ones(shape[1]), **NOISE)
    if tau_prior:
        prior = cr.Shrinkage(tau_prior, standardize=False, **NOISE)
    p_values = uniformity(shape, tau_prior, prior)
    print(f"\n{shape}, smallest of {len(p_values)} p-values: {p_values.min():.3f}", end="")
    assert p_values.min() > 0.01 / 26  # the number of p-values in this file


def test_a_fit_under_another_prior_is_not_calibrated():
    prior = cr.Shrinkage(stats.lognorm(1.5, scale=0.6), standardize=False, **NOISE)
    assert uniformity((12, 3), stats.lognorm(1.5, scale=0.2), prior)["tau"] < 1e-6
