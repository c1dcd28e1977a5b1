"""Step 3: the spectral form Z = U diag(d) V', which makes every τ cost O(min(n, p))."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from .products import EPS, ROUTE_TOLERANCE, Array, column_squares, product
from .z import ColumnReader, Lazy, Matrix, times, times_transposed


class Form(Protocol):
    """What the evidence and the posterior mean need. Anything more comes from `spectrum`."""

    @property
    def rank(self) -> int: ...
    @property
    def rss(self) -> float:
        """The sum of squares that no τ can explain."""

    @property
    def extremes(self) -> tuple[float, float]:
        """The smallest and largest non-zero eigenvalues d²."""

    @property
    def eigenvalues(self) -> Array:
        """d², descending."""

    @property
    def scores(self) -> Array:
        """z = U'y."""

    @property
    def squared(self) -> bool:
        """Whether it was reached through ZZ', which squares the condition number."""

    @property
    def spectrum(self) -> "Spectrum": ...
    def terms(self, tau: Array) -> tuple[Array, Array]:
        """log|I + τZZ'| and q, for each τ."""

    def mean(self, tau: Array, weights: Array) -> Array:
        """The posterior mean of γ, averaged over τ."""


def rounding_error(form: Form, tau: Array) -> Array:
    """A bound, for each τ, on the relative error that squaring has added to any answer.

    ZZ' is wrong by about ε times its largest eigenvalue. That is harmless beside I/τ for small τ,
    and beside the smallest eigenvalue if the condition number is moderate, until τ is so large
    that it magnifies the error in the directions that the data do not see.
    """
    if not form.squared:
        return np.zeros_like(tau)
    smallest, largest = form.extremes
    reach = largest * np.minimum(tau, 1e40 / largest)
    magnified = np.where(np.isinf(tau), 1.0, np.maximum(1.0, EPS * reach))
    error: Array = np.minimum(1.0, EPS * np.minimum(reach, largest / smallest * magnified))
    return error


@dataclass(frozen=True)
class Spectrum:
    """The non-zero part of the SVD. V is rows' @ mixing, and is never stored beside Z."""

    eigenvalues: Array  # d², descending
    scores: Array  # z = U'y
    rss: float
    rows: Matrix
    mixing: Array | None = None
    left: Array | None = None  # U, unless `mixing` holds it
    unseen_ratio: float = 1.0  # the prior variance of directions outside V, in units of τ/φ

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @property
    def extremes(self) -> tuple[float, float]:
        return (float(self.eigenvalues[-1]), float(self.eigenvalues[0])) if self.rank else (1, 1)

    @property
    def squared(self) -> bool:
        return self.mixing is not None

    @property
    def orthonormal(self) -> bool:
        """Whether V is accurate enough to project with, and not just to use at moderate τ."""
        smallest, largest = self.extremes
        return not self.squared or EPS * largest / smallest <= ROUTE_TOLERANCE

    @property
    def spectrum(self) -> "Spectrum":
        return self

    def left_vectors(self, count: int) -> Array:
        """U, for Z's last `count` rows."""
        if self.mixing is not None:
            return np.asarray(self.mixing[len(self.mixing) - count :] * np.sqrt(self.eigenvalues))
        assert self.left is not None
        return self.left

    def of_responses(self, y: Array) -> tuple[Array, Array]:
        """The scores of each row of y, and the sum of squares that they leave."""
        U = self.left_vectors(y.shape[1])
        scores = product(y, U)
        if self.rank == y.shape[1]:
            return scores, np.zeros(len(y))
        return scores, column_squares((y - product(scores, U.T)).T)

    def terms(self, tau: Array) -> tuple[Array, Array]:
        signal = tau[:, None] * self.eigenvalues
        misfit = self.rss + product(1 / (1 + signal), self.scores**2)
        return np.log1p(signal).sum(axis=1), misfit

    def variances(self, tau: Array) -> Array:
        """φ times the posterior variance of V'γ: a row for each τ."""
        return tau[:, None] / (1 + tau[:, None] * self.eigenvalues)

    def means(self, tau: Array) -> Array:
        """The posterior mean of V'γ: a row for each τ."""
        return self.variances(tau) * (np.sqrt(self.eigenvalues) * self.scores)

    def mean(self, tau: Array, weights: Array) -> Array:
        return self.expand(product(weights[None], self.means(tau))).ravel()

    def share(self, ratios: Array) -> float:
        """The part of Z's sum of squares in the first directions, each counted `ratios` times."""
        return float((ratios * self.eigenvalues[: len(ratios)]).sum() / self.eigenvalues.sum())

    def least_squares(self) -> Array:
        """The shortest γ that fits best."""
        return self.expand((self.scores / np.sqrt(self.eigenvalues))[None]).ravel()

    def effective_rank(self, tau: Array) -> Array:
        return product(self.variances(tau), self.eigenvalues)

    def coordinates(self, directions: Array) -> Array:
        """directions @ V."""
        return self.mixed(times_transposed(directions, self.rows))

    def axis_coordinates(self, axes: slice) -> Array:
        """Some rows of V."""
        if isinstance(self.rows, Lazy):
            return self._reader[axes].T
        return self.mixed(self.rows[:, axes].T)

    def expand(self, coordinates: Array) -> Array:
        """coordinates @ V'."""
        if self.mixing is not None:
            coordinates = product(coordinates, self.mixing.T)
        return times(coordinates, self.rows)

    @cached_property
    def _reader(self) -> ColumnReader:
        assert isinstance(self.rows, Lazy)
        return ColumnReader(self.rows, None if self.mixing is None else self.mixing.T)

    def mixed(self, values: Array) -> Array:
        """From products with `rows` to coordinates in V."""
        return values if self.mixing is None else product(values, self.mixing)
