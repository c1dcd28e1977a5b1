"""How close the predictions of rows left out come, and how close the kept columns alone come."""

import math
from typing import NamedTuple

import numpy as np

from ..._linalg import Array, column_squares
from ..._linalg.sources import Source
from ..._reduction import NewRows
from ..posterior import ConjugatePosterior
from .rows import ALONE

_ONLY_ROUNDING = 1e-13  # predictions that vary by this share of y are constant


class Accuracy(NamedTuple):
    """Each is weighted as the rows were. R² is 1 less the mean squared error over y's variance."""

    rmse: float
    r_squared: float
    correlation: float

    @classmethod
    def of(cls, observed: Array, miss: Array, weights: Array | None) -> "Accuracy":
        def mean(values: Array) -> float:
            return float(np.average(values, weights=weights))

        rmse = math.sqrt(mean(miss**2))
        centred = observed - mean(observed)
        predicted = centred - (miss - mean(miss))
        sd, predicted_sd = math.sqrt(mean(centred**2)), math.sqrt(mean(predicted**2))
        if not sd:
            return cls(rmse, math.nan, math.nan)
        r_squared = 1 - (rmse / sd) ** 2
        if predicted_sd <= _ONLY_ROUNDING * np.abs(observed).max():
            return cls(rmse, r_squared, math.nan)
        return cls(rmse, r_squared, mean(centred * predicted) / sd / predicted_sd)


def kept_only_misses(
    posterior: ConjugatePosterior, X: Source, y: Array, weights: Array | None
) -> Array:
    """Each y less its prediction from the other rows at τ = 0, which is least squares: e/(1 − h).

    It is NaN for a row that alone determines a coefficient.
    """
    rows = NewRows.of(X, posterior.base)
    spare = 1 - column_squares(rows.flat.T) * (1.0 if weights is None else weights)
    return np.asarray((y - rows.offset) / np.where(spare > ALONE, spare, np.nan))
