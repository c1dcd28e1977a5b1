"""The groups of rows that leave-one-out leaves out together, such as families."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from .._base import counted, in_terms, listing, suggestion
from .._linalg import Index, Mask
from .annotated import Annotated, named_values
from .arguments import is_frame, name_of, require_length
from .interactions import JOIN, keys_of_terms
from .libraries import labelled, library
from .prior_arguments import keys_in_groups
from .priors import Prior

_MISSING = -1  # This is pandas' code for a missing label.


@dataclass(frozen=True)
class RowGroups:
    name: str | None  # of their column
    labels: Sequence[Any]  # one for each group
    codes: Index  # each row's group, as a position in `labels`

    @classmethod
    def of(cls, by: Any, rows: Sequence[Any]) -> "RowGroups":
        """From a label for each of the `rows`. If both have a pandas index, that pairs them."""
        import pandas as pd

        by = labelled(by)
        if is_frame(by) and by.shape[1] == 1:
            by = by.iloc[:, 0] if library(by) == "pandas" else by.to_series()
        if library(by) == "dask":
            raise ValueError("by is held by Dask. Name a column of X, or compute it first.")
        if np.ndim(by) != 1 or _lists_columns(by, len(rows)):
            raise ValueError(
                "by must be the name of one column, or a label for each row. To group by several "
                "columns, join their labels first, as in by=X.groupby(['a', 'b']).ngroup()."
            )
        if isinstance(by, pd.Series) and isinstance(rows, pd.Index):
            by = _in_the_order_of(by, rows)
        require_length("by", len(by), len(rows))
        codes, labels = pd.factorize(pd.Series(by.to_list() if library(by) == "polars" else by))
        return cls(name_of(by), labels.tolist(), codes)

    @property
    def unlabelled(self) -> Mask:
        return np.asarray(self.codes == _MISSING)

    def take(self, rows: Index) -> "RowGroups":
        return replace(self, codes=self.codes[rows])

    def checked(self, rows: Sequence[Any]) -> "RowGroups":
        """Without the groups that have no rows. Refuses a row that has no group."""
        by = in_terms("by", "--loo-by")
        if self.unlabelled.any():
            absent = listing(rows[i] for i in np.flatnonzero(self.unlabelled).tolist())
            drop = in_terms('missing="drop"', "--drop-missing")
            raise ValueError(f"{by} has no label for row {absent}. Fill it in, or give {drop}.")
        present, codes = np.unique(self.codes, return_inverse=True)
        labels = [self.labels[group] for group in present.tolist()]
        if len(labels) == 1:
            raise ValueError(
                f"{by} puts every row in the group {labels[0]!r}, which leaves none to predict it "
                "from. Give at least two groups."
            )
        return RowGroups(self.name, labels, codes)

    def members(self) -> list[Index]:
        """The rows of each group."""
        order = np.argsort(self.codes, kind="stable")
        ends = np.bincount(self.codes).cumsum().tolist()
        return [order[start:stop] for start, stop in pairwise([0, *ends])]

    def __str__(self) -> str:
        groups = counted(len(self.labels), "group")
        return f"{groups} of {self.name!r}" if self.name else groups


def named_groups(X: Any, by: Any, prior: Prior) -> tuple[Any, Any]:
    """X and the labels that `by` names. X loses that column, unless the prior names it too."""
    if not isinstance(by, str):
        return X, by
    if isinstance(X, Annotated):
        return X, named_values(X, by, "by")
    if not is_frame(X):
        raise ValueError(f"by names {by!r}, but X's columns have no names. Give each row's label.")
    names = list(map(str, X.columns.tolist()))
    if by not in names:
        if by in X.index.names:
            return X, X.index.get_level_values(by)
        raise ValueError(f"by names {by!r}, but there is no such column. {suggestion(by, names)}")
    if names.count(by) > 1:
        raise ValueError(f"by names {by!r}, which X has more than once. Rename the repeats.")
    position = names.index(by)
    labels = X.iloc[:, position]
    if _is_in_the_model(by, prior):
        return X, labels
    return X.iloc[:, np.delete(np.arange(len(names)), position)], labels


def _lists_columns(by: Any, rows: int) -> bool:
    """Whether `by` looks like names of columns: distinct texts, and not one for each row."""
    is_texts = isinstance(by, list | tuple) and all(isinstance(each, str) for each in by)
    return is_texts and len(by) == len(set(by)) != rows


def _is_in_the_model(column: str, prior: Prior) -> bool:
    """Whether the prior names the column, by itself or in an interaction."""
    keys = list(chain.from_iterable(keys_of_terms(prior).values()))
    if any(isinstance(key, str) and column in (key, *key.split(JOIN)) for key in keys):
        return True
    if any(isinstance(key, int) for key in [*keys, *keys_in_groups(prior)]):
        raise ValueError(
            f"The prior gives columns by position, and by={column!r} would move them by taking its "
            "column out of X. Give their names, or give by a label for each row."
        )
    return False


def _in_the_order_of(by: Any, rows: Any) -> Any:
    if by.index.equals(rows):
        return by
    if not by.index.is_unique:
        raise ValueError(
            "by's index differs from X's and has repeats, so its rows cannot be matched. Give it "
            "X's index, or pass by.to_numpy() to match by position."
        )
    positions = by.index.get_indexer(rows)
    if (positions < 0).any():
        raise ValueError(
            f"by's index lacks the row {listing(rows[positions < 0].tolist())}. Give it X's "
            "index, or pass by.to_numpy() to match by position."
        )
    return by.iloc[positions]
