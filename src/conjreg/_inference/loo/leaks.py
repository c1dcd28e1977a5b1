"""Data in which the other rows give away the y of the row left out, whatever the prior is."""

from ..._inputs import Data
from ..._linalg import Index
from ..._reduction import RowsAtHand, describe_relations, describe_ties, find_ties, shared_relations
from ..posterior import ConjugatePosterior


def tied_rows(posterior: ConjugatePosterior, data: Data, groups: Index) -> dict[int, Index]:
    """For each row that ties with others by chance, all the rows of its tie, which leave together.

    It refuses data in which the others give a row's y away. `groups` numbers what each row leaves
    with, and replicates within one group give nothing away.
    """
    reduced, gamma = posterior.reduced, posterior.gamma
    if not (reduced.active.any() and posterior.tau.nodes.tau.any()):
        return {}
    at_hand = RowsAtHand(data, posterior.spec.observations)
    ties = find_ties(at_hand, ~reduced.basis.flat).get(0)
    sets = ties.sets if ties else []
    cause = None
    astride = [rows for rows in sets if (groups[rows] != groups[rows[0]]).any()]
    if ties and astride and not ties.by_chance:
        cause = describe_ties(ties._replace(sets=astride), data)
    else:
        relations = shared_relations(gamma.form, gamma.scores, reduced, at_hand)
        if relations.number > (ties.surplus if ties else 0) and not relations.by_chance:
            cause = describe_relations(relations, at_hand)
    if cause:
        raise ValueError(
            "Leave-one-out would be far too optimistic, since other rows give away the y of the "
            f"row left out. {cause}"
        )
    return {i: rows for rows in sets for i in rows.tolist()} if ties and ties.by_chance else {}
