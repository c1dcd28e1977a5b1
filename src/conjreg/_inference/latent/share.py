"""The posterior of the signal share ρ, and of τ, from the evidence at a few values.

The variable is the t of `tau_priors`, in which any prior on τ has exponential tails. The model
sees u = logit ρ = log τv.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ..._distributions import Distribution, log_sum
from ..._linalg import Array
from ..tau_priors import TauPrior

WIDEST_LOGIT = 23.0  # beyond this, 1 − ρ is too small to factorise with, and ρ is 0 or 1 in effect
_GRID_SIZE = 1025
_REACH = 20.0  # of the grid, in t beyond the last values of the evidence
_NEGLIGIBLE = 18.0  # nats below the highest density
_STEP = 0.05  # in t, over which the spline's slope at each end is measured
_ZOOMS = 2  # each narrows the grid to where the density is not negligible


def logit_at(prior: TauPrior, v: float, t: Array) -> Array:
    with np.errstate(divide="ignore", over="ignore"):
        return np.asarray(np.clip(np.log(prior.tau(t) * v), -WIDEST_LOGIT, WIDEST_LOGIT))


@dataclass(frozen=True)
class ShareGrid:
    """The posterior on an even grid of t."""

    prior: TauPrior
    v: float
    t: Array
    log_evidences: Array

    @classmethod
    def through(cls, prior: TauPrior, v: float, knots: Array, values: Array) -> "ShareGrid":
        """Interpolate the log evidence from its values at some t, which are in order."""
        curve = _evidence_curve(prior, v, knots, values)
        t = np.linspace(knots[0] - _REACH, knots[-1] + _REACH, _GRID_SIZE)
        for _ in range(_ZOOMS):
            density = curve(t) + prior.log_density(t)
            first, last = np.flatnonzero(density > density.max() - _NEGLIGIBLE)[[0, -1]]
            t = np.linspace(t[max(first - 1, 0)], t[min(last + 1, len(t) - 1)], _GRID_SIZE)
        return cls(prior, v, t, curve(t))

    @cached_property
    def u(self) -> Array:
        return logit_at(self.prior, self.v, self.t)

    @cached_property
    def log_density(self) -> Array:
        """Of t, but for the evidence as a constant."""
        return self.log_evidences + self.prior.log_density(self.t)

    @cached_property
    def log_evidence(self) -> float:
        return log_sum(self.log_density) + math.log(self.t[1] - self.t[0])

    @cached_property
    def weight(self) -> Array:
        return np.exp(self.log_density - log_sum(self.log_density))

    @cached_property
    def cumulative(self) -> Array:
        """By the trapezoid rule."""
        sums = np.cumulative_sum(self.weight[1:] + self.weight[:-1], include_initial=True)
        return np.asarray(sums / sums[-1])


def _evidence_curve(
    prior: TauPrior, v: float, knots: Array, values: Array
) -> Callable[[Array], Array]:
    """A cubic spline, which goes on beyond its ends as a straight line in ρ."""
    from scipy.interpolate import CubicSpline

    spline = CubicSpline(knots, values)

    def share(t: Array) -> Array:
        return np.asarray(special.expit(logit_at(prior, v, t)))

    ends = knots[[0, -1]]
    inside = ends + np.array([_STEP, -_STEP])
    end_shares = share(ends)
    run = end_shares - share(inside)
    slopes = np.divide(spline(ends) - spline(inside), run, out=np.zeros(2), where=run != 0)

    def curve(t: Array) -> Array:
        beyond = np.where(t < ends[0], 0, 1)  # which end, for any t that is past one
        nearest = np.clip(t, *ends)
        extension = slopes[beyond] * (share(t) - end_shares[beyond])
        return np.asarray(spline(nearest) + np.where(t == nearest, 0.0, extension))

    return curve


class LatentTau(Distribution):
    """p(τ | y). With `tail`, P(τ > x) falls as x^(−tail)."""

    def __init__(self, grid: ShareGrid, tail: float) -> None:
        self._grid, self._tail = grid, tail
        self._values = grid.prior.tau(grid.t)

    def mean(self) -> float:
        return float((self._grid.weight * self._values).sum()) if self._tail > 1 else math.inf

    def var(self) -> float:
        if self._tail <= 2:
            return math.inf
        return float((self._grid.weight * (self._values - self.mean()) ** 2).sum())

    def _position(self, x: Array) -> Array:
        with np.errstate(divide="ignore"):
            return self._grid.prior.position(np.maximum(x, 0))

    def _cdf(self, x: Array) -> Array:
        return np.asarray(np.interp(self._position(x), self._grid.t, self._grid.cumulative))

    def _logpdf(self, x: Array) -> Array:
        grid = self._grid
        log_evidences = np.interp(self._position(x), grid.t, grid.log_evidences)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.asarray(log_evidences + grid.prior.logpdf(x) - grid.log_evidence)

    def _ppf(self, q: Array) -> Array:
        grid = self._grid
        tau = grid.prior.tau(np.asarray(np.interp(q, grid.cumulative, grid.t)))
        return np.select([q == 0, q == 1], list(grid.prior.support), tau)


class LatentShare(Distribution):
    """p(ρ | y), where ρ = τv / (1 + τv)."""

    def __init__(self, grid: ShareGrid, tau: LatentTau) -> None:
        self._grid, self._tau = grid, tau

    def mean(self) -> float:
        return float((self._grid.weight * special.expit(self._grid.u)).sum())

    def var(self) -> float:
        return float((self._grid.weight * (special.expit(self._grid.u) - self.mean()) ** 2).sum())

    def _tau_at(self, x: Array) -> Array:
        share = np.clip(x, 0, 1)
        with np.errstate(divide="ignore"):
            return np.asarray(share / (1 - share) / self._grid.v)

    def _cdf(self, x: Array) -> Array:
        return np.asarray(self._tau.cdf(self._tau_at(x)))

    def _logpdf(self, x: Array) -> Array:
        inside = (x >= 0) & (x < 1)
        share = np.where(inside, x, 0.0)
        log_slope = -math.log(self._grid.v) - 2 * np.log1p(-share)
        return np.where(inside, self._tau.logpdf(self._tau_at(share)) + log_slope, -np.inf)

    def _ppf(self, q: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(special.expit(np.log(self._tau.ppf(q) * self._grid.v)))
