"""The conjugate model, with τ fixed."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt

from conjreg._inputs import Codes, Prior

from ._building import Design, conjugate_recipe, literal_form, whitened_form


def normal_gamma(
    X: Any,
    y: Any,
    prior: Prior,
    intercept: bool = True,
    weights: Any = None,
    *,
    literal: bool = False,
    na: Codes = None,
) -> pm.Model:
    """The model that `conjreg.fit` solves with these arguments, for a prior that fixes τ.

        φ ~ Gamma(a/2, rate b/2)    β | φ ~ N(m, τC⁻¹/φ)    y_i ~ N(h_i'β, 1/(w_i φ))

    It has `beta`, `phi`, a constant `tau`, and the observed `y`. By default the sampler moves in
    coordinates where the posterior is nearly standard normal. With `literal=True` it moves β and φ
    themselves, and the model uses none of the closed form's algebra. Any groups keep the ratios
    that `fit` estimates.
    """
    design = Design(X, y, prior, intercept, weights, na)
    with pm.Model(coords=design.coords) as model:
        tau = pm.Deterministic("tau", pt.as_tensor(design.fixed_tau(), dtype="float64"))
        phi, fitted = (literal_form if literal else whitened_form)(design, tau)
        pm.Normal("y", fitted, tau=design.weights * phi, observed=design.y, dims="obs")
    return conjugate_recipe(design).attached_to(model)
