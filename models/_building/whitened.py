"""φ and β, in coordinates where their posterior given τ is nearly standard normal.

The closed form supplies only a change of variables. Each new variable carries the prior that the
textbook's implies for it, and the data enter through the ordinary likelihood. So prior predictive
draws are right, and so is the posterior after a user adds terms to the model.
"""

from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from conjreg._linalg import product
from conjreg._reduction import Coefficients, Combinations, ReducedProblem

from .design import Design
from .variables import improper, noise_precision

# Without a tilt in the flat prior, a Laplace likelihood, whose slopes can cancel, gives a gradient
# of exactly 0, at which nutpie crashes. This one is too slight to change the posterior.
_TILT = 1e-12


def whitened_form(design: Design, tau: Any, ratios: Any = None) -> tuple[Any, Any]:
    """Add `phi` and `beta` to the model, and return φ and Hβ. `ratios` are τ_j / τ, if random."""
    reduced = design.conjugate.reduced if ratios is None else design.conjugate.base
    rows = reduced.combinations(design.H.copy())
    if ratios is None:
        spectrum = reduced.svd
        scores = spectrum.scores(reduced.y, reduced.rss)
        misfit = pt.sum(scores.z**2 / (1 + tau * spectrum.eigenvalues))
        phi = _noise(design, scores.rss + misfit)
        gamma, seen = _with_one_scale(reduced, tau, phi)
        fitted = pt.dot(product(rows.shrunk, spectrum.right_factor.whole().T), seen)
    else:
        phi, gamma = _with_many_scales(design, tau * ratios)
        fitted = pt.dot(rows.shrunk, gamma)
    return phi, linear_predictor(design, reduced, rows, phi, gamma, fitted)


def normal_coefficients(design: Design, tau: Any, phi: Any) -> Any:
    """Add γ ~ N(0, τ/φ) for the free coefficients, whatever the priors of τ and φ."""
    gamma, _ = _with_one_scale(design.conjugate.base, tau, phi)
    return gamma[np.flatnonzero(design.free)]


def linear_predictor(
    design: Design, reduced: ReducedProblem, rows: Combinations, phi: Any, gamma: Any, fitted: Any
) -> Any:
    """Add the flat coefficients and `beta`, and return Hβ. `fitted` is rows.shrunk @ γ."""
    coefficients = reduced.coefficients()
    fitted = fitted + rows.offset
    beta = coefficients.offset
    if reduced.flat_count:
        start = np.zeros(reduced.flat_count)
        flat = improper("white_flat", _flat_in_sds, phi, start=start, shape=start.shape)
        flat /= pt.sqrt(phi)
        fitted = fitted + pt.dot(rows.flat, flat)
        beta = beta + pt.dot(coefficients.flat, flat)
    shrunk = pt.dot(coefficients.shrunk, gamma)
    if isinstance(coefficients, Coefficients):
        # That product covers only the flat coefficients. Each of the others is its own γ, rescaled.
        shrunk = (coefficients.scale * gamma)[coefficients.flat_positions].set(shrunk)
    beta += shrunk
    named = pm.Deterministic("beta", beta, dims="coef")
    # `fitted` costs far less than Hβ. The other term compiles to nothing, unless `beta` has been
    # set by hand, as with pm.do; then it makes y follow.
    return fitted + pt.dot(design.H, named - beta)


def _with_one_scale(reduced: ReducedProblem, tau: Any, phi: Any) -> tuple[Any, Any]:
    """Add γ's white variables, and return γ and V'γ, where Z = UDV'.

    The data see only V'γ, so the rest of γ keeps its prior. One SVD serves every τ.
    """
    spectrum = reduced.svd
    V = spectrum.right_factor.whole().T
    z = spectrum.scores(reduced.y, reduced.rss).z
    growth = 1 + tau * spectrum.eigenvalues  # the posterior precision over the prior's
    prior_sd = pt.sqrt(tau / phi)

    gamma, seen = pt.zeros(len(V)), pt.zeros(0)
    if spectrum.rank < np.count_nonzero(reduced.scale):
        gamma = prior_sd * pm.Normal("white_unseen", shape=len(V))
    if spectrum.rank:
        # Along V, γ is its posterior mean plus sd × white.
        mean_in_sds = np.sqrt(spectrum.eigenvalues) * z * pt.sqrt(tau * phi / growth)
        white = pm.Normal("white_seen", -mean_in_sds, pt.sqrt(growth))
        seen = prior_sd / pt.sqrt(growth) * (mean_in_sds + white)
        gamma += pt.dot(V, seen - pt.dot(gamma, V))
    return gamma, seen


def _with_many_scales(design: Design, scales: Any) -> tuple[Any, Any]:
    """Add φ and γ, through LL' = I + SS' with S = Z diag(√scales), which changes at every step.

    Given φ, γ in prior sds has the posterior covariance AA', where A = I − S'L⁻ᵀ(L + I)⁻¹S and
    |A| = 1/|L|.
    """
    reduced = design.conjugate.base
    Z = reduced.Z.whole()[reduced.flat_count :]
    identity = np.eye(len(Z))
    solve = partial(pt.linalg.solve_triangular, b_ndim=1)

    def factorise(scales: Any) -> tuple[Any, Any]:
        """L and L⁻¹y."""
        lower = pt.linalg.cholesky(identity + pt.dot(Z * scales, Z.T))
        return lower, solve(lower, reduced.y, lower=True)

    def in_prior_sds(white: Any, scales: Any, phi: Any) -> Any:
        """The posterior mean of γ in prior sds, plus A × white."""
        lower, white_y = factorise(scales)
        root = pt.sqrt(scales)
        pull = pt.sqrt(phi) * white_y - solve(lower + identity, pt.dot(Z, root * white), lower=True)
        return white + root * pt.dot(solve(lower.T, pull, lower=False), Z)

    def logp(white: Any, scales: Any, phi: Any) -> Any:
        """The prior that γ's implies for each white variable, with an equal share of log |A|."""
        lower, _ = factorise(scales)
        log_jacobian = -pt.log(pt.diag(lower)).sum()
        return log_jacobian / Z.shape[1] - in_prior_sds(white, scales, phi) ** 2 / 2

    _, white_y = factorise(scales)
    phi = _noise(design, reduced.rss + pt.sum(white_y**2))
    start = np.zeros(Z.shape[1])
    white = improper("white_shrunk", logp, scales, phi, start=start, shape=start.shape)
    return phi, pt.sqrt(scales / phi) * in_prior_sds(white, scales, phi)


def _noise(design: Design, misfit: Any) -> Any:
    """Add `phi`. The sampler moves φs, where s is the posterior's noise variance given τ."""
    s = design.conjugate.evidence.noise.variance(misfit)
    white = noise_precision("white_phi", design.resolved, times=s)
    return pm.Deterministic("phi", white / s)


def _flat_in_sds(value: Any, phi: Any) -> Any:
    """The log of a flat prior, which has the density σ when its variable is in units of σ."""
    return _TILT * value - pt.log(phi) / 2
