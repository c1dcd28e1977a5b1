"""Solving under any prior. Groups and factors first learn their ratios, which leaves one τ."""

import math
from functools import partial

import numpy as np

from .._base.wording import TooFewRowsError, counted
from .._inputs.data import Data
from .._inputs.priors import Factors, ScaledPrior, Shrinkage
from .._linalg.products import Array, column_squares
from .._linalg.spectrum import Spectrum
from .._linalg.z import squares_of
from .._reduction.exact_fit import without_rounding_residual
from .._reduction.problem import Reduction
from .components import Components, FactorsEvidence, FlatFactors, factor_names, promising_counts
from .modes import ScalesEvidence, best_scales, highest_modes
from .posterior import Solution
from .ratios import Ratios
from .tau import IntegratedTau, TauPosterior
from .tau_priors import UniformShare
from .tau_rules import Model, accurate_spectrum


def solve(
    model: Model,
    reduction: Reduction,
    data: Data | None = None,
    spectrum: Spectrum | None = None,
    ratios: Array | None = None,
) -> Solution:
    """`data` is searched for a false exact fit. The last two are used if known already.

    `ratios` has a row for the highest mode, and one for each of its rivals.
    """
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
    from .groups import GroupsEvidence, groups_of

    groups = groups_of(prior, model.columns, base.penalty.flat)
    evidence = partial(GroupsEvidence, base, groups, model.df(base), model.prior_squares)
    flat_part = base.flat_rows[model.columns.intercept :] * base.scale
    variances = groups.shares.T @ (squares_of(base.Z) + column_squares(flat_part))
    built = evidence()
    if ratios is None:
        equal = model.one_scale(base, data, spectrum, built.kernel(np.ones(len(variances))))
        ratios = _learn_ratios(equal, built, variances, prior)
    best = ratios[0]
    reduction = base.stretched(groups.shares @ best)
    tau = model.one_scale(reduction, kernel=built.kernel(best))
    learned = Ratios(
        names=groups.names,
        sizes=groups.sizes,
        values=best,
        variance=base.total_variance * _mean(best, variances),
        base=base,
        maximised=prior.tau == "mml",
        evidence=evidence,
        tau=tau,
        rivals=ratios[1:],
    )
    return Solution(reduction, tau, learned)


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

    count = ratios.shape[1] if ratios is not None else prior.k or spectrum.rank
    if not spectrum.rank or (isinstance(count, int) and count > spectrum.rank):
        raise TooFewRowsError(
            f"The shrunk columns have {counted(spectrum.rank, 'principal component')}, once "
            "the unshrunk ones are taken out. Choose fewer, or add rows or columns."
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
                f"With flat priors, {counted(count, 'principal component')} would leave no rows to "
                "estimate the noise from. Choose fewer, or let tau be learned."
            )
        form = Components.of(spectrum, np.ones(count), sizes=np.zeros(count))
        return Solution(reduction, FlatFactors(model.evidence(form, reduction, count)))
    tau = learn(np.ones(count))
    if not prior.per_factor:
        return Solution(reduction, tau)
    evidence = partial(FactorsEvidence, tau.evidence)
    if ratios is None:
        ratios = _learn_ratios(tau, evidence(), spectrum.eigenvalues[:count], prior)
    best = ratios[0]
    tau = learn(best, evidence().sizes(learn(best).median(), best))
    learned = Ratios(
        names=factor_names(count),
        sizes=np.ones(count),
        values=best,
        variance=variance(best),
        base=reduction,
        maximised=prior.tau == "mml",
        evidence=evidence,
        tau=tau,
        rivals=ratios[1:],
    )
    return Solution(reduction, tau, learned)


def _learn_ratios(
    equal: TauPosterior,
    evidence: ScalesEvidence,
    variances: Array,
    prior: ScaledPrior,
) -> Array:
    """A row for the highest mode, and one for each of its rivals.

    `equal` is τ's posterior with every ratio at 1, and `variances` are the groups' terms in v.
    """
    ones, form = np.ones(len(variances)), equal.evidence.form
    exact = equal.evidence.saturated and (
        equal.evidence.decay < 0 or (not equal.nodes.signal.any() and not equal.nodes.noise.any())
    )
    if len(ones) < 2 or not form.rank or exact or prior.tau == 0:
        return ones[None]
    start = equal.median()
    if prior.tau != "mml":
        on_tau = equal.grid.prior if isinstance(equal, IntegratedTau) else None
        modes = highest_modes(evidence, start, on_tau)
        return np.array([mode.ratios * (mode.tau / modes[0].tau) for mode in modes])
    # The evidence can have several peaks. Search from its best point with equal scales, and from
    # where the default prior leads.
    neutral = UniformShare(evidence.traces.sum() / form.rank)
    middle = math.exp(neutral.middle)
    starts = [min(start, 1e3 / form.extremes[0]) * ones]
    starts += [middle * mode.ratios for mode in highest_modes(evidence, middle, neutral)]
    scales = best_scales(evidence, starts)
    return (scales / _mean(scales, variances) if scales.any() else ones)[None]


def _mean(values: Array, weights: Array) -> float:
    return float(np.average(values, weights=weights)) if weights.any() else 1.0
