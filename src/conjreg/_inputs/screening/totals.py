"""Rows that are the sum or the mean of other rows, as a spreadsheet adds them below its data.

No label is consulted. A row is refused if it matches in y and in most of X's columns, up to their
rounding, and a real row would hardly ever match so well. This module keeps the `Ledger`: a few
columns of the rows that could be totals. `claims` searches it, and `verdict` judges what is found.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._base import in_terms
from ..._linalg import Array, Index, Mask, blocks
from ..._linalg.sources import Source, block_length, epsilon
from .claims import FEWEST_COVERED, Excerpt, best_claims
from .places import label_of, labels_at
from .verdict import kind_of_total

_LARGEST_VALUE = 1e70  # A fit refuses larger values, whose squares could overflow.
_COLUMNS_AT_EACH_END = 8  # A ledger has so many of X's first columns, and of its last.
_END_ROWS = 256  # It holds so many rows at the top and at the bottom, where subtotals are found.
_END_ROWS_OF_PARTS = 12  # That of several parts holds fewer, since it may travel between machines.
_INNER_ROWS = 6  # It also holds so many other rows that could be the sum, and so many for the mean.
_MOST_CENTRAL_ROWS = 4096  # So many rows are read because their y is near its mean.
_STANDARD_ERRORS = 4  # The mean of all parts is within so many of the mean of one.
# Single precision is allowed for in y, whose own type is no longer known.
_RESOLUTION_OF_Y = epsilon(np.dtype(np.float32))


@dataclass(frozen=True)
class Ledger:
    """What is needed to find a table's totals. Those of its parts add up, in their order."""

    excerpt: Excerpt
    labels: Sequence[Any]  # of the excerpt's rows
    is_fitted: Mask  # A row that is left out of the fit counts in totals, but is never refused.
    resolution: Array  # the machine epsilon of each column's type

    @classmethod
    def of(
        cls,
        X: Source,
        numeric: Index,
        y: Array,
        labels: Sequence[Any],
        mean: Array | None,
        is_fitted: Mask | None = None,
    ) -> "Ledger":
        """The ledger of one part.

        `numeric` lists X's columns that are not indicators. `mean` holds the unweighted means of
        all of X's columns, if they are at hand.
        """
        numeric = at_each_end(numeric)
        n = len(y)
        read = _worth_reading(y)
        rows = np.empty((len(read), 1 + len(numeric)))
        rows[:, 0], rows[:, 1:] = y[read], X.cells(read, numeric)
        if len(read) == n:
            sums = rows.sum(axis=0)
        else:
            X_sums = _column_sums(X, numeric) if mean is None else n * mean[numeric]
            sums = np.append(y.sum(), X_sums)
        held = _worth_holding(rows, sums / n, _END_ROWS)
        places = read[held]
        return cls(
            excerpt=Excerpt(rows.take(held, axis=0), ends=_END_ROWS, table_length=n, sums=sums),
            labels=labels_at(labels, places),
            is_fitted=np.ones(len(places), dtype=bool) if is_fitted is None else is_fitted[places],
            resolution=np.concatenate([[_RESOLUTION_OF_Y], X.resolution()[numeric]]),
        )

    def __add__(self, later: "Ledger") -> "Ledger":
        n = self.excerpt.table_length + later.excerpt.table_length
        sums = self.excerpt.sums + later.excerpt.sums
        rows = np.vstack([self.excerpt.rows, later.excerpt.rows])
        ends = _END_ROWS if n <= _END_ROWS else _END_ROWS_OF_PARTS
        held = _worth_holding(rows, sums / n, ends)
        return Ledger(
            excerpt=Excerpt(rows=rows[held], ends=ends, table_length=n, sums=sums),
            labels=labels_at([*self.labels, *later.labels], held),
            is_fitted=np.append(self.is_fitted, later.is_fitted)[held],
            resolution=self.resolution,
        )

    @np.errstate(all="ignore")  # A constant column has no spread to divide by, and shows nothing.
    def refuse_totals(self) -> None:
        has_only_y = len(self.excerpt.sums) == 1
        if self.excerpt.table_length <= FEWEST_COVERED or has_only_y:
            return
        for claim in best_claims(self.excerpt, self.is_fitted):
            if kind := kind_of_total(claim, self.excerpt, self.resolution):
                remedy = in_terms("the posterior's update method", "conjreg update")
                raise ValueError(
                    f"Row {label_of(self.labels, claim.row)!r} is the {kind} of other rows, "
                    "in y and in X, so it is a summary and not a sample. Remove it, and any "
                    "others like it. If it is a real sample, fit the other rows and add it with "
                    f"{remedy}."
                )


def at_each_end(columns: Index) -> Index:
    """Those of the columns that a ledger reads."""
    if len(columns) <= 2 * _COLUMNS_AT_EACH_END:
        return columns
    return np.append(columns[:_COLUMNS_AT_EACH_END], columns[-_COLUMNS_AT_EACH_END:])


def ledgers_with_gaps(values: Array, labels: Sequence[Any], is_fitted: Mask) -> list[Ledger]:
    """Two ledgers of rows that have gaps, whose first column is y.

    A spreadsheet's SUM skips a gap as if it held 0, and its AVERAGE as if it held its column's
    mean. There is a ledger for each of those fillings.
    """
    known = np.abs(values) < _LARGEST_VALUE
    with_zeros = np.where(known, values, 0)
    means = with_zeros.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    with_means = np.where(known, values, means)
    numeric = np.arange(values.shape[1] - 1)
    return [
        Ledger.of(Source(filled[:, 1:]), numeric, filled[:, 0], labels, None, is_fitted)
        for filled in (with_zeros, with_means)
    ]


def _worth_reading(y: Array) -> Index:
    """The rows at each end, those where y is extreme, and those where it is near its mean."""
    n = len(y)
    if n <= 2 * (_END_ROWS + _INNER_ROWS):
        return np.arange(n)
    mean = y.mean()
    reach = _STANDARD_ERRORS * y[:: n // _END_ROWS].std() / math.sqrt(n)
    central = np.flatnonzero((y >= mean - reach) & (y <= mean + reach))[:_MOST_CENTRAL_ROWS]
    ends = np.arange(-_END_ROWS, _END_ROWS) % n
    rows = np.sort(np.concatenate([ends, [y.argmin(), y.argmax()], central]))
    is_first_mention = np.diff(rows, prepend=-1) > 0
    return rows[is_first_mention]


def _worth_holding(rows: Array, mean: Array, ends: int) -> Index:
    """The rows at each end, and the inner ones that are furthest from the mean, and nearest."""
    every = np.arange(len(rows))
    if len(rows) <= 2 * (ends + _INNER_ROWS):
        return every
    spread = rows[:ends].std(axis=0)
    distances = np.abs(rows[ends:-ends] - mean) / np.where(spread > 0, spread, 1)
    nearest_first = ends + np.argsort(distances.sum(axis=1))
    inner = np.sort(np.append(nearest_first[:_INNER_ROWS], nearest_first[-_INNER_ROWS:]))
    return np.concatenate([every[:ends], inner, every[-ends:]])


def _column_sums(X: Source, columns: Index) -> Array:
    if not len(columns):
        return np.zeros(0)
    if X.is_sparse:
        return np.asarray(X.values.T @ np.ones(len(X)))[columns]
    sums = np.zeros(X.shape[1])
    # Neighbouring columns are read together, since a slice of X needs no copy.
    after_gaps = np.flatnonzero(np.diff(columns) > 1) + 1
    for neighbours in np.split(columns, after_gaps):
        span = slice(neighbours[0], neighbours[-1] + 1)
        for rows in blocks(len(X), block_length(len(neighbours))):
            sums[span] += np.einsum("ij->j", X.take(rows, span), dtype=np.float64)
    return sums[columns]
