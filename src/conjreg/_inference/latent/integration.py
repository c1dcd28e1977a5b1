"""Integrating ρ out with about twenty factorisations.

Scouts step away from the prior's middle until the posterior has fallen on both sides. A spline
through their evidences gives a first posterior, and that gives a Gauss rule. The rule's nodes are
then solved, and reweighted by the spline's error at each. They also join the spline, and the rule
is found again until the two agree.

The rule is in θ = arcsin √ρ, in which the answers are smooth at both ends.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._base import UnidentifiedError, option
from ..._distributions import log_sum
from ..._linalg import Array
from ..._reduction import TallRows, WideRows
from ..gauss import gauss_rule
from ..tau_priors import TauPrior
from .family import Family
from .propagation import Start, State, converged
from .share import WIDEST_LOGIT, ShareGrid, logit_at

TOLERANCE = 2e-3  # of a node's means and sds, in sds
_SCOUT_TOLERANCE = 1e-2
_SCOUT_STEP = 1.5  # in t
_FALL = 4.5  # nats below the highest density, at which a scout stops
_STILL_RISING = 1.0  # nats gained by the step to the least noise, which show an exact fit
_MOST_SCOUTS = 200  # on each side
_PROBE_STEP = 3.0  # in t
_FARTHEST_PROBE = 14.0  # in u
_UNSEEN = 0.5  # no probe is needed if the effective number of parameters is this near the rank
_RULE_SIZE = 5
_EVIDENCE_ERROR = 0.05  # nats, between the rule and the spline
_MOMENT_ERROR = 0.02  # likewise for the mean and sd of θ, in sds
_MOST_RULES = 12
_CROWDED = 0.3  # a knot goes if it is within this share of a new rule's spacing from a node


class Solved(NamedTuple):
    """A node of ρ."""

    u: float
    weight: float
    state: State


class _Knot(NamedTuple):
    """What is kept of every fixed point, in terms that change slowly with ρ."""

    u: float
    log_evidence: float
    height: float  # the log posterior density, but for a constant
    parameters: float  # their effective number
    margin: Array  # m / √(c + 1 − ρ)
    log_ratio: Array  # log(c / (1 − ρ))


class _Path:
    """The fixed points so far, by their t. Each new one starts from its neighbours."""

    def __init__(
        self, rows: WideRows | TallRows, family: Family, prior: TauPrior, v: float
    ) -> None:
        self._rows, self._family, self._prior, self._v = rows, family, prior, v
        self.knots: dict[float, _Knot] = {}

    def solve(self, t: float, tolerance: float) -> State:
        u = float(logit_at(self._prior, self._v, np.array(t)))
        state = converged(self._rows, self._family, u, self._start(u), tolerance)
        m, c = state.cavities.mean, state.cavities.variance
        margin, log_ratio = m / np.sqrt(c + state.noise), np.log(c / state.noise)
        self.knots[t] = _Knot(
            u=u,
            log_evidence=state.log_evidence,
            height=state.log_evidence + float(self._prior.log_density(np.array(t))),
            parameters=float((1 - state.system.slack).sum()),
            margin=margin,
            log_ratio=log_ratio,
        )
        return state

    def _start(self, u: float) -> Start | None:
        if not self.knots:
            return None
        noise = special.expit(-u)
        distinct = {knot.u: knot for knot in self.knots.values()}
        # A parabola between the knots and a straight line beyond them, in Lagrange's form.
        count = 3 if min(distinct) < u < max(distinct) else 2
        near = sorted(distinct.values(), key=lambda knot: abs(knot.u - u))[:count]
        weights = [math.prod((u - b.u) / (a.u - b.u) for b in near if b is not a) for a in near]
        margin, log_ratio = np.einsum("k,kij->ij", weights, [(a.margin, a.log_ratio) for a in near])
        c = noise * np.exp(log_ratio)
        return Start(margin * np.sqrt(c + noise), c)

    def grid(self) -> ShareGrid:
        knots = sorted(self.knots)
        values = np.array([self.knots[t].log_evidence for t in knots])
        return ShareGrid.through(self._prior, self._v, np.array(knots), values)

    def make_room(self, nodes: Array, spacing: float) -> None:
        """Forget knots beside these nodes, since a spline magnifies the errors of close values."""
        least_gap = _CROWDED * min(spacing, _SCOUT_STEP)
        for t in list(self.knots):
            if 0 < np.abs(nodes - t).min() < least_gap:
                del self.knots[t]


def integrated(
    rows: WideRows | TallRows, family: Family, prior: TauPrior, v: float, rank: int
) -> tuple[ShareGrid, list[Solved]]:
    path = _Path(rows, family, prior, v)
    _scout(path, prior.middle, rank)
    grid = path.grid()
    t, _ = _rule(grid)
    if np.ptp(t) < _SCOUT_STEP:  # the posterior is too narrow for the scouts to show its shape
        ends = t[[0, -1]]
        for end in ends.tolist():
            path.solve(end, _SCOUT_TOLERANCE)
        path.make_room(ends, np.diff(t).min())
        grid = path.grid()
    for _ in range(_MOST_RULES):
        t, weight = _rule(grid)
        states = [path.solve(each, TOLERANCE) for each in t.tolist()]
        path.make_room(t, np.diff(t).min())
        errors = [state.log_evidence for state in states] - np.interp(t, grid.t, grid.log_evidences)
        log_weight = np.log(weight) + errors
        by_rule, grid = grid.log_evidence + log_sum(log_weight), path.grid()
        weight = np.exp(log_weight - log_sum(log_weight))
        if abs(by_rule - grid.log_evidence) <= _EVIDENCE_ERROR and _agrees(t, weight, grid):
            nodes = zip(logit_at(prior, v, t).tolist(), weight.tolist(), states, strict=True)
            return grid, [Solved(*node) for node in nodes]
        del states  # so that two rules' factors are not held at once
    raise ValueError(f"The posterior of tau could not be found. Fix it with {option('tau')}.")


def _scout(path: _Path, middle: float, rank: int) -> None:
    """Solve nodes that bracket the posterior. `rank` is at least the rank of [A Z]."""
    path.solve(middle, _SCOUT_TOLERANCE)
    t = _descend(path, middle, _SCOUT_STEP)
    # The response may follow a direction in which the columns hardly vary, as in spectra. It is
    # then found only at a far larger τ, beyond a valley. Probes that find nothing are forgotten.
    probes = []
    for _ in range(_MOST_SCOUTS):
        knot = path.knots[t]
        # Once the cavities are wider than the noise, less noise makes little difference.
        has_seen_all = knot.parameters > rank - _UNSEEN or knot.log_ratio.mean() > 0
        if has_seen_all or knot.u > _FARTHEST_PROBE:
            break
        t += _PROBE_STEP
        path.solve(t, _SCOUT_TOLERANCE)
        probes.append(t)
        if path.knots[t].u == knot.u:  # the prior allows no larger τ
            break
        if path.knots[t].height > knot.height:
            t, probes = _descend(path, t, _SCOUT_STEP), []
    for t in probes:
        del path.knots[t]
    _descend(path, middle, -_SCOUT_STEP)


def _descend(path: _Path, t: float, step: float) -> float:
    """Step from a knot until the posterior is low and falling, and return where that is."""
    for _ in range(_MOST_SCOUTS):
        before, t = path.knots[t], t + step
        path.solve(t, _SCOUT_TOLERANCE)
        knot, highest = path.knots[t], max(each.height for each in path.knots.values())
        if knot.height < min(highest - _FALL, before.height):
            break
        if knot.u >= WIDEST_LOGIT and knot.log_evidence > before.log_evidence + _STILL_RISING:
            raise UnidentifiedError(
                "The columns fit the times exactly, which leaves no noise to model. Check that no "
                "column was computed from the response, and that no rows are repeated."
            )
    return t


def _rule(grid: ShareGrid) -> tuple[Array, Array]:
    """The t and the weights of a Gauss rule."""
    theta = _theta(grid)
    nodes, weight = gauss_rule(theta, grid.weight, _RULE_SIZE)
    return np.interp(nodes, theta, grid.t), weight


def _agrees(t: Array, weight: Array, grid: ShareGrid) -> bool:
    """Whether these nodes give θ the mean and sd that the grid does."""
    theta = _theta(grid)
    mean, variance = (grid.weight * theta).sum(), np.cov(theta, aweights=grid.weight, ddof=0)
    z = (np.interp(t, grid.t, theta) - mean) / np.sqrt(variance)
    return bool(max(abs((weight * z).sum()), abs((weight * z**2).sum() - 1) / 2) <= _MOMENT_ERROR)


def _theta(grid: ShareGrid) -> Array:
    return np.asarray(np.arctan(np.exp(grid.u / 2)))
