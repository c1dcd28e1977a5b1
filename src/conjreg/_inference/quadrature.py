"""Integration over τ.

The posterior of log τ can be a spike (large n) or have tails tens of units long (p ≫ n). A scan
finds the peak and the range that carries weight. The trapezoid rule then runs in u, where
t = peak + width·sinh(u): nodes are dense at the peak and sparse in the tails, and the error
falls geometrically as the step is halved.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._linalg import Array
from .conjugate import Evidence, Nodes
from .tau_priors import TauPrior

_DEPTH = 30.0  # nats below the peak at which the density is negligible
_UNDERFLOW = -700.0  # the exponential of anything less is slow, and counts as 0
_FIRST_SIZE, _LARGEST_SIZE = 129, 2**15 + 1
_TOLERANCE = 1e-7  # on the rule with half the nodes; for a smooth prior the error is its square
_TAILS = np.array([1.0, 3, 6, 10, 15, 21, 28, 36, 48, 64, 96, 128, 192, 256, 400, 560])


class Weighted(NamedTuple):
    """What a rule makes of an evidence. For many, each field has a last axis over them."""

    weight: Array  # of each node, adding up to 1
    depth: Array  # the log of that weight, less the largest
    log_integral: Any  # the log evidence, with τ integrated out

    @property
    def error(self) -> Any:
        """The relative change in the integral if every other node is dropped."""
        return np.abs(1 - 2 * self.weight[::2].sum(axis=0))


@dataclass(frozen=True)
class Rule:
    """The trapezoid rule on `size` values of u from `low` to `high`."""

    prior: TauPrior
    peak: float
    width: float
    low: float
    high: float
    size: int

    @cached_property
    def u(self) -> Array:
        return self.low + self.step * np.arange(self.size)

    @property
    def step(self) -> float:
        return (self.high - self.low) / (self.size - 1)

    def tau_at(self, u: Array) -> Array:
        return self.prior.tau(self.peak + self.width * np.sinh(u))

    def u_at(self, tau: Array) -> Array:
        with np.errstate(divide="ignore"):
            t = self.prior.position(np.maximum(tau, 0))
        return np.clip(np.arcsinh((t - self.peak) / self.width), self.low, self.high)

    def weigh(self, log_evidence: Array) -> Weighted:
        """From log p(y | τ) at the nodes, with a column for each evidence if there are many."""
        t = self.peak + self.width * np.sinh(self.u)
        log_prior = self.prior.log_density(t) + np.log(np.cosh(self.u))  # a density in u
        depth = (log_evidence.T + log_prior).T
        top = depth.max(axis=0)
        depth -= top
        weight = np.exp(np.maximum(depth, _UNDERFLOW)) * (depth > _UNDERFLOW)
        total = weight.sum(axis=0)
        weight /= total
        return Weighted(weight, depth, top + np.log(total * self.width * self.step))


@dataclass(frozen=True)
class Grid(Rule):
    """A rule, applied to one evidence."""

    evidence: Evidence

    @cached_property
    def _evaluated(self) -> tuple[Nodes, Weighted]:
        tau = self.tau_at(self.u)
        log_evidence, q = self.evidence.evaluate(tau)
        weighted, s = self.weigh(log_evidence), self.evidence.noise.variance(q)
        return Nodes(tau, weighted.weight, s, tau * s), weighted

    @property
    def nodes(self) -> Nodes:
        return self._evaluated[0]

    @property
    def log_evidence(self) -> float:
        return float(self._evaluated[1].log_integral)

    @property
    def error(self) -> float:
        return float(self._evaluated[1].error)


def integrate(evidence: Evidence, prior: TauPrior) -> Grid:
    t, density = _scan(evidence, prior)
    top = int(density.argmax())

    # The scan can step over a narrow second peak, by at most about rank/16 nats.
    depth = _DEPTH + evidence.form.rank / 16
    carries_weight = density > density[top] - depth
    # Moments of τ and φ draw on the far tail; the highest one that exists sets the reach.
    if order := sum(moment < prior.tail + evidence.decay for moment in (1, 2)):
        weighted = density + order * t
        carries_weight |= weighted > weighted.max() - depth
    first, last = carries_weight.nonzero()[0][[0, -1]]
    ends = t[max(first - 1, 0)], t[min(last + 1, len(t) - 1)]

    (t0, t1, t2), (f0, f1, f2) = t[top - 1 : top + 2].tolist(), density[top - 1 : top + 2].tolist()
    curvature = 2 * ((f1 - f0) / (t1 - t0) + (f1 - f2) / (t2 - t1)) / (t2 - t0)
    width = 2.5 / math.sqrt(min(max(curvature, 1.0), 1e24))
    low, high = (math.asinh((end - t1) / width) for end in ends)
    grid = Grid(prior, t1, width, low, high, _FIRST_SIZE, evidence)
    while grid.error > _TOLERANCE and grid.size < _LARGEST_SIZE:
        grid = replace(grid, size=2 * grid.size - 1)
    return grid


def _scan(evidence: Evidence, prior: TauPrior) -> tuple[Array, Array]:
    """The log posterior density of t, at points close enough together to resolve its peak."""

    def log_density(t: Array) -> Array:
        return evidence.evaluate(prior.tau(t))[0] + prior.log_density(t)

    low, high = evidence.log_tau_range()
    middle = prior.middle
    steps = np.arange(math.floor(min(low - middle, 0)) - 2, max(high - middle, 0) + 3)
    t = middle + np.concatenate([steps[0] - _TAILS[::-1], steps, steps[-1] + _TAILS])
    t = t[(t > -690) & (t < math.log(evidence.ceiling))]
    density = log_density(t)
    if not max(density[0], density[-1]) < density.max() - 18:
        side = "small" if density[0] > density[-1] else "large"
        raise ValueError(
            f"The prior on tau puts weight on values too {side} to compute with, and the data do "
            "not rule them out. Use a prior with lighter tails, or the default."
        )
    for _ in range(12):
        top = int(density.argmax())
        if density[top] - min(density[top - 1], density[top + 1]) < 6:
            break
        share = np.arange(1, 8) / 8
        before, peak, after = t[top - 1 : top + 2]
        closer = np.concatenate(
            [before + (peak - before) * share, [peak], peak + (after - peak) * share]
        )
        t = np.concatenate([t[:top], closer, t[top + 1 :]])
        density = np.concatenate([density[:top], log_density(closer), density[top + 1 :]])
    return t, density
