"""Equally likely points of the scales' joint posterior, from which any function's quantiles follow.

The points are not random. They come from a Kronecker sequence, whose error falls nearly as 1/N
where that of random points falls as 1/√N (Niederreiter, Random Number Generation and Quasi-Monte
Carlo Methods, 1992).
"""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from .._linalg import Array

SCORES = np.linspace(-4.5, 4.5, 37)  # the normal scores at which quantiles are tabulated

_POINTS = 2**16
_FINE_SCORES = np.linspace(-4.5, 4.5, 181)


class ScalePoints(NamedTuple):
    log_scales: Array  # a row for each point
    log_noise: Array  # log σ²


@lru_cache(maxsize=2)
def evenly_spread(count: int = _POINTS, dimensions: int = 5) -> Array:
    """A row for each point in the unit cube. The first coordinate rises in equal steps.

    The others step by the golden ratio, and then by the roots of the other primes.
    """
    primes = (n for n in itertools.count(2) if n != 5 and all(n % d for d in range(2, n)))
    roots = map(math.sqrt, itertools.islice(primes, dimensions - 2))
    steps = [1 / count, (1 + math.sqrt(5)) / 2, *roots]
    points: Array = np.outer(steps, np.arange(count) + 1 / 2).T
    points -= np.floor(points)
    points.flags.writeable = False  # since every fit shares them
    return points


def log_noise_variances(log_s: Array, df: float, probabilities: Array) -> Array:
    """Quantiles of log σ², each given its own s. σ² is s a' / χ²."""
    log_chi_squares = np.log(special.chdtri(df, special.ndtr(_FINE_SCORES)) / df)
    return np.asarray(
        log_s - np.interp(special.ndtri(probabilities), _FINE_SCORES, log_chi_squares)
    )
