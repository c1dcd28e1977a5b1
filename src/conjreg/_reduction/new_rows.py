"""The regression means of new rows, as combinations that are formed a few rows at a time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._inputs import new_levels_of
from .._linalg import Array, Index, Spectrum, blocks, column_squares, product, rows_at_once
from .._linalg.sources import ALL, Source, block_length, source_of
from .combinations import Combinations
from .problem import ReducedProblem


@dataclass(frozen=True)
class NewRows(Combinations):
    """The means of new rows, whose weights on γ are formed from X only when they are needed.

    Those weights would be a float64 copy of X, so the inherited `shrunk` has no rows, and every
    method that would read it is overridden.
    """

    X: Source
    reduced: ReducedProblem

    @classmethod
    def of(cls, X: Source, reduced: ReducedProblem) -> "NewRows":
        basis, origin = reduced.basis, reduced.origin
        first = len(origin) - X.shape[1]
        at_origin = np.append(reduced.level, reduced.baseline[1:])
        if basis.root is not None:
            flat = _times(X, origin, basis.root[:, basis.flat].T).T
        else:
            flat = np.ones((len(X), reduced.flat_count))
            kept = np.flatnonzero(basis.flat[first:])
            flat[:, flat.shape[1] - len(kept) :] = X.floats(ALL, kept) - origin[first + kept]
        if basis.root is None and basis.mean is None:  # only flat columns count at τ = 0
            offset = product(flat, at_origin[basis.flat])
        else:
            offset = _times(X, origin, at_origin[None])[0]
        return cls(offset, product(flat, reduced.flat_inverse), np.empty((0, 0)), X, reduced)

    @property
    def suits_threads(self) -> bool:
        """The reader of a file may keep its place in it, and so serves one thread."""
        return not self.X.is_external

    def apply(self, gamma: Array) -> Array:
        reduced = self.reduced
        theta = gamma * reduced.scale
        through_flat = product(product(theta, reduced.flat_rows.T), self.flat.T)
        return _times(self.X, reduced.origin, reduced.basis.to_beta(theta)) - through_flat

    def select(self, rows: Index) -> Combinations:
        return self._formed(rows)

    def stretched(self, factors: Array) -> Self:
        """Z is left as it is, since new rows never read it."""
        return replace(self, reduced=replace(self.reduced, scale=self.reduced.scale * factors))

    def project(self, spectrum: Spectrum, rows: slice) -> tuple[Array, Array]:
        """Return some rows' coordinates in V, and their squared lengths.

        That takes one pass over Z's columns, unless Z is sparse and repeated products are cheaper.
        """
        width = len(self.reduced.scale)
        start = rows.start
        if not self.reduced.basis.blocks and not spectrum.right_factor.is_sparse:
            return self._by_columns(spectrum, rows)
        parts = blocks(rows.stop - start, rows_at_once(width, fewest=16))
        each = (self._formed(slice(start + part.start, start + part.stop)) for part in parts)
        seen, lengths = zip(*(some.project(spectrum, ALL) for some in each), strict=True)
        return np.concatenate(seen), np.concatenate(lengths)

    def beyond_gamma(self, rows: slice) -> Array | float:
        """That of the rows' new levels."""
        scale = self.reduced.scale
        return sum((scale[j] * weights[rows]) ** 2 for j, weights in new_levels_of(self.X))

    def _by_columns(self, spectrum: Spectrum, rows: slice) -> tuple[Array, Array]:
        read = spectrum.right_factor.reader()
        reduced, X = self.reduced, self.X
        flat = self.flat[rows]
        width = len(reduced.scale)
        first = width - X.shape[1]  # the position of X's first column in H
        if X.is_sparse:
            X, rows = source_of(X.take(rows).tocsc()), ALL
        cross = np.zeros((len(flat), len(spectrum.right_factor)))
        lengths = np.zeros(len(flat))
        for span in blocks(width, block_length(len(flat))):
            own = slice(max(span.start - first, 0), span.stop - first)
            directions = X.design(span.stop - span.start, rows, own)
            directions -= reduced.origin[span]
            directions = reduced.shrunk_part(directions, flat, span)
            lengths += column_squares(directions.T)
            cross += product(directions, read(span).T)
        return spectrum.mixed(cross), lengths

    def _formed(self, rows: slice | Index) -> Combinations:
        return self.reduced.combinations(self.X.design(len(self.reduced.scale), rows))


def _times(X: Source, origin: Array, coefficients: Array) -> Array:
    """coefficients @ (H − origin)'."""
    first = len(origin) - X.shape[1]
    result = X.times(coefficients[:, first:].T, origin[first:]).T
    return np.asarray(result + coefficients[:, :1]) if first else result
