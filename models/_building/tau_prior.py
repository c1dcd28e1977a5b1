"""τ's prior."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval
from scipy.interpolate import CubicSpline

from conjreg._inputs import Shrinkage

from .design import Design
from .variables import uniform_share

# Knots are equally spaced in u, where t = middle + _FINEST × sinh(u) and t is log τ or its like.
_KNOTS, _FINEST, _REACH = 2**14 + 1, 1e-4, 400.0
_DEPTH = 1e7  # nats below the density at the start, where the table ends


def tau_variable(design: Design) -> Any:
    """Add `tau` to the model."""
    if not (isinstance(design.prior, Shrinkage) and design.resolved.integrates_tau):
        raise ValueError(
            "This prior fixes tau, so its model is normal_gamma. hierarchical_tau takes "
            "Shrinkage() with tau=None or a scipy.stats distribution."
        )
    if not design.conjugate.integrates_tau:
        raise ValueError("No shrunk column varies, so tau has no effect. Use normal_gamma.")
    return global_scale(design)


def global_scale(design: Design, default: Callable[[], Any] | None = None) -> Any:
    """Add `tau` to the model, as the prior has it. `default` adds one other than that of `fit`."""
    given: Any = getattr(design.prior, "tau", None)
    if given is None:
        return default() if default else uniform_share("tau", design.total_variance)
    if isinstance(given, float):
        return pm.Deterministic("tau", pt.as_tensor(given, dtype="float64"))
    return _from_scipy(given, float(design.conjugate.tau.median()))


def _from_scipy(distribution: Any, start: float) -> Any:
    """Any distribution's log density, as a cubic spline that NUTS can differentiate.

    Knots are densest at `start`, since a vague prior's own median can be as far off as 1e298.
    """
    lowest, highest = map(float, distribution.support())

    def position(tau: Any) -> Any:
        return np.log(tau - lowest) - (np.log(highest - tau) if highest < math.inf else 0)

    middle, u = position(start), np.linspace(-1, 1, _KNOTS) * math.asinh(_REACH / _FINEST)
    odds = np.exp(middle + _FINEST * np.sinh(u))
    tau = lowest + (odds if highest == math.inf else (highest - lowest) / (1 + 1 / odds))
    with np.errstate(all="ignore"):
        density = distribution.logpdf(tau)
    # Very near an edge, τ's rounding would show in the density.
    inside = (tau - lowest > 1e-10 * lowest) & (tau < (1 - 1e-10) * highest)
    usable = np.flatnonzero(inside & (np.abs(density - distribution.logpdf(start)) < _DEPTH))
    if not len(usable) or np.ptp(usable) >= len(usable):
        raise ValueError("NUTS cannot cross a gap in tau's prior. Give a prior without one.")
    first, step, terms = u[usable[0]], u[1] - u[0], CubicSpline(usable, density[usable]).c

    def logp(value: Any) -> Any:
        knot = (pt.arcsinh((position(value) - middle) / _FINEST) - first) / step
        cell = pt.clip(pt.floor(knot).astype("int64"), 0, terms.shape[1] - 1)
        a, b, c, d = (pt.as_tensor(term)[cell] for term in terms)
        x = knot - cell
        return pt.switch((x >= 0) & (x <= 1), ((a * x + b) * x + c) * x + d, -np.inf)

    def random(rng: np.random.Generator, size: Any) -> Any:
        quantile = getattr(distribution, "ppf", None) or distribution.icdf
        return quantile(rng.uniform(size=size))

    return pm.CustomDist(
        "tau",
        logp=logp,
        random=random,
        support_point=lambda _, size: pt.as_tensor(start, dtype="float64"),
        default_transform=Interval(lowest, highest if highest < math.inf else None),
    )
