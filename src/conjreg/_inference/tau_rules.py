"""Step 4: from the reduced problem to τ's posterior, through the spectral form."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._inputs.columns import Columns
from .._inputs.data import Data, Observations
from .._inputs.priors import NormalGamma, Prior, ScaledPrior
from .._linalg.kernel import by_kernel
from .._linalg.products import ROUTE_TOLERANCE, Array
from .._linalg.spectrum import Form, Spectrum, rounding_error
from .._reduction.exact_fit import Relations, shared_relations, without_rounding_residual
from .._reduction.problem import Reduction
from .conjugate import Evidence
from .quadrature import integrate
from .tau import FixedTau, IntegratedTau, TauPosterior
from .tau_priors import tau_prior

# Up to this many values in Z, an SVD is as quick as the kernel route.
_ALWAYS_SVD = 2**10


class FalseExactFit(Exception):
    """y obeys relations among the rows of X, which the model would read as σ = 0."""

    def __init__(self, relations: Relations) -> None:
        self.relations = relations


@dataclass(frozen=True)
class Model:
    """All that defines a fit, apart from the numbers in its rows."""

    prior: Prior
    columns: Columns
    observations: Observations
    merged: int = 0  # rows that count as one with another, since their tie in y could be chance

    @property
    def can_collapse(self) -> bool:
        """Whether τ is learned with no noise prior, so that an exact fit would take σ to 0."""
        prior = self.prior
        learns_tau = isinstance(prior, ScaledPrior) and not isinstance(prior.tau, float)
        return learns_tau and not prior.noise_df

    @property
    def prior_squares(self) -> float:
        """b."""
        return self.prior.noise_df * (self.prior.noise_variance or 0.0)

    def df(self, reduction: Reduction) -> float:
        """a'."""
        return self.prior.noise_df + (self.observations.used - self.merged - reduction.flat_count)

    def evidence(self, form: Form, reduction: Reduction, flat_factors: int = 0) -> Evidence:
        prior, prior_squares, df = self.prior, self.prior_squares, self.df(reduction) - flat_factors
        room = df - prior.noise_df
        constant = math.lgamma(df / 2) + df / 2 * math.log(2) - room / 2 * math.log(2 * math.pi)
        constant += float(np.log(np.abs(reduction.flat_inverse.diagonal())).sum())
        if prior.noise_df:
            constant += prior.noise_df / 2 * math.log(prior_squares / 2)
            constant -= math.lgamma(prior.noise_df / 2)
        constant += self.observations.log_weight_sum / 2
        return Evidence(form, df, prior_squares, constant)

    def one_scale(
        self,
        reduction: Reduction,
        data: Data | None = None,
        spectrum: Spectrum | None = None,
        kernel: Array | None = None,
    ) -> TauPosterior:
        for form in forms(reduction, spectrum, kernel):
            evidence = self.evidence(without_rounding_residual(form, reduction), reduction)
            self.refuse_false_exact_fit(evidence.form, reduction, data)
            tau = self.learn_tau(evidence, reduction, reduction.total_variance)
            if not form.squared or tau.expect(partial(rounding_error, form)) <= ROUTE_TOLERANCE:
                break
        return tau

    def refuse_false_exact_fit(self, form: Form, reduction: Reduction, data: Data | None) -> None:
        if data and self.can_collapse and reduction.total_variance and reduction.y.any():
            relations = shared_relations(form, reduction, data, self.observations)
            if relations.number > self.merged:
                raise FalseExactFit(relations)

    def learn_tau(self, evidence: Evidence, reduction: Reduction, variance: float) -> TauPosterior:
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


def accurate_spectrum(reduction: Reduction) -> Spectrum:
    """By the fast route if that makes every direction accurate, whatever y is."""
    spectra = (form.spectrum for form in forms(reduction))
    return next(spectrum for spectrum in spectra if spectrum.orthonormal)


def forms(
    reduction: Reduction, known: Form | None = None, kernel: Array | None = None
) -> Iterator[Form]:
    """The fast form where there is one, then the accurate one."""
    rows, columns = len(reduction.y), np.count_nonzero(reduction.active)
    large = rows > 2 and rows * columns > _ALWAYS_SVD
    if form := known or (large and by_kernel(reduction.Z, reduction.y, reduction.rss, kernel)):
        yield form
    yield reduction.svd
