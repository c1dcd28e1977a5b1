"""Gauss rules for a distribution that is known as weighted values.

The rule with k nodes has the distribution's first 2k − 1 moments. The Lanczos recurrence gives the
Jacobi matrix of its orthogonal polynomials. That matrix's eigenvalues are the nodes, and the
squared first entries of its eigenvectors are the weights (Golub and Welsch, Mathematics of
Computation, 1969).
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import lapack

from .._linalg import Array, checked, product, sum_of_squares

_EXHAUSTED = 1e-12  # a new Lanczos vector this short means that the weights have no more nodes


def growing_rules(x: Array, weight: Array, sizes: Sequence[int]) -> Iterator[tuple[Array, Array]]:
    """The nodes and weights of a rule of each size, for an x that is of order 1."""
    basis = np.zeros((sizes[-1] + 1, len(x)))
    basis[0] = np.sqrt(weight)
    diagonal, off_diagonal = np.zeros((2, sizes[-1]))
    for size in range(1, sizes[-1] + 1):
        known, vector = basis[:size], x * basis[size - 1]
        overlaps = product(known, vector)
        vector -= product(known.T, overlaps)
        vector -= product(known.T, product(known, vector))  # again, to remove the rounding
        diagonal[size - 1] = overlaps[-1]
        off_diagonal[size - 1] = math.sqrt(sum_of_squares(vector))
        if size in sizes:
            nodes, vectors = checked(*lapack.dstev(diagonal[:size], off_diagonal[: size - 1]))
            yield nodes, vectors[0] ** 2
        if off_diagonal[size - 1] < _EXHAUSTED:
            return
        basis[size] = vector / off_diagonal[size - 1]


def gauss_rule(x: Array, weight: Array, size: int) -> tuple[Array, Array]:
    """One rule, for an x of any scale. At least `size` distinct values must have weight."""
    mean = (weight * x).sum()
    sd = np.sqrt((weight * (x - mean) ** 2).sum())
    ((nodes, weights),) = growing_rules((x - mean) / sd, weight, [size])
    return mean + sd * nodes, weights
