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
    """γ ~ N(0, τ/φ) for the free coefficients, whatever the priors of τ and φ."""
    return _with_one_scale(design.conjugate.base, tau, phi)[0][np.flatnonzero(design.free)]


def linear_predictor(
    design: Design, reduced: ReducedProblem, rows: Combinations, phi: Any, gamma: Any, fitted: Any
) -> Any:
    """Add the flat coefficients and `beta`, and return Hβ. `fitted` is rows.shrunk @ γ."""
    coefficients = reduced.coefficients()
    fitted, beta = fitted + rows.offset, coefficients.offset
    if reduced.flat_count:
        start = np.zeros(reduced.flat_count)
        flat = improper("white_flat", _flat_in_sds, phi, start=start, shape=start.shape)
        flat /= pt.sqrt(phi)
        fitted, beta = fitted + pt.dot(rows.flat, flat), beta + pt.dot(coefficients.flat, flat)
    shrunk = pt.dot(coefficients.shrunk, gamma)
    if isinstance(coefficients, Coefficients):
        shrunk = (coefficients.scale * gamma)[coefficients.flat_positions].set(shrunk)
    beta += shrunk
    named = pm.Deterministic("beta", beta, dims="coef")
    # `fitted` costs far less than Hβ. The other term compiles to nothing, unless `beta` has been
    # set by hand, as with pm.do; then it makes y follow.
    return fitted + pt.dot(design.H, named - beta)


def _with_one_scale(reduced: ReducedProblem, tau: Any, phi: Any) -> tuple[Any, Any]:
    """γ, and its coordinates along V. One SVD serves every τ."""
    spectrum, V = reduced.svd, reduced.svd.right_factor.whole().T
    z = spectrum.scores(reduced.y, reduced.rss).z
    growth = 1 + tau * spectrum.eigenvalues  # the posterior precision over the prior's
    prior_sd = pt.sqrt(tau / phi)

    gamma, seen = pt.zeros(len(V)), pt.zeros(0)
    if spectrum.rank < np.count_nonzero(reduced.scale):
        gamma = prior_sd * pm.Normal("white_unseen", shape=len(V))
    if spectrum.rank:
        # Along V, which is all that the data see, γ is its posterior mean plus sd × white.
        mean_in_sds = np.sqrt(spectrum.eigenvalues) * z * pt.sqrt(tau * phi / growth)
        white = pm.Normal("white_seen", -mean_in_sds, pt.sqrt(growth))
        seen = prior_sd / pt.sqrt(growth) * (mean_in_sds + white)
        gamma += pt.dot(V, seen - pt.dot(gamma, V))
    return gamma, seen


def _with_many_scales(design: Design, scales: Any) -> tuple[Any, Any]:
    """φ and γ, through LL' = I + SS' with S = Z diag(√scales), which changes at every step.

    Given φ, γ in prior sds has the posterior covariance AA', where A = I − S'L⁻ᵀ(L + I)⁻¹S and
    |A| = 1/|L|.
    """
    reduced = design.conjugate.base
    Z = reduced.Z.whole()[reduced.flat_count :]
    identity, solve = np.eye(len(Z)), partial(pt.linalg.solve_triangular, b_ndim=1)

    def factorise(scales: Any) -> tuple[Any, Any]:
        lower = pt.linalg.cholesky(identity + pt.dot(Z * scales, Z.T))
        return lower, solve(lower, reduced.y, lower=True)

    def in_prior_sds(white: Any, scales: Any, phi: Any) -> Any:
        (lower, white_y), root = factorise(scales), pt.sqrt(scales)
        pull = pt.sqrt(phi) * white_y - solve(lower + identity, pt.dot(Z, root * white), lower=True)
        return white + root * pt.dot(solve(lower.T, pull, lower=False), Z)

    def logp(white: Any, scales: Any, phi: Any) -> Any:
        jacobian = -pt.log(pt.diag(factorise(scales)[0])).sum()
        return jacobian / Z.shape[1] - in_prior_sds(white, scales, phi) ** 2 / 2

    phi = _noise(design, reduced.rss + pt.sum(factorise(scales)[1] ** 2))
    start = np.zeros(Z.shape[1])
    white = improper("white_shrunk", logp, scales, phi, start=start, shape=start.shape)
    return phi, pt.sqrt(scales / phi) * in_prior_sds(white, scales, phi)


def _noise(design: Design, misfit: Any) -> Any:
    evidence = design.conjugate.evidence
    s = evidence.noise.variance(misfit)
    return pm.Deterministic("phi", noise_precision("white_phi", design.prior, times=s) / s)


def _flat_in_sds(value: Any, phi: Any) -> Any:
    """A flat prior has the density σ when its variable is measured in units of σ.

    The tilt is too slight to matter. Without it a Laplace likelihood, whose slopes can cancel,
    gives a gradient of exactly 0, at which nutpie crashes.
    """
    return 1e-12 * value - pt.log(phi) / 2
