"""The way from data to a posterior: reduce, factorise, learn τ."""

import math
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ._evidence import Evidence
from ._exact_fit import refuse_false_exact_fit, without_rounding_residual
from ._inputs import Data, Observations, training_data
from ._kernel import by_kernel
from ._linalg import ROUTE_TOLERANCE
from ._notes import boundary_note
from ._penalty import penalty_for
from ._posterior import Posterior
from ._priors import DEFAULT_PRIOR, NormalGamma, Prior, Reference, Shrinkage
from ._quadrature import integrate
from ._reduction import Reduction, reduce
from ._solution import Solution
from ._spectrum import Form, rounding_error
from ._tau import FixedTau, IntegratedTau, TauPosterior
from ._tau_priors import ScipyPrior, UniformShare
from ._wording import counted

# Up to this many values in Z, an SVD is as quick as the kernel route.
_ALWAYS_SVD = 2**10


def fit(
    X: Any, y: Any, prior: Prior = DEFAULT_PRIOR, intercept: bool = True, weights: Any = None
) -> Posterior:
    """The exact posterior of y = intercept + Xβ + ε, with ε_i ~ N(0, 1 / (w_i φ)).

    Parameters
    ----------
    X : an array or a pandas or polars frame, with a row for each sample. There may be more
        columns than rows. Kept text columns and categorical columns are factors.
    y : a number for each row.
    prior : `Shrinkage` (by default with τ integrated out), `NormalGamma` or `Reference`.
    intercept : whether to add one.
    weights : the rows' relative precisions w. A weight of 0 leaves the row out.

    Raises
    ------
    ValueError : for input that cannot be fitted, with the cause and the remedy.

    >>> post = fit([[1.0], [2.0], [3.0], [4.0]], [1.1, 1.9, 3.2, 3.8], Reference())
    >>> post.coef.mean().round(2)
    array([0.15, 0.94])
    """
    solution, data = solve(X, y, prior, intercept, weights)
    return Posterior(solution, prior, data.columns, data.observations)


def solve(X: Any, y: Any, prior: Prior, intercept: bool, weights: Any) -> tuple[Solution, Data]:
    """The work of `fit`, for callers that need the checked data too."""
    if not isinstance(prior, Prior):
        raise ValueError(
            f"prior must be Shrinkage(...), NormalGamma(...) or Reference(); got {prior!r}."
        )
    if intercept not in (True, False):
        raise ValueError(f"intercept must be True or False; got {intercept!r}.")
    data = training_data(X, y, weights, prior, bool(intercept))
    penalty = penalty_for(prior, data.columns)
    _require_enough_rows(data, prior, int(np.count_nonzero(penalty.flat)))
    solution = factorise(reduce(data, penalty).first, prior, data.observations, data)
    if note := boundary_note(solution, prior):
        warnings.warn(note, stacklevel=3)
    return solution, data


def factorise(
    reduction: Reduction, prior: Prior, observations: Observations, data: Data | None = None
) -> Solution:
    """`data` is searched for a false exact fit. A saved model has been through that already."""
    for form in _forms(reduction):
        evidence = _evidence(
            without_rounding_residual(form, reduction), reduction, prior, observations
        )
        tau = _learn_tau(evidence, reduction, prior, data)
        if not form.squared or tau.expect(partial(rounding_error, form)) <= ROUTE_TOLERANCE:
            break
    return Solution(reduction, tau)


def _require_enough_rows(data: Data, prior: Prior, flat_count: int) -> None:
    needed = flat_count + (prior.noise_df == 0)
    if len(data.y) >= needed:
        return
    rows = counted(len(data.y), "row")
    factors = "".join(
        f" The factor {data.columns.inputs[j]!r} has {counted(len(factor.levels), 'level')}."
        for j, factor in data.columns.factors.items()
    )
    if isinstance(prior, Reference):
        raise ValueError(
            f"Reference() needs more rows than coefficients, but there are {rows} for "
            f"{counted(flat_count, 'coefficient')}.{factors} Use Shrinkage(), or fewer columns."
        )
    raise ValueError(
        f"Too few rows: {rows} for {counted(flat_count, 'unshrunk coefficient')}, which need at "
        f"least {needed:,}.{factors} Add rows, or keep fewer columns unshrunk."
    )


def _forms(reduction: Reduction) -> Iterator[Form]:
    """The fast form where there is one, then the accurate one."""
    rows, columns = len(reduction.y), np.count_nonzero(reduction.active)
    large = rows > 2 and rows * columns > _ALWAYS_SVD
    if large and (form := by_kernel(reduction.Z, reduction.y, reduction.rss)):
        yield form
    yield reduction.svd


def _learn_tau(
    evidence: Evidence, reduction: Reduction, prior: Prior, data: Data | None
) -> TauPosterior:
    if not isinstance(prior, Shrinkage):
        return FixedTau(evidence, 1.0 if isinstance(prior, NormalGamma) else math.inf)
    if isinstance(prior.tau, float | int):
        return FixedTau(evidence, prior.tau)
    if not reduction.total_variance or (evidence.saturated and not reduction.y.any()):
        return FixedTau(evidence, 0.0)  # nothing to shrink, or nothing to explain
    if data is not None and not prior.noise_df:
        refuse_false_exact_fit(evidence.form, reduction, data)
    if isinstance(prior.tau, str):
        return FixedTau(evidence, evidence.maximiser())
    if prior.tau is None:
        if evidence.decay < 0:
            return FixedTau(evidence, math.inf)
        return IntegratedTau(integrate(evidence, UniformShare(reduction.total_variance)))
    tau_prior = ScipyPrior(prior.tau)
    if tau_prior.tail + evidence.decay <= 0:
        return FixedTau(evidence, math.inf)
    return IntegratedTau(integrate(evidence, tau_prior))


def _evidence(
    form: Form, reduction: Reduction, prior: Prior, observations: Observations
) -> Evidence:
    room = observations.used - reduction.flat_count
    df, prior_squares = prior.noise_df + room, prior.noise_df * (prior.noise_variance or 0.0)
    constant = math.lgamma(df / 2) + df / 2 * math.log(2) - room / 2 * math.log(2 * math.pi)
    constant += float(np.log(np.abs(reduction.flat_inverse.diagonal())).sum())
    if prior.noise_df:
        constant += prior.noise_df / 2 * math.log(prior_squares / 2)
        constant -= math.lgamma(prior.noise_df / 2)
    constant += observations.log_weight_sum / 2
    return Evidence(form, df, prior_squares, constant)
