"""Several shrinkage scales τ_g = τ r_g: what a fit learned of them, and how uncertain they are."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from .._distributions import tails
from .._linalg import Array, column_squares, product, sum_of_squares, thin_svd
from .._reduction import ReducedProblem
from .modes import RATIO_SCALE, ScalesEvidence
from .tau import IntegratedTau, TauPosterior

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Ratios:
    """What a fit learned about its groups or factors."""

    names: Sequence[str]
    sizes: Array
    values: Array
    variance: float  # Σ r_j var(x_j) / c_j, which takes v's place in the signal share
    base: ReducedProblem  # with every ratio at 1
    maximised: bool  # or else estimated under their prior
    evidence: Callable[[], ScalesEvidence]  # built on demand, since it is large
    tau: TauPosterior
    rivals: Array  # a row for each mode that is nearly as high: its τ_g over this mode's τ

    @property
    def disputed(self) -> list[str]:
        """The groups whose scale is at least twice or half as large in a rival mode."""
        differs = (self.rivals > 2 * self.values) | (self.rivals < self.values / 2)
        return list(compress(self.names, differs.any(axis=0)))

    def table(self, level: float) -> "pd.DataFrame":
        """Each τ_g, with an interval that adds its ratio's uncertainty to τ's own.

        With rival modes, the interval spans those around each of them.
        """
        import pandas as pd

        middle, z = self.tau.median(), special.ndtri(tails(level)[1])
        modes = np.vstack([self.values, self.rivals])
        with np.errstate(all="ignore"):  # τ may be 0 or infinite
            below, above = np.nan_to_num(np.log(np.array(self.tau.interval(level)) / middle))
            below, above = np.hypot(below, z * self._log_sds), np.hypot(above, z * self._log_sds)
            tau = np.where(modes > 0, middle * modes, 0.0)
            lower = np.where(np.isinf(below), 0, tau / np.exp(below)).min(axis=0)
            upper = np.where(np.isinf(above), np.inf, tau * np.exp(above)).max(axis=0)
        columns = {"tau": tau[0], "lower": lower, "upper": upper, "ratio": self.values}
        index = pd.Index(self.names, name="group")
        return pd.DataFrame(columns | {"columns": self.sizes.astype(int)}, index)

    @cached_property
    def _log_sds(self) -> Array:
        """What log τ_g's sd owes to the ratios, by Laplace's approximation: a row for each mode."""
        if not 0 < self.tau.median() < math.inf:
            return np.full((1, len(self.values)), np.inf if self.maximised else 0.0)
        evidence = self.evidence()
        return np.array([self._laplace(evidence, mode) for mode in (self.values, *self.rivals)])

    def _laplace(self, evidence: ScalesEvidence, ratios: Array) -> Array:
        scales = self.tau.median() * ratios
        root = evidence.information(scales) * scales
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
        half = np.maximum(np.abs(np.log(ratios)) / (2 * RATIO_SCALE), 1e-9)
        return _posterior_sds(
            root, RATIO_SCALE * math.pi * np.sqrt(half / np.tanh(half) / 3), follow
        )


def _posterior_sds(root: Array, prior_sds: Array, shared: Array) -> Array:
    """The sd of each x_g + shared·x, if x has the precision root'root + diag(1 / prior_sds²)."""
    _, values, directions = thin_svd(root * prior_sds)
    shared = shared * prior_sds
    seen = directions * prior_sds + product(directions, shared)[:, None]
    unseen = prior_sds**2 + 2 * prior_sds * shared + sum_of_squares(shared) - column_squares(seen)
    return np.asarray(np.sqrt(product((seen**2).T, 1 / (1 + values**2)) + np.maximum(unseen, 0)))


def deflated(root: Array, direction: Array, total: float) -> Array:
    """W with W'W = root'(I − dd'/total) root, which is how profiling a parameter out acts."""
    length = sum_of_squares(direction)
    step = 1 / (total + math.sqrt(total * max(total - length, 0)))
    return np.asarray(root - np.outer(step * direction, product(root.T, direction)))
