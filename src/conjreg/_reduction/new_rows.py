"""The regression means of new rows, as combinations that are formed a few rows at a time."""

from dataclasses import dataclass

import numpy as np

from .._linalg.products import (
    Array,
    Index,
    blocks,
    column_squares,
    product,
    rows_at_once,
    subtract_product,
)
from .._linalg.sources import ALL, Source, block_length, source_of
from .._linalg.spectrum import Spectrum
from .._linalg.z import ColumnReader, Lazy
from .combinations import Combinations
from .problem import Reduction


@dataclass(frozen=True)
class NewRows(Combinations):
    """`shrunk` is empty: X keeps its own type, and a mean is only a product with it."""

    X: Source
    reduction: Reduction

    @classmethod
    def of(cls, X: Source, reduction: Reduction) -> "NewRows":
        penalty, origin = reduction.penalty, reduction.origin
        first = len(origin) - X.shape[1]
        at_origin = np.append(reduction.level, reduction.baseline[1:])
        if penalty.rotation is not None:
            flat = _times(X, origin, penalty.rotation[:, penalty.flat].T).T
        else:
            flat = np.ones((len(X), reduction.flat_count))
            kept = np.flatnonzero(penalty.flat[first:])
            flat[:, flat.shape[1] - len(kept) :] = X.floats(ALL, kept) - origin[first + kept]
        if penalty.rotation is None and penalty.mean is None:  # only flat columns count at τ = 0
            offset = product(flat, at_origin[penalty.flat])
        else:
            offset = _times(X, origin, at_origin[None])[0]
        return cls(offset, product(flat, reduction.flat_inverse), np.empty((0, 0)), X, reduction)

    def apply(self, gamma: Array) -> Array:
        reduction = self.reduction
        theta = gamma * reduction.scale
        through_flat = product(product(theta, reduction.flat_rows.T), self.flat.T)
        if reduction.penalty.rotation is not None:
            theta = product(theta, reduction.penalty.rotation.T)
        return _times(self.X, reduction.origin, theta) - through_flat

    def select(self, rows: Index) -> Combinations:
        return self._formed(rows)

    def project(self, spectrum: Spectrum, rows: slice) -> tuple[Array, Array]:
        """In one pass over Z's columns, unless it is sparse and a product with it is cheap."""
        Z, width, start = spectrum.rows, len(self.reduction.scale), rows.start
        if self.reduction.penalty.rotation is None and not (
            isinstance(Z, Lazy) and Z.source.is_sparse
        ):
            return self._by_columns(spectrum, rows)
        parts = blocks(rows.stop - start, rows_at_once(width, 16))
        each = (self._formed(slice(start + part.start, start + part.stop)) for part in parts)
        seen, lengths = zip(*(some.project(spectrum, ALL) for some in each), strict=True)
        return np.concatenate(seen), np.concatenate(lengths)

    def _by_columns(self, spectrum: Spectrum, rows: slice) -> tuple[Array, Array]:
        Z = ColumnReader(spectrum.rows) if isinstance(spectrum.rows, Lazy) else spectrum.rows
        reduction, flat, width = self.reduction, self.flat[rows], len(self.reduction.scale)
        first, X = width - self.X.shape[1], self.X
        if X.is_sparse:
            X, rows = source_of(X.take(rows).tocsc()), ALL
        cross, lengths = np.zeros((len(flat), len(spectrum.rows))), np.zeros(len(flat))
        for span in blocks(width, block_length(len(flat))):
            own = slice(max(span.start - first, 0), span.stop - first)
            directions = X.design(span.stop - span.start, rows, own)
            directions -= reduction.origin[span]
            subtract_product(directions, flat, reduction.flat_rows[:, span])
            directions *= reduction.scale[span]
            lengths += column_squares(directions.T)
            cross += product(directions, (Z[:, span] if isinstance(Z, np.ndarray) else Z[span]).T)
        return spectrum.mixed(cross), lengths

    def _formed(self, rows: slice | Index) -> Combinations:
        return self.reduction.combinations(self.X.design(len(self.reduction.scale), rows))


def _times(X: Source, origin: Array, coefficients: Array) -> Array:
    """coefficients @ (H − origin)'."""
    first = len(origin) - X.shape[1]
    result = X.times(coefficients[:, first:].T, origin[first:]).T
    return np.asarray(result + coefficients[:, :1]) if first else result
