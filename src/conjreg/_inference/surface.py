"""A density in one or two dimensions, each of whose values costs a factorisation.

Its logarithm is nearly a parabola at a peak and a straight line in a tail, so a spline follows it
from far fewer values than a rule for the density itself would need. The knots of each axis are
extended until the density is negligible at both ends. An interval is then halved wherever a cubic
and a quintic spline disagree about it. Everything else is read from the spline, at no cost.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from itertools import product as every_pair
from typing import Any

import numpy as np
from scipy import special

from .._linalg import Array
from .small_rule import few_nodes

Point = tuple[float, ...]

_FIRST_KNOTS = np.arange(-2.0, 3.0)  # in steps from the mode
_STEP_IN_SDS, _LONGEST_FIRST_STEP = 2.4, 1.2
_GROWTH, _LONGEST_STEP = 1.4, 4.0  # of the steps that extend an axis
_DEPTH = 9.0  # nats below the peak at which an axis may end
_DEGREE, _ROUGH_DEGREE = 5, 3
# The probability on which the two splines may disagree. The quintic's own error is far smaller,
# and changes sign at every knot.
_DISAGREEMENT = 2e-3
DRIFT = 0.5  # how far a rule allows a mean to move with a log scale: in its sds, for each sd
_MOST_KNOTS = 60
_CELLS = 24  # between two knots, each around a node of Gauss and Legendre's rule


@dataclass(frozen=True)
class Surface:
    knots: Sequence[Array]  # of each axis
    heights: Array  # the log density at every combination of them, up to a constant

    def at_knots(self, function: Callable[[Point], Any]) -> Array:
        return _at_knots(function, self.knots)

    @property
    def log_integral(self) -> float:
        return float(special.logsumexp(self._log_masses(self._degrees)))

    def points(self, uniform: Array) -> Array:
        """Turn each row of uniform numbers into a point: one picks a cell, and the rest a place."""
        cumulative = np.cumsum(self._masses)
        cells = np.searchsorted(cumulative, uniform[:, 0] * cumulative[-1])
        coordinates = []
        for axis, cell in enumerate(np.unravel_index(cells, self._masses.shape)):
            _, widths = self._cells[axis]
            ends = self.knots[axis][0] + np.cumsum(widths)
            coordinates.append(ends[cell] - uniform[:, 1 + axis] * widths[cell])
        return np.column_stack(coordinates)

    def quantiles(self, probabilities: Array) -> Array:
        """Those of the first coordinate."""
        _, widths = self._cells[0]
        edges = self.knots[0][0] + np.cumulative_sum(widths, include_initial=True)
        cumulative = np.cumulative_sum(self._marginal(self._masses, 0), include_initial=True)
        return np.asarray(np.interp(probabilities, cumulative, edges))

    def rule(self, tolerance: float) -> tuple[Array, Array]:
        """Few points, and their weights, for averaging functions of log variances.

        It is a Gauss rule for the first coordinate, and at each of its nodes another for the
        second. A node of little weight needs a less accurate one.
        """
        places, _ = self._cells[0]
        first, weights = few_nodes(places, self._marginal(self._masses, 0), tolerance, DRIFT)
        if len(self.knots) == 1:
            return first[:, None], weights
        sections = _spline(self.knots[0], self.heights, self._degrees[0], axis=0)(first)
        points, products = [], []
        for place, weight, section in zip(first, weights, sections, strict=True):
            second, own = Surface(self.knots[1:], section).rule(tolerance / math.sqrt(weight))
            points.append(np.column_stack([np.full(len(own), place), second]))
            products.append(weight * own)
        return np.concatenate(points), np.concatenate(products)

    def doubtful_intervals(self, axis: int) -> Array:
        """The middles of those on this axis that need another knot."""
        degrees = self._degrees
        degrees[axis] = _ROUGH_DEGREE
        differences = np.abs(special.softmax(self._log_masses(degrees)) - self._masses)
        doubts = self._marginal(differences, axis).reshape(-1, _CELLS).sum(axis=1)
        knots = self.knots[axis]
        if doubts.sum() < _DISAGREEMENT:
            return np.empty(0)
        return np.asarray(((knots[:-1] + knots[1:]) / 2)[doubts >= doubts.mean()])

    @property
    def _degrees(self) -> list[int]:
        return [min(_DEGREE, len(knots) - 1) for knots in self.knots]

    @cached_property
    def _cells(self) -> list[tuple[Array, Array]]:
        """For each axis, the places and widths of its cells."""
        places, widths = _legendre_rule()
        halves = [(knots[:-1, None], np.diff(knots)[:, None] / 2) for knots in self.knots]
        return [((low + h * (1 + places)).ravel(), (h * widths).ravel()) for low, h in halves]

    @cached_property
    def _masses(self) -> Array:
        return np.asarray(special.softmax(self._log_masses(self._degrees)))

    def _log_masses(self, degrees: Sequence[int]) -> Array:
        values = self.heights
        for axis, (places, _) in enumerate(self._cells):
            values = _spline(self.knots[axis], values, degrees[axis], axis)(places)
        log_volumes = reduce(np.add.outer, [np.log(widths) for _, widths in self._cells])
        return np.asarray(values + log_volumes)

    @staticmethod
    def _marginal(masses: Array, axis: int) -> Array:
        return np.asarray(np.moveaxis(masses, axis, 0).reshape(masses.shape[axis], -1).sum(axis=1))


def explore(
    height: Callable[[Point], float],
    modes: Array,
    sds: Array,
    log_sizes: Callable[[Array], Array] | None = None,
) -> Surface:
    """Cover the density whose logarithm is `height`, which is asked once for each point.

    `modes` has a row for each that is known, the highest first, and `sds` are that one's along the
    axes. `log_sizes` gives the logarithms of quantities whose means must be covered too. It takes
    many points at once, with their coordinates along the last axis, and puts the quantities there.
    """
    height = cache(height)
    steps = np.minimum(_STEP_IN_SDS * sds, _LONGEST_FIRST_STEP)
    knots = [centre + step * _FIRST_KNOTS for centre, step in zip(modes[0], steps, strict=True)]
    while True:
        surface = Surface(knots, _at_knots(height, knots))
        integrands = surface.heights[..., None]
        if log_sizes:
            points = np.stack(np.meshgrid(*knots, indexing="ij"), axis=-1)
            integrands = np.concatenate([integrands, integrands + log_sizes(points)], axis=-1)
        peaks = integrands.reshape(surface.heights.size, -1).max(axis=0)
        depths = (peaks - integrands).min(axis=-1)
        axes = [axis for axis, own in enumerate(knots) if len(own) < _MOST_KNOTS]
        more = {axis: _further(knots[axis], depths, axis, modes[:, axis]) for axis in axes}
        if not any(map(len, more.values())):
            more = {axis: surface.doubtful_intervals(axis) for axis in axes}
        if not any(map(len, more.values())):
            return surface
        knots = [np.union1d(own, more.get(axis, [])) for axis, own in enumerate(knots)]


def _further(knots: Array, depths: Array, axis: int, modes: Array) -> Array:
    """Another knot beyond each end that is too high, or that has a mode beyond it."""
    further = []
    for end, inner, direction in (0, 1, -1), (-1, -2, 1):
        if depths.take(end, axis).min() < _DEPTH or (direction * (modes - knots[end]) > 0).any():
            step = min(_GROWTH * abs(knots[end] - knots[inner]), _LONGEST_STEP)
            further.append(knots[end] + direction * step)
    return np.array(further)


def interpolated(knots: Sequence[Array], values: Array, points: Array) -> Array:
    """A cubic spline through values on a grid, at each row of `points`."""
    from scipy.interpolate import NdBSpline

    breaks = []
    for axis, own in enumerate(knots):
        spline = _spline(own, values, _ROUGH_DEGREE, axis)
        breaks.append(spline.t)
        values = np.moveaxis(spline.c, 0, axis)
    return np.asarray(NdBSpline(tuple(breaks), values, _ROUGH_DEGREE)(points))


def _at_knots(function: Callable[[Point], Any], knots: Sequence[Array]) -> Array:
    values = np.array([function(point) for point in every_pair(*(own.tolist() for own in knots))])
    return values.reshape(*map(len, knots), *values.shape[1:])


def _spline(knots: Array, values: Array, degree: int, axis: int) -> Any:
    from scipy.interpolate import make_interp_spline

    return make_interp_spline(knots, values, degree, axis=axis)


@cache
def _legendre_rule() -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(_CELLS)
