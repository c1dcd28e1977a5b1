"""The solved model: from τ's posterior to the distribution of any combination, and to draws."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.wording import option
from .._linalg.products import (
    EPS,
    ROUTE_TOLERANCE,
    Array,
    Index,
    Mask,
    blocks,
    column_squares,
    product,
    rows_at_once,
)
from .._linalg.spectrum import Spectrum, rounding_error
from .._reduction.combinations import Combinations
from .._reduction.problem import Reduction
from .components import Components
from .conjugate import Evidence, Nodes
from .ratios import Ratios
from .tau import IntegratedTau, TauPosterior


class Parts(NamedTuple):
    """Combinations, split by what their uncertainty depends on."""

    flat: Array  # the variance, in units of σ², that τ does not touch
    seen: Array  # coordinates along the directions that the data inform: a row for each
    unseen: Array  # the squared length outside those, where the prior is all there is

    def take(self, rows: Index) -> "Parts":
        return Parts(self.flat[rows], self.seen[rows], self.unseen[rows])


@dataclass(frozen=True)
class Solution:
    reduction: Reduction
    tau: TauPosterior
    ratios: Ratios | None = None  # of groups, or of factors that each have a τ

    @property
    def base(self) -> Reduction:
        """The reduction before any ratios were applied."""
        return self.ratios.base if self.ratios else self.reduction

    @property
    def factor_count(self) -> int:
        form = self.evidence.form
        return form.count if isinstance(form, Components) else 0

    @property
    def learned(self) -> Array | None:
        """The ratios of the groups or of the factors in use, which spare a search for them.

        The first row is the fit's own, and any others are of rival modes.
        """
        if self.ratios:
            return np.vstack([self.ratios.values, self.ratios.rivals])
        return np.ones((1, self.factor_count)) if self.factor_count else None

    @property
    def signal_variance(self) -> float:
        """The variance that the prior expects the shrunk columns to give y, in units of τσ²."""
        if self.ratios:
            return self.ratios.variance
        share = self.spectrum.share(np.ones(self.factor_count)) if self.factor_count else 1.0
        return self.reduction.total_variance * share

    @property
    def evidence(self) -> Evidence:
        return self.tau.evidence

    @property
    def spectrum(self) -> Spectrum:
        return self.evidence.form.spectrum

    @property
    def integrates_tau(self) -> bool:
        return isinstance(self.tau, IntegratedTau)

    @property
    def fixed(self) -> Mask:
        """The coefficients that the prior leaves no freedom: constant columns, or all at τ = 0."""
        if not self.integrates_tau and self.tau.mean() == 0:
            return ~self.reduction.penalty.flat
        return self.reduction.pinned

    def require_density(self) -> None:
        if not self.tau.nodes.noise.any():
            raise ValueError(
                "The data are fitted exactly, so the posterior has sigma = 0, and no density to "
                "sample or check. Give a noise prior "
                f"({option('noise_df')}, {option('noise_variance')}), or integrate tau out if it "
                "was 'mml'."
            )

    def evidence_for(self, tau: Array) -> Evidence:
        """The evidence, by a route that is accurate at these τ whatever their posterior weight."""
        if (rounding_error(self.evidence.form, tau) <= ROUTE_TOLERANCE).all():
            return self.evidence
        svd = self.reduction.svd
        return replace(self.evidence, form=svd if self.evidence.form.rss else replace(svd, rss=0.0))

    def mean(self, combinations: Combinations) -> Array:
        return combinations.offset + combinations.apply(np.array([self.gamma_mean])).ravel()

    @cached_property
    def gamma_mean(self) -> Array:
        return self.evidence.form.mean(self.tau.nodes.tau, self.tau.nodes.weight)

    @cached_property
    def sees_everything(self) -> bool:
        """Whether the data inform every direction of γ."""
        shrunk = np.count_nonzero(self.reduction.scale)
        return bool(self.spectrum.rank == shrunk) and self.spectrum.orthonormal

    @cached_property
    def _magnifies_rounding(self) -> bool:
        if self.factor_count or self.tau_limits_moment(2):
            return True
        unit = 10 * EPS * self.spectrum.extremes[1]
        return self.tau.expect(lambda tau: np.minimum(tau, 1 / unit) * unit) > ROUTE_TOLERANCE

    def parts(self, combinations: Combinations, rows: slice, any_tau: bool = False) -> Parts:
        """They are accurate at the τ that have weight or, with `any_tau`, at all."""
        seen, lengths = combinations.project(self.spectrum, rows)
        unseen = (
            np.zeros_like(lengths) if self.sees_everything else lengths - column_squares(seen.T)
        )
        if not (any_tau or self._magnifies_rounding):
            unseen = np.maximum(unseen, 0)
        elif self.spectrum.orthonormal and not self.sees_everything:
            # A large τ would magnify the cancellation above, so such rows are projected out,
            # and then once more to remove the first projection's rounding.
            close = np.flatnonzero(unseen < 1e-2 * lengths)
            for part in blocks(len(close), rows_at_once(len(self.reduction.scale))):
                directions = combinations.select(rows.start + close[part]).shrunk
                rest = directions - self.spectrum.expand(seen[close[part]])
                rest -= self.spectrum.expand(self.spectrum.coordinates(rest))
                unseen[close[part]] = column_squares(rest.T)
        return Parts(
            column_squares(combinations.flat[rows].T), seen, unseen * self.spectrum.unseen_ratio
        )

    def conditionals(self, parts: Parts, nodes: Nodes) -> tuple[Array, Array]:
        """Each combination's T location (less its offset) and squared scale: a row a node."""
        variances = self.spectrum.variances(nodes.tau) * nodes.noise[:, None]
        squares = parts.seen**2
        scales = product(variances, squares.T) + np.outer(nodes.signal, parts.unseen)
        if not self.spectrum.orthonormal:
            # At nodes of no weight, rounding could take the sum below its true lower bound.
            scales = np.maximum(scales, np.outer(variances[:, 0], squares.sum(axis=1)))
        scales += np.outer(nodes.noise, parts.flat)
        return product(self.spectrum.means(nodes.tau), parts.seen.T), scales

    def mean_squared_scale(self, parts: Parts) -> Array:
        """The squared scale averaged over τ, which needs the full rule to reach the far tail."""
        noise, signal, variances = self._averages
        result = noise * parts.flat + product(parts.seen**2, variances) + signal * parts.unseen
        return np.where(self.lacks_moment(parts, 2), np.inf, result)

    def lacks_moment(self, parts: Parts, order: int) -> Mask:
        """Whether τ's tail, through the unseen part, makes a moment infinite."""
        if not self.tau_limits_moment(order):
            return np.zeros(len(parts.flat), dtype=bool)
        rest = column_squares(parts.seen.T) + parts.flat / self.tau.median()
        return np.asarray(parts.unseen > 1e-20 * rest)  # anything less is rounding

    def tau_limits_moment(self, order: int) -> bool:
        return not self.evidence.saturated and self.tau.tail <= order / 2

    @cached_property
    def _averages(self) -> tuple[float, float, Array]:
        tau, weight, noise, signal = self.tau.nodes
        variances = product(self.spectrum.variances(tau).T, weight * noise)
        return float((weight * noise).sum()), float((weight * signal).sum()), variances

    def correlate(self, white: Array, nodes: Nodes, mean: Array | float = 0.0) -> Array:
        """Multiply each row by the symmetric square root of γ's covariance, and add V @ mean.

        There is one node, or one for each row. Rows start with the prior's spread, which is then
        corrected along the directions that the data inform.
        """
        posterior_sd = np.sqrt(nodes.noise[:, None] * self.spectrum.variances(nodes.tau))
        prior_sd = np.sqrt(
            nodes.signal[:, None] * self.spectrum.unseen_ratio * (not self.sees_everything)
        )
        correction = (posterior_sd - prior_sd) * self.spectrum.coordinates(white)
        result = self.spectrum.expand(mean + correction)
        result += prior_sd * white
        return result

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        """Independent draws: τ, then φ given τ, then β given both."""
        coefficients, df = self.reduction.coefficients(), self.evidence.df
        tau = np.asarray(self.tau.ppf(rng.uniform(1e-300, 1, count)))
        finite_tau, weight, noise, signal = self.evidence.nodes(tau, np.ones(count))
        inflation = df / np.maximum(rng.chisquare(df, count), 1e-100)  # can underflow if df ≪ 1
        noise, signal = noise * inflation, signal * inflation

        beta = np.empty((count, len(coefficients)))
        for part in blocks(count, rows_at_once(len(coefficients))):
            nodes = Nodes(finite_tau[part], weight[part], noise[part], signal[part])
            white = rng.standard_normal(beta[part].shape)
            gamma = self.correlate(white, nodes, self.spectrum.means(nodes.tau))
            flat = rng.standard_normal((len(gamma), self.reduction.flat_count))
            flat *= np.sqrt(nodes.noise)[:, None]
            np.add(coefficients.apply(gamma), product(flat, coefficients.flat.T), out=beta[part])
            beta[part] += coefficients.offset
        with np.errstate(divide="ignore"):
            return {"beta": beta, "phi": 1 / noise, "tau": tau}
