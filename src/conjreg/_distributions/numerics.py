"""Numerical methods that several distributions share: interpolation, quantiles and log sums."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from .._linalg import Array, Index

_MOST_STEPS = 200
_LAST_FREE_STEP = 8  # Newton's method may be cycling after this, so every other step bisects
_NARROWEST_BRACKET = 1e-15  # relative to x, this is about the spacing of float64
_LOWEST_LOG = -1e300  # stands for log 0 where subtracting it from itself must not give NaN


class CubicTable:
    """A function on 0, 1, 2, ..., interpolated from its values and slopes (cubic Hermite).

    Since the knots are the integers, a point's cell is its integer part. SciPy's splines must
    search for the cell, and evaluate the value and the slope in separate passes.
    """

    def __init__(self, values: Array, slopes: Array) -> None:
        rise = np.diff(values, append=values[-1])
        following = np.append(slopes[1:], 0.0)
        # These are the coefficients of 1, t, t² and t³, where t runs from 0 to 1 across a cell.
        self._terms = (
            values,
            slopes,
            3 * rise - 2 * slopes - following,
            slopes + following - 2 * rise,
        )

    def __call__(self, position: Array) -> tuple[Array, Array]:
        """Return the value and the slope at each position. `position` is overwritten."""
        cell = position.astype(np.intp)
        position -= cell
        constant, linear, value, slope = (term.take(cell, mode="clip") for term in self._terms)
        # `value` and `slope` begin as the coefficients of t² and t³. Horner's rule then runs for
        # both at once and in place, since this is the inner loop of every interval.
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

    `q` is broadcast against the bounds, and the problems are then laid out flat, as the result is.
    `cdf_and_pdf(x, which)` evaluates those at the ascending positions `which`, one x for each.

    Newton's method runs on the probit scale, g(x) = Φ⁻¹(cdf(x)), where these distributions are
    nearly straight lines. The slope there is g'(x) = pdf(x) / Φ'(g(x)). A step that leaves the
    bracket is replaced by bisection in asinh(x), which crosses orders of magnitude quickly. One
    last step is taken once g is within `tolerance`, so the error is about its square.

    SciPy's `elementwise.find_root` solves the same problem, but uses no density and took five
    times as long. The tests hold the two to each other.
    """
    target = np.full(low.shape, ndtri(q)).ravel()
    result, low, high = guess.clip(low, high).ravel(), low.ravel(), high.ravel()
    x = result.copy()
    unsolved = np.arange(len(x))
    for iteration in range(_MOST_STEPS):
        cdf, pdf = cdf_and_pdf(x, unsolved)
        probit = ndtri(cdf.clip(0, 1))
        with np.errstate(all="ignore"):
            miss = probit - target
            proposal = x - miss * np.exp(-(probit**2) / 2) / (np.sqrt(2 * np.pi) * pdf)
        low = np.where(miss < 0, x, low)
        high = np.where(miss > 0, x, high)
        inside = (proposal >= low) & (proposal <= high)
        solved = (np.abs(miss) < tolerance) | (high - low <= _NARROWEST_BRACKET * np.abs(x))
        result[unsolved] = np.where(inside, proposal, x)
        if solved.all():
            break
        bisect = ~inside | (iteration > _LAST_FREE_STEP and iteration % 2 == 1)
        if bisect.any():
            middle = np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2)
            proposal = np.where(bisect, middle, proposal)
        remaining = ~solved
        x, low, high = proposal[remaining], low[remaining], high[remaining]
        target, unsolved = target[remaining], unsolved[remaining]
    return result


def log_sum(log_terms: Array) -> float:
    """log Σ exp, if the largest term is finite. SciPy's `logsumexp` is slow on a few values."""
    top = log_terms.max()
    return float(top + np.log(np.exp(log_terms - top).sum()))


def log_mixture(log_densities: Array, weight: Array) -> Array:
    """Compute the log of a weighted sum of densities, from their logs in a row for each."""
    with np.errstate(divide="ignore"):
        terms = log_densities + np.log(weight).reshape(len(weight), -1)
        top = np.maximum(terms.max(axis=0), _LOWEST_LOG)
        result: Array = top + np.log(np.exp(terms - top).sum(axis=0))
    return result
