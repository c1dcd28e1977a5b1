"""Posterior moments of small non-conjugate models, by sums over grids.

The priors are those of docs/beyond.md, written out from the raw data. No code is conjreg's.
"""

import numpy as np
from scipy import special, stats

LOG_TAU = np.arange(-24, 16, 0.25)
SCALE_PRIORS = {  # the density of log λ²
    "horseshoe": lambda x: np.exp(x / 2) / (np.pi * (1 + np.exp(x))),
    "lasso": lambda x: np.exp(x - np.exp(x)),
}


def standardised(X, y, weights):
    """Weighted and centred columns with an sd of 1, their sds, and weighted and centred y."""
    root = np.sqrt(weights)
    Z = (X - np.average(X, 0, weights)) * root[:, None]
    sds = np.sqrt((Z**2).sum(axis=0) / (len(y) - 1))
    return Z / sds, sds, (y - np.average(y, 0, weights)) * root


def two_scales(name, X, y, weights):
    """Two coefficients. Given their variances the model is conjugate, so sum over those."""
    (Z, sds, y), n = standardised(X, y, weights), len(y)
    log_scale, log_slab = np.arange(-34, 22, 0.4), np.arange(-2, 10, 0.4)
    if name == "horseshoe":  # one effect is expected of two
        tau_prior = SCALE_PRIORS[name](LOG_TAU + np.log(n))
        slab_prior = stats.invgamma.pdf(np.exp(log_slab), 2, scale=8) * np.exp(log_slab)
    else:
        tau_prior, log_slab, slab_prior = stats.logistic.pdf(LOG_TAU + np.log(2)), [np.inf], 1
    local = SCALE_PRIORS[name](log_scale[:, None] - LOG_TAU)
    prior, log_tau = (local * tau_prior) @ local.T, (local * tau_prior * LOG_TAU) @ local.T

    first, second, slab = np.meshgrid(log_scale, log_scale, log_slab, indexing="ij")
    C = np.exp(-np.stack([first, second], -1)) + np.exp(-slab)[..., None]
    inverse = np.linalg.inv(Z.T @ Z + C[..., None] * np.eye(2))
    mean = inverse @ (Z.T @ y)
    q = y @ y - mean @ (Z.T @ y)
    evidence = np.sqrt(C.prod(-1) * np.linalg.det(inverse)) * (q / q.min()) ** (-(n - 1) / 2)
    weight = evidence * prior[..., None] * slab_prior
    squares = mean**2 + q[..., None] / (n - 3) * inverse.diagonal(0, -1, -2)
    values = {
        "log phi": special.digamma((n - 1) / 2) - np.log(q / 2),
        "log tau": (log_tau / np.maximum(prior, 1e-300))[..., None],
        **({"log slab": slab} if name == "horseshoe" else {}),
        **{f"beta {j + 1}": mean[..., j] / sds[j] for j in range(2)},
        **{f"beta {j + 1} squared": squares[..., j] / sds[j] ** 2 for j in range(2)},
    }
    return {key: (value * weight).sum() / weight.sum() for key, value in values.items()}


def one_coefficient(name, X, y, weights):
    """An intercept, a slope, σ and any ν, each on a grid."""
    _, (sd,), centred = standardised(X, y, weights)
    s = np.sqrt(centred @ centred / (len(y) - 1))
    unit, x = s / np.sqrt(weights.mean()), X[:, 0] - np.average(X[:, 0], 0, weights)
    stretch = np.linspace(-5.5, 5.5, 161)  # nodes gather at 0, where the priors have a peak
    level, gamma, sigma, nu = np.ix_(
        np.average(y, 0, weights) + unit * np.linspace(-2, 2, 61),
        s * 0.02 * np.sinh(stretch),
        s * np.exp(np.linspace(-3, 1.5, 31)),
        2 + np.exp(np.arange(-3, 5.5, 0.5)) if name == "student_t" else [np.inf],
    )

    def mixed_normal(scale):
        tau = np.exp(LOG_TAU)
        terms = stats.norm.pdf(gamma[..., None], 0, scale[..., None] * np.sqrt(tau))
        return np.log(terms @ stats.logistic.pdf(LOG_TAU))

    total = np.log(np.cosh(stretch))[:, None, None]
    if name == "student_t":
        total = total + mixed_normal(sigma) + stats.gamma.logpdf(nu - 2, 2, scale=10)
        total, errors = total + np.log(nu - 2), stats.t(nu)
    elif name == "unscaled_normal":
        total, errors = total + mixed_normal(np.array(s)), stats.norm()
    else:  # a Cauchy prior and logistic errors
        total, errors = total + stats.cauchy.logpdf(gamma, 0, 0.2 * s), stats.logistic()
    if name != "student_t":
        total = total + stats.logistic.logpdf(2 * np.log(sigma / s))
    for x_i, y_i, w_i in zip(x, y, weights, strict=True):
        miss = (y_i - level - gamma * x_i / sd) * np.sqrt(w_i) / sigma
        total = total + errors.logpdf(miss) - np.log(sigma)
    weight = np.exp(total - total.max())
    values = {
        "log phi": -2 * np.log(sigma),
        **({"log nu": np.log(nu)} if name == "student_t" else {}),
        "beta 0": level - gamma / sd * np.average(X[:, 0], 0, weights),
        "beta 1": gamma / sd,
        "beta 1 squared": (gamma / sd) ** 2,
    }
    return {key: (value * weight).sum() / weight.sum() for key, value in values.items()}
