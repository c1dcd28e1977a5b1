"""Solving for rows that have just arrived, so that σ does not collapse on a false exact fit."""

from dataclasses import replace

from . import _exact_fit, _replicates
from ._learn import FalseExactFit, Model
from ._reduction import Reduction
from ._replicates import Ties
from ._solution import Solution
from ._solve import solve
from ._spectrum import Spectrum
from ._training import Data
from ._wording import TooFewRowsError, option


def ties_in(data: Data, model: Model, reduction: Reduction) -> dict[int, Ties]:
    """Those that would mislead this model, by the position of each response that has any."""
    if not model.can_collapse:
        return {}
    return _replicates.find_ties(data, ~reduction.penalty.flat, model.observations.used)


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
        f"tau cannot be learned, since sigma would falsely collapse to 0. {cause} Alternatively, "
        f"give a noise prior ({option('noise_df')} and {option('noise_variance')}) or fix tau."
    )
