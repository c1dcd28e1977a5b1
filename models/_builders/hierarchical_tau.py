"""The conjugate model, with a prior on τ."""

from typing import Any

import pymc as pm

from conjreg._inputs import DEFAULT_PRIOR, Codes, GPrior, NormalGamma, Shrinkage, random_terms_of

from .._building import (
    Design,
    MixedDesign,
    conjugate_recipe,
    group_ratios,
    literal_form,
    mixed_form,
    tau_variable,
    whitened_form,
)


def hierarchical_tau(
    X: Any,
    y: Any,
    prior: Shrinkage | NormalGamma | GPrior = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    literal: bool = False,
    missing: str | None = None,
    na: Codes = None,
) -> pm.Model:
    """The model that `conjreg.fit` solves with these arguments, for a prior that integrates τ out.

        τ ~ its prior    φ ~ Gamma(a/2, rate b/2)    β_j | φ, τ ~ N(0, τ/(c_j φ))
        y_i ~ N(h_i'β, 1/(w_i φ))

    With groups, `group_tau` is τ × exp(`log_ratio`), and the log ratios are independent
    Logistic(0, 0.5). With random terms, each term's `share` and the noise's are uniform on the
    simplex, which gives each its `term_tau`; that model is always literal. Either is the full
    model, however many scales there are.

    Parameters
    ----------
    X, y, intercept, weights, missing, na
        As for `conjreg.fit`.
    prior : Shrinkage, NormalGamma or GPrior
        Its `tau` is None, for a uniform signal share, or a distribution. For `GPrior`, τ is g.
    literal : bool
        By default the sampler moves in coordinates where the posterior given τ is nearly standard
        normal. If true, it moves β and φ themselves, and the model uses none of the closed form's
        algebra. On wide data NUTS then needs a noise prior and long chains.

    Returns
    -------
    pymc.Model
        It has `beta`, `phi`, `tau`, and the observed `y`.

    Raises
    ------
    ValueError
        For data that `fit` refuses, and for a prior that fixes τ.

    Examples
    --------
    >>> import conjreg as cr
    >>> from conjreg.models import hierarchical_tau
    >>> X, y = cr.data.nutrimouse()
    >>> model = hierarchical_tau(X, y, literal=True)
    >>> sorted(variable.name for variable in model.free_RVs)
    ['beta', 'phi', 'tau']
    """
    kind = MixedDesign if random_terms_of(prior) else Design
    design = kind(X, y, prior, intercept, weights, na, missing)
    with pm.Model(coords=design.coords) as model:
        if design.resolved.random_terms:
            phi, fitted = mixed_form(design)
        else:
            tau = tau_variable(design)
            form = literal_form if literal else whitened_form
            phi, fitted = form(design, tau, group_ratios(design, tau))
        pm.Normal("y", fitted, tau=design.weights * phi, observed=design.y, dims="obs")
    return conjugate_recipe(design).attached_to(model)
