"""Solving under any prior. Groups and factors first learn their ratios, which leaves one τ."""

import math
from functools import partial

import numpy as np

from ._components import Components, FactorsEvidence, FlatFactors, factor_names, promising_counts
from ._exact_fit import without_rounding_residual
from ._lazy import squares_of
from ._learn import Model, accurate_spectrum
from ._linalg import Array, column_squares
from ._priors import Factors, ScaledPrior, Shrinkage
from ._ratios import Ratios, ScalesEvidence, best_scales, ratios_at_mode
from ._reduction import Reduction
from ._solution import Solution
from ._spectrum import Spectrum
from ._tau import IntegratedTau, TauPosterior
from ._tau_priors import UniformShare
from ._training import Data
from ._wording import TooFewRowsError, counted


def solve(
    model: Model,
    reduction: Reduction,
    data: Data | None = None,
    spectrum: Spectrum | None = None,
    ratios: Array | None = None,
) -> Solution:
    """`data` is searched for a false exact fit. The last two are used if known already."""
    if isinstance(model.prior, Factors):
        spectrum = spectrum or accurate_spectrum(reduction)
        return _with_factors(model, model.prior, reduction, data, spectrum, ratios)
    if isinstance(model.prior, Shrinkage) and model.prior.groups:
        return _with_groups(model, model.prior, reduction, data, spectrum, ratios)
    return Solution(reduction, model.one_scale(reduction, data, spectrum))


def _with_groups(
    model: Model,
    prior: Shrinkage,
    base: Reduction,
    data: Data | None,
    spectrum: Spectrum | None,
    ratios: Array | None,
) -> Solution:
    from ._groups import GroupsEvidence, groups_of  # which import scipy.sparse

    groups = groups_of(prior, model.columns, base.penalty.flat)
    evidence = partial(GroupsEvidence, base, groups, model.df(base), model.prior_squares)
    flat_part = base.flat_rows[model.columns.intercept :] * base.scale
    variances = groups.shares.T @ (squares_of(base.Z) + column_squares(flat_part))
    built = evidence()
    if ratios is None:
        equal = model.one_scale(base, data, spectrum, built.kernel(np.ones(len(variances))))
        ratios = _learn_ratios(equal, built, variances, prior)
    reduction = base.stretched(groups.shares @ ratios)
    tau = model.one_scale(reduction, kernel=built.kernel(ratios))
    variance = base.total_variance * _mean(ratios, variances)
    learned = groups.names, groups.sizes, ratios, variance, base, prior.tau == "mml"
    return Solution(reduction, tau, Ratios(*learned, evidence, tau))


def _with_factors(
    model: Model,
    prior: Factors,
    reduction: Reduction,
    data: Data | None,
    spectrum: Spectrum,
    ratios: Array | None,
) -> Solution:
    spectrum = without_rounding_residual(spectrum, reduction).spectrum

    def variance(ratios: Array) -> float:
        return reduction.total_variance * spectrum.share(ratios)

    def learn(ratios: Array, sizes: Array | None = None) -> TauPosterior:
        evidence = model.evidence(Components.of(spectrum, ratios, sizes), reduction)
        return model.learn_tau(evidence, reduction, variance(np.ones(len(ratios))))

    count = len(ratios) if ratios is not None else prior.k or spectrum.rank
    if not spectrum.rank or (isinstance(count, int) and count > spectrum.rank):
        raise TooFewRowsError(
            f"The shrunk columns have {counted(spectrum.rank, 'principal component')}, once "
            "the unshrunk ones are taken out. Choose a smaller k, or add rows or columns."
        )
    if isinstance(count, str) or count == spectrum.rank:
        model.refuse_false_exact_fit(spectrum, reduction, data)
    if isinstance(count, str):
        best, count = -math.inf, 1
        for candidate, bound in promising_counts(model.evidence(spectrum, reduction)):
            if bound > best and (height := learn(np.ones(candidate)).log_evidence) > best:
                best, count = height, candidate
    if prior.tau == math.inf:
        if model.df(reduction) <= count:
            raise TooFewRowsError(
                f"With flat priors, k = {count:,} would leave no rows to estimate the "
                "noise from. Choose a smaller k, or let tau be learned."
            )
        form = Components.of(spectrum, np.ones(count), sizes=np.zeros(count))
        return Solution(reduction, FlatFactors(model.evidence(form, reduction, count)))
    tau = learn(np.ones(count))
    if not prior.per_factor:
        return Solution(reduction, tau)
    evidence = partial(FactorsEvidence, tau.evidence)
    if ratios is None:
        ratios = _learn_ratios(tau, evidence(), spectrum.eigenvalues[:count], prior)
    tau = learn(ratios, evidence().sizes(learn(ratios).median(), ratios))
    learned = factor_names(count), np.ones(count), ratios, variance(ratios), reduction
    return Solution(reduction, tau, Ratios(*learned, prior.tau == "mml", evidence, tau))


def _learn_ratios(
    equal: TauPosterior,
    evidence: ScalesEvidence,
    variances: Array,
    prior: ScaledPrior,
) -> Array:
    """`equal` is τ's posterior with every ratio at 1, and `variances` are as the parts in v."""
    ones, form = np.ones(len(variances)), equal.evidence.form
    exact = equal.evidence.saturated and (
        equal.evidence.decay < 0 or (not equal.nodes.signal.any() and not equal.nodes.noise.any())
    )
    if len(ones) < 2 or not form.rank or exact or prior.tau == 0:
        return ones
    start = equal.median()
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
