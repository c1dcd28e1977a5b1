"""The inner loop: each column's scale in turn, with every coefficient and φ integrated out.

Given the columns' prior variances v, y ~ N(0, M/φ) with M = I + Z diag(v) Z'. What the other
columns leave for column z is one estimate, z'M⁻¹y / z'M⁻¹z, with the variance 1 / z'M⁻¹z. That is
all that its scale depends on, and a new scale changes M⁻¹ by a term of rank one.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from conjreg._linalg import Array

_BLOCK = 16  # columns whose changes to M⁻¹ are gathered into one matrix product
_TRIES = 2

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Sums may be reordered, which lets them use vector instructions."""
    options = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    return cast(Function, njit(function, cache=True, nogil=True, **options))


@compiled
def log_local_prior(square: float, laplace: bool) -> float:
    """The log density of λ, given λ²: λ² is Exponential(1), or else λ is half-Cauchy."""
    return math.log(square) / 2 - square if laplace else -math.log1p(square)


@compiled
def log_local_priors(scales: Array, tau: float, laplace: bool) -> float:
    """The joint log density of the logs of the scales, τλ²."""
    total = 0.0
    for square in scales / tau:
        total += log_local_prior(square, laplace) + math.log(square) / 2
    return total


@compiled
def sweep(
    scales: Array,
    tau: float,
    slab: float,
    laplace: bool,
    columns: Array,
    y: Array,
    inverse: Array,
    squares: float,
    df: float,
    rng: np.random.Generator,
) -> float:
    """Update the scales τλ² and M⁻¹ in place, and return the new `squares`, which is b'."""
    for start in range(0, len(columns), _BLOCK):
        block = columns[start : start + _BLOCK]
        solved = block @ inverse
        changes = np.empty_like(solved)
        for i in range(len(block)):
            row, old = solved[i], scales[start + i]
            total = 1 / max(_dot(row, block[i]), 1e-100)
            signal = (_dot(row, y) * total) ** 2
            variance = 1 / (1 / old + 1 / slab)
            error = max(total - variance, 0.0)
            rest = max(squares - signal / total, 1e-15 * squares)

            new = _next_scale(old, tau, slab, laplace, signal, error, rest, df, rng)
            scales[start + i] = new
            new_variance = 1 / (1 / new + 1 / slab)
            squares = rest + signal / (error + new_variance)
            factor = (new_variance - variance) * total / (error + new_variance)
            for j in range(len(row)):
                changes[i, j] = factor * row[j]
            for later in range(i + 1, len(block) if factor else 0):
                overlap = _dot(changes[i], block[later])
                for j in range(len(row)):
                    solved[later, j] -= overlap * row[j]
        inverse -= solved.T @ changes
    return squares


@compiled
def _next_scale(
    scale: float,
    tau: float,
    slab: float,
    laplace: bool,
    signal: float,
    error: float,
    rest: float,
    df: float,
    rng: np.random.Generator,
) -> float:
    """Metropolis steps, with half-Cauchy proposals on the prior's scale and on the estimate's.

    So a coefficient goes from nil to large, or back, in one step. `signal` is its estimate
    squared, `error` φ times the estimate's variance, and `rest` b' if it were not shrunk.
    """
    fitting = error + signal * df / rest
    near, far = math.sqrt(tau), math.sqrt(fitting)

    def log_weight(scale: float) -> float:
        total = error + 1 / (1 / scale + 1 / slab)
        proposal = near / (tau + scale) + far / (fitting + scale)
        misfit = math.log(total * proposal**2) + df * math.log1p(signal / total / rest)
        return log_local_prior(scale / tau, laplace) - misfit / 2

    weight = log_weight(scale)
    for _ in range(_TRIES):
        angle = math.pi * (rng.random() - 0.5)
        proposed = (tau if angle > 0 else fitting) * math.tan(angle) ** 2
        proposed_weight = log_weight(proposed)
        if proposed > 0 and rng.standard_exponential() > weight - proposed_weight:
            scale, weight = proposed, proposed_weight
    return scale


@compiled
def _dot(left: Array, right: Array) -> float:
    """At these lengths a call to BLAS costs more than the sum."""
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total
