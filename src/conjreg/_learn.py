"""Step 4: from the reduced problem to τ's posterior, through the spectral form."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ._columns import Columns
from ._components import Components, FactorsEvidence, FlatFactors, factor_names, promising_counts
from ._evidence import Evidence
from ._exact_fit import refuse_false_exact_fit, without_rounding_residual
from ._inputs import Data, Observations
from ._kernel import by_kernel
from ._linalg import ROUTE_TOLERANCE, Array, column_squares
from ._priors import Factors, NormalGamma, Prior, ScaledPrior, Shrinkage
from ._quadrature import integrate
from ._ratios import Ratios, ScalesEvidence, best_scales, ratios_at_mode
from ._reduction import Reduction
from ._solution import Solution
from ._spectrum import Form, Spectrum, rounding_error
from ._tau import FixedTau, IntegratedTau, TauPosterior
from ._tau_priors import UniformShare, tau_prior
from ._wording import TooFewRowsError, counted

# Up to this many values in Z, an SVD is as quick as the kernel route.
_ALWAYS_SVD = 2**10


@dataclass(frozen=True)
class Model:
    """All that defines a fit, apart from the numbers in its rows."""

    prior: Prior
    columns: Columns
    observations: Observations

    def solve(
        self,
        reduction: Reduction,
        data: Data | None = None,
        spectrum: Spectrum | None = None,
        ratios: Array | None = None,
    ) -> Solution:
        """`data` is searched for a false exact fit. The last two are used if known already."""
        if isinstance(self.prior, Factors):
            spectrum = spectrum or accurate_spectrum(reduction)
            return self._with_factors(self.prior, reduction, data, spectrum, ratios)
        if isinstance(self.prior, Shrinkage) and self.prior.groups:
            return self._with_groups(self.prior, reduction, data, spectrum, ratios)
        return Solution(reduction, self._one_scale(reduction, data, spectrum))

    def evidence(self, form: Form, reduction: Reduction, flat_factors: int = 0) -> Evidence:
        prior, room = self.prior, self.observations.used - reduction.flat_count - flat_factors
        df, prior_squares = prior.noise_df + room, prior.noise_df * (prior.noise_variance or 0.0)
        constant = math.lgamma(df / 2) + df / 2 * math.log(2) - room / 2 * math.log(2 * math.pi)
        constant += float(np.log(np.abs(reduction.flat_inverse.diagonal())).sum())
        if prior.noise_df:
            constant += prior.noise_df / 2 * math.log(prior_squares / 2)
            constant -= math.lgamma(prior.noise_df / 2)
        constant += self.observations.log_weight_sum / 2
        return Evidence(form, df, prior_squares, constant)

    def _one_scale(
        self, reduction: Reduction, data: Data | None = None, spectrum: Spectrum | None = None
    ) -> TauPosterior:
        for form in _forms(reduction, spectrum):
            evidence = self.evidence(without_rounding_residual(form, reduction), reduction)
            self._refuse_false_exact_fit(evidence.form, reduction, data)
            tau = self._learn_tau(evidence, reduction, reduction.total_variance)
            if not form.squared or tau.expect(partial(rounding_error, form)) <= ROUTE_TOLERANCE:
                break
        return tau

    def _refuse_false_exact_fit(self, form: Form, reduction: Reduction, data: Data | None) -> None:
        prior = self.prior
        learns = isinstance(prior, ScaledPrior) and not isinstance(prior.tau, float)
        if (
            data
            and learns
            and not prior.noise_df
            and reduction.total_variance
            and reduction.y.any()
        ):
            refuse_false_exact_fit(form, reduction, data, self.observations)

    def _learn_tau(self, evidence: Evidence, reduction: Reduction, variance: float) -> TauPosterior:
        prior = self.prior
        if not isinstance(prior, ScaledPrior):
            return FixedTau(evidence, 1.0 if isinstance(prior, NormalGamma) else math.inf)
        if isinstance(prior.tau, float | int):
            return FixedTau(evidence, prior.tau)
        if not variance or (evidence.saturated and not reduction.y.any()):
            return FixedTau(evidence, 0.0)  # nothing to shrink, or nothing to explain
        if isinstance(prior.tau, str):
            return FixedTau(evidence, evidence.maximiser())
        on_tau = tau_prior(prior.tau, variance)
        if evidence.decay < 0 if prior.tau is None else on_tau.tail + evidence.decay <= 0:
            return FixedTau(evidence, math.inf)
        return IntegratedTau(integrate(evidence, on_tau))

    def _with_groups(
        self,
        prior: Shrinkage,
        base: Reduction,
        data: Data | None,
        spectrum: Spectrum | None,
        ratios: Array | None,
    ) -> Solution:
        from ._groups import GroupsEvidence, groups_of  # which import scipy.sparse

        groups = groups_of(prior, self.columns, base.penalty.flat)
        df = prior.noise_df + self.observations.used - base.flat_count
        squares = prior.noise_df * (prior.noise_variance or 0.0)
        evidence = partial(GroupsEvidence, base, groups, df, squares)
        flat_part = base.flat_rows[self.columns.intercept :] * base.scale
        variances = groups.shares.T @ (column_squares(base.Z) + column_squares(flat_part))
        if ratios is None:
            ratios = _learn_ratios(
                self._one_scale(base, data, spectrum), evidence, variances, prior
            )
        reduction = base.stretched(groups.shares @ ratios)
        tau = self._one_scale(reduction)
        variance = base.total_variance * _mean(ratios, variances)
        learned = groups.names, groups.sizes, ratios, variance, base, prior.tau == "mml"
        return Solution(reduction, tau, Ratios(*learned, evidence, tau))

    def _with_factors(
        self,
        prior: Factors,
        reduction: Reduction,
        data: Data | None,
        spectrum: Spectrum,
        ratios: Array | None,
    ) -> Solution:
        spectrum = without_rounding_residual(spectrum, reduction).spectrum
        shares = spectrum.eigenvalues / spectrum.eigenvalues.sum()

        def variance(ratios: Array) -> float:
            return reduction.total_variance * float((ratios * shares[: len(ratios)]).sum())

        def learn(ratios: Array, sizes: Array | None = None) -> TauPosterior:
            evidence = self.evidence(Components.of(spectrum, ratios, sizes), reduction)
            return self._learn_tau(evidence, reduction, variance(np.ones(len(ratios))))

        count = len(ratios) if ratios is not None else prior.k or spectrum.rank
        if not spectrum.rank or (isinstance(count, int) and count > spectrum.rank):
            raise TooFewRowsError(
                f"The shrunk columns have {counted(spectrum.rank, 'principal component')}, once "
                "the unshrunk ones are taken out. Choose a smaller k, or add rows or columns."
            )
        if isinstance(count, str) or count == spectrum.rank:
            self._refuse_false_exact_fit(spectrum, reduction, data)
        if isinstance(count, str):
            best, count = -math.inf, 1
            for candidate, bound in promising_counts(self.evidence(spectrum, reduction)):
                if bound > best and (height := learn(np.ones(candidate)).log_evidence) > best:
                    best, count = height, candidate
        if prior.tau == math.inf:
            if prior.noise_df + self.observations.used - reduction.flat_count <= count:
                raise TooFewRowsError(
                    f"With flat priors, {counted(count, 'factor')} leave no rows to estimate the "
                    "noise from. Choose a smaller k, or let tau be learned."
                )
            form = Components.of(spectrum, np.ones(count), sizes=np.zeros(count))
            return Solution(reduction, FlatFactors(self.evidence(form, reduction, count)))
        tau = learn(np.ones(count))
        if not prior.per_factor:
            return Solution(reduction, tau)
        evidence = partial(FactorsEvidence, tau.evidence)
        if ratios is None:
            ratios = _learn_ratios(tau, evidence, shares[:count], prior)
        tau = learn(ratios, evidence().sizes(learn(ratios).median(), ratios))
        learned = factor_names(count), np.ones(count), ratios, variance(ratios), reduction
        return Solution(reduction, tau, Ratios(*learned, prior.tau == "mml", evidence, tau))


def accurate_spectrum(reduction: Reduction) -> Spectrum:
    """By the fast route if that makes every direction accurate, whatever y is."""
    spectra = (form.spectrum for form in _forms(reduction))
    return next(spectrum for spectrum in spectra if spectrum.orthonormal)


def _forms(reduction: Reduction, known: Form | None = None) -> Iterator[Form]:
    """The fast form where there is one, then the accurate one."""
    rows, columns = len(reduction.y), np.count_nonzero(reduction.active)
    large = rows > 2 and rows * columns > _ALWAYS_SVD
    if form := known or (large and by_kernel(reduction.Z, reduction.y, reduction.rss)):
        yield form
    yield reduction.svd


def _learn_ratios(
    equal: TauPosterior,
    evidence_of: Callable[[], ScalesEvidence],
    variances: Array,
    prior: ScaledPrior,
) -> Array:
    """`equal` is τ's posterior with every ratio at 1, and `variances` each group's part in v."""
    ones, form = np.ones(len(variances)), equal.evidence.form
    exact = equal.evidence.saturated and (
        equal.evidence.decay < 0 or (not equal.nodes.signal.any() and not equal.nodes.noise.any())
    )
    if len(ones) < 2 or not form.rank or exact or prior.tau == 0:
        return ones
    evidence, start = evidence_of(), equal.median()
    if prior.tau != "mml":
        on_tau = equal.grid.prior if isinstance(equal, IntegratedTau) else None
        return ratios_at_mode(evidence, start, on_tau)
    # The evidence can have several peaks. Search from its best point with equal scales, and from
    # where the default prior leads.
    neutral = UniformShare(evidence.traces.sum() / form.rank)
    middle = math.exp(neutral.middle)
    starts = (
        min(start, 1e3 / form.extremes[0]) * ones,
        middle * ratios_at_mode(evidence, middle, neutral),
    )
    scales = best_scales(evidence, starts)
    return scales / _mean(scales, variances) if scales.any() else ones


def _mean(values: Array, weights: Array) -> float:
    return float(np.average(values, weights=weights)) if weights.any() else 1.0
