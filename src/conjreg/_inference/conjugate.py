"""The evidence p(y | τ), its limits and its maximiser."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._linalg.products import Array, blocks
from .._linalg.spectrum import Form


class Nodes(NamedTuple):
    """Weighted values of τ. Every marginal posterior is a mixture over these."""

    tau: Array  # a huge finite number stands in for infinity
    weight: Array
    noise: Array  # s = b'/a'
    signal: Array  # τs, which stays finite when τ → ∞ takes s to 0


@dataclass(frozen=True)
class Evidence:
    """log p(y | τ) = constant − ½ log|I + τZZ'| − (a'/2) log b', with b' = b + q(τ)."""

    form: Form
    df: float  # a'
    prior_squares: float  # b
    constant: float

    @property
    def saturated(self) -> bool:
        """Whether b' → 0 as τ → ∞: the fit becomes exact, and no noise prior resists."""
        return self.prior_squares + self.form.rss == 0

    @property
    def decay(self) -> float:
        """For large τ the evidence is proportional to τ^(−decay)."""
        return (self.form.rank - (self.df if self.saturated and self.form.rank else 0)) / 2

    @property
    def ceiling(self) -> float:
        """A τ that is infinite for every purpose, yet safe to compute with."""
        return 1e150 / self.form.extremes[1]

    def evaluate(self, tau: Array) -> tuple[Array, Array]:
        """The log evidence and b', for τ up to the ceiling."""
        size = 2**17 // (self.form.rank + 1) + 1
        if len(tau) <= size:
            log_determinant, misfit = self.form.terms(tau)
        else:
            terms = [self.form.terms(tau[part]) for part in blocks(len(tau), size)]
            log_determinant, misfit = np.concatenate(terms, axis=1)
        squares = self.prior_squares + misfit
        with np.errstate(divide="ignore"):  # an exact fit has infinite evidence
            return self.constant - (log_determinant + self.df * np.log(squares)) / 2, squares

    def log_at(self, tau: Array) -> Array:
        """The log evidence for any τ from 0 to infinity."""
        values, _ = self.evaluate(np.minimum(tau, self.ceiling))
        if self.decay:
            values -= self.decay * (np.log(np.maximum(tau, self.ceiling)) - math.log(self.ceiling))
        return values

    def nodes(self, tau: Array, weight: Array) -> Nodes:
        finite = np.minimum(tau, self.ceiling)
        noise = self.evaluate(finite)[1] / self.df
        return Nodes(
            finite, weight, np.where(np.isinf(tau) & self.saturated, 0, noise), finite * noise
        )

    def log_tau_range(self) -> tuple[float, float]:
        """Outside this range of log τ the log evidence is nearly a straight line."""
        smallest, largest = self.form.extremes
        low, high = -math.log(largest * (1 + self.df)), math.log((1 + self.df) / smallest)
        if not self.saturated:
            at_zero = float(self.evaluate(np.zeros(1))[1][0])
            high += math.log(at_zero / (self.prior_squares + self.form.rss))
        return low, high

    def maximiser(self) -> float:
        """The τ of highest evidence, which may be 0 or infinite."""
        from scipy.optimize import brentq

        # brentq keeps its function in a reference cycle, so that must not hold the form's matrices.
        eigenvalues, scores = self.form.eigenvalues, self.form.scores
        df, rest = self.df, self.prior_squares + self.form.rss

        def slopes(log_tau: Array) -> Array:
            signal = np.exp(log_tau)[:, None] * eigenvalues
            left = scores**2 / (1 + signal)
            squares = rest + left.sum(axis=1)
            share = signal / (1 + signal)
            # Row sums, unlike BLAS, give the same sign for one point as for a grid of them.
            return np.asarray(df * (share * left).sum(axis=1) / squares - share.sum(axis=1))

        low, high = self.log_tau_range()
        grid = np.arange(low - 12, high + 12, 0.25)
        rising = slopes(grid) > 0
        peaks = [
            math.exp(brentq(lambda t: slopes(np.array([t]))[0], grid[i], grid[i + 1], xtol=1e-13))
            for i in np.flatnonzero(rising[:-1] & ~rising[1:])
        ]
        candidates = np.array([0.0, math.inf, *peaks])
        heights = self.log_at(candidates)
        # Where the evidence has levelled off, rounding makes ripples that are not peaks.
        return float(candidates[np.argmax(heights >= heights.max() - 1e-12 * (100 + self.df))])
