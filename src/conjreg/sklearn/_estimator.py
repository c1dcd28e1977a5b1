"""What the estimators share: scikit-learn's checks, and its pairing of rows and columns."""

from __future__ import annotations

import traceback
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._inputs import (
    Annotated,
    Columns,
    Prior,
    as_annotated,
    in_memory,
    is_anndata,
    is_frame,
    keys_in_groups,
    keys_of_terms,
    library,
    named_values,
    numbers,
    row_labels,
    with_labels,
)


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that keeps frames whole, and whose prior may refer to columns."""

    def __sklearn_clone__(self) -> Any:
        """Check for moving columns here too, since a selector may fit in another process."""
        try:
            keys = _column_keys(self._prior())
        except ValueError:  # scikit-learn wants invalid parameters to be reported by `fit`
            keys = []
        if not all(isinstance(key, str) for key in keys):
            _refuse_moving_columns()
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "mean"
        return tags

    def _prior(self) -> Prior:
        """The prior that the parameters describe."""
        raise NotImplementedError

    def _require_fixed_columns(self, X: Any) -> None:
        # If X has no names, then even a key such as "x0" stands for a position.
        if not _is_named(X) and _column_keys(self._prior()):
            _refuse_moving_columns()

    def _keep_names(self, X: Any, columns: Columns) -> None:
        if _is_named(X):  # scikit-learn's own pass over the names would add a third to a wide fit
            # A random term may have added a frame's index to the columns.
            own = columns.needed[: len(X.columns)] if is_frame(X) else columns.needed
            self.feature_names_in_ = np.array(own, dtype=object)
            self.n_features_in_ = len(self.feature_names_in_)

    def _checked_rows(
        self, X: Any, y: Any, weights: Any, reset: bool, fewest: int = 1
    ) -> tuple[Any, ...]:
        """X, y and the weights, checked as scikit-learn expects and paired by position."""
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        X, y, weights = with_labels(X, y, weights)
        y, weights = self._named(X, y, weights)
        if not (reset and _is_named(X)):
            X = self._validated(X, reset, fewest)
        y = y if hasattr(y, "ndim") or is_frame(y) else np.asarray(y)
        return _paired(X, y, weights)

    def _scored_rows(self, X: Any, y: Any, weights: Any) -> tuple[Any, ...]:
        """X, y and the weights for `score`. They are refused if their labels do not match."""
        X, y, weights = in_memory(X, y, weights)
        X, y, weights = _paired(X, *self._named(X, y, weights))
        row_labels(np.shape(y)[0], {"X": X, "y": y, "sample_weight": weights})
        return X, y, weights

    @staticmethod
    def _named(X: Any, y: Any, weights: Any) -> tuple[Any, Any]:
        """y and the weights, which may be names in the samples' table of an annotated X."""
        if not any(isinstance(each, str) for each in (y, weights)):
            return y, weights
        X = as_annotated(X)
        return named_values(X, y, "y"), named_values(X, weights, "sample_weight")

    def _validated(self, X: Any, reset: bool, fewest: int = 1) -> Any:
        """Run scikit-learn's checks, but keep frames whole and leave missing values to conjreg."""
        if is_annotated(X):  # Its columns are matched by name.
            return X
        if _is_named(X):
            X = _with_text_names(X)
        if _is_named(X) and library(X) == "polars":  # scikit-learn 1.6 cannot see polars 2's names
            validate_data(self, pd.DataFrame(columns=X.columns), reset=reset, skip_check_array=True)
            return X
        if np.ma.is_masked(X):  # scikit-learn would read the values under the mask
            X = numbers(X, "X")
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_frame(X) or library(X) == "dask",
            accept_sparse=True,
            ensure_all_finite=False,
            ensure_min_samples=fewest,
        )


def _paired(X: Any, y: Any, weights: Any) -> tuple[Any, ...]:
    if np.isscalar(weights):
        weights = np.full(len(y), weights)
    return X, by_position(y, X), by_position(weights, X)


def _is_named(X: Any) -> bool:
    return is_annotated(X) or (is_frame(X) and any(isinstance(name, str) for name in X.columns))


def is_annotated(X: Any) -> bool:
    return isinstance(X, Annotated) or is_anndata(X)


def _with_text_names(X: Any) -> Any:
    """conjreg reads every name as text, and scikit-learn refuses a mixture of types."""
    names = list(X.columns)
    return X if set(map(type, names)) == {str} else X.rename(columns=str)


def by_position(values: Any, X: Any) -> Any:
    """scikit-learn pairs rows by position, and its transformers may renumber a frame's.

    Labels that were not renumbered must agree, and `fit` refuses them if they do not.
    """
    indexed = all(library(each) == "pandas" and hasattr(each, "iloc") for each in (values, X))
    if not indexed or len(values) != len(X) or values.index.equals(X.index):
        return values
    numbered = pd.RangeIndex(len(X))
    is_renumbered = X.index.equals(numbered) or values.index.equals(numbered)
    is_reordered = set(values.index) == set(X.index)
    return values.set_axis(X.index) if is_renumbered and not is_reordered else values


def _column_keys(prior: object) -> list[Any]:
    """The names and positions by which a prior refers to columns."""
    return list(chain(*keys_of_terms(prior).values(), keys_in_groups(prior)))


def _refuse_moving_columns() -> None:
    """Raise if a selector that removes columns is the caller.

    Such a selector refits to fewer columns, and does not tell the estimator which. So only the
    call stack can show that positions are about to change their meaning.
    """
    from sklearn.feature_selection import RFE, SequentialFeatureSelector

    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__", "").startswith("sklearn.feature_selection"):
            selector = frame.f_locals.get("self")
            if isinstance(selector, RFE | SequentialFeatureSelector):
                raise ValueError(
                    f"{type(selector).__name__} removes columns, so the positions in keep or "
                    "groups would move to other ones. Give X as a data frame, and name the columns."
                )
