"""Add τ to a model: as a constant, or under the default prior, or under one from SciPy."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval
from scipy.interpolate import CubicSpline

from conjreg._base import option
from conjreg._inference import RATIO_SCALE
from conjreg._inputs import Fixed, Integrated

from .design import Design
from .link_design import LinkDesign
from .variables import constant, uniform_share

# A SciPy prior is tabulated in t, which is log τ, or its analogue for a bounded τ. The knots are
# equally spaced in u, where t = middle + _FINEST × sinh(u), and reach _REACH to either side in t.
_KNOTS = 2**14 + 1
_FINEST = 1e-4
_REACH = 400.0
_DEPTH = 1e7  # the table ends this many nats from the density at its middle
_EDGE = 1e-10  # relatively nearer to an end of the support, τ's rounding would show in the density


def tau_variable(design: Design) -> Any:
    """Add `tau` to a conjugate model, and refuse a prior that leaves nothing to sample."""
    if not design.resolved.integrates_tau:
        raise ValueError(
            "This prior fixes tau, so its model is normal_gamma. hierarchical_tau needs a prior on "
            f"tau: the default prior has one, and {option('tau')} also takes a distribution."
        )
    if not design.conjugate.integrates_tau:
        raise ValueError("No shrunk column varies, so tau has no effect. Use normal_gamma.")
    return global_scale(design)


def global_scale(design: Design | LinkDesign, default: Callable[[], Any] | None = None) -> Any:
    """Add `tau` to the model, as the prior has it.

    If the user gave no `tau`, the signal share is uniform, unless `default` adds another prior.
    """
    rule = design.resolved.tau
    if isinstance(rule, Fixed):
        return constant("tau", rule.value)
    assert isinstance(rule, Integrated)  # the builders have refused "mml"
    if rule.distribution is not None:
        return _from_scipy(rule.distribution, design.usual_tau)
    return default() if default else uniform_share("tau", design.total_variance)


def group_ratios(design: Design | LinkDesign, tau: Any = None) -> Any:
    """Add the groups' ratios to the model, and return each coefficient's, or None without groups.

    Given τ, each group's own is added too.
    """
    if design.shares is None:
        return None
    pm.modelcontext(None).add_coord("group", [term.name for term in design.resolved.terms])
    ratio = pt.exp(pm.Logistic("log_ratio", 0, RATIO_SCALE, dims="group"))
    if tau is not None:
        pm.Deterministic("group_tau", tau * ratio, dims="group")
    shares = design.shares.tocoo()
    in_no_group = pt.as_tensor(np.where(design.flat, 1.0, 0.0))
    return in_no_group[shares.row].inc(shares.data * ratio[shares.col])


def _from_scipy(distribution: Any, start: float) -> Any:
    """Add `tau`, with the log density as a cubic spline so that NUTS can differentiate it.

    Knots are densest at `start`, since a vague prior's own median can be as far off as 1e298.
    """
    lowest, highest = map(float, distribution.support())
    is_bounded = highest < math.inf

    def t_of(tau: Any) -> Any:
        return np.log(tau - lowest) - (np.log(highest - tau) if is_bounded else 0)

    middle = t_of(start)
    u = np.linspace(-1, 1, _KNOTS) * math.asinh(_REACH / _FINEST)
    exp_t = np.exp(middle + _FINEST * np.sinh(u))
    tau = lowest + ((highest - lowest) / (1 + 1 / exp_t) if is_bounded else exp_t)
    with np.errstate(all="ignore"):
        density = distribution.logpdf(tau)
    inside = (tau - lowest > _EDGE * lowest) & (tau < (1 - _EDGE) * highest)
    usable = np.flatnonzero(inside & (np.abs(density - distribution.logpdf(start)) < _DEPTH))
    if not len(usable) or (np.diff(usable) > 1).any():
        raise ValueError(
            "NUTS cannot cross a gap in tau's prior. Give a distribution whose density is positive "
            "on one interval."
        )
    first_u, step = u[usable[0]], u[1] - u[0]
    cubics = CubicSpline(usable, density[usable]).c  # a column of four terms for each cell

    def logp(value: Any) -> Any:
        place = (pt.arcsinh((t_of(value) - middle) / _FINEST) - first_u) / step
        cell = pt.clip(pt.floor(place).astype("int64"), 0, cubics.shape[1] - 1)
        a, b, c, d = (pt.as_tensor(terms)[cell] for terms in cubics)
        x = place - cell
        return pt.switch((x >= 0) & (x <= 1), ((a * x + b) * x + c) * x + d, -np.inf)

    def random(rng: np.random.Generator, size: Any) -> Any:
        quantile = getattr(distribution, "ppf", None) or distribution.icdf
        return quantile(rng.uniform(size=size))

    return pm.CustomDist(
        "tau",
        logp=logp,
        random=random,
        support_point=lambda _, size: pt.as_tensor(start, dtype="float64"),
        default_transform=Interval(lowest, highest if is_bounded else None),
    )
