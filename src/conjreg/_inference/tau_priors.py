"""Priors for τ, each as a density over an unbounded variable t.

t is log τ, unless τ is bounded. `tau` and `position` convert between the two, `log_density` is the
density of t, `logpdf` is that of τ, and `middle` is the median of t.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._inputs import ContinuousDistribution
from .._linalg import Array

_FURTHEST_MIDDLE = 230.0  # in t, which is a τ of 1e±100
# The slope of the log density between these distances above the median gives the tail's index.
_TAIL_NEAR, _TAIL_FAR = 60.0, 70.0
_TAIL_DIGITS = 6  # so that a whole index, which decides whether a moment exists, comes out whole


@dataclass(frozen=True)
class UniformShare:
    """The signal share τv / (1 + τv) is uniform, so t = log τ is logistic."""

    total_variance: float
    support = (0.0, math.inf)
    tail = 1.0  # P(τ > x) falls as x^(−tail)

    @property
    def middle(self) -> float:
        return -math.log(self.total_variance)

    def tau(self, t: Array) -> Array:
        return np.exp(t)

    def position(self, tau: Array) -> Array:
        return np.log(tau)

    def log_density(self, t: Array) -> Array:
        distance = np.abs(t - self.middle)
        density: Array = -distance - 2 * np.log1p(np.exp(-distance))
        return density

    def logpdf(self, tau: Array) -> Array:
        density: Array = math.log(self.total_variance) - 2 * np.log1p(tau * self.total_variance)
        return np.where(tau < 0, -np.inf, density)


class ScipyPrior:
    """τ = lowest + eᵗ / (1 + eᵗ / width), which turns hard edges into exponential tails."""

    def __init__(self, distribution: ContinuousDistribution) -> None:
        self._distribution = distribution
        lowest, highest = distribution.support()
        self.support = float(lowest), float(highest)
        self._lowest, self._width = float(lowest), float(highest - lowest)
        with np.errstate(all="ignore"):
            median = np.asarray(distribution.median(), dtype=np.float64)
            self.middle = float(np.clip(self.position(median), -_FURTHEST_MIDDLE, _FURTHEST_MIDDLE))
        near, far = self.log_density(self.middle + np.array([_TAIL_NEAR, _TAIL_FAR]))
        bounded = math.isfinite(self._width) or not math.isfinite(far)
        self.tail = (
            math.inf
            if bounded
            else round(float(near - far) / (_TAIL_FAR - _TAIL_NEAR), _TAIL_DIGITS)
        )

    def tau(self, t: Array) -> Array:
        return self._lowest + 1 / (np.exp(-t) + 1 / self._width)

    def position(self, tau: Array) -> Array:
        excess = np.maximum(tau - self._lowest, 0)
        return -np.log(np.maximum(1 / excess - 1 / self._width, 0))

    def log_density(self, t: Array) -> Array:
        density = self.logpdf(self.tau(t)) + t - 2 * np.logaddexp(0, t - math.log(self._width))
        # Next to an edge τ rounds to the edge itself, where some densities are infinite.
        return np.where(np.isfinite(density), density, -np.inf)

    def logpdf(self, tau: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self._distribution.logpdf(tau), dtype=np.float64)


TauPrior = UniformShare | ScipyPrior


def tau_prior(given: ContinuousDistribution | None, total_variance: float) -> TauPrior:
    return UniformShare(total_variance) if given is None else ScipyPrior(given)
