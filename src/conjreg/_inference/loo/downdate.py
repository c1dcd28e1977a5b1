"""Leaving out a row without refitting, at any τ.

With the flat columns projected out, P = (I + τZZ')⁻¹ = R + U diag(1 / (1 + τd²)) U', where R
projects on what no column fits. Given the other rows, row i is T distributed on a' − 1 degrees of
freedom. It misses by (Py)_i / P_ii, and its squared scale is s₋ᵢ / P_ii, with
b'₋ᵢ = b' − (Py)_i² / P_ii. These sums have no cancellation on wide data, however large τ is.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._inputs import Data
from ..._linalg import EPS, Array, Index, Mask, Rotation, blocks, column_squares, product
from ..posterior import ConjugatePosterior

ALONE = 1e-9  # a row with a flat leverage this close to 1 alone determines a coefficient

_BLOCK_VALUES, _BLOCK_ROWS = 2**18, 256

# The relative rounding error of a sum over the axes is taken to be this many times ε. A spectrum
# that came from ZZ' adds an eighth of ε times the condition number of I + τZZ'.
_SUM_ERROR, _SQUARING_ERROR = 32, 1 / 8
_ONLY_ROUNDING = 1e-6  # from this ετd² up, such a spectrum has too few digits left


class Conditionals(NamedTuple):
    """Weighted rows given the others, with a row for each τ and a column for each row left out.

    For groups, each column is a group's, and the first two fields have a third axis for its rows.
    """

    miss: Array  # observed less predicted
    squared_scale: Array
    log_density: Array
    doubt: Array  # a bound on the rounding error in the log density

    @classmethod
    def joined(cls, parts: Iterable[Iterable[Array]]) -> "Conditionals":
        """The nodes of each part, end to end."""
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Mask) -> "Conditionals":
        return Conditionals._make(values[:, rows] for values in self)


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

    size = 1  # rows leave one at a time
    most_nodes = math.inf  # and a refit is never the cheaper

    @property
    def is_alone(self) -> Mask:
        """The rows that cannot be predicted, since each alone determines a coefficient."""
        return 1 - column_squares(self.flat.T) <= ALONE

    def log_density(self, tau: Array, members: Index) -> Array:
        return self.at(tau, members).log_density

    def at(self, tau: Array, members: Index) -> Conditionals:
        """These of the block's rows, at every one of these τ."""
        U, U_squared = self.U, self.U_squared
        if len(members) < len(U):
            U, U_squared = U[members], U_squared[members]
        kept, squares, error = along_axes(self.posterior, tau)
        P_ii = product(kept, U_squared.T)
        Py = product(kept * self.posterior.gamma.z, U.T)
        return self._conditionals(members, P_ii, Py, squares[:, None], error[:, None])

    def each_at(self, tau: Array, members: Index) -> Conditionals:
        """These of the block's rows, each at its own τ."""
        kept, squares, error = along_axes(self.posterior, tau)
        P_ii = np.einsum("ij,ij->i", kept, self.U_squared[members])
        Py = product(kept * self.U[members], self.posterior.gamma.z)
        return self._conditionals(members, P_ii[None], Py[None], squares, error)

    def _conditionals(
        self, members: Index, P_ii: Array, Py: Array, squares: Array, error: Array
    ) -> Conditionals:
        """P_ii and Py lack R's part so far, and are overwritten. `squares` is b'.

        Each difference is raised by its rounding error, so that noise can never pass for a peak.
        """
        doubt = error
        if self.rest is not None:
            P_ii += self.rest[members]
            P_ii += error / _SUM_ERROR  # R_ii is a single difference
            Py += self.residual[members]
            doubt = error / P_ii
        miss = Py / P_ii
        own_squares = np.multiply(miss, Py, out=Py)
        other_squares = np.maximum(squares - own_squares, 0) + error * squares

        df = self.posterior.evidence.df - 1
        excess = np.divide(own_squares, other_squares, out=own_squares)
        spread = np.divide(other_squares, P_ii, out=other_squares)
        log_density = log_t_density(df, spread, excess)
        return Conditionals(miss, spread / df, log_density, doubt * (1 + (df + 1) * excess))


def along_axes(posterior: ConjugatePosterior, tau: Array) -> tuple[Array, Array, Array]:
    """For each τ: P's eigenvalues 1 / (1 + τd²), then b', and the relative rounding error."""
    spectrum, evidence, gamma = posterior.spectrum, posterior.evidence, posterior.gamma
    smallest, largest = spectrum.extremes
    tau = trusted_tau(posterior, tau)
    kept = 1 / (1 + np.outer(tau, axis_variances(posterior)))
    q = gamma.scores.rss + product(kept, gamma.z**2)
    error = np.full(len(tau), EPS * _SUM_ERROR)
    if spectrum.squared:
        error += EPS * _SQUARING_ERROR * largest * np.minimum(tau, 1 / smallest)
    return kept, evidence.df * evidence.noise.variance(q), error


def axis_variances(posterior: ConjugatePosterior) -> Array:
    """d², times any ratio that the prior gives each axis."""
    ratios, eigenvalues = posterior.gamma.ratios, posterior.spectrum.eigenvalues
    return eigenvalues if ratios is None else ratios * eigenvalues


def trusted_tau(posterior: ConjugatePosterior, tau: Array) -> Array:
    """τ, or the largest at which the spectrum has digits left."""
    spectrum = posterior.spectrum
    _, largest = spectrum.extremes
    return tau if spectrum.orthonormal else np.minimum(tau, _ONLY_ROUNDING / (EPS * largest))


def log_t_density(df: float, spread: Array, excess: Array) -> Array:
    """`spread` is df times the squared scale, and `excess` is the squared miss over `spread`."""
    constant = math.log(special.poch(df / 2, 0.5) / math.sqrt(math.pi))
    return np.asarray(constant - (np.log(spread) + (df + 1) * np.log1p(excess)) / 2)


def is_saturated(posterior: ConjugatePosterior, data: Data) -> bool:
    """Whether the axes span all of the rows, so that R is zero."""
    spectrum = posterior.spectrum
    return spectrum.rank == len(data.y) - posterior.reduced.flat_count and spectrum.orthonormal


def held_out_blocks(posterior: ConjugatePosterior, data: Data) -> Iterator[HeldOut]:
    k, saturated = posterior.reduced.flat_count, is_saturated(posterior, data)
    for rows, table in coordinates(posterior, data):
        y, flat, U = table[:, 0], table[:, 1 : 1 + k], table[:, 1 + k :]
        U_squared = U * U
        rest = None
        if not saturated:
            rest = np.maximum(1 - column_squares(flat.T) - U_squared.sum(axis=1), 0)
        residual = y - product(U, posterior.gamma.z)
        yield HeldOut(
            posterior, rows, flat=flat, U=U, U_squared=U_squared, rest=rest, residual=residual
        )


def coordinates(posterior: ConjugatePosterior, data: Data) -> Iterator[tuple[slice, Array]]:
    """Blocks of the weighted rows: the residual at τ = 0, then flat and principal coordinates.

    The posterior must be from these very rows, in their order.
    """
    rotation = posterior.reduced.Z.rotation
    return _rotated(posterior, rotation) if rotation else _projected(posterior, data)


def _rotated(posterior: ConjugatePosterior, rotation: Rotation) -> Iterator[tuple[slice, Array]]:
    y, k = posterior.reduced.y, posterior.reduced.flat_count
    table = np.zeros((k + len(y), 1 + k + posterior.spectrum.rank), order="F")
    table[k:, 0] = y
    table[:k, 1 : 1 + k] = np.eye(k)
    table[k:, 1 + k :] = posterior.spectrum.left_vectors(len(y))
    table = rotation.undo(table)
    return ((rows, table[rows]) for rows in blocks(len(table), _BLOCK_ROWS))


def _projected(posterior: ConjugatePosterior, data: Data) -> Iterator[tuple[slice, Array]]:
    """What `_rotated` gives, found from X, since compressed rows have no rotation back."""
    reduced, spectrum, width = posterior.reduced, posterior.spectrum, data.columns.width

    def table_of(H: Array) -> Array:
        rows = reduced.combinations(H)
        U = spectrum.coordinates(rows.shrunk) / np.sqrt(spectrum.eigenvalues)
        return np.column_stack([rows.offset, rows.flat, U])

    linear_map = None
    if len(data.y) > 2 * width:  # then it is cheaper to find the map, and apply it once
        basis = np.eye(width)
        basis[0] += reduced.origin
        linear_map = table_of(basis)

    first = data.columns.first_slope
    for rows in blocks(len(data.y), max(_BLOCK_VALUES // width, _BLOCK_ROWS)):
        if linear_map is None:
            table = table_of(data.X.design(width, rows))
        else:
            shifted = data.X.floats(rows) - reduced.origin[first:]
            table = product(linear_map[first:].T, shifted.T).T
            if data.columns.intercept:
                table += linear_map[0]
        table[:, 0] = data.y[rows] - table[:, 0]
        if data.weights is not None:
            table *= np.sqrt(data.weights[rows])[:, None]
        yield rows, table
