"""Compress blocks of H and y to a triangle R with R'R = H'H.

If H = QR, then ‖y − Hβ‖² = ‖Q'y − Rβ‖² + rss, so R, Q'y and rss can stand for the data. QR finds
them accurately. The Cholesky factor of the Gram matrix H'H is the same R, with Q'y = R⁻ᵀH'y and rss
= y'y − ‖Q'y‖². That is quicker, but squares the condition number.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import blas, lapack

from .panels import cholesky
from .products import EPS, ROUTE_TOLERANCE, Array, checked, column_squares, product, row_products

_QR_PANEL = 16  # the columns that LAPACK reflects at once


def gram_sums(pieces: Iterable[tuple[Array, Array]]) -> tuple[Array, Array, Array]:
    """Return the lower triangle of H'H, then H'y, and y'y for each response."""
    gram = None
    cross, squares = np.zeros(()), np.zeros(())
    for H, y in pieces:
        gram = row_products(H.T, add_to=gram)
        # For one response, BLAS's second thread would only pull the block out of this core's cache.
        cross = cross + (product(H.T, y) if y.shape[1] > 1 else np.einsum("ij,ik->jk", H, y))
        squares = squares + column_squares(y)
    assert gram is not None
    return gram, cross, squares


def triangle_by_gram(
    gram: Array, cross: Array, squares: Array
) -> tuple[Array, Array, Array] | None:
    """Return R, Q'y and rss by Cholesky, or None if that would cost accuracy.

    The Gram matrix is overwritten. Scaled to a unit diagonal, its entries are wrong by about ε.
    That changes the solution b by a relative ε/λ, where λ is the smallest eigenvalue, and changes
    rss by about ε(y'y + b'b). Both must be within `ROUTE_TOLERANCE`.
    """
    norms = np.sqrt(gram.diagonal())
    divisors = np.where(norms > 0, norms, 1.0)
    gram /= divisors
    gram /= divisors[:, None]
    np.fill_diagonal(gram, 1.0)
    lower, failed = cholesky(gram)
    if failed:
        return None
    # Told that the matrix has the norm 1, LAPACK estimates 1/‖inverse‖, which is about λ.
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


def triangle_by_qr(
    pieces: Iterable[tuple[Array, Array]], triangle: Array, top: Array, upper: int = 0
) -> tuple[Array, Array, Array]:
    """R and Q'y with the pieces added, and what those add to rss.

    The last `upper` rows of each piece are a triangle already.
    """
    panel = min(len(triangle), _QR_PANEL)
    rss = np.zeros(top.shape[1])
    for H, y in pieces:
        stacked = lapack.dtpqrt(upper, panel, triangle, H, overwrite_a=1, overwrite_b=1)
        triangle, reflectors, scalars = checked(*stacked)
        top, rest = checked(*lapack.dtpmqrt(upper, reflectors, scalars, top, y, trans="T"))
        rss += column_squares(rest)
    return triangle, top, rss
