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

from ..._inputs import Data
from ..._linalg import EPS, Array, Index, Rotation, blocks, column_squares, product
from ..posterior import ConjugatePosterior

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

    posterior: ConjugatePosterior
    rows: slice
    flat: Array
    U: Array
    U_squared: Array
    rest: Array | None  # R_ii, or None if R is zero
    residual: Array  # (Ry)_i

    def at(self, tau: Array, members: Index, each: bool = False) -> Conditionals:
        """With `each`, there is one τ for each member."""
        spectrum, evidence = self.posterior.spectrum, self.posterior.evidence
        whole = len(members) == len(self.U)
        U, U_squared = (
            (self.U, self.U_squared) if whole else (self.U[members], self.U_squared[members])
        )
        z, rss = self.posterior.gamma.z, self.posterior.gamma.scores.rss
        smallest, largest = spectrum.extremes
        if not spectrum.orthonormal:  # beyond this there is only rounding, and the doubt says so
            tau = np.minimum(tau, 1e-6 / (EPS * largest))
        kept = 1 / (1 + np.outer(tau, spectrum.eigenvalues))
        squares = evidence.df * evidence.noise.variance(rss + product(kept, z**2))
        error = EPS * (32 + spectrum.squared * largest * np.minimum(tau, 1 / smallest) / 8)
        if each:
            diagonal = np.einsum("ij,ij->i", kept, U_squared)[None]
            residual = product(kept * U, z)[None]
        else:
            diagonal, residual = product(kept, U_squared.T), product(kept * z, U.T)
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


def held_out_blocks(posterior: ConjugatePosterior, data: Data) -> Iterator[HeldOut]:
    """The solution must be from these very rows, in their order."""
    spectrum, k = posterior.spectrum, posterior.reduced.flat_count
    saturated = spectrum.rank == len(data.y) - k and spectrum.orthonormal
    rotation = posterior.reduced.Z.rotation
    for rows, table in _rotated(posterior, rotation) if rotation else _projected(posterior, data):
        flat, U = table[:, 1 : 1 + k], table[:, 1 + k :]
        U_squared = U * U
        rest = None
        if not saturated:
            rest = np.maximum(1 - column_squares(flat.T) - U_squared.sum(axis=1), 0)
        yield HeldOut(
            posterior, rows, flat, U, U_squared, rest, table[:, 0] - product(U, posterior.gamma.z)
        )


def _rotated(posterior: ConjugatePosterior, rotation: Rotation) -> Iterator[tuple[slice, Array]]:
    """The weighted rows' residuals at τ = 0, then their flat and principal coordinates."""
    y, k = posterior.reduced.y, posterior.reduced.flat_count
    table = np.zeros((k + len(y), 1 + k + posterior.spectrum.rank), order="F")
    table[k:, 0], table[:k, 1 : 1 + k] = y, np.eye(k)
    table[k:, 1 + k :] = posterior.spectrum.left_vectors(len(y))
    table = rotation.undo(table)
    return ((rows, table[rows]) for rows in blocks(len(table), _BLOCK_ROWS))


def _projected(posterior: ConjugatePosterior, data: Data) -> Iterator[tuple[slice, Array]]:
    """The same, from X."""
    reduced, spectrum, width = posterior.reduced, posterior.spectrum, data.columns.width

    def coordinates(H: Array) -> Array:
        rows = reduced.combinations(H)
        U = spectrum.coordinates(rows.shrunk) / np.sqrt(spectrum.eigenvalues)
        return np.column_stack([rows.offset, rows.flat, U])

    linear_map = None
    if len(data.y) > 2 * width:  # then it is cheaper to find the map, and apply it once
        basis = np.eye(width)
        basis[0] += reduced.origin
        linear_map = coordinates(basis)

    first = int(data.columns.intercept)
    for rows in blocks(len(data.y), max(_BLOCK_VALUES // width, _BLOCK_ROWS)):
        if linear_map is None:
            table = coordinates(data.X.design(width, rows))
        else:
            shifted = data.X.floats(rows) - reduced.origin[first:]
            table = product(linear_map[first:].T, shifted.T).T
            table += first * linear_map[0]
        table[:, 0] = data.y[rows] - table[:, 0]
        if data.weights is not None:
            table *= np.sqrt(data.weights[rows])[:, None]
        yield rows, table
