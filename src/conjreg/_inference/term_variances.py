"""Each term's variance and share, and those of the noise.

A random term's variance is τ_t σ², and that of the shrunk columns is τvσ². A share is
τ_t v_t / (1 + Σ τ_s v_s).
"""

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from .._distributions import tails
from .._inputs import NOISE, SHRUNK
from .._linalg import Array
from .capped import CappedPosterior
from .groups import GroupsEvidence
from .noise import PowerOfGammaMixture, noise_distribution
from .posterior import ConjugatePosterior
from .scale_points import ScalePoints, evenly_spread, log_noise_variances
from .scale_priors import ScalesPrior, log_simplex
from .scales import ScalesPosterior
from .surface import explore
from .term_modes import curvature_at

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = [f"{name}{end}" for name in ("variance", "share") for end in ("", "_lower", "_upper")]


def variance_components(posterior: ConjugatePosterior, level: float) -> "pd.DataFrame":
    """Medians and intervals. If τ is fixed or maximised, there are estimates and no intervals."""
    import pandas as pd

    terms = _Terms(posterior.at_median if isinstance(posterior, CappedPosterior) else posterior)
    probabilities = np.array([0.5, *tails(level)])
    if not posterior.integrates_tau:
        no_interval = np.array([[1.0], [math.nan], [math.nan]])
        variances, shares = (no_interval * each for each in terms.estimates())
    elif isinstance(posterior, CappedPosterior):
        variances, shares = _over_the_caps(posterior, level)
    elif points := terms.points():
        variances, shares = (np.quantile(each, probabilities, axis=0) for each in terms.at(points))
    else:
        variances, shares = terms.of_one(probabilities)
    index = pd.Index([*terms.names, NOISE], name="term")
    return pd.DataFrame(np.vstack([variances, shares]).T, index, _COLUMNS)


def mean_variances(posterior: ConjugatePosterior) -> dict[str, float]:
    """The posterior mean of each term's variance."""
    terms, nodes, df = _Terms(posterior), posterior.tau.nodes, posterior.evidence.df
    if isinstance(posterior, ScalesPosterior):
        means = terms.at(posterior.scale_points)[0].mean(axis=0)[:-1]
    else:
        inflation = df / (df - 2) if df > 2 else math.inf
        means = inflation * (nodes.weight @ nodes.signal) * (terms.ratios @ terms.to_variances)
    return dict(zip(terms.names, means.tolist(), strict=True))


def _over_the_caps(posterior: CappedPosterior, level: float) -> tuple[Array, Array]:
    """The quantiles under the capped prior, in which each κ has its own v and its own τ."""
    weights, scales = [], []
    for component in posterior.components():
        nodes = component.posterior.tau.dense_nodes
        weights.append(component.weight * nodes.weight)
        scales.append(component.posterior.signal_variance * nodes.signal)
    df, probabilities = posterior.evidence.df, np.array([0.5, *tails(level)])
    variance = PowerOfGammaMixture(np.concatenate(weights), np.concatenate(scales), df, -1.0)
    signal = posterior.scale_quantiles(level).signal
    return _beside_the_noise(posterior, probabilities, variance.ppf(probabilities), signal)


def _beside_the_noise(
    posterior: ConjugatePosterior, probabilities: Array, variances: Array, signal: Array
) -> tuple[Array, Array]:
    """Complete both tables from the quantiles of a lone term's variance, and of its τv."""
    noise = noise_distribution(posterior, -1.0).ppf(probabilities)
    median, lower, upper = signal
    noise_share = 1 / (1 + np.array([median, upper, lower]))  # which falls as the signal rises
    shares = np.column_stack([signal / (1 + signal), noise_share])
    return np.column_stack([variances, noise]), shares


class _Terms:
    """Sums the scales into terms: the groups into "shrunk", and each random term by itself."""

    def __init__(self, posterior: ConjugatePosterior) -> None:
        self._posterior, prior = posterior, posterior.spec.prior
        self.ratios, variances = np.ones(1), np.array([posterior.signal_variance])
        if posterior.ratios and not posterior.factor_count:
            self.ratios, variances = posterior.ratios.values, posterior.ratios.variances
        if not prior.has_scale:
            raise ValueError("Variance components need a prior that has a tau, such as Shrinkage.")
        self._prior = scales = ScalesPrior.of(prior, variances)
        names = zip(prior.terms, scales.is_random, strict=True)
        self.names = list(dict.fromkeys(t.name if random else SHRUNK for t, random in names))
        self.to_signals = variances[:, None] * scales.terms
        self.to_variances = np.where(scales.is_random[:, None], scales.terms, self.to_signals)

    def at(self, points: ScalePoints) -> tuple[Array, Array]:
        """The variances and the shares, with a row for each point."""
        scales, ones = np.exp(points.log_scales), np.ones(len(points.log_noise))
        variances = np.column_stack([scales @ self.to_variances, ones])
        signals = np.column_stack([scales @ self.to_signals, ones])
        return variances * np.exp(points.log_noise)[:, None], signals / signals.sum(1)[:, None]

    def estimates(self) -> tuple[Array, Array]:
        """At the one τ, with s for σ², as REML has it."""
        (tau,), _, (noise,), (signal,) = self._posterior.tau.nodes
        signals = np.append(tau * self.ratios @ self.to_signals, 1.0)
        return np.append(signal * self.ratios @ self.to_variances, noise), signals / signals.sum()

    def of_one(self, probabilities: Array) -> tuple[Array, Array]:
        """The exact quantiles for a lone term. Given τ, τσ² is distributed as σ² is, about τs."""
        posterior, nodes = self._posterior, self._posterior.tau.dense_nodes
        of_tau = PowerOfGammaMixture(nodes.weight, nodes.signal, posterior.evidence.df, -1.0)
        variances = of_tau.ppf(probabilities) * (self.ratios @ self.to_variances)
        signal = posterior.tau.ppf(probabilities) * posterior.signal_variance
        return _beside_the_noise(posterior, probabilities, variances, signal)

    def points(self) -> ScalePoints | None:
        """None if the one τ says all that is known."""
        if isinstance(self._posterior, ScalesPosterior):
            return self._posterior.scale_points
        return self._around_the_mode() if len(self.names) > 1 else None

    def _around_the_mode(self) -> ScalePoints:
        """An approximation for many scales, in which groups keep their ratios to each other.

        Laplace's normal gives the log scales' correlations, but misses their skewness. So each
        marginal is taken from the posterior itself, along the line on which that normal puts the
        others at their conditional means.
        """
        posterior, prior = self._posterior, self._prior
        assert posterior.ratios is not None
        evidence, terms = posterior.ratios.evidence(), prior.terms
        assert isinstance(evidence, GroupsEvidence)
        tau = posterior.tau.median()
        scales = tau * self.ratios
        log_signals, count = prior.log_signals(tau, self.ratios), terms.shape[1]
        covariance = np.linalg.inv(curvature_at(evidence, prior, tau, self.ratios)[:count, :count])
        sds = np.sqrt(covariance.diagonal())
        # The log of s falls by this much for each unit of a log scale.
        falls = (evidence.alignments(scales) * scales) @ terms / evidence.df
        log_s = math.log(posterior.evidence.nodes(np.array([tau]), np.ones(1)).noise[0])

        def marginal(term: int, probabilities: Array) -> Array:
            def height(point: tuple[float, ...]) -> float:
                shift = point[0] * covariance[term] / covariance[term, term]
                of_prior = log_simplex(list(log_signals + shift))
                return evidence.value(scales * np.exp(terms @ shift)) + float(of_prior)

            return explore(height, np.zeros((1, 1)), sds[[term]]).quantiles(probabilities)

        uniform = evenly_spread(dimensions=count + 1)
        normal = special.ndtri(uniform[:, :count]) @ np.linalg.cholesky(covariance).T
        shifts = np.column_stack(
            [marginal(term, special.ndtr(normal[:, term] / sds[term])) for term in range(count)]
        )
        log_noise = log_noise_variances(log_s - shifts @ falls, evidence.df, uniform[:, -1])
        return ScalePoints(np.log(scales) + shifts @ terms.T, log_noise)
