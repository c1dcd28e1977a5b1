"""The normal-gamma posterior at one τ, in the terms of a textbook."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, special

from .._base import Reported, Section, Table, listing, require_values
from .._inference import ConjugatePosterior
from .._inputs import Data, column_keys, labelled, locate, numbers
from .._linalg import EPS, Array, product
from .._reduction import NewRows, ReducedProblem

if TYPE_CHECKING:
    import pandas as pd

# The arrays that are in memory at once, which the limits on memory must allow for.
_ROOT_COPIES = 5  # each has p values for every coefficient of a joint distribution
_FULL_PRIOR_COPIES = 5  # each is p × p, while a full prior is solved for and stacked


class JointTest(NamedTuple):
    """Where a point lies among the joint credible ellipsoids, from `Textbook.joint_test`.

    Attributes
    ----------
    statistic : float
        (b̄ − value)' (sB⁻¹)⁻¹ (b̄ − value) over the number of coefficients. It is F distributed.
    df : tuple
        The degrees of freedom of that F: the number of coefficients, and a'.
    tail_probability : float
        The posterior probability outside the ellipsoid through the point. It is below 0.05 if
        the point is outside the 95% ellipsoid.

    Examples
    --------
    >>> import conjreg as cr
    >>> post = cr.fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8], cr.Reference())
    >>> post.textbook().joint_test(["intercept", "x0"]).df[0]
    2
    """

    statistic: float
    df: tuple[int, float]
    tail_probability: float


class Textbook(Reported):
    """β | φ, y ~ N(b̄, B⁻¹/φ) and φ | y ~ Gamma(a'/2, rate b'/2), from `Posterior.textbook`.

    Attributes
    ----------
    tau : float
        The τ at which the rest hold.
    mean : numpy.ndarray
        The posterior mean b̄, in the order of `Posterior.names`.
    misfit : float
        q, the residual sum of squares at b̄ plus the prior's penalty there.
    df : float
        The degrees of freedom a'.
    sum_of_squares : float
        b' = b + q.
    noise_variance : float
        s = b'/a'.

    Examples
    --------
    >>> import conjreg as cr
    >>> post = cr.fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8], cr.Reference())
    >>> post.textbook().precision.round(6)
    array([[ 4., 10.],
           [10., 30.]])
    """

    def __init__(self, conjugate: ConjugatePosterior, data: Data | None) -> None:
        self._conjugate = conjugate
        self._columns = conjugate.spec.columns
        self._coefficients = conjugate.reduced.coefficients()
        evidence, nodes = conjugate.evidence, conjugate.tau.nodes
        self.tau = float(conjugate.tau.mean())
        self.mean: Array = conjugate.mean(self._coefficients)
        self.df = evidence.df
        self.noise_variance = float(nodes.noise[0])
        self.sum_of_squares = self.noise_variance * self.df
        self.misfit = 0.0
        if self.noise_variance:
            q = evidence.evaluate(nodes.tau)[1]
            self.misfit = float(q[0])
        self._residuals = None if data is None else _residuals(conjugate, data)

    @property
    def residuals(self) -> pd.Series:
        """y − Hb̄ for each row of the fit, under its label, and not multiplied by any weight."""
        if self._residuals is None:
            raise ValueError(
                "A posterior keeps no rows, so the residuals need the data of the fit: "
                "post.textbook(tau, X, y, weights).residuals."
            )
        return self._residuals.copy()

    @property
    def precision(self) -> NDArray[np.float64]:
        """B = C + H'WH. It is p × p, and is built each time it is asked for."""
        if self._conjugate.factor_count:
            raise ValueError(
                "Under Factors, X's own coefficients have no precision matrix. That of the "
                "factors' is diagonal: see post.factors.summary."
            )
        reduced = self._conjugate.reduced
        if any(term.root is not None for term in reduced.basis.random):
            raise ValueError(
                "With a matrix in random=, which may be singular, there is no precision matrix. "
                "Use scale_matrix(names) or joint_test(names)."
            )
        width = len(reduced.scale)
        copies = 1 if reduced.basis.root is None else _FULL_PRIOR_COPIES
        require_values(
            copies * width**2 + 2 * reduced.Z.size,
            f"The {width:,} × {width:,} precision matrix",
            "Use scale_matrix(names) or joint_test(names) for the coefficients that you need.",
        )
        return _posterior_precision(reduced, self.tau)

    def scale_matrix(self, names: Iterable[str | int] | str | int) -> NDArray[np.float64]:
        """Find the scale matrix of some coefficients' joint T distribution.

        Parameters
        ----------
        names : str, int or iterable of these
            The coefficients, by name or by position in `Posterior.names`.

        Returns
        -------
        numpy.ndarray
            Their block of sB⁻¹. Their covariance is a'/(a' − 2) times this.
        """
        root = self._scale_root(self._positions(names))
        return product(root, root.T)

    def joint_test(
        self, names: Iterable[str | int] | str | int, value: ArrayLike | Mapping[str, float] = 0
    ) -> JointTest:
        """Ask whether a point is credible for several coefficients at once.

        Under `Reference` this is the classical F test.

        Parameters
        ----------
        names : str, int or iterable of these
            The coefficients, by name or by position in `Posterior.names`.
        value : float, array_like or dict, default 0
            The point: one number for all, or one for each. A dict or a Series is matched by name.

        Returns
        -------
        JointTest
            The F statistic, its degrees of freedom and its tail probability.

        Examples
        --------
        >>> import conjreg as cr
        >>> post = cr.fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8], cr.Reference())
        >>> round(post.textbook().joint_test("x0").tail_probability, 3)
        0.009
        """
        positions = self._positions(names)
        if not positions or len(set(positions)) < len(positions):
            raise ValueError("A joint test needs at least one coefficient, and each only once.")
        point = self._point(value, positions)
        # With R'R = sB⁻¹, the statistic is the mean square of R⁻ᵀ(b̄ − value).
        root = self._scale_root(positions)
        (padded,) = linalg.qr(root.T, mode="r")
        rounding = EPS * max(root.shape) * np.linalg.norm(root, axis=1)
        triangle = padded[: len(positions)]
        if len(triangle) < len(positions) or (np.abs(triangle.diagonal()) <= rounding).any():
            raise ValueError(
                "These coefficients have no joint ellipsoid, since one of them has no uncertainty "
                "given the others (a constant column, tau = 0, an exact fit or a singular matrix "
                "in random=). Leave it out."
            )
        distance = linalg.solve_triangular(triangle, self.mean[positions] - point, trans="T")
        statistic = float(np.mean(distance**2))
        tail = float(special.fdtrc(len(positions), self.df, statistic))
        return JointTest(statistic, (len(positions), self.df), tail)

    def _sections(self) -> list[Section]:
        quantities = [
            ("q", f"{self.misfit:.6g}", "misfit"),
            ("a'", f"{self.df:g}", "df"),
            ("b'", f"{self.sum_of_squares:.6g}", "sum_of_squares"),
            ("s", f"{self.noise_variance:.6g}", "noise_variance"),
        ]
        heading = f"Textbook at tau = {self.tau:.6g}"
        values = ", ".join(f"{letter} = {value}" for letter, value, _ in quantities)
        return [[Table(f"<{heading}: {values}>", [(heading, "value", "attribute"), *quantities])]]

    def _positions(self, names: Iterable[str | int] | str | int) -> list[int]:
        return locate(column_keys(names, "names"), self._columns.names, "names")

    def _point(self, value: Any, positions: list[int]) -> Array:
        """The value under test, in the order of the positions."""
        value = labelled(value)
        if hasattr(value, "keys"):
            names = [self._columns.names[j] for j in positions]
            if missing := [name for name in names if name not in value]:
                raise ValueError(
                    f"value is matched by name, but has nothing for {listing(missing)}. Give a "
                    "number for each coefficient that is tested."
                )
            value = [value[name] for name in names]
        point = numbers(value, "value")
        if point.shape not in ((), (len(positions),)) or not np.isfinite(point).all():
            raise ValueError("value must be one finite number, or one for each coefficient.")
        return point

    def _scale_root(self, positions: list[int]) -> Array:
        """A matrix M with MM' = sB⁻¹ for these coefficients."""
        require_values(
            _ROOT_COPIES * len(positions) * len(self.mean) + len(positions) ** 2,
            f"The joint distribution of {len(positions):,} coefficients",
            "Ask for fewer at a time.",
        )
        chosen = self._coefficients.select(np.array(positions, dtype=np.intp))
        shrunk = self._conjugate.correlate(chosen.shrunk, self._conjugate.tau.nodes)
        return np.hstack([math.sqrt(self.noise_variance) * chosen.flat, shrunk])


def at_one_tau(conjugate: ConjugatePosterior, tau: float | None) -> ConjugatePosterior:
    """The posterior given this τ or, if that is None, given the fit's own."""
    prior = conjugate.spec.prior
    if prior.capped:
        raise ValueError(
            "These quantities hold for one prior precision, and capped=True integrates over "
            "many. Fit without it, or give NormalGamma the precision."
        )
    if tau is None:
        if conjugate.integrates_tau:
            raise ValueError(
                "These quantities hold for one tau, and this fit integrates it out. Choose one, "
                "as in post.textbook(post.tau.median())."
            )
        return conjugate
    if not prior.has_scale or not 0 <= tau < math.inf:
        raise ValueError("tau must be finite and at least 0, and the prior must have one.")
    return conjugate.given(float(tau))


def _residuals(conjugate: ConjugatePosterior, data: Data) -> pd.Series:
    import pandas as pd

    fitted = conjugate.mean(NewRows.of(data.X, conjugate.reduced))
    labels = pd.Index(data.row_labels, tupleize_cols=False)
    return pd.Series(data.y - fitted, labels, name="residual")


def _posterior_precision(reduced: ReducedProblem, tau: float) -> Array:
    """B = C + H'WH. The reduced design has the same cross-products as the weighted H."""
    scale = reduced.scale
    inverse_scale = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    H = reduced.design()
    if reduced.basis.root is not None:
        if not tau:
            raise ValueError(
                "At tau = 0 the precision of a full prior is infinite. Choose another."
            )
        # A full C/τ enters as further rows, whose cross-products it is.
        H = np.vstack([H, reduced.basis.on_beta(np.diag(inverse_scale / math.sqrt(tau)))])
        return product(H.T, H)
    C = np.full(len(scale), np.inf)  # a coefficient pinned at 0 has infinite precision
    np.divide(inverse_scale**2, tau, out=C, where=(scale > 0) & (tau > 0))
    B = product(H.T, H)
    B[np.diag_indices(len(scale))] += np.where(reduced.basis.flat, 0, C)
    return B
