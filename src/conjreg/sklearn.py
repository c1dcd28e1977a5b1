"""conjreg as a scikit-learn regressor. Needs the sklearn extra."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Mapping
from copy import deepcopy
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ._base import require

require("sklearn", "conjreg.sklearn")

from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, validate_data

from ._base import UnidentifiedError
from ._inputs import (
    DEFAULT_PRIOR,
    Factors,
    NormalGamma,
    Prior,
    Reference,
    Shrinkage,
    in_memory,
    is_frame,
    labelled,
    library,
    numbers,
    row_labels,
    with_labels,
)
from ._inputs.frames import as_pandas
from ._linalg.sources import is_sparse
from ._results import Posterior, Posteriors, fit, fit_many

__all__ = ["EXPECTED_FAILED_CHECKS", "ConjugateRegressor"]

# For `check_estimator(..., expected_failed_checks=...)`.
EXPECTED_FAILED_CHECKS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "weights are precisions, not repeat counts"
    for kind in ("dense", "sparse")
}


class ConjugateRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Bayesian ridge regression with the penalty integrated out: `conjreg.fit` as an estimator.

    Parameters
    ----------
    tau, keep, groups, standardize, noise_df, noise_variance
        As for `conjreg.Shrinkage`.
    prior : Shrinkage, Factors, NormalGamma or Reference, optional
        A whole prior, instead of those.
    fit_intercept : bool, default True
        Whether to add an intercept.
    na : iterable of float, optional
        The numbers that stand for a missing value, as for `conjreg.fit`.

    Attributes
    ----------
    coef_ : numpy.ndarray
        The posterior means, in the columns' own units. A factor has one for each coded level.
        With several responses there is a row for each.
    intercept_ : float or numpy.ndarray
        The intercept's posterior mean for each response, or 0 if there is no intercept.
    posterior_ : conjreg.Posterior or conjreg.Posteriors
        The whole posterior, which has the intervals.
    n_features_in_ : int
        The number of X's columns.
    feature_names_in_ : numpy.ndarray
        Their names, if they have any.

    Examples
    --------
    >>> from conjreg.sklearn import ConjugateRegressor
    >>> X, y = [[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8]
    >>> ConjugateRegressor(tau=10).fit(X, y).coef_.round(2)
    array([0.91])
    """

    def __init__(
        self,
        tau: Any = None,
        keep: Iterable[str | int] | str | int = (),
        groups: Mapping[str, Iterable[str | int] | str | int] | Literal["each"] | None = None,
        *,
        standardize: bool = True,
        noise_df: float = 0,
        noise_variance: float | None = None,
        prior: Shrinkage | Factors | NormalGamma | Reference | None = None,
        fit_intercept: bool = True,
        na: Iterable[float] | None = None,
    ) -> None:
        self.tau = tau
        self.keep = keep
        self.groups = groups
        self.standardize = standardize
        self.noise_df = noise_df
        self.noise_variance = noise_variance
        self.prior = prior
        self.fit_intercept = fit_intercept
        self.na = na

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit these rows, and forget any earlier ones.

        Parameters
        ----------
        X : array_like or data frame, shape (n, p)
            The columns, as for `conjreg.fit`.
        y : array_like, shape (n,) or (n, responses)
            One response or several.
        sample_weight : array_like, shape (n,), optional
            The rows' precisions. They are not repeat counts.

        Returns
        -------
        ConjugateRegressor
            This estimator.

        Examples
        --------
        >>> from conjreg.sklearn import ConjugateRegressor
        >>> X, y = [[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8]
        >>> ConjugateRegressor().fit(X, y).posterior_.rows
        4
        """
        self.__dict__.pop("_waiting", None)
        return self._fit(*self._checked_rows(X, y, sample_weight, reset=True, fewest=2))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows. The result is that of one `fit` to all of them, however they were split.

        While the rows so far do not determine the model, they wait and the estimator is unfitted.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. Give weights to every call, or to none.

        Returns
        -------
        ConjugateRegressor
            This estimator.

        Examples
        --------
        >>> from conjreg.sklearn import ConjugateRegressor
        >>> X, y = [[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8]
        >>> ConjugateRegressor().fit(X, y).partial_fit([[5.0]], [5.1]).posterior_.rows
        5
        """
        post = getattr(self, "posterior_", None)
        rows = self._checked_rows(X, y, sample_weight, reset=post is None)
        if post and (post.prior != self._prior() or post._columns.intercept != self.fit_intercept):
            raise ValueError("The parameters have changed since the first rows. Call fit instead.")
        if hasattr(self, "_waiting"):
            X, y, weights = map(_stacked, self._waiting, in_memory(*rows))
            rows = X, _by_position(y, X), _by_position(weights, X)
        try:
            if post:
                self._keep(post.update(*rows, na=self.na))
            else:
                self._fit(*rows)
        except UnidentifiedError as error:
            self._waiting: tuple[Any, ...] = deepcopy(tuple(in_memory(*rows)))
            self._reason = str(error)
        else:
            self.__dict__.pop("_waiting", None)
        return self

    def predict(
        self, X: Any, return_std: bool = False
    ) -> NDArray[np.float64] | tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Predict new rows.

        Parameters
        ----------
        X : array_like or data frame, shape (m, p)
            The new rows.
        return_std : bool, default False
            Whether to give the standard deviations too.

        Returns
        -------
        mean : numpy.ndarray, shape (m,) or (m, responses)
            The predictive means, or the medians if there are too few rows for means to exist.
        std : numpy.ndarray
            The sd of each new observation, noise included. It is there only with `return_std`.

        Examples
        --------
        >>> from conjreg.sklearn import ConjugateRegressor
        >>> X, y = [[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8]
        >>> ConjugateRegressor().fit(X, y).predict([[2.5]]).round(2)
        array([2.5])
        """
        if hasattr(self, "_waiting"):
            raise NotFittedError(f"The rows so far do not determine the model. {self._reason}")
        check_is_fitted(self)
        predictive = self.posterior_.predict(self._validated(labelled(X), reset=False))
        centre, _ = predictive._centre()
        return (centre, predictive.std()) if return_std else centre

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Find the R² of the predictions, once the rows of X and y are known to match.

        Parameters
        ----------
        X, y, sample_weight
            The rows to score, in the forms that `fit` takes.

        Returns
        -------
        float
            R², averaged over the responses if there are several.
        """
        X, y, weights = in_memory(X, y, sample_weight)
        y, weights = _by_position(y, X), _by_position(weights, X)
        row_labels(np.shape(y)[0], {"X": X, "y": y, "sample_weight": weights})
        responses = getattr(getattr(self, "posterior_", None), "responses", None)
        if responses and is_frame(y) and set(responses) == set(y.columns):
            y = y[responses]
        codes = self.posterior_._observations.codes if hasattr(self, "posterior_") else None
        if codes and codes.numbers and np.isin(y, codes.numbers).any():
            raise ValueError("y has a missing value, one of the codes in na. Drop those rows.")
        return float(super().score(X, y, weights))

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
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "posterior_") and not hasattr(self, "_waiting")

    def _prior(self) -> Prior:
        prior = Shrinkage(
            self.tau,
            self.keep,
            self.groups,
            standardize=self.standardize,
            noise_df=self.noise_df,
            noise_variance=self.noise_variance,
        )
        if self.prior is not None and prior != DEFAULT_PRIOR:
            raise ValueError("Give either prior, or tau, keep and the like; not both.")
        return prior if self.prior is None else self.prior

    def _fit(self, X: Any, y: Any, weights: Any) -> Self:
        # If X has no names, then even a key such as "x0" stands for a position.
        if not _is_named(X) and _column_keys(self._prior()):
            _refuse_moving_columns()
        has_one_response = y.shape[1:] in [(), (1,)]
        function = fit if has_one_response else fit_many
        self._keep(function(X, y, self._prior(), self.fit_intercept, weights, na=self.na))
        if _is_named(X):  # scikit-learn's own pass over the names would add a third to a wide fit
            self.feature_names_in_ = np.array(self.posterior_._columns.inputs, dtype=object)
            self.n_features_in_ = len(self.feature_names_in_)
        return self

    def _keep(self, posterior: Posterior | Posteriors) -> Self:
        """Set the fitted attributes from a posterior."""
        self.posterior_ = posterior
        if isinstance(posterior, Posterior):
            centre, _ = posterior.coef._centre()
        else:
            centre = posterior._centre()
        self.intercept_ = centre[..., 0][()] if self.fit_intercept else 0.0
        self.coef_ = centre[..., 1:] if self.fit_intercept else centre
        return self

    def _checked_rows(
        self, X: Any, y: Any, weights: Any, reset: bool, fewest: int = 1
    ) -> tuple[Any, ...]:
        """X, y and the weights, checked as scikit-learn expects and paired by position."""
        if y is None:
            raise ValueError(
                "ConjugateRegressor requires y to be passed, but the target y is None."
            )
        X, y, weights = with_labels(X, y, weights)
        if not (reset and _is_named(X)):
            X = self._validated(X, reset, fewest)
        y = y if hasattr(y, "ndim") or is_frame(y) else np.asarray(y)
        if np.isscalar(weights):
            weights = np.full(len(y), weights)
        return X, _by_position(y, X), _by_position(weights, X)

    def _validated(self, X: Any, reset: bool, fewest: int = 1) -> Any:
        """Run scikit-learn's checks, but keep frames whole and leave missing values to conjreg."""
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


def _is_named(X: Any) -> bool:
    return is_frame(X) and any(isinstance(name, str) for name in X.columns)


def _with_text_names(X: Any) -> Any:
    """conjreg reads every name as text, and scikit-learn refuses a mixture of types."""
    names = list(X.columns)
    return X if set(map(type, names)) == {str} else X.rename(columns=str)


def _stacked(first: Any, second: Any) -> Any:
    """Put further rows of X, y or the weights below those that are waiting."""
    if (first is None) != (second is None):
        raise ValueError("Give sample_weight to every call of partial_fit, or to none.")
    if first is None:
        return None
    if np.shape(first)[1:] != np.shape(second)[1:]:
        raise ValueError("Give the same columns to every call of partial_fit.")
    if is_frame(first):
        parts = as_pandas(first), as_pandas(second)
        both = pd.concat(parts, ignore_index=True)
        # Categorical columns whose categories differ come out of that as text.
        categorical = parts[0].select_dtypes("category").columns
        return both.astype(dict.fromkeys(categorical, "category")) if len(categorical) else both
    if is_sparse(first) or is_sparse(second):
        return sparse.vstack([sparse.csr_array(first), sparse.csr_array(second)])
    is_masked = np.ma.is_masked(first) or np.ma.is_masked(second)
    return np.ma.concatenate([first, second]) if is_masked else np.concatenate([first, second])


def _by_position(values: Any, X: Any) -> Any:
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
    groups = getattr(prior, "groups", None)
    members = groups.values() if isinstance(groups, Mapping) else ()
    return list(chain(getattr(prior, "keep", ()), *members))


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
