"""A model from the user's own prior, or likelihood, or both."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import rvs_in_graph

from conjreg._base import option
from conjreg._inputs import DEFAULT_PRIOR, Codes, Reference, Shrinkage, training_data

from .._building import (
    NOT_A_DISTRIBUTION,
    NOT_A_FAMILY,
    TARGET_ACCEPT,
    Design,
    Family,
    Guide,
    Likelihood,
    LinkDesign,
    Recipe,
    build,
    design_for,
    global_scale,
    group_ratios,
    kept_coefficients,
    link_predictor,
    link_tau,
    normal_coefficients,
    normal_predictor,
    observe_family,
    own_family_design,
    refuse_reserved_names,
    require_own_prior,
    require_shrunk_columns,
    settings_text,
)

Coefficients = Callable[[int, Any], Any]

# With a family, `_WIDTH` stands where a model of classes has the liability's sd. A kept column's
# prior sd is 1.5 widths, which is 3, and the intercept's is `_INTERCEPT_SD` widths, which is 10.
_WIDTH = 2.0
_INTERCEPT_SD = 5.0
_CAUTIOUS_ACCEPT = 0.99  # The groups' ratios multiply the user's own scales, which deepens funnels.
_STARTS = 20  # points at which to look for a finite density


def custom(
    X: Any,
    y: Any,
    prior: Shrinkage | Reference = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    coefficients: Coefficients | None = None,
    likelihood: Likelihood | None = None,
    family: Family | None = None,
    missing: str | None = None,
    na: Codes = None,
) -> pm.Model:
    """The model of `fit`, with your own prior on the shrunk coefficients, or your own likelihood.

    The functions are called inside the model, and may add variables to it. Unless a noise prior is
    given, σ² / (σ² + y's variance) is uniform.

    Parameters
    ----------
    X, y, intercept, weights, missing, na
        As for `conjreg.fit`.
    prior : Shrinkage or Reference
        What to keep, whether to standardise, any groups, and any priors on τ and the noise.
        `Reference()` shrinks nothing.
    coefficients : callable, optional
        Called as `coefficients(size, sigma)`, it returns the `size` shrunk coefficients. They and
        σ are those of standardised data: y and the columns have an sd of 1.
    likelihood : callable, optional
        Called as `likelihood(mean, sigma)` with a value of each for every row, in y's own units,
        it returns y's distribution, as in `pm.Laplace.dist(mean, sigma)`.
    family : callable, optional
        In place of `likelihood`, for counts, classes and other models with a link. Called as
        `family(eta)` with each row's linear predictor, it returns y's distribution, as in
        `pm.Poisson.dist(pm.math.exp(eta))`. Then σ is 1, and y is not standardised. The intercept
        has the prior N(0, 10²), and a kept column N(0, 3²) for one sd of it.

    Returns
    -------
    pymc.Model
        It has `beta`, the observed `y`, the variables that the functions add and, unless there is a
        `family`, `phi`.

    Raises
    ------
    ValueError
        If a function returns the wrong kind of thing, or the density is nowhere finite.

    Examples
    --------
    >>> import conjreg as cr
    >>> from conjreg.models import custom
    >>> X, y = cr.data.nutrimouse()
    >>> import pymc as pm
    >>> def coefficients(size, sigma):
    ...     return 0.1 * sigma * pm.StudentT("effect", 5, shape=size)
    >>> model = custom(X, y, coefficients=coefficients)
    >>> sorted(variable.name for variable in model.free_RVs)
    ['effect', 'phi', 'white_flat']
    """
    given = [each for each in (coefficients, likelihood, family) if each is not None]
    if not given or not all(map(callable, given)):
        raise ValueError(
            "Give a function as coefficients=, to replace the prior, or as likelihood= or family=, "
            "to replace y's distribution. You may replace both."
        )
    if likelihood and family:
        raise ValueError("likelihood and family each give y's distribution. Give one of them.")
    if coefficients and isinstance(prior, Shrinkage) and prior.tau is not None:
        raise ValueError(
            f"Your coefficients replace the prior that has tau. Leave out {option('tau')}."
        )

    if family:
        require_own_prior(prior, may_be_flat=False, takes_groups=True)
        assert isinstance(prior, Shrinkage)
        data = training_data(X, y, weights, prior, intercept, na=na, missing=missing)
        model = _with_link(own_family_design(data, prior, _INTERCEPT_SD), coefficients, family)
    else:
        may_be_flat = coefficients is None
        design = design_for(
            X, y, prior, intercept, weights, na, missing, may_be_flat=may_be_flat, takes_groups=True
        )
        model = _with_noise(design, coefficients, likelihood)
    _require_a_start(model, NOT_A_FAMILY if family else NOT_A_DISTRIBUTION)
    return model


def _with_noise(
    design: Design, coefficients: Coefficients | None, likelihood: Likelihood | None
) -> pm.Model:
    """The model in which Hβ is y's mean."""

    def in_data_units(phi: Any) -> Any:
        if coefficients:
            return design.y_sd * _own(design, coefficients, 1 / (design.y_sd * pt.sqrt(phi)))
        tau = global_scale(design)
        if design.shares is None:
            return normal_coefficients(design, tau, phi)
        return _normal_in_groups(design, tau) / pt.sqrt(phi)

    title = _prior_title(design, coefficients)
    in_groups = _CAUTIOUS_ACCEPT if coefficients else TARGET_ACCEPT
    return build(
        design,
        f"custom likelihood; {title}" if likelihood else title,
        in_data_units,
        likelihood,
        errors="custom" if likelihood else "normal",
        scaled_by_phi=False,
        target_accept=None if design.shares is None else in_groups,
    )


def _with_link(design: LinkDesign, coefficients: Coefficients | None, family: Family) -> pm.Model:
    """The model in which Hβ is a linear predictor, and σ is 1."""
    guide = Guide(np.ones(len(design.y)))
    with pm.Model(coords=design.coords) as model:
        if coefficients or design.shares is not None:
            require_shrunk_columns(design.free)
            if coefficients:
                gamma = _own(design, coefficients, pt.ones(()))
            else:
                gamma = _normal_in_groups(design, link_tau(design))
            a = kept_coefficients(design, _WIDTH, guide)
            eta = link_predictor(design, a, gamma, pt.dot(design.Z, gamma))
        else:
            eta = normal_predictor(design, _WIDTH, pt.sqrt(link_tau(design)), guide)
        observe_family(family, eta, design.y, dims=("obs",))
    text = f"custom family; {_prior_title(design, coefficients)}{settings_text(design.resolved)}"
    return Recipe(design, text, errors="family", target_accept=TARGET_ACCEPT).attached_to(model)


def _prior_title(design: Design | LinkDesign, coefficients: Coefficients | None) -> str:
    if coefficients:
        return "custom coefficients"
    return "normal coefficients" if design.free.any() else "flat coefficients"


def _own(design: Design | LinkDesign, coefficients: Coefficients, sigma: Any) -> Any:
    """Add the user's coefficients. With groups, each is multiplied by the root of its ratio."""
    ratios = group_ratios(design)
    size = int(design.free.sum())
    with refuse_reserved_names():
        values = coefficients(size, sigma)
    _check_coefficients(values, size)
    return values if ratios is None else values * pt.sqrt(ratios[design.free])


def _normal_in_groups(design: Design | LinkDesign, tau: Any) -> Any:
    """Add coefficients whose prior is N(0, τ r_j), where r_j is the ratio of their groups."""
    ratios = group_ratios(design, tau)
    return pt.sqrt(tau * ratios[design.free]) * pm.Normal("white_shrunk", dims="shrunk")


def _require_a_start(model: pm.Model, remedy: str) -> None:
    """Refuse a model with no point of finite density, on which nutpie can crash Python."""
    try:
        log_density = model.compile_logp(mode="FAST_COMPILE")
    except (RuntimeError, NotImplementedError) as error:
        raise ValueError(f"PyMC finds no density for this model. {remedy}") from error
    centre = model.initial_point(0)
    rng = np.random.default_rng(0)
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
        "allows every value of y, that its mean is on y's own scale, and that scales are positive. "
        "Ordered classes are numbered from 0."
    )


def _check_coefficients(values: Any, size: int) -> None:
    """Refuse anything but a vector whose randomness all comes from the model's own variables."""
    example = 'as in: return pm.Laplace("effect", 0, 1, shape=size)'
    sources = rvs_in_graph(values) if isinstance(values, pt.TensorVariable) else set()
    if not sources or not sources <= rvs_in_graph(pm.modelcontext(None).free_RVs):
        raise ValueError(
            f"coefficients must return named PyMC variables, or a function of them, {example}"
        )
    shape = tuple(values.shape.eval(mode="FAST_COMPILE").tolist())
    if shape != (size,):
        raise ValueError(
            f"coefficients returned the shape {shape}, but must give one value for each of the "
            f"{size:,} shrunk columns, {example}"
        )
