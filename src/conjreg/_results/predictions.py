"""The distributions of new rows, whose table says how far each is from the training data."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import counted, listing, log, printable
from .._distributions import MarginalVector
from .._inference import ConjugatePosterior, Marginals, Ruler, VarianceParts
from .._linalg import Array, blocks, column_squares
from .._reduction import NewRows

if TYPE_CHECKING:
    import pandas as pd

FAR = 15.0  # rows at a greater distance are named; docs/assessing.md shows how seldom
_ROWS_AT_ONCE = 1024


class Predictions(MarginalVector):
    """The distributions of new observations or of their means, from `Posterior.predict`.

    Examples
    --------
    >>> import conjreg as cr
    >>> post = cr.fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8], cr.Reference())
    >>> predictions = post.predict([[2.5], [5.0]])
    >>> predictions.mean().round(2)
    array([2.5 , 4.85])
    >>> predictions.summary().columns.tolist()
    ['mean', 'sd', 'lower', 'upper', 'prob_positive', 'distance']
    """

    _binary: bool  # whether y has two values that are not opposites, as -1 and 1 are

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the predictions. The `conjreg` logger names rows far from the training data.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            `mean`, `sd`, `lower`, `upper`, `prob_positive` and `distance`, which is about 1 at the
            edge of the training data. For a y of two values, such as 0 and 1, there is no
            `prob_positive`, which would be taken for the probability of a class. With -1 and 1
            it stays.
        """
        table = self._table(level)
        name_far_rows([table])
        return table

    def _table(self, level: float) -> pd.DataFrame:
        table = super().summary(level).assign(distance=self._distances())
        return table.drop(columns="prob_positive") if self._binary else table

    @abstractmethod
    def _distances(self) -> Array:
        """Each row's distance from the training data."""


def name_far_rows(tables: Sequence[pd.DataFrame]) -> None:
    """Log the rows far from the training data, given their table for each response."""
    import pandas as pd

    greatest = np.max([table["distance"] for table in tables], axis=0)
    distances = pd.Series(greatest, tables[0].index)
    far = distances[distances > FAR].sort_values(ascending=False, kind="stable")
    if len(far):
        names = listing((f"{label} ({value:.3g})" for label, value in far.items()), show=str)
        log.warning(
            f"Far outside the training data: {len(far):,} of {counted(len(distances), 'new row')}, "
            f"namely {printable(names)}. The edge of the data is at a distance of about 1. Such "
            "predictions are extrapolations. Check that the new rows have the units and the "
            "transformation (such as logs) of the training rows."
        )


class ExactPredictions(Predictions, Marginals):
    """The predictions of an exact posterior."""

    def __init__(
        self,
        conjugate: ConjugatePosterior,
        rows: NewRows,
        subject: str,
        labels: Sequence[Any],
        noise: Array | None,
    ) -> None:
        super().__init__(conjugate, rows, subject, labels, noise=noise)
        self._binary = conjugate.spec.observations.is_binary
        self._known_distances = np.full(len(rows), np.nan)  # filled as the rows are projected

    def _distances(self) -> Array:
        for rows in blocks(self._size, _ROWS_AT_ONCE):
            if np.isnan(self._known_distances[rows]).any():
                seen, lengths = self._combinations.project(self._posterior.spectrum, rows)
                flat = column_squares(self._combinations.flat[rows].T)
                unseen = np.maximum(lengths - column_squares(seen.T), 0)
                self._known_distances[rows] = self._ruler.distances(
                    VarianceParts(flat, seen, seen**2, unseen)
                )
        return self._known_distances.copy()

    def _parts_without_noise(self, rows: slice) -> VarianceParts:
        """Projecting the rows is most of the work, so their distances are taken on the way."""
        parts = super()._parts_without_noise(rows)
        if ratio := self._posterior.gamma.unseen_ratio:
            # A new level is no extrapolation, and is left out of the distance.
            unseen = np.maximum(parts.unseen - self._combinations.beyond_gamma(rows), 0) / ratio
            self._known_distances[rows] = self._ruler.distances(parts._replace(unseen=unseen))
        return parts

    @cached_property
    def _ruler(self) -> Ruler:
        return Ruler(self._posterior)
