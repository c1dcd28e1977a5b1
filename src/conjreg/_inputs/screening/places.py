"""How a message names the column and the row in which a value was found."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from ..._linalg import Index
from ..columns import Columns

Describer = Callable[[int], str]  # from a column's position to its name in a message


def column_describer(argument: str, columns: Columns) -> Describer:
    """Name each column of the coded X by the caller's column that it came from."""

    def describe(j: int) -> str:
        position = int(np.searchsorted(columns.coded_starts, j, side="right")) - 1
        label = f"x{position}" if columns.labels is None else columns.labels[position]
        return f"Column {label!r} of {argument}"

    return describe


def response_describer(names: Sequence[str | None]) -> Describer:
    return lambda j: f"y ({names[j]!r})" if names[j] else "y"


def label_of(rows: Sequence[Any], i: int) -> Any:
    """The label of row i as a Python object, which prints more plainly than a NumPy scalar."""
    return next(iter(rows[i : i + 1]))


def labels_at(labels: Sequence[Any], rows: Index) -> Sequence[Any]:
    """The labels of these rows, which are in order. A pandas index stays one, with its name."""
    if len(rows) == len(labels):
        return labels
    if hasattr(labels, "take"):
        return cast(Sequence[Any], labels.take(rows))
    return [labels[i] for i in rows.tolist()]


def place(column: str, rows: Sequence[Any], i: int) -> tuple[str, Any]:
    """A value's place, as a tally records it: its column's description and its row's label."""
    return column, label_of(rows, i)
