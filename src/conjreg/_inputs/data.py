"""The rows of a fit, checked and coded as numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base import UnidentifiedError, option, require_values
from .._linalg import Array
from .._linalg.sources import Source
from .columns import Columns
from .observations import FEW_VALUES, Observations
from .prior_arguments import column_keys
from .priors import Prior, ScaledPrior
from .row_groups import RowGroups

_SAMPLED_ROWS = 4096  # At most so many rows are searched for a kept column's values.


@dataclass(frozen=True)
class Data:
    """The rows with positive weight. The arrays may be the caller's: never write to them."""

    X: Source  # without the intercept's column
    y: Array  # a vector or, for several responses, a column for each
    weights: Array | None
    mean: Array | None  # of X's columns, weighted, if X is a plain array
    columns: Columns
    row_labels: Sequence[Any]
    observations: Observations
    responses: Sequence[str] = ()  # their names, if there are several
    groups: RowGroups | None = None  # what leave-one-out leaves out, if not single rows

    def noting(self, **observed: Any) -> "Data":
        """The same rows, with these fields of their `observations` changed."""
        return replace(self, observations=self.observations._replace(**observed))

    def with_whole_values(self, prior: Prior) -> "Data":
        """The same, with a record of the kept columns that have only a few whole numbers."""
        if not isinstance(prior, ScaledPrior) or prior.keep == ():
            return self
        columns = self.columns
        kept = columns.locate(column_keys(prior.keep, "keep"), "keep")
        numeric = sorted(set(kept) - set(columns.factors) - set(columns.interactions))
        sample = self.X.floats(_spread_rows(len(self.X)), columns.coded_starts[numeric])
        found = {}
        for j, column in zip(numeric, sample.T, strict=True):
            if (column % 1).any():
                continue
            values = np.unique(column)
            if len(values) <= FEW_VALUES:
                found[j] = [int(value) for value in values]
        return self.noting(whole_values=found)

    def design(self) -> Array:
        """The design matrix H: a float64 copy of X, behind any column for the intercept."""
        job = "A float64 copy of {:,} × {:,} values".format(*self.X.shape)
        require_values(self.X.size, job, "Only the closed form can do without one.")
        return np.ascontiguousarray(self.X.design(self.columns.width))


def require_estimable_terms(data: Data) -> None:
    """Refuse independent random intercepts that are the model's intercept, or its noise, again."""
    columns = data.columns
    for j, factor in columns.factors.items():
        if not factor.is_open or (j in columns.interactions and columns.interactions[j].numbers):
            continue
        name = columns.inputs[j]
        if len(factor.levels) == 1:
            raise UnidentifiedError(
                f"The random term {name!r} has only the level {factor.levels[0]!r}, which gives no "
                f"variance. Take it out of {option('random')}, and drop the column."
            )
        weights_differ = data.weights is not None and np.ptp(data.weights) > 0
        if len(factor.levels) == len(data.y) and not weights_differ:
            raise UnidentifiedError(
                f"The random term {name!r} has a level for each row, so its variance cannot be "
                "told from the noise. Give it a matrix of covariances, or leave it out."
            )


def _spread_rows(count: int) -> slice:
    """All rows, or enough of them, at a step that cannot fall in with a short cycle of codes."""
    step = math.ceil(count / _SAMPLED_ROWS)
    while math.gcd(step, math.factorial(FEW_VALUES)) > 1:
        step += 1
    return slice(0, count, step)
