"""`Coefficients`: the marginal posteriors, with a choice by name and with covariances."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from .._base import require_values
from .._distributions import MarginalVector
from .._inference import ConjugatePosterior
from .._inputs import column_keys, locate
from .._linalg import Array, Index, blocks, column_squares, rows_at_once

if TYPE_CHECKING:
    import pandas as pd

_COPIES = 4  # of the chosen coefficients' weights on all of them, and of their covariance
_MOST_BY_CONTRASTS = 100  # coefficients, since each pair of them costs two contrasts
_PAIRS_AT_ONCE = 1024


class JointPosterior(Protocol):
    """What a result knows of its coefficients together."""

    def _contrasts(self, L: Array, labels: Sequence[Any], single: bool) -> MarginalVector: ...

    def _covariance(self, positions: Index) -> Array: ...


class Coefficients(MarginalVector):
    """The marginal posteriors of a fit's coefficients, as its `coef`.

    Index it by a name or a position for one distribution, or by a list of them for several.

    Examples
    --------
    >>> import conjreg as cr
    >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6], cr.Reference())
    >>> print(post.coef["x0"].mean().round(3))
    0.886
    >>> post.coef.cov(["intercept", "x0"]).round(3)
               intercept     x0
    intercept      1.634 -0.377
    x0            -0.377  0.108
    """

    __iter__ = None  # Python would otherwise loop by indexing, and build the marginals one by one.

    def __init__(self, marginals: MarginalVector, joint: JointPosterior) -> None:
        super().__init__(marginals._shape, marginals._subject, marginals._labels)
        self._marginals, self._joint = marginals, joint

    def __getitem__(self, names: Iterable[str | int] | str | int) -> MarginalVector:
        is_one = isinstance(names, str | int | np.integer)
        return self._chosen(self._positions(names, "coef"), single=is_one)

    def __contains__(self, name: object) -> bool:
        return name in self._labels

    def cov(self, names: Iterable[str | int] | str | int) -> pd.DataFrame:
        """Find the posterior covariance of some coefficients, with τ and all else integrated out.

        Parameters
        ----------
        names : str, int or iterable of these
            The coefficients, by name or position. A selection, or an approximate fit of classes or
            survival times, takes up to 100.

        Returns
        -------
        pandas.DataFrame
            Its diagonal is `var`. Where that is infinite, the rest of the row and column is NaN.
        """
        import pandas as pd

        positions = self._positions(names, "names")
        chosen = self._chosen(positions, single=False)
        variances = np.asarray(chosen.var())
        matrix = np.zeros((len(positions), len(positions)))
        is_finite = np.isfinite(variances)
        varies = is_finite & (variances > 0)
        if varies.any():
            matrix[np.ix_(varies, varies)] = self._joint._covariance(positions[varies])
        matrix[~is_finite], matrix[:, ~is_finite] = np.nan, np.nan
        np.fill_diagonal(matrix, variances)
        return pd.DataFrame(matrix, chosen._index(), chosen._index())

    def _positions(self, names: Iterable[str | int] | str | int, argument: str) -> Index:
        positions = locate(column_keys(names, argument), self._labels, argument)
        if not positions:
            raise ValueError(f"{argument} needs the name of at least one coefficient.")
        return np.array(positions, dtype=np.intp)

    def _chosen(self, positions: Index, single: bool) -> MarginalVector:
        require_values(
            _COPIES * len(positions) * (self._size + len(positions)),
            f"The joint distribution of {len(positions):,} coefficients",
            "Ask for fewer at a time.",
        )
        labels = [self._labels[j] for j in positions]
        chosen = self._joint._contrasts(unit_rows(positions, self._size), labels, single)
        chosen._subject = self._subject
        return chosen

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        return self._marginals.summary(level)

    def mean(self) -> Any:
        return self._marginals.mean()

    def var(self) -> Any:
        return self._marginals.var()

    def _statistics(self, ends: tuple[float, float]) -> Array:
        return self._marginals._statistics(ends)

    def _cdf(self, x: Array) -> Array:
        return self._marginals._cdf(x)

    def _logpdf(self, x: Array) -> Array:
        return self._marginals._logpdf(x)

    def _ppf(self, q: Array) -> Array:
        return self._marginals._ppf(q)


def unit_rows(positions: Index, width: int) -> Array:
    """These rows of the identity matrix."""
    rows = np.zeros((len(positions), width))
    rows[np.arange(len(positions)), positions] = 1.0
    return rows


def column_sds(conjugate: ConjugatePosterior) -> Array:
    """The sd of each coefficient's column, or 1 if it is constant.

    A column's sum of squares is its part beyond the flat terms, which Z holds, and its part along
    them. The part along the intercept is its mean's, and is left out.
    """
    spec, base = conjugate.spec, conjugate.base
    intercepts, rows = spec.columns.first_slope, spec.observations
    squares, along_flat = base.unexplained_squares(), base.flat_rows[intercepts:]
    if spec.prior.from_design:  # Z's columns are orthogonal combinations of X's.
        squares = column_squares(base.basis.on_beta(np.diag(np.sqrt(squares))))
        along_flat = base.basis.on_beta(along_flat.copy())
    squares += column_squares(along_flat)
    variances = squares / (max(rows.used - intercepts, 1) * rows.mean_weight)
    return np.sqrt(np.where(squares > base.rounding**2, variances, 1))


def covariance_by_contrasts(joint: JointPosterior, positions: Index, width: int) -> Array:
    """The covariance under any posterior that knows the variances of contrasts.

    If a and b have one variance, their correlation is (var(a + b) − var(a − b)) over the sum of
    those two. Each coefficient is first divided by its sd, so their units cost no digits.
    """
    if len(positions) > _MOST_BY_CONTRASTS:
        raise ValueError(
            f"This kind of result gives the covariance of up to {_MOST_BY_CONTRASTS} coefficients "
            f"at a time, not {len(positions):,}. For the variance of a combination, use contrast."
        )

    def variances(L: Array) -> Array:
        return np.asarray(joint._contrasts(L, range(len(L)), single=False).var())

    sds = np.sqrt(variances(unit_rows(positions, width)))
    standardised = unit_rows(positions, width) / sds[:, None]
    correlations = np.eye(len(positions))
    first, second = np.triu_indices(len(positions), 1)
    for part in blocks(len(first), min(_PAIRS_AT_ONCE, rows_at_once(2 * width))):
        i, j = first[part], second[part]
        a, b = standardised[i], standardised[j]
        of_sums, of_differences = np.split(variances(np.vstack([a + b, a - b])), 2)
        correlations[i, j] = (of_sums - of_differences) / (of_sums + of_differences)
        correlations[j, i] = correlations[i, j]
    return np.asarray(correlations * np.outer(sds, sds))
