"""The solved model: from τ's posterior to the distribution of any combination, and to draws."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._base import option
from .._distributions import Distribution
from .._inputs import Specification
from .._linalg import (
    EPS,
    ROUTE_TOLERANCE,
    Array,
    Mask,
    Spectrum,
    blocks,
    column_squares,
    own_threads,
    product,
    rounding_error,
    rows_at_once,
)
from .._reduction import Combinations, ReducedProblem
from .conjugate import TINY, Evidence, Nodes, ShrunkCoefficients, VarianceParts
from .ratios import Ratios
from .tau import FixedTau, IntegratedTau, TauPosterior

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING = 10 * EPS  # of a squared length that is found as a difference
_CANCELS = 1e-2  # if less than this share of a length is unseen, that difference has lost digits
_ONLY_ROUNDING = 1e-20  # an unseen share below this is no more than rounding
_LEAST_CHI_SQUARE = 1e-100  # a draw can underflow if there is far less than one degree of freedom


class ScaleQuantiles(NamedTuple):
    """Each has a median and the two ends of an interval, which are NaN if τ is not integrated."""

    tau: Array
    signal: Array  # τv
    effective_parameters: Array  # of the shrunk columns


@dataclass(frozen=True)
class ConjugatePosterior:
    spec: Specification
    reduced: ReducedProblem
    tau: TauPosterior
    gamma: ShrunkCoefficients
    ratios: Ratios | None = None  # of groups, or of factors that each have a τ
    factor_count: int = 0  # the principal components in use; 0 if the prior is on the columns

    @property
    def base(self) -> ReducedProblem:
        """The reduced problem before any ratios were applied."""
        return self.ratios.base if self.ratios else self.reduced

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
        return self.reduced.total_variance * share

    @property
    def evidence(self) -> Evidence:
        return self.tau.evidence

    @property
    def log_evidence(self) -> float:
        return self.tau.log_evidence

    @property
    def marginal_tau(self) -> Distribution:
        return self.tau

    @property
    def noise_nodes(self) -> tuple[Array, Array]:
        """The weight and the s of each gamma distribution in φ's posterior."""
        nodes = self.tau.dense_nodes
        return nodes.weight, nodes.noise

    @property
    def held_fixed(self) -> list[str]:
        """What the fit estimated beside τ, and is conditional on."""
        return self.spec.prior.searched_for

    @property
    def maximised_over(self) -> list[str]:
        """What the fit chose by the evidence, which then gives no Bayes factor."""
        return ["tau", *self.held_fixed] if self.spec.prior.maximises_tau else self.held_fixed

    def scale_quantiles(self, level: float) -> ScaleQuantiles:
        """Those of a function that increases with τ follow from τ's own."""
        ends = self.tau.interval(level) if self.integrates_tau else (math.nan, math.nan)
        tau = np.array([self.tau.median(), *ends])
        finite_tau = np.minimum(tau, self.evidence.ceiling)
        parameters = self.gamma.effective_parameters(finite_tau)
        parameters[np.isnan(tau)] = np.nan  # if nothing is shrunk, the NaN does not carry through
        return ScaleQuantiles(tau, finite_tau * self.signal_variance, parameters)

    def scales_table(self, level: float) -> "pd.DataFrame | None":
        """Each τ_g with its interval, if there are several."""
        return self.ratios.table(level) if self.ratios else None

    @property
    def spectrum(self) -> Spectrum:
        return self.gamma.spectrum

    @property
    def integrates_tau(self) -> bool:
        return isinstance(self.tau, IntegratedTau)

    @property
    def fixed(self) -> Mask:
        """The coefficients that the prior leaves no freedom: constant columns, or all at τ = 0."""
        if not self.integrates_tau and self.tau.mean() == 0:
            return self.reduced.basis.fixed_at_zero
        return self.reduced.pinned

    def require_density(self) -> None:
        is_at_zero = not self.tau.nodes.tau.any()
        if is_at_zero and np.count_nonzero(~self.fixed) > self.reduced.flat_count:
            raise ValueError(
                "At tau = 0 this precision ties the coefficients to each other, so they have no "
                "density to sample or check. Integrate tau out, or fix it above 0."
            )
        if not self.tau.nodes.noise.any():
            raise ValueError(
                "The data are fitted exactly, so the posterior has sigma = 0, and no density to "
                "sample or check. Give a noise prior "
                f"({option('noise_df')}, {option('noise_variance')}), or integrate tau out if it "
                "was 'mml'."
            )

    def accurate_at(self, tau: Array) -> tuple[Evidence, ShrunkCoefficients]:
        """The model by a route that is accurate at these τ, whatever their posterior weight."""
        evidence, reduced = self.evidence, self.reduced
        if (rounding_error(evidence.form, tau) <= ROUTE_TOLERANCE).all():
            return evidence, self.gamma
        scores = reduced.svd.scores(reduced.y, reduced.rss)
        if not evidence.scores.rss:  # an exact fit stays one
            scores = scores._replace(rss=0.0)
        gamma = ShrunkCoefficients(reduced.svd, scores)
        return replace(evidence, form=reduced.svd, scores=scores), gamma

    def given(self, tau: float, also_accurate_at: ArrayLike = ()) -> "ConjugatePosterior":
        """The posterior with τ fixed at this value."""
        evidence, gamma = self.accurate_at(np.append(also_accurate_at, tau))
        return replace(self, tau=FixedTau(evidence, tau), gamma=gamma)

    @property
    def is_exact(self) -> bool:
        """Whether σ is 0 because y has no residual, and not just because p ≥ n."""
        if self.tau.nodes.noise.any():
            return False
        return self.evidence.decay < 0 or not self.reduced.y.any()

    @property
    def is_at_boundary(self) -> bool:
        """Whether the evidence was maximised, and is highest where some τ is 0 or infinite."""
        if not self.spec.prior.maximises_tau or self.is_exact or not self.reduced.total_variance:
            return False
        lost_a_group = self.ratios is not None and not self.ratios.values.all()
        return lost_a_group or self.tau.mean() in (0, math.inf)

    def mean(self, combinations: Combinations) -> Array:
        with own_threads(*self.reduced.Z.shape):
            return combinations.offset + combinations.apply(np.array([self.gamma_mean])).ravel()

    @cached_property
    def gamma_mean(self) -> Array:
        return self.gamma.mean(self.tau.nodes)

    @cached_property
    def sees_everything(self) -> bool:
        """Whether the data inform every direction of γ."""
        shrunk = np.count_nonzero(self.reduced.scale)
        return bool(self.spectrum.rank == shrunk) and self.spectrum.orthonormal

    @cached_property
    def _magnifies_rounding(self) -> bool:
        """Whether τ can be so large that the rounding in an unseen length would show."""
        if self.factor_count or self.tau_limits_moment(2):
            return True
        _, largest = self.spectrum.extremes
        error_per_tau = _ROUNDING * largest
        error = self.tau.expect(lambda tau: np.minimum(tau, 1 / error_per_tau) * error_per_tau)
        return error > ROUTE_TOLERANCE

    def parts(
        self, combinations: Combinations, rows: slice, any_tau: bool = False
    ) -> VarianceParts:
        """The parts are accurate at the τ that have weight or, with `any_tau`, at every τ."""
        seen, lengths = combinations.project(self.spectrum, rows)
        squares = seen**2
        unseen = np.zeros_like(lengths) if self.sees_everything else lengths - squares.sum(axis=1)
        if not (any_tau or self._magnifies_rounding):
            unseen = np.maximum(unseen, 0)
        elif self.spectrum.orthonormal and not self.sees_everything:
            # A large τ would magnify the cancellation above, so such rows are projected out,
            # and then once more to remove the first projection's rounding.
            close = np.flatnonzero(unseen < _CANCELS * lengths)
            for part in blocks(len(close), rows_at_once(len(self.reduced.scale))):
                directions = combinations.select(rows.start + close[part]).shrunk
                rest = directions - self.spectrum.expand(seen[close[part]])
                rest -= self.spectrum.expand(self.spectrum.coordinates(rest))
                unseen[close[part]] = column_squares(rest.T)
        flat = column_squares(combinations.flat[rows].T)
        unseen = unseen * self.gamma.unseen_ratio + combinations.beyond_gamma(rows)
        return VarianceParts(flat, seen, squares, unseen)

    def mean_squared_scale(self, parts: VarianceParts) -> Array:
        """The squared scale averaged over τ, which needs the full rule to reach the far tail."""
        noise, signal, variances = self.averages
        result = noise * parts.flat + product(parts.seen_squared, variances) + signal * parts.unseen
        return np.where(self.lacks_moment(parts, 2), np.inf, result)

    def lacks_moment(self, parts: VarianceParts, order: int) -> Mask:
        """Whether τ's tail, through the unseen part, makes a moment infinite."""
        if not self.tau_limits_moment(order):
            return np.zeros(len(parts.flat), dtype=bool)
        rest = parts.seen_squared.sum(axis=1) + parts.flat / self.tau.median()
        return np.asarray(parts.unseen > _ONLY_ROUNDING * rest)

    def tau_limits_moment(self, order: int) -> bool:
        """Whether an unseen direction, whose scale grows as √τ, lacks this moment."""
        return not self.evidence.saturated and self.tau.tail <= order / 2

    @cached_property
    def averages(self) -> tuple[float, float, Array]:
        """The posterior means of s, of τs, and of sB⁻¹ along each axis."""
        nodes = self.tau.nodes
        weighted_noise = nodes.weight * nodes.noise
        variances = product(self.gamma.variances(nodes.tau).T, weighted_noise)
        return float(weighted_noise.sum()), float((nodes.weight * nodes.signal).sum()), variances

    def correlate(self, white: Array, nodes: Nodes, mean: Array | float = 0.0) -> Array:
        """Multiply each row by the symmetric square root of γ's covariance, and add V @ mean.

        There is one node, or one for each row. Rows start with the prior's spread, which is then
        corrected along the directions that the data inform.
        """
        posterior_sd = np.sqrt(nodes.noise[:, None] * self.gamma.variances(nodes.tau))
        unseen_ratio = 0.0 if self.sees_everything else self.gamma.unseen_ratio
        prior_sd = np.sqrt(nodes.signal[:, None] * unseen_ratio)
        correction = (posterior_sd - prior_sd) * self.spectrum.coordinates(white)
        result = self.spectrum.expand(mean + correction)
        result += prior_sd * white
        return result

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        """Independent draws: τ, then φ given τ, then β given both."""
        coefficients, df = self.reduced.coefficients(), self.evidence.df
        tau = np.asarray(self.tau.ppf(rng.uniform(TINY, 1, count)))

        # Given τ, 1/φ is s a'/χ². It then takes the place of s, and γ is normal.
        given_tau = self.evidence.nodes(tau, np.ones(count))
        inflation = df / np.maximum(rng.chisquare(df, count), _LEAST_CHI_SQUARE)
        given_phi = given_tau._replace(
            noise=given_tau.noise * inflation, signal=given_tau.signal * inflation
        )

        beta = np.empty((count, len(coefficients)))
        for part in blocks(count, rows_at_once(len(coefficients))):
            nodes = given_phi.take(part)
            white = rng.standard_normal(beta[part].shape)
            gamma = self.correlate(white, nodes, self.gamma.means(self.gamma.variances(nodes.tau)))
            flat = rng.standard_normal((len(gamma), self.reduced.flat_count))
            flat *= np.sqrt(nodes.noise)[:, None]
            np.add(coefficients.apply(gamma), product(flat, coefficients.flat.T), out=beta[part])
            beta[part] += coefficients.offset
        with np.errstate(divide="ignore"):
            return {"beta": beta, "phi": 1 / given_phi.noise, "tau": tau}
