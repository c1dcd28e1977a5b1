"""The data of a model that is conjugate given some scales."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from conjreg._base import require_values
from conjreg._linalg import EPS, Array, Index, column_squares, product, sum_of_squares

from .swaps import similar_pairs


class Problem:
    """residual = flat @ ξ + basis @ Z @ γ + N(0, I/φ), with [flat, basis] orthonormal.

    The rows are weighted, and ξ has a flat prior. Z has no more rows than it has columns.
    """

    def __init__(self, design: Any) -> None:
        rows, root, conjugate = design.rows, np.sqrt(design.weights), design.conjugate
        self.flat, self.residual = rows.flat * root[:, None], (design.y - rows.offset) * root
        # The weighted columns, and three matrices no larger on the way to their basis.
        require_values(4 * rows.shrunk.size, "Setting up the Gibbs sampler")
        shrunk = rows.shrunk[:, design.free] * root[:, None]
        Q = linalg.qr(np.hstack([self.flat, shrunk[:, : len(root)]]), mode="economic")[0]
        self.basis = np.ascontiguousarray(Q[:, self.flat.shape[1] :])
        self.columns = np.ascontiguousarray(product(shrunk.T, self.basis))  # Z's, as rows
        self.y = product(self.basis.T, self.residual)

        # What is outside both: the part of the residual, and the share of each row.
        self.unexplained = self.residual - product(self.basis, self.y)
        self.outside = np.where(design.alone, 1.0, np.maximum(1 - column_squares(Q.T), 0))

        self.df, self.prior_squares = conjugate.evidence.df, design.resolved.noise.b
        self.least_squares = self.prior_squares + sum_of_squares(self.unexplained)  # of any b'
        self.tau: Any = getattr(design.prior, "tau", None) if design.free.any() else 1.0
        self.usual_tau = self.tau if isinstance(self.tau, float) else float(conjugate.tau.median())
        self.total_variance = conjugate.base.total_variance

    @property
    def values_in_a_step(self) -> int:
        """At most: a scaled copy of Z or of its basis, and the kernel, its factor and inverse."""
        return max(self.columns.size, self.basis.size) + 4 * len(self.y) ** 2

    @cached_property
    def svd(self) -> tuple[Array, Array, Array]:
        """basis @ U, d and V', for the SVD of Z."""
        U, d, axes = np.linalg.svd(self.columns.T, full_matrices=False)
        return product(self.basis, U), np.maximum(d, max(EPS * d.max(initial=0), 1e-100)), axes

    @cached_property
    def pairs(self) -> Index:
        return similar_pairs(self.columns)

    def left_out(self, precision: Array, pull: Array, phi: Any) -> dict[str, Array]:
        """Each row's regression mean given the other rows: its `miss` of y, and its sd.

        The arguments are the diagonal of M⁻¹ and M⁻¹y, taken back to the rows.
        """
        precision = precision + self.outside
        variance = np.maximum(1 / precision - 1, 0) / phi
        return {"miss": (pull + self.unexplained) / precision, "spread": np.sqrt(variance)}

    def left_out_with_one_scale(self, tau: Array, phi: Array) -> dict[str, Array]:
        """The same for γ ~ N(0, τ/φ), with a row for each τ and φ."""
        directions, d, _ = self.svd
        inverse = 1 / (1 + np.outer(tau, d**2))
        pull = product(inverse * product(directions.T, self.residual), directions.T)
        return self.left_out(product(inverse, directions.T**2), pull, phi.reshape(-1, 1))
