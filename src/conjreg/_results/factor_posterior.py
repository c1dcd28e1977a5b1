"""What a fit under `Factors` says about the factors themselves."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inference import ConjugatePosterior, Marginals, factor_names
from .._inputs import Columns, new_rows
from .._linalg import Array
from .._reduction import Combinations, NewRows

if TYPE_CHECKING:
    import pandas as pd


class FactorPosterior:
    """The principal components of the shrunk columns, and their coefficients.

    The columns are first standardised, unless the prior says not to, and the unshrunk ones are
    regressed out of them. Each factor's sign makes its largest loading positive.
    """

    def __init__(self, conjugate: ConjugatePosterior, columns: Columns) -> None:
        self._conjugate, self._columns, self._count = conjugate, columns, conjugate.factor_count

    @property
    def names(self) -> list[str]:
        return factor_names(self._count)

    @cached_property
    def coef(self) -> Marginals:
        """The marginal posteriors of the factors' coefficients."""
        count = self._count
        flat = np.zeros((count, self._conjugate.reduced.flat_count))
        each = Combinations(np.zeros(count), flat, self._directions)
        return Marginals(self._conjugate, each, "factor's coefficient", self.names)

    @property
    def loadings(self) -> "pd.DataFrame":
        """A row for each shrunk column, and a column of length 1 for each factor."""
        import pandas as pd

        every = pd.DataFrame(self._directions.T, self._columns.names, self.names)
        return every[~self._conjugate.reduced.basis.flat]

    def scores(self, X: Any) -> "pd.DataFrame":
        """The factors' values in these rows."""
        import pandas as pd

        X, _, labels = new_rows(X, None, self._columns, self._conjugate.spec.observations.codes)
        scores = NewRows.of(X, self._conjugate.reduced).apply(self._directions)
        return pd.DataFrame(scores.T, pd.Index(labels), self.names)

    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """The coefficients, with each factor's sum of squares d² and its share of all of them.

        Given τ, the factors' posterior precision B is diagonal, with the entries d² + 1/τ.
        """
        eigenvalues = self._conjugate.spectrum.eigenvalues
        used = eigenvalues[: self._count]
        return self.coef.summary(level).assign(eigenvalue=used, share=used / eigenvalues.sum())

    def __repr__(self) -> str:
        return repr(self.summary())

    @cached_property
    def _directions(self) -> Array:
        spectrum = self._conjugate.spectrum
        rows = spectrum.expand(np.eye(self._count, spectrum.rank))
        # Rounding settles ties, such as those of two standardised columns, in favour of the first.
        largest = rows[np.arange(len(rows)), np.abs(rows).round(9).argmax(axis=1)]
        return np.asarray(rows * np.sign(largest)[:, None])
