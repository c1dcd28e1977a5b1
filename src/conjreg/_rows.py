"""Step 1: at most min(n, p) rows with the same inner products as the weighted data.

Wide data are copied. Tall data are compressed, block by block, to a triangle R with R'R = H'WH.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ._inputs import Data
from ._linalg import EPS, ROUTE_TOLERANCE, Array, blocks, checked, row_products

_BLOCK_VALUES, _BLOCK_ROWS = 2**19, 512  # a block has at least this many of each
# Below this many values, QR takes no longer than a Gram matrix and the check of its condition.
_ALWAYS_QR = 2**13


@dataclass(frozen=True)
class Rows:
    """‖y − Hβ‖² + rss is the data's weighted sum of squares, measured from the origin."""

    H: Array
    y: Array
    rss: float
    origin: Array  # subtracted from each row of H; 0 for the intercept's own column
    y_origin: float
    reduced: int = 0  # this many leading columns are already zero below the diagonal
    from_gram: bool = False


def compact_rows(data: Data, y: Array, shift: bool) -> Rows:
    """`shift` moves the origin into the data, which a flat intercept absorbs exactly."""
    if len(y) > data.columns.width:
        return _tall_rows(data, y, shift)
    return (shift and _centred_rows(data, y)) or _wide_rows(data, y, shift)


def _wide_rows(data: Data, y: Array, shift: bool) -> Rows:
    origin, y_origin = np.zeros(data.columns.width), 0.0
    if shift:
        origin[1:], y_origin = data.X[0], float(y[0])
    roots = 1.0 if data.weights is None else np.sqrt(data.weights)
    return Rows(_copy(data, origin), (y - y_origin) * roots, 0.0, origin, y_origin)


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
    y_mean = float((share * (y - y[0])).sum())
    reflected = np.sqrt(weights) * (y - y[0] - pull * y_mean)
    reflected[0] = root_total * y_mean
    return Rows(H, reflected, 0.0, origin, float(y[0]), reduced=1)


def _tall_rows(data: Data, y: Array, shift: bool) -> Rows:
    width = data.columns.width
    origin, y_origin = np.zeros(width), 0.0
    if shift:
        origin[1:], y_origin = _near_mean(data.X), float(_near_mean(y))
    y = y - y_origin
    by_gram = _triangle_by_gram(_blocks(data, y, origin)) if len(y) * width > _ALWAYS_QR else None
    triangle = _triangle_by_qr(_blocks(data, y, origin), width + 1) if by_gram is None else by_gram
    H, rss = np.asfortranarray(triangle[:-1, :-1]), float(triangle[-1, -1] ** 2)
    return Rows(H, triangle[:-1, -1].copy(), rss, origin, y_origin, width, by_gram is not None)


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


def _blocks(data: Data, y: Array, origin: Array) -> Iterator[Array]:
    """Blocks of [H y], each valid until the next is asked for."""
    width = len(origin) + 1
    block = np.empty((0, width))
    for rows in blocks(len(y), max(_BLOCK_VALUES // width, _BLOCK_ROWS)):
        if len(block) != rows.stop - rows.start:
            block = np.empty_like(data.X, shape=(rows.stop - rows.start, width))
        _fill(block[:, :-1], data, rows, origin)
        block[:, -1] = y[rows] if data.weights is None else y[rows] * np.sqrt(data.weights[rows])
        yield block


def _triangle_by_gram(pieces: Iterator[Array]) -> Array | None:
    """Cholesky's triangle, or None if squaring the condition number would cost accuracy.

    y is among the columns, so the same test covers cancellation in the residual sum of squares.
    """
    gram = None
    for block in pieces:
        gram = row_products(block.T, add_to=gram)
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
    lower *= norms[:, None]
    upper: Array = lower.T
    return upper


def _triangle_by_qr(pieces: Iterator[Array], width: int) -> Array:
    triangle: Array = np.zeros((width, width), order="F")
    for block in pieces:
        stacked = lapack.dtpqrt(0, min(width, 16), triangle, block, overwrite_a=1, overwrite_b=1)
        triangle = checked(*stacked)[0]
    return triangle
