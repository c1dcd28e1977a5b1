"""Linear combinations of the coefficients: β itself, contrasts and the means of new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg

from .._linalg import Array, Index, Spectrum, column_squares, product, safe_threads


@dataclass(frozen=True)
class Combinations:
    """Linear combinations of the form offset + shrunk·γ + σ flat·ξ, for a standard normal ξ."""

    offset: Array
    flat: Array
    shrunk: Array

    def __len__(self) -> int:
        return len(self.offset)

    @property
    def suits_threads(self) -> bool:
        """Whether several threads may `project` at once."""
        return True

    def apply(self, gamma: Array) -> Array:
        """shrunk·γ for each row of `gamma`, which may be overwritten."""
        return product(gamma, self.shrunk.T)

    def select(self, rows: Index) -> "Combinations":
        return Combinations(self.offset[rows], self.flat[rows], self.shrunk[rows])

    def stretched(self, factors: Array) -> Self:
        """The same combinations in terms of γ / factors."""
        return replace(self, shrunk=self.shrunk * factors)

    def project(self, spectrum: Spectrum, rows: slice) -> tuple[Array, Array]:
        """Some combinations' coordinates in V, and their squared lengths."""
        directions = self.shrunk[rows]
        return spectrum.coordinates(directions), column_squares(directions.T)

    def beyond_gamma(self, rows: slice) -> Array | float:
        """Some combinations' variance, over τσ², from effects that are not in the model."""
        return 0.0

    def invert(self, values: Array) -> tuple[Array, Array]:
        """γ and σξ for each row of `values`, if these combinations determine them."""
        used = self.shrunk.any(axis=0)
        solved = _solve_rows(np.hstack([self.shrunk[:, used], self.flat]), values - self.offset)
        gamma = np.zeros((len(values), self.shrunk.shape[1]))
        gamma[:, used], flat = np.hsplit(solved, [np.count_nonzero(used)])
        return gamma, flat


@dataclass(frozen=True)
class Coefficients(Combinations):
    """β itself. A shrunk β_j is just scale_j γ_j, so `shrunk` has rows only for the flat ones.

    The exceptions are the random terms with covariances, for which β[span] = root @ γ[span].
    """

    flat_positions: Index
    scale: Array
    roots: Sequence[tuple[slice, Array]] = ()

    def apply(self, gamma: Array) -> Array:
        of_flat = super().apply(gamma)
        correlated = [(span, product(gamma[:, span], root.T)) for span, root in self.roots]
        gamma *= self.scale
        for span, effects in correlated:
            gamma[:, span] = effects
        gamma[:, self.flat_positions] = of_flat
        return gamma

    def select(self, rows: Index) -> Combinations:
        directions = np.zeros((len(rows), len(self)))
        directions[np.arange(len(rows)), rows] = self.scale[rows]
        chosen, stored = np.nonzero(rows[:, None] == self.flat_positions)
        directions[chosen] = self.shrunk[stored]
        for span, root in self.roots:
            inside = (span.start <= rows) & (rows < span.stop)
            directions[inside, span] = root[rows[inside] - span.start]
        return Combinations(self.offset[rows], self.flat[rows], directions)

    def stretched(self, factors: Array) -> Self:
        roots = [(span, root * factors[span]) for span, root in self.roots]
        return replace(super().stretched(factors), scale=self.scale * factors, roots=roots)

    def project(self, spectrum: Spectrum, rows: slice) -> tuple[Array, Array]:
        V = spectrum.axis_coordinates(rows)
        coordinates = V * self.scale[rows, None]
        lengths = self.scale[rows] ** 2
        for span, root in self.roots:
            start, stop = max(rows.start, span.start), min(rows.stop, span.stop)
            if start < stop:
                own = root[start - span.start : stop - span.start]
                places = slice(start - rows.start, stop - rows.start)
                of_term = V[places] if len(own) == len(root) else spectrum.axis_coordinates(span)
                coordinates[places] = product(own, of_term)
                lengths[places] = column_squares(own.T)
        stored = slice(*np.searchsorted(self.flat_positions, [rows.start, rows.stop]))
        chosen = self.flat_positions[stored] - rows.start
        if len(chosen):  # which may cost a pass over X
            coordinates[chosen], lengths[chosen] = super().project(spectrum, stored)
        return coordinates, lengths

    def invert(self, values: Array) -> tuple[Array, Array]:
        gamma = values - self.offset
        of_flat = gamma[:, self.flat_positions]
        gamma /= np.where(self.scale > 0, self.scale, np.inf)
        for span, root in self.roots:
            gamma[:, span] = linalg.lstsq(root, (values[:, span] - self.offset[span]).T)[0].T
        of_flat -= product(gamma, self.shrunk.T)
        return gamma, _solve_rows(self.flat[self.flat_positions], of_flat)


@dataclass(frozen=True)
class Section(Combinations):
    """Neighbouring coefficients. Unlike `select`, this holds no row as long as γ for each."""

    whole: Combinations
    span: slice

    @classmethod
    def of(cls, whole: Combinations, span: slice) -> "Section":
        return cls(whole.offset[span], whole.flat[span], np.empty((0, 0)), whole, span)

    def apply(self, gamma: Array) -> Array:
        return self.whole.apply(gamma)[:, self.span]

    def select(self, rows: Index) -> Combinations:
        return self.whole.select(self.span.start + rows)

    def stretched(self, factors: Array) -> Self:
        return replace(self, whole=self.whole.stretched(factors))

    def project(self, spectrum: Spectrum, rows: slice) -> tuple[Array, Array]:
        start = self.span.start
        return self.whole.project(spectrum, slice(start + rows.start, start + rows.stop))


def _solve_rows(matrix: Array, rows: Array) -> Array:
    """x with matrix @ x = row, for each row. The equations may differ widely in their units."""
    if not matrix.size:
        return rows
    unit = np.abs(matrix).max(axis=1)
    with safe_threads(len(matrix)):
        factors = linalg.lu_factor(matrix / unit[:, None])
    return np.asarray(linalg.lu_solve(factors, (rows / unit).T, check_finite=False).T)
