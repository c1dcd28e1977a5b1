"""Refusing values that no fit can use, such as missing ones, and saying where they are."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base import counted, in_terms
from .._linalg import SMALLEST_SQUARE, Array, column_squares, own_threads, product
from .._linalg.sources import ALL, Source
from .arguments import vector
from .columns import Columns
from .screening import label_of, response_describer

_TOO_LARGE_TO_SQUARE = SMALLEST_SQUARE**-0.5


def check_responses(
    Y: Array, names: Sequence[str | None], rows: Sequence[Any], is_part: bool, remedy: str
) -> None:
    """Refuse a response that is not finite, or is too large or too small to square."""
    squares = column_squares(Y)
    if squares.min() >= SMALLEST_SQUARE and squares.max() < _TOO_LARGE_TO_SQUARE:
        return
    describe = response_describer(names)
    finite_mean(Source(Y), None, rows, describe, is_part, remedy)
    for j in np.flatnonzero(squares < SMALLEST_SQUARE).tolist():
        if Y[:, j].any():
            raise ValueError(
                f"{describe(j)} has only values too small to square safely. Rescale it."
            )


def checked_weights(values: Any, rows: Sequence[Any]) -> Array:
    """The weights as a vector of finite numbers, none of them negative."""
    weights = vector(values, "weights", len(rows))
    finite_mean(Source(weights[:, None]), None, rows, lambda _: "weights", is_part=True)
    if (weights < 0).any():
        i = int(np.argmax(weights < 0))
        raise ValueError(
            f"weights has the negative value {weights[i]:g} in row {label_of(rows, i)!r}. Weights "
            "are precisions: give a positive number, or 0 to leave the row out."
        )
    return weights


def finite_mean(
    X: Source,
    weights: Array | None,
    rows: Sequence[Any],
    describe: Callable[[int], str],
    is_part: bool = False,
    remedy: str = "",
) -> Array | None:
    """Refuse NaN, infinity and values too large to square, and return a plain array's means.

    Any such value shows in its column's mean, which the fit needs anyway. Other sources are asked
    for their largest value instead, and None is returned. `remedy` is for a missing value.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        if X.is_plain:
            weights = np.ones(len(X)) if weights is None else weights
            with own_threads(*X.shape):
                mean = product(X.values.T, weights / weights.sum())
            largest = np.abs(mean).max(initial=0)
        else:
            mean = None
            largest = X.largest()
        if largest < _TOO_LARGE_TO_SQUARE:
            return mean
        raise _unusable_value(X, rows, describe, is_part, remedy)


def _unusable_value(
    X: Source, rows: Sequence[Any], describe: Callable[[int], str], is_part: bool, remedy: str
) -> ValueError:
    """The error for the first value that is not finite or, if all are, for a very large one."""
    # One product finds the row. The columns' shares are unequal, so that no two values cancel.
    shares = np.linspace(1, 2, X.shape[1]) / (2 * X.shape[1])
    row_sizes = np.abs(X.times(shares[:, None], np.zeros(X.shape[1]))[:, 0])
    not_finite = ~np.isfinite(row_sizes)
    i = int(np.argmax(not_finite if not_finite.any() else row_sizes))
    row = X.floats(slice(i, i + 1))[0]
    j = int(np.argmax(~np.isfinite(row) if not_finite.any() else np.abs(row)))

    place = f"in row {label_of(rows, i)!r}"
    if math.isfinite(row[j]):
        return ValueError(
            f"{describe(j)} has the value {row[j]:g} {place}, too large to square safely. "
            "Correct it, or rescale the column."
        )
    kind = "a missing" if math.isnan(row[j]) else "an infinite"
    flag = in_terms("", " (--drop-missing)") if math.isnan(row[j]) else ""
    more = f" {remedy}" if remedy and math.isnan(row[j]) else ""
    affected = "rows" if is_part else counted(int(not_finite.sum()), "row")
    return ValueError(
        f"{describe(j)} has {kind} value {place}. Fill in the missing and infinite values, or "
        f"drop the {affected} with any{flag}.{more}"
    )


def refuse_responses_in_X(
    X: Source, Y: Array, names: Sequence[str | None], columns: Columns
) -> None:
    """Refuse a column of X that has both the name and the values of a response."""
    labels = columns.labels or ()
    shared = set(names).intersection(labels)
    if not shared:
        return
    in_X = {name: j for j, name in enumerate(labels)}
    in_Y = {name: j for j, name in enumerate(names)}
    for response in sorted(filter(None, shared)):
        j = columns.coded_starts[in_X[response]]
        if np.array_equal(X.floats(ALL, slice(j, j + 1))[:, 0], Y[:, in_Y[response]]):
            raise ValueError(
                f"The response {response!r} is also a column of X, and would predict itself. "
                "Drop it from X."
            )
