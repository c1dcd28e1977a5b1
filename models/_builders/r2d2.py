"""The R2D2 prior (Zhang and others 2022): a prior on R², which the columns share out unevenly."""

import math
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from conjreg._base import option
from conjreg._inputs import DEFAULT_PRIOR, Codes, Shrinkage

from .._building import build, design_for
from .._gibbs import DefaultTau, R2D2Chain

_LEAST_CONCENTRATION = 0.05  # below this, the smallest shares underflow


def r2d2(
    X: Any,
    y: Any,
    prior: Shrinkage = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    r2_mean: float = 0.5,
    r2_precision: float = 2.0,
    concentration: float = 0.5,
    missing: str | None = None,
    na: Codes = None,
) -> pm.Model:
    """State how much the p shrunk columns explain, and let the data say which of them do.

        β_j ~ N(0, τ p ψ_j / (c_j φ))    ψ ~ Dirichlet(concentration)
        R² = τv / (1 + τv) ~ Beta(r2_mean × r2_precision, (1 − r2_mean) × r2_precision)

    Given ψ the coefficients are normal, as in brms. R² is the signal share of `fit`.

    Parameters
    ----------
    X, y, intercept, weights, missing, na
        As for `conjreg.fit`.
    prior : Shrinkage
        What to keep, whether to standardise, and any prior on the noise.
    r2_mean, r2_precision : float
        The prior of R², which by default is uniform.
    concentration : float
        The smaller it is, the fewer columns carry the signal. A large one gives `fit`'s model.

    Returns
    -------
    pymc.Model
        It has `beta`, `phi`, `r2`, `tau`, `split` (the ψ_j) and the observed `y`.

    Raises
    ------
    ValueError
        For data that `fit` refuses, and for a prior with groups or with a `tau`.

    Examples
    --------
    >>> import conjreg as cr
    >>> from conjreg.models import r2d2
    >>> X, y = cr.data.nutrimouse()
    >>> model = r2d2(X, y, cr.Shrinkage(keep=["genotype", "diet"]), r2_mean=0.3)
    >>> sorted(variable.name for variable in model.free_RVs)
    ['phi', 'r2', 'split', 'white_flat', 'white_shrunk']
    """
    if not 0 < r2_mean < 1:
        raise ValueError(f"{option('r2_mean')} must be between 0 and 1; got {r2_mean:g}.")
    if not 0 < r2_precision < math.inf:
        raise ValueError(
            f"{option('r2_precision')} must be positive and finite; got {r2_precision:g}."
        )
    if not _LEAST_CONCENTRATION <= concentration < math.inf:
        raise ValueError(
            f"{option('concentration')} must be finite, and at least {_LEAST_CONCENTRATION}; got "
            f"{concentration:g}. For a sparser prior, use horseshoe."
        )
    if isinstance(prior, Shrinkage) and prior.tau is not None:
        raise ValueError(
            f"In r2d2, {option('r2_mean')} and {option('r2_precision')} set the prior on tau. "
            f"Leave out {option('tau')}."
        )
    design = design_for(X, y, prior, intercept, weights, na, missing)
    p, v = int(design.free.sum()), design.total_variance
    if p < 2:
        raise ValueError("r2d2 needs two or more shrunk columns that vary. With one, use fit.")
    a, b = r2_mean * r2_precision, (1 - r2_mean) * r2_precision

    def log_density(tau: Any) -> Any:
        """The prior that R²'s implies for τ, up to a constant, for the Gibbs sampler."""
        return (a - 1) * np.log(tau) - (a + b) * np.log1p(tau * v)

    def coefficients(phi: Any) -> Any:
        r2 = pm.Beta("r2", a, b)
        tau = pm.Deterministic("tau", r2 / (1 - r2) / v)
        split = pm.Dirichlet("split", np.full(p, concentration), dims="shrunk")
        return pt.sqrt(tau * p * split / phi) * pm.Normal("white_shrunk", dims="shrunk")

    default = DefaultTau(log_density, usual=a / b / v)
    gibbs = partial(R2D2Chain, concentration=concentration, default=default)
    title = f"R2D2, with R2 from Beta({a:g}, {b:g}) and a concentration of {concentration:g}"
    return build(design, title, coefficients, gibbs=gibbs)
