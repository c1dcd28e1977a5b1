"""What the non-conjugate models share: all but the shrunk columns' prior and the likelihood."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from conjreg._base import in_terms, option
from conjreg._inputs import Codes, Prior, Reference, Shrinkage
from conjreg._linalg import Mask

from .design import Design
from .likelihood import Likelihood, observe
from .recipe import ChainMaker, ErrorKind, Recipe, settings_text
from .variables import noise_precision, uniform_share
from .whitened import linear_predictor


def design_for(
    X: Any,
    y: Any,
    prior: Prior,
    intercept: bool,
    weights: Any,
    na: Codes,
    missing: str | None,
    *,
    may_be_flat: bool = False,
    takes_groups: bool = False,
) -> Design:
    """Check that the arguments of `fit` mean something without the closed form, and code them.

    A model that still differs from `fit` when no column is shrunk passes `may_be_flat`.
    """
    require_own_prior(prior, may_be_flat=may_be_flat, takes_groups=takes_groups)
    design = Design(X, y, prior, intercept, weights, na, missing)
    if not may_be_flat:
        require_shrunk_columns(design.free)
    return design


def require_shrunk_columns(free: Mask) -> None:
    if not free.any():
        raise ValueError(
            "No shrunk column varies, so this model's prior has nothing to act on. List fewer "
            f"columns in {option('keep')}, or use fit."
        )


def require_own_prior(prior: Prior, *, may_be_flat: bool, takes_groups: bool) -> None:
    """Refuse what only the closed form gives a meaning to."""
    if not (isinstance(prior, Shrinkage) or (may_be_flat and isinstance(prior, Reference))):
        remedy = in_terms(
            "Give a Shrinkage, which says what to keep, whether to standardise, and any priors on "
            "tau and the noise.",
            "Leave out --reference or --g.",
        )
        raise ValueError(
            "This model has its own prior on the coefficients, so it cannot take "
            f"{type(prior).__name__}. {remedy}"
        )
    if isinstance(prior, Shrinkage) and prior.groups and not takes_groups:
        raise ValueError(
            "This model does not support groups. Leave them out, or use hierarchical_tau, "
            "horseshoe or a custom model."
        )
    if isinstance(prior, Shrinkage) and prior.tau in ("mml", 0):
        raise ValueError(
            f"This model cannot take tau={prior.tau!r}. Leave out {option('tau')}, or give it a "
            "positive number or a distribution."
        )


def build(
    design: Design,
    title: str,
    coefficients: Callable[[Any], Any],
    likelihood: Likelihood | None = None,
    *,
    scaled_by_phi: bool = True,
    errors: ErrorKind = "normal",
    gibbs: ChainMaker | None = None,
    one_scale: Callable[[Any], Any] | None = None,
    target_accept: float | None = None,
) -> pm.Model:
    """Complete a model with φ, the flat coefficients, `beta` and the observed `y`.

    Parameters
    ----------
    title : the model's name in a printed result.
    coefficients : given φ, it adds the variables of the prior, and returns γ, the coefficients of
        the standardised shrunk columns.
    likelihood : given each row's mean and σ, it returns y's distribution. By default it is normal.
    scaled_by_phi : whether γ's prior variance is proportional to 1/φ. If it is not, the likelihood
        of wide data levels off as σ goes to 0, where p(φ) ∝ 1/φ has infinite mass. The default
        noise prior is then a uniform σ² / (σ² + y's variance).
    errors, gibbs, one_scale, target_accept : as in `Recipe`.
    """
    free = design.free
    y_variance = design.y_sd**2
    shrunk_names = np.array(design.coords["coef"], dtype=object)[free].tolist()
    with pm.Model(coords=design.coords | {"shrunk": shrunk_names}) as model:
        if scaled_by_phi or design.resolved.noise.a:
            phi = noise_precision("phi", design.resolved, start=1 / y_variance)
        else:
            phi = uniform_share("phi", y_variance)
        gamma = pt.zeros(len(free))
        if free.any():
            gamma = gamma[np.flatnonzero(free)].set(coefficients(phi))
        fitted = pt.dot(design.rows.shrunk, gamma)
        mean = linear_predictor(design, design.conjugate.base, design.rows, phi, gamma, fitted)
        observe(likelihood, mean, 1 / pt.sqrt(design.weights * phi), design.y, dims=("obs",))
    prior_text = title + settings_text(design.resolved)
    recipe = Recipe(
        design,
        prior_text,
        errors=errors,
        gibbs=gibbs,
        one_scale=one_scale,
        target_accept=target_accept,
    )
    return recipe.attached_to(model)
