"""Data in which the other rows give away the y of the row left out, whatever the prior is."""

from ..._inputs.data import Data
from ..._linalg.products import Index
from ..._reduction import exact_fit as _exact_fit
from ..._reduction import replicates as _replicates
from ..._results.posterior import Posterior


def tied_sets(post: Posterior, data: Data) -> list[Index]:
    """The rows to leave out together. Refuses data in which the others give a row's y away."""
    solution, reduction = post._solution, post._solution.reduction
    if not (reduction.active.any() and solution.tau.nodes.tau.any()):
        return []
    ties = _replicates.find_ties(data, ~reduction.penalty.flat, post.rows).get(0)
    sets = ties.sets if ties else []
    cause = None
    if ties and not ties.by_chance:
        cause = _replicates.describe(ties, data)
    else:
        form = _exact_fit.without_rounding_residual(solution.spectrum, reduction)
        relations = _exact_fit.shared_relations(form, reduction, data, post._observations)
        if relations.number > (ties.surplus if ties else 0) and not relations.by_chance:
            cause = _exact_fit.describe(relations, data, post._observations)
    if cause:
        raise ValueError(
            "Leave-one-out would be far too optimistic, since other rows give away the y of the "
            f"row left out. {cause}"
        )
    return sets
