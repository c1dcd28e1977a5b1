"""Symmetric products and factorisations, a panel at a time when they are large.

OpenBLAS's threaded `syrk` packs a thread's whole share of the columns into a buffer of 32 MiB,
without checking that it fits. With two threads the process dies from a side of about 22,400 (AVX2)
or 15,200 (AVX-512). `potrf` and `potri` call that routine, as does NumPy's `a @ a.T`, and the LU
factorisation has a like fault. General and triangular products divide their work properly.

So a large matrix is cut into square tiles, and only those on the diagonal go to the symmetric
routines. SciPy cannot pass part of an array to BLAS, so each tile is copied out and back. The
factorisations are LAPACK's own blocked algorithms.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from .threads import one_thread

Floats = NDArray[Any]  # in single or double precision

_WIDEST_WHOLE = 8192  # the largest side that those routines are given in one piece
_PANEL = 1024  # rows, which makes a tile of 8 MB


def add_row_products(total: Floats, matrix: Floats) -> Floats:
    """total + matrix @ matrix.T in the lower triangle: in place, if `total` is in column order."""
    if len(matrix) <= _WIDEST_WHOLE:
        return _syrk(1.0, matrix, total)
    _add_in_tiles(1.0, matrix, total)
    return total


def cholesky(matrix: Floats) -> tuple[Floats, int]:
    """L with LL' = matrix, from its lower triangle, and `dpotrf`'s status. It is consumed."""
    if len(matrix) <= _WIDEST_WHOLE:
        lower, status = lapack.dpotrf(matrix, lower=1, overwrite_a=1)
        return lower, status
    matrix = np.asfortranarray(matrix)
    for panel in _panels(len(matrix)):
        corner, status = lapack.dpotrf(matrix[panel, panel], lower=1)
        if status:
            return matrix, panel.start + status
        matrix[panel, panel] = corner
        if panel.stop < len(matrix):
            rest = slice(panel.stop, None)
            below = blas.dtrsm(1.0, corner, matrix[rest, panel], side=1, lower=1, trans_a=1)
            matrix[rest, panel] = below
            matrix[panel, rest] = 0.0
            _add_in_tiles(-1.0, below, matrix[rest, rest])
    return matrix, 0


def cholesky_inverse(lower: Floats) -> tuple[Floats, int]:
    """The lower triangle of (LL')⁻¹ for `cholesky`'s L, which is consumed, and LAPACK's status."""
    if len(lower) <= _WIDEST_WHOLE:
        inverse, status = lapack.dpotri(lower, lower=1, overwrite_c=1)
        return inverse, status
    # The inverse is W'W for W = L⁻¹. W is lower triangular, so a panel of the result's rows needs
    # only W's rows from there down, and can take the place of W's own.
    W, status = lapack.dtrtri(lower, lower=1, overwrite_c=1)
    panels = _panels(len(W))
    for i, rows in enumerate(panels):
        down = slice(rows.start, None)
        own = _contiguous(W[down, rows])
        for columns in panels[:i]:
            W[rows, columns] = blas.dgemm(1.0, own, W[down, columns], trans_a=1)
        W[rows, rows] = blas.dsyrk(1.0, own, trans=1, lower=1)
    return W, status


def safe_threads(side: int) -> AbstractContextManager[Any]:
    """For work that cannot be cut into panels: one BLAS thread if the side is large."""
    return nullcontext() if side <= _WIDEST_WHOLE else one_thread()


def column_major(matrix: Floats) -> tuple[Floats, bool]:
    """The matrix or its transpose, whichever BLAS reads without a copy, and which it was."""
    return (matrix, False) if matrix.strides[0] <= matrix.strides[1] else (matrix.T, True)


def _add_in_tiles(sign: float, matrix: Floats, total: Floats) -> None:
    """Add ± matrix @ matrix.T to the lower triangle of `total`, which may be part of an array."""
    panels = _panels(len(matrix))
    for i, rows in enumerate(panels):
        own = _contiguous(matrix[rows])
        for columns in panels[:i]:
            total[rows, columns] = _gemm(sign, own, matrix[columns], total[rows, columns])
        total[rows, rows] = _syrk(sign, own, total[rows, rows])


def _panels(side: int) -> list[slice]:
    return [slice(start, start + _PANEL) for start in range(0, side, _PANEL)]


def _contiguous(matrix: Floats) -> Floats:
    """One copy now saves SciPy from making one for every tile."""
    return matrix if matrix.flags.forc else matrix.copy("K")


def _syrk(sign: float, matrix: Floats, total: Floats) -> Floats:
    """total ± matrix @ matrix.T in the lower triangle, in the precision of `total`."""
    a, transposed = column_major(matrix)
    syrk = blas.ssyrk if total.dtype == np.float32 else blas.dsyrk
    result: Floats = syrk(sign, a, beta=1.0, c=total, trans=transposed, lower=1, overwrite_c=1)
    return result


def _gemm(sign: float, left: Floats, right: Floats, total: Floats) -> Floats:
    """total ± left @ right.T, in the precision of `total`."""
    (a, transpose_a), (b, transpose_b) = column_major(left), column_major(right.T)
    gemm = blas.sgemm if total.dtype == np.float32 else blas.dgemm
    result: Floats = gemm(sign, a, b, 1.0, total, transpose_a, transpose_b, overwrite_c=1)
    return result
