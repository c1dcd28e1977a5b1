"""The joint prior of several scales, as a density of their logarithms.

Term t has the signal a_t = τ_t v_t. The shares a_t / (1 + Σ a) of the T terms and that of the
noise are uniform on the simplex, which gives the log τ_t the density T! Π a_t / (1 + Σ a)^(T + 1).

Groups divide the term "shrunk". Its τ_t is then their common scale τ, and group g has τ r_g, with
log r_g logistic. The data see only the products, so τ is integrated out of the prior.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from .._inputs import Integrated, ResolvedPrior
from .._linalg import Array, Mask
from .tau_priors import ScipyPrior, UniformShare

RATIO_SCALE = 0.5  # of the logistic prior; chosen by coverage, as docs/groups.md shows

# The common scale lies within this distance of the groups' own, in the logarithm.
_MARGIN, _COMMON_NODES = 6.0, 48
# A given prior on it may be narrow, so its nodes are placed where that prior has weight.
_SCAN, _PRIOR_DEPTH = np.arange(-80.0, 80.0, 0.01), 40.0
_LONGEST_STEP = 0.4


def log_ratio_prior(log_ratios: Array) -> Array:
    """The logistic log density."""
    distance = np.abs(log_ratios) / RATIO_SCALE
    return np.asarray(-distance - 2 * np.log1p(np.exp(-distance)) - math.log(RATIO_SCALE))


def ratio_prior_slopes(log_ratios: Array) -> Array:
    return np.asarray(-np.tanh(log_ratios / (2 * RATIO_SCALE)) / RATIO_SCALE)


def log_simplex(log_signals: list[Any]) -> Array:
    """The density of the terms' log a_t, which are broadcast against each other."""
    count, log_total = len(log_signals), 0.0
    for own in reversed(log_signals):  # the first may be far the largest array
        log_total = _log_of_sum(log_total, own)
    return np.asarray(math.lgamma(count + 1) + sum(log_signals) - (count + 1) * log_total)


def _log_of_sum(x: Any, y: Any) -> Any:
    """log(eˣ + eʸ), which `np.logaddexp` takes several times as long to find."""
    return np.maximum(x, y) + np.log1p(np.exp(-np.abs(x - y)))


def simplex_derivatives(log_signals: Array) -> tuple[Array, Array]:
    """The gradient of `log_simplex`, and its Hessian with the sign changed."""
    shares = special.softmax(np.append(log_signals, 0.0))[:-1]
    parts = len(shares) + 1
    return 1 - parts * shares, parts * (np.diag(shares) - np.outer(shares, shares))


@dataclass(frozen=True)
class ScalesPrior:
    """There is a scale for each group, or one for all shrunk columns, and then for each term."""

    variances: Array  # the part of v that each scale multiplies
    is_random: Mask
    on_common: ScipyPrior | None  # takes the simplex's place, if there are only groups

    @classmethod
    def of(cls, prior: ResolvedPrior, variances: Array) -> "ScalesPrior":
        given = prior.tau.distribution if isinstance(prior.tau, Integrated) else None
        is_random = np.array([term.is_random for term in prior.terms])
        return cls(variances, is_random, None if given is None else ScipyPrior(given))

    @cached_property
    def is_group(self) -> Mask:
        """A lone group is the term "shrunk" itself."""
        return np.asarray(~self.is_random & (np.count_nonzero(~self.is_random) > 1))

    @cached_property
    def terms(self) -> Array:
        """For each scale, a row that marks its term. The groups' term is the first."""
        is_first = np.append(True, ~self.is_group[1:])
        return np.asarray(np.eye(np.count_nonzero(is_first))[np.cumsum(is_first) - 1])

    @cached_property
    def log_term_variances(self) -> Array:
        """log v_t. Where v_t is 0 any value serves, since it leaves the others' prior as it is."""
        variances = self.variances @ self.terms
        return np.asarray(np.log(np.where(variances > 0, variances, 1.0)))

    @property
    def directions(self) -> Array:
        """How the log scales move with each term's, and then with each group's log ratio."""
        return self.along_directions(np.eye(len(self.variances)))

    def along_directions(self, slopes: Array) -> Array:
        """From derivatives in the log scales, along the last axis."""
        return np.concatenate([slopes @ self.terms, slopes[..., self.is_group]], axis=-1)

    def log_signals(self, tau: float, ratios: Array) -> Array:
        """Each log a_t."""
        return np.asarray(np.log(tau * self.term_ratios(ratios)) + self.log_term_variances)

    def normalised(self, log_scales: Array) -> Array:
        """The log ratios to the scales' mean, weighted by their variances, along the last axis."""
        total = (np.exp(log_scales) * self.variances).sum(axis=-1, keepdims=True)
        return np.asarray(log_scales - np.log(total / self.variances.sum()))

    def log_density(self, log_tau: Array, log_ratios: Array) -> Array:
        """That of the log scales log τ + log r, for each τ."""
        if not self.is_group.any():
            return log_simplex([log_tau + own for own in log_ratios + self.log_term_variances])
        _, log_masses = self._with_common(log_tau, log_ratios[None])
        top = log_masses.max(axis=1)
        return np.asarray(top + np.log(np.exp(log_masses - top[:, None]).sum(axis=1)))

    def term_ratios(self, ratios: Array) -> Array:
        """Each τ_t / τ. With groups, τ is their common scale."""
        return np.where(self.is_group @ self.terms, 1.0, ratios @ self.terms)

    def given_ratios(self, ratios: Array) -> "SharesGivenRatios":
        """τ's prior when the ratios to it are held."""
        term_ratios = self.term_ratios(ratios)
        total_variance = float(term_ratios @ np.exp(self.log_term_variances))
        return SharesGivenRatios(total_variance, len(term_ratios))

    def common_scale(self, log_tau: Array, log_ratios: Array, probabilities: Array) -> Array:
        """For each set of scales, a quantile of the log of the τ that a fit reports, given them.

        Without groups, that τ is the one to which the ratios are normalised.
        """
        if not self.is_group.any():
            return log_tau
        places, log_masses = self._with_common(log_tau, log_ratios)
        masses = special.softmax(log_masses, axis=1)
        cumulative = np.cumsum(masses, axis=1)
        cell = np.minimum((cumulative < probabilities[:, None]).sum(axis=1), masses.shape[1] - 1)
        chosen = np.arange(len(cell)), cell
        offset = 1 / 2 - (cumulative[chosen] - probabilities) / masses[chosen]
        steps = np.gradient(places, axis=1)
        return np.asarray(places[chosen] + offset * steps[chosen])

    def _with_common(self, log_tau: Array, log_ratios: Array) -> tuple[Array, Array]:
        """Nodes of the log common scale, and their joint density with the scales, times the step.

        There is a row for each τ. `log_ratios` has one too, or a single row for all of them.
        """
        of_groups, log_tau = log_ratios[:, self.is_group].T[..., None], log_tau[:, None]
        if self.on_common:
            places, log_masses = self._given_nodes
            offsets = places - log_tau
        else:
            low, high = of_groups.min(axis=0) - _MARGIN, of_groups.max(axis=0) + _MARGIN
            step = (high - low) / (_COMMON_NODES - 1)
            offsets = low + step * np.arange(_COMMON_NODES)
            scales = [log_tau + offsets, *(log_tau + log_ratios[:, self.is_random].T[..., None])]
            signals = [own + v for own, v in zip(scales, self.log_term_variances, strict=True)]
            log_masses = log_simplex(signals) + np.log(step)
        return log_tau + offsets, log_masses + log_ratio_prior(of_groups - offsets).sum(axis=0)

    @cached_property
    def _given_nodes(self) -> tuple[Array, Array]:
        prior = self.on_common
        assert prior is not None
        density = prior.log_density(prior.middle + _SCAN)
        first, last = np.flatnonzero(density > density.max() - _PRIOR_DEPTH)[[0, -1]]
        low, high = prior.middle + _SCAN[[max(first - 1, 0), min(last + 1, len(_SCAN) - 1)]]
        t, step = np.linspace(
            low, high, max(_COMMON_NODES, math.ceil((high - low) / _LONGEST_STEP)), retstep=True
        )
        return np.log(prior.tau(t)), prior.log_density(t) + math.log(step)


@dataclass(frozen=True)
class SharesGivenRatios(UniformShare):
    """Along a line through the simplex's corner, the terms' total share is Beta(T, 1)."""

    terms: int

    def log_density(self, t: Array) -> Array:
        log_share = special.log_expit(t - self.middle)
        more = (self.terms - 1) * log_share + math.log(self.terms)
        return np.asarray(super().log_density(t) + more)

    def logpdf(self, tau: Array) -> Array:
        signal = np.maximum(tau, 0) * self.total_variance
        more = special.xlogy(self.terms - 1, signal / (1 + signal)) + math.log(self.terms)
        return np.asarray(super().logpdf(tau) + more)


@dataclass(frozen=True)
class JointWithRatios(UniformShare):
    """The joint density of τ and these log ratios, which serves as τ's prior given them.

    It is not normalised, so the evidence under it is the joint density of y and the log ratios.
    """

    scales: ScalesPrior
    log_ratios: Array

    @property
    def tail(self) -> float:  # type: ignore[override]
        """That of the common scale, unless the ratios' own tails are heavier."""
        given = self.scales.on_common
        return min(given.tail, len(self.log_ratios) / RATIO_SCALE) if given else 1.0

    def log_density(self, t: Array) -> Array:
        return self.scales.log_density(t, self.log_ratios)

    def logpdf(self, tau: Array) -> Array:
        return np.asarray(self.log_density(np.log(tau)) - np.log(tau))
