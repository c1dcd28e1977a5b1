"""Tall data that come in parts: each is reduced to its statistics, which merge in any grouping.

A part is coded with an intercept and with the levels that it has seen, since the levels of a factor
are not known until the last part has been read.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._base import NoRowsError, in_terms, require_fit
from .._inputs import (
    SHOWN_ROWS,
    Categorical,
    Codes,
    Columns,
    Data,
    Observations,
    Prior,
    checked_data,
    declared,
    is_frame,
    observations_of,
    recoded,
    table,
)
from .._inputs.screening import Screening, screened
from .._linalg.sources import Source
from .compression import CompressedData, compressed, merged, with_new_coding

# From a factor's name and levels to the same in their order, and whether the user chose that.
Arrange = Callable[[str, Sequence[Any]], tuple[Sequence[Any], bool] | None]


@dataclass(frozen=True)
class SufficientStatistics:
    """All that a fit needs of tall data, in O(p²) memory."""

    compressed: CompressedData  # with an intercept's column, whether or not the model has one
    observations: Observations
    first_rows: Data  # a few, which show how the values were rounded

    @property
    def columns(self) -> Columns:
        return self.first_rows.columns

    @property
    def responses(self) -> Sequence[str]:
        return self.first_rows.responses

    def __add__(self, later: "SufficientStatistics") -> "SufficientStatistics":
        columns = _with_levels_of_both(self.columns, later.columns)
        observations = self.observations.plus(later.observations)
        require_fit(observations.used, columns.width)
        first, second = self.coded_as(columns), later.coded_as(columns)
        coarser = np.maximum(first.first_rows.X.resolution(), second.first_rows.X.resolution())
        X = Source(first.first_rows.X.take()).with_resolution(coarser)
        rows = merged(first.compressed, second.compressed)
        return SufficientStatistics(rows, observations, replace(first.first_rows, X=X))

    def coded_as(self, columns: Columns) -> "SufficientStatistics":
        """The same rows, with other levels or references. `columns` has an intercept."""
        if not columns.factors:
            return self
        old, X = self.columns, self.first_rows.X
        values = recoded(X.design(old.width), old, columns)[:, 1:]
        by_input = X.resolution()[old.starts - 1]
        resolution = np.repeat(by_input, np.diff(columns.starts, append=columns.width))
        X = Source(np.ascontiguousarray(values)).with_resolution(resolution)
        rows = with_new_coding(self.compressed, old, columns)
        return SufficientStatistics(
            rows, self.observations, replace(self.first_rows, X=X, columns=columns)
        )


# What a fit starts from.
Training = Data | SufficientStatistics


@dataclass(frozen=True)
class PartialStatistics:
    """The statistics of some of the parts, with what is needed to code and screen the whole."""

    statistics: SufficientStatistics | None = None  # None while no row has a positive weight
    ignored: int = 0  # rows of weight 0 that `statistics` does not count
    categories: Mapping[int, Sequence[Any]] = field(default_factory=dict)  # of categorical columns
    screening: Screening | None = None  # of the rows in `statistics`

    def __add__(self, later: "PartialStatistics") -> "PartialStatistics":
        categories = {**self.categories, **later.categories}
        for j in self.categories.keys() & later.categories.keys():
            if self.categories[j] != later.categories[j]:  # each part found its own
                categories[j] = ()
        statistics = self.statistics or later.statistics
        if self.statistics and later.statistics:
            statistics = self.statistics + later.statistics
        screening = self.screening or later.screening
        if self.screening and later.screening:
            screening = self.screening + later.screening
        return PartialStatistics(statistics, self.ignored + later.ignored, categories, screening)

    def finished(
        self, prior: Prior, intercept: bool, arrange: Arrange | None = None, na: Codes = None
    ) -> SufficientStatistics:
        """Screen the statistics, and code them as a fit to all of the rows at once would."""
        statistics = self.statistics
        if statistics is None:
            raise NoRowsError()
        if self.screening:
            self.screening.refuse(na)
        columns = replace(statistics.columns, intercept=intercept)
        if columns.labels is not None:
            from .._inputs.frames import with_references

            factors = {j: self._arranged(columns, j, arrange) for j in columns.factors}
            columns = with_references(replace(columns, factors=factors), prior, intercept)
        statistics = statistics.coded_as(replace(columns, intercept=True))
        ignored = statistics.observations.ignored + self.ignored
        return SufficientStatistics(
            statistics.compressed,
            statistics.observations._replace(ignored=ignored, codes=declared(na)),
            replace(statistics.first_rows, columns=columns),
        )

    def _arranged(self, columns: Columns, j: int, arrange: Arrange | None) -> Categorical:
        from .._inputs.frames import all_levels

        factor, name = columns.factors[j], columns.inputs[j]
        arranged = arrange(name, factor.levels) if arrange else None
        if arranged:
            levels, is_chosen = arranged
            return Categorical(tuple(levels), has_reference=False, ordered=is_chosen)
        return replace(factor, levels=all_levels(factor.levels, name, self.categories.get(j)))


def summarise(
    X: Any, y: Any, weights: Any, *, prior: Prior, several: bool, start: int, na: Codes = None
) -> PartialStatistics:
    """Reduce one part of the rows to its statistics.

    `start` numbers the rows if they have no labels, and is 0 only for the first part.
    """
    categories = {}
    X = table(X, "X")
    X = X[:, None] if X.ndim == 1 else X

    def columns_of(X: Any) -> Columns:
        if not is_frame(X):
            return Columns(X.shape[1], True)
        from .._inputs.frames import as_categorical, found_columns

        found = found_columns(X, prior, start)
        for j in found.factors:
            column = as_categorical(X.iloc[:, j])
            if hasattr(column, "cat"):
                categories[j] = column.cat.categories.tolist()
        # With a reference the columns are not collinear, which leaves the quick route open.
        factors = {j: replace(f, has_reference=len(f.levels) > 1) for j, f in found.factors.items()}
        return replace(found, factors=factors)

    try:
        data = checked_data(X, y, weights, columns_of, several, start).with_whole_values(prior)
    except NoRowsError:
        return PartialStatistics(ignored=X.shape[0])
    screening = screened(data, prior, na, is_part=True)
    if start == 0:  # the first of several subtotals need not be among the rows that are kept
        screening.ledger.refuse_totals()
    rows = compressed(data, data.y.reshape(len(data.y), -1), shift=True)
    statistics = SufficientStatistics(rows, data.observations, _first_rows(data))
    return PartialStatistics(statistics, categories=categories, screening=screening)


def _first_rows(data: Data) -> Data:
    """Copy the first few rows, so that the part itself can be freed."""
    top = slice(SHOWN_ROWS)
    X = Source(data.X.floats(top).copy()).with_resolution(data.X.resolution())
    y = data.y[top].copy()
    weights = None if data.weights is None else data.weights[top].copy()
    observations = observations_of(data.observations.response, y, weights, ignored=0)
    return replace(
        data, X=X, y=y, weights=weights, mean=None, row_labels=(), observations=observations
    )


def _with_levels_of_both(first: Columns, second: Columns) -> Columns:
    """Return the columns with every level that either part has seen, in order of appearance."""
    for j in first.factors.keys() ^ second.factors.keys():
        raise ValueError(
            f"Column {first.inputs[j]!r} has only numbers in one part of the rows, and "
            "text in another. Correct that or, if it is a factor, "
            f"{in_terms('make it categorical', 'give it to --factor')}."
        )
    factors = {
        j: replace(factor, levels=tuple(dict.fromkeys(factor.levels + second.factors[j].levels)))
        for j, factor in first.factors.items()
    }
    return replace(first, factors=factors)
