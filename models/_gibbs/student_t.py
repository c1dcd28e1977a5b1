"""A blocked Gibbs sampler for T errors: normal ones, each with a Gamma(ν/2, ν/2) precision.

Given those the model is conjugate, in at most n directions whatever the number of columns.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from conjreg._linalg import EPS, Array, column_squares, safe_threads

from .chain import Chain
from .problem import Problem

_REPEATS = 3  # of the Metropolis steps, which cost less than the rest
_LEAST_NOISE = 1e-24  # as a share of y's variance


class Tails(NamedTuple):
    """ν − least ~ Gamma(shape, rate)."""

    least: float
    shape: float
    rate: float


class _Conjugate(NamedTuple):
    """The posterior of the coefficients of the directions, given τ and the rows' precisions."""

    lower: Array  # the Cholesky factor of the posterior precision over φ
    mean: Array
    squares: float  # b'
    log_evidence: float


class StudentChain(Chain):
    """A chain for T errors. `nu` is a fixed ν, or its prior."""

    def __init__(self, problem: Problem, rng: np.random.Generator, *, nu: float | Tails) -> None:
        super().__init__(problem, rng)
        directions, self._singular, self._axes = problem.svd
        self._directions = np.hstack([problem.flat, directions])
        self._flat_count = problem.flat.shape[1]
        self._tails = nu if isinstance(nu, Tails) else None
        self._nu = nu.least + rng.gamma(nu.shape, 1 / nu.rate) if isinstance(nu, Tails) else nu
        self._precisions = np.ones(len(problem.residual))
        with safe_threads(self._directions.shape[1]):
            self._update_coefficients()

    @property
    def work(self) -> float:
        return float(self._directions.size * self._directions.shape[1] / 4)

    def step(self) -> None:
        self._update_errors()
        self._update_coefficients()

    def draw(self) -> dict[str, Any]:
        flat, fitted = np.split(self._coefficients, [self._flat_count])
        sd = math.sqrt(self.tau / self._phi)
        # γ keeps its prior, except along the axes that the rows determine.
        white = self.rng.standard_normal(self._axes.shape[1])
        white += (fitted / self._singular / sd - self._axes @ white) @ self._axes
        return {
            "tau": self.tau,
            "nu": self._nu,
            "phi": self._phi,
            "white_shrunk": white,
            "white_flat": flat * math.sqrt(self._phi),
            "gamma": sd * white,
        }

    def left_out(self) -> dict[str, Array]:
        given, directions = self._given, self._directions
        variance = column_squares(lapack.dtrtrs(given.lower, directions.T, lower=1)[0])
        others = np.maximum(1 - self._precisions * variance, EPS)  # 1 less each row's leverage
        miss = self.problem.residual - directions @ given.mean
        return {"miss": miss / others, "spread": np.sqrt(variance / others / self._phi)}

    def _update_errors(self) -> None:
        """Move ν with the precisions integrated out, and then draw those."""
        squares = self._phi * (self.problem.residual - self._directions @ self._coefficients) ** 2
        if tails := self._tails:

            def log_density(nu: float) -> float:
                """The log posterior density of log(ν − least), up to a constant."""
                height = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - math.log(nu) / 2
                fit = len(squares) * height - (nu + 1) / 2 * float(np.log1p(squares / nu).sum())
                return fit + tails.shape * math.log(nu - tails.least) - tails.rate * nu

            current = log_density(self._nu)
            for _ in range(_REPEATS):
                nu = tails.least + (self._nu - tails.least) * self.propose("nu")
                proposed = log_density(nu)
                if self.accept("nu", proposed - current):
                    self._nu, current = nu, proposed
        gammas = self.rng.standard_gamma((self._nu + 1) / 2, len(squares))
        self._precisions = 2 * gammas / (self._nu + squares)

    def _update_coefficients(self) -> None:
        """Move τ with φ and the coefficients integrated out, and then draw those."""
        problem = self.problem
        root = np.sqrt(self._precisions)
        weighted, y = self._directions * root[:, None], problem.residual * root
        gram, pull = weighted.T @ weighted, y @ weighted

        def conjugate(tau: float) -> _Conjugate:
            C = np.append(np.zeros(self._flat_count), 1 / (tau * self._singular**2))
            lower, failed = lapack.dpotrf(gram + np.diag(C), lower=1)
            mean = lapack.dpotrs(lower, pull, lower=1)[0]
            miss = y - weighted @ mean
            squares = problem.prior_squares + float(miss @ miss + C @ mean**2)
            if failed or not squares > _LEAST_NOISE * float(problem.residual @ problem.residual):
                raise ValueError(
                    "Apart from its outliers, y has no noise for T errors to measure. If most of "
                    "its values are equal, use a model with normal errors. If one value dwarfs the "
                    "rest, as a code for a missing value may, drop that row."
                )
            volume = len(self._singular) * math.log(tau) + 2 * np.log(lower.diagonal()).sum()
            log_evidence = -(volume + problem.df * math.log(squares)) / 2
            return _Conjugate(lower, mean, squares, log_evidence)

        given = conjugate(self.tau)
        for _ in range(0 if self.tau_is_fixed else _REPEATS):
            tau = self.tau * self.propose("tau")
            other = conjugate(tau)
            log_ratio = self.tau_log_ratio(tau)
            if self.accept("tau", log_ratio + other.log_evidence - given.log_evidence):
                self.tau, given = tau, other
        self._given = given
        self._phi = self.draw_phi(given.squares)
        white = self.rng.standard_normal(len(pull)) / math.sqrt(self._phi)
        self._coefficients = given.mean + lapack.dtrtrs(given.lower, white, lower=1, trans=1)[0]
