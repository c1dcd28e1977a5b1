"""The normal-gamma posterior at one τ, in the terms of a textbook."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from .._base import require_values
from .._inference import ConjugatePosterior
from .._inputs import Columns, column_keys, locate
from .._linalg import Array, product, safe_threads

_ROOT_COPIES = 5  # of a row of p values for each chosen coefficient, while they are correlated


class JointTest(NamedTuple):
    """Where a point lies among the joint credible ellipsoids of several coefficients."""

    statistic: float  # (b̄ − value)' (sB⁻¹)⁻¹ (b̄ − value) / df[0], which is F distributed
    df: tuple[int, float]
    tail_probability: float  # below 0.05 if the point is outside the 95% ellipsoid


class Textbook:
    """β | φ, y ~ N(b̄, B⁻¹/φ) and φ | y ~ Gamma(a'/2, rate b'/2). See `Posterior.textbook`.

    Attributes
    ----------
    mean : b̄
    misfit : q
    df : a'
    sum_of_squares : b' = b + q
    noise_variance : s = b'/a'
    """

    def __init__(self, conjugate: ConjugatePosterior, columns: Columns) -> None:
        self._conjugate, self._columns = conjugate, columns
        self._coefficients = conjugate.reduced.coefficients()
        evidence, nodes = conjugate.evidence, conjugate.tau.nodes
        self.tau = float(conjugate.tau.mean())
        self.mean: Array = conjugate.mean(self._coefficients)
        self.df = evidence.df
        self.noise_variance = float(nodes.noise[0])
        self.sum_of_squares = self.noise_variance * self.df
        self.misfit = float(evidence.evaluate(nodes.tau)[1][0]) if self.noise_variance else 0.0

    @property
    def precision(self) -> Array:
        """B = C + H'WH. It is p × p, and is built each time it is asked for."""
        if self._conjugate.factor_count:
            raise ValueError(
                "Under Factors, X's own coefficients have no precision matrix. That of the "
                "factors' is diagonal: see post.factors.summary."
            )
        reduced = self._conjugate.reduced
        scale, rotation = reduced.scale, reduced.basis.root
        width = len(scale)
        squares = 1 if rotation is None else 5  # a full prior is solved for, and stacked
        require_values(
            squares * width**2 + 2 * reduced.Z.size,
            f"The {width:,} × {width:,} precision matrix",
            "Use scale_matrix(names) or joint_test(names) for the coefficients that you need.",
        )
        inverse_scale = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        root = reduced.design()
        if rotation is not None:
            with safe_threads(width):
                root = np.vstack([root, linalg.solve(rotation.T, np.diag(inverse_scale)).T])
        precision = product(root.T, root)
        if rotation is None:
            # A coefficient pinned at 0 has infinite precision.
            prior = np.full(len(scale), np.inf)
            np.divide(inverse_scale**2, self.tau, out=prior, where=(scale > 0) & (self.tau > 0))
            precision[np.diag_indices(len(scale))] += np.where(reduced.basis.flat, 0, prior)
        return precision

    def scale_matrix(self, names: Iterable[str | int] | str | int) -> Array:
        """sB⁻¹ for some coefficients. Their covariance is a'/(a' − 2) times this."""
        root = self._scale_root(self._positions(names))
        return product(root, root.T)

    def joint_test(self, names: Iterable[str | int] | str | int, value: ArrayLike = 0) -> JointTest:
        """Whether `value` is credible for several coefficients at once.

        Under `Reference` this is the classical F test.
        """
        positions = self._positions(names)
        if not positions or len(set(positions)) < len(positions):
            raise ValueError("A joint test needs at least one coefficient, and each only once.")
        point = np.asarray(value, dtype=np.float64)
        if point.shape not in ((), (len(positions),)) or not np.isfinite(point).all():
            raise ValueError("value must be one finite number, or one for each coefficient.")
        triangle = linalg.qr(self._scale_root(positions).T, mode="r")[0][: len(positions)]
        if len(triangle) < len(positions) or not triangle.diagonal().all():
            raise ValueError(
                "These coefficients have no joint ellipsoid, since one of them has no uncertainty "
                "(a constant column, tau = 0 or an exact fit). Leave it out."
            )
        distance = linalg.solve_triangular(triangle, self.mean[positions] - point, trans="T")
        statistic = float(np.mean(distance**2))
        tail = float(special.fdtrc(len(positions), self.df, statistic))
        return JointTest(statistic, (len(positions), self.df), tail)

    def __repr__(self) -> str:
        return (
            f"<Textbook at tau = {self.tau:.6g}: q = {self.misfit:.6g}, a' = {self.df:g}, "
            f"b' = {self.sum_of_squares:.6g}, s = {self.noise_variance:.6g}>"
        )

    def _positions(self, names: Iterable[str | int] | str | int) -> list[int]:
        return locate(column_keys(names, "names"), self._columns.names, "names")

    def _scale_root(self, positions: list[int]) -> Array:
        """M with MM' = sB⁻¹ for these coefficients."""
        require_values(
            _ROOT_COPIES * len(positions) * len(self.mean) + len(positions) ** 2,
            f"The joint distribution of {len(positions):,} coefficients",
            "Ask for fewer at a time.",
        )
        chosen = self._coefficients.select(np.array(positions, dtype=np.intp))
        shrunk = self._conjugate.correlate(chosen.shrunk, self._conjugate.tau.nodes)
        return np.hstack([math.sqrt(self.noise_variance) * chosen.flat, shrunk])
