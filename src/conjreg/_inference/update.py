"""Adding rows to a fit. The reduction gives back compact rows, which stand in for the old data."""

from dataclasses import replace
from typing import Any

from .._base.limits import require_fit, require_memory
from .._base.wording import NoRowsError, listing, option
from .._inputs.data import Data
from .._inputs.intake import Codes, more_data
from .._inputs.priors import NormalGamma
from .._reduction.basis import penalty_for
from .._reduction.compression import merged
from .._reduction.problem import Reductions
from .._reduction.projection import reduce_rows, rows_of
from .._results.fit import warned
from .._results.posterior import Posterior
from .guarded import solve_guarded, ties_in
from .infer import solve
from .tau_rules import Model


def update(post: Posterior, X: Any, y: Any, weights: Any, na: Codes) -> Posterior:
    na = post._observations.codes.plus(na)
    try:
        data = more_data(X, y, weights, post._columns, several=False, na=na, prior=post.prior)
    except NoRowsError:
        return post
    name = data.observations.response
    if name and post.response and name != post.response:
        raise ValueError(
            f"The fit is of {post.response!r}, but y_more is named {name!r}. Give the same "
            "response, or rename it."
        )
    model, reductions = extended(post._model, Reductions.of(post._solution.base), data, weights)
    # Without the old rows, a fit that was exact all along cannot be told from a false one.
    if post._solution.evidence.decay < 0:
        return warned(Posterior(solve(model, reductions.first), model))
    ties = ties_in(data, model, reductions.first).get(0)
    return warned(Posterior(*solve_guarded(model, reductions.first, data, ties)))


def extended(model: Model, old: Reductions, data: Data, weights: Any) -> tuple[Model, Reductions]:
    if weights is None and model.observations.weighted:
        raise ValueError(
            "The fit has weights, so the new rows need them too, on the same scale "
            f"({option('weights')})."
        )
    count, width = model.observations.used + data.observations.used, data.columns.width
    require_fit(count, width)
    require_memory(24 * min(count, width) * width, "This update", "Fit all of the rows instead.")
    rows, penalty = old.rows(data.columns.intercept), old.first.penalty
    if data.columns.factors != model.columns.factors:
        if isinstance(model.prior, NormalGamma):
            new = [name for name in data.columns.names if name not in model.columns.names]
            raise ValueError(f"The NormalGamma prior has no entry for {listing(new)}. Fit again.")
        rows = rows.recoded(model.columns, data.columns)
    if data.columns.factors:
        penalty = penalty_for(model.prior, data.columns)
    observations = model.observations.plus(data.with_whole_values(model.prior).observations)
    reductions = reduce_rows(merged(rows, rows_of(data, penalty)), penalty, data, observations)
    return replace(model, columns=data.columns, observations=observations), reductions
