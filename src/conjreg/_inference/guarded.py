"""Solving for rows that have just arrived, so that σ does not collapse on a false exact fit."""

from dataclasses import replace

from .._base.wording import TooFewRowsError, log, option
from .._inputs.data import Data
from .._linalg.spectrum import Spectrum
from .._reduction import exact_fit as _exact_fit
from .._reduction import replicates as _replicates
from .._reduction.problem import Reduction
from .._reduction.replicates import Ties
from .infer import solve
from .posterior import Solution
from .tau_rules import FalseExactFit, Model


def ties_in(data: Data, model: Model, reduction: Reduction) -> dict[int, Ties]:
    """Those that would make σ collapse, by the position of each response that has any.

    A noise prior or a fixed τ prevents that, and the ties are then only reported.
    """
    ties = _replicates.find_ties(data, ~reduction.penalty.flat, model.observations.used)
    if model.can_collapse:
        return ties
    if replicates := next((each for each in ties.values() if not each.by_chance), None):
        log.warning(
            "Each row counts as a measurement of its own, so sigma and the intervals are too "
            f"small. {_replicates.describe(replicates, data)}"
        )
    return {}


def solve_guarded(
    model: Model,
    reduction: Reduction,
    data: Data,
    ties: Ties | None,
    spectrum: Spectrum | None = None,
) -> tuple[Solution, Model]:
    """The solution, and the model with its count of merged rows brought up to date."""
    if ties and not ties.by_chance:
        raise _refusal(_replicates.describe(ties, data))
    earlier = model.merged
    if ties:
        model = replace(model, merged=earlier + ties.surplus)
    try:
        solution = solve(model, reduction, data, spectrum)
    except FalseExactFit as found:
        if not found.relations.by_chance:
            cause = _exact_fit.describe(found.relations, data, model.observations)
            raise _refusal(cause) from None
        model = replace(model, merged=found.relations.number)
        return solve(model, reduction, None, spectrum), model
    if earlier and solution.spectrum.rss:  # the new rows have shown the noise that the ties hid
        model = replace(model, merged=0)
        solution = solve(model, reduction, None, spectrum)
    return solution, model


def _refusal(cause: str) -> TooFewRowsError:
    return TooFewRowsError(
        f"tau cannot be learned, since sigma would falsely collapse to 0. {cause} Failing that, "
        f"give a noise prior ({option('noise_df')} and {option('noise_variance')}) that outweighs "
        "those rows, or fix tau."
    )
