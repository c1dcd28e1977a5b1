"""Linear algebra on stacks of matrices, which have a matrix for each group or for each τ too."""

import numpy as np

from ..._linalg import Array, Index, inverse_factor

_LARGEST_STACKED = 16  # A matrix with more rows is worth a call to LAPACK of its own.


def of_members(stack: Array, members: Index) -> Array:
    """These groups' matrices, with no copy if all are wanted. `members` is in order."""
    return stack if len(members) == len(stack) else stack[members]


def times(matrices: Array, vectors: Array) -> Array:
    """Multiply each matrix by its vector."""
    return np.asarray((matrices @ vectors[..., None])[..., 0])


def times_each(matrices: Array, vectors: Array) -> Array:
    """Multiply each group's matrix by its vector at each τ, which is the first axis."""
    return np.asarray((vectors.swapaxes(0, 1) @ matrices.mT).swapaxes(0, 1))


def inverse_factors(matrices: Array) -> tuple[Array, Array]:
    """L⁻¹ and log|LL'| for each symmetric matrix LL'. The matrices are consumed."""
    if matrices.shape[-1] <= _LARGEST_STACKED:
        lower = np.linalg.cholesky(matrices)
        return np.linalg.inv(lower), 2 * np.log(diagonal(lower)).sum(axis=-1)
    roots, log_determinants = matrices.mT, np.empty(matrices.shape[:-2])  # in LAPACK's order
    for each in np.ndindex(log_determinants.shape):
        roots[each], log_determinants[each] = inverse_factor(roots[each])
    return roots, log_determinants


def diagonal(matrices: Array) -> Array:
    """A view that can be written to."""
    return np.asarray(np.einsum("...ii->...i", matrices))
