"""The frame of every model beyond the conjugate ones: all but the shrunk columns' prior and the
likelihood."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from conjreg._inputs import Codes, Prior, Reference, Shrinkage, distribution_name, noise_text

from .design import Design
from .likelihood import Likelihood, observe
from .recipe import Recipe
from .variables import noise_precision, uniform_share
from .whitened import linear_predictor


def design_for(
    X: Any,
    y: Any,
    prior: Prior,
    intercept: bool,
    weights: Any,
    na: Codes,
    *,
    may_be_flat: bool = False,
) -> Design:
    """The arguments of `fit`, if they mean something without the closed form."""
    if not (isinstance(prior, Shrinkage) or (may_be_flat and isinstance(prior, Reference))):
        raise ValueError(
            f"This model has its own prior on the coefficients; got {type(prior).__name__}. It "
            "takes Shrinkage(...) for what to keep, standardising, and priors on tau and the noise."
        )
    if isinstance(prior, Shrinkage) and prior.groups:
        raise ValueError("This model has no groups. Leave them out, or use hierarchical_tau.")
    if isinstance(prior, Shrinkage) and prior.tau in ("mml", 0):
        raise ValueError(
            f"This model cannot take tau={prior.tau!r}. Leave tau out, or give a positive number "
            "or a distribution."
        )
    design = Design(X, y, prior, intercept, weights, na)
    if not (may_be_flat or design.free.any()):
        raise ValueError("No shrunk column varies, so this prior has no effect. Keep fewer.")
    return design


def build(
    design: Design,
    title: str,
    coefficients: Callable[[Any], Any],
    likelihood: Likelihood | None = None,
    *,
    scaled_by_phi: bool = True,
    **recipe: Any,
) -> pm.Model:
    """`coefficients` takes φ, and returns those of the standardised shrunk columns. `recipe` has
    further fields of the `Recipe`.

    Unless their prior is scaled by φ, the likelihood of wide data levels off as σ goes to 0, where
    p(φ) ∝ 1/φ has infinite mass. The default is then a uniform σ² / (σ² + y's variance).
    """
    prior, free, start = design.prior, design.free, 1 / design.y_sd**2
    shrunk = np.array(design.coords["coef"], dtype=object)[free].tolist()
    with pm.Model(coords=design.coords | {"shrunk": shrunk}) as model:
        if scaled_by_phi or prior.noise_df:
            phi = noise_precision("phi", prior, start=start)
        else:
            phi = uniform_share("phi", 1 / start)
        gamma = pt.zeros(len(free))
        if free.any():
            gamma = gamma[np.flatnonzero(free)].set(coefficients(phi))
        fitted = pt.dot(design.rows.shrunk, gamma)
        mean = linear_predictor(design, design.conjugate.base, design.rows, phi, gamma, fitted)
        observe(likelihood, mean, 1 / pt.sqrt(design.weights * phi), design.y, dims=("obs",))
    return Recipe(design, title + _settings(prior), **recipe).attached_to(model)


def _settings(prior: Prior) -> str:
    if not isinstance(prior, Shrinkage):
        return ""
    text = ", standardised" if prior.standardize else ", not standardised"
    if isinstance(prior.tau, float):
        text += f"; tau fixed at {prior.tau:g}"
    elif prior.tau is not None:
        text += f"; tau from {distribution_name(prior.tau)}"
    return text + noise_text(prior)
