"""Leaving out a group of m rows without refitting, at any τ.

This is `downdate` with the block P_GG in place of P_ii. Given the other rows, the group is
multivariate T on a' − m degrees of freedom. It misses by P_GG⁻¹(Py)_G, and its scale matrix is
s₋G P_GG⁻¹, with b'₋G = b' − (Py)_G' P_GG⁻¹ (Py)_G.

Let W hold the group's flat and principal coordinates, and let h be the share of each axis that is
fitted: 1 for a flat one, and τd² / (1 + τd²) for the others. Then P_GG = I − W diag(h) W'.
`SmallGroups` factorises that at each τ. For a group with more rows than there are axes,
`large_groups` has one factorisation that serves every τ.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._linalg import Array, Index, blocks, product
from ..posterior import ConjugatePosterior
from .downdate import Conditionals, along_axes
from .stacks import diagonal, inverse_factors, of_members, times, times_each

VALUES_AT_ONCE = 2**18  # in the largest array, which bounds how many τ are taken together
_MANY_NODES = 16  # With so many, one product for all of them is quicker than one for each.


class Solved(NamedTuple):
    """Each field has a first axis for τ and a second for the groups."""

    log_determinant: Array  # log|P_GG|
    miss: Array  # these two have a third, for a group's rows
    variance: Array  # the diagonal of P_GG⁻¹
    magnification: Array  # what the inverse multiplies a relative rounding error by


class Axes(NamedTuple):
    """`along_axes`, with a row for each node, and one column or a column for each group."""

    tau: Array
    kept: Array  # 1 − h, with a third axis for the principal axes
    squares: Array  # b'
    error: Array


@dataclass(frozen=True)
class HeldGroups(ABC):
    """Groups of one size, whose weighted rows are in the fit's orthonormal coordinates."""

    posterior: ConjugatePosterior
    W: Array  # group, row, axis. The flat axes come first
    residual: Array  # (Ry)_G, by group and row
    refit_cost: float  # for one group, in multiplications

    @property
    def size(self) -> int:
        return int(self.W.shape[1])

    @property
    @abstractmethod
    def most_nodes(self) -> float:
        """The number of values of τ that cost as much as a refit."""

    def at(self, tau: Array, members: Index) -> Conditionals:
        """These groups, at every one of these τ. The log density is that of a whole group."""
        parts = [self._conditionals(some, members) for some in self._portions(tau, members)]
        return Conditionals.joined(parts)

    def each_at(self, tau: Array, members: Index) -> Conditionals:
        """These groups, each at its own τ."""
        return self._conditionals(self._axes(tau[None]), members)

    def log_density(self, tau: Array, members: Index) -> Array:
        """That of `at`, without holding the rows' values at every τ."""
        portions = self._portions(tau, members)
        return np.concatenate([self._log_density(some, members) for some in portions])

    @abstractmethod
    def _solved(self, axes: Axes, Py: Array, members: Index) -> Solved: ...

    @abstractmethod
    def _nodes_at_once(self, nodes: int, groups: int) -> int: ...

    def _log_density(self, axes: Axes, members: Index) -> Array:
        return self._conditionals(axes, members).log_density

    def _portions(self, tau: Array, members: Index) -> Iterator[Axes]:
        for part in blocks(len(tau), self._nodes_at_once(len(tau), len(members))):
            yield self._axes(tau[part, None])

    def _axes(self, tau: Array) -> Axes:
        kept, squares, error = along_axes(self.posterior, tau.ravel())
        kept = kept.reshape(*tau.shape, kept.shape[1])
        return Axes(tau, kept, squares.reshape(tau.shape), error.reshape(tau.shape))

    def _conditionals(self, axes: Axes, members: Index) -> Conditionals:
        Py = self._projected_y(axes, members)
        solved = self._solved(axes, Py, members)
        own_squares = np.vecdot(solved.miss, Py)
        other_squares = _other_squares(axes, own_squares)
        df = self.posterior.evidence.df
        return Conditionals(
            miss=solved.miss,
            squared_scale=solved.variance * (other_squares / (df - self.size))[..., None],
            log_density=self._joint(solved.log_determinant, own_squares, other_squares),
            doubt=axes.error * solved.magnification * (1 + df * own_squares / other_squares),
        )

    def _projected_y(self, axes: Axes, members: Index) -> Array:
        """(Py)_G."""
        U = of_members(self.W, members)[..., self.posterior.reduced.flat_count :]
        return times_each(U, axes.kept * self.posterior.gamma.z) + self.residual[members]

    def _fitted(self, kept: Array) -> Array:
        """h."""
        flat = np.ones((*kept.shape[:-1], self.posterior.reduced.flat_count))
        return np.concatenate([flat, 1 - kept], axis=-1)

    def _joint(self, log_determinant: Array, own_squares: Array, other_squares: Array) -> Array:
        """The log density of the multivariate T distribution."""
        df, m = self.posterior.evidence.df, self.size
        constant = special.gammaln(df / 2) - special.gammaln((df - m) / 2)
        spread = m * np.log(math.pi * other_squares) - log_determinant
        return np.asarray(constant - (spread + df * np.log1p(own_squares / other_squares)) / 2)


@dataclass(frozen=True)
class SmallGroups(HeldGroups):
    """Groups with no more rows than there are axes."""

    is_saturated: bool  # whether R is zero, as `residual` then is

    @property
    def most_nodes(self) -> float:
        _, m, axes = self.W.shape
        return float(self.refit_cost / (m**2 * axes + m**3))

    def _nodes_at_once(self, nodes: int, groups: int) -> int:
        without_axes = VALUES_AT_ONCE // (groups * self.size**2)
        if min(nodes, without_axes) >= _MANY_NODES:
            return without_axes
        return VALUES_AT_ONCE // (groups * int(self.W[0].size))

    def _solved(self, axes: Axes, Py: Array, members: Index) -> Solved:
        P = self._block(axes, members)
        relative_to = diagonal(P).copy() if self.is_saturated else 1.0
        root, log_determinant = inverse_factors(P)
        variance = np.einsum("...ij,...ij->...j", root, root)
        return Solved(
            log_determinant=log_determinant,
            miss=times(root.mT, times(root, Py)),
            variance=variance,
            magnification=np.sum(variance * relative_to, axis=-1),
        )

    def _log_density(self, axes: Axes, members: Index) -> Array:
        """By itself, this needs no inverse."""
        P, Py, m = self._block(axes, members), self._projected_y(axes, members), self.size
        # With P_GG = LL', the Cholesky factor of [LL' v; v' c] ends in √(c − |L⁻¹v|²). The corner
        # c is twice the most that |L⁻¹v|² can be, so rounding cannot make that imaginary.
        bordered = np.empty((*P.shape[:2], m + 1, m + 1))
        bordered[..., :m, :m] = P
        bordered[..., m, :m] = bordered[..., :m, m] = Py
        bordered[..., m, m] = 2 * axes.squares
        lower = np.linalg.cholesky(bordered)
        own_squares = np.sum(lower[..., m, :m] ** 2, axis=-1)
        log_determinant = 2 * np.log(diagonal(lower)[..., :m]).sum(axis=-1)
        return self._joint(log_determinant, own_squares, _other_squares(axes, own_squares))

    def _block(self, axes: Axes, members: Index) -> Array:
        """P_GG. Its diagonal is raised by its rounding error, so that noise makes no false peak."""
        W = of_members(self.W, members)
        if self.is_saturated:  # a sum, which has no cancellation however large τ is
            P = _weighted_products(W[..., self.posterior.reduced.flat_count :], axes.kept)
            diagonal(P)[...] *= 1 + axes.error[..., None]
        else:
            P = -_weighted_products(W, self._fitted(axes.kept))
            diagonal(P)[...] += 1 + axes.error[..., None]
        return P


def misses_at_zero(flat: Array, residual: Array) -> Array:
    """What groups of one size miss by at τ = 0, where P_GG = I − FF' for their flat coordinates."""
    _, m, k = flat.shape
    if m <= k:
        return np.linalg.solve(np.eye(m) - flat @ flat.mT, residual[..., None])[..., 0]
    change = np.linalg.solve(np.eye(k) - flat.mT @ flat, flat.mT @ residual[..., None])
    return np.asarray(residual + (flat @ change)[..., 0])


def _weighted_products(W: Array, weights: Array) -> Array:
    """W diag(weights) W', for each τ and each group. No weight is negative."""
    if len(weights) < _MANY_NODES:
        scaled = W * np.sqrt(weights)[..., None, :]
        return np.asarray(scaled @ scaled.mT)
    count, m, axes = W.shape
    products = np.empty((len(weights), count, m, m))
    for i in range(m):
        pairs = (W[:, i, None] * W[:, : i + 1]).reshape(-1, axes)
        row = product(weights[:, 0], pairs.T).reshape(-1, count, i + 1)
        products[..., i, : i + 1] = products[..., : i + 1, i] = row
    return products


def _other_squares(axes: Axes, own_squares: Array) -> Array:
    """b'₋G, raised by its rounding error."""
    return np.asarray(np.maximum(axes.squares - own_squares, 0) + axes.error * axes.squares)
