"""Two classes, with coefficients in log odds."""

from typing import Any

import pymc as pm

from conjreg._inputs import DEFAULT_PRIOR, Codes, Shrinkage

from .._building import FamilyDesign, class_predictor, family_recipe


def logit(
    X: Any,
    y: Any,
    prior: Shrinkage = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    missing: str | None = None,
    na: Codes = None,
) -> pm.Model:
    """The model that `conjreg.fit` approximates with `family="logit"`.

        P(y_i = 1) = logistic(h_i'β)    β_j ~ N(0, τσ²/c_j)    σ = π/√3

    The intercept, at the columns' means, and each kept column, for one sd of it, have the prior
    N(0, 1.5² σ² (1 + τv)).

    Parameters
    ----------
    X, y, intercept, weights, missing, na
        As for `conjreg.fit`.
    prior : Shrinkage
        What to keep, whether to standardise, and any prior on τ.

    Returns
    -------
    pymc.Model
        It has `beta`, in log odds, `tau`, `signal_share`, and the observed `y`, as 0 and 1.

    Raises
    ------
    ValueError
        For data and priors that `fit` refuses for this family.

    Examples
    --------
    >>> from conjreg.models import logit
    >>> model = logit([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
    >>> model.coords["coef"]
    ('intercept', 'x0')
    """
    design = FamilyDesign(X, y, prior, intercept, weights, na, missing, "logit")
    with pm.Model(coords=design.coords) as model:
        log_odds = class_predictor(design, pm.Logistic.dist())
        pm.Bernoulli("y", logit_p=log_odds, observed=design.y, dims="obs")
    return family_recipe(design).attached_to(model)
