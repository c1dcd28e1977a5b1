"""Leaving out a row without refitting, at any τ.

With the flat columns projected out, P = (I + τZZ')⁻¹ = R + U diag(1 / (1 + τd²)) U', where R
projects on what no column fits. Given the other rows, row i is T distributed on a' − 1 degrees of
freedom. It misses by (Py)_i / P_ii, and its squared scale is s₋ᵢ / P_ii, with
b'₋ᵢ = b' − (Py)_i² / P_ii. These sums have no cancellation on wide data, however large τ is.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._inputs.data import Data
from ..._linalg.products import EPS, Array, Index, blocks, column_squares, product
from ..._linalg.z import Lazy
from ..posterior import Solution

_BLOCK_VALUES, _BLOCK_ROWS = 2**18, 256


class Conditionals(NamedTuple):
    """Of weighted rows given the others: a row for each τ, and a column for each row left out."""

    miss: Array  # observed less predicted
    squared_scale: Array
    log_density: Array
    doubt: Array  # a bound on the rounding error in the log density


@dataclass(frozen=True)
class HeldOut:
    """A block of the training rows, in the fit's orthonormal coordinates."""

    solution: Solution
    rows: slice
    flat: Array
    U: Array
    U_squared: Array
    rest: Array | None  # R_ii, or None if R is zero
    residual: Array  # (Ry)_i

    def at(self, tau: Array, members: Index, each: bool = False) -> Conditionals:
        """With `each`, there is one τ for each member."""
        spectrum, evidence = self.solution.spectrum, self.solution.evidence
        whole = len(members) == len(self.U)
        U, U_squared = (
            (self.U, self.U_squared) if whole else (self.U[members], self.U_squared[members])
        )
        smallest, largest = spectrum.extremes
        if not spectrum.orthonormal:  # beyond this there is only rounding, and the doubt says so
            tau = np.minimum(tau, 1e-6 / (EPS * largest))
        kept = 1 / (1 + np.outer(tau, spectrum.eigenvalues))
        squares = evidence.prior_squares + spectrum.rss + product(kept, spectrum.scores**2)
        error = EPS * (32 + spectrum.squared * largest * np.minimum(tau, 1 / smallest) / 8)
        if each:
            diagonal = np.einsum("ij,ij->i", kept, U_squared)[None]
            residual = product(kept * U, spectrum.scores)[None]
        else:
            diagonal, residual = product(kept, U_squared.T), product(kept * spectrum.scores, U.T)
            squares, error = squares[:, None], error[:, None]
        # Each difference is raised by its rounding error, so that noise can never pass for a peak.
        doubt = error
        if self.rest is not None:
            diagonal += self.rest[members]
            diagonal += error / 32
            residual += self.residual[members]
            doubt = error / diagonal
        miss = residual / diagonal
        gain = np.multiply(miss, residual, out=residual)
        left = np.maximum(squares - gain, 0) + error * squares
        gain /= left
        left /= diagonal
        df = evidence.df
        log_density = math.log(special.poch((df - 1) / 2, 0.5) / math.sqrt(math.pi))
        log_density -= (np.log(left) + df * np.log1p(gain)) / 2
        return Conditionals(miss, left / (df - 1), log_density, doubt * (1 + df * gain))


def held_out_blocks(solution: Solution, data: Data) -> Iterator[HeldOut]:
    """The solution must be from these very rows, in their order."""
    spectrum, k = solution.spectrum, solution.reduction.flat_count
    saturated = spectrum.rank == len(data.y) - k and spectrum.orthonormal
    Z = solution.reduction.Z
    for rows, table in _rotated(solution, Z) if isinstance(Z, Lazy) else _projected(solution, data):
        flat, U = table[:, 1 : 1 + k], table[:, 1 + k :]
        U_squared = U * U
        rest = None
        if not saturated:
            rest = np.maximum(1 - column_squares(flat.T) - U_squared.sum(axis=1), 0)
        yield HeldOut(
            solution, rows, flat, U, U_squared, rest, table[:, 0] - product(U, spectrum.scores)
        )


def _rotated(solution: Solution, Z: Lazy) -> Iterator[tuple[slice, Array]]:
    """The weighted rows' residuals at τ = 0, then their flat and principal coordinates."""
    y, k = solution.reduction.y, solution.reduction.flat_count
    table = np.zeros((len(Z), 1 + k + solution.spectrum.rank), order="F")
    table[k:, 0], table[:k, 1 : 1 + k] = y, np.eye(k)
    table[k:, 1 + k :] = solution.spectrum.left_vectors(len(y))
    table = Z.rotation.undo(table)
    return ((rows, table[rows]) for rows in blocks(len(table), _BLOCK_ROWS))


def _projected(solution: Solution, data: Data) -> Iterator[tuple[slice, Array]]:
    """The same, from X."""
    reduction, spectrum, width = solution.reduction, solution.spectrum, data.columns.width

    def coordinates(H: Array) -> Array:
        rows = reduction.combinations(H)
        U = spectrum.coordinates(rows.shrunk) / np.sqrt(spectrum.eigenvalues)
        return np.column_stack([rows.offset, rows.flat, U])

    linear_map = None
    if len(data.y) > 2 * width:  # then it is cheaper to find the map, and apply it once
        basis = np.eye(width)
        basis[0] += reduction.origin
        linear_map = coordinates(basis)

    first = int(data.columns.intercept)
    for rows in blocks(len(data.y), max(_BLOCK_VALUES // width, _BLOCK_ROWS)):
        if linear_map is None:
            table = coordinates(data.X.design(width, rows))
        else:
            shifted = data.X.floats(rows) - reduction.origin[first:]
            table = product(linear_map[first:].T, shifted.T).T
            table += first * linear_map[0]
        table[:, 0] = data.y[rows] - table[:, 0]
        if data.weights is not None:
            table *= np.sqrt(data.weights[rows])[:, None]
        yield rows, table
