"""`fit_many`, which takes many responses from the caller's data to their posteriors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._inference import PatternPosteriors
from .._inputs import (
    DEFAULT_PRIOR,
    Factors,
    GPrior,
    NormalGamma,
    Patterned,
    Prior,
    Reference,
    Shrinkage,
    library,
    many_data,
    require_switch,
)
from .._reduction import Training
from .fitting import intake
from .many import Posteriors, warned


def fit_many(
    X: Any,
    Y: Any,
    prior: Shrinkage | Factors | GPrior | NormalGamma | Reference = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    moderate: bool = False,
    missing: str | None = None,
    na: Iterable[float] | None = None,
) -> Posteriors:
    """Regress each column of Y on X separately, at little more than the cost of one fit.

    Each response has its own τ and σ, and its posterior is the one that `fit` gives. A prior that
    learns more than τ, such as one with groups, still takes the responses in turn.

    Parameters
    ----------
    X, prior, intercept, weights, na
        As for `fit`.
    Y : array_like or data frame, shape (n, responses)
        A column for each response, or a list of names in the samples' table of X.
    moderate : bool, default False
        Whether to learn the noise prior from all of the responses, as limma's `eBayes` does. That
        steadies each σ when the rows are few. It is for `Reference()` only.
    missing : {"mean", "drop"}, optional
        As for `fit`. With either, each response keeps every row that it has, and those that lack
        the same rows share a factorisation.

    Returns
    -------
    Posteriors
        Its `summary` ranks the responses. Index it by position or name for one's `Posterior`.

    Raises
    ------
    ValueError
        If the input cannot be fitted. The message gives the cause and the remedy.

    Examples
    --------
    >>> import conjreg as cr
    >>> Y = [[1.1, 4.0], [1.9, 3.1], [3.2, 1.9], [3.8, 1.2]]
    >>> many = cr.fit_many([[1.0], [2.0], [3.0], [4.0]], Y)
    >>> many.responses, many.coef_mean.shape
    (['y0', 'y1'], (2, 2))
    """
    require_switch("moderate", moderate)
    if moderate and prior != Reference():
        raise ValueError(
            "moderate=True learns the noise prior, and is for the prior Reference() only. Give "
            "Reference() with no arguments, or leave moderate out."
        )
    data: Training | Patterned
    if library(X) == "dask":
        data = intake(X, Y, weights, prior, intercept, several=True, na=na, missing=missing)
    else:
        data = many_data(X, Y, weights, prior, intercept, na, missing)
    return fit_many_data(data, prior, bool(moderate))


def fit_many_data(data: Training | Patterned, prior: Prior, moderate: bool = False) -> Posteriors:
    """Fit data that have been checked already."""
    return warned(PatternPosteriors.of(data, prior, moderate))
