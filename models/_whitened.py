"""φ and β, in coordinates where their posterior given τ is nearly standard normal.

The closed form supplies only a change of variables. Each new variable carries the prior that the
textbook's implies for it, and the data enter through the ordinary likelihood. So prior predictive
draws are right, and so is the posterior after a user adds terms to the model.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from conjreg._combinations import Coefficients
from conjreg._linalg import product

from ._design import Design
from ._variables import improper, noise_precision

WHITE_VARIABLES = ("white_phi", "white_flat", "white_unseen", "white_seen")


def whitened_form(design: Design, tau: Any, ratios: Any = None) -> tuple[Any, Any]:
    """Add `phi` and `beta` to the model, and return φ and Hβ. `ratios` are τ_j / τ, if random."""
    reduction, evidence = design.solution.reduction, design.solution.evidence
    spectrum, V = reduction.svd, reduction.svd.rows.T
    rows, coefficients = reduction.combinations(design.H.copy()), reduction.coefficients()

    growth = 1 + tau * spectrum.eigenvalues  # the posterior precision over the prior's
    squares = evidence.prior_squares + spectrum.rss + pt.sum(spectrum.scores**2 / growth)
    s = squares / evidence.df
    phi = pm.Deterministic("phi", noise_precision("white_phi", design.prior, times=s) / s)
    prior_sd = pt.sqrt(tau / phi)

    fitted, beta, gamma = rows.offset, coefficients.offset, pt.zeros(len(V))
    if reduction.flat_count:
        start = np.zeros(reduction.flat_count)
        flat = improper("white_flat", _flat_in_sds, phi, start=start, shape=start.shape)
        flat /= pt.sqrt(phi)
        fitted, beta = fitted + pt.dot(rows.flat, flat), beta + pt.dot(coefficients.flat, flat)
    if spectrum.rank < np.count_nonzero(reduction.scale):
        gamma = prior_sd * pm.Normal("white_unseen", shape=len(V))
    if spectrum.rank:
        # Along V, which is all that the data see, γ is its posterior mean plus sd × white.
        mean_in_sds = np.sqrt(spectrum.eigenvalues) * spectrum.scores * pt.sqrt(tau * phi / growth)
        white = pm.Normal("white_seen", -mean_in_sds, pt.sqrt(growth))
        seen = prior_sd / pt.sqrt(growth) * (mean_in_sds + white)
        gamma += pt.dot(V, seen - pt.dot(gamma, V))
        if ratios is None:
            fitted = fitted + pt.dot(product(rows.shrunk, V), seen)
    if ratios is not None:  # the closed form's γ has the estimated ratios built in
        gamma *= pt.sqrt(ratios / design.ratios)
        fitted = fitted + pt.dot(rows.shrunk, gamma)

    shrunk = pt.dot(coefficients.shrunk, gamma)
    if isinstance(coefficients, Coefficients):
        shrunk = (coefficients.scale * gamma)[coefficients.flat_positions].set(shrunk)
    beta += shrunk
    named = pm.Deterministic("beta", beta, dims="coef")
    # `fitted` costs far less than Hβ. The other term compiles to nothing, unless `beta` has been
    # set by hand, as with pm.do; then it makes y follow.
    return phi, fitted + pt.dot(design.H, named - beta)


def _flat_in_sds(value: Any, phi: Any) -> Any:
    """A flat prior has the density σ when its variable is measured in units of σ."""
    return pt.zeros_like(value) - pt.log(phi) / 2
