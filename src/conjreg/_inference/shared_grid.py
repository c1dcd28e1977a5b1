"""Many evidences on one grid of τ: those of many responses, or of the rows left out in turn.

Each function answers for the members that it can answer for accurately, and leaves the rest to
be solved one by one.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._linalg import Array, Index
from .conjugate import TINY, Evidence
from .interpolation import Polynomials
from .quadrature import FIRST_SIZE, LEAST_LOG_TAU, Rule, negligible_depth
from .tau_priors import TauPrior

# For some τ and some members, the log evidence up to a constant for each: a row for each τ.
LogEvidences = Callable[[Array, Index], Array]

LEVEL = 18.0  # this far beyond `log_tau_range`, the evidence has levelled off at its limit
SEARCH_STEP = 0.2  # in log τ

_WIDTH, _REACH = 6.0, 560.0  # t = the prior's middle + _WIDTH × sinh(u), out to ± _REACH
_MOST_HALVINGS, _LARGEST_SIZE = 12, 4097
_TOLERANCE = 1e-6  # on the rule with half the nodes; for a smooth prior the error is its square
_LEAST_FALL = 25.0  # nats from a member's peak to either end of the grid
_PEAK_WEIGHT = 0.3  # with more on one node, two nodes astride a spike could agree by chance
_NEGLIGIBLE_DEPTH = 45.0  # nats below every member's peak, at which a node is dropped
_LIGHT_TAIL = 3.0  # if log τ's density falls this fast, the nodes with weight give τ's mean too

# Near its peak, each evidence is a polynomial through these nodes, to about nine digits.
_HALF_STENCIL = 5
_STENCIL = np.arange(-_HALF_STENCIL, _HALF_STENCIL + 1)
_NEWTON_STEPS = 5
_ROUNDING = 1e-13  # of a log evidence, relative to its size
_LEAST_SIZE = 100.0  # a log evidence near 0 is still a sum of terms about this large
_CLEAR_LEAD = 10  # an inner peak must beat the ends by this many times the rounding
# Between its nodes, a parabola rises by at most an eighth of its second difference.
_MOST_RISE = 1 / 7


class Settled(NamedTuple):
    """Some of the members, and their posteriors of τ."""

    members: Index
    tau: Array
    weight: Array  # a row for each τ, and a column for each member
    log_evidence: Array


class SearchRange(NamedTuple):
    """Where to look for the best log τ, and which τ a peak at either end stands for."""

    low: float
    high: float
    tau_below: float  # NaN if the true peak would then lie beyond the end
    tau_above: float


def integrate_each(
    log_evidences: LogEvidences, members: Index, prior: TauPrior, typical: Evidence
) -> Iterator[Settled]:
    """Halve the trapezoid rule's step, over the range that still matters, until members settle."""
    ends = prior.middle + np.array([-_REACH, _REACH])
    ends = np.clip(ends, LEAST_LOG_TAU, math.log(typical.ceiling))
    low, high = np.arcsinh((ends - prior.middle) / _WIDTH)
    rule = Rule(prior, prior.middle, _WIDTH, low, high, FIRST_SIZE)
    tau = rule.tau_at(rule.u)
    heights = log_evidences(tau, members)
    for _ in range(_MOST_HALVINGS):
        weighted = rule.weigh(heights)
        weight, depth = weighted.weight, weighted.depth
        contained = depth[[0, -1]].max(axis=0) < -_LEAST_FALL
        settled = contained & (weighted.error < _TOLERANCE) & (weight.max(axis=0) < _PEAK_WEIGHT)
        if 1 < prior.tail + typical.decay < _LIGHT_TAIL:
            # Variances need the mean of τ, which draws on nodes that have next to no weight.
            integrand = depth + np.log(tau)[:, None]
            depth = np.maximum(depth, integrand - integrand.max(axis=0))
        if settled.any():
            matter = depth[:, settled].max(axis=1) > -_NEGLIGIBLE_DEPTH
            own = weight[np.ix_(matter, settled)]
            yield Settled(members[settled], tau[matter], own, weighted.log_integral[settled])

        unsettled = contained & ~settled
        if not unsettled.any():
            return
        members = members[unsettled]
        has_weight = depth[:, unsettled].max(axis=1) > -negligible_depth(typical)
        first, last = np.flatnonzero(has_weight)[[0, -1]]
        matters = slice(max(first - 1, 0), last + 2)
        u, known = rule.u[matters], heights[matters, unsettled]
        rule = replace(rule, low=u[0], high=u[-1], size=2 * len(u) - 1)
        if rule.size > _LARGEST_SIZE:
            return
        tau, heights = rule.tau_at(rule.u), np.empty((rule.size, len(members)))
        heights[::2], heights[1::2] = known, log_evidences(tau[1::2], members)


def maximise_each(log_evidences: LogEvidences, members: Index, search: SearchRange) -> Array:
    """Each member's τ of highest evidence, or NaN if that is in doubt."""
    t = np.arange(search.low, search.high + SEARCH_STEP, SEARCH_STEP)
    heights = log_evidences(np.exp(t), members)
    each = np.arange(len(members))
    rounding = _ROUNDING * (_LEAST_SIZE + np.abs(heights).max(axis=0))
    rises = np.diff(heights, axis=0)
    is_peak = (rises[:-1] > rounding) & ~(rises[1:] > rounding)
    peaks = np.where(is_peak, heights[1:-1], -np.inf)
    top = peaks.argmax(axis=0) + 1

    stencil = (top + _STENCIL[:, None]).clip(0, len(t) - 1)
    shift, gain = _polynomial_peaks(heights[stencil, each] - heights[top, each])
    has_stencil = is_peak.any(axis=0) & (top >= _HALF_STENCIL) & (top < len(t) - _HALF_STENCIL)
    best_height = np.where(has_stencil, heights[top, each] + gain, -np.inf)
    best_tau = np.exp(t[top] + SEARCH_STEP * shift)

    other_peaks = peaks - _MOST_RISE * np.diff(rises, axis=0)
    other_peaks[top - 1, each] = -np.inf
    lead = _CLEAR_LEAD * rounding
    candidates = [heights[0], heights[-1], best_height - lead, other_peaks.max(axis=0) - lead]
    answers: list[Any] = [search.tau_below, search.tau_above, best_tau, np.nan]
    return np.asarray(np.choose(np.argmax(candidates, axis=0), answers))


def _polynomial_peaks(heights: Array) -> tuple[Array, Array]:
    """The place and height of each column's peak, within a step of the stencil's middle."""
    curves = Polynomials.through(heights)
    slope = curves.derivative()
    bend = slope.derivative()
    x = np.zeros(heights.shape[1])
    for _ in range(_NEWTON_STEPS):
        step = slope.at(x) / np.minimum(bend.at(x), -TINY)
        x = np.clip(x - step, -1, 1)
    return x, curves.at(x)
