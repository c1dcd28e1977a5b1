"""X, y and the weights, paired row by row, less the rows that a fit leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base import NoRowsError, counted, in_terms
from .._linalg import Array, Index, Mask
from .._linalg.sources import ALL, Source, source_of
from .annotated import Annotated
from .arguments import is_frame, name_of, responses, row_labels, vector
from .conversion import NUMBER_KINDS
from .declared_codes import NO_CODES, DeclaredCodes
from .missing_values import incomplete_rows, is_missing
from .row_groups import RowGroups
from .screening import at_each_end, labels_at, ledgers_with_gaps
from .usable_values import checked_weights


@dataclass(frozen=True)
class Rows:
    """Rows whose y and weights are numbers, and whose X is not yet coded."""

    X: Any  # a frame, a `Source` or an `Annotated`
    y: Array  # a vector or, for several responses, a column for each
    weights: Array | None
    labels: Sequence[Any]
    response: str | None  # its name, if there is one
    responses: Sequence[str]  # their names, if there are several
    ignored: int = 0  # rows left out for their weight of 0
    incomplete: int = 0  # rows left out for a missing value
    groups: RowGroups | None = None

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any, several: bool, start: int = 0) -> "Rows":
        """Pair a `table` or a `Source` with y and the weights. Numbering begins at `start`."""
        count = X.shape[0]
        if not (is_frame(X) or isinstance(X, Source | Annotated)):
            X = source_of(X)
        labels = row_labels(count, {"X": X, "y": y, "weights": weights}, start)
        response = None if several else name_of(y)
        y, names = responses(y, count) if several else (vector(y, "y", count), [])
        weights = None if weights is None else vector(weights, "weights", count)
        return cls(X, y, weights, labels, response, names)

    def grouped(self, by: Any) -> "Rows":
        """The same rows with a label for each, by which to leave them out, unless `by` is None."""
        return self if by is None else replace(self, groups=RowGroups.of(by, self.labels))

    def of_responses(self, some: Index) -> "Rows":
        """The same rows with only these of several responses, in this order."""
        names = [self.responses[j] for j in some.tolist()]
        return replace(self, y=self.y[:, some], responses=names)

    def usable(self, missing: str | None = None, codes: DeclaredCodes = NO_CODES) -> "Rows":
        """The rows that have a positive weight and, if `missing` is given, a y."""
        count = len(self.y)
        if count and self.weights is None and not missing:
            return self
        ignored = np.zeros(count, dtype=bool) if self.weights is None else self.weights == 0
        lacking = np.zeros(count, dtype=bool)
        if missing and count:
            lacking |= is_missing(self.y, codes).reshape(count, -1).any(axis=1)
        if missing == "drop" and self.weights is not None:
            lacking |= np.isnan(self.weights)
        if missing == "drop" and self.groups is not None:
            lacking |= self.groups.unlabelled
        rows = self._without(ignored, lacking & ~ignored)
        if rows.weights is not None:
            checked_weights(rows.weights, rows.labels)
        return rows

    def complete(self, codes: DeclaredCodes) -> "Rows":
        """The rows that have every value of X."""
        lacking = incomplete_rows(self.X, codes)
        if lacking.all():
            fill = in_terms('missing="mean"', "--missing mean")
            raise NoRowsError(
                f"Each of the {counted(len(lacking), 'row')} has a missing value, so dropping "
                f"those leaves none. {fill} fills in the shrunk columns instead."
            )
        return self._without(np.zeros_like(lacking), lacking)

    def refuse_totals(self, codes: DeclaredCodes) -> None:
        """Look for a row of totals among all the rows, since dropping or filling can hide one."""
        X = self.X
        if isinstance(X, Annotated):
            return
        if is_frame(X):
            from .frames import floats

            numeric = np.flatnonzero([dtype.kind in NUMBER_KINDS for dtype in X.dtypes])
            cells = floats(X.iloc[:, at_each_end(numeric)])
        else:
            cells = X.floats(ALL, at_each_end(np.arange(X.shape[1])))
        values = np.column_stack([self.y.reshape(len(self.y), -1)[:, 0], cells])
        values[is_missing(values, codes)] = np.nan
        is_fitted = ~np.isnan(values[:, 0])
        if self.weights is not None:
            is_fitted &= self.weights > 0
        for ledger in ledgers_with_gaps(values, self.labels, is_fitted):
            ledger.refuse_totals()

    def _without(self, ignored: Mask, incomplete: Mask) -> "Rows":
        used = np.flatnonzero(~(ignored | incomplete))
        if not len(used):
            if incomplete.any():
                subject = f"y ({self.response!r})" if self.response else "y"
                raise NoRowsError(f"{subject} is missing in every row, so there is nothing to fit.")
            raise NoRowsError()
        if len(used) == len(self.y):
            return self
        X = self.X
        if isinstance(X, Annotated):
            X = X._only(used)
        else:
            X = X.iloc[used] if is_frame(X) else X.only(used)
        return replace(
            self,
            X=X,
            y=self.y[used],
            weights=None if self.weights is None else self.weights[used],
            labels=labels_at(self.labels, used),
            groups=self.groups and self.groups.take(used),
            ignored=self.ignored + int(ignored.sum()),
            incomplete=self.incomplete + int(incomplete.sum()),
        )
