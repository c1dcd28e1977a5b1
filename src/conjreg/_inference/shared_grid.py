"""Many evidences on one grid of τ: those of many responses, or of the rows left out in turn.

Each function answers for the members that it can answer for accurately, and leaves the rest to
be solved one by one.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .._linalg import Array, Index, product
from .conjugate import Evidence
from .quadrature import Rule
from .tau_priors import TauPrior

# For some τ and some members, the log evidence up to a constant for each: a row for each τ.
LogEvidences = Callable[[Array, Index], Array]

_WIDTH, _REACH = 6.0, 560.0  # t = the prior's middle + _WIDTH × sinh(u), out to ± _REACH
_FIRST_SIZE, _MOST_HALVINGS, _LARGEST_SIZE = 129, 12, 4097
_TOLERANCE = 1e-6  # on the rule with half the nodes; for a smooth prior the error is its square

_STEP, _HALF_STENCIL = 0.2, 5
_TO_POLYNOMIAL = np.linalg.inv(np.vander(np.arange(-_HALF_STENCIL, _HALF_STENCIL + 1.0)))
LEVEL = 18.0  # this far beyond `log_tau_range`, the evidence is at its limit


def integrate_each(
    log_evidences: LogEvidences, members: Index, prior: TauPrior, typical: Evidence
) -> Iterator[tuple[Index, Array, Array, Array]]:
    """Members, nodes, a column of posterior weights for each member, and their log evidences.

    The trapezoid rule's step is halved, over the range that still matters, for the members that
    have not settled.
    """
    ends = np.clip(prior.middle + np.array([-_REACH, _REACH]), -690, math.log(typical.ceiling))
    low, high = np.arcsinh((ends - prior.middle) / _WIDTH)
    rule = Rule(prior, prior.middle, _WIDTH, low, high, _FIRST_SIZE)
    reach = 30 + typical.form.rank / 16  # a coarse grid can step over a narrow second peak
    for _ in range(_MOST_HALVINGS):
        tau = rule.tau_at(rule.u)
        weighted = rule.weigh(log_evidences(tau, members))
        weight, depth = weighted.weight, weighted.depth
        contained = depth[[0, -1]].max(axis=0) < -25
        settled = contained & (weighted.error < _TOLERANCE)
        settled &= weight.max(axis=0) < 0.3  # two nodes astride a spike can agree by chance
        if settled.any():
            matter = weight[:, settled].max(axis=1) > 1e-20
            own = weight[np.ix_(matter, settled)]
            yield members[settled], tau[matter], own, weighted.log_integral[settled]
        if not (left := contained & ~settled).any():
            return
        first, last = np.flatnonzero(depth[:, left].max(axis=1) > -reach)[[0, -1]]
        u, members = rule.u[max(first - 1, 0) : last + 2], members[left]
        rule = replace(rule, low=u[0], high=u[-1], size=2 * len(u) - 1)
        if rule.size > _LARGEST_SIZE:
            return


def maximise_each(
    log_evidences: LogEvidences,
    members: Index,
    low: float,
    high: float,
    limits: tuple[float, float],
) -> Array:
    """Each member's best τ for log τ from `low` to `high`, or NaN if that is in doubt.

    A member that is highest at an end gets that end's value in `limits`.
    """
    t = np.arange(low, high + _STEP, _STEP)
    heights, each = log_evidences(np.exp(t), members), np.arange(len(members))
    rounding = 1e-13 * (100 + np.abs(heights).max(axis=0))
    rises = np.diff(heights, axis=0)
    is_peak = (rises[:-1] > rounding) & ~(rises[1:] > rounding)
    peaks = np.where(is_peak, heights[1:-1], -np.inf)
    top = peaks.argmax(axis=0) + 1

    # Near its peak each evidence is a polynomial through the grid, to about nine digits.
    inside = is_peak.any(axis=0) & (top >= _HALF_STENCIL) & (top < len(t) - _HALF_STENCIL)
    stencil = (top + np.arange(-_HALF_STENCIL, _HALF_STENCIL + 1)[:, None]).clip(0, len(t) - 1)
    terms = product(_TO_POLYNOMIAL, heights[stencil, each] - heights[top, each])
    slope = terms[:-1] * np.arange(2 * _HALF_STENCIL, 0, -1)[:, None]
    bend = slope[:-1] * np.arange(2 * _HALF_STENCIL - 1, 0, -1)[:, None]
    x = np.zeros(len(members))
    for _ in range(5):
        x = np.clip(x - _horner(slope, x) / np.minimum(_horner(bend, x), -1e-300), -1, 1)
    height = np.where(inside, heights[top, each] + _horner(terms, x), -np.inf)

    # Between its nodes, another peak can rise by an eighth of its second difference.
    peaks -= np.diff(rises, axis=0) / 7
    peaks[top - 1, each] = -np.inf
    candidates = np.array(
        [heights[0], heights[-1], height - 10 * rounding, peaks.max(axis=0) - 10 * rounding]
    )
    return np.asarray(
        np.choose(candidates.argmax(axis=0), [*limits, np.exp(t[top] + _STEP * x), np.nan])
    )


def _horner(terms: Array, x: Array) -> Array:
    value: Array = terms[0].copy()
    for term in terms[1:]:
        value *= x
        value += term
    return value
