"""What callers pass to `fit` and `predict`, checked and turned into float64 arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._columns import Columns
from ._linalg import SMALLEST_SQUARE, Array, column_squares, product
from ._priors import Prior
from ._training import Data, observations_of
from ._wording import NoRowsError, counted, listing, repeats


def training_data(
    X: Any, y: Any, weights: Any, prior: Prior, intercept: bool, several: bool = False
) -> Data:
    """With `several`, y is a table of responses."""
    if not isinstance(prior, Prior):
        raise ValueError(
            "prior must be Shrinkage(...), Factors(...), NormalGamma(...) or Reference(); got "
            f"{prior!r}."
        )
    if intercept not in (True, False):
        raise ValueError(f"intercept must be True or False; got {intercept!r}.")

    def columns_of(X: Any) -> Columns:
        if isinstance(X, np.ndarray):
            return Columns(X.shape[1], bool(intercept))
        from . import _frames

        return _frames.learn_columns(X, prior, bool(intercept))

    X = _table(X, "X")
    return _checked(X[:, None] if X.ndim == 1 else X, y, weights, columns_of, several)


def more_data(X: Any, y: Any, weights: Any, columns: Columns, several: bool) -> Data:
    """Further rows for a fit. Their `columns` are the fit's, with any new levels added."""

    def columns_of(X: Any) -> Columns:
        if not columns.factors:
            return columns
        from . import _frames

        return _frames.with_new_levels(X, columns)

    X = _like_the_fit(X, columns, "X_more")
    if len(X) == 1 and np.ndim(y) <= several:  # one row, given as a vector and a number
        y = (
            y.to_frame().T.set_axis(getattr(X, "index", [0]))
            if several and hasattr(y, "iloc")
            else y
        )
        y = y if hasattr(y, "iloc") else np.reshape(y, (1, -1))
    weights = np.full(len(X), weights) if weights is not None and np.ndim(weights) == 0 else weights
    return _checked(X, y, weights, columns_of, several)


def _checked(
    X: Any, y: Any, weights: Any, columns_of: Callable[[Any], Columns], several: bool
) -> Data:
    rows = _row_labels(len(X), {"X": X, "y": y, "weights": weights})
    response = None if several else _name_of(y)
    y, responses = _responses(y, len(X)) if several else (_vector(y, "y", len(X)), [])
    given_rows = len(y)
    if weights is not None:
        weights = _weights(weights, rows)
        if not weights.all():
            used = np.flatnonzero(weights)
            X = X[used] if isinstance(X, np.ndarray) else X.iloc[used]
            y, weights = y[used], weights[used]
            rows = rows.take(used) if hasattr(rows, "take") else used.tolist()
    if not len(y):
        raise NoRowsError("There are no rows to fit: the data are empty, or every weight is zero.")

    columns = columns_of(X)
    if not isinstance(X, np.ndarray):
        from . import _frames

        X = _frames.encode(X, columns)
    if not columns.width:
        raise ValueError("There is nothing to fit: X has no columns, and there is no intercept.")
    _check_responses(y.reshape(len(y), -1), responses or [response], rows)
    mean = _finite_mean(X, weights, rows, _column_describer("X", columns))
    _refuse_responses_in_X(X, y.reshape(len(y), -1), responses or [response], columns)
    observations = observations_of(response, y, weights, given_rows - len(y))
    return Data(X, y, weights, mean, columns, rows, observations, responses)


def new_rows(X: Any, weights: Any, columns: Columns) -> tuple[Array, Array | None, Sequence[Any]]:
    """New rows coded as the fit's were, their weights and their labels."""
    X = _like_the_fit(X, columns, "X_new")
    rows = _row_labels(len(X), {"X_new": X, "weights": weights})
    if not isinstance(X, np.ndarray):
        from . import _frames

        X = _frames.encode(X, columns)
    _finite_mean(X, None, rows, _column_describer("X_new", columns))
    if weights is not None:
        weights = _weights(np.full(len(X), weights) if np.ndim(weights) == 0 else weights, rows)
        if not weights.all():
            raise ValueError("A new row's weight is its noise precision, and must be above 0.")
    return X, weights, rows


def observed_values(y: Any, X_new: Any, count: int) -> Array:
    """The responses of new rows. Missing ones are NaN."""
    _row_labels(count, {"X": X_new, "y": y})
    return _vector(y, "y", count)


def numbers(values: Any, argument: str) -> Array:
    """Anything array-like as float64, with NaN for masked values."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biufO":
            return array.astype(np.float64, copy=False)
        problem = f"its type is {array.dtype}"
    except (TypeError, ValueError) as error:
        problem = f"this {type(values).__name__} does not convert to one ({error})"
    raise ValueError(f"{argument} must be a dense array of real numbers, but {problem}.")


def _library(value: object) -> str:
    """The package behind a value's type or one of its bases, found without importing any."""
    packages = {base.__module__.partition(".")[0] for base in type(value).__mro__}
    return next(iter(packages & {"pandas", "polars"}), "")


def _table(X: Any, argument: str) -> Any:
    """A pandas frame, or a float64 array of one or two dimensions."""
    if _library(X):
        from . import _frames

        if type(X).__name__ == "LazyFrame":
            raise ValueError(f"{argument} is a lazy frame; call its collect() method first.")
        if hasattr(X, "columns"):
            return _frames.as_pandas(X)
        if hasattr(X, "to_frame") and _name_of(X):
            return _frames.as_pandas(X.to_frame())
    array = numbers(X, argument)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"{argument} must be a table of rows and columns; got shape {array.shape}."
        )
    return array


def _like_the_fit(X: Any, columns: Columns, argument: str) -> Any:
    """Rows, or one row, as a table that can have the fit's columns."""
    if _library(X) == "pandas" and getattr(X, "ndim", 2) == 1:
        X = _row_or_column(X, columns)
    X = _table(X, argument)
    if X.ndim == 1:
        X = X[:, None] if columns.count == 1 else X[None, :]
    is_array = isinstance(X, np.ndarray)
    if is_array and columns.factors:
        raise ValueError(
            f"The fit has factors, so {argument} must be a data frame with named columns."
        )
    if (is_array or columns.labels is None) and X.shape[1] != columns.count:
        raise ValueError(
            f"{argument} has {counted(X.shape[1], 'column')}, but the fit had {columns.count:,}. "
            "Give the same columns, without one for the intercept."
        )
    return X


def _row_or_column(series: Any, columns: Columns) -> Any:
    """A pandas series is one row, matched by name, unless the fit has a single column."""
    if columns.count == 1 and columns.inputs[0] not in series.index:
        return series
    is_named = columns.labels is not None and hasattr(series, "iloc")
    return series.to_frame().T if is_named else series.to_numpy()


def _name_of(values: Any) -> str | None:
    if not _library(values):
        return None
    name = next(iter(values.columns), None) if hasattr(values, "columns") else values.name
    return name if isinstance(name, str) and name else None


def _row_labels(count: int, arguments: dict[str, Any]) -> Sequence[Any]:
    """The pandas index that the arguments share, or else positions."""
    indexes = [
        (name, value.index)
        for name, value in arguments.items()
        if _library(value) == "pandas" and hasattr(value, "iloc") and len(value) == count
    ]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            first = indexes[0][0]
            raise ValueError(
                f"{first} and {name} have different pandas indexes, so their rows may not match. "
                f"Align them with {name}.loc[{first}.index], or pass {name}.to_numpy() to match "
                "by position."
            )
    labels: Sequence[Any] = indexes[0][1] if indexes else range(count)
    return labels


def _vector(values: Any, argument: str, count: int) -> Array:
    if hasattr(values, "iloc") and values.shape[1:] == (1,):
        values = values.iloc[:, 0]
    if _library(values) == "pandas" and hasattr(values, "iloc") and values.ndim == 1:
        from . import _frames

        name = _name_of(values)
        values = _frames.as_numbers(values, f"{argument} ({name!r})" if name else argument)
    vector = numbers(values, argument)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        remedy = " For several responses, use fit_many." * (argument == "y" and vector.ndim == 2)
        raise ValueError(
            f"{argument} must be one column of numbers; got shape {vector.shape}.{remedy}"
        )
    if len(vector) != count:
        raise ValueError(
            f"X has {counted(count, 'row')} but {argument} has {counted(len(vector), 'value')}. "
            "Give one for each row, with samples in X's rows and predictors in its columns."
        )
    return vector


def _responses(Y: Any, count: int) -> tuple[Array, list[str]]:
    Y = _table(Y, "Y")
    if isinstance(Y, np.ndarray):
        Y = Y[:, None] if Y.ndim == 1 else Y
        names = [f"y{j}" for j in range(Y.shape[1])]
    else:
        from . import _frames

        names = list(map(str, Y.columns.tolist()))
        Y = _frames.encode(Y, Columns(len(names), False))
    if repeated := repeats(names):
        raise ValueError(f"Y has {listing(repeated)} more than once. Rename or drop the repeats.")
    if len(Y) != count or not names:
        raise ValueError(
            f"X has {counted(count, 'row')} but Y has the shape {Y.shape}. Give Y a row for each "
            "sample, and a column for each response."
        )
    return Y, names


def _check_responses(Y: Array, names: Sequence[str | None], rows: Sequence[Any]) -> None:
    def describe(j: int) -> str:
        return f"y ({names[j]!r})" if names[j] else "y"

    _finite_mean(Y, None, rows, describe)
    for j in np.flatnonzero(column_squares(Y) < SMALLEST_SQUARE).tolist():
        if Y[:, j].any():
            raise ValueError(
                f"{describe(j)} has only values too small to square safely. Rescale it."
            )


def _weights(values: Any, rows: Sequence[Any]) -> Array:
    weights = _vector(values, "weights", len(rows))
    _finite_mean(weights[:, None], None, rows, lambda _: "weights")
    if (weights < 0).any():
        i = int(np.argmax(weights < 0))
        raise ValueError(
            f"weights has the negative value {weights[i]:g} in row {list(rows)[i]!r}. Weights are "
            "precisions: give a positive number, or 0 to leave the row out."
        )
    return weights


def _column_describer(argument: str, columns: Columns) -> Callable[[int], str]:
    def describe(j: int) -> str:
        label = columns.inputs[int((columns.starts <= j + columns.intercept).sum()) - 1]
        return f"Column {label!r} of {argument}"

    return describe


def _finite_mean(
    values: Array, weights: Array | None, rows: Sequence[Any], describe: Callable[[int], str]
) -> Array:
    """The columns' means. The same pass finds NaN, infinity and values too large to square."""
    weights = np.ones(len(values)) if weights is None else weights
    with np.errstate(invalid="ignore"):
        mean = product(values.T, weights / weights.sum())
    if (np.abs(mean) < SMALLEST_SQUARE**-0.5).all():
        return mean
    unusable = ~np.isfinite(values)
    first = np.argmax(unusable if unusable.any() else np.abs(values))
    i, j = divmod(int(first), values.shape[1])
    place = f"in row {list(rows)[i]!r}"
    if math.isfinite(values[i, j]):
        raise ValueError(
            f"{describe(j)} has the value {values[i, j]:g} {place}, too large to square safely. "
            "Correct it, or rescale the column."
        )
    kind = "a missing" if math.isnan(values[i, j]) else "an infinite"
    affected = counted(int(unusable.any(axis=1).sum()), "row")
    raise ValueError(
        f"{describe(j)} has {kind} value {place}. Fill in the missing and infinite values, or "
        f"drop the {affected} with any{' (--drop-missing)' * math.isnan(values[i, j])}."
    )


def _refuse_responses_in_X(
    X: Array, Y: Array, names: Sequence[str | None], columns: Columns
) -> None:
    labels = columns.labels or ()
    for response in sorted(filter(None, set(names).intersection(labels))):
        j = columns.starts[labels.index(response)] - columns.intercept
        if np.array_equal(X[:, j], Y[:, names.index(response)]):
            raise ValueError(
                f"The response {response!r} is also a column of X, and would predict itself. "
                "Drop it from X."
            )
