"""Inference for rows that have just arrived, so that σ does not collapse on a false exact fit."""

from dataclasses import replace

from .._base import UnidentifiedError, log, option
from .._inputs import Specification
from .._linalg import SpectralForm
from .._reduction import (
    ReducedProblem,
    RowsAtHand,
    Ties,
    describe_relations,
    describe_ties,
    find_ties,
)
from .inferring import FalseExactFit, infer
from .posterior import ConjugatePosterior


def ties_in(at_hand: RowsAtHand, spec: Specification, reduced: ReducedProblem) -> dict[int, Ties]:
    """The ties that would make σ collapse, by the position of each response that has any.

    A noise prior or a fixed τ prevents that, and the ties are then only reported.
    """
    ties = find_ties(at_hand, ~reduced.basis.flat)
    if spec.prior.can_collapse:
        return ties
    if replicates := next((each for each in ties.values() if not each.by_chance), None):
        log.warning(
            "The fit treats repeated rows as independent, so sigma and the intervals are too "
            f"small. {describe_ties(replicates, at_hand.data)}"
        )
    return {}


def infer_guarded(
    spec: Specification,
    reduced: ReducedProblem,
    at_hand: RowsAtHand,
    ties: Ties | None,
    form: SpectralForm | None = None,
) -> ConjugatePosterior:
    """Refuse replicates, and count rows that are tied by chance as one."""
    if ties and not ties.by_chance:
        raise _refusal(describe_ties(ties, at_hand.data))
    earlier = spec.merged
    if ties:
        spec = replace(spec, merged=earlier + ties.surplus)
    try:
        posterior = infer(spec, reduced, at_hand, form)
    except FalseExactFit as found:
        if not found.relations.by_chance:
            raise _refusal(describe_relations(found.relations, at_hand)) from None
        return infer(replace(spec, merged=found.relations.number), reduced, None, form)
    if earlier and posterior.gamma.scores.rss:  # the new rows show the noise that the ties hid
        return infer(replace(spec, merged=0), reduced, None, form)
    return posterior


def _refusal(cause: str) -> UnidentifiedError:
    return UnidentifiedError(
        f"tau cannot be learned, since sigma would falsely collapse to 0. {cause} Failing that, "
        f"give a noise prior ({option('noise_df')} and {option('noise_variance')}) that outweighs "
        "those rows, or fix tau."
    )
