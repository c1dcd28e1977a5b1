"""`conjreg.fit` for classes, as a scikit-learn classifier."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d

from .._base import counted
from .._inputs import Shrinkage, class_name, declared, labelled, row_labels
from .._results import BinaryPosterior, fit
from ._estimator import Estimator


class ConjugateClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Bayesian logistic regression with the ridge penalty integrated out.

    With more than two classes, each is fitted against the rest, and their probabilities are scaled
    to add up to 1.

    Parameters
    ----------
    tau, keep, standardize
        As for `conjreg.Shrinkage`.
    family : {"logit", "probit"}, default "logit"
        The link.
    calibrate : bool, default True
        Whether to recalibrate the probabilities, as for `conjreg.BinaryPosterior.predict`.
    missing, na
        As for `conjreg.fit`. They apply to X, since every row needs its class.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The classes, sorted.
    posteriors_ : list of conjreg.BinaryPosterior
        The posterior for the second of two classes, or one for each of more.
    coef_ : numpy.ndarray
        A row for each of those, with the posterior medians in the columns' own units.
    intercept_ : numpy.ndarray
        The intercept's posterior median for each.
    n_features_in_ : int
        The number of X's columns.
    feature_names_in_ : numpy.ndarray
        Their names, if they have any.

    Examples
    --------
    >>> from conjreg.sklearn import ConjugateClassifier
    >>> X, y = [[1], [2], [3], [4], [5], [6]], ["no", "no", "yes", "no", "yes", "yes"]
    >>> ConjugateClassifier().fit(X, y).predict([[1], [6]]).tolist()
    ['no', 'yes']
    """

    def __init__(
        self,
        tau: Any = None,
        keep: Iterable[str | int] | str | int = (),
        *,
        family: Literal["logit", "probit"] = "logit",
        standardize: bool = True,
        calibrate: bool = True,
        missing: str | None = None,
        na: Iterable[float] | None = None,
    ) -> None:
        self.tau = tau
        self.keep = keep
        self.family = family
        self.standardize = standardize
        self.calibrate = calibrate
        self.missing = missing
        self.na = na

    def fit(self, X: Any, y: Any) -> Self:
        """Fit these rows.

        Parameters
        ----------
        X : array_like or data frame, shape (n, p)
            The columns, as for `conjreg.fit`.
        y : array_like, shape (n,)
            The classes.

        Returns
        -------
        ConjugateClassifier
            This estimator.
        """
        if self.family not in ("logit", "probit"):
            raise ValueError(f"family must be 'logit' or 'probit'; got {self.family!r}.")
        X, y, _ = self._checked_rows(X, y, None, reset=True, fewest=2)
        self._require_fixed_columns(X)
        labels, is_known = _paired_classes(X, y, self.missing, self.na)
        check_classification_targets(labels)
        classes = np.unique(labels)
        if len(classes) < 2:
            raise ValueError(f"y has {counted(len(classes), 'class')}, and needs at least two.")

        names = [class_name(each) for each in classes]
        if len(classes) == 2:
            responses = [_as_levels(labels == classes[1], is_known, names)]
        else:
            responses = [
                _as_levels(labels == each, is_known, [f"not {name}", name])
                for each, name in zip(classes, names, strict=True)
            ]
        self.posteriors_: list[BinaryPosterior] = [
            fit(X, each, self._prior(), family=self.family, missing=self.missing, na=self.na)
            for each in responses
        ]
        self.classes_ = classes
        self._keep_names(X, self.posteriors_[0]._columns)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Find the probability of each class at each new row.

        Parameters
        ----------
        X : array_like or data frame, shape (m, p)
            The new rows.

        Returns
        -------
        numpy.ndarray, shape (m, classes)
            The probabilities, in the order of `classes_`.
        """
        check_is_fitted(self)
        X = self._validated(labelled(X), reset=False)
        each = [post.predict(X, calibrate=self.calibrate).mean() for post in self.posteriors_]
        if len(each) == 1:
            return np.column_stack([1 - each[0], each[0]])
        # A row far from every class could otherwise have only zeros.
        against_rest = np.maximum(np.column_stack(each), np.finfo(float).tiny)
        return np.asarray(against_rest / against_rest.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> NDArray[Any]:
        """Find the most probable class at each new row.

        Parameters
        ----------
        X : array_like or data frame, shape (m, p)
            The new rows.

        Returns
        -------
        numpy.ndarray, shape (m,)
            The classes.
        """
        most_probable = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[most_probable])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Find the accuracy of the predictions, once the rows of X and y are known to match.

        Parameters
        ----------
        X, y, sample_weight
            The rows to score, and the weight of each in the mean.

        Returns
        -------
        float
            The share of the rows whose class is predicted.
        """
        X, y, weights = self._scored_rows(X, y, sample_weight)
        labels, is_known = _paired_classes(X, y, self.missing, self.na)
        weights = None if weights is None else np.asarray(weights)[is_known]
        return float(accuracy_score(labels, self.predict(X)[is_known], sample_weight=weights))

    @property
    def coef_(self) -> NDArray[np.float64]:
        return self._medians[:, 1:]

    @property
    def intercept_(self) -> NDArray[np.float64]:
        return self._medians[:, 0]

    @property
    def _medians(self) -> NDArray[np.float64]:
        """These wait until they are asked for, since they cost more than a wide fit does."""
        check_is_fitted(self)
        return np.array([post._medians for post in self.posteriors_])

    def _prior(self) -> Shrinkage:
        return Shrinkage(self.tau, self.keep, standardize=self.standardize)


def _paired_classes(
    X: Any, y: Any, missing: str | None, na: Iterable[float] | None
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The classes of the rows that have one, and those rows. Any labels must be those of X."""
    row_labels(np.shape(y)[0], {"X": X, "y": y})
    if isinstance(y, pd.Series):  # scikit-learn cannot convert text that has pandas.NA.
        y = y.to_numpy()
    labels = column_or_1d(y, warn=True)
    is_known = ~(pd.isna(labels) | pd.Series(labels).isin(declared(na).numbers).to_numpy())
    if np.ma.is_masked(y):
        is_known &= ~y.mask.ravel()
    if not (missing or is_known.all()):
        raise ValueError(
            'y has a missing value (NaN). Drop the rows that have no class, as missing="mean" and '
            'missing="drop" do.'
        )
    known = labels[is_known]
    assert_all_finite(known, input_name="y")
    return known, is_known


def _as_levels(is_second: NDArray[np.bool_], is_known: NDArray[np.bool_], names: list[str]) -> Any:
    codes = np.full(len(is_known), -1)  # This is pandas's code for a missing value.
    codes[is_known] = is_second
    return pd.Categorical.from_codes(codes, pd.Index(names))
