"""`fit`."""

from typing import Any

from .._inference import posterior_of
from .._inputs import DEFAULT_PRIOR, Codes, Prior, declared, library, require_prior, training_data
from .._reduction import Training, distributed_data
from .posterior import Posterior, warned


def fit(
    X: Any,
    y: Any,
    prior: Prior = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    na: Codes = None,
) -> Posterior:
    """The exact posterior of y = intercept + Xβ + ε, with ε_i ~ N(0, 1 / (w_i φ)).

    Parameters
    ----------
    X : an array (of any real type, sparse or memory-mapped), a pandas or polars frame, or a Dask
        array or frame, with a row for each sample. There may be more columns than rows.
        Kept text columns and categorical columns are factors.
    y : a number for each row.
    prior : `Shrinkage` (by default with τ integrated out), `Factors`, `NormalGamma` or `Reference`.
    intercept : whether to add one.
    weights : the rows' relative precisions w. A weight of 0 leaves the row out.
    na : numbers that stand for a missing value. A conventional code, such as -9, that stands apart
        from the other values is refused unless `na=()` says that there is no code.

    Raises
    ------
    ValueError : for input that cannot be fitted, with the cause and the remedy.

    >>> post = fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8], Reference())
    >>> post.coef.mean().round(2)
    array([0.15, 0.94])
    """
    return fit_data(intake(X, y, weights, prior, intercept, several=False, na=na), prior)


def intake(
    X: Any, y: Any, weights: Any, prior: Prior, intercept: bool, *, several: bool, na: Codes
) -> Training:
    """The checked data. Dask keeps what it holds, and tall data come back as their statistics."""
    if library(X) == "dask":
        require_prior(prior, intercept)
        return distributed_data(X, y, weights, prior, bool(intercept), several, declared(na))
    return training_data(X, y, weights, prior, intercept, several, na=na)


def fit_data(training: Training, prior: Prior) -> Posterior:
    return warned(Posterior(posterior_of(training, prior)))
