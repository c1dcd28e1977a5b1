"""Factorisations of the kernel ZZ' = QTQ', which make every τ cost O(min(n, p)).

T is diagonal in a `Spectrum`, where Z = U diag(d) V', and tridiagonal in `kernel.Tridiagonal`. None
of them depends on y. A response enters only through its `Scores`, so one factorisation serves one
response, many, or any other column.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from .products import EPS, ROUTE_TOLERANCE, Array, Index, product
from .z import ColumnReader, ZMatrix

# Long before τd² is this large the bound on the error is 1. The cap only prevents an overflow.
_LARGEST_REACH = 1e40


class Scores(NamedTuple):
    """A response in a form's coordinates. For several, each field has a first axis of responses."""

    z: Array  # Q'y
    rss: Any  # the sum of squares beyond Q, which no τ can explain

    def of(self, responses: int | Index) -> "Scores":
        return Scores(self.z[responses], self.rss[responses])


class KernelForm(Protocol):
    """All that the evidence needs of the linear algebra."""

    @property
    def rank(self) -> int: ...

    @property
    def extremes(self) -> tuple[float, float]:
        """The smallest and largest non-zero eigenvalues d²."""

    @property
    def squared(self) -> bool:
        """Whether it was reached through ZZ', which squares the condition number."""

    @property
    def spectrum(self) -> "Eigenvalues":
        """The same factorisation with T made diagonal."""

    def in_principal_axes(self, scores: Scores) -> Scores:
        """The same response, in the coordinates of `spectrum`."""

    def terms(self, tau: Array, z: Array) -> tuple[Array, Array]:
        """log|I + τT| and z'(I + τT)⁻¹z. Axis 0 runs over τ, and any axis 1 over responses."""


class SpectralForm(KernelForm, Protocol):
    """A form that also has its axes, which the posterior of the coefficients needs."""

    @property
    def spectrum(self) -> "Spectrum": ...

    @property
    def eigenvalues(self) -> Array:
        """d², descending."""

    def scores(self, y: Array, rss: Any) -> Scores:
        """Rotate a y that belongs to Z's last rows. `rss` is its sum of squares beyond those."""

    def solve(self, tau: Array, z: Array) -> Array:
        """(I + τT)⁻¹z, in a row for each τ."""

    def to_columns(self, u: Array) -> Array:
        """Z'Qu."""


@dataclass(frozen=True)
class Eigenvalues:
    """A diagonal T without its axes, which is enough for the evidence."""

    eigenvalues: Array  # d², descending, and none of them 0

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @property
    def extremes(self) -> tuple[float, float]:
        return (float(self.eigenvalues[-1]), float(self.eigenvalues[0])) if self.rank else (1, 1)

    @property
    def squared(self) -> bool:
        return False

    @property
    def spectrum(self) -> Self:
        return self

    def in_principal_axes(self, scores: Scores) -> Scores:
        return scores

    def terms(self, tau: Array, z: Array) -> tuple[Array, Array]:
        signal = tau[:, None] * self.eigenvalues
        log_determinant = np.log1p(signal).sum(axis=1)
        if z.ndim > 1:
            log_determinant = log_determinant[:, None]
        return log_determinant, product(1 / (1 + signal), (z**2).T)

    def solve(self, tau: Array, z: Array) -> Array:
        return z / (1 + tau[:, None] * self.eigenvalues)

    def share(self, ratios: Array) -> float:
        """The part of Z's sum of squares in the first axes, each counted `ratios` times."""
        return float((ratios * self.eigenvalues[: len(ratios)]).sum() / self.eigenvalues.sum())


@dataclass(frozen=True)
class Spectrum(Eigenvalues):
    """The non-zero part of the SVD.

    V' is mixing' @ right_factor, and is never stored beside Z. From an SVD, `right_factor` is V'
    and there is no `mixing`. From the kernel, it is Z, and `mixing` is U/d.
    """

    right_factor: ZMatrix
    mixing: Array | None = None
    left: Array | None = None  # U, unless `mixing` holds it

    @property
    def squared(self) -> bool:
        return self.mixing is not None

    @property
    def orthonormal(self) -> bool:
        """Whether V is accurate enough to project with, and not just to use at moderate τ."""
        smallest, largest = self.extremes
        return not self.squared or EPS * largest / smallest <= ROUTE_TOLERANCE

    def left_vectors(self, count: int) -> Array:
        """U, for Z's last `count` rows."""
        if self.mixing is not None:
            return np.asarray(self.mixing[len(self.mixing) - count :] * np.sqrt(self.eigenvalues))
        assert self.left is not None
        return self.left

    def scores(self, y: Array, rss: Any) -> Scores:
        """Rotate y, which may have a row for each of several responses."""
        U = self.left_vectors(y.shape[-1])
        z = product(U.T, y.T)
        if self.rank < len(U):
            residual = y.T - product(U, z)
            rss = rss + np.einsum("i...,i...->...", residual, residual)
        return Scores(z.T, rss)

    def to_columns(self, u: Array) -> Array:
        return self.expand(np.sqrt(self.eigenvalues) * u[None]).ravel()

    def least_squares(self, z: Array) -> Array:
        """Return the shortest γ among those that fit best, which is V(z/d)."""
        return self.expand((z / np.sqrt(self.eigenvalues))[None]).ravel()

    def coordinates(self, directions: Array) -> Array:
        """directions @ V."""
        return self.mixed(self.right_factor.times_transposed(directions))

    def axis_coordinates(self, axes: slice) -> Array:
        """Some rows of V."""
        return self._read_columns(axes).T

    def expand(self, coordinates: Array) -> Array:
        """coordinates @ V'."""
        if self.mixing is not None:
            coordinates = product(coordinates, self.mixing.T)
        return self.right_factor.times(coordinates)

    def mixed(self, values: Array) -> Array:
        """Turn products with the rows of `right_factor` into coordinates in V."""
        return values if self.mixing is None else product(values, self.mixing)

    @cached_property
    def _read_columns(self) -> ColumnReader:
        return self.right_factor.reader(None if self.mixing is None else self.mixing.T)


def rounding_error(form: KernelForm, tau: Array) -> Array:
    """A bound, for each τ, on the relative error that squaring has added to any answer.

    ZZ' is wrong by about ε times its largest eigenvalue. That is harmless beside I/τ for small τ,
    and beside the smallest eigenvalue if the condition number is moderate, until τ is so large
    that it magnifies the error in the directions that the data do not see.
    """
    if not form.squared:
        return np.zeros_like(tau)
    smallest, largest = form.extremes
    reach = largest * np.minimum(tau, _LARGEST_REACH / largest)  # τd², for the largest d
    magnified = np.where(np.isinf(tau), 1.0, np.maximum(1.0, EPS * reach))
    error: Array = np.minimum(1.0, EPS * np.minimum(reach, largest / smallest * magnified))
    return error
