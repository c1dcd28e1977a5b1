"""The rows that `fit`, `update` and `predict` are given: checked, and coded as numbers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base import NoRowsError, TooLargeError, counted, in_terms, require_fit
from .._linalg import SMALLEST_SQUARE, Array, column_squares, product
from .._linalg.sources import ALL, Source, source_of
from . import arguments as _arguments
from .arguments import in_memory, is_frame, like_the_fit, row_labels, table, vector
from .columns import Columns
from .data import Data, observations_of
from .declared_codes import Codes, DeclaredCodes, declared
from .labelled import library
from .priors import Prior
from .screening import column_describer, label_of, response_describer, screen_new_rows, screened


def training_data(
    X: Any,
    y: Any,
    weights: Any,
    prior: Prior,
    intercept: bool,
    several: bool = False,
    na: Codes = None,
) -> Data:
    """With `several`, y is a table of responses."""
    require_prior(prior, intercept)
    na = declared(na)

    def columns_of(X: Any) -> Columns:
        if not is_frame(X):
            return Columns(X.shape[1], bool(intercept))
        from .frames import learn_columns

        return learn_columns(X, prior, bool(intercept))

    X, y, weights = in_memory(X, y, weights)
    X = table(X, "X")
    data = checked_data(X[:, None] if X.ndim == 1 else X, y, weights, columns_of, several)
    screened(data, prior, na).refuse(na)
    return data.declaring(na)


def require_prior(prior: Prior, intercept: bool) -> None:
    if not isinstance(prior, Prior):
        raise ValueError(
            "prior must be Shrinkage(...), Factors(...), NormalGamma(...) or Reference(); got "
            f"{prior!r}."
        )
    if intercept not in (True, False):
        raise ValueError(f"intercept must be True or False; got {intercept!r}.")


def more_data(
    X: Any,
    y: Any,
    weights: Any,
    columns: Columns,
    several: bool,
    na: Codes,
    prior: Prior | None = None,
) -> Data:
    """Further rows for a fit. Their `columns` are the fit's, with any new levels added."""

    def columns_of(X: Any) -> Columns:
        if not columns.factors:
            return columns
        from .frames import with_new_levels

        return with_new_levels(X, columns)

    X, y, weights = in_memory(X, y, weights)
    X = like_the_fit(X, columns, "X_more")
    if X.shape[0] == 1 and np.ndim(y) <= several:  # one row, given as a vector and a number
        y = (
            y.to_frame().T.set_axis(getattr(X, "index", [0]))
            if several and hasattr(y, "iloc")
            else y
        )
        y = y if hasattr(y, "iloc") else np.reshape(y, (1, -1))
    na = declared(na)
    data = checked_data(X, y, _for_each_row(weights, X), columns_of, several)
    screened(data, prior, na).refuse(na)
    return data.declaring(na)


def checked_data(
    X: Any,
    y: Any,
    weights: Any,
    columns_of: Callable[[Any], Columns],
    several: bool,
    start: int | None = None,
) -> Data:
    """X is a `table` or a `Source`. If it is a part of the rows, they are numbered from `start`."""
    count, is_part = X.shape[0], start is not None
    X = X if is_frame(X) or isinstance(X, Source) else source_of(X)
    rows = row_labels(count, {"X": X, "y": y, "weights": weights}, start or 0)
    response = None if several else _arguments.name_of(y)
    y, responses = _arguments.responses(y, count) if several else (vector(y, "y", count), [])
    if weights is not None:
        weights = _weights(weights, rows)
        if not weights.all():
            used = np.flatnonzero(weights)
            X = X.iloc[used] if is_frame(X) else X.only(used)
            y, weights = y[used], weights[used]
            rows = rows.take(used) if hasattr(rows, "take") else (used + (start or 0)).tolist()
    if not len(y):
        raise NoRowsError()
    require_fit(len(y), X.shape[1] + 1)  # before any pass over X

    columns = columns_of(X)
    if columns.factors:
        _require_room_for_levels(len(y), columns)
    X, Y = _coded(X, columns), y.reshape(len(y), -1)
    names: Sequence[str | None] = [*responses] or [response]
    if not columns.width:
        raise ValueError("There is nothing to fit: X has no columns, and there is no intercept.")
    _check_responses(Y, names, rows, is_part)
    mean = _finite_mean(X, weights, rows, column_describer("X", columns), is_part)
    _refuse_responses_in_X(X, Y, names, columns)
    observations = observations_of(response, y, weights, count - len(y))
    return Data(X, y, weights, mean, columns, rows, observations, responses)


def new_rows(
    X: Any, weights: Any, columns: Columns, codes: DeclaredCodes
) -> tuple[Source, Array | None, Sequence[Any]]:
    """New rows coded as the fit's were, their weights and their labels."""
    X, weights = in_memory(X, weights)
    X = like_the_fit(X, columns, "X_new")
    rows = row_labels(X.shape[0], {"X_new": X, "weights": weights})
    X = _coded(X if is_frame(X) else source_of(X), columns)
    _finite_mean(X, None, rows, column_describer("X_new", columns))
    screen_new_rows(X, columns, rows, codes)
    if weights is not None:
        weights = _weights(_for_each_row(weights, X), rows)
        if not weights.all():
            raise ValueError("A new row's weight is its noise precision, and must be above 0.")
    return X, weights, rows


def observed_values(y: Any, X_new: Any, count: int, codes: DeclaredCodes) -> Array:
    """The responses of new rows. Missing ones are NaN."""
    if library(X_new) == "dask":
        from .shuffles import shuffles_in

        if shuffles_in(X_new):  # its predictions came from another run
            raise ValueError(
                "These Dask rows come from a merge or another shuffle, so their order can change. "
                "Compute the whole frame first, and take X and y from the result."
            )
    X_new, y = in_memory(X_new, y)
    row_labels(count, {"X": X_new, "y": y})
    values = vector(y, "y", count)
    return np.where(np.isin(values, codes.numbers), np.nan, values)


def _require_room_for_levels(rows: int, columns: Columns) -> None:
    try:
        require_fit(rows, columns.width)
    except TooLargeError as error:
        j = max(columns.factors, key=lambda j: len(columns.factors[j].levels))
        raise TooLargeError(
            f"{error} The factor {columns.inputs[j]!r} has {len(columns.factors[j].levels):,} "
            "levels, each with a column. Merge some or, if they are row labels, drop it."
        ) from None


def _coded(X: Any, columns: Columns) -> Source:
    if isinstance(X, Source):
        return X
    from .frames import encode

    return encode(X, columns)


def _for_each_row(weights: Any, X: Any) -> Any:
    return (
        np.full(X.shape[0], weights) if weights is not None and np.ndim(weights) == 0 else weights
    )


def _check_responses(
    Y: Array, names: Sequence[str | None], rows: Sequence[Any], is_part: bool
) -> None:
    describe = response_describer(names)
    _finite_mean(Source(Y), None, rows, describe, is_part)
    for j in np.flatnonzero(column_squares(Y) < SMALLEST_SQUARE).tolist():
        if Y[:, j].any():
            raise ValueError(
                f"{describe(j)} has only values too small to square safely. Rescale it."
            )


def _weights(values: Any, rows: Sequence[Any]) -> Array:
    weights = vector(values, "weights", len(rows))
    _finite_mean(Source(weights[:, None]), None, rows, lambda _: "weights", is_part=True)
    if (weights < 0).any():
        i = int(np.argmax(weights < 0))
        raise ValueError(
            f"weights has the negative value {weights[i]:g} in row {label_of(rows, i)!r}. Weights "
            "are precisions: give a positive number, or 0 to leave the row out."
        )
    return weights


def _finite_mean(
    X: Source,
    weights: Array | None,
    rows: Sequence[Any],
    describe: Callable[[int], str],
    is_part: bool = False,
) -> Array | None:
    """Refuse NaN, infinity and values too large to square. A plain array's means come free."""
    mean, weights = None, np.ones(len(X)) if weights is None else weights
    with np.errstate(invalid="ignore", over="ignore"):
        if X.is_plain:
            mean = product(X.values.T, weights / weights.sum())
        if (X.largest() if mean is None else np.abs(mean).max(initial=0)) < SMALLEST_SQUARE**-0.5:
            return mean
        shares = np.linspace(1, 2, X.shape[1]) / (2 * X.shape[1])  # unequal, so that none cancel
        sizes = np.abs(X.times(shares[:, None], np.zeros(X.shape[1]))[:, 0])
    unusable = ~np.isfinite(sizes)
    i = int(np.argmax(unusable if unusable.any() else sizes))
    row = X.floats(slice(i, i + 1))[0]
    j = int(np.argmax(~np.isfinite(row) if unusable.any() else np.abs(row)))
    place = f"in row {label_of(rows, i)!r}"
    if math.isfinite(row[j]):
        raise ValueError(
            f"{describe(j)} has the value {row[j]:g} {place}, too large to square safely. "
            "Correct it, or rescale the column."
        )
    kind = "a missing" if math.isnan(row[j]) else "an infinite"
    flag = in_terms("", " (--drop-missing)") if math.isnan(row[j]) else ""
    affected = "rows" if is_part else counted(int(unusable.sum()), "row")
    raise ValueError(
        f"{describe(j)} has {kind} value {place}. Fill in the missing and infinite values, or "
        f"drop the {affected} with any{flag}."
    )


def _refuse_responses_in_X(
    X: Source, Y: Array, names: Sequence[str | None], columns: Columns
) -> None:
    labels = columns.labels or ()
    if not (shared := set(names).intersection(labels)):
        return
    in_X, in_Y = ({name: j for j, name in enumerate(each)} for each in (labels, names))
    for response in sorted(filter(None, shared)):
        j = columns.starts[in_X[response]] - columns.intercept
        if np.array_equal(X.floats(ALL, slice(j, j + 1))[:, 0], Y[:, in_Y[response]]):
            raise ValueError(
                f"The response {response!r} is also a column of X, and would predict itself. "
                "Drop it from X."
            )
