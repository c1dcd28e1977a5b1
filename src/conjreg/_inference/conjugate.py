"""The model: the formulas of docs/model.md, in its letters, each of them once.

    y = Hβ + ε,   ε ~ N(0, W⁻¹/φ),   β | φ ~ N(m, C⁻¹/φ),   φ ~ Gamma(a/2, rate b/2)

The layers below restate every prior, and project out the k flat columns. That leaves n − k rows of

    y ~ N(Zγ, I/φ),   γ | φ ~ N(0, τI/φ),   Z = U diag(d) V',   z = U'y,

in which the page's formulas become sums over the principal axes. B and b̄ are now those of γ:

    B = I/τ + Z'Z          has the eigenvalues 1/τ + d², and 1/τ outside V
    b̄ = B⁻¹Z'y             is d z / (1/τ + d²) along each axis
    q = y'(I + τZZ')⁻¹y    is rss + Σ z² / (1 + τd²)

The page's |B| / |C|₊ is |I + τZZ'| times |R|², where R is the triangle of the flat columns. Then

    a' = a + n − k,   b' = b + q,   s = b'/a'
    φ | y, τ ~ Gamma(a'/2, rate b'/2),   γ | y, τ ~ T(a', b̄, sB⁻¹)

Wherever τ is an argument, it is an array. `tau_rules` decides which values count, and how much.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Specification
from .._linalg import (
    Array,
    Index,
    KernelForm,
    Mask,
    Scores,
    SpectralForm,
    Spectrum,
    blocks,
    product,
)
from .._reduction import ReducedProblem

TINY = 1e-300  # keeps a quotient, a root or a logarithm finite, and changes nothing else

# A τd² that is infinite for every purpose, yet leaves room to multiply by.
_HUGE_SIGNAL = 1e150
_VALUES_AT_ONCE = 2**17  # of τ times axes, which stay in the cache


@dataclass(frozen=True)
class UnknownNoise:
    """φ ~ Gamma(a/2, rate b/2), integrated out. With a = b = 0, p(φ) ∝ 1/φ."""

    a: float
    b: float
    rows: float  # n − k

    @property
    def df(self) -> float:
        """a'."""
        return self.a + self.rows

    def squares(self, q: Any) -> Any:
        """b'."""
        return self.b + q

    def variance(self, q: Any) -> Any:
        """s, the estimate of σ²."""
        return self.squares(q) / self.df

    def log_evidence(self, log_determinant: Any, q: Any) -> Any:
        """The terms of log p(y | τ) that depend on τ, given log|I + τZZ'| and q."""
        return -(log_determinant + self.df * np.log(self.squares(q))) / 2

    @property
    def log_constant(self) -> float:
        """The terms that depend on neither τ nor the design."""
        a, b, df = self.a, self.b, self.df
        constant = math.lgamma(df / 2) + df / 2 * math.log(2)
        constant -= self.rows / 2 * math.log(2 * math.pi)
        if a:  # an improper prior has no normalising constant
            constant += a / 2 * math.log(b / 2) - math.lgamma(a / 2)
        return constant


@dataclass(frozen=True)
class KnownNoise:
    """φ = 1/σ² is given. This is the limit of `UnknownNoise` as a and b = aσ² grow."""

    known_variance: float
    rows: float  # n − k
    df = math.inf

    def variance(self, q: Any) -> Any:
        return np.full(np.shape(q), self.known_variance)

    def log_evidence(self, log_determinant: Any, q: Any) -> Any:
        return -(log_determinant + q / self.known_variance) / 2

    @property
    def log_constant(self) -> float:
        return -self.rows / 2 * math.log(2 * math.pi * self.known_variance)


class Nodes(NamedTuple):
    """Weighted values of τ. Every marginal posterior is a mixture over these."""

    tau: Array  # `Evidence.ceiling` stands in for infinity
    weight: Array
    noise: Array  # s
    signal: Array  # τs, which stays finite when τ → ∞ takes s to 0

    def take(self, which: Index | Mask | slice) -> "Nodes":
        return Nodes._make(values[which] for values in self)


@dataclass(frozen=True)
class Evidence:
    """p(y | τ), for one response or, if the scores have a row for each, for many."""

    form: KernelForm
    scores: Scores
    noise: UnknownNoise | KnownNoise
    log_volume: float = 0.0  # ½ Σ log w − log|R|, from the weights and the flat columns

    @property
    def df(self) -> float:
        """a'."""
        return self.noise.df

    def evaluate(self, tau: Array) -> tuple[Array, Array]:
        """log p(y | τ) and q, for τ up to the ceiling. Many responses get a column each."""
        z, at_once = self.scores.z, _VALUES_AT_ONCE // (self.form.rank + 1) + 1
        if len(tau) <= at_once:
            log_determinant, q = self.form.terms(tau, z)
        else:
            parts = (self.form.terms(tau[part], z) for part in blocks(len(tau), at_once))
            log_determinant, q = map(np.concatenate, zip(*parts, strict=True))
        q += self.scores.rss
        with np.errstate(divide="ignore"):  # an exact fit has infinite evidence
            varying = self.noise.log_evidence(log_determinant, q)
        return varying + (self.noise.log_constant + self.log_volume), q

    def log_at(self, tau: Array) -> Array:
        """log p(y | τ) for any τ from 0 to infinity."""
        values, _ = self.evaluate(np.minimum(tau, self.ceiling))
        if self.decay:
            values -= self.decay * (np.log(np.maximum(tau, self.ceiling)) - math.log(self.ceiling))
        return values

    def slopes(self, tau: Array) -> Array:
        """The derivative of log p(y | τ) in log τ. The form must be diagonal.

        With the shares f = τd² / (1 + τd²), it is ½ Σ f (z² (1 − f) / s − 1).
        """
        signal = tau[:, None] * self.form.spectrum.eigenvalues
        share, left = signal / (1 + signal), self.scores.z**2 / (1 + signal)
        # Row sums, unlike BLAS, give the same sign for one τ as for a grid of them.
        s = self.noise.variance(self.scores.rss + left.sum(axis=1))
        return np.asarray(((share * left).sum(axis=1) / s - share.sum(axis=1)) / 2)

    def nodes(self, tau: Array, weight: Array) -> Nodes:
        finite = np.minimum(tau, self.ceiling)
        s = self.noise.variance(self.evaluate(finite)[1])
        return Nodes(finite, weight, np.where(np.isinf(tau) & self.saturated, 0, s), finite * s)

    @cached_property
    def saturated(self) -> bool:
        """Whether s → 0 as τ → ∞: the fit becomes exact, and no noise prior resists."""
        return not np.any(self.noise.variance(self.scores.rss))

    @property
    def decay(self) -> float:
        """For large τ the evidence is proportional to τ^(−decay).

        Each axis gives the determinant a factor τ. If the fit is saturated, b' falls as 1/τ too.
        """
        rank = self.form.rank
        return (rank - self.df) / 2 if rank and self.saturated else rank / 2

    @property
    def ceiling(self) -> float:
        """A τ that is infinite for every purpose, yet safe to compute with."""
        return _HUGE_SIGNAL / self.form.extremes[1]

    def log_tau_range(self) -> tuple[float, float]:
        """Outside this range of log τ, the log evidence is nearly a straight line."""
        smallest, largest = self.form.extremes
        rows = 1 + (self.df if math.isfinite(self.df) else self.noise.rows)
        low, high = -math.log(largest * rows), math.log(rows / smallest)
        if not self.saturated:  # τ may have to bring s all the way down to its limit
            at_zero = self.noise.variance(self.evaluate(np.zeros(1))[1][0])
            high += math.log(np.max(at_zero / self.noise.variance(self.scores.rss)))
        return low, high

    def diagonalised(self) -> "Evidence":
        """The same, in the principal axes."""
        scores = self.form.in_principal_axes(self.scores)
        return replace(self, form=self.form.spectrum, scores=scores)


class VarianceParts(NamedTuple):
    """Linear combinations h'β, split by what their h'B⁻¹h depends on."""

    flat: Array  # the part that τ does not touch. For a new observation it includes 1/w
    seen: Array  # h's coordinates along the axes V, which the data inform: a row for each
    seen_squared: Array  # their squares, which every variance needs
    unseen: Array  # its squared length outside those axes, where the prior is all there is

    def take(self, rows: Index) -> "VarianceParts":
        return VarianceParts._make(values[rows] for values in self)


@dataclass(frozen=True)
class ShrunkCoefficients:
    """γ | y, τ. A prior on principal components gives axis j the variance τ r_j in place of τ."""

    form: SpectralForm
    scores: Scores
    ratios: Array | None = None  # r, with 0 for an axis that is left out
    unseen_ratio: float = 1.0  # the same for the directions outside V

    @property
    def spectrum(self) -> Spectrum:
        return self.form.spectrum

    @cached_property
    def z(self) -> Array:
        return self.form.in_principal_axes(self.scores).z

    def variances(self, tau: Array) -> Array:
        """B⁻¹ along each axis, in a row for each τ."""
        prior = tau[:, None] if self.ratios is None else np.outer(tau, self.ratios)
        return np.asarray(prior / (1 + prior * self.spectrum.eigenvalues))

    def means(self, variances: Array) -> Array:
        """b̄ along each axis, from B⁻¹ or its average over τ."""
        return np.asarray(variances * (np.sqrt(self.spectrum.eigenvalues) * self.z))

    def mean(self, nodes: Nodes) -> Array:
        """b̄, averaged over τ."""
        if self.ratios is None:  # B⁻¹Z'y = τZ'(I + τZZ')⁻¹y, which needs no eigenvectors
            solutions = self.form.solve(nodes.tau, self.scores.z)
            return self.form.to_columns(product(solutions.T, nodes.tau * nodes.weight))
        average = product(nodes.weight[None], self.variances(nodes.tau))
        return self.spectrum.expand(self.means(average)).ravel()

    def effective_parameters(self, tau: Array) -> Array:
        """The trace of ZB⁻¹Z'. The k flat coefficients come on top of it."""
        return product(self.variances(tau), self.spectrum.eigenvalues)

    def student_t(self, parts: VarianceParts, nodes: Nodes) -> tuple[Array, Array]:
        """Each combination's location h'b̄ and squared scale s h'B⁻¹h, in a row for each node."""
        variances = self.variances(nodes.tau)
        per_axis = variances * nodes.noise[:, None]
        squared_scale = product(per_axis, parts.seen_squared.T)
        squared_scale += nodes.signal[:, None] * parts.unseen
        if not self.spectrum.orthonormal:
            # At nodes of no weight, rounding could take the sum below its true lower bound.
            least = np.outer(per_axis[:, 0], parts.seen_squared.sum(axis=1))
            squared_scale = np.maximum(squared_scale, least)
        squared_scale += nodes.noise[:, None] * parts.flat
        return product(self.means(variances), parts.seen.T), squared_scale


def noise_of(spec: Specification, flat_count: int) -> UnknownNoise:
    a, b = spec.prior.noise
    return UnknownNoise(a, b, rows=spec.observations.used - spec.merged - flat_count)


def evidence_of(
    spec: Specification, reduced: ReducedProblem, form: KernelForm, scores: Scores
) -> Evidence:
    log_flat_volume = float(np.log(np.abs(reduced.flat_inverse.diagonal())).sum())
    log_volume = log_flat_volume + spec.observations.log_weight_sum / 2
    return Evidence(form, scores, noise_of(spec, reduced.flat_count), log_volume)
