"""The normal posterior of f, when row i's likelihood is replaced by the site exp(νf − tf²/2).

The prior is f ~ N(0, K), with K = AA' + ρZZ'. With T = diag(t), the posterior has the covariance
Σ = (K⁻¹ + T)⁻¹ and the mean μ = Σν. Wide data factorise an n × n matrix, and tall data one with a
row for each coefficient:

    B = K + T⁻¹        P = I + DH'THD,  where H = [A Z], and D has the prior sds, 1 and √ρ

Each keeps L⁻¹, for the Cholesky factor L, so that a variance is a sum of squares.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..._linalg import (
    Array,
    Index,
    column_squares,
    inverse_factor,
    product,
    row_products,
    subtract_product,
    triangular_product,
)
from ..._reduction import Directions, TallRows, WideRows


@dataclass(frozen=True)
class TallCovariance:
    """The posterior covariance of (a, γ), which is root'root."""

    root: Array  # L⁻¹D

    def variances(self, directions: Directions) -> Array:
        weights = np.hstack([directions.kept, directions.seen])
        return column_squares(triangular_product(self.root, weights.T))


@dataclass(frozen=True)
class WideCovariance:
    """The same, as the prior's less what the rows explain."""

    root: Array  # L⁻¹
    A: Array
    share: float  # ρ

    def variances(self, directions: Directions) -> Array:
        prior = column_squares(directions.kept.T) + self.share * directions.length
        # L⁻¹ times the prior covariances with the rows, ρZh + Al, is formed in one array.
        whitened = triangular_product(self.root, directions.seen.T)
        whitened *= self.share
        subtract_product(whitened, product(self.root, self.A), -directions.kept.T)
        explained = column_squares(whitened)
        return np.asarray(np.maximum(prior - explained, 0.0))


Covariance = TallCovariance | WideCovariance


class System(ABC):
    """The factorisation for one ρ and one t. Any ν then costs two products with a vector."""

    t: Array
    variance: Array  # s, the diagonal of Σ
    slack: Array  # 1 − ts: the share of a row's posterior precision that is not its own site's
    log_determinant: float  # of I + TK, which is |T||B| or |P|
    covariance: Covariance

    @abstractmethod
    def mean(self, nu: Array) -> Array:
        """μ."""

    @abstractmethod
    def coordinates(self, nu: Array) -> Array:
        """The vector whose product with a direction's `kept` and `seen` is its posterior mean."""

    @abstractmethod
    def between(self, rows: Index) -> Array:
        """The entries of Σ between some rows, below the diagonal."""

    @abstractmethod
    def with_kept(self) -> tuple[Array, Array]:
        """The covariances of a with f, in a row for each entry of a, and the variances of a."""


class WideSystem(System):
    def __init__(self, rows: WideRows, share: float, t: Array) -> None:
        self.t, self._A, self._share = t, rows.A, share
        B = row_products(rows.A, share * rows.kernel)
        B[np.diag_indices(len(t))] += 1 / t
        root, log_determinant = inverse_factor(B)
        self.log_determinant = log_determinant + float(np.log(t).sum())
        self.slack = column_squares(root) / t
        self.variance = (1 - self.slack) / t
        self.covariance = WideCovariance(root, rows.A, share)

    def _alpha(self, nu: Array) -> Array:
        """α = B⁻¹T⁻¹ν, for which μ = Kα = T⁻¹(ν − α)."""
        root = self.covariance.root
        return product(root.T, product(root, nu / self.t))

    def mean(self, nu: Array) -> Array:
        return (nu - self._alpha(nu)) / self.t

    def coordinates(self, nu: Array) -> Array:
        alpha = self._alpha(nu)
        return np.append(product(self._A.T, alpha), self._share * alpha)

    def between(self, rows: Index) -> Array:
        """Σ = T⁻¹ − T⁻¹B⁻¹T⁻¹."""
        return -np.tril(row_products((self.covariance.root[:, rows] / self.t[rows]).T), -1)

    def with_kept(self) -> tuple[Array, Array]:
        root = self.covariance.root
        seen = product(root, self._A)
        return product(seen.T, root) / self.t, 1 - column_squares(seen)


class TallSystem(System):
    def __init__(self, rows: TallRows, share: float, t: Array) -> None:
        self.t, self._rows = t, rows
        D = np.where(np.arange(rows.H.shape[1]) < rows.A.shape[1], 1.0, np.sqrt(share))
        root_t = np.sqrt(t)[:, None]
        P = np.zeros((len(D), len(D)), order="F")
        for span, H in rows:
            P = row_products((H * root_t[span]).T, P)
        P *= D
        P *= D[:, None]
        P[np.diag_indices(len(D))] += 1
        root, self.log_determinant = inverse_factor(P)
        root *= D
        each = [column_squares(triangular_product(root, H.T)) for _, H in rows]
        self.variance = np.concatenate(each)
        self.slack = 1 - t * self.variance
        self.covariance = TallCovariance(root)

    def mean(self, nu: Array) -> Array:
        return self._times(self.coordinates(nu))

    def coordinates(self, nu: Array) -> Array:
        root = self.covariance.root
        shift = np.sum([product(H.T, nu[span]) for span, H in self._rows], axis=0)
        return product(root.T, product(root, shift))

    def between(self, rows: Index) -> Array:
        whitened = triangular_product(self.covariance.root, self._rows.H[rows].T)
        return np.tril(row_products(whitened.T), -1)

    def with_kept(self) -> tuple[Array, Array]:
        root = self.covariance.root
        of_kept = root[:, : self._rows.A.shape[1]]
        return self._times(product(root.T, of_kept)).T, column_squares(of_kept)

    def _times(self, right: Array) -> Array:
        return np.concatenate([product(H, right) for _, H in self._rows])


def system_of(rows: WideRows | TallRows, share: float, t: Array) -> System:
    return WideSystem(rows, share, t) if isinstance(rows, WideRows) else TallSystem(rows, share, t)
