"""conjreg as a scikit-learn regressor. Needs the sklearn extra."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np

from ._extras import require

require("sklearn", "conjreg.sklearn")

from sklearn.base import BaseEstimator, RegressorMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data  # noqa: E402

from ._fit import fit  # noqa: E402
from ._linalg import Array  # noqa: E402
from ._priors import DEFAULT_PRIOR, ContinuousDistribution, Prior, Shrinkage  # noqa: E402

__all__ = ["EXPECTED_FAILED_CHECKS", "ConjugateRegressor"]

# For `check_estimator(..., expected_failed_checks=...)`.
EXPECTED_FAILED_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data": "weights are precisions, not repeat counts",
}


class ConjugateRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Bayesian ridge regression with the penalty integrated out: `conjreg.fit` as an estimator.

    Parameters
    ----------
    tau, keep, standardize, noise_df, noise_variance : as in `conjreg.Shrinkage`.
    prior : any prior of conjreg's, instead of those five.
    fit_intercept : whether to add an intercept.

    Attributes
    ----------
    coef_ : the posterior means, in the columns' own units. A factor has one for each coded level.
    intercept_ : its posterior mean, or 0 without one.
    posterior_ : the `conjreg.Posterior`, which has the intervals.
    n_features_in_, feature_names_in_ : as in every estimator.

    >>> model = ConjugateRegressor(tau=10).fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8])
    >>> model.coef_.round(2)
    array([0.91])
    """

    def __init__(
        self,
        tau: float | Literal["mml"] | ContinuousDistribution | None = None,
        keep: Iterable[str | int] | str | int = (),
        *,
        standardize: bool = True,
        noise_df: float = 0,
        noise_variance: float | None = None,
        prior: Prior | None = None,
        fit_intercept: bool = True,
    ) -> None:
        self.tau = tau
        self.keep = keep
        self.standardize = standardize
        self.noise_df = noise_df
        self.noise_variance = noise_variance
        self.prior = prior
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` holds precisions, not repeat counts."""
        prior: Prior = Shrinkage(
            self.tau,
            self.keep,
            standardize=self.standardize,
            noise_df=self.noise_df,
            noise_variance=self.noise_variance,
        )
        if self.prior is not None:
            if prior != DEFAULT_PRIOR:
                raise ValueError("Give either prior, or tau, keep and the like; not both.")
            prior = self.prior
        if y is None:
            raise ValueError(
                "ConjugateRegressor requires y to be passed, but the target y is None."
            )
        is_named = _is_frame(X) and len(X.columns) > 0 and isinstance(X.columns[0], str)
        if not is_named:
            X = self._validated(X, reset=True)
        y = y if getattr(y, "ndim", 0) == 1 else column_or_1d(y, warn=True)
        if np.isscalar(sample_weight):
            sample_weight = np.full(len(y), sample_weight)
        self.posterior_ = fit(
            X, _by_position(y, X), prior, self.fit_intercept, _by_position(sample_weight, X)
        )
        if is_named:  # scikit-learn's own pass over the names would add a third to a wide fit
            self.feature_names_in_ = np.array(self.posterior_._columns.inputs, dtype=object)
            self.n_features_in_ = len(self.feature_names_in_)
        centre, _ = self.posterior_.coef._centre()
        self.intercept_ = float(centre[0]) if self.fit_intercept else 0.0
        self.coef_ = centre[1:] if self.fit_intercept else centre
        return self

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The predictive mean and, if asked, the sd of a new observation, noise included."""
        check_is_fitted(self)
        predictive = self.posterior_.predict(self._validated(X, reset=False))
        centre, _ = predictive._centre()
        return (centre, predictive.std()) if return_std else centre

    def _validated(self, X: Any, reset: bool) -> Any:
        """Frames stay frames, for their factors. conjreg itself looks for missing values."""
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=_is_frame(X),
            ensure_all_finite=False,
            ensure_min_samples=2 if reset else 1,
        )


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def _by_position(values: Any, X: Any) -> Any:
    """scikit-learn pairs rows by position, and its transformers may renumber a frame's."""
    both_indexed = hasattr(values, "iloc") and hasattr(X, "iloc") and len(values) == len(X)
    return values.set_axis(X.index) if both_indexed else values
