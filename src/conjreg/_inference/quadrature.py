"""Integration over τ.

The posterior of log τ can be a spike (large n) or have tails tens of units long (p ≫ n). A scan
finds the peak and the range that carries weight. The trapezoid rule then runs in u, where
t = peak + width·sinh(u): nodes are dense at the peak and sparse in the tails, and the error
falls geometrically as the step is halved (Trefethen and Weideman, SIAM Review, 2014).

SciPy's `tanhsinh` takes 25 times as long, and does not return the nodes, over which every marginal
posterior is a mixture.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._linalg import Array
from .conjugate import Evidence, Nodes
from .tau_priors import TauPrior

LEAST_LOG_TAU = -690.0  # a smaller τ would underflow
FIRST_SIZE = 129  # nodes; each halving of the step then doubles the intervals

_DEPTH = 30.0  # nats below the peak at which the density is negligible
_UNDERFLOW = -700.0  # the exponential of anything less is slow, and counts as 0
_LARGEST_SIZE = 2**15 + 1
_TOLERANCE = 1e-7  # on the rule with half the nodes; for a smooth prior the error is its square
_WIDTH_IN_SDS = 2.5  # within this many sds of the peak, the nodes are about evenly spaced
_CURVATURES = 1.0, 1e24  # a peak's sd in t is taken to lie between 1 and 1e-12

# The scan takes unit steps where the evidence bends, and a few beyond. Then it takes these.
_STEPS_BEYOND = 2
_TAILS = np.array([1.0, 3, 6, 10, 15, 21, 28, 36, 48, 64, 96, 128, 192, 256, 400, 560])
_LEAST_FALL = 18.0  # nats from the peak to either end of the scan
_RESOLVED_FALL = 6.0  # the peak is resolved once its neighbours are within this many nats
_ZOOM, _MOST_ZOOMS = 8, 12  # until then, the intervals beside it are each cut into this many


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
        weight = np.exp(np.maximum(depth, _UNDERFLOW))
        weight[depth <= _UNDERFLOW] = 0.0
        total = weight.sum(axis=0)
        weight /= total
        return Weighted(weight, depth, top + np.log(total * self.width * self.step))


class _Evaluated(NamedTuple):
    nodes: Nodes
    weighted: Weighted


@dataclass(frozen=True)
class Grid(Rule):
    """A rule, applied to one evidence."""

    evidence: Evidence

    @cached_property
    def _evaluated(self) -> _Evaluated:
        tau = self.tau_at(self.u)
        log_evidence, q = self.evidence.evaluate(tau)
        weighted = self.weigh(log_evidence)
        s = self.evidence.noise.variance(q)
        return _Evaluated(Nodes(tau, weighted.weight, noise=s, signal=tau * s), weighted)

    @property
    def nodes(self) -> Nodes:
        return self._evaluated.nodes

    @property
    def log_evidence(self) -> float:
        return float(self._evaluated.weighted.log_integral)

    @property
    def error(self) -> float:
        return float(self._evaluated.weighted.error)


def negligible_depth(evidence: Evidence) -> float:
    """How far below its peak, in nats, a scanned log density can be ignored.

    Each axis adds at most 1/2 to the curvature of the log evidence in log τ. So a scan in unit
    steps can step over a narrow second peak that rises by rank/16.
    """
    return _DEPTH + evidence.form.rank / 16


def integrate(evidence: Evidence, prior: TauPrior) -> Grid:
    t, density = _scan(evidence, prior)
    top = int(density.argmax())
    around_peak = slice(top - 1, top + 2)
    peak = float(t[top])
    width = _WIDTH_IN_SDS * _laplace_sd(t[around_peak], density[around_peak])
    ends = _range_with_weight(t, density, evidence, prior)
    low, high = (math.asinh((end - peak) / width) for end in ends)

    grid = Grid(prior, peak, width, low, high, size=FIRST_SIZE, evidence=evidence)
    while grid.error > _TOLERANCE and grid.size < _LARGEST_SIZE:
        grid = replace(grid, size=2 * grid.size - 1)
    return grid


def _laplace_sd(t: Array, density: Array) -> float:
    """The sd of the normal whose log density passes through these three points."""
    (t0, t1, t2), (f0, f1, f2) = t.tolist(), density.tolist()
    curvature = 2 * ((f1 - f0) / (t1 - t0) + (f1 - f2) / (t2 - t1)) / (t2 - t0)
    least, most = _CURVATURES
    return 1 / math.sqrt(min(max(curvature, least), most))


def _range_with_weight(
    t: Array, density: Array, evidence: Evidence, prior: TauPrior
) -> tuple[float, float]:
    depth = negligible_depth(evidence)
    carries_weight = density > density.max() - depth

    # The moments of τ and φ draw on the far tail, so the highest one that exists sets the reach.
    finite_moments = [order for order in (1, 2) if order < prior.tail + evidence.decay]
    if finite_moments:
        integrand = density + max(finite_moments) * t
        carries_weight |= integrand > integrand.max() - depth
    first, last = carries_weight.nonzero()[0][[0, -1]]
    return t[max(first - 1, 0)], t[min(last + 1, len(t) - 1)]


def _scan(evidence: Evidence, prior: TauPrior) -> tuple[Array, Array]:
    """Values of t, close enough together to resolve the peak, and their log posterior density."""

    def log_density(t: Array) -> Array:
        log_evidence, _ = evidence.evaluate(prior.tau(t))
        return log_evidence + prior.log_density(t)

    low, high = evidence.log_tau_range()
    below, above = min(low - prior.middle, 0), max(high - prior.middle, 0)
    steps = np.arange(math.floor(below) - _STEPS_BEYOND, above + _STEPS_BEYOND + 1)
    t = prior.middle + np.concatenate([steps[0] - _TAILS[::-1], steps, steps[-1] + _TAILS])
    t = t[(t > LEAST_LOG_TAU) & (t < math.log(evidence.ceiling))]
    density = log_density(t)
    if not max(density[0], density[-1]) < density.max() - _LEAST_FALL:
        side = "small" if density[0] > density[-1] else "large"
        raise ValueError(
            f"The prior on tau puts weight on values too {side} to compute with, and the data do "
            "not rule them out. Use a prior with lighter tails, or the default."
        )

    for _ in range(_MOST_ZOOMS):
        top = int(density.argmax())
        if density[top] - min(density[top - 1], density[top + 1]) < _RESOLVED_FALL:
            break
        share = np.arange(1, _ZOOM) / _ZOOM
        before, peak, after = t[top - 1 : top + 2]
        closer = np.concatenate(
            [before + (peak - before) * share, [peak], peak + (after - peak) * share]
        )
        t = np.concatenate([t[:top], closer, t[top + 1 :]])
        density = np.concatenate([density[:top], log_density(closer), density[top + 1 :]])
    return t, density
