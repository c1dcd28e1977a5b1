"""The three ways in which a problem treats τ: fixed, one unknown, or several unknowns.

The unknowns t are logarithms, and are the last entries of θ. Let s be what they multiply a
coefficient's prior variance by. Each class has the same `weigh`, which is given φ, β − m and the
prior's pull C(β − m). It divides the pull by s in place, may overwrite β − m, and returns:

- the penalty (β − m)'C(β − m)/s;
- the other terms of the log density that hold t, which are its prior and −½ Σ log s;
- the whole log density's derivatives in t.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._inference import RATIO_SCALE
from .._linalg import Array
from .tau_families import TauFamily

Weighed = tuple[Array, Any, Any]


@dataclass(frozen=True)
class FixedScale:
    tau: float
    names = ()

    def weigh(self, t: Array, phi: Array, deviation: Array, pull: Array) -> Weighed:
        pull *= 1 / self.tau
        return np.vecdot(deviation, pull), 0.0, t

    def checked(self, t: Array) -> dict[str, Array]:
        """The variables that `check` needs, beside β and σ."""
        return {}


@dataclass(frozen=True)
class OneScale:
    prior: TauFamily
    rank: int  # of C
    names = ("log tau",)

    def weigh(self, t: Array, phi: Array, deviation: Array, pull: Array) -> Weighed:
        log_tau, by_entry = t.T[0], pull.T
        by_entry *= np.exp(-log_tau)
        penalty = np.vecdot(deviation, pull)
        log_prior, slope = self.prior.log_density_and_slope(log_tau)
        slope = slope + (phi * penalty - self.rank) / 2
        return penalty, log_prior - self.rank / 2 * log_tau, slope[..., None]

    def checked(self, t: Array) -> dict[str, Array]:
        return {"tau": np.exp(t[..., 0])}


@dataclass(frozen=True)
class SeveralScales:
    """t has each term's log τ_t, and then each group's log ratio r_g.

    Groups divide the first term, and have the scales τ_1 r_g. The other terms have their own τ_t.
    With v_t for a term's variance, the shares τ_t v_t / (1 + Σ τv) are uniform on the simplex.
    """

    terms: list[str]
    groups: list[str]
    v: Array  # of each term
    membership: Array  # coefficients × scales: s is this times the scales, the groups' first
    lone_prior: TauFamily | None  # takes the simplex's place if there is only one term

    @property
    def names(self) -> list[str]:
        taus = ["log tau"] if self.lone_prior else [f"log tau[{name}]" for name in self.terms]
        return taus + [f"log ratio[{name}]" for name in self.groups]

    def weigh(self, t: Array, phi: Array, deviation: Array, pull: Array) -> Weighed:
        """Coefficients of one kind have the same s, so the sums are taken kind by kind."""
        mixes, is_of_kind, sizes = self._kinds
        scales = np.exp(t.dot(self._to_log_scales))
        s = scales.dot(mixes.T)
        inverse_s = np.reciprocal(s)
        # For a batch, fresh memory would cost more than the products, so β − m's is used again.
        penalties = np.multiply(deviation, pull, out=deviation).dot(is_of_kind.T)
        pull *= np.matmul(inverse_s, is_of_kind, out=deviation)
        twice_in_s = (phi[..., None] * penalties * inverse_s - sizes) * inverse_s
        log_prior, slopes = self._log_prior_and_slopes(t)
        slopes += (twice_in_s.dot(mixes) * scales).dot(self._to_log_scales.T) / 2
        return np.vecdot(penalties, inverse_s), log_prior - np.log(s).dot(sizes) / 2, slopes

    def checked(self, t: Array) -> dict[str, Array]:
        """A fit's τ is the groups' common scale or, without groups, the terms' weighted mean."""
        taus = np.exp(t[..., : len(self.terms)])
        return {"tau": taus[..., 0] if self.groups else taus @ self.v / self.v.sum()}

    def _log_prior_and_slopes(self, t: Array) -> tuple[Array, Array]:
        count, by_entry = len(self.terms), t.T
        slopes = np.empty_like(by_entry)
        if self.lone_prior:
            of_taus, slopes[0] = self.lone_prior.log_density_and_slope(by_entry[0])
        else:
            signals = (np.exp(t[..., :count]) * self.v).T
            total = 1 + signals.sum(axis=0)
            of_taus = by_entry[:count].sum(axis=0) - (count + 1) * np.log(total)
            slopes[:count] = 1 - (count + 1) / total * signals
        # The logistic density of z is proportional to cosh(z/2)⁻².
        half_z = by_entry[count:] / (2 * RATIO_SCALE)
        slopes[count:] = np.tanh(half_z) / -RATIO_SCALE
        return of_taus - 2 * np.add.reduce(np.logaddexp(half_z, -half_z)), slopes.T

    @cached_property
    def _to_log_scales(self) -> Array:
        """A matrix with a row for each unknown, that marks the scales which it multiplies."""
        terms, groups = len(self.terms), len(self.groups)
        term_of_scale = [0] * max(groups, 1) + list(range(1, terms))
        return np.vstack([np.eye(terms)[:, term_of_scale], np.eye(groups, len(term_of_scale))])

    @cached_property
    def _kinds(self) -> tuple[Array, Array, Array]:
        """The distinct rows of `membership`, which of θ's entries have each, and how many do."""
        mixes = np.unique(self.membership[self.membership.any(axis=1)], axis=0)
        of_theta = np.pad(self.membership, [(0, 1 + len(self.names)), (0, 0)])
        is_of_kind = (mixes[:, None] == of_theta).all(axis=2).astype(np.float64)
        return mixes, is_of_kind, is_of_kind.sum(axis=1)


Scales = FixedScale | OneScale | SeveralScales
