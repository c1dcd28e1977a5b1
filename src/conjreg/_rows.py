"""Step 1: at most min(n, p) rows with the same inner products as the weighted data.

Wide data are copied. Tall data are compressed, block by block, to a triangle R with R'R = H'WH.
Here y is a matrix, with a column for each response.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

from ._linalg import (
    EPS,
    ROUTE_TOLERANCE,
    Array,
    blocks,
    checked,
    column_squares,
    product,
    row_products,
)
from ._training import Data

_BLOCK_VALUES, _BLOCK_ROWS = 2**19, 512  # a block has at least this many of each
# Below this many values, QR takes no longer than a Gram matrix and the check of its condition.
_ALWAYS_QR = 2**13


@dataclass(frozen=True)
class Rows:
    """‖y − Hβ‖² + rss is the data's weighted sum of squares, measured from the origin."""

    H: Array
    y: Array
    rss: Array
    origin: Array  # subtracted from each row of H; 0 for the intercept's own column
    y_origin: Array
    reduced: int = 0  # this many leading columns are already zero below the diagonal
    from_gram: bool = False


def compact_rows(data: Data, y: Array, shift: bool) -> Rows:
    """`shift` moves the origin into the data, which a flat intercept absorbs exactly."""
    if len(y) > data.columns.width:
        return _tall_rows(data, y, shift)
    return (shift and _centred_rows(data, y)) or _wide_rows(data, y, shift)


def merged(first: Rows, second: Rows) -> Rows:
    """Both sets of rows, measured from the first one's origin."""
    ones = second.H[:, :1]  # if an origin is not 0, this is the intercept's column
    H = np.vstack([first.H, second.H + ones * (second.origin - first.origin)])
    y = np.vstack([first.y, second.y + ones * (second.y_origin - first.y_origin)])
    rss, width = first.rss + second.rss, H.shape[1]
    if len(H) <= width:
        return Rows(H, y, rss, first.origin, first.y_origin)
    triangle, top, rest = _triangle_by_qr([(H, y)], width, y.shape[1])
    return Rows(triangle, top, rss + rest, first.origin, first.y_origin, width)


def _wide_rows(data: Data, y: Array, shift: bool) -> Rows:
    origin, zeros = np.zeros(data.columns.width), np.zeros(y.shape[1])
    y_origin = zeros
    if shift:
        origin[1:], y_origin = data.X[0], y[0]
    roots = 1.0 if data.weights is None else np.sqrt(data.weights)[:, None]
    return Rows(_copy(data, origin), (y - y_origin) * roots, zeros, origin, y_origin)


def _centred_rows(data: Data, y: Array) -> Rows | None:
    """Wide rows with the intercept already reflected out, which saves two passes over them.

    Below the first row, that reflection only subtracts a point between the first row and the
    mean. The point is rounded, so this is not for columns whose level dwarfs their spread.
    """
    weights = np.ones(len(y)) if data.weights is None else data.weights
    share, root_total = weights / weights.sum(), math.sqrt(weights.sum())
    pull = 1 / (1 + math.sqrt(share[0]))
    mean = data.mean
    point = data.X[0] + pull * (mean - data.X[0])
    if (np.abs(point) > 1e3 * np.ptp(data.X[:6], axis=0)).any():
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
    return Rows(H, reflected, np.zeros(y.shape[1]), origin, y[0], reduced=1)


def _tall_rows(data: Data, y: Array, shift: bool) -> Rows:
    width = data.columns.width
    origin, y_origin = np.zeros(width), np.zeros(y.shape[1])
    if shift:
        origin[1:], y_origin = _near_mean(data.X), _near_mean(y)
    pieces = partial(_blocks, data, y, origin, y_origin)
    by_gram = _triangle_by_gram(pieces()) if len(y) * width > _ALWAYS_QR else None
    H, top, rss = by_gram or _triangle_by_qr(pieces(), width, y.shape[1])
    return Rows(H, top, rss, origin, y_origin, width, by_gram is not None)


def _near_mean(values: Array) -> Array:
    """Near enough to keep a Gram matrix well conditioned, and exact for a constant column."""
    sample = values[:: len(values) // 64 + 1] - values[0]
    return np.asarray(values[0] + sample.sum(axis=0) / len(sample))


def _copy(data: Data, origin: Array) -> Array:
    H = np.empty_like(data.X, shape=(len(data.X), len(origin)))
    _fill(H, data, slice(None), origin)
    return H


def _fill(out: Array, data: Data, rows: slice, origin: Array) -> None:
    """Write the shifted, weighted rows of H."""
    first = int(data.columns.intercept)
    out[:, :first] = 1.0
    np.subtract(data.X[rows], origin[first:], out=out[:, first:])
    if data.weights is not None:
        out *= np.sqrt(data.weights[rows])[:, None]


def _blocks(data: Data, y: Array, origin: Array, y_origin: Array) -> Iterator[tuple[Array, Array]]:
    """Blocks of H and y, each valid until the next is asked for."""
    width = len(origin)
    block = np.empty((0, width))
    for rows in blocks(len(y), max(_BLOCK_VALUES // (width + y.shape[1]), _BLOCK_ROWS)):
        if len(block) != rows.stop - rows.start:
            block = np.empty_like(data.X, shape=(rows.stop - rows.start, width))
        _fill(block, data, rows, origin)
        responses = y[rows] - y_origin
        if data.weights is not None:
            responses *= np.sqrt(data.weights[rows])[:, None]
        yield block, responses


def _triangle_by_gram(pieces: Iterable[tuple[Array, Array]]) -> tuple[Array, Array, Array] | None:
    """R, Q'y and rss by Cholesky, or None if squaring the condition number would cost accuracy."""
    gram, cross, squares = None, np.zeros(()), np.zeros(())
    for H, y in pieces:
        gram = row_products(H.T, add_to=gram)
        # For one response, BLAS's second thread would only pull the block out of this core's cache.
        cross = cross + (product(H.T, y) if y.shape[1] > 1 else np.einsum("ij,ik->jk", H, y))
        squares = squares + column_squares(y)
    assert gram is not None
    norms = np.sqrt(gram.diagonal())
    divisors = np.where(norms > 0, norms, 1.0)
    gram /= divisors
    gram /= divisors[:, None]
    np.fill_diagonal(gram, 1.0)
    lower, failed = lapack.dpotrf(gram, lower=1, overwrite_a=1)
    if failed:
        return None
    (smallest_eigenvalue,) = checked(*lapack.dpocon(lower, 1.0, uplo="L"))
    if smallest_eigenvalue < EPS / ROUTE_TOLERANCE:
        return None
    top = blas.dtrsm(1.0, lower, cross / divisors[:, None], lower=1)
    rss = squares - column_squares(top)
    cancelled = squares + column_squares(blas.dtrsm(1.0, lower, top, lower=1, trans_a=1))
    if (rss < cancelled * (EPS / ROUTE_TOLERANCE)).any():
        return None
    lower *= norms[:, None]
    return np.asfortranarray(lower.T), top, rss


def _triangle_by_qr(
    pieces: Iterable[tuple[Array, Array]], width: int, responses: int
) -> tuple[Array, Array, Array]:
    triangle, top = np.zeros((width, width), order="F"), np.zeros((width, responses), order="F")
    rss = np.zeros(responses)
    for H, y in pieces:
        stacked = lapack.dtpqrt(0, min(width, 16), triangle, H, overwrite_a=1, overwrite_b=1)
        triangle, reflectors, scalars = checked(*stacked)
        top, rest = checked(*lapack.dtpmqrt(0, reflectors, scalars, top, y, trans="T"))
        rss += column_squares(rest)
    return triangle, top, rss
