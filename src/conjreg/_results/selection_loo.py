"""Leave-one-out for a selection, with a verdict on where its reweighting can be trusted."""

from collections.abc import Iterable, Sequence

import numpy as np

from .._base import counted, listing
from .._inference.loo import RowsLeftOut
from .._inference.selection import GivenStates, SetPosterior, affordable, is_complete, reweighted
from .._inputs import Data
from .left_out import scored
from .loo_notes import held_fixed_notes, row_notes
from .loo_result import Loo, row_name
from .result import AnyResult

# A row's score is in doubt if its Pareto k is above the first, and the effective share of the draws
# is below the second. Ratios that hardly vary can have a tail of any shape, and it does no harm.
_GOOD_K, _AMPLE_EFFICIENCY = 0.7, 0.1


def leave_out_of_selection(
    found: AnyResult, given: GivenStates, data: Data, sets: SetPosterior, doubts: Sequence[str]
) -> Loo:
    """`given` must be from these very rows, in their order."""
    # The background's own leave-one-out finds the rows for which reweighting would flatter the
    # model: those that have a twin, or that supply a column's scale. It predicts them honestly.
    rows = RowsLeftOut(given.posterior, data)
    of_background = list(rows.predictions())
    if sets.zellners_g is not None:  # That prior does not depend on the columns' scales.
        rows.rescaled, rows.far_out = {}, []
    unusual = sorted({*rows.together, *rows.rescaled, *rows.far_out} - {*rows.alone, *rows.refused})
    is_usual = np.ones(len(data.y), dtype=bool)
    is_usual[[*unusual, *rows.alone, *rows.refused]] = False
    predictions = [each for each in of_background if np.isin(each.rows, unusual).all()]

    fewer = affordable(given, len(data.y))
    pareto_k, efficiency = np.full((2, len(data.y)), np.nan)
    for each in reweighted(fewer, data, is_usual):
        predictions.append(each.predicted)
        pareto_k[each.predicted.rows] = each.pareto_k
        efficiency[each.predicted.rows] = each.efficiency

    def names(which: Iterable[int]) -> str:
        labels = list(data.row_labels)
        return listing((row_name(data.row_labels, labels[i]) for i in which), show=str)

    notes = list(row_notes(data, rows))
    if sets.zellners_g is None:
        notes += held_fixed_notes(given.posterior.spec.prior, data, rows)
    else:
        notes.append(
            "Each set's prior is built once, from all rows. The rest is refitted as each row is "
            "left out."
        )
    if unusual:
        notes.append(
            f"These rows are predicted by a model that has no large effects: {names(unusual)}."
        )
    if sets.exact and is_complete(fewer.states):
        return scored(found, data, predictions, rows.kept_only_misses(), notes)

    doubtful = np.flatnonzero((pareto_k > _GOOD_K) & (efficiency < _AMPLE_EFFICIENCY))
    if len(doubtful):
        doubts = [
            *doubts,
            f"Pareto k is above {_GOOD_K}, with few effective draws, for {len(doubtful):,} of "
            f"{counted(len(data.y), 'row')} ({names(doubtful)}). Those scores are unreliable, and "
            "usually too high; select again without each of those rows to be sure.",
        ]
    return scored(found, data, predictions, rows.kept_only_misses(), notes, pareto_k, doubts)
