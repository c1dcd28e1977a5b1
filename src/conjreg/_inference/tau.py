"""The posterior of τ: one value, or a continuous distribution."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._base import in_terms
from .._distributions import CubicTable, Distribution, PointMass, invert_cdf
from .._linalg import Array, Index
from .conjugate import TINY, Evidence, Nodes
from .quadrature import Grid

_DENSE_SIZE = 2049  # nodes, for the distributions of τ and φ themselves
_NEAR_ONE = 1 - 1e-15


class FixedTau(PointMass):
    """A mixture with one node."""

    tail = math.inf

    def __init__(self, evidence: Evidence, value: float) -> None:
        if evidence.ceiling < value < math.inf:
            raise ValueError(
                f"tau = {value:g} is too large to compute with. For no shrinkage, use "
                f"{in_terms('Reference()', '--reference')}."
            )
        super().__init__(value)
        self.evidence = evidence
        self.nodes = self.dense_nodes = evidence.nodes(np.array([value]), np.ones(1))

    @property
    def log_evidence(self) -> float:
        return float(self.evidence.log_at(np.array([self._value]))[0])

    def expect(self, function: Callable[[Array], Array]) -> float:
        return float(function(np.array([self._value]))[0])


class IntegratedTau(Distribution):
    """p(τ | y) ∝ p(y | τ) p(τ)."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.evidence = grid.evidence
        self.nodes = grid.nodes
        self.log_evidence = grid.log_evidence
        self.tail = grid.prior.tail + grid.evidence.decay  # E τʲ exists for j < tail

    @property
    def dense_nodes(self) -> Nodes:
        """φ and σ need these, since given τ they are narrow beside their drift with τ."""
        return self._dense.nodes

    def expect(self, function: Callable[[Array], Array]) -> float:
        return float((self.nodes.weight * function(self.nodes.tau)).sum())

    def mean(self) -> float:
        nodes = self.dense_nodes
        return float((nodes.weight * nodes.tau).sum()) if self.tail > 1 else math.inf

    def var(self) -> float:
        if self.tail <= 2:
            return math.inf
        nodes = self.dense_nodes
        return float(((np.sqrt(nodes.weight) * (nodes.tau - self.mean())) ** 2).sum())

    @cached_property
    def _dense(self) -> Grid:
        return replace(self.grid, size=max(self.grid.size, _DENSE_SIZE))

    @cached_property
    def _cumulative(self) -> Array:
        """The CDF at every other dense node, by Simpson's rule."""
        weight = self.dense_nodes.weight
        cumulative = np.cumulative_sum(
            weight[:-1:2] + 4 * weight[1::2] + weight[2::2], include_initial=True
        )
        return np.asarray(cumulative / cumulative[-1])

    @cached_property
    def _table(self) -> CubicTable:
        """The CDF, as a function of the position among every other dense node."""
        return CubicTable(self._cumulative, 2 * self.dense_nodes.weight[::2])

    def _cdf(self, x: Array) -> Array:
        position = (self._dense.u_at(x.ravel()) - self._dense.low) / (2 * self._dense.step)
        return np.clip(self._table(position)[0], 0, 1).reshape(x.shape)

    def _logpdf(self, x: Array) -> Array:
        inside = (x >= 0) & (x < np.inf)
        tau = np.where(inside, x, 1.0).ravel()
        density = self.evidence.log_at(tau) + self.grid.prior.logpdf(tau) - self.log_evidence
        return np.where(inside, density.reshape(x.shape), -np.inf)

    def _ppf(self, q: Array) -> Array:
        def cdf_and_pdf(position: Array, _: Index) -> tuple[Array, Array]:
            return self._table(position.copy())

        inner = np.clip(q.ravel(), TINY, _NEAR_ONE)
        above = np.searchsorted(self._cumulative, inner).astype(np.float64)
        below = above - 1
        position = invert_cdf(cdf_and_pdf, inner, (below + above) / 2, below, above)
        tau = self._dense.tau_at(self._dense.low + 2 * self._dense.step * position)
        lowest, highest = self.grid.prior.support
        return np.select([q == 0, q == 1], [lowest, highest], tau.reshape(q.shape))


TauPosterior = FixedTau | IntegratedTau
