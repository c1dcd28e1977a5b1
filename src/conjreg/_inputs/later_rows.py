"""The rows that `update` and `predict` are given: checked, and coded as the fit's were."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._base import in_terms
from .._linalg import Array
from .._linalg.sources import Source, source_of
from .annotated import Annotated, named_values
from .arguments import as_annotated, in_memory, is_frame, like_the_fit, row_labels, vector
from .classes import coded_as
from .coding import accepted, coded, coded_rows, frame_of
from .columns import Columns, recoded
from .data import Data
from .declared_codes import Codes, DeclaredCodes, declared
from .libraries import library
from .missing_values import checked_missing, is_missing, remedy_in_new_rows, without_coded_levels
from .new_levels import WithNewLevels
from .observations import Observations
from .priors import Prior
from .rows import Rows
from .screening import column_describer, screen_new_rows, screen_terms
from .shuffles import shuffles_in
from .usable_values import checked_weights, finite_mean


def more_data(
    X: Any,
    y: Any,
    weights: Any,
    columns: Columns,
    several: bool,
    na: Codes,
    prior: Prior | None = None,
    missing: str | None = None,
    by: Any = None,
) -> Data:
    """Further rows for a fit. Their `columns` are the fit's, with any new levels added.

    Missing values are treated as the fit's were, unless `missing` says otherwise.
    """
    rows = more_rows(X, y, weights, columns, several)
    rows = rows.grouped(named_values(rows.X, by, "by"))
    return data_of_more_rows(
        rows, columns, declared(na), prior, treatment_of_more(columns, missing)
    )


def treatment_of_more(columns: Columns, missing: object) -> str | None:
    treatment = checked_missing(missing, columns.missing)
    if treatment == "mean" and columns.fill is None:
        fill = in_terms('missing="mean"', "--missing mean")
        raise ValueError(
            f"The model has no values to fill in, since it was not fitted with {fill}. Fit all of "
            "the rows again with that, or drop the incomplete ones."
        )
    return treatment


def more_rows(X: Any, y: Any, weights: Any, columns: Columns, several: bool) -> Rows:
    """Further rows, with X matched to the fit's columns."""
    X, y, weights = in_memory(X, y, weights)
    X = like_the_fit(X, columns, "X_more")
    y, weights = named_values(X, y, "y"), named_values(X, weights, "weights")
    if X.shape[0] == 1:
        y = _as_one_row(y, X, several)
    return Rows.of(X, y, _for_each_row(weights, X), several)


def data_of_more_rows(
    rows: Rows, columns: Columns, codes: DeclaredCodes, prior: Prior | None, missing: str | None
) -> Data:
    rows = rows.usable(missing, codes)
    if missing == "drop":
        rows = rows.complete(codes)
    data = coded_rows(rows, lambda X: _with_new_levels(X, columns), codes, prior)
    return accepted(data, prior, codes)


def _with_new_levels(X: Any, columns: Columns) -> Columns:
    if not columns.factors:
        return columns
    from .frames import with_new_levels

    new = with_new_levels(frame_of(X), columns)
    if columns.fill is None or new.factors == columns.factors:
        return new
    row = np.append(np.ones(columns.first_slope), columns.fill)
    return replace(new, fill=recoded(row[None], columns, new)[0, new.first_slope :])


def _as_one_row(y: Any, X: Any, several: bool) -> Any:
    """One row's response may come as a number, and its several responses as a vector."""
    if np.ndim(y) > (1 if several else 0):
        return y
    if not hasattr(y, "iloc"):
        return np.reshape(y, (1, -1))
    return y.to_frame().T.set_axis(getattr(X, "index", [0])) if several else y


def new_rows(
    X: Any, weights: Any, columns: Columns, codes: DeclaredCodes
) -> tuple[Source, Array | None, Sequence[Any]]:
    """New rows coded and filled in as the fit's were, their weights and their labels."""
    X, weights = in_memory(X, weights)
    X = like_the_fit(X, columns, "X_new")
    weights = named_values(X, weights, "weights")
    rows = row_labels(X.shape[0], {"X_new": X, "weights": weights})
    given = X if is_frame(X) or isinstance(X, Annotated) else source_of(X)
    given = without_coded_levels(given, codes)
    X, _, _ = coded(given, columns, codes)
    describe = column_describer("X_new", columns)
    finite_mean(X, None, rows, describe, remedy=remedy_in_new_rows(columns))
    screen_new_rows(X, columns, rows, codes)
    if columns.has_terms:
        from .frames import new_levels_in

        screen_terms(frame_of(given), columns, codes, is_new=True)
        if new_levels := new_levels_in(frame_of(given), columns):
            X = WithNewLevels(X, new_levels)
    if weights is not None:
        weights = checked_weights(_for_each_row(weights, X), rows)
        if not weights.all():
            raise ValueError("A new row's weight is its noise precision, and must be above 0.")
    return X, weights, rows


def observed_values(y: Any, X_new: Any, count: int, of_fit: Observations) -> Array:
    """The responses of new rows. Missing ones are NaN."""
    if library(X_new) == "dask" and shuffles_in(X_new):  # Its predictions came from another run.
        raise ValueError(
            "These Dask rows come from a merge or another shuffle, so their order can change. "
            "Compute the whole frame first, and take X and y from the result."
        )
    X_new, y = in_memory(X_new, y)
    if isinstance(y, str):
        y = named_values(as_annotated(X_new), y, "y")
    row_labels(count, {"X": X_new, "y": y})  # This refuses indexes that differ.
    if of_fit.classes:
        return vector(coded_as(y, of_fit.classes), "y", count)
    values = vector(y, "y", count)
    return np.where(is_missing(values, of_fit.codes), np.nan, values)


def _for_each_row(weights: Any, X: Any) -> Any:
    """The weights, with a single number repeated for each of X's rows."""
    if weights is not None and np.ndim(weights) == 0:
        return np.full(X.shape[0], weights)
    return weights
