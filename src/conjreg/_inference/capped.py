"""The posterior under the capped prior: a mixture over κ, all of it on the fit's one spectrum."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._distributions import Distribution, PositiveMixture, tails
from .._linalg import Array, product
from .caps import CappedModel, Caps
from .conjugate import Nodes, ShrunkCoefficients
from .mixture import Component, MixedPosterior
from .posterior import ConjugatePosterior, ScaleQuantiles
from .small_rule import few_nodes
from .tau import IntegratedTau, TauPosterior

_NEGLIGIBLE_WEIGHT = 1e-14
_TOLERANCE = 1e-6  # of the rule for many marginals, on a probability
_DRIFT = 0.7  # a location is taken to move by this many of its scales for one sd of log τ or log κ
_LOOSEST_TOLERANCE = 1e-2  # of a component's rule, however little its weight


@dataclass(frozen=True, kw_only=True)
class CappedPosterior(MixedPosterior):
    """The leading shape is the posterior median of κ."""

    ridge: ConjugatePosterior
    model: CappedModel
    caps: Caps[list[TauPosterior]]
    at_median: ConjugatePosterior  # as `leading`, but with that κ's own v

    @property
    def log_evidence(self) -> float:
        return float(self.caps.log_evidence)

    @cached_property
    def weights(self) -> Array:
        return np.array([component.weight for component in self._components])

    def components(self) -> Iterator[Component]:
        return iter(self._components)

    def few_components(self) -> Iterator[Component]:
        return iter(self._few_components)

    @property
    def node_count(self) -> int:
        return sum(len(component.nodes.tau) for component in self._components)

    @cached_property
    def gamma_mean(self) -> Array:
        """The components share their axes, so they are averaged along those, and expanded once."""
        variances = np.zeros(self.spectrum.rank)
        for weight, given, nodes, _ in self._components:
            variances += weight * product(given.gamma.variances(nodes.tau).T, nodes.weight)
        return self.spectrum.expand(self.gamma.means(variances[None])).ravel()

    @cached_property
    def _components(self) -> list[Component]:
        caps = self.caps
        return [
            Component(weight, given_cap(self.ridge, self.model, kappa, tau), _with_weight(tau))
            for kappa, weight, tau in zip(caps.kappa, caps.weight, caps.given, strict=True)
            if weight > _NEGLIGIBLE_WEIGHT
        ]

    @cached_property
    def _few_components(self) -> list[Component]:
        """A Gauss rule for κ's posterior needs a few nodes where that for its prior has dozens."""
        finite, of_caps = self.caps.kappa[:-1], self.caps.weight[:-1]
        pairs = [(math.inf, self.caps.weight[-1])]
        if (total := of_caps.sum()) > _NEGLIGIBLE_WEIGHT:
            t, shares = few_nodes(np.log(finite), of_caps / total, _tolerance(total), _DRIFT)
            pairs = [*zip(np.exp(t), total * shares, strict=True), *pairs]

        def component(kappa: float, weight: float) -> Component:
            tau = self.model.tau_given(kappa)
            given = given_cap(self.ridge, self.model, kappa, tau)
            return Component(weight, given, _few_of(tau, _tolerance(weight)))

        return [component(kappa, weight) for kappa, weight in pairs if weight > _NEGLIGIBLE_WEIGHT]

    @cached_property
    def marginal_tau(self) -> Distribution:
        if not self.integrates_tau:
            return self.tau
        return PositiveMixture(self.weights, [each.posterior.tau for each in self._components])

    def scale_quantiles(self, level: float) -> ScaleQuantiles:
        if not self.integrates_tau:
            return self.at_median.scale_quantiles(level)
        probabilities = np.array([0.5, *tails(level)])
        each = [component.posterior for component in self._components]
        taus = [given.tau.dense_nodes.tau[::2] for given in each]
        cdfs = [given.tau.cdf(tau) for given, tau in zip(each, taus, strict=True)]

        def quantiles(values: Sequence[Array]) -> Array:
            """Those of a quantity that rises with τ at each κ, from its values at the nodes."""
            logs = [np.log(own) for own in values]
            points = np.unique(np.concatenate(logs))
            parts = zip(self.weights, logs, cdfs, strict=True)
            cdf = sum(weight * np.interp(points, own, cdf) for weight, own, cdf in parts)
            return np.asarray(np.exp(np.interp(probabilities, cdf, points)))

        pairs = list(zip(each, taus, strict=True))
        return ScaleQuantiles(
            tau=self.marginal_tau.ppf(probabilities),
            signal=quantiles([tau * given.signal_variance for given, tau in pairs]),
            effective_parameters=quantiles(
                [given.gamma.effective_parameters(tau) for given, tau in pairs]
            ),
        )


def _with_weight(tau: TauPosterior) -> Nodes:
    return tau.nodes.take(tau.nodes.weight > _NEGLIGIBLE_WEIGHT)


def _few_of(tau: TauPosterior, tolerance: float) -> Nodes:
    nodes = _with_weight(tau)
    if not isinstance(tau, IntegratedTau):
        return nodes
    t, weight = few_nodes(np.log(nodes.tau), nodes.weight, tolerance, _DRIFT)
    return tau.evidence.nodes(np.exp(t), weight)


def _tolerance(weight: float) -> float:
    return min(_TOLERANCE / weight, _LOOSEST_TOLERANCE)


def given_cap(
    ridge: ConjugatePosterior, model: CappedModel, kappa: float, tau: TauPosterior
) -> ConjugatePosterior:
    """The posterior given κ, in which τ has this posterior."""
    reduced = replace(ridge.reduced, total_variance=model.signal_variance(kappa))
    gamma = ShrunkCoefficients(ridge.spectrum, ridge.gamma.scores, model.ratios(kappa))
    return ConjugatePosterior(ridge.spec, reduced, tau, gamma)


def with_caps(ridge: ConjugatePosterior) -> ConjugatePosterior:
    """The capped prior's posterior, from ridge's. That must have an accurate `Spectrum`."""
    model = _model_of(ridge)
    if model is None:
        return ridge
    caps = model.caps()
    median = int(np.searchsorted(np.cumsum(caps.weight), 0.5))
    leading = given_cap(ridge, model, caps.kappa[median], caps.given[median])
    # The problem keeps ridge's v, since it is what a saved model and a refit start from.
    fields = MixedPosterior.fields_of(replace(leading, reduced=ridge.reduced))
    return CappedPosterior(**fields, ridge=ridge, model=model, caps=caps, at_median=leading)


def log_factor_for_caps(posterior: ConjugatePosterior) -> float:
    """The log Bayes factor of the capped prior against ridge's, from a fit under either."""
    if isinstance(posterior, CappedPosterior):
        return posterior.log_evidence - posterior.ridge.log_evidence
    model = _model_of(posterior)
    return float(model.caps().log_evidence) - posterior.log_evidence if model else 0.0


def _model_of(ridge: ConjugatePosterior) -> CappedModel | None:
    """None if no cap could matter: nothing is shrunk, τ is 0, or y is fitted exactly."""
    rule = ridge.spec.prior.tau
    is_at_limit = not ridge.integrates_tau and ridge.tau.mean() in (0, math.inf)
    if is_at_limit or not ridge.evidence.form.rank or not math.isfinite(ridge.log_evidence):
        return None
    return CappedModel(ridge.tau, rule, ridge.reduced.total_variance)
