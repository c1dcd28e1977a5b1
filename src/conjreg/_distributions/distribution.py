"""The interface that every posterior distribution offers, and its simplest case."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._linalg import Array

# An array shaped like the distribution and the argument broadcast together, or a NumPy scalar.
Values = Any


class Distribution(ABC):
    """A posterior distribution, or a vector of marginal ones, with scipy.stats's method names.

    A fit returns these, as `post.coef`, `post.sigma`, `post.tau`, contrasts and predictions.
    Arguments broadcast against the vector, as in SciPy. A moment that does not exist is `inf`.

    Examples
    --------
    >>> import conjreg as cr
    >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
    >>> post.sigma
    <median 1.06, 95% interval 0.5818 to 2.79>
    >>> post.coef.cdf([[0], [1]]).shape  # two points, for each of two coefficients
    (2, 2)
    """

    _shape: tuple[int, ...] = ()

    @abstractmethod
    def mean(self) -> Values:
        """Compute the mean.

        Returns
        -------
        float or numpy.ndarray
            One value for each distribution in the vector.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
        >>> post.coef.mean().round(3)
        array([0.4  , 0.886])
        """

    @abstractmethod
    def var(self) -> Values:
        """Compute the variance.

        Returns
        -------
        float or numpy.ndarray
            One value for each distribution in the vector.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
        >>> post.coef.var().round(3)
        array([1.634, 0.108])
        """

    def std(self) -> Values:
        """Compute the standard deviation. For a T distribution this is larger than its scale.

        Returns
        -------
        float or numpy.ndarray
            One value for each distribution in the vector.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
        >>> post.coef.std().round(3)
        array([1.278, 0.328])
        """
        return np.sqrt(self.var())

    def cdf(self, x: ArrayLike) -> Values:
        """Compute the probability of a value up to x.

        Parameters
        ----------
        x : array_like
            The points, none of them NaN. They broadcast against a vector of distributions.

        Returns
        -------
        float or numpy.ndarray
            The shape is that of `x` and the vector, broadcast together.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
        >>> post.coef.cdf(0).round(3)
        array([0.341, 0.009])
        """
        return self._cdf(_points(x))[()]

    def logpdf(self, x: ArrayLike) -> Values:
        """Compute the log density at x.

        Parameters
        ----------
        x : array_like
            The points, none of them NaN. They broadcast against a vector of distributions.

        Returns
        -------
        float or numpy.ndarray
            The shape is that of `x` and the vector, broadcast together.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
        >>> post.coef.logpdf(1).round(2)
        array([-1.14,  0.33])
        """
        return self._logpdf(_points(x))[()]

    def pdf(self, x: ArrayLike) -> Values:
        """Compute the density at x.

        Parameters
        ----------
        x : array_like
            The points, none of them NaN. They broadcast against a vector of distributions.

        Returns
        -------
        float or numpy.ndarray
            The shape is that of `x` and the vector, broadcast together.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
        >>> post.coef.pdf(1).round(2)
        array([0.32, 1.39])
        """
        return np.exp(self.logpdf(x))

    def ppf(self, q: ArrayLike) -> Values:
        """Compute the quantile: the value with probability q below it.

        Parameters
        ----------
        q : array_like
            Probabilities from 0 to 1. They broadcast against a vector of distributions.

        Returns
        -------
        float or numpy.ndarray
            The shape is that of `q` and the vector, broadcast together.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
        >>> post.sigma.ppf([0.025, 0.975]).round(2)
        array([0.58, 2.79])
        """
        probabilities = np.asarray(q, dtype=np.float64)
        if not ((probabilities >= 0) & (probabilities <= 1)).all():
            raise ValueError(f"A quantile's probability must be between 0 and 1; got {q!r}.")
        return self._ppf(probabilities)[()]

    def median(self) -> Values:
        """Compute the median.

        Returns
        -------
        float or numpy.ndarray
            One value for each distribution in the vector.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
        >>> post.coef.median().round(3)
        array([0.4  , 0.886])
        """
        return self.ppf(0.5)

    def interval(self, level: float = 0.95) -> tuple[Values, Values]:
        """Compute the equal-tailed credible interval.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside the interval, strictly between 0 and 1.

        Returns
        -------
        lower, upper : float or numpy.ndarray
            The ends of the interval, for each distribution in the vector.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
        >>> lower, upper = post.coef.interval(0.95)
        >>> lower.round(2), upper.round(2)
        (array([-2.11,  0.24]), array([2.91, 1.53]))
        """
        # The two ends lie along a first axis of their own, ahead of the vector's.
        ends = np.reshape(tails(level), (2,) + (1,) * len(self._shape))
        lower, upper = self._ppf(ends)
        return lower, upper

    def __repr__(self) -> str:
        lower, upper = self.interval()
        return f"<median {self.median():.4g}, 95% interval {lower:.4g} to {upper:.4g}>"

    def _centre(self) -> tuple[Array, str]:
        """Return the means or, if some do not exist, the medians, and the word for which it is."""
        mean = self.mean()
        if np.isinf(mean).any():
            return self.median(), "median"
        return mean, "mean"

    @abstractmethod
    def _cdf(self, x: Array) -> Array: ...
    @abstractmethod
    def _logpdf(self, x: Array) -> Array: ...
    @abstractmethod
    def _ppf(self, q: Array) -> Array: ...


def tails(level: float) -> tuple[float, float]:
    """Compute the probabilities below the two ends of an equal-tailed interval."""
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
