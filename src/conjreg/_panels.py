"""Symmetric products and factorisations, a panel at a time when they are large.

OpenBLAS's threaded `syrk` packs a thread's whole share of the columns into a buffer of 32 MiB,
without checking that it fits. With two threads the process dies from a side of about 22,400 (AVX2)
or 15,200 (AVX-512). `potrf` and `potri` call that routine, and so does NumPy's `a @ a.T`. The
general product and the triangular routines divide their work properly.

So a large matrix is cut into square tiles, and only those on the diagonal go to the symmetric
routines. SciPy cannot pass part of an array to BLAS, so each tile is copied out and back.
"""

from typing import Any

from scipy.linalg import blas

WIDEST_WHOLE = 8192  # the largest side that is given to a symmetric routine in one piece
_PANEL = 1024  # rows: a tile is 8 MB, and stays in the cache between its product and its copy


def add_row_products(total: Any, matrix: Any, sign: float = 1.0) -> Any:
    """Add ± matrix @ matrix.T to the lower triangle of `total`, in the precision of `total`.

    Use the result: it is `total` itself only if that is in column order, or is large.
    """
    if len(matrix) <= WIDEST_WHOLE:
        return _syrk(sign, matrix, total)
    panels = _panels(len(matrix))
    for i, rows in enumerate(panels):
        own = _contiguous(matrix[rows])
        total[rows, rows] = _syrk(sign, own, total[rows, rows])
        for columns in panels[:i]:
            total[rows, columns] = _gemm(sign, own, matrix[columns], total[rows, columns])
    return total


def column_major(matrix: Any) -> tuple[Any, bool]:
    """The matrix or its transpose, whichever BLAS reads without a copy, and which it was."""
    return (matrix, False) if matrix.strides[0] <= matrix.strides[1] else (matrix.T, True)


def _panels(side: int) -> list[slice]:
    return [slice(start, start + _PANEL) for start in range(0, side, _PANEL)]


def _contiguous(matrix: Any) -> Any:
    return matrix if matrix.flags.forc else matrix.copy("K")


def _syrk(sign: float, matrix: Any, total: Any) -> Any:
    """total ± matrix @ matrix.T, in the lower triangle."""
    a, transposed = column_major(matrix)
    syrk = blas.ssyrk if total.dtype == "float32" else blas.dsyrk
    return syrk(sign, a, beta=1.0, c=total, trans=transposed, lower=1, overwrite_c=1)


def _gemm(sign: float, left: Any, right: Any, total: Any) -> Any:
    """total ± left @ right.T."""
    (a, transpose_a), (b, transpose_b) = column_major(left), column_major(right.T)
    gemm = blas.sgemm if total.dtype == "float32" else blas.dgemm
    return gemm(sign, a, b, 1.0, total, transpose_a, transpose_b, overwrite_c=1)
