"""Several shrinkage scales τ_g = τ r_g: estimating the ratios r, and how uncertain they are.

By default they are at the joint mode of log τ and log r, with log r_g ~ N(0, RATIO_SD²). A factor
common to all ratios cannot be told from τ, so their geometric mean is held at 1.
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

RATIO_SD = 1.5  # chosen by coverage; see docs/groups.md

_REACH = 30.0  # how far the search may take a logarithm
_MOST_STEPS = 1000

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
            sds = _posterior_sds(root, 1e4, np.zeros(len(scales)))
            return np.where(sds < 100, sds, np.inf)
        common, root = root.sum(axis=1), root - root.mean(axis=1, keepdims=True)
        follow = np.zeros(len(scales))  # how log τ moves with each log ratio
        if isinstance(self.tau, IntegratedTau):
            precision = sum_of_squares(common) + 3 / math.pi**2  # the default prior's share
            follow = -product(root.T, common) / precision
            root = deflated(root, common, precision)
        return _posterior_sds(root, RATIO_SD, follow - 1 / len(scales))


def _posterior_sds(root: Array, prior_sd: float, shared: Array) -> Array:
    """The sd of each x_g + shared·x, if x has the precision root'root + I / prior_sd²."""
    _, values, directions = linalg.svd(root, full_matrices=False)
    seen = directions + product(directions, shared)[:, None]
    unseen = np.maximum(1 + 2 * shared + sum_of_squares(shared) - column_squares(seen), 0)
    variances = product((seen**2).T, 1 / (values**2 + prior_sd**-2)) + prior_sd**2 * unseen
    return np.asarray(np.sqrt(variances))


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
        t, logs = first + point[0] + nearby, point[1:] - point[1:].mean()
        tau = prior.tau(t) if prior else start + 0 * t
        density = np.maximum(prior.log_density(t), -1e6) if prior else 0 * t
        scales = tau[0] * np.exp(logs)
        value, slopes = evidence(scales)
        slopes *= scales
        rise = slopes.sum() * math.log(tau[1] / tau[2]) + density[1] - density[2]
        value += density[0] - sum_of_squares(point[1:]) / (2 * RATIO_SD**2)
        return value, np.append(rise / 2e-4, slopes - slopes.mean() - point[1:] / RATIO_SD**2)

    logs = _maximise(objective, np.zeros(len(evidence.traces) + 1), -_REACH)[0][1:]
    return np.asarray(np.exp(logs - logs.mean()))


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
    from scipy.optimize import Bounds, minimize

    def search(function: Objective, point: Array, tolerance: float) -> Array:
        def loss(x: Array) -> tuple[float, Array]:
            value, gradient = function(x)
            return -value, -gradient

        options = {"gtol": tolerance, "ftol": 0, "maxcor": 20, "maxfun": _MOST_STEPS}
        bounds = Bounds(lowest, _REACH)
        result = minimize(loss, point, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return np.asarray(result.x)

    near = search(objective, start, 1e-5)
    height, slope = objective(near)

    def rise(x: Array) -> tuple[float, Array]:
        """Rounding hides the last gains from the value, but not from the gradient's integral."""
        gradient = objective(x)[1]
        return float(((gradient + slope) * (x - near)).sum() / 2), gradient

    nearer = search(rise, near, 1e-10)
    return (nearer if objective(nearer)[0] > height - 1e-7 else near), height
