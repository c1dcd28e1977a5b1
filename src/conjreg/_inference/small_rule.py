"""Few nodes for many marginals.

Quantiles cost (combinations) × (nodes) × (Newton steps) evaluations of the T distribution. A
Gauss rule for τ's posterior needs 6 to 48 nodes where the trapezoid rule has 129. It is accepted
only after it reproduces the full rule on the combinations that are most sensitive to τ.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from itertools import islice, starmap
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr, stdtrit

from .._distributions import quick_cdf
from .._linalg import Array, Index, product
from .conjugate import TINY, Nodes, VarianceParts
from .gauss import growing_rules
from .posterior import ConjugatePosterior
from .quadrature import Grid

# The rules in a round are tried together, which costs little more than trying one.
_ROUNDS = ((6, 8, 10, 13), (16, 19, 21, 23, 26), (29, 34, 40, 48))
_TOLERANCE = 1e-7  # on a probability F, in units of √(F(1 − F))
_LEAST_VARIANCE = 1e-6  # is added to F(1 − F), so that the far tails need not be exact
_LANDMARKS = (0.002, 0.5, 0.998)  # quantiles of τ
_LOW, _TYPICAL, _HIGH = range(3)
# Rules are tested at these quantiles, and their mirror images, of a landmark's T distribution.
_PROBES = (
    (_LOW, 0.16),
    (_TYPICAL, 0.001),
    (_TYPICAL, 0.025),
    (_TYPICAL, 0.3),
    (_TYPICAL, 0.48),
    (_HIGH, 0.16),
    (_HIGH, 0.38),
    (_HIGH, 0.48),
)
# The rules are polynomial in tanh((t − peak) / _REACH), which levels off as the integrands do.
_REACH = 7.0
_NEAR_ONE = 1 - 1e-15

_FEW_SIZES = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 30, 40)
_TRIAL_POINTS = np.arange(-12.0, 12.5, 0.75)  # twice their logarithms, from the mean of t
_TRIAL_SCORES = np.arange(-2.0, 2.5, 0.5)[:, None]
# A variance is taken to level off this far from the mean of t, and may be off by this many times
# the tolerance.
_VARIANCE_REACH, _VARIANCE_SLACK = 6.0, 10.0


class _Round(NamedTuple):
    """Several rules, with their nodes laid end to end."""

    nodes: Nodes
    starts: Index  # of each rule, and then the end of the last

    def rule(self, place: int) -> Nodes:
        return self.nodes.take(slice(*self.starts[place : place + 2]))


class SmallRules:
    """Chooses a rule for each block of combinations, whatever the order or thread that asks."""

    def __init__(self, posterior: ConjugatePosterior, grid: Grid) -> None:
        self._posterior, self._grid = posterior, grid
        self._full = _Round(grid.nodes, np.array([0, grid.size]))
        self._untried = _in_tau(grid, [size for sizes in _ROUNDS for size in sizes])
        self._rounds: list[_Round] = []
        self._finding_a_round = threading.Lock()
        self._probed = np.tile([landmark for landmark, _ in _PROBES], 2)
        points = stdtrit(posterior.evidence.df, [q for _, q in _PROBES])
        self._points = np.append(points, -points)[:, None]
        places = np.searchsorted(np.cumsum(grid.nodes.weight), _LANDMARKS)
        self._landmarks = grid.nodes.take(places)

    def choose(self, parts: VarianceParts) -> Nodes:
        probes, x = self._probes(parts)
        exact = self._probabilities(probes, x, self._full)
        allowed = _TOLERANCE * np.sqrt(np.abs(exact * (1 - exact)) + _LEAST_VARIANCE)
        for rules in self._candidates():
            errors = np.abs(self._probabilities(probes, x, rules) - exact)
            passes = (errors <= allowed).all(axis=(1, 2))
            if passes.any():
                return rules.rule(int(passes.argmax()))
        return self._grid.nodes

    def _candidates(self) -> Iterator[_Round]:
        """Each round is found when it is first needed."""
        for place, sizes in enumerate(_ROUNDS):
            with self._finding_a_round:
                if place == len(self._rounds):
                    rules = list(islice(self._untried, len(sizes)))
                    if not rules:  # The grid has too few nodes with weight.
                        return
                    tau, weight = map(np.concatenate, zip(*rules, strict=True))
                    starts = np.cumsum([0, *sizes[: len(rules)]])
                    self._rounds.append(_Round(self._grid.evidence.nodes(tau, weight), starts))
            yield self._rounds[place]

    def _probes(self, parts: VarianceParts) -> tuple[VarianceParts, Array]:
        """The combinations whose location or scale moves most with τ, and where to test them."""
        location, squared_scale = self._posterior.gamma.student_t(parts, self._landmarks)
        scale = np.sqrt(squared_scale + TINY)
        ends = [_LOW, _HIGH]
        drift = np.abs(location[ends] - location[_TYPICAL])
        drift /= np.minimum(scale[ends], scale[_TYPICAL])
        stretch = scale[ends] / scale[_TYPICAL]
        chosen = np.unique(np.vstack([drift, stretch, -stretch]).argmax(axis=1))
        where = np.ix_(self._probed, chosen)
        return parts.take(chosen), location[where] + self._points * scale[where]

    def _probabilities(self, probes: VarianceParts, x: Array, rules: _Round) -> Array:
        """The probability below x, with axes over the rules, the points and the probes."""
        location, squared_scale = self._posterior.gamma.student_t(probes, rules.nodes)
        z = (x - location[:, None]) / np.sqrt(squared_scale[:, None] + TINY)
        terms = quick_cdf(self._posterior.evidence.df, z) * rules.nodes.weight[:, None, None]
        return np.add.reduceat(terms, rules.starts[:-1])


def gauss_rules(grid: Grid, sizes: Sequence[int]) -> Iterator[Nodes]:
    """Gauss rules of growing size for the grid's own weights."""
    return starmap(grid.evidence.nodes, _in_tau(grid, sizes))


def _in_tau(grid: Grid, sizes: Sequence[int]) -> Iterator[tuple[Array, Array]]:
    """The same, as values of τ and their weights."""
    values = grid.peak + grid.width * np.sinh(grid.u)
    for t, weight in gauss_rules_for(values, grid.nodes.weight, grid.peak, sizes):
        yield grid.prior.tau(t), weight


def few_nodes(t: Array, weight: Array, tolerance: float, drift: float = 0.0) -> tuple[Array, Array]:
    """The smallest Gauss rule that stands in for these weighted values of a log variance.

    A rule is tried on the probability that a normal with the variance eᵗ falls below each of many
    points, and more loosely on two bounded functions that follow eᵗ and e⁻ᵗ, as variances do. It is
    also tried on a normal whose mean moves by `drift` of its sds for each sd of t.
    """
    centre = float((weight * t).sum())
    points = centre + _TRIAL_POINTS[:, None]
    slope = drift / math.sqrt((weight * (t - centre) ** 2).sum() + TINY)

    def averages(t: Array, weight: Array) -> Array:
        probabilities = ndtr(np.exp(np.minimum(points - t, _REACH) / 2))
        probabilities = np.vstack([probabilities, ndtr(_TRIAL_SCORES - slope * (t - centre))])
        variances = expit(np.array([t - centre, centre - t]) - _VARIANCE_REACH)
        log_variances = np.log(product(variances, weight))
        return np.append(product(probabilities, weight), log_variances / _VARIANCE_SLACK)

    exact = averages(t, weight)
    rule = t, weight  # values that are all the same have no Gauss rule, and stand for themselves
    for rule in gauss_rules_for(t, weight, centre, _FEW_SIZES):
        if np.abs(averages(*rule) - exact).max() < tolerance:
            break
    return rule


def gauss_rules_for(
    t: Array, weight: Array, centre: float, sizes: Sequence[int]
) -> Iterator[tuple[Array, Array]]:
    """Gauss rules of growing size for weighted values of t, each as its nodes and weights."""
    for points, weights in growing_rules(np.tanh((t - centre) / _REACH), weight, sizes):
        yield centre + _REACH * np.arctanh(points.clip(-_NEAR_ONE, _NEAR_ONE)), weights
