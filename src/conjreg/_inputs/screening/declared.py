"""Refusing the values that the user has declared, with `na`, to be codes for missing ones."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..._linalg import Mask, blocks
from ..._linalg.sources import Source, dense, is_sparse
from ..columns import Columns
from ..declared_codes import DeclaredCodes
from .places import Describer, label_of

_BLOCK_VALUES = 2**19  # So many values are searched at a time.


def refuse_declared(
    codes: DeclaredCodes, X: Source, wanted: Mask, rows: Sequence[Any], describe: Describer
) -> None:
    """Refuse any of these codes in the wanted columns."""
    for start, found in X.survey(partial(_first_equal, codes.in_either_precision), wanted):
        if found:
            i, j = found[0], start + found[1]
            code = X.floats(slice(i, i + 1), slice(j, j + 1))[0, 0]
            raise ValueError(
                f"{describe(j)} has a missing value, {code:g}, in row {label_of(rows, i)!r}. Fill "
                "in the missing values, or drop the rows with any."
            )


def refuse_declared_levels(codes: Sequence[float], columns: Columns) -> None:
    """Refuse any of these codes as a level of a factor."""
    for j, factor in columns.factors.items():
        for level in factor.levels:
            if level in codes:
                raise ValueError(
                    f"Column {columns.inputs[j]!r} of X has a missing value, {level}. Fill in the "
                    "missing values, or drop the rows with any."
                )


def _first_equal(codes: Sequence[float], X: Source, wanted: Mask) -> tuple[int, int] | None:
    """The row and column of the first value that is one of the codes."""
    rows_at_once = max(_BLOCK_VALUES // max(X.shape[1], 1), 1)
    for rows in blocks(len(X), rows_at_once):
        block = X.take(rows)
        if is_sparse(block) and 0 not in codes and not np.isin(block.data, codes).any():
            continue
        places = np.argwhere(np.isin(dense(block), codes) & wanted)
        if len(places):
            return rows.start + int(places[0, 0]), int(places[0, 1])
    return None
