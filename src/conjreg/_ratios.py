"""Several shrinkage scales τ_g = τ r_g: estimating the ratios r, and how uncertain they are.

By default they are at the joint mode of log τ and log r. Each log r_g is logistic: its narrow
core holds small groups together, and its exponential tails let well-supported ones move away.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
from scipy import linalg, special

from ._distribution import tails
from ._linalg import Array, column_squares, product, sum_of_squares
from ._reduction import Reduction
from ._tau import IntegratedTau, TauPosterior
from ._tau_priors import TauPrior

if TYPE_CHECKING:
    import pandas as pd

RATIO_SCALE = 0.5  # of the logistic prior; chosen by coverage, as docs/groups.md shows

_REACH = 30.0  # how far the search may take a logarithm
_MOST_STEPS, _MOST_LAST_STEPS = 1000, 60

Objective = Callable[[Array], tuple[float, Array]]  # a value and its gradient


class ScalesEvidence(Protocol):
    """log p(y | τ_1, τ_2, ...), up to a constant, where y ~ N(0, (I + Σ τ_g K_g) / φ)."""

    @property
    def traces(self) -> Array:
        """Of each K_g."""

    def __call__(self, scales: Array) -> tuple[float, Array]:
        """Its value and gradient."""

    def information(self, scales: Array) -> Array:
        """W, such that W'W is the average of the observed and the expected information."""


@dataclass(frozen=True)
class Ratios:
    """What a fit learned about its groups or factors."""

    names: Sequence[str]
    sizes: Array
    values: Array
    variance: float  # Σ r_j var(x_j) / c_j, which takes v's place in the signal share
    base: Reduction  # with every ratio at 1
    maximised: bool  # or else estimated under their prior
    evidence: Callable[[], ScalesEvidence]  # built on demand, since it is large
    tau: TauPosterior

    def table(self, level: float) -> "pd.DataFrame":
        """Each τ_g, with an interval that adds its ratio's uncertainty to τ's own."""
        import pandas as pd

        middle, z = self.tau.median(), special.ndtri(tails(level)[1])
        with np.errstate(all="ignore"):  # τ may be 0 or infinite
            own = np.nan_to_num(np.log(np.array(self.tau.interval(level)) / middle))
            widths = np.hypot(own[:, None], z * self._log_sds)
            tau = np.where(self.values > 0, middle * self.values, 0.0)
            lower = np.where(np.isinf(widths[0]), 0, tau / np.exp(widths[0]))
            upper = np.where(np.isinf(widths[1]), np.inf, tau * np.exp(widths[1]))
        columns = {"tau": tau, "lower": lower, "upper": upper, "ratio": self.values}
        index = pd.Index(self.names, name="group")
        return pd.DataFrame(columns | {"columns": self.sizes.astype(int)}, index)

    @cached_property
    def _log_sds(self) -> Array:
        """What log τ_g's sd owes to the ratios, by Laplace's approximation."""
        if not 0 < self.tau.median() < math.inf:
            return np.full(len(self.values), np.inf if self.maximised else 0.0)
        scales = self.tau.median() * self.values
        root = self.evidence().information(scales) * scales
        if self.maximised:
            # Under this vague prior, an undetermined scale has an sd that counts as infinite.
            sds = _posterior_sds(root, np.full(len(scales), 1e4), np.zeros(len(scales)))
            return np.where(sds < 100, sds, np.inf)
        follow = np.zeros(len(scales))  # how log τ moves with each log ratio
        if isinstance(self.tau, IntegratedTau):
            common = root.sum(axis=1)
            precision = sum_of_squares(common) + 3 / math.pi**2  # the default prior's share
            follow = -product(root.T, common) / precision
            root = deflated(root, common, precision)
        # The prior counts as a normal of the same sd, widened as its pull levels off in the tails.
        half = np.maximum(np.abs(np.log(self.values)) / (2 * RATIO_SCALE), 1e-9)
        return _posterior_sds(
            root, RATIO_SCALE * math.pi * np.sqrt(half / np.tanh(half) / 3), follow
        )


def _posterior_sds(root: Array, prior_sds: Array, shared: Array) -> Array:
    """The sd of each x_g + shared·x, if x has the precision root'root + diag(1 / prior_sds²)."""
    _, values, directions = linalg.svd(root * prior_sds, full_matrices=False)
    shared = shared * prior_sds
    seen = directions * prior_sds + product(directions, shared)[:, None]
    unseen = prior_sds**2 + 2 * prior_sds * shared + sum_of_squares(shared) - column_squares(seen)
    return np.asarray(np.sqrt(product((seen**2).T, 1 / (1 + values**2)) + np.maximum(unseen, 0)))


def deflated(root: Array, direction: Array, total: float) -> Array:
    """W with W'W = root'(I − dd'/total) root, which is how profiling a parameter out acts."""
    length = sum_of_squares(direction)
    step = 1 / (total + math.sqrt(total * max(total - length, 0)))
    return np.asarray(root - np.outer(step * direction, product(root.T, direction)))


def ratios_at_mode(evidence: ScalesEvidence, start: float, prior: TauPrior | None) -> Array:
    """With no prior, τ stays at `start`."""
    first = float(prior.position(np.array(start))) if prior else 0.0
    nearby = np.array([0, 1e-4, -1e-4])

    def objective(point: Array) -> tuple[float, Array]:
        t, logs = first + point[0] + nearby, point[1:]
        tau = prior.tau(t) if prior else start + 0 * t
        density = np.maximum(prior.log_density(t), -1e6) if prior else 0 * t
        scales = tau[0] * np.exp(logs)
        value, slopes = evidence(scales)
        slopes *= scales
        rise = slopes.sum() * math.log(tau[1] / tau[2]) + density[1] - density[2]
        half = logs / (2 * RATIO_SCALE)
        value += density[0] - 2 * np.logaddexp(half, -half).sum()
        return value, np.append(rise / 2e-4, slopes - np.tanh(half) / RATIO_SCALE)

    return np.exp(_maximise(objective, np.zeros(len(evidence.traces) + 1), -_REACH)[0][1:])


def best_scales(evidence: ScalesEvidence, starts: Sequence[Array]) -> Array:
    """The τ_g of highest evidence. The search is in log(1 + τ_g tr K_g), which can reach 0."""
    unit = 1 / np.where(evidence.traces > 0, evidence.traces, np.inf)

    def objective(point: Array) -> tuple[float, Array]:
        value, slopes = evidence(unit * np.expm1(point))
        return value, slopes * unit * np.exp(point)

    found = [_maximise(objective, np.log1p(start * evidence.traces), 0.0) for start in starts]
    return np.asarray(unit * np.expm1(max(found, key=lambda each: each[1])[0]))


def _maximise(objective: Objective, start: Array, lowest: float) -> tuple[Array, float]:
    """A local maximum and its height."""
    from scipy.optimize import Bounds, LbfgsInvHessProduct, minimize

    def loss(point: Array) -> tuple[float, Array]:
        value, gradient = objective(point)
        return -value, -gradient

    options = {"gtol": 1e-4, "ftol": 0, "maxcor": 20, "maxfun": _MOST_STEPS}
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=Bounds(lowest, _REACH), options=options
    )

    # Rounding hides the last gains from a line search, so the same steps go on without one.
    best = point = found.x
    gradient, least = found.jac, math.inf
    steps, changes = list(found.hess_inv.sk), list(found.hess_inv.yk)
    for _ in range(_MOST_LAST_STEPS):
        free = np.clip(point - gradient, lowest, _REACH) != point
        if (size := np.abs(gradient * free).max()) < least:
            best, least = point, size
        if size < 1e-10 or size > 1e3 * least:
            break
        inverse = LbfgsInvHessProduct(
            *(np.reshape(each, (-1, len(start))) for each in (steps, changes))
        )
        after = np.clip(point - free * inverse.matvec(gradient * free), lowest, _REACH)
        value, slope = loss(after)
        if value > found.fun + 1e-3:
            break
        if ((after - point) * (slope - gradient)).sum() > 0:
            steps.append(after - point)
            changes.append((slope - gradient) * free)
        point, gradient = after, slope
    return best, -float(found.fun)
