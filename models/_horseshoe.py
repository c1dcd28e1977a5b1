"""The regularised horseshoe (Piironen and Vehtari 2017): a few columns matter, and the rest not."""

import math
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from conjreg._inputs import DEFAULT_PRIOR, Codes, Shrinkage

from ._building import build, design_for, global_scale, log_scale_variable
from ._gibbs import HorseshoeChain, Slab


def horseshoe(
    X: Any,
    y: Any,
    prior: Shrinkage = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    effects: float | None = None,
    slab_scale: float = 2.0,
    slab_df: float = 4.0,
    na: Codes = None,
) -> pm.Model:
    """Shrink most coefficients nearly to zero, and leave a few nearly alone.

        β_j ~ N(0, v_j / (c_j φ))    1/v_j = 1/(τ λ_j²) + 1/slab    λ_j ~ HalfCauchy(1)
        √τ ~ HalfCauchy(effects / (p − effects) / √n)
        slab ~ InverseGamma(slab_df/2, slab_df × slab_scale²/2)

    The first five arguments and `na` are those of `fit`; a `tau` in the prior replaces the second
    line. The model has `beta`, `phi`, `tau`, `slab`, `local` (the λ_j) and the observed `y`.

    Parameters
    ----------
    effects : a guess at how many columns matter; by default 5, or half of them if that is fewer.
    slab_scale, slab_df : large effects, in σ for each sd of their column, have about a T prior
        with this scale and these degrees of freedom. `math.inf` of them fix the slab.
    """
    design = design_for(X, y, prior, intercept, weights, na)
    n, p = len(design.y), int(design.free.sum())
    if effects is not None and prior.tau is not None:
        raise ValueError("effects only sets tau's prior, and tau is given. Give one of them.")
    effects = min(5, p / 2) if effects is None else effects
    if not 0 < effects < p:
        raise ValueError(f"effects must be above 0 and below the {p:,} shrunk; got {effects}.")
    if not (0 < slab_scale < math.inf and slab_df > 0):
        raise ValueError(f"slab_scale and slab_df must be positive; got {slab_scale}, {slab_df}.")
    # These are 1, if standardised. If not, the slab must leave room for every column's effect.
    variances = (design.variances * design.conjugate.base.scale**2)[design.conjugate.base.active]
    least, middle = np.quantile(variances if len(variances) else 1.0, [0, 0.5]).tolist()
    usual_tau, usual_slab = (effects / (p - effects)) ** 2 / n / middle, slab_scale**2 / least

    def half_cauchy_squared(size: Any) -> Any:
        return pm.HalfCauchy.dist(math.sqrt(usual_tau), size=size) ** 2

    def log_density(tau: Any) -> Any:
        return -np.log(np.sqrt(tau) * (usual_tau + tau))

    def coefficients(phi: Any) -> Any:
        tau = global_scale(
            design, lambda: log_scale_variable("tau", half_cauchy_squared, usual_tau)
        )
        local = pm.HalfCauchy("local", 1, dims="shrunk")
        slab = usual_slab
        if slab_df < math.inf:
            slab = pm.InverseGamma("slab", slab_df / 2, slab_df * usual_slab / 2)
        variance = 1 / (1 / (tau * local**2) + 1 / slab)
        return pt.sqrt(variance / phi) * pm.Normal("white_shrunk", dims="shrunk")

    gibbs = partial(
        HorseshoeChain, slab=Slab(usual_slab, slab_df), default=(log_density, usual_tau)
    )
    guess = f" for about {effects:g} of {p:,} effects" * (prior.tau is None)
    return build(design, f"regularised horseshoe{guess}", coefficients, gibbs=gibbs)
