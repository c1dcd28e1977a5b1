"""A model from the user's own prior, or likelihood, or both."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import rvs_in_graph

from conjreg._inputs import DEFAULT_PRIOR, Codes, Reference, Shrinkage

from ._building import (
    NOT_A_DISTRIBUTION,
    Likelihood,
    build,
    design_for,
    global_scale,
    normal_coefficients,
    refuse_reserved_names,
)

_STARTS = 20


def custom(
    X: Any,
    y: Any,
    prior: Shrinkage | Reference = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    coefficients: Callable[[int, Any], Any] | None = None,
    likelihood: Likelihood | None = None,
    na: Codes = None,
) -> pm.Model:
    """The model of `fit`, with your own prior on the shrunk coefficients, or your own likelihood.

    The first five arguments and `na` are those of `fit`. Both functions are called inside the
    model, and may add variables to it. Unless a noise prior is given, σ² / (σ² + y's variance) is
    uniform.

    Parameters
    ----------
    coefficients : called as `coefficients(size, sigma)`, it returns the `size` shrunk coefficients.
        They and σ are those of standardised data: y and the columns have an sd of 1.
    likelihood : called as `likelihood(mean, sigma)` with a value of each for every row, in y's own
        units, it returns y's distribution, as in `pm.Laplace.dist(mean, sigma)`.
    """
    given = [each for each in (coefficients, likelihood) if each is not None]
    if not given or not all(map(callable, given)):
        raise ValueError("Give a function for coefficients, for likelihood, or for both.")
    design = design_for(X, y, prior, intercept, weights, na, may_be_flat=coefficients is None)
    if coefficients and getattr(prior, "tau", None) is not None:
        raise ValueError("tau belongs to the prior that yours replaces. Leave it out.")

    def in_data_units(phi: Any) -> Any:
        if coefficients is None:
            return normal_coefficients(design, global_scale(design), phi)
        size, sd = int(design.free.sum()), design.y_sd
        with refuse_reserved_names():
            values = coefficients(size, 1 / (sd * pt.sqrt(phi)))
        return sd * _checked(values, size)

    usual = "normal" if design.free.any() else "flat"
    title = f"{'custom' if coefficients else usual} coefficients"
    title = "custom likelihood; " * bool(likelihood) + title
    errors = "custom" if likelihood else "normal"
    model = build(design, title, in_data_units, likelihood, errors=errors, scaled_by_phi=False)
    _require_a_start(model)
    return model


def _require_a_start(model: pm.Model) -> None:
    """Without one, nutpie can take the interpreter down with it."""
    try:
        log_density = model.compile_logp(mode="FAST_COMPILE")
    except (RuntimeError, NotImplementedError) as error:
        raise ValueError(f"PyMC finds no density for this model. {NOT_A_DISTRIBUTION}") from error
    centre, rng = model.initial_point(0), np.random.default_rng(0)
    for reach in np.linspace(0, 1, _STARTS):
        point = {
            name: values + rng.uniform(-reach, reach, values.shape).astype(values.dtype)
            for name, values in centre.items()
        }
        with np.errstate(all="ignore"):
            if np.isfinite(log_density(point)):
                return
    raise ValueError(
        "The model's log density is not finite at any starting point. Check that the likelihood "
        "allows every value of y, that its mean is on y's own scale, and that scales are positive."
    )


def _checked(values: Any, size: int) -> Any:
    model, example = pm.modelcontext(None), 'as in: return pm.Laplace("effect", 0, 1, shape=size)'
    random = rvs_in_graph(values) if isinstance(values, pt.TensorVariable) else None
    if not random or not random <= rvs_in_graph(model.free_RVs):
        raise ValueError(
            f"coefficients must return named PyMC variables, or a function of them, {example}"
        )
    if (shape := tuple(values.shape.eval(mode="FAST_COMPILE").tolist())) != (size,):
        raise ValueError(
            f"coefficients returned the shape {shape}, but must give one value for each of the "
            f"{size:,} shrunk columns, {example}"
        )
    return values
