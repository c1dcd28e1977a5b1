"""Matrix products, on SciPy's BLAS.

NumPy and SciPy each bundle a BLAS with its own threads. Alternating between the two can halve
the speed of both, so every product large enough to be threaded goes through this module.

Where our own `threads` do the work, each BLAS is held to one. NumPy's is then used, since SciPy's
wrappers keep the interpreter's lock.
"""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.linalg import blas, lapack

from .panels import add_row_products, column_major, safe_threads
from .threads import by_columns, has_own_threads

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Index = NDArray[np.intp]

EPS = float(np.finfo(np.float64).eps)

# Sums of squares stay between this and its inverse, which leaves room for later products.
SMALLEST_SQUARE = 1e-140

# The relative rounding error that a fast route may add before an accurate one takes over.
ROUTE_TOLERANCE = 1e-10

THREADS = min(os.cpu_count() or 1, 4)  # for work that is not BLAS's

LARGEST_WORKSPACE = 2**31 - 1  # values, since SciPy's LAPACK counts them in 32 bits

_UNTHREADED = 8192  # with fewer multiplications BLAS uses one thread, so NumPy's will do
_QR_PANEL = 32  # the columns that LAPACK reflects at once when it adds rows to a triangle
_CACHED_VALUES = 2**19  # 4 MB
_MOST_VALUES = 2**24  # 128 MB
_REFLECTORS_AT_ONCE = 64  # at most, in dormqr, which also keeps a triangle of 65 × 64 values


def product(left: Array, right: Array) -> Array:
    """left @ right, for a matrix times a matrix or a vector."""
    result: Array
    if left.size * (right.shape[1] if right.ndim == 2 else 1) < _UNTHREADED:
        result = left @ right
    elif has_own_threads():
        result = _shared_product(left, right)
    elif right.shape[1:] == (1,):
        result = product(left, right[:, 0])[:, None]
    elif right.ndim == 2 and len(left) == 1:
        result = product(right.T, left[0])[None]
    elif right.ndim == 1 and not left.flags.forc:
        result = np.einsum("ij,j->i", left, right)  # SciPy would copy a slice of the user's table
    elif right.ndim == 1:
        matrix, transposed = column_major(left)
        result = blas.dgemv(1.0, matrix, right, trans=transposed)
    else:
        a, transpose_a = column_major(right.T)
        b, transpose_b = column_major(left.T)
        result = blas.dgemm(1.0, a, b, trans_a=transpose_a, trans_b=transpose_b).T
    return result


def _shared_product(left: Array, right: Array) -> Array:
    """left @ right, with the longest of its three sides divided among our threads."""
    rows, inner, columns = len(left), len(right), right[0].size
    if inner >= max(rows, columns):
        return np.asarray(reduce(np.add, by_columns(lambda a, b: a @ b.T, left, right.T)))
    if rows > columns:
        result = np.empty((*right.shape[1:], rows))
        by_columns(partial(np.matmul, right.T), left.T, result)
        return result.T
    result = np.empty((rows, columns))
    by_columns(partial(np.matmul, left), right, result)
    return result


def subtract_product(target: Array, left: Array, right: Array) -> None:
    """target −= left @ right, without a second matrix."""
    if not target.flags.forc or not left.size or target.size < _UNTHREADED:
        target -= product(left, right)
        return
    if not target.flags.f_contiguous:
        target, left, right = target.T, right.T, left.T
    (a, transpose_a), (b, transpose_b) = column_major(left), column_major(right)
    blas.dgemm(-1.0, a, b, 1.0, target, transpose_a, transpose_b, overwrite_c=1)


def row_products(matrix: NDArray[Any], add_to: NDArray[Any] | None = None) -> Array:
    """The lower triangle of matrix @ matrix.T, optionally accumulated in place.

    It is in double precision, unless `add_to` is in single.
    """
    if has_own_threads():
        values = matrix.astype(float if add_to is None else add_to.dtype, copy=False)
        lower: Array = np.triu(reduce(np.add, by_columns(lambda part: part @ part.T, values))).T
        return lower if add_to is None else np.add(add_to, lower, out=add_to)
    if add_to is None:
        add_to = np.zeros((len(matrix), len(matrix)), order="F")
    result: Array = add_row_products(add_to, matrix)
    return result


def sparse_row_products(matrix: Any) -> Array:
    """matrix @ matrix.T as a dense array. SciPy's product has one thread, so this splits it."""
    rows, turned = matrix.tocsr(), matrix.T.tocsr()
    size = matrix.shape[0]
    result = np.zeros((size, size))

    def fill(part: slice) -> None:
        (rows[part] @ turned).toarray(out=result[part])

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, blocks(size, math.ceil(size / THREADS))))
    return result.T


def reflect(reflectors: Array, scalars: Array, matrix: Array, transpose: str) -> Array:
    """Q' @ matrix ("T") or Q @ matrix ("N") for Householder reflectors, in place if it can be."""
    if not len(scalars):
        return matrix
    if not reflectors.flags.writeable:  # LAPACK puts ones on their diagonal for a moment
        reflectors = reflectors.copy("F")
    work = _reflection_workspace(len(scalars), matrix.shape[1])
    if matrix.flags.f_contiguous:
        result = lapack.dormqr("L", transpose, reflectors, scalars, matrix, work, overwrite_c=1)
        return np.asarray(checked(*result)[0])
    other = "N" if transpose == "T" else "T"
    result = lapack.dormqr("R", other, reflectors, scalars, matrix.T, work, overwrite_c=1)
    return np.asarray(checked(*result)[0].T)


def _reflection_workspace(reflectors: int, columns: int) -> int:
    """Size dormqr's workspace. With too little, it applies fewer reflectors at once."""
    if columns == 1:  # one at a time is quickest
        return 1
    triangle = (_REFLECTORS_AT_ONCE + 1) * _REFLECTORS_AT_ONCE
    return min(min(reflectors, _REFLECTORS_AT_ONCE) * columns + triangle, LARGEST_WORKSPACE)


def with_rows(triangle: Array, rows: Array) -> Array:
    """Return R with R'R = triangle'triangle + rows'rows. `triangle` is overwritten."""
    stacked = lapack.dtpqrt(0, min(len(triangle), _QR_PANEL), triangle, rows, overwrite_a=1)
    return np.asarray(checked(*stacked)[0])


def solve(matrix: Array, right: Array) -> Array:
    """matrix⁻¹ @ right."""
    with safe_threads(len(matrix)):
        return np.asarray(linalg.solve(matrix, right))


def sum_of_squares(values: Array) -> float:
    flat = values.ravel(order="K")
    return float(blas.ddot(flat, flat)) if flat.size else 0.0


def column_squares(matrix: Array) -> Array:
    """Each column's sum of squares."""
    result: Array = np.einsum("ij,ij->j", matrix, matrix)
    return result


def blocks(count: int, size: int) -> Iterator[slice]:
    """Cut range(count) into consecutive slices of at most `size`."""
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def rows_at_once(width: int, fewest: int = 64) -> int:
    """Return how many rows of this width to work on together.

    They fit in the cache, unless that would mean fewer than `fewest`, which slows a product. They
    never take more than 128 MB.
    """
    return max(_CACHED_VALUES // width, min(fewest, _MOST_VALUES // width))


def checked(*outputs: Any) -> Any:
    """A LAPACK routine's outputs without their status, which must report success."""
    if outputs[-1] != 0:
        raise np.linalg.LinAlgError(f"A LAPACK routine failed with status {outputs[-1]}.")
    return outputs[:-1]
