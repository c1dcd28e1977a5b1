"""The data of a model that is conjugate given some scales."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from conjreg._inputs import TauRule
from conjreg._linalg import EPS, Array, Index, Mask, column_squares, product, sum_of_squares

from .swaps import similar_pairs

_LEAST_SINGULAR = 1e-100  # so that the square of a singular value can be inverted


class Problem:
    """residual = flat @ ξ + basis @ Z @ γ + N(0, I/φ), with [flat, basis] orthonormal.

    The rows are weighted, and ξ has a flat prior. Z has no more rows than it has columns. With γ
    integrated out, y = basis' residual is N(0, M/φ), where M is I plus the kernel of Z.

    Parameters
    ----------
    flat, shrunk : an orthonormal basis of the unshrunk columns, and the shrunk ones.
    alone : the rows that alone determine an unshrunk coefficient.
    df, prior_squares : a' and b, where φ's posterior is Gamma(a'/2, rate b'/2) and b' ≥ b.
    tau, usual_tau : how τ is treated, and its fixed value or a likely one.
    total_variance : the v for which τv / (1 + τv) is the signal share.
    """

    def __init__(
        self,
        *,
        flat: Array,
        shrunk: Array,
        residual: Array,
        alone: Mask,
        df: float,
        prior_squares: float,
        tau: TauRule,
        usual_tau: float,
        total_variance: float,
    ) -> None:
        self.flat, self.residual = flat, residual
        self.df, self.prior_squares = df, prior_squares
        self.tau, self.usual_tau, self.total_variance = tau, usual_tau, total_variance

        Q, _ = linalg.qr(np.hstack([flat, shrunk[:, : len(residual)]]), mode="economic")
        self.basis = np.ascontiguousarray(Q[:, flat.shape[1] :])
        self.columns = np.ascontiguousarray(product(shrunk.T, self.basis))  # Z', for quick access
        self.y = product(self.basis.T, residual)

        # No column reaches this part of the residual, nor this share of each row.
        self.unexplained = residual - product(self.basis, self.y)
        self.outside = np.where(alone, 1.0, np.maximum(1 - column_squares(Q.T), 0))
        self.least_squares = prior_squares + sum_of_squares(self.unexplained)  # b' less y'M⁻¹y

    @property
    def values_in_a_step(self) -> int:
        """The memory for a scaled copy of Z or its basis, and M with its factor and inverse."""
        return max(self.columns.size, self.basis.size) + 4 * len(self.y) ** 2

    @cached_property
    def svd(self) -> tuple[Array, Array, Array]:
        """basis @ U, d and V', for the SVD of Z."""
        U, d, axes = np.linalg.svd(self.columns.T, full_matrices=False)
        floor = max(EPS * d.max(initial=0), _LEAST_SINGULAR)
        return product(self.basis, U), np.maximum(d, floor), axes

    @cached_property
    def pairs(self) -> Index:
        """The pairs of columns that can stand in for each other."""
        return similar_pairs(self.columns)

    def left_out(self, precision: Array, pull: Array, phi: Any) -> dict[str, Array]:
        """Each row's regression mean given the other rows: its `miss` of y, and its sd, `spread`.

        `precision` and `pull` are the diagonal of M⁻¹ and M⁻¹y, taken back to the rows.
        """
        precision = precision + self.outside
        variance = np.maximum(1 / precision - 1, 0) / phi
        return {"miss": (pull + self.unexplained) / precision, "spread": np.sqrt(variance)}

    def left_out_with_one_scale(self, tau: Array, phi: Array) -> dict[str, Array]:
        """`left_out` for γ ~ N(0, τ/φ), with a row for each τ and φ."""
        directions, d, _ = self.svd
        inverse = 1 / (1 + np.outer(tau, d**2))
        pull = product(inverse * product(directions.T, self.residual), directions.T)
        return self.left_out(product(inverse, directions.T**2), pull, phi.reshape(-1, 1))
