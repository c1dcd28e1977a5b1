"""Guessing the quantiles of many mixtures from those of a few.

With far more columns than rows, most coefficients' marginals have nearly one shape. They differ
mainly in how far the location moves as τ grows, and a little in how that path and the scale's bend.
A quantile is a smooth function of those few numbers, so a polynomial that is fitted to a hundred
solved mixtures gives the rest to about five digits. That is only the start of the usual search,
which then needs one step in place of three. A poor guess costs time, and never accuracy.
"""

from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import lapack

from .._linalg import EPS, Array, Index, checked, product

_PILOTS = 96  # about four for each term of the polynomial
_WORKSPACE = 1024  # values, which is ample for LAPACK with so few terms
_FARTHEST = 1e3  # the mixtures are of order 1, and this keeps an outlier's cube finite


def pilots_among(count: int) -> Index:
    """Evenly spaced places. The first is left out, since an intercept is like nothing else."""
    return np.arange(1, _PILOTS + 1) * (count - 1) // _PILOTS


def shape_terms(weight: Array, location: Array, scale: Array) -> Array:
    """The terms of the polynomial, with a row for each term and a column for each mixture.

    A component's rank is its place in the order of τ, from −½ to ½ by weight. Each mixture is
    described by the weighted sums of its locations and scales times the powers of that rank.
    """
    rank = np.cumsum(weight) - weight / 2 - 0.5
    powers = weight * rank ** np.arange(4)[:, None]
    drift, bend, twist = product(powers[1:], location).clip(-_FARTHEST, _FARTHEST)
    size, growth, levelling = product(powers[:3], scale).clip(-_FARTHEST, _FARTHEST)
    leading = (np.ones_like(drift), drift, bend, growth)
    cubic = [a * b * c for a, b, c in combinations_with_replacement(leading, 3)]
    return np.array([*cubic, twist, size, levelling])


def extended(terms: Array, pilots: Index, quantiles: Array) -> Array:
    """Every mixture's quantiles, by least squares from the pilots'. Each level has a row."""
    # The terms may well be collinear, which `dgelsy` allows. SciPy's `lstsq` adds a fixed cost.
    any_order = np.zeros(len(terms), dtype=np.intc)
    solved = lapack.dgelsy(terms[:, pilots].T, quantiles.T, any_order, EPS, _WORKSPACE)
    _, coefficients, *_ = checked(*solved)
    return product(coefficients[: len(terms)].T, terms)
