"""Step 1: at most min(n, p) rows with the same inner products as the weighted data.

Wide data are copied. Tall data are compressed, block by block, to a triangle R with R'R = H'WH.
Here y is a matrix, with a column for each response.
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
    column_squares,
    gram_sums,
    product,
    sparse_row_products,
    triangle_by_gram,
    triangle_by_qr,
)
from .._linalg.sources import Block, block_length, dense, is_sparse, origin_in, shifted

IN_PLACE = "Save X with numpy.save, and fit numpy.load(path, mmap_mode='r'), which is not copied."
SPARSE_SHARE = 0.05  # of entries filled, up to which a sparse product is the quicker


@dataclass(frozen=True)
class CompressedData:
    """‖y − Hβ‖² + rss is the data's weighted sum of squares, measured from the origin."""

    H: Array
    y: Array
    rss: Array
    origin: Array  # subtracted from each row of H; 0 for the intercept's own column
    y_origin: Array
    triangular: int = 0  # this many leading columns are already zero below the diagonal
    from_gram: bool = False
    rotation: Rotation | None = (
        None  # from the data's rows to these, if each of those is still here
    )

    def for_model(self, intercept: bool, shift: bool) -> "CompressedData":
        """From shifted rows with an intercept, a copy for a model that may have neither."""
        if shift:
            return replace(
                self, H=self.H.copy("K"), y=self.y.copy(), rss=self.rss.copy()
            ).compressed()
        ones, start = self.H[:, :1], int(not intercept)
        H, y = (self.H + ones * self.origin)[:, start:], self.y + ones * self.y_origin
        zeros = np.zeros(H.shape[1]), np.zeros(y.shape[1])
        return CompressedData(np.asfortranarray(H), y, self.rss.copy(), *zeros).compressed()

    def compressed(self) -> "CompressedData":
        """With no more rows than columns."""
        if len(self.H) <= (width := self.H.shape[1]):
            return self
        done = width * _is_triangle(self.H[:width])
        triangle, top = np.zeros((width, width), order="F"), np.zeros((width, len(self.rss)))
        triangle[:done], top[:done] = self.H[:done], self.y[:done]
        below = self.H[done:].copy("F"), self.y[done:]
        triangle, top, rest = triangle_by_qr([below], triangle, top, width * _is_triangle(below[0]))
        return CompressedData(triangle, top, self.rss + rest, self.origin, self.y_origin, width)


def compressed(data: Data, y: Array, shift: bool) -> CompressedData:
    """`shift` moves the origin into the data, which a flat intercept absorbs exactly."""
    if len(y) > data.columns.width:
        rows = _tall_rows(data, y, shift=data.columns.intercept)  # which keeps H'H well conditioned
        return rows if shift or not data.columns.intercept else rows.for_model(True, shift)
    return (shift and _centred_rows(data, y)) or _wide_rows(data, y, shift)


def with_new_coding(rows: CompressedData, old: Columns, new: Columns) -> CompressedData:
    """For factors with more levels, or another reference."""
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


def _is_triangle(H: Array) -> bool:
    return H.shape[0] == H.shape[1] and not np.tril(H, -1).any()


def _wide_rows(data: Data, y: Array, shift: bool) -> CompressedData:
    origin, zeros = np.zeros(data.columns.width), np.zeros(y.shape[1])
    y_origin = zeros
    if shift:
        origin[1:], y_origin = data.X.floats(slice(1))[0], y[0]
    weighting, _ = Rotation.of(np.empty((len(y), 0)), _roots(data))
    y = weighting.apply(y - y_origin)
    return CompressedData(_copy(data, origin), y, zeros, origin, y_origin, rotation=weighting)


def _roots(data: Data) -> Array | None:
    return None if data.weights is None else np.sqrt(data.weights)[:, None]


def _centred_rows(data: Data, y: Array) -> CompressedData | None:
    """Wide rows with the intercept already reflected out, which saves two passes over them.

    Below the first row, that reflection only subtracts a point between the first row and the
    mean. The point is rounded, so this is not for columns whose level dwarfs their spread.
    """
    if (mean := data.mean) is None:
        return None
    X, weights = data.X.values, np.ones(len(y)) if data.weights is None else data.weights
    share, root_total = weights / weights.sum(), math.sqrt(weights.sum())
    pull = 1 / (1 + math.sqrt(share[0]))
    point = X[0] + pull * (mean - X[0])
    if (np.abs(point) > 1e3 * np.ptp(X[:6].copy("C"), axis=0)).any():
        return None
    origin = np.append(0.0, point)
    H = _copy(data, origin)
    H[:, 0] = 0.0
    H[0] = root_total * np.append(1.0, mean - point)
    reflected = y - y[0]
    y_mean = product(reflected.T, share)
    reflected -= pull * y_mean
    reflected *= np.sqrt(weights)[:, None]
    reflected[0] = root_total * y_mean
    rss, rotation = np.zeros(y.shape[1]), Rotation.of_intercept(len(y), _roots(data))
    return CompressedData(H, reflected, rss, origin, y[0], triangular=1, rotation=rotation)


def _tall_rows(data: Data, y: Array, shift: bool) -> CompressedData:
    X, width = data.X, data.columns.width
    origin, y_origin = np.zeros(width), np.zeros(y.shape[1])
    sparse = X.is_sparse and X.values.nnz <= SPARSE_SHARE * X.size
    if shift:
        origin[1:] = origin_in(X.values if sparse else X.floats(slice(0, None, len(y) // 64 + 1)))
        y_origin = origin_in(y)
    pieces, by_gram = partial(_blocks, data, y, origin, y_origin), None
    if len(y) * width > tuning.ALWAYS_QR:
        sums = _sparse_sums(data, y - y_origin, origin) if sparse else gram_sums(pieces())
        by_gram = triangle_by_gram(*sums)
    H, top, rss = by_gram or triangle_by_qr(
        pieces(), np.zeros((width, width), order="F"), np.zeros((width, y.shape[1]))
    )
    return CompressedData(H, top, rss, origin, y_origin, width, by_gram is not None)


def _copy(data: Data, origin: Array) -> Array:
    require_memory(8 * data.X.size, "The fit's own copy of X", IN_PLACE)
    H = np.empty((len(data.X), len(origin)), order=data.X.order)
    _fill(H, data, slice(None), origin)
    return H


def _fill(out: Array, data: Data, rows: slice, origin: Array) -> None:
    """Write the shifted, weighted rows of H."""
    first = int(data.columns.intercept)
    out[:, :first] = 1.0
    block = data.X.take(rows)
    np.subtract(dense(block) if is_sparse(block) else block, origin[first:], out=out[:, first:])
    if data.weights is not None:
        out *= np.sqrt(data.weights[rows])[:, None]


def _blocks(data: Data, y: Array, origin: Array, y_origin: Array) -> Iterator[tuple[Array, Array]]:
    """Blocks of H and y, each valid until the next is asked for."""
    width = len(origin)
    block = np.empty((0, width))
    for rows in blocks(len(y), block_length(width + y.shape[1])):
        if len(block) != rows.stop - rows.start:
            block = np.empty((rows.stop - rows.start, width), order=data.X.order)
        _fill(block, data, rows, origin)
        responses = y[rows] - y_origin
        if data.weights is not None:
            responses *= np.sqrt(data.weights[rows])[:, None]
        yield block, responses


def _sparse_sums(data: Data, y: Array, origin: Array) -> tuple[Array, Array, Array]:
    """H'H, H'y and y'y. The intercept's column centres a sparse X only in the factorisation."""
    from scipy import sparse

    first = int(data.columns.intercept)
    ones = sparse.csr_array(np.ones((len(y), first)))
    H: Block = sparse.hstack([ones, shifted(data.X.values, origin[first:])], format="csr")
    if data.weights is not None:
        roots = np.sqrt(data.weights)[:, None]
        H, y = H.multiply(roots).tocsr(), y * roots
    return sparse_row_products(H.T), H.T @ y, column_squares(y)
