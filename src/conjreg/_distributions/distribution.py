"""What every posterior distribution offers, and the numerics that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from .._linalg import Array, Index

# An array shaped like the distribution and the argument broadcast together, or a NumPy scalar.
Values = Any


class Distribution(ABC):
    """A posterior distribution, or a vector of marginal ones, with scipy.stats's method names.

    Arguments broadcast against the vector, as in SciPy. A moment that does not exist is `inf`.
    """

    _shape: tuple[int, ...] = ()

    @abstractmethod
    def mean(self) -> Values:
        """The mean."""

    @abstractmethod
    def var(self) -> Values:
        """The variance."""

    def std(self) -> Values:
        """The standard deviation. For a T distribution this is larger than its scale."""
        return np.sqrt(self.var())

    def cdf(self, x: ArrayLike) -> Values:
        """The probability of a value up to x."""
        return self._cdf(_points(x))[()]

    def logpdf(self, x: ArrayLike) -> Values:
        """The log density at x."""
        return self._logpdf(_points(x))[()]

    def pdf(self, x: ArrayLike) -> Values:
        """The density at x."""
        return np.exp(self.logpdf(x))

    def ppf(self, q: ArrayLike) -> Values:
        """The quantile: the value with probability q below it."""
        probabilities = np.asarray(q, dtype=np.float64)
        if not ((probabilities >= 0) & (probabilities <= 1)).all():
            raise ValueError(f"A quantile's probability must be between 0 and 1; got {q!r}.")
        return self._ppf(probabilities)[()]

    def median(self) -> Values:
        """The median."""
        return self.ppf(0.5)

    def interval(self, level: float = 0.95) -> tuple[Values, Values]:
        """The equal-tailed credible interval, as (lower, upper)."""
        lower, upper = self._ppf(np.reshape(tails(level), (2, *(1 for _ in self._shape))))
        return lower, upper

    def __repr__(self) -> str:
        lower, upper = self.interval()
        return f"<median {self.median():.4g}, 95% interval {lower:.4g} to {upper:.4g}>"

    def _centre(self) -> tuple[Array, str]:
        """The means or, where the data are so few that some do not exist, the medians."""
        mean = self.mean()
        return (mean, "mean") if not np.isinf(mean).any() else (self.median(), "median")

    @abstractmethod
    def _cdf(self, x: Array) -> Array: ...
    @abstractmethod
    def _logpdf(self, x: Array) -> Array: ...
    @abstractmethod
    def _ppf(self, q: Array) -> Array: ...


def tails(level: float) -> tuple[float, float]:
    """The probabilities below the two ends of an equal-tailed interval."""
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95; got {level}.")
    return (1 - level) / 2, (1 + level) / 2


def _points(x: ArrayLike) -> Array:
    points = np.asarray(x, dtype=np.float64)
    if np.isnan(points).any():
        raise ValueError("x has missing values; a distribution can only be evaluated at numbers.")
    return points


class PointMass(Distribution):
    """A quantity with no uncertainty."""

    def __init__(self, value: float) -> None:
        self._value = value

    def mean(self) -> float:
        return self._value

    def var(self) -> float:
        return 0.0

    def __repr__(self) -> str:
        return f"<fixed at {self._value:.6g}>"

    def _cdf(self, x: Array) -> Array:
        return np.where(x >= self._value, 1.0, 0.0)

    def _logpdf(self, x: Array) -> Array:
        return np.where(x == self._value, np.inf, -np.inf)

    def _ppf(self, q: Array) -> Array:
        return np.full(q.shape, self._value)


class CubicTable:
    """A function on 0, 1, 2, ..., interpolated from its values and slopes (cubic Hermite)."""

    def __init__(self, values: Array, slopes: Array) -> None:
        rise = np.diff(values, append=values[-1])
        following = np.append(slopes[1:], 0.0)
        self._terms = (
            values,
            slopes,
            3 * rise - 2 * slopes - following,
            slopes + following - 2 * rise,
        )

    def __call__(self, position: Array) -> tuple[Array, Array]:
        """The value and the slope. `position` is overwritten."""
        cell = position.astype(np.intp)
        position -= cell
        constant, linear, value, slope = (term.take(cell, mode="clip") for term in self._terms)
        # Horner's rule for both at once, in place: this is the inner loop of every interval.
        slope *= position
        value += slope
        slope += value
        value *= position
        value += linear
        slope *= position
        slope += value
        value *= position
        value += constant
        return value, slope


def invert_cdf(
    cdf_and_pdf: Callable[[Array, Index], tuple[Array, Array]],
    q: Array,
    guess: Array,
    low: Array,
    high: Array,
    tolerance: float = 1e-7,
) -> Array:
    """Solve cdf(x) = q within (low, high), for many problems at once; x should be of order 1.

    Newton's method runs on the probit scale, where these distributions are nearly straight
    lines, with bisection as a safeguard. It takes one last step once within `tolerance` on that
    scale, so the error is about the square of the tolerance.
    """
    result = np.clip(guess, low, high)
    x, target, unsolved = result.copy(), ndtri(q), np.arange(len(q))
    for iteration in range(200):
        cdf, pdf = cdf_and_pdf(x, unsolved)
        probit = ndtri(np.clip(cdf, 0, 1))
        with np.errstate(all="ignore"):
            miss = probit - target
            proposal = x - miss * np.exp(-(probit**2) / 2) / (np.sqrt(2 * np.pi) * pdf)
        low, high = np.where(miss < 0, x, low), np.where(miss > 0, x, high)
        inside = (proposal >= low) & (proposal <= high)
        solved = (np.abs(miss) < tolerance) | (high - low <= 1e-15 * np.abs(x))
        result[unsolved] = np.where(inside, proposal, x)
        if solved.all():
            break
        bisect = ~inside | (iteration > 8 and iteration % 2 == 1)
        if bisect.any():
            proposal = np.where(bisect, np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2), proposal)
        left = ~solved
        x, low, high = proposal[left], low[left], high[left]
        target, unsolved = target[left], unsolved[left]
    return result


def log_mixture(log_densities: Array, weight: Array) -> Array:
    """The log of a weighted sum of densities, given in rows as logs."""
    with np.errstate(divide="ignore"):
        terms = log_densities + np.log(weight).reshape(len(weight), -1)
        top = np.maximum(terms.max(axis=0), -1e300)
        result: Array = top + np.log(np.exp(terms - top).sum(axis=0))
    return result
