"""`conjreg.fit` as a scikit-learn regressor."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from .._base import UnidentifiedError, listing
from .._inputs import (
    DEFAULT_PRIOR,
    Factors,
    GPrior,
    NormalGamma,
    Prior,
    Reference,
    Shrinkage,
    in_memory,
    is_frame,
    is_missing,
    labelled,
    numbers,
    two_classes,
)
from .._inputs.frames import as_pandas
from .._linalg.sources import is_sparse
from .._results import Posterior, Posteriors, fit, fit_many
from ._estimator import Estimator, by_position, is_annotated

# For `check_estimator(..., expected_failed_checks=...)`.
EXPECTED_FAILED_CHECKS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "weights are precisions, not repeat counts"
    for kind in ("dense", "sparse")
}


class ConjugateRegressor(MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
    """Bayesian ridge regression with the penalty integrated out: `conjreg.fit` as an estimator.

    Parameters
    ----------
    tau, keep, groups, random, capped, standardize, noise_df, noise_variance
        As for `conjreg.Shrinkage`.
    prior : Shrinkage, Factors, GPrior, NormalGamma or Reference, optional
        A whole prior, instead of those.
    fit_intercept : bool, default True
        Whether to add an intercept.
    missing : {"mean", "drop"}, optional
        What to do with missing values, as for `conjreg.fit`. Only "mean" can predict from them.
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
        random: Mapping[Any, Any] | Iterable[str | int] | str | int | None = None,
        capped: bool = False,
        standardize: bool = True,
        noise_df: float = 0,
        noise_variance: float | None = None,
        prior: Shrinkage | Factors | GPrior | NormalGamma | Reference | None = None,
        fit_intercept: bool = True,
        missing: str | None = None,
        na: Iterable[float] | None = None,
    ) -> None:
        self.tau = tau
        self.keep = keep
        self.groups = groups
        self.random = random
        self.capped = capped
        self.standardize = standardize
        self.noise_df = noise_df
        self.noise_variance = noise_variance
        self.prior = prior
        self.fit_intercept = fit_intercept
        self.missing = missing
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
        The rows of an AnnData or of genotypes cannot wait, and are refused instead.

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
            rows = X, by_position(y, X), by_position(weights, X)
        try:
            if post:
                self._keep(post.update(*rows, missing=self.missing, na=self.na))
            else:
                self._fit(*rows)
        except UnidentifiedError as error:
            if is_annotated(rows[0]):  # Such matrices cannot be stacked, so their rows cannot wait.
                raise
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
        self._require_fitted()
        predictive = self.posterior_.predict(self._validated(labelled(X), reset=False))
        centre, _ = predictive._centre()
        return (centre, predictive.std()) if return_std else centre

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Find the R² of the predictions, once the rows of X and y are known to match.

        With `missing`, a response is scored on the rows that have it.

        Parameters
        ----------
        X, y, sample_weight
            The rows to score, in the forms that `fit` takes.

        Returns
        -------
        float
            R², averaged over the responses if there are several.
        """
        self._require_fitted()
        X, y, weights = self._scored_rows(X, y, sample_weight)
        post = self.posterior_
        if isinstance(post, Posteriors) and is_frame(y) and set(post.responses) == set(y.columns):
            y = y[post.responses]
        if post._columns.missing:
            return self._score_where_known(X, y, weights)
        if np.isin(y, post._observations.codes.in_either_precision).any():
            raise ValueError("y has a missing value, one of the codes in na. Drop those rows.")
        return float(super().score(X, y, weights))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "posterior_") and not hasattr(self, "_waiting")

    def _require_fitted(self) -> None:
        if hasattr(self, "_waiting"):
            raise NotFittedError(f"The rows so far do not determine the model. {self._reason}")
        check_is_fitted(self)

    def _score_where_known(self, X: Any, y: Any, weights: Any) -> float:
        Y = numbers(y, "y").reshape(len(y), -1)
        predicted = np.reshape(self.predict(X), Y.shape)
        w = np.ones(len(Y)) if weights is None else numbers(weights, "sample_weight")
        is_known = ~is_missing(Y, self.posterior_._observations.codes)
        scores = [
            r2_score(Y[rows, j], predicted[rows, j], sample_weight=w[rows])
            for j, rows in enumerate(is_known.T)
        ]
        return float(np.mean(scores))

    def _prior(self) -> Prior:
        prior = Shrinkage(
            self.tau,
            self.keep,
            self.groups,
            random=self.random,
            capped=self.capped,
            standardize=self.standardize,
            noise_df=self.noise_df,
            noise_variance=self.noise_variance,
        )
        if self.prior is not None and prior != DEFAULT_PRIOR:
            raise ValueError("Give either prior, or tau, keep and the like; not both.")
        return prior if self.prior is None else self.prior

    def _fit(self, X: Any, y: Any, weights: Any) -> Self:
        self._require_fixed_columns(X)
        has_one_response = y.shape[1:] in [(), (1,)]
        if has_one_response and (classes := two_classes(y)[1]):
            raise ValueError(
                f"y has the classes {listing(classes)}. Use ConjugateClassifier, or code them as "
                "numbers."
            )
        function = fit if has_one_response else fit_many
        self._keep(
            function(
                X, y, self._prior(), self.fit_intercept, weights, missing=self.missing, na=self.na
            )
        )
        self._keep_names(X, self.posterior_._columns)
        return self

    def _keep(self, posterior: Posterior | Posteriors) -> None:
        """Set the fitted attributes from a posterior."""
        self.posterior_ = posterior
        if isinstance(posterior, Posterior):
            centre, _ = posterior.coef._centre()
        else:
            centre = posterior._centre()
        self.intercept_ = centre[..., 0][()] if self.fit_intercept else 0.0
        self.coef_ = centre[..., 1:] if self.fit_intercept else centre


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
        # A named index stays, since it may hold the levels of a random term.
        both = pd.concat(parts, ignore_index=parts[0].index.name is None)
        # Categorical columns whose categories differ come out of that as text.
        categorical = parts[0].select_dtypes("category").columns
        return both.astype(dict.fromkeys(categorical, "category")) if len(categorical) else both
    if is_sparse(first) or is_sparse(second):
        return sparse.vstack([sparse.csr_array(first), sparse.csr_array(second)])
    is_masked = np.ma.is_masked(first) or np.ma.is_masked(second)
    return np.ma.concatenate([first, second]) if is_masked else np.concatenate([first, second])
