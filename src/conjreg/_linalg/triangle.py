"""R with R'R = H'H, from blocks of H and y: quickly through the Gram matrix, or accurately."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import blas, lapack

from .panels import cholesky
from .products import EPS, ROUTE_TOLERANCE, Array, checked, column_squares, product, row_products


def gram_sums(pieces: Iterable[tuple[Array, Array]]) -> tuple[Array, Array, Array]:
    """The lower triangle of H'H, then H'y and y'y."""
    gram, cross, squares = None, np.zeros(()), np.zeros(())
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
    """R, Q'y and rss by Cholesky, or None if squaring the condition number would cost accuracy."""
    norms = np.sqrt(gram.diagonal())
    divisors = np.where(norms > 0, norms, 1.0)
    gram /= divisors
    gram /= divisors[:, None]
    np.fill_diagonal(gram, 1.0)
    lower, failed = cholesky(gram)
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


def triangle_by_qr(
    pieces: Iterable[tuple[Array, Array]], triangle: Array, top: Array, upper: int = 0
) -> tuple[Array, Array, Array]:
    """R and Q'y with the pieces added, and what those add to rss.

    The last `upper` rows of each piece are a triangle already.
    """
    width, rss = len(triangle), np.zeros(top.shape[1])
    for H, y in pieces:
        stacked = lapack.dtpqrt(upper, min(width, 16), triangle, H, overwrite_a=1, overwrite_b=1)
        triangle, reflectors, scalars = checked(*stacked)
        top, rest = checked(*lapack.dtpmqrt(upper, reflectors, scalars, top, y, trans="T"))
        rss += column_squares(rest)
    return triangle, top, rss
