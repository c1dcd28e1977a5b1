"""Adding rows to a fit. The reduced problem gives back compressed rows for the old data."""

from .._base import listing, option, require_fit, require_values
from .._inputs import Data, Specification, resolve
from .._reduction import (
    ReducedProblems,
    RowsAtHand,
    basis_for,
    compressed_for,
    merged,
    project_compressed,
    with_new_coding,
)
from .guarded import infer_guarded, ties_in
from .inferring import infer
from .posterior import ConjugatePosterior


def updated(old: ConjugatePosterior, data: Data) -> ConjugatePosterior:
    spec, problems, at_hand = extended(old.spec, ReducedProblems.of(old.base), data)
    # Without the old rows, a fit that was exact all along cannot be told from a false one.
    if old.evidence.decay < 0:
        return infer(spec, problems.first)
    ties = ties_in(at_hand, spec, problems.first).get(0)
    return infer_guarded(spec, problems.first, at_hand, ties)


def extended(
    spec: Specification, old: ReducedProblems, data: Data
) -> tuple[Specification, ReducedProblems, RowsAtHand]:
    if data.weights is None and spec.observations.weighted:
        raise ValueError(
            "The fit has weights, so the new rows need them too, on the same scale "
            f"({option('weights')})."
        )
    count, width = spec.observations.used + data.observations.used, data.columns.width
    require_fit(count, width)
    require_values(3 * min(count, width) * width, "This update", "Fit all of the rows instead.")
    rows, prior, basis = old.rows(data.columns.intercept), spec.prior, old.first.basis
    if data.columns.factors != spec.columns.factors:
        if prior.is_written_out:
            new = [name for name in data.columns.names if name not in spec.columns.names]
            raise ValueError(f"The NormalGamma prior has no entry for {listing(new)}. Fit again.")
        rows = with_new_coding(rows, spec.columns, data.columns)
    # Zellner's prior depends on the rows, and an old file may have scaled each level alone.
    if prior.from_design or data.columns.factors:
        prior = resolve(prior.given, data.columns, count)
        basis = basis_for(prior, data.columns)
    total = spec.observations.plus(data.with_whole_values(prior.given).observations)
    at_hand = RowsAtHand(data, total, are_added=True)
    problems = project_compressed(merged(rows, compressed_for(data, basis)), basis, at_hand)
    return Specification(prior, data.columns, total, spec.merged), problems, at_hand
