"""Tall data that come in parts: each is summarised alone, and the summaries merge in any grouping.

A summary is the part's compact rows. It has an intercept and a coding of its own, since the levels
of a factor are not known until the last part has been seen.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._base.limits import require_fit
from .._base.wording import NoRowsError, in_terms
from .._inputs.arguments import is_frame, table
from .._inputs.columns import Columns, Factor, recoded
from .._inputs.data import SHOWN_ROWS, Data
from .._inputs.intake import Codes, checked_data
from .._inputs.priors import Prior
from .._inputs.screening.screen import Screening, screened
from .._linalg.sources import Source
from .compression import compact_rows, merged

# From a factor's name and levels to the same in their order, and whether the user chose that.
Arrange = Callable[[str, Sequence[Any]], tuple[Sequence[Any], bool] | None]


@dataclass(frozen=True)
class Summary:
    data: Data | None = None  # None while no row has a positive weight
    ignored: int = 0  # rows of weight 0 that `data` does not count
    categories: Mapping[int, Sequence[Any]] = field(default_factory=dict)  # of categorical columns
    screening: Screening | None = None  # of the rows in `data`

    def __add__(self, later: "Summary") -> "Summary":
        categories = {**self.categories, **later.categories}
        for j in self.categories.keys() & later.categories.keys():
            if self.categories[j] != later.categories[j]:  # each part found its own
                categories[j] = ()
        both = _joined(self.data, later.data) if self.data and later.data else None
        screening = self.screening or later.screening
        if self.screening and later.screening:
            screening = self.screening + later.screening
        data = both or self.data or later.data
        return Summary(data, self.ignored + later.ignored, categories, screening)

    def finished(
        self, prior: Prior, intercept: bool, arrange: Arrange | None = None, na: Codes = None
    ) -> Data:
        """Coded as a fit to all of the rows at once would code them."""
        if (data := self.data) is None:
            raise NoRowsError()
        if self.screening:
            self.screening.refuse(na)
        columns = replace(data.columns, intercept=intercept)
        if columns.labels is not None:
            from .._inputs.frames.encoding import with_references

            factors = {j: self._arranged(columns, j, arrange) for j in columns.factors}
            columns = with_references(replace(columns, factors=factors), prior, intercept)
        seen = data.observations._replace(ignored=data.observations.ignored + self.ignored)
        data = _recoded(data, replace(columns, intercept=True))
        return replace(data, columns=columns, observations=seen).declaring(na)

    def _arranged(self, columns: Columns, j: int, arrange: Arrange | None) -> Factor:
        from .._inputs.frames.levels import all_levels

        factor, name = columns.factors[j], columns.inputs[j]
        if arrange and (chosen := arrange(name, factor.levels)):
            return Factor(tuple(chosen[0]), False, chosen[1])
        return replace(factor, levels=all_levels(factor.levels, name, self.categories.get(j)))


def summarise(
    X: Any, y: Any, weights: Any, *, prior: Prior, several: bool, start: int, na: Codes = None
) -> Summary:
    """`start` numbers the rows if they have no labels, and is 0 only for the first part."""
    X, categories = table(X, "X"), {}
    X = X[:, None] if X.ndim == 1 else X

    def columns_of(X: Any) -> Columns:
        if not is_frame(X):
            return Columns(X.shape[1], True)
        from .._inputs.frames.encoding import found_columns
        from .._inputs.frames.levels import as_categorical

        found = found_columns(X, prior, start)
        for j in found.factors:
            if hasattr(column := as_categorical(X.iloc[:, j]), "cat"):
                categories[j] = column.cat.categories.tolist()
        # With a reference the columns are not collinear, which leaves the quick route open.
        factors = {j: replace(f, has_reference=len(f.levels) > 1) for j, f in found.factors.items()}
        return replace(found, factors=factors)

    try:
        data = checked_data(X, y, weights, columns_of, several, start).with_whole_values(prior)
    except NoRowsError:
        return Summary(ignored=X.shape[0])
    screening = screened(data, prior, na, is_part=True)
    if start == 0:  # the first of several subtotals need not be among the rows that are kept
        screening.ledger.refuse_totals()
    rows = compact_rows(data, data.y.reshape(len(data.y), -1), shift=True)
    top = slice(SHOWN_ROWS)
    shown: dict[str, Any] = {
        "X": Source(data.X.floats(top).copy()).with_resolution(data.X.resolution()),
        "y": data.y[top].copy(),
        "weights": None if data.weights is None else data.weights[top].copy(),
    }
    data = replace(data, **shown, mean=None, row_labels=(), summary=rows)
    return Summary(data, 0, categories, screening)


def _joined(first: Data, second: Data) -> Data:
    old, new = first.columns.factors, second.columns.factors
    for j in old.keys() ^ new.keys():
        raise ValueError(
            f"Column {first.columns.inputs[j]!r} has only numbers in one part of the rows, and "
            "text in another. Correct that or, if it is a factor, "
            f"{in_terms('make it categorical', 'give it to --factor')}."
        )
    factors = {
        j: replace(factor, levels=tuple(dict.fromkeys(factor.levels + new[j].levels)))
        for j, factor in old.items()
    }
    columns = replace(first.columns, factors=factors)
    observations = first.observations.plus(second.observations)
    require_fit(observations.used, columns.width)
    first, second = _recoded(first, columns), _recoded(second, columns)
    assert first.summary is not None
    assert second.summary is not None
    coarser = np.maximum(first.X.resolution(), second.X.resolution())
    shown = Source(first.X.values).with_resolution(coarser)
    rows = merged(first.summary, second.summary)
    return replace(first, X=shown, observations=observations, summary=rows)


def _recoded(data: Data, columns: Columns) -> Data:
    assert data.summary is not None
    if not columns.factors:
        return data
    shown = recoded(data.X.design(data.columns.width), data.columns, columns)[:, 1:]
    rows = data.summary.recoded(data.columns, columns)
    by_input = data.X.resolution()[data.columns.starts - 1]
    resolution = np.repeat(by_input, np.diff(columns.starts, append=columns.width))
    X = Source(np.ascontiguousarray(shown)).with_resolution(resolution)
    return replace(data, X=X, columns=columns, summary=rows)
