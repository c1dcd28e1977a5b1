"""The way from checked data to a posterior: resolve the prior, reduce, and infer."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._base import UnidentifiedError, counted, in_terms
from .._inputs import (
    Data,
    Prior,
    Specification,
    as_annotated,
    coded_as,
    more_data,
    named_values,
    resolve,
)
from .._linalg import ImplicitZ, own_threads
from .._reduction import ReducedProblems, Training, basis_for, project, rows_at_hand
from .guarded import infer_guarded, ties_in
from .inferring import infer
from .posterior import ConjugatePosterior

_SAME_FIT = 1e-6  # relative in the means, and absolute in the log evidence


def posterior_of(training: Training, prior: Prior) -> ConjugatePosterior:
    with own_threads(training.observations.used, training.columns.width):
        spec, problems = specified_and_reduced(training, prior)
        reduced, at_hand = problems.first, rows_at_hand(training)
        posterior = infer_guarded(spec, reduced, at_hand, ties_in(at_hand, spec, reduced).get(0))
        if isinstance(reduced.Z, ImplicitZ):
            _ = posterior.gamma_mean  # now, so that means never need X again
    return posterior


def specified_and_reduced(
    training: Training, prior: Prior
) -> tuple[Specification, ReducedProblems]:
    if isinstance(training, Data):
        training = training.with_whole_values(prior)
    columns = training.columns
    resolved = resolve(prior, columns, training.observations.used)
    spec = Specification(resolved, columns, training.observations)
    basis = basis_for(spec.prior, columns)
    _require_enough_rows(spec, int(np.count_nonzero(basis.flat)))
    return spec, project(training, basis)


def _require_enough_rows(spec: Specification, flat_count: int) -> None:
    if spec.prior.from_design and spec.observations.used <= spec.columns.width:
        raise UnidentifiedError(
            "Zellner's prior needs more rows than coefficients, but there are "
            f"{counted(spec.observations.used, 'row')} for {spec.columns.width:,}. Use fewer "
            f"columns, or {in_terms('Shrinkage()', 'leave out --g')}."
        )
    needed = flat_count if spec.prior.noise.a else flat_count + 1
    if spec.observations.used >= needed:
        return
    rows, columns = counted(spec.observations.used, "row"), spec.columns
    factors = "".join(
        f" The factor {columns.inputs[j]!r} has {counted(len(factor.levels), 'level')}."
        for j, factor in columns.factors.items()
    )
    if not spec.prior.terms:
        remedy = in_terms(
            "Use Shrinkage(), or fewer columns.",
            "Every column but the responses is a predictor, unless --x names them. Name fewer, or "
            "leave out --reference.",
        )
        raise UnidentifiedError(
            f"{in_terms('Reference()', '--reference')} needs more rows than coefficients, but "
            f"there are {rows} for {counted(flat_count, 'coefficient')}.{factors} {remedy}"
        )
    raise UnidentifiedError(
        f"Too few rows: {rows} for {counted(flat_count, 'unshrunk coefficient')}, which need at "
        f"least {needed:,}.{factors} Add rows, or keep fewer columns unshrunk."
    )


def with_its_data(
    posterior: ConjugatePosterior, X: Any, y: Any, weights: Any, by: Any = None
) -> tuple[ConjugatePosterior, Data]:
    """The same posterior from these data, if they are its own in any order. It keeps no rows."""
    if X is None or y is None:
        raise ValueError("Give both X and y, as they were given to fit, or neither.")
    spec = posterior.spec
    X = as_annotated(X, spec.columns)
    y = coded_as(named_values(X, y, "y"), spec.observations.classes)
    codes = replace(spec.observations.codes, guarded=False)
    data = more_data(X, y, weights, spec.columns, several=False, na=codes, by=by)
    if data.columns.names == spec.columns.names and len(data.y) == spec.observations.used:
        again = infer(spec, project(data, posterior.base.basis).first, ratios=posterior.learned)
        mean, expected = (each.mean(each.reduced.coefficients()) for each in (again, posterior))
        same_mean = np.abs(mean - expected).max() <= _SAME_FIT * np.abs(expected).max()
        evidences = again.log_evidence, posterior.log_evidence
        if same_mean and math.isclose(*evidences, abs_tol=_SAME_FIT):
            return again, data
    same = in_terms("X, y and weights", "files, --weights and --average")
    raise ValueError(
        f"These are not the data of this fit. Give the {same} that fit was given. For new rows, "
        "use predict."
    )
