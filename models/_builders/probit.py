"""Two classes, which show the sign of a normal variable."""

from typing import Any

import pymc as pm

from conjreg._inputs import DEFAULT_PRIOR, Codes, Shrinkage

from .._building import FamilyDesign, class_predictor, family_recipe


def probit(
    X: Any,
    y: Any,
    prior: Shrinkage = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    missing: str | None = None,
    na: Codes = None,
) -> pm.Model:
    """The model that `conjreg.fit` approximates with `family="probit"`.

        P(y_i = 1) = Φ(h_i'β)    β_j ~ N(0, τ/c_j)

    The intercept, at the columns' means, and each kept column, for one sd of it, have the prior
    N(0, 1.5² (1 + τv)).

    Parameters
    ----------
    X, y, intercept, weights, missing, na
        As for `conjreg.fit`.
    prior : Shrinkage
        What to keep, whether to standardise, and any prior on τ.

    Returns
    -------
    pymc.Model
        It has `beta`, in probits, `tau`, `signal_share`, and the observed `y`, as 0 and 1.

    Raises
    ------
    ValueError
        For data and priors that `fit` refuses for this family.

    Examples
    --------
    >>> from conjreg.models import probit
    >>> model = probit([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
    >>> model.coords["coef"]
    ('intercept', 'x0')
    """
    design = FamilyDesign(X, y, prior, intercept, weights, na, missing, "probit")
    with pm.Model(coords=design.coords) as model:
        normal = pm.Normal.dist()
        probits = class_predictor(design, normal)
        # Φ rounds to 1 beyond a probit of 8, but the logs of its two tails keep their digits.
        log_odds = pm.logcdf(normal, probits) - pm.logcdf(normal, -probits)
        pm.Bernoulli("y", logit_p=log_odds, observed=design.y, dims="obs")
    return family_recipe(design).attached_to(model)
