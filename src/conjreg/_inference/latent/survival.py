"""Log-normal times, some of them censored: the centred log time is u = Sz, with p(S) ∝ 1/S.

In terms of s = 1/S, a row depends on the parameters only through f − su (Olsen, Econometrica,
1978). An event has the likelihood s N(f − su; 0, 1 − ρ), and a censored row is a probit. So the
sites are functions of f − su, and s acts as one more coefficient, with the column −u and the prior
s^(d − 1) for d events. Given the sites, f is normal with a mean that is linear in s, and

    p(s) ∝ s^(d − 1) exp(−as − qs²/2),   a = u'α(ν),   q = u'α(Tu),   where α(ν) = ν − TΣν.

The cavities take the mean and variance of s from this. With no censoring it is all exact.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._base import UnidentifiedError, counted
from ..._distributions import log_sum
from ..._linalg import Array
from ..gauss import gauss_rule
from .family import Cavities, Family, Scales, Tilted
from .probit import normal_above_zero
from .systems import System

FEWEST_EVENTS = 3  # with fewer, no coefficient has a posterior variance
_SCALE_NODES = 8
# The grid for log s, in standard deviations about its mode. It widens in the slow lower tail.
_EVEN = np.linspace(-3.6, 2.3, 60)
_GRID, _LOG_STEPS = 2 * np.sinh(_EVEN), np.log(2 * np.cosh(_EVEN) * (_EVEN[1] - _EVEN[0]))


class _InverseScale(NamedTuple):
    """The posterior of s, on a grid."""

    s: Array
    weight: Array
    mean: float
    log_factor: float


class Survival(Family):
    name = "survival"
    intercept_sd = 10.0

    def __init__(self, y: Array) -> None:
        log_time, self.is_event = np.log(y[:, 0]), y[:, 1] > 0
        self._censored = np.flatnonzero(~self.is_event)
        self.events = int(np.count_nonzero(self.is_event))
        if self.events < FEWEST_EVENTS:
            raise UnidentifiedError(
                f"y has {counted(self.events, 'event')}, and a survival model needs at least "
                f"{FEWEST_EVENTS}. Check that an event is coded as 1, and a censored time as 0."
            )
        if log_time.min() == log_time.max():
            raise UnidentifiedError("Every time is the same, so there is no spread to model.")
        self.centre = float(log_time.mean())
        self.u = log_time - self.centre

    def tilted(self, m: Array, c: Array, noise: float) -> Tilted:
        m, w = np.broadcast_arrays(m, c + noise)
        tilted = Tilted(_log_normal(m, w), -m / w, 1 / w)
        censored = normal_above_zero(m[..., self._censored], w[..., self._censored])
        for values, of_censored in zip(tilted, censored, strict=True):
            values[..., self._censored] = of_censored
        return tilted

    def log_mass(self, m: Array, w: Array) -> Array:
        """The first part of `tilted` alone, where w = c + 1 − ρ."""
        log_mass, censored = _log_normal(m, w), self._censored
        log_mass[..., censored] = special.log_ndtr(m[..., censored] / np.sqrt(w[censored]))
        return log_mass

    def drift(self, system: System) -> Array:
        """How far the mean of f − su moves for each unit of s."""
        return system.mean(system.t * self.u) - self.u

    def cavities(self, system: System, nu: Array, mu: Array) -> Cavities:
        t, drift = system.t, self.drift(system)
        s, weight, mean, log_factor = self._inverse_scale(t, nu - t * mu, drift)
        from_s = (weight * (s - mean) ** 2).sum() * drift**2
        variance, slack = system.variance + from_s, system.slack - t * from_s
        cavities = Cavities.of(t, nu, mu + mean * drift, variance, slack)
        return cavities._replace(log_factor=log_factor)

    def scales(self, system: System, nu: Array, mu: Array) -> Scales:
        t = system.t
        found = self._inverse_scale(t, nu - t * mu, self.drift(system))
        log_s, weight = gauss_rule(np.log(found.s), found.weight, _SCALE_NODES)
        from_s = np.outer(np.exp(log_s), system.coordinates(t * self.u))
        return Scales(weight, np.exp(-log_s), system.coordinates(nu) + from_s)

    def _inverse_scale(self, t: Array, alpha: Array, drift: Array) -> _InverseScale:
        d, a, q = self.events, (self.u * alpha).sum(), -(self.u * t * drift).sum()
        # The density of log s is highest where qs² + as = d, and has the curvature d + qs² there.
        root = np.sqrt(a**2 + 4 * q * d)
        mode = 2 * d / (root + a) if a > 0 else (root - a) / (2 * q)
        sd = 1 / np.sqrt(d + q * mode**2)
        s = mode * np.exp(sd * _GRID)
        log_terms = d * np.log(s) - a * s - q * s**2 / 2 + _LOG_STEPS + np.log(sd)
        log_integral = log_sum(log_terms)
        weight = np.exp(log_terms - log_integral)
        mean = float((weight * s).sum())
        # The evidence's sum over the rows already has the exponent at the mean of s, but for as/2.
        return _InverseScale(s, weight, mean, log_integral + a * mean / 2)


def _log_normal(m: Array, w: Array) -> Array:
    """log N(m; 0, w)."""
    return np.asarray(-(m**2 / w + np.log(2 * math.pi * w)) / 2)
