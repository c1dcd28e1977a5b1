"""Step 1: at most min(n, p) rows with the same inner products as the weighted data.

The likelihood depends on the data only through ‖√W(y − Hβ)‖², which no rotation of the rows
changes. Wide data are already short, and are just copied. Tall data are rotated, block by block, to
a triangle R with R'R = H'WH, and the part of y below the triangle is kept as its sum of squares,
rss.

Columns are measured from an origin inside the data, so that a large mean does not cancel the digits
of a small spread. Here y is a matrix, with a column for each response.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._base import require_memory, tuning
from .._inputs import Columns, Data, recoded
from .._linalg import (
    Array,
    Rotation,
    blocks,
    by_columns,
    column_squares,
    gram_sums,
    intercept_shift,
    sparse_row_products,
    triangle_by_gram,
    triangle_by_qr,
)
from .._linalg.sources import ORIGIN_ROWS, Block, block_length, dense, is_sparse, origin_in, shifted
from .indicators import rows_beside_indicators

IN_PLACE = "Save X with numpy.save, and fit numpy.load(path, mmap_mode='r'), which is not copied."
SPARSE_SHARE = 0.05  # with up to this share of the entries filled, a sparse product is quicker

_SPREAD_ROWS = 6  # the range of this many rows is a cheap lower bound on a column's spread
_HIGHEST_LEVEL = 1e3  # a level of this many spreads costs three digits when it is subtracted


@dataclass(frozen=True)
class CompressedData:
    """Rows for which ‖y − Hβ‖² + rss is the data's weighted sum of squares, about the origin."""

    H: Array
    y: Array
    rss: Array
    origin: Array  # subtracted from each row of H; 0 for the intercept's own column
    y_origin: Array
    triangular: int = 0  # this many leading columns are already zero below the diagonal
    from_gram: bool = False
    rotation: Rotation | None = None  # from the data's rows to these, unless some were dropped

    def for_model(self, intercept: bool, shift: bool) -> "CompressedData":
        """Copy shifted rows that have an intercept, for a model that may want neither."""
        if shift:
            copy = replace(self, H=self.H.copy("K"), y=self.y.copy(), rss=self.rss.copy())
            return copy.compressed()
        ones = self.H[:, :1]  # the intercept's column, as compression has left it
        H = self.H + ones * self.origin
        if not intercept:
            H = H[:, 1:]
        y = self.y + ones * self.y_origin
        origin, y_origin = np.zeros(H.shape[1]), np.zeros(y.shape[1])
        return CompressedData(
            np.asfortranarray(H), y, self.rss.copy(), origin, y_origin
        ).compressed()

    def compressed(self) -> "CompressedData":
        """Return equivalent rows that are no more than the columns."""
        width = self.H.shape[1]
        if len(self.H) <= width:
            return self
        # Merged data are often two triangles, one above the other, and QR can skip their zeros.
        done = _triangle_rows(self.H[:width])
        triangle, top = np.zeros((width, width), order="F"), np.zeros((width, len(self.rss)))
        triangle[:done], top[:done] = self.H[:done], self.y[:done]
        H, y = self.H[done:].copy("F"), self.y[done:]
        triangle, top, rest = triangle_by_qr([(H, y)], triangle, top, upper=_triangle_rows(H))
        return CompressedData(
            triangle, top, self.rss + rest, self.origin, self.y_origin, triangular=width
        )


def compressed(data: Data, y: Array, shift: bool) -> CompressedData:
    """Compress the data. `shift` moves the origin into them, which a flat intercept absorbs."""
    if len(y) > data.columns.width:
        # A shift keeps H'H well conditioned, so it is made even if it must then be undone.
        rows = _with_indicators(data, y) or _tall_rows(data, y, shift=data.columns.intercept)
        if data.columns.intercept and not shift:
            return rows.for_model(intercept=True, shift=False)
        return rows
    centred = _centred_rows(data, y) if shift else None
    return centred or _wide_rows(data, y, shift)


def with_new_coding(rows: CompressedData, old: Columns, new: Columns) -> CompressedData:
    """Recode the rows for factors that have more levels, or another reference."""
    if old.factors == new.factors:
        return rows
    table = recoded(np.vstack([rows.H, rows.origin]), old, new)  # the origin changes as a row does
    return replace(rows, H=table[:-1], origin=table[-1], triangular=0)


def merged(first: CompressedData, second: CompressedData) -> CompressedData:
    """Both sets of rows, measured from the first one's origin."""
    ones = second.H[:, :1]  # if an origin is not 0, this is the intercept's column
    H = np.vstack([first.H, second.H + ones * (second.origin - first.origin)])
    y = np.vstack([first.y, second.y + ones * (second.y_origin - first.y_origin)])
    return CompressedData(H, y, first.rss + second.rss, first.origin, first.y_origin).compressed()


def _triangle_rows(H: Array) -> int:
    """Return the number of rows if H is square and upper triangular, and otherwise 0."""
    is_triangle = H.shape[0] == H.shape[1] and not np.tril(H, -1).any()
    return len(H) if is_triangle else 0


def _wide_rows(data: Data, y: Array, shift: bool) -> CompressedData:
    """Copy and weight the rows. If `shift` is set, they are measured from the first."""
    origin, zeros = np.zeros(data.columns.width), np.zeros(y.shape[1])
    y_origin = zeros
    if shift:
        origin[1:], y_origin = data.X.floats(slice(1))[0], y[0]
    weighting, _ = Rotation.of(np.empty((len(y), 0)), root_weights(data))
    y = weighting.apply(y - y_origin)
    return CompressedData(_copy(data, origin), y, zeros, origin, y_origin, rotation=weighting)


def root_weights(data: Data) -> Array | None:
    """Return √w as a column, or None if the rows have no weights."""
    return None if data.weights is None else np.sqrt(data.weights)[:, None]


def _centred_rows(data: Data, y: Array) -> CompressedData | None:
    """Copy wide rows with the intercept already projected out, which saves two passes over them.

    The result is None if the mean is not known, or if a column's level dwarfs its spread, since
    the point that is subtracted is itself rounded.
    """
    if data.mean is None:
        return None
    X = data.X.values
    weights = np.ones(len(y)) if data.weights is None else data.weights
    point = intercept_shift(X[0], data.mean, weights[0] / weights.sum())
    spread = np.ptp(np.ascontiguousarray(X[:_SPREAD_ROWS]), axis=0)
    if (np.abs(point) > _HIGHEST_LEVEL * spread).any():
        return None
    origin = np.append(0.0, point)
    H = _copy(data, origin)
    H[:, 0] = 0.0
    H[0] = math.sqrt(weights.sum()) * np.append(1.0, data.mean - point)
    rotation = Rotation.of_intercept(len(y), root_weights(data))
    rss = np.zeros(y.shape[1])
    return CompressedData(
        H, rotation.apply(y - y[0]), rss, origin, y[0], triangular=1, rotation=rotation
    )


def _tall_rows(data: Data, y: Array, shift: bool) -> CompressedData:
    """Compress to a triangle: by the Gram matrix if that is quicker and accurate, or else by QR."""
    X, width = data.X, data.columns.width
    origin, y_origin = np.zeros(width), np.zeros(y.shape[1])
    sparse = X.is_sparse and X.values.nnz <= SPARSE_SHARE * X.size
    if shift:
        origin[1:] = origin_in(
            X.values if sparse else X.floats(slice(0, None, len(y) // ORIGIN_ROWS + 1))
        )
        y_origin = origin_in(y)
    pieces = partial(_blocks, data, y, origin, y_origin)
    by_gram = None
    if len(y) * width > tuning.ALWAYS_QR:
        sums = _sparse_sums(data, y - y_origin, origin) if sparse else gram_sums(pieces())
        by_gram = triangle_by_gram(*sums)
    H, top, rss = by_gram or triangle_by_qr(
        pieces(), np.zeros((width, width), order="F"), np.zeros((width, y.shape[1]))
    )
    return CompressedData(
        H, top, rss, origin, y_origin, triangular=width, from_gram=by_gram is not None
    )


def _with_indicators(data: Data, y: Array) -> CompressedData | None:
    """Compress tall rows without making their random terms dense, if they have any."""
    X, first, width = data.X, data.columns.first_slope, data.columns.width
    found = list(X.indicators())
    if not found:
        return None
    from scipy import sparse

    is_indicator = np.zeros(width, dtype=bool)
    for span, _ in found:
        is_indicator[first:][span] = True
    others = np.flatnonzero(~is_indicator[first:])
    S = sparse.hstack([values for _, values in found], format="csr", dtype=float)
    roots = root_weights(data)
    if roots is not None:
        S = S.multiply(roots).tocsr()
    origin, y_origin = np.zeros(width), np.zeros(y.shape[1])
    if data.columns.intercept:
        sample = X.floats(slice(0, None, len(y) // ORIGIN_ROWS + 1), others)
        origin[first + others], y_origin = origin_in(sample), origin_in(y)

    def dense_blocks() -> Iterator[tuple[slice, Array]]:
        for rows in blocks(len(y), block_length(first + len(others) + y.shape[1])):
            D = X.design(first + len(others), rows, others) - origin[~is_indicator]
            block = np.hstack([D, y[rows] - y_origin])
            yield rows, block if roots is None else block * roots[rows]

    rows = rows_beside_indicators(S, is_indicator, dense_blocks)
    return rows and CompressedData(*rows, origin, y_origin, from_gram=True)


def _copy(data: Data, origin: Array) -> Array:
    """Return the shifted, weighted H as a new array."""
    require_memory(8 * data.X.size, "The fit's own copy of X", IN_PLACE)
    first = data.columns.first_slope
    H = np.empty((len(data.X), len(origin)), order=data.X.order)
    roots = root_weights(data)
    H[:, :first] = 1.0 if roots is None else roots
    by_columns(partial(_fill, roots), _not_sparse(data.X.take()), origin[first:], H[:, first:])
    return H


def _fill(roots: Array | None, block: Block, origin: Array, out: Array) -> None:
    """Write a block of X, shifted and weighted."""
    np.subtract(block, origin, out=out)
    if roots is not None:
        out *= roots


def _not_sparse(block: Block) -> Block:
    return dense(block) if is_sparse(block) else block


def _blocks(data: Data, y: Array, origin: Array, y_origin: Array) -> Iterator[tuple[Array, Array]]:
    """Blocks of H and y, each valid until the next is asked for."""
    first, width = data.columns.first_slope, len(origin)
    block = np.empty((0, width))
    for rows in blocks(len(y), block_length(width + y.shape[1])):
        if len(block) != rows.stop - rows.start:
            block = np.empty((rows.stop - rows.start, width), order=data.X.order)
        roots = None if data.weights is None else np.sqrt(data.weights[rows])[:, None]
        block[:, :first] = 1.0 if roots is None else roots
        _fill(roots, _not_sparse(data.X.take(rows)), origin[first:], block[:, first:])
        responses = y[rows] - y_origin
        if roots is not None:
            responses *= roots
        yield block, responses


def _sparse_sums(data: Data, y: Array, origin: Array) -> tuple[Array, Array, Array]:
    """H'H, H'y and y'y. The intercept's column centres a sparse X only in the factorisation."""
    from scipy import sparse

    first = data.columns.first_slope
    ones = sparse.csr_array(np.ones((len(y), first)))
    H: Block = sparse.hstack([ones, shifted(data.X.values, origin[first:])], format="csr")
    if data.weights is not None:
        roots = np.sqrt(data.weights)[:, None]
        H, y = H.multiply(roots).tocsr(), y * roots
    return sparse_row_products(H.T), H.T @ y, column_squares(y)
