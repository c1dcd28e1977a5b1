"""What a fit under `Factors` says about the factors themselves."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import Summarised
from .._distributions import MarginalVector
from .._inference import ConjugatePosterior, Marginals, covariance, factor_names
from .._inputs import new_rows
from .._linalg import Array, Index, product
from .._reduction import Combinations, NewRows
from .coefficients import Coefficients, unit_rows

if TYPE_CHECKING:
    import pandas as pd

# Loadings that agree to so many decimals tie, as those of two standardised columns do.
_TIE_DECIMALS = 9


class FactorPosterior(Summarised):
    """The principal components of the shrunk columns and their coefficients: `Posterior.factors`.

    The columns are first standardised, unless the prior says not to, and the unshrunk ones are
    regressed out of them. Each factor's sign makes its largest loading positive.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> factors = cr.fit(X, y, cr.Factors(2, keep=["genotype", "diet"])).factors
    >>> factors.names, factors.loadings.shape, factors.scores(X).shape
    (['factor1', 'factor2'], (120, 2), (40, 2))
    """

    def __init__(self, conjugate: ConjugatePosterior) -> None:
        self._conjugate = conjugate
        self._columns = conjugate.spec.columns
        self._count = conjugate.factor_count

    @property
    def names(self) -> list[str]:
        """The factors' names: factor1, factor2 and so on, from the largest variance down."""
        return factor_names(self._count)

    @cached_property
    def coef(self) -> Coefficients:
        """The marginal posteriors of the factors' coefficients."""
        return Coefficients(self._contrasts(np.eye(self._count), self.names, single=False), self)

    @property
    def loadings(self) -> pd.DataFrame:
        """A table with a row for each shrunk column, and a column of length 1 for each factor."""
        import pandas as pd

        every = pd.DataFrame(self._directions.T, self._columns.names, self.names)
        return every[~self._conjugate.reduced.basis.flat]

    def scores(self, X: Any) -> pd.DataFrame:
        """Find the factors' values in any rows.

        Parameters
        ----------
        X : array_like or data frame, shape (m, p)
            Rows with the columns of the fit.

        Returns
        -------
        pandas.DataFrame
            A row for each of X's, and a column for each factor.
        """
        import pandas as pd

        X, _, labels = new_rows(X, None, self._columns, self._conjugate.spec.observations.codes)
        scores = NewRows.of(X, self._conjugate.reduced).apply(self._directions)
        return pd.DataFrame(scores.T, pd.Index(labels), self.names)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the factors' coefficients.

        Given τ, the factors' posterior precision B is diagonal, with the entries d² + 1/τ.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            The columns of `Posterior.summary`, then each factor's sum of squares d² as
            `eigenvalue`, and its `share` of the total over all principal components.
        """
        eigenvalues = self._conjugate.spectrum.eigenvalues
        used = eigenvalues[: self._count]
        return self.coef.summary(level).assign(eigenvalue=used, share=used / eigenvalues.sum())

    def _contrasts(self, L: Array, labels: Sequence[Any], single: bool) -> MarginalVector:
        subject = "factor's coefficient"
        return Marginals(self._conjugate, self._combinations(L), subject, labels, single=single)

    def _covariance(self, positions: Index) -> Array:
        return covariance(self._conjugate, self._combinations(unit_rows(positions, self._count)))

    def _combinations(self, L: Array) -> Combinations:
        flat = np.zeros((len(L), self._conjugate.reduced.flat_count))
        return Combinations(np.zeros(len(L)), flat, product(L, self._directions))

    @cached_property
    def _directions(self) -> Array:
        """The loadings of all coefficients, with a row for each factor."""
        spectrum = self._conjugate.spectrum
        rows = spectrum.expand(np.eye(self._count, spectrum.rank))
        first_largest = np.abs(rows).round(_TIE_DECIMALS).argmax(axis=1)
        largest = rows[np.arange(len(rows)), first_largest]
        return np.asarray(rows * np.sign(largest)[:, None])
