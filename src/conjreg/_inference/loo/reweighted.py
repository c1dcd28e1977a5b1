"""Leaving rows out of a posterior that integrates several scales, by weighting its nodes again.

Without a row or a group, the posterior of the scales is the whole posterior over that member's
predictive density. At every node that density has a closed form, so one pass over the components
serves all members. The nodes were placed for the whole posterior, and a member that moves the
weights too far is left to be refitted.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from ..._linalg import Array, Index
from ..posterior import ConjugatePosterior
from ..scales import ScalesPosterior
from .downdate import Conditionals
from .own_tau import Members, Mixed

# Of the new weights from the old, as χ². A normal posterior that moves by one sd has e − 1.
_MOST_DIVERGENCE = 1.0
_MOST_ROUNDING = 1e-5  # in a log density

# From a component to batches of members in its axes: a key for each, and the members wanted.
Batches = Callable[[ConjugatePosterior], Iterator[tuple[int, Members, Index]]]


def reweighted(posterior: ScalesPosterior, batches: Batches) -> dict[int, Mixed]:
    """By key, the members of each batch for which the whole posterior's nodes serve."""
    weights, wanted = [], {}
    found: dict[int, list[Conditionals]] = defaultdict(list)
    for component in posterior.components():
        weights.append(component.weight * component.nodes.weight)
        for key, held, members in batches(component.posterior):
            wanted[key] = members
            try:
                found[key].append(held.at(component.nodes.tau, members))
            except np.linalg.LinAlgError:  # τ is so large that rounding has spoilt P_GG
                return {}
    weight = np.concatenate(weights)
    return {key: _mixed(members, weight, found.pop(key)) for key, members in wanted.items()}


def _mixed(members: Index, whole: Array, parts: list[Conditionals]) -> Mixed:
    at = Conditionals.joined(parts)
    log_weight = np.log(whole)[:, None] - at.log_density
    weight = special.softmax(log_weight, axis=0)
    divergence = (weight**2 / whole[:, None]).sum(axis=0) - 1
    is_sure = (divergence < _MOST_DIVERGENCE) & ((weight * at.doubt).sum(axis=0) < _MOST_ROUNDING)
    return Mixed(members, -special.logsumexp(log_weight, axis=0), weight, at).take(is_sure)
