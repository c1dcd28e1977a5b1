"""The full posterior of two or three scales τ_g = τ r_g.

Given the ratios r, one factorisation of Σ r_g K_g serves every τ, which is integrated out as it is
for one scale. That leaves one or two log ratios, in which the work has two stages.

1. A `Surface` follows their posterior. Each of its values needs only a tridiagonal form, of which
   it keeps a few numbers. The evidence, and the posteriors of the scales and of σ, come from it.
2. A Gauss rule for that surface gives the few ratios at which eigenvectors are found, for the
   coefficients. These are the components of the mixture.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from .._base import fits, tuning
from .._distributions import Tabulated, tails
from .._linalg import ROUTE_TOLERANCE, Array, blocks, rounding_error, tridiagonal
from .._reduction import without_rounding
from .conjugate import TINY, Evidence, ShrunkCoefficients, evidence_of
from .groups import GroupsEvidence
from .mixture import Component, MixedPosterior
from .posterior import ConjugatePosterior, ScaleQuantiles
from .quadrature import Grid, integrate
from .scale_points import SCORES, ScalePoints, evenly_spread, log_noise_variances
from .scale_priors import JointWithRatios, ScalesPrior
from .small_rule import few_nodes
from .surface import DRIFT, Point, Surface, explore, interpolated
from .tau import IntegratedTau

if TYPE_CHECKING:
    import pandas as pd

MOST_INTEGRATED = 3  # scales

_TOLERANCE = 3e-5  # of the Gauss rules, on a probability
_PRIOR_PRECISION = 0.3  # about that of a log scale, which keeps the first steps finite
# This share of the kernel's trace is added to its diagonal, so that rounding cannot make a null
# direction negative. On average, τ times that addition must stay below the second number.
_LIFT, _LIFT_TOLERANCE = 1e-14, 1e-7
# So few components are kept, however large they are, if so many times their memory is free.
_FEW_COMPONENTS, _SPARE = 6, 4
_T_STEP = 1e-3  # for the derivative of the log determinant
_NOISE_BINS = 1024
_FEWER_POINTS = 2**15  # for the groups' common scale, which takes an integral at each
_POINTS_AT_ONCE = 2**10


class _Ray(NamedTuple):
    """All that is kept of one set of ratios."""

    height: float  # log p(y, log ratios)
    table: Array  # log τ, log s and the effective parameters, at τ's quantiles for the `SCORES`


@dataclass(frozen=True)
class Rays:
    """The posterior along each line τ r. A point has the log scales less that of the reference."""

    leading: ConjugatePosterior
    prior: ScalesPrior
    reference: int

    def log_ratios(self, points: Any) -> Array:
        others = np.arange(len(self.prior.variances)) != self.reference
        log_scales = np.zeros((*np.shape(points)[:-1], len(others)))
        log_scales[..., others] = points
        return self.prior.normalised(log_scales)

    def posterior(self, kernels: GroupsEvidence, point: Point) -> ConjugatePosterior:
        """By the first factorisation that is accurate at the values of τ that have weight."""
        spec, base, ratios = self.leading.spec, self.leading.base, np.exp(self.log_ratios(point))
        reduced = base.stretched(kernels.shares @ ratios)
        for form in reduced.factorisations(kernel=kernels.kernel(ratios)):
            scores = without_rounding(form, form.scores(reduced.y, reduced.rss), reduced)
            tau = IntegratedTau(self._integrated(evidence_of(spec, reduced, form, scores), ratios))
            if tau.expect(partial(rounding_error, form)) <= ROUTE_TOLERANCE:
                break
        assert self.leading.ratios is not None
        given = replace(self.leading.ratios, values=ratios, variance=base.total_variance, tau=tau)
        return ConjugatePosterior(spec, reduced, tau, ShrunkCoefficients(form, scores), given)

    def summary(self, kernels: GroupsEvidence, point: Point) -> _Ray:
        grid = self._quick_grid(kernels, np.exp(self.log_ratios(point)))
        if grid is None:
            tau = self.posterior(kernels, point).tau
            assert isinstance(tau, IntegratedTau)
            grid = tau.grid
        evidence, log_tau = grid.evidence, _log_quantiles(grid)
        # The effective parameters Σ τd² / (1 + τd²) are the slope of log|I + τZZ'| in log τ.
        nearby = np.exp(np.concatenate([log_tau - _T_STEP, log_tau + _T_STEP]))
        log_determinants, q = evidence.form.terms(nearby, evidence.scores.z)
        below, above = log_determinants.reshape(2, -1)
        s = evidence.noise.variance(q.reshape(2, -1).mean(axis=0) + evidence.scores.rss)
        table = np.column_stack([log_tau, np.log(s), (above - below) / (2 * _T_STEP)])
        return _Ray(grid.log_evidence, table)

    def _quick_grid(self, kernels: GroupsEvidence, ratios: Array) -> Grid | None:
        """τ's posterior without a look at Z or at any eigenvector, if that is accurate."""
        base, kernel = self.leading.base, kernels.kernel(ratios)
        if kernel is None or not base.suits_a_kernel:
            return None
        lift = _LIFT * kernel.trace()
        kernel[np.diag_indices(len(kernel))] += lift
        form = tridiagonal(base.Z, kernel)
        scores = form.scores(base.y, base.rss)
        grid = self._integrated(evidence_of(self.leading.spec, base, form, scores), ratios)
        error = (grid.nodes.weight * np.minimum(grid.nodes.tau * lift, 1)).sum()
        return grid if error < _LIFT_TOLERANCE else None

    def _integrated(self, evidence: Evidence, ratios: Array) -> Grid:
        v = self.leading.base.total_variance
        return integrate(evidence, JointWithRatios(v, self.prior, np.log(ratios)))


def _log_quantiles(grid: Grid) -> Array:
    """log τ at each of the `SCORES`. The CDF is the trapezoid rule's, with Euler's correction."""
    weight = grid.nodes.weight
    cdf = np.cumsum(weight) - weight / 2 - np.gradient(weight) / 12
    scores = special.ndtri(np.maximum.accumulate(cdf).clip(TINY, np.nextafter(1, 0)))
    return np.asarray(np.interp(SCORES, scores, np.log(grid.nodes.tau)))


def over_ratios(
    leading: ConjugatePosterior, prior: ScalesPrior, kernels: GroupsEvidence, modes: Array
) -> "ScalesPosterior":
    """Integrate the ratios out. `modes` has those of every mode found, with `leading`'s first."""
    scales = leading.tau.median() * modes[0]
    root = kernels.information(scales) * scales
    precision = root.T @ root + _PRIOR_PRECISION * np.eye(len(scales))
    # Against the best known scale, one that may be 0 makes a ridge along an axis, and not across.
    rays = Rays(leading, prior, reference=int(np.linalg.inv(precision).diagonal().argmin()))
    without_tau = precision.diagonal() - precision.sum(axis=1) ** 2 / precision.sum()
    sds = np.delete(without_tau, rays.reference) ** -0.5
    points = np.delete(np.log(modes / modes[:, [rays.reference]]), rays.reference, axis=1)

    ray = cache(partial(rays.summary, kernels))
    # A coefficient's variance grows with its ratio, so the surface must reach as far as that does.
    surface = explore(lambda at: ray(at).height, points, sds, rays.log_ratios)
    return ScalesPosterior(
        **MixedPosterior.fields_of(leading),
        rays=rays,
        surface=surface,
        tables=surface.at_knots(lambda at: ray(at).table),
    )


@dataclass(frozen=True, kw_only=True)
class ScalesPosterior(MixedPosterior):
    """The leading posterior is that at the ratios' highest mode."""

    rays: Rays
    surface: Surface
    tables: Array  # each `_Ray`'s, at the surface's knots

    @property
    def learned(self) -> None:
        """Nothing is held fixed, so there is nothing to remember."""

    @property
    def weights(self) -> Array:
        _, weights = self._rule
        return weights / weights.sum()

    def components(self) -> Iterator[Component]:
        size = self.base.Z.values_held + 3 * len(self.base.y) ** 2
        count = len(self.weights)
        are_small = count * size <= tuning.COMPONENTS_KEPT
        are_few = count <= _FEW_COMPONENTS and fits(_SPARE * count * size * self.base.y.itemsize)
        is_kept = "_kept_components" in vars(self) or are_small or are_few
        return iter(self._kept_components) if is_kept else self._components()

    @cached_property
    def log_evidence(self) -> float:
        return self.surface.log_integral

    @cached_property
    def marginal_tau(self) -> Tabulated:
        uniform = evenly_spread(_FEWER_POINTS)
        log_ratios, (log_tau, _, _) = self._at(uniform)
        common = [
            self.rays.prior.common_scale(log_tau[part], log_ratios[part], uniform[part, -1])
            for part in blocks(len(uniform), _POINTS_AT_ONCE)
        ]
        return Tabulated(np.concatenate(common), self.tau.tail)

    @cached_property
    def noise_nodes(self) -> tuple[Array, Array]:
        """The points' values of s, gathered into narrow bins."""
        _, (_, log_s, _) = self._points
        counts, edges = np.histogram(log_s, _NOISE_BINS)
        totals, _ = np.histogram(log_s, edges, weights=log_s)
        filled = counts > 0
        return counts[filled] / len(log_s), np.exp(totals[filled] / counts[filled])

    def scale_quantiles(self, level: float) -> ScaleQuantiles:
        _, (log_tau, _, parameters) = self._points
        probabilities = np.array([0.5, *tails(level)])
        return ScaleQuantiles(
            tau=np.asarray(self.marginal_tau.ppf(probabilities)),
            signal=np.exp(np.quantile(log_tau, probabilities)) * self.base.total_variance,
            effective_parameters=np.quantile(parameters, probabilities),
        )

    @property
    def scale_points(self) -> ScalePoints:
        _, (_, log_s, _) = self._points
        log_noise = log_noise_variances(log_s, self.evidence.df, evenly_spread()[:, -1])
        return ScalePoints(self._log_scales, log_noise)

    def scales_table(self, level: float) -> "pd.DataFrame":
        assert self.ratios is not None
        tau, lower, upper = np.exp(np.quantile(self._log_scales, [0.5, *tails(level)], axis=0))
        return self.ratios.tabulated(tau, lower, upper, self.ratios.values)

    @property
    def _log_scales(self) -> Array:
        log_ratios, (log_tau, _, _) = self._points
        return np.asarray(log_tau[:, None] + log_ratios)

    @cached_property
    def _points(self) -> tuple[Array, Array]:
        return self._at(evenly_spread())

    def _at(self, uniform: Array) -> tuple[Array, Array]:
        """Points of the posterior: a row of log ratios for each, and each column of the tables.

        τ given the ratios can be far narrower than its drift from one knot to the next, so it is
        its quantiles that are interpolated.
        """
        scores = special.ndtri(uniform[:, 1]).clip(SCORES[0], SCORES[-1])
        points = self.surface.points(np.delete(uniform, 1, axis=1))
        knots = [*self.surface.knots, SCORES]
        values = interpolated(knots, self.tables, np.column_stack([points, scores]))
        return self.rays.log_ratios(points), values.T

    @cached_property
    def _rule(self) -> tuple[Array, Array]:
        return self.surface.rule(_TOLERANCE)

    @cached_property
    def _kept_components(self) -> list[Component]:
        return list(self._components())

    def _components(self) -> Iterator[Component]:
        assert self.ratios is not None
        kernels, (points, _) = self.ratios.evidence(), self._rule
        assert isinstance(kernels, GroupsEvidence)
        for point, weight in zip(points, self.weights.tolist(), strict=True):
            given = self.rays.posterior(kernels, point)
            nodes = given.tau.nodes
            log_tau, shares = few_nodes(
                np.log(nodes.tau), nodes.weight, _TOLERANCE / math.sqrt(weight), DRIFT
            )
            scale = self.reduced.scale
            stretch = np.divide(given.reduced.scale, scale, np.ones(len(scale)), where=scale > 0)
            yield Component(weight, given, given.evidence.nodes(np.exp(log_tau), shares), stretch)

    def _draw_given(
        self, place: int, component: Component, count: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        draws = component.posterior.draw(count, rng)
        points, _ = self._rule
        log_tau, log_ratios = np.log(draws["tau"]), self.rays.log_ratios(points[[place]])
        common = self.rays.prior.common_scale(log_tau, log_ratios, rng.uniform(size=count))
        return draws | {"tau": np.exp(common)}
