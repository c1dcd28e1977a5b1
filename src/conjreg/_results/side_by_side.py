"""The predictions of many responses, as one distribution."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._base import counted
from .._distributions import Distribution, Values
from .._linalg import Array
from .predictions import ExactPredictions, name_far_rows

if TYPE_CHECKING:
    import pandas as pd


class SideBySide(Distribution):
    """A row for each new row, and a column for each response."""

    def __init__(
        self,
        responses: Sequence[str],
        column: Callable[[int], ExactPredictions],
        shape: tuple[int, int],
        mean: Array | None,
    ) -> None:
        """`column` predicts one response. `mean` is None if the means may not all exist."""
        self._responses, self._column, self._shape, self._mean = responses, column, shape, mean

    def mean(self) -> Values:
        if self._mean is None:
            return np.stack([column.mean() for column in self._columns()], axis=-1)
        return self._mean.copy()

    def var(self) -> Values:
        return np.stack([column.var() for column in self._columns()], axis=-1)

    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """Each response's table, under a first index level of their names."""
        import pandas as pd

        tables = [column._table(level) for column in self._columns()]
        name_far_rows(tables)
        table = pd.concat(tables, keys=self._responses, names=["response"])
        return table[max((each.columns for each in tables), key=len)]  # some may lack a column

    def __repr__(self) -> str:
        rows, responses = self._shape
        return f"<predictions of {counted(responses, 'response')} in {counted(rows, 'row')}>"

    def _cdf(self, x: Array) -> Array:
        return self._each(Distribution.cdf, x)

    def _logpdf(self, x: Array) -> Array:
        return self._each(Distribution.logpdf, x)

    def _ppf(self, q: Array) -> Array:
        return self._each(Distribution.ppf, q)

    def _columns(self) -> Iterator[ExactPredictions]:
        return map(self._column, range(len(self._responses)))

    def _each(self, method: Callable[[Distribution, Array], Array], argument: Array) -> Array:
        values = np.broadcast_to(argument, np.broadcast_shapes(argument.shape, self._shape))
        results = [method(column, values[..., j]) for j, column in enumerate(self._columns())]
        return np.stack(results, axis=-1)
