"""The accurate route to the spectral form, which does not square the condition number."""

import math

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from .._base import require_values
from .implicit_z import ImplicitZ
from .products import EPS, LARGEST_WORKSPACE, Array, Mask, checked, column_squares, product
from .spectrum import Spectrum
from .z import ExplicitZ, ZMatrix

# Beyond this ratio of column norms, an ordinary SVD loses the small columns' digits.
_GRADED = 1e4

_JOB = "The accurate factorisation that these data call for"


def by_svd(Z: ZMatrix, size: int, rounding: Array) -> Spectrum:
    """Factorise Z's last `size` rows, keeping only the directions that rise above rounding.

    `rounding` is the norm of each column's error. A column for which it is 0 is left out.
    """
    if not size or not rounding.any():
        return Spectrum(np.empty(0), ExplicitZ(np.empty((0, Z.shape[1]))), left=np.empty((size, 0)))
    if isinstance(Z, ImplicitZ):
        U, d, implicit = _in_blocks(Z, size, rounding)
        return Spectrum(d * d, implicit, left=U)
    U, d, Vt = _at_once(Z.whole()[len(Z) - size :], rounding)
    return Spectrum(d * d, ExplicitZ(Vt), left=U)


def _at_once(Z: Array, rounding: Array) -> tuple[Array, Array, Array]:
    """Return U, d and V' for a Z that is in memory."""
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


def _in_blocks(Z: ImplicitZ, count: int, rounding: Array) -> tuple[Array, Array, ImplicitZ]:
    """Return U, d and an implicit V' for the last `count` rows of a Z that is read in blocks.

    V' = U'Z/d would lose ε times the condition number, so U is applied in two stages. The first,
    U₁, comes from the triangle of Z's rows. Multiplying by it rounds each column by no more than
    its storage does, and always alike, and leaves rows that are nearly orthogonal.

    The second stage factorises those rows as U₁'Z = R'Q', and R = A diag(d) B' by Jacobi's method,
    which is accurate whatever their sizes. Then U = U₁B and V' = (R⁻¹A)'U₁'Z.
    """
    require_values(8 * len(Z) ** 2, _JOB)  # the triangle, its copy, U, V and the workspace
    U1 = thin_svd(Z.row_triangle()[-count:, -count:].T)[0]
    Z = Z.mixed(np.hstack([np.zeros((count, len(Z) - count)), U1.T]))
    R = Z.row_triangle()
    A, d, Bt = _jacobi_svd(R)
    # A zero pivot belongs to a row of zeros, which stays so whatever it is divided by.
    np.fill_diagonal(R, np.where(R.diagonal() == 0, d[0], R.diagonal()))
    mixing = linalg.solve_triangular(R, A).T
    squares = Z.squares[rounding > 0]
    errors = Z.mixed(mixing).squared_times(rounding**2)
    resolved = _resolved(d, errors, _is_graded(squares), (count, len(squares)))
    return product(U1, Bt[resolved].T), d[resolved], Z.mixed(mixing[resolved])


def _is_graded(squares: Array) -> bool:
    """Whether the columns with these sums of squares differ too much for an ordinary SVD."""
    return bool(squares.max() > _GRADED**2 * squares.min())


def _resolved(d: Array, squared_errors: Array, graded: bool, shape: tuple[int, ...]) -> Mask:
    """Mark the singular values that stand above the columns' rounding, and the SVD's own."""
    least = 0.0 if graded else EPS * (10 + math.sqrt(max(shape))) * d[0]
    return np.asarray((d * d > squared_errors) & (d > least))


def thin_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """Return U, d and V': by divide and conquer if possible, or else by slower QR iteration.

    Divide and conquer needs a workspace of four squares, and occasionally does not converge.
    LAPACK's own figure for the workspace silently overflows from a side of 23,170.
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
    """Return U, d and V' with an accuracy that does not depend on how rows or columns are scaled.

    See Drmač and Veselić (2008), SIAM J. Matrix Anal. Appl. 29, 1322-1342.
    """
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
