"""Leaving out a group with more rows than there are axes, with one factorisation for every τ.

In the letters of `group_downdate`, Woodbury's identity gives

    P_GG⁻¹ = I + WN⁻¹W'   and   |P_GG| = |N| Π h,   where N = diag(1/h) − W'W.

Here 1/h is 1 + 1/(τd²), so N is a straight line in 1/τ, and one basis makes it diagonal at every
τ. Take the shares h₀ at some τ₀, and let A = W√h₀ and M = I − A'A. The eigenvectors V that have
V'MV = I and V' diag(1 − h₀) V = diag(λ) give, with B = AV,

    P_GG⁻¹ = I + B diag(f) B',   |P_GG| = |M| Π (h / h₀) / Π f,   f = 1 / (1 − λ + λτ₀/τ).

Each λ is the prior's share of the precision in one direction, given the other rows, at τ₀.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._linalg import EPS, Array, Index
from .downdate import axis_variances, trusted_tau
from .group_downdate import VALUES_AT_ONCE, Axes, HeldGroups, Solved
from .stacks import diagonal, inverse_factors, of_members, times_each

_BASIS_CUBES = 9  # finding V takes about so many times the cube of its side, in multiplications
_PRODUCTS_AT_A_NODE = 4  # of an m × axes matrix with a vector
_LEAST_RATIO = 1e-100  # of τ to τ₀, which stands for 0


class _Basis(NamedTuple):
    """From `log_determinant` on, each has a first axis for the groups."""

    tau: float  # τ₀
    kept: Array  # 1 − h₀
    log_determinant: Array  # log|M|
    prior_share: Array  # λ, in rising order
    lengths: Array  # the squared length of each column of V
    B: Array
    B_squared: Array


@dataclass(frozen=True)
class LargeGroups(HeldGroups):
    @property
    def most_nodes(self) -> float:
        _, m, axes = self.W.shape
        basis_cost = 2 * m * axes**2 + _BASIS_CUBES * axes**3
        node_cost = _PRODUCTS_AT_A_NODE * m * max(axes, 1)
        return float((self.refit_cost - basis_cost) / node_cost)

    def _nodes_at_once(self, nodes: int, groups: int) -> int:
        return VALUES_AT_ONCE // (groups * self.size)

    def _solved(self, axes: Axes, Py: Array, members: Index) -> Solved:
        basis, k = self._basis, self.posterior.reduced.flat_count
        B, share = of_members(basis.B, members), basis.prior_share[members]
        lengths = basis.lengths[members]
        x = np.maximum(trusted_tau(self.posterior, axes.tau) / basis.tau, _LEAST_RATIO)[..., None]
        # The other rows' share is raised by its rounding error, so that noise makes no false peak.
        rows_share = np.maximum(1 - share, 0) + axes.error[..., None] * lengths
        f = 1 / (rows_share + share / x)
        growth = 1 / (1 - basis.kept + basis.kept / x)  # h / h₀
        # Rounding in M reaches every direction, and that in λ all but the flat ones.
        of_shares = (f * np.abs(1 - 1 / x))[..., k:]
        return Solved(
            log_determinant=basis.log_determinant[members] + np.log(growth / f).sum(axis=-1),
            miss=Py + times_each(B, f * times_each(B.mT, Py)),
            variance=1 + times_each(of_members(basis.B_squared, members), f),
            magnification=np.vecdot(f, lengths) + of_shares.sum(axis=-1),
        )

    @cached_property
    def _basis(self) -> _Basis:
        tau, k = self._central_tau(), self.posterior.reduced.flat_count
        axes = self._axes(np.full((1, 1), tau))
        kept = np.append(np.zeros(k), axes.kept)
        root_h = np.sqrt(1 - kept)
        M = -(self.W.mT @ self.W) * np.outer(root_h, root_h)
        diagonal(M)[...] += 1 + axes.error.item()
        root, log_determinant = inverse_factors(M)
        share, rotation = np.linalg.eigh((root * kept) @ root.mT)
        share = np.maximum(share, EPS)
        share[:, :k] = 0.0  # a flat direction has no prior
        V = root.mT @ rotation
        B = self.W @ (root_h[:, None] * V)
        return _Basis(
            tau=tau,
            kept=kept,
            log_determinant=log_determinant,
            prior_share=share,
            lengths=(V**2).sum(axis=1),
            B=B,
            B_squared=B**2,
        )

    def _central_tau(self) -> float:
        """The fit's likeliest τ, held where neither λ nor 1 − λ is near 0 in every direction."""
        nodes, variances = self.posterior.tau.nodes, axis_variances(self.posterior)
        variances = variances[variances > 0]
        if not len(variances):
            return 1.0
        tau = np.clip(nodes.tau[nodes.weight.argmax()], 1 / variances.max(), 1 / variances.min())
        return float(trusted_tau(self.posterior, tau))
