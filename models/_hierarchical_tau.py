"""The conjugate model, with a prior on τ."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt

from conjreg._inference import RATIO_SCALE
from conjreg._inputs import DEFAULT_PRIOR, Codes, Shrinkage

from ._building import Design, conjugate_recipe, literal_form, tau_variable, whitened_form


def hierarchical_tau(
    X: Any,
    y: Any,
    prior: Shrinkage = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    literal: bool = False,
    na: Codes = None,
) -> pm.Model:
    """The model that `conjreg.fit` solves with these arguments, for a prior that integrates τ out.

        τ ~ its prior    φ ~ Gamma(a/2, rate b/2)    β_j | φ, τ ~ N(0, τ/(c_j φ))
        y_i ~ N(h_i'β, 1/(w_i φ))

    It has `beta`, `phi`, `tau`, and the observed `y`. By default the sampler moves in coordinates
    where, given τ, the posterior is nearly standard normal. With `literal=True` it moves β and φ
    themselves, and the model uses none of the closed form's algebra; on wide data NUTS then needs
    a noise prior and long chains.

    With groups it is the full model, of which `fit` gives the part conditional on the ratios:
    `group_tau` is τ × exp(`log_ratio`), and the log ratios are independent Logistic(0, 0.5).
    """
    design = Design(X, y, prior, intercept, weights, na)
    with pm.Model(coords=design.coords) as model:
        tau = tau_variable(design)
        ratios = _group_ratios(design, tau)
        phi, fitted = (literal_form if literal else whitened_form)(design, tau, ratios)
        pm.Normal("y", fitted, tau=design.weights * phi, observed=design.y, dims="obs")
    return conjugate_recipe(design).attached_to(model)


def _group_ratios(design: Design, tau: Any) -> Any:
    """Add the groups' scales to the model, and return each coefficient's τ_j / τ."""
    if design.shares is None:
        return None
    pm.modelcontext(None).add_coord("group", [term.name for term in design.resolved.terms])
    ratio = pt.exp(pm.Logistic("log_ratio", 0, RATIO_SCALE, dims="group"))
    pm.Deterministic("group_tau", tau * ratio, dims="group")
    shares = design.shares.tocoo()
    return pt.as_tensor(design.flat * 1.0)[shares.row].inc(shares.data * ratio[shares.col])
