"""Errors with heavy tails, so that a few wild values of y do little harm."""

from functools import partial
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval

from conjreg._base import option
from conjreg._inputs import DEFAULT_PRIOR, Codes, Reference, Shrinkage

from .._building import build, constant, design_for, global_scale
from .._gibbs import StudentChain, Tails

# Above 2 the errors have a variance, and ties in y do not make the posterior improper.
_TAILS = Tails(least=2.0, shape=2.0, rate=0.1)
_LARGEST_NU = 1e9


def student_t(
    X: Any,
    y: Any,
    prior: Shrinkage | Reference = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    nu: float | None = None,
    missing: str | None = None,
    na: Codes = None,
) -> pm.Model:
    """The model of `fit`, with T errors in place of the normal ones.

        y_i ~ T_ν(h_i'β, 1/(w_i φ))    ν − 2 ~ Gamma(2, rate 0.1)

    σ = 1/√φ is the errors' scale, not their sd.

    Parameters
    ----------
    X, y, intercept, weights, missing, na
        As for `conjreg.fit`.
    prior : Shrinkage or Reference
        What to keep, whether to standardise, and any priors on τ and the noise.
        `Reference()` shrinks nothing.
    nu : float, optional
        A number above 2 fixes ν. By default ν is learned.

    Returns
    -------
    pymc.Model
        It has `beta`, `phi`, `tau`, `nu` and the observed `y`.

    Raises
    ------
    ValueError
        For data that `fit` refuses, and for a prior with groups or with `tau="mml"`.

    Examples
    --------
    >>> import conjreg as cr
    >>> from conjreg.models import student_t
    >>> X, y = cr.data.nutrimouse()
    >>> model = student_t(X, y, nu=4)
    >>> float(model["nu"].eval(mode="FAST_COMPILE"))
    4.0
    """
    if nu is not None and not _TAILS.least < nu <= _LARGEST_NU:
        raise ValueError(
            f"{option('nu')} must be above {_TAILS.least:g} and at most {_LARGEST_NU:g}; got "
            f"{nu:g}. Leave it out to learn it from the data."
        )
    design = design_for(X, y, prior, intercept, weights, na, missing, may_be_flat=True)

    def coefficients(phi: Any) -> Any:
        return pt.sqrt(global_scale(design) / phi) * pm.Normal("white_shrunk", dims="shrunk")

    def likelihood(mean: Any, sigma: Any) -> Any:
        df = _learned_nu() if nu is None else constant("nu", nu)
        return pm.StudentT.dist(df, mu=mean, sigma=sigma)

    title = f"T errors; {'normal' if design.free.any() else 'flat'} coefficients"
    gibbs = partial(StudentChain, nu=_TAILS if nu is None else nu)
    return build(design, title, coefficients, likelihood, errors="student_t", gibbs=gibbs)


def _learned_nu() -> Any:
    """Add `nu`, with the prior that `_TAILS` gives it."""

    def shifted_gamma(size: Any) -> Any:
        return _TAILS.least + pm.Gamma.dist(_TAILS.shape, _TAILS.rate, size=size)

    return pm.CustomDist("nu", dist=shifted_gamma, default_transform=Interval(_TAILS.least, None))
