"""Few nodes for many marginals.

Quantiles cost (combinations) × (nodes) × (Newton steps) evaluations of the T distribution. A
Gauss rule for τ's posterior needs 6 to 48 nodes where the trapezoid rule has 129. It is accepted
only after it reproduces the full rule on the combinations that are most sensitive to τ.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from scipy.special import expit, ndtr, stdtrit

from .._distributions import StudentMixtures
from .._linalg import Array, product
from .conjugate import TINY, Nodes, VarianceParts
from .gauss import growing_rules
from .posterior import ConjugatePosterior
from .quadrature import Grid

_SIZES = (6, 9, 13, 19, 26, 34, 48)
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


class SmallRules:
    """Chooses a rule for each block of combinations."""

    def __init__(self, posterior: ConjugatePosterior, grid: Grid) -> None:
        self._posterior, self._full = posterior, grid.nodes
        self._untried = gauss_rules(grid, _SIZES)
        self._rules: list[Nodes] = []
        self._last = 0
        self._probed = np.tile([landmark for landmark, _ in _PROBES], 2)
        points = stdtrit(posterior.evidence.df, [q for _, q in _PROBES])
        self._points = np.append(points, -points)[:, None]
        places = np.searchsorted(np.cumsum(grid.nodes.weight), _LANDMARKS)
        self._landmarks = grid.nodes.take(places)

    def choose(self, parts: VarianceParts) -> Nodes:
        probes, x = self._probes(parts)
        exact = self._probabilities(probes, x, self._full)
        allowed = _TOLERANCE * np.sqrt(np.abs(exact * (1 - exact)) + _LEAST_VARIANCE)
        # Blocks are usually alike, so the search starts just below the last choice.
        start = max(self._last - 1, 0)
        for place, rule in islice(enumerate(self._candidates()), start, None):
            if (np.abs(self._probabilities(probes, x, rule) - exact) <= allowed).all():
                self._last = place
                return rule
        return self._full

    def _candidates(self) -> Iterator[Nodes]:
        yield from self._rules
        for rule in self._untried:
            self._rules.append(rule)
            yield rule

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
        x = location[where] + self._points * scale[where]
        return parts.take(chosen), x.ravel()

    def _probabilities(self, probes: VarianceParts, x: Array, nodes: Nodes) -> Array:
        location, squared_scale = self._posterior.gamma.student_t(probes, nodes)
        df, inverse_scale = self._posterior.evidence.df, 1 / np.sqrt(squared_scale + TINY)
        mixtures = StudentMixtures(df, nodes.weight, location, inverse_scale, tabulated=True)
        return mixtures.take(np.arange(len(x)) % len(probes.flat)).tail(x)


def gauss_rules(grid: Grid, sizes: Sequence[int]) -> Iterator[Nodes]:
    """Gauss rules of growing size for the grid's own weights."""
    values = grid.peak + grid.width * np.sinh(grid.u)
    for t, weight in gauss_rules_for(values, grid.nodes.weight, grid.peak, sizes):
        yield grid.evidence.nodes(grid.prior.tau(t), weight)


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
