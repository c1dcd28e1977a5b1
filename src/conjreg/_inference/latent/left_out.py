"""Leave-one-out, from the cavities (Vehtari and others, JMLR, 2016).

At a node, a row's cavity is its predictive distribution from the other rows, and λ is the log
density that this gives its response. Without the row, the nodes' weights W become W exp(−λ), so

    p(y | the other rows) = 1 / Σ W exp(−λ).

The columns' means and variances, and the centre of the log times, stay those of all the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._distributions import log_mixture
from ..._linalg import Array
from .calibration import Calibration, probits
from .family import Binary, Cavities, Scales
from .integration import Solved
from .mixtures import HeldMixtures
from .node import Components
from .survival import Survival


@dataclass(frozen=True)
class LeftOutClasses:
    log_density: Array  # the log probability of each row's own class
    sign: Array  # that class, as ±1

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.learned(self._x, self.sign)

    @cached_property
    def calibrated_log_density(self) -> Array:
        return self.calibration.left_out_log_density(self._x, self.sign)

    def probability(self, *, calibrate: bool) -> Array:
        """Of the second class."""
        of_own = self.calibrated_log_density if calibrate else self.log_density
        return np.where(self.sign > 0, np.exp(of_own), -np.expm1(of_own))

    @property
    def _x(self) -> Array:
        return self.sign * probits(self.log_density)


@dataclass(frozen=True)
class LeftOutTimes:
    log_density: Array  # of an event's log time, or the log probability of outliving a censored one
    components: Components

    def log_times(self, subject: str, labels: Sequence[Any]) -> HeldMixtures:
        return HeldMixtures(self.components, subject, labels)


LeftOut = LeftOutClasses | LeftOutTimes


class _AtNode(NamedTuple):
    """Each row's cavity at one ρ, with a row for each S."""

    weight: Array
    log_mass: Array
    location: Array  # of Sz
    variance: Array
    u: Array


def left_out(
    family: Binary | Survival, nodes: Sequence[Solved], scales: Sequence[Scales]
) -> LeftOut:
    if isinstance(family, Binary):
        log_mass = np.array([node.state.tilted.log_mass for node in nodes])
        weight = np.array([node.weight for node in nodes])
        return LeftOutClasses(np.minimum(-log_mixture(-log_mass, weight), 0), family.sign)
    each = (_given_scales(family, *pair) for pair in zip(nodes, scales, strict=True))
    weight, log_mass, location, variance, u = map(np.concatenate, zip(*each, strict=True))
    log_density = -log_mixture(-log_mass, weight)
    without_row = weight[:, None] * np.exp(log_density - log_mass)
    return LeftOutTimes(log_density, Components(without_row, family.centre + location, variance, u))


def _given_scales(family: Survival, node: Solved, scales: Scales) -> _AtNode:
    state, S = node.state, scales.unit[:, None]
    system = state.system
    mu = state.mu + family.drift(system) / S  # of f − u/S
    m, c, *_ = Cavities.of(system.t, state.nu, mu, system.variance, system.slack)
    w = c + state.noise
    return _AtNode(
        weight=node.weight * scales.weight,
        log_mass=family.log_mass(m, w) - np.where(family.is_event, np.log(S), 0.0),
        location=S * m + family.u,
        variance=S**2 * w,
        u=np.full(len(S), node.u),
    )
