"""The accurate route to the spectral form, which does not square the condition number."""

import math

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from .._base.limits import require_values
from .products import (
    EPS,
    LARGEST_WORKSPACE,
    Array,
    Mask,
    checked,
    column_squares,
    product,
    sum_of_squares,
)
from .spectrum import Spectrum
from .z import Lazy, Matrix, row_triangle, times_squared

# Beyond this ratio of column norms, an ordinary SVD loses the small columns' digits.
_GRADED = 1e4

_JOB = "The accurate factorisation that these data call for"


def by_svd(Z: Matrix, y: Array, rss: float, rounding: Array) -> Spectrum:
    """y belongs to Z's last rows; `rounding` is 0 for columns to leave out."""
    rows: Matrix
    if not len(y) or not rounding.any():
        U, d, rows = np.empty((len(y), 0)), np.empty(0), np.empty((0, Z.shape[1]))
    elif isinstance(Z, Lazy):
        U, d, rows = _in_blocks(Z, len(y), rounding)
    else:
        U, d, rows = _at_once(Z[len(Z) - len(y) :], rounding)
    scores = product(U.T, y)
    if len(d) < len(y):
        rss += sum_of_squares(y - product(U, scores))
    return Spectrum(d * d, scores, rss, rows, left=U)


def _at_once(Z: Array, rounding: Array) -> tuple[Array, Array, Array]:
    active = rounding > 0
    # The active columns, LAPACK's copy of them and V'; then U, and a workspace of four squares.
    require_values(3 * Z.size + 5 * min(Z.shape) ** 2, _JOB)
    matrix = Z[:, active]
    graded = _is_graded(column_squares(matrix))
    U, d, Vt = _jacobi_svd(matrix) if graded else thin_svd(matrix)
    resolved = _resolved(d, product(Vt * Vt, rounding[active] ** 2), graded, matrix.shape)
    if not resolved.all():
        U, d, Vt = U[:, resolved], d[resolved], Vt[resolved]
    rows = np.zeros((len(d), Z.shape[1]))
    rows[:, active] = Vt
    return U, d, rows


def _in_blocks(Z: Lazy, count: int, rounding: Array) -> tuple[Array, Array, Lazy]:
    """V' = U'Z / d would lose ε times the condition number, unless U is applied in two stages.

    The first rounds each column by no more than its storage does, and always alike. It leaves rows
    that are nearly orthogonal, which a second stage can finish whatever their sizes.
    """
    require_values(8 * len(Z) ** 2, _JOB)  # the triangle, its copy, U, V and the workspace
    first = thin_svd(row_triangle(Z)[-count:, -count:].T)[0]
    Z = Z.mixed(np.hstack([np.zeros((count, len(Z) - count)), first.T]))
    R = row_triangle(Z)
    turn, d, second = _jacobi_svd(R)
    R[np.diag_indices(count)] += (R.diagonal() == 0) * d[0]  # such a row is zero, and stays so
    mixing = linalg.solve_triangular(R, turn).T
    squares = Z.squares[rounding > 0]
    errors = times_squared(Z.mixed(mixing), rounding**2)
    resolved = _resolved(d, errors, _is_graded(squares), (count, len(squares)))
    return product(first, second[resolved].T), d[resolved], Z.mixed(mixing[resolved])


def _is_graded(squares: Array) -> bool:
    return bool(squares.max() > _GRADED**2 * squares.min())


def _resolved(d: Array, squared_errors: Array, graded: bool, shape: tuple[int, ...]) -> Mask:
    """The singular values that stand above the columns' rounding, and above the SVD's own."""
    least = 0.0 if graded else EPS * (10 + math.sqrt(max(shape))) * d[0]
    return np.asarray((d * d > squared_errors) & (d > least))


def thin_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """By divide and conquer if that can be done, and otherwise by QR iteration, which is slower.

    The first needs a workspace of four squares, and occasionally does not converge. LAPACK's own
    figure for the workspace overflows without a word, from a side of 23,170.
    """
    side = min(matrix.shape)
    if 4 * side**2 + 7 * side <= LARGEST_WORKSPACE:
        (work,) = checked(*lapack.dgesdd_lwork(*matrix.T.shape, full_matrices=0))
        V, d, Ut, failed = lapack.dgesdd(matrix.T, full_matrices=0, lwork=int(work))
        if not failed:
            return Ut.T, d, V.T
    V, d, Ut = linalg.svd(matrix.T, full_matrices=False, lapack_driver="gesvd")
    return Ut.T, d, V.T


def _jacobi_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """An SVD whose accuracy does not depend on the scaling of rows or columns."""
    wide = matrix.shape[0] < matrix.shape[1]
    tall = matrix.T if wide else matrix
    rows, side = tall.shape
    options = {"joba": 2, "jobp": 0}  # pivot both rows and columns, and perturb nothing
    if 2 * side**2 + 6 * side > LARGEST_WORKSPACE:
        # From a side of 32,767. V is then built up from the rotations, which needs one square.
        options |= {"jobv": 1, "lwork": max(2 * rows + side, side**2 + 4 * side + 6)}
    d, left, right, scaling, _ = checked(*lapack.dgejsv(tall, **options))
    d = d * (scaling[0] / scaling[1])
    return (right, d, left.T) if wide else (left, d, right.T)
