"""The checker on draws from emcee, which shares no code with PyMC and has dependent chains."""

import emcee
import numpy as np
import pytest
from oracle import design, shrinkage, simulate

import conjreg as cr

X, y = simulate(30, 3)
H, (C, V) = design(X), shrinkage(X)


def log_posterior(points, jacobian):
    """The log posterior of β, log φ and log τ under the default prior, up to a constant."""
    beta, log_phi, log_tau = points[:, :-2], points[:, -2], points[:, -1]
    squares = ((y - beta @ H.T) ** 2).sum(axis=1) + beta**2 @ C / np.exp(log_tau)
    normal = (len(y) + 3) * log_phi - 3 * log_tau - np.exp(log_phi) * squares
    density = normal / 2 - 2 * np.log1p(V * np.exp(log_tau))
    return density + log_tau if jacobian else density


@pytest.mark.parametrize(("jacobian", "verdict"), [(True, "pass"), (False, "fail")])
def test_the_check_passes_emcee_unless_it_lacks_a_jacobian(jacobian, verdict):
    sampler = emcee.EnsembleSampler(32, 6, log_posterior, args=[jacobian], vectorize=True)
    start = np.random.default_rng(0).normal(size=(32, 6))
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), 8000)
    points = sampler.get_chain(discard=2000).swapaxes(0, 1)
    draws = {
        "beta": points[..., :-2],
        "phi": np.exp(points[..., -2]),
        "tau": np.exp(points[..., -1]),
    }
    result = cr.check(draws, cr.fit(X, y), alpha=1e-3)
    print(f"\n{result}")
    assert result.verdict == verdict
