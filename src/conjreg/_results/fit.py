"""The way from data to a posterior: check, reduce, learn τ."""

import math
import warnings
from typing import Any

import numpy as np

from .._base.wording import TooFewRowsError, counted, in_terms
from .._inference.guarded import solve_guarded, ties_in
from .._inference.infer import solve
from .._inference.tau_rules import Model
from .._inputs.data import Data
from .._inputs.intake import Codes, more_data, training_data
from .._inputs.priors import DEFAULT_PRIOR, Prior, Reference
from .._linalg.z import Lazy
from .._reduction.basis import penalty_for
from .._reduction.problem import Reductions
from .._reduction.projection import reduce
from .notes import boundary_note
from .posterior import Posterior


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
    return fit_data(training_data(X, y, weights, prior, intercept, every_row=False, na=na), prior)


def fit_data(data: Data, prior: Prior) -> Posterior:
    model = Model(prior, data.columns, data.with_whole_values(prior).observations)
    reduction = reduced(data, prior).first
    ties = ties_in(data, model, reduction).get(0)
    solution, model = solve_guarded(model, reduction, data, ties)
    if isinstance(solution.reduction.Z, Lazy):
        _ = solution.gamma_mean  # now, so that means never need X again
    return warned(Posterior(solution, model))


def reduced(data: Data, prior: Prior) -> Reductions:
    penalty = penalty_for(prior, data.columns)
    _require_enough_rows(data, prior, int(np.count_nonzero(penalty.flat)))
    return reduce(data, penalty)


def warned(post: Posterior) -> Posterior:
    """The posterior, after a warning to the user's own call if τ is at 0 or infinity."""
    if note := boundary_note(post._solution, post.prior):
        warnings.warn(note, stacklevel=4)
    return post


def _require_enough_rows(data: Data, prior: Prior, flat_count: int) -> None:
    needed = flat_count + (prior.noise_df == 0)
    if data.observations.used >= needed:
        return
    rows, columns = counted(data.observations.used, "row"), data.columns
    factors = "".join(
        f" The factor {columns.inputs[j]!r} has {counted(len(factor.levels), 'level')}."
        for j, factor in columns.factors.items()
    )
    if isinstance(prior, Reference):
        remedy = in_terms(
            "Use Shrinkage(), or fewer columns.", "Leave it out, or use fewer columns."
        )
        raise TooFewRowsError(
            f"{in_terms('Reference()', '--reference')} needs more rows than coefficients, but "
            f"there are {rows} for {counted(flat_count, 'coefficient')}.{factors} {remedy}"
        )
    raise TooFewRowsError(
        f"Too few rows: {rows} for {counted(flat_count, 'unshrunk coefficient')}, which need at "
        f"least {needed:,}.{factors} Add rows, or keep fewer columns unshrunk."
    )


def with_its_data(post: Posterior, X: Any, y: Any, weights: Any) -> tuple[Posterior, Data]:
    """The same posterior from these data, if they are its own in any order. It keeps no rows."""
    if X is None or y is None:
        raise ValueError("Give both X and y, as they were given to fit, or neither.")
    data = more_data(X, y, weights, post._columns, several=False, na=())
    if data.columns.names == post.names and len(data.y) == post.rows:
        solution = post._solution
        reduction = reduce(data, solution.base.penalty).first
        again = solve(post._model, reduction, ratios=solution.learned)
        mean, expected = (s.mean(s.reduction.coefficients()) for s in (again, solution))
        same_fit = np.abs(mean - expected).max() <= 1e-6 * np.abs(expected).max()
        if same_fit and math.isclose(again.tau.log_evidence, post.log_evidence, abs_tol=1e-6):
            return Posterior(again, post._model), data
    same = in_terms("X, y and weights", "files, --weights and --average")
    raise ValueError(
        f"These are not the data of this fit. Give the {same} that fit was given. For new rows, "
        "use predict."
    )
