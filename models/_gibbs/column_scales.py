"""What the samplers for γ_j ~ N(0, v_j/φ) share.

Given v, y ~ N(0, M/φ), where M is I plus the kernel Z diag(v) Z'.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from conjreg._base import option
from conjreg._linalg import Array

from .chain import Chain
from .compiled import compiled, dot
from .problem import Problem

_WORST_CONDITION = 1e12
_REPEATS = 2  # of the Metropolis steps for τ, which cost less than the rest


class Conjugate:
    """The posterior given the variances v. `squares` is b', which gives φ's rate."""

    def __init__(self, problem: Problem, variances: Array, kernel: Array | None = None) -> None:
        if kernel is None:
            scaled = _scaled(problem.columns, variances)
            kernel = scaled.T @ scaled
        self._problem, self.variances, self._kernel = problem, variances, kernel
        self._lower, misfit, log_root = _factorise(kernel, problem.y)
        self.squares = problem.least_squares + misfit
        self.log_evidence = -log_root - problem.df / 2 * math.log(self.squares)

    def times(self, factor: float) -> "Conjugate":
        """The posterior with every variance multiplied, which costs no product with Z."""
        return Conjugate(self._problem, self.variances * factor, self._kernel * factor)

    def solve(self, values: Array) -> Array:
        """M⁻¹ values."""
        return np.asarray(lapack.dpotrs(self._lower.T, values)[0])

    @cached_property
    def inverse(self) -> Array:
        """M⁻¹, which is refused if it has too few good digits."""
        root = lapack.dtrtri(self._lower.T)[0]
        inverse: Array = root @ root.T
        condition = self._lower.diagonal().max() ** 2 * inverse.diagonal().max()  # a lower bound
        if not condition < _WORST_CONDITION:
            raise ValueError(
                "Some columns fit y almost exactly, beyond the precision of the Gibbs sampler. "
                "Use fit to see which they are, and check whether y was computed from them. If it "
                f"was not, list them in {option('keep')}."
            )
        return inverse


class ColumnScales(Chain):
    """A chain that moves a variance for each column."""

    _given: Conjugate  # the posterior at the current variances

    def left_out(self) -> dict[str, Array]:
        problem, given, basis = self.problem, self._given, self.problem.basis
        precision = np.einsum("ij,ij->i", basis @ given.inverse, basis)
        return problem.left_out(precision, basis @ given.solve(problem.y), self._phi)

    @property
    def work(self) -> float:
        return self.problem.columns.size * len(self.problem.y)

    def _draw_coefficients(self) -> dict[str, Any]:
        """Draw φ, then γ from its prior with a correction (Bhattacharya et al. 2016)."""
        problem, given, normal = self.problem, self._given, self.rng.standard_normal
        self._phi = phi = self.draw_phi(given.squares)
        root = np.sqrt(given.variances)
        white = normal(len(root))
        miss = math.sqrt(phi) * problem.y - (root * white) @ problem.columns
        white += root * (problem.columns @ given.solve(miss - normal(len(miss))))
        return {
            "tau": self.tau,
            "phi": phi,
            "white_shrunk": white,
            "white_flat": normal(problem.flat.shape[1]),
            "gamma": root * white / math.sqrt(phi),
        }


class BlockedChain(ColumnScales):
    """A chain that takes turns between the variances, and τ, φ and γ as a block."""

    @property
    def _sizes(self) -> Array:
        """|γ_j| / σ, as last drawn."""
        return np.asarray(np.abs(self._drawn["white_shrunk"]) * np.sqrt(self._given.variances))

    def _update_given_local_scales(self, variances: Array) -> None:
        """Move τ with φ and γ integrated out, and then draw those."""
        self._given = Conjugate(self.problem, variances)
        for _ in range(0 if self.tau_is_fixed else _REPEATS):
            factor = self.propose("given scales")
            given = self._given.times(factor)
            log_ratio = given.log_evidence - self._given.log_evidence
            if self.accept("given scales", log_ratio + self.tau_log_ratio(self.tau * factor)):
                self.tau, self._given = self.tau * factor, given
        self._drawn: dict[str, Any] = self._draw_coefficients()


@compiled
def _scaled(columns: Array, variances: Array) -> Array:
    """diag(√v) Z'."""
    scaled = np.empty_like(columns)
    for i in range(len(columns)):
        root = math.sqrt(variances[i])
        for j in range(columns.shape[1]):
            scaled[i, j] = root * columns[i, j]
    return scaled


@compiled
def _factorise(kernel: Array, y: Array) -> tuple[Array, float, float]:
    """L with LL' = M, y'M⁻¹y and log |L|. They are NaN if rounding leaves M indefinite."""
    M = kernel.copy().T  # in LAPACK's order
    for i in range(len(y)):
        M[i, i] += 1
    try:
        lower: Any = np.linalg.cholesky(M)
    except Exception:  # numba can catch nothing narrower
        lower = M * math.nan
    white = y.copy()  # which becomes L⁻¹y
    log_root = 0.0
    for i in range(len(y)):
        white[i] = (y[i] - dot(lower[i, :i], white)) / lower[i, i]
        log_root += math.log(lower[i, i])
    return lower, dot(white, white), log_root
