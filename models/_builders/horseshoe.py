"""The regularised horseshoe (Piironen and Vehtari 2017): a few columns matter, and the rest not."""

import math
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from conjreg._base import option
from conjreg._inputs import DEFAULT_PRIOR, Codes, Shrinkage

from .._building import Design, build, design_for, global_scale, group_ratios, log_scale_variable
from .._gibbs import DefaultTau, GroupedHorseshoeChain, HorseshoeChain, Slab

_USUAL_EFFECTS = 5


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
    missing: str | None = None,
    na: Codes = None,
) -> pm.Model:
    """Shrink most coefficients nearly to zero, and leave a few nearly alone.

        β_j ~ N(0, v_j / (c_j φ))    1/v_j = 1/(τ λ_j²) + 1/slab    λ_j ~ HalfCauchy(1)
        √τ ~ HalfCauchy(effects / (p − effects) / √n)
        slab ~ InverseGamma(slab_df/2, slab_df × slab_scale²/2)

    With groups, each has its own τ, as in `fit`: `group_tau` is τ × exp(`log_ratio`).

    Parameters
    ----------
    X, y, intercept, weights, missing, na
        As for `conjreg.fit`.
    prior : Shrinkage
        What to keep, whether to standardise, any groups, and any priors on τ and the noise.
        A `tau` in it replaces the second line above.
    effects : float, optional
        A guess at how many columns matter; by default 5, or half of them if that is fewer.
    slab_scale, slab_df : float
        Large effects, in σ for each sd of their column, have about a T prior with this scale and
        these degrees of freedom. `slab_df=math.inf` fixes the slab.

    Returns
    -------
    pymc.Model
        It has `beta`, `phi`, `tau`, `slab`, `local` (the λ_j) and the observed `y`.

    Raises
    ------
    ValueError
        For data that `fit` refuses, and for a prior with `tau="mml"`.

    Examples
    --------
    >>> import conjreg as cr
    >>> from conjreg.models import horseshoe
    >>> X, y = cr.data.nutrimouse()
    >>> model = horseshoe(X, y, cr.Shrinkage(keep=["genotype", "diet"]), effects=10)
    >>> sorted(variable.name for variable in model.free_RVs)
    ['local', 'phi', 'slab', 'tau', 'white_flat', 'white_shrunk']
    """
    design = design_for(X, y, prior, intercept, weights, na, missing, takes_groups=True)
    n, p = len(design.y), int(design.free.sum())
    if effects is not None and prior.tau is not None:
        raise ValueError(
            f"{option('effects')} and {option('tau')} each set the prior on tau. Give one of them."
        )
    effects = min(_USUAL_EFFECTS, p / 2) if effects is None else effects
    if not 0 < effects < p:
        raise ValueError(
            f"{option('effects')} must be above 0 and below the number of shrunk columns, which is "
            f"{p:,}; got {effects:g}."
        )
    if not (0 < slab_scale < math.inf and slab_df > 0):
        raise ValueError(
            "slab_scale and slab_df must be positive, and slab_scale finite; got "
            f"{slab_scale:g} and {slab_df:g}."
        )

    least_variance, median_variance = _column_variances(design)
    usual_tau = (effects / (p - effects)) ** 2 / n / median_variance
    usual_slab = slab_scale**2 / least_variance  # which leaves room for every column's effect

    def half_cauchy_squared(size: Any) -> Any:
        return pm.HalfCauchy.dist(math.sqrt(usual_tau), size=size) ** 2

    def log_density(tau: Any) -> Any:
        """The same prior on τ, up to a constant, for the Gibbs sampler."""
        return -np.log(np.sqrt(tau) * (usual_tau + tau))

    def coefficients(phi: Any) -> Any:
        tau = global_scale(
            design, lambda: log_scale_variable("tau", half_cauchy_squared, usual_tau)
        )
        local = pm.HalfCauchy("local", 1, dims="shrunk")
        slab = usual_slab
        if slab_df < math.inf:
            slab = pm.InverseGamma("slab", slab_df / 2, slab_df * usual_slab / 2)
        if design.shares is not None:
            tau = tau * group_ratios(design, tau)[design.free]
        variance = 1 / (1 / (tau * local**2) + 1 / slab)
        return pt.sqrt(variance / phi) * pm.Normal("white_shrunk", dims="shrunk")

    chain: Any = HorseshoeChain
    if design.shares is not None:
        chain = partial(GroupedHorseshoeChain, shares=design.shares.tocsr()[design.free])
    gibbs = partial(
        chain, slab=Slab(usual_slab, slab_df), default=DefaultTau(log_density, usual_tau)
    )
    title = "regularised horseshoe"
    if prior.tau is None:
        title += f" for about {effects:g} of {p:,} effects"
    return build(design, title, coefficients, gibbs=gibbs)


def _column_variances(design: Design) -> tuple[float, float]:
    """The least and the median variance of the shrunk columns, which are 1 if standardised."""
    base = design.conjugate.base
    variances = (design.variances * base.scale**2)[base.active]
    if not len(variances):
        return 1.0, 1.0
    return float(variances.min()), float(np.quantile(variances, 0.5))
