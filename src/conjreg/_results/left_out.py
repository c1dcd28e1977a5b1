"""`loo`, which predicts each row from the other rows, or from the other groups of rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, overload

import numpy as np

from .._base import listing
from .._distributions import mix
from .._inference.loo import (
    GroupsLeftOut,
    LeftOutRows,
    Predictive,
    RowsLeftOut,
)
from .._inputs import (
    DEFAULT_PRIOR,
    Codes,
    Data,
    Factors,
    GPrior,
    NormalGamma,
    Prior,
    Reference,
    Shrinkage,
    as_annotated,
    family_of,
    outcome_data,
    training_data,
)
from .._linalg import Array
from .fitting import fit_data
from .loo_notes import held_fixed_notes, row_notes, unit_of
from .loo_result import Loo
from .outcomes import BinaryLoo, SurvivalLoo, fit_outcome
from .posterior import Posterior
from .result import AnyResult


# fmt: off
@overload
def loo(
    X: Any, y: Any, prior: Prior = ..., intercept: bool = ..., weights: Any = ..., *,
    family: Literal["normal"] | None = ...,
    by: Any = ..., missing: str | None = ..., na: Codes = ...,
) -> Loo: ...
@overload
def loo(
    X: Any, y: Any, prior: Prior = ..., intercept: bool = ..., weights: Any = ..., *,
    family: Literal["logit", "probit"], by: Any = ..., missing: str | None = ..., na: Codes = ...,
) -> BinaryLoo: ...
@overload
def loo(
    X: Any, y: Any, prior: Prior = ..., intercept: bool = ..., weights: Any = ..., *,
    family: Literal["survival"], by: Any = ..., missing: str | None = ..., na: Codes = ...,
) -> SurvivalLoo: ...
@overload
def loo(
    X: Any, y: Any, prior: Prior = ..., intercept: bool = ..., weights: Any = ..., *,
    family: str | None, by: Any = ..., missing: str | None = ..., na: Codes = ...,
) -> Loo | BinaryLoo | SurvivalLoo: ...
# fmt: on
def loo(
    X: Any,
    y: Any,
    prior: Shrinkage | Factors | GPrior | NormalGamma | Reference = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    family: str | None = None,
    by: Any = None,
    missing: str | None = None,
    na: Iterable[float] | None = None,
) -> Loo | BinaryLoo | SurvivalLoo:
    """Find how well each row is predicted from the others, or from other groups.

    The result is that of n refits: φ, the unshrunk coefficients and τ are learned again without
    each row. Only the standardisation, and with it τ's default prior, is held fixed, except for
    a column whose variance comes from the row left out, and for a row that is far out in most
    columns. It usually costs a few fits. With `Factors` other than all of them under one τ, the
    model really is fitted n times. The ratios between several scales may be updated by one step,
    in place of a refit, and the notes then say so.

    Parameters
    ----------
    X, y, prior, intercept, weights, family, missing, na
        As for `fit`.
    by : str or array_like of shape (n,), optional
        Leave out a group of rows at a time, such as a family. Give a label for each row, which is
        matched by its pandas index, or the name of a column of X or of its samples' table. That
        column is no predictor, unless it is kept or random.

    Returns
    -------
    Loo, BinaryLoo or SurvivalLoo
        Print it for an overview.

    Raises
    ------
    ValueError
        If the input cannot be fitted, if y is fitted exactly, or if no row can be left out.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> result = cr.loo(X, y, cr.Shrinkage(keep=["genotype", "diet"]))
    >>> round(result.rmse, 2), result.coverage()
    (0.86, 0.975)
    >>> round(cr.loo(X, y, cr.Shrinkage(keep="genotype"), by="diet").rmse, 1)
    4.0
    """
    X = as_annotated(X)
    family = family_of(X, y, family)
    if family != "normal":
        rows = outcome_data(
            X, y, weights, prior, intercept, family=family, by=by, na=na, missing=missing
        )
        return fit_outcome(*rows, prior).loo()
    data = training_data(X, y, weights, prior, intercept, na=na, missing=missing, by=by)
    return leave_one_out(fit_data(data, prior), data)


def leave_one_out(post: Posterior, data: Data) -> Loo:
    """Leave each row or group out of a posterior, given the checked data that it was fitted to."""
    if post._conjugate.is_exact:
        raise ValueError(
            "y is fitted exactly, so each row follows from the others with no error. Check "
            "whether y is constant, or a column was computed from it."
        )
    if post.rows < 2 or post.df <= 1:
        raise ValueError("Without one of these rows, too few are left to fit. Add rows.")
    conjugate = post._conjugate
    rows = GroupsLeftOut(conjugate, data) if data.groups else RowsLeftOut(conjugate, data)
    predictions = list(rows.predictions())
    if not predictions:
        reason = "Each alone determines a coefficient."
        if data.groups and rows.alone:
            names = listing(dict.fromkeys(rows.alone.values()))
            reason = (
                f"Each alone determines an unshrunk coefficient: {names}. A new group would have a "
                "level of its own, so make that column random, or leave it out of the model."
            )
        reason = next(iter(rows.refused.values()), reason)
        raise ValueError(f"No {unit_of(data)} can be left out. {reason}")
    notes = [*row_notes(data, rows), *held_fixed_notes(conjugate.spec.prior, data, rows)]
    return scored(post, data, predictions, rows.kept_only_misses(), notes)


def scored(
    post: AnyResult,
    data: Data,
    predictions: list[LeftOutRows],
    kept_miss: Array,
    notes: list[str],
    pareto_k: Array | None = None,
    doubts: Sequence[str] = (),
) -> Loo:
    """Gather the predictions of the rows, and the unshrunk columns' misses, into a result."""
    pointwise = np.full(len(data.y), np.nan)
    miss = np.full(len(data.y), np.nan)
    for each in predictions:
        pointwise[each.rows] = each.log_density
        miss[each.rows] = mix(each.miss, each.weight)
    predictive = Predictive(predictions, data.y.copy(), miss, data.row_labels)
    return Loo(
        post=post,
        predictive=predictive,
        pointwise=pointwise,
        kept_miss=kept_miss,
        weights=data.weights,
        notes=notes,
        pareto_k=pareto_k,
        doubts=doubts,
        groups=data.groups,
    )
