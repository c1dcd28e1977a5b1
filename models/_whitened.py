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

from conjreg._linalg.products import product
from conjreg._linalg.z import whole
from conjreg._reduction.combinations import Coefficients, Combinations
from conjreg._reduction.problem import Reduction

from ._design import Design
from ._variables import improper, noise_precision


def whitened_form(design: Design, tau: Any, ratios: Any = None) -> tuple[Any, Any]:
    """Add `phi` and `beta` to the model, and return φ and Hβ. `ratios` are τ_j / τ, if random."""
    reduction = design.solution.reduction if ratios is None else design.solution.base
    rows = reduction.combinations(design.H.copy())
    if ratios is None:
        spectrum = reduction.svd
        misfit = pt.sum(spectrum.scores**2 / (1 + tau * spectrum.eigenvalues))
        phi = _noise(design, spectrum.rss + misfit)
        gamma, seen = _with_one_scale(reduction, tau, phi)
        fitted = pt.dot(product(rows.shrunk, whole(spectrum.rows).T), seen)
    else:
        phi, gamma = _with_many_scales(design, tau * ratios)
        fitted = pt.dot(rows.shrunk, gamma)
    return phi, linear_predictor(design, reduction, rows, phi, gamma, fitted)


def normal_coefficients(design: Design, tau: Any, phi: Any) -> Any:
    """γ ~ N(0, τ/φ) for the free coefficients, whatever the priors of τ and φ."""
    return _with_one_scale(design.solution.base, tau, phi)[0][np.flatnonzero(design.free)]


def linear_predictor(
    design: Design, reduction: Reduction, rows: Combinations, phi: Any, gamma: Any, fitted: Any
) -> Any:
    """Add the flat coefficients and `beta`, and return Hβ. `fitted` is rows.shrunk @ γ."""
    coefficients = reduction.coefficients()
    fitted, beta = fitted + rows.offset, coefficients.offset
    if reduction.flat_count:
        start = np.zeros(reduction.flat_count)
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


def _with_one_scale(reduction: Reduction, tau: Any, phi: Any) -> tuple[Any, Any]:
    """γ, and its coordinates along V. One SVD serves every τ."""
    spectrum, V = reduction.svd, whole(reduction.svd.rows).T
    growth = 1 + tau * spectrum.eigenvalues  # the posterior precision over the prior's
    prior_sd = pt.sqrt(tau / phi)

    gamma, seen = pt.zeros(len(V)), pt.zeros(0)
    if spectrum.rank < np.count_nonzero(reduction.scale):
        gamma = prior_sd * pm.Normal("white_unseen", shape=len(V))
    if spectrum.rank:
        # Along V, which is all that the data see, γ is its posterior mean plus sd × white.
        mean_in_sds = np.sqrt(spectrum.eigenvalues) * spectrum.scores * pt.sqrt(tau * phi / growth)
        white = pm.Normal("white_seen", -mean_in_sds, pt.sqrt(growth))
        seen = prior_sd / pt.sqrt(growth) * (mean_in_sds + white)
        gamma += pt.dot(V, seen - pt.dot(gamma, V))
    return gamma, seen


def _with_many_scales(design: Design, scales: Any) -> tuple[Any, Any]:
    """φ and γ, through LL' = I + SS' with S = Z diag(√scales), which changes at every step.

    Given φ, γ in prior sds has the posterior covariance AA', where A = I − S'L⁻ᵀ(L + I)⁻¹S and
    |A| = 1/|L|.
    """
    reduction = design.solution.base
    Z = whole(reduction.Z)[reduction.flat_count :]
    identity, solve = np.eye(len(Z)), partial(pt.linalg.solve_triangular, b_ndim=1)

    def factorise(scales: Any) -> tuple[Any, Any]:
        lower = pt.linalg.cholesky(identity + pt.dot(Z * scales, Z.T))
        return lower, solve(lower, reduction.y, lower=True)

    def in_prior_sds(white: Any, scales: Any, phi: Any) -> Any:
        (lower, white_y), root = factorise(scales), pt.sqrt(scales)
        pull = pt.sqrt(phi) * white_y - solve(lower + identity, pt.dot(Z, root * white), lower=True)
        return white + root * pt.dot(solve(lower.T, pull, lower=False), Z)

    def logp(white: Any, scales: Any, phi: Any) -> Any:
        jacobian = -pt.log(pt.diag(factorise(scales)[0])).sum()
        return jacobian / Z.shape[1] - in_prior_sds(white, scales, phi) ** 2 / 2

    phi = _noise(design, reduction.rss + pt.sum(factorise(scales)[1] ** 2))
    start = np.zeros(Z.shape[1])
    white = improper("white_shrunk", logp, scales, phi, start=start, shape=start.shape)
    return phi, pt.sqrt(scales / phi) * in_prior_sds(white, scales, phi)


def _noise(design: Design, misfit: Any) -> Any:
    evidence = design.solution.evidence
    s = (evidence.prior_squares + misfit) / evidence.df
    return pm.Deterministic("phi", noise_precision("white_phi", design.prior, times=s) / s)


def _flat_in_sds(value: Any, phi: Any) -> Any:
    """A flat prior has the density σ when its variable is measured in units of σ.

    The tilt is too slight to matter. Without it a Laplace likelihood, whose slopes can cancel,
    gives a gradient of exactly 0, at which nutpie crashes.
    """
    return 1e-12 * value - pt.log(phi) / 2
