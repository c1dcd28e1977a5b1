"""From the reduced problem to the posterior. Groups and factors first learn their ratios."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from .._base import UnidentifiedError, counted
from .._inputs import Fixed, Specification
from .._linalg import ROUTE_TOLERANCE, Array, Scores, SpectralForm, Spectrum, rounding_error
from .._reduction import ReducedProblem, Relations, RowsAtHand, shared_relations, without_rounding
from .capped import with_caps
from .components import (
    FactorsEvidence,
    FlatFactors,
    factor_names,
    on_components,
    promising_counts,
    with_ratios,
)
from .conjugate import Evidence, ShrunkCoefficients, evidence_of, noise_of
from .groups import GroupsEvidence, shares_of
from .modes import with_rivals
from .posterior import ConjugatePosterior
from .quadrature import integrate
from .ratio_search import plain_reml, ratios_at, search
from .ratios import Ratios
from .scale_priors import ScalesPrior
from .scales import MOST_INTEGRATED, over_ratios
from .tau import IntegratedTau, TauPosterior
from .tau_rules import learn_tau

# A signal this many times the noise means that one group alone fits y exactly. The ratios then have
# no proper posterior, and stay where the search left them.
_EXACT_SIGNAL = 1e20


class FalseExactFit(Exception):
    """y obeys relations among the rows of X, which the model would read as σ = 0."""

    def __init__(self, relations: Relations) -> None:
        self.relations = relations


def infer(
    spec: Specification,
    reduced: ReducedProblem,
    at_hand: RowsAtHand | None = None,
    form: SpectralForm | None = None,
    ratios: Array | None = None,
    variances: Array | None = None,
) -> ConjugatePosterior:
    """The posterior. Given the rows `at_hand`, it raises `FalseExactFit` if it finds one.

    A `form` or `ratios` that are known already spare the work of finding them. `ratios` has a
    row for the highest mode, and one for each of its rivals. The posterior is then conditional on
    them, however few they are. `variances` are the terms' parts of v, if other rows gave them.
    """
    if spec.prior.components:
        spectrum = form.spectrum if form else reduced.accurate_spectrum()
        return _with_factors(spec, reduced, at_hand, spectrum, ratios)
    if spec.prior.has_ratios:
        return _with_groups(spec, reduced, at_hand, form, ratios, variances)
    forms = reduced.factorisations(form)
    if spec.prior.capped:
        # A cap lets τ grow until the weakest axes count, so all must be accurate.
        spectra = (each.spectrum for each in forms if each.spectrum.orthonormal)
        return with_caps(_with_one_scale(spec, reduced, at_hand, spectra))
    return _with_one_scale(spec, reduced, at_hand, forms)


def _with_one_scale(
    spec: Specification,
    reduced: ReducedProblem,
    at_hand: RowsAtHand | None,
    forms: Iterator[SpectralForm],
    known: Fixed | None = None,
) -> ConjugatePosterior:
    """Use the first of the forms that is accurate at the values of τ that have weight."""
    for form in forms:
        scores = without_rounding(form, form.scores(reduced.y, reduced.rss), reduced)
        _look_for_relations(spec, form, scores, reduced, at_hand)
        evidence = evidence_of(spec, reduced, form, scores)
        tau = learn_tau(known or spec.prior.tau, evidence, reduced.total_variance)
        if not form.squared or tau.expect(partial(rounding_error, form)) <= ROUTE_TOLERANCE:
            break
    return ConjugatePosterior(spec, reduced, tau, ShrunkCoefficients(form, scores))


def _look_for_relations(
    spec: Specification,
    form: SpectralForm,
    scores: Scores,
    reduced: ReducedProblem,
    at_hand: RowsAtHand | None,
) -> None:
    if at_hand and spec.prior.can_collapse and reduced.total_variance and reduced.y.any():
        relations = shared_relations(form, scores, reduced, at_hand)
        if relations.number > spec.merged:
            raise FalseExactFit(relations)


def _with_groups(
    spec: Specification,
    base: ReducedProblem,
    at_hand: RowsAtHand | None,
    form: SpectralForm | None,
    ratios: Array | None,
    variances: Array | None,
) -> ConjugatePosterior:
    """Groups and random terms. The posterior at their mode comes first, and may be the last."""
    prior = spec.prior
    shares = shares_of(prior.terms, spec.columns.width)
    build = partial(GroupsEvidence, base, shares, noise_of(spec, base.flat_count))
    if variances is None:
        squares = shares.T @ base.centred_squares(spec.columns.first_slope)
        variances = np.asarray(squares * (base.total_variance / (squares.sum() or 1.0)))
    scales_prior = ScalesPrior.of(prior, variances)
    evidence, modes, reml = build(), [], None
    if ratios is None:
        if prior.random_terms and prior.maximises_tau and base.y.any():
            reml = plain_reml(evidence, variances)
        if reml:
            modes = [reml]
        else:
            forms = base.factorisations(form, evidence.kernel(np.ones(len(variances))))
            equal = _with_one_scale(spec, base, at_hand, forms).tau
            modes = search(equal, evidence, variances, prior)
        ratios = ratios_at(with_rivals(modes), len(variances))

    best = ratios[0]
    reduced = base.stretched(shares @ best)
    forms = reduced.factorisations(kernel=evidence.kernel(best))
    if reml:  # τ is known already, but the rows have not been looked at
        posterior = _with_one_scale(spec, reduced, at_hand, forms, Fixed(reml.tau))
    else:
        posterior = _with_one_scale(spec, reduced, None, forms)
    if prior.random_terms and posterior.integrates_tau:
        grid = integrate(posterior.evidence, scales_prior.given_ratios(best))
        posterior = replace(posterior, tau=IntegratedTau(grid))
    learned = Ratios(
        names=[term.name for term in prior.terms],
        sizes=evidence.ranks,
        values=best,
        variance=float(best @ variances),
        variances=variances,
        base=base,
        maximised=prior.maximises_tau,
        evidence=build,
        tau=posterior.tau,
        rivals=ratios[1:],
        is_random=scales_prior.is_random,
    )
    posterior = replace(posterior, ratios=learned)
    are_few = bool(modes) and posterior.integrates_tau and len(best) <= MOST_INTEGRATED
    if are_few and posterior.tau.median() * learned.variance < _EXACT_SIGNAL:
        return over_ratios(posterior, scales_prior, evidence, ratios_at(modes, len(best)))
    return posterior


def _with_factors(
    spec: Specification,
    reduced: ReducedProblem,
    at_hand: RowsAtHand | None,
    spectrum: Spectrum,
    ratios: Array | None,
) -> ConjugatePosterior:
    prior = spec.prior
    scores = without_rounding(spectrum, spectrum.scores(reduced.y, reduced.rss), reduced)
    of_all = evidence_of(spec, reduced, spectrum, scores)

    def variance(ratios: Array) -> float:
        return reduced.total_variance * spectrum.share(ratios)

    def learn(ratios: Array) -> TauPosterior:
        return learn_tau(prior.tau, with_ratios(of_all, ratios), variance(np.ones(len(ratios))))

    count = spectrum.rank
    if ratios is not None:
        count = ratios.shape[1]
    elif isinstance(prior.components, int):
        count = prior.components
    if not 0 < count <= spectrum.rank:
        raise UnidentifiedError(
            f"The shrunk columns have {counted(spectrum.rank, 'principal component')}, once "
            "the unshrunk ones are taken out. Choose fewer, or add rows or columns."
        )
    if count == spectrum.rank:
        _look_for_relations(spec, spectrum, scores, reduced, at_hand)
    if ratios is None and prior.components == "mml":
        count = _best_count(of_all, learn)

    ones = np.ones(count)
    if not prior.has_scale:  # flat priors, each of which takes a degree of freedom
        noise = noise_of(spec, reduced.flat_count + count)
        if noise.df <= 0:
            raise UnidentifiedError(
                f"With flat priors, {counted(count, 'principal component')} would leave no rows to "
                "estimate the noise from. Choose fewer, or let tau be learned."
            )
        flat = FlatFactors(replace(with_ratios(of_all, ones), noise=noise))
        gamma = on_components(spectrum, scores, ones, sizes=np.zeros(count))
        return ConjugatePosterior(spec, reduced, flat, gamma, factor_count=count)
    tau = learn(ones)
    if not prior.has_ratios:
        gamma = on_components(spectrum, scores, ones)
        return ConjugatePosterior(spec, reduced, tau, gamma, factor_count=count)

    build = partial(FactorsEvidence, tau.evidence, noise_of(spec, reduced.flat_count))
    if ratios is None:
        modes = search(tau, build(), spectrum.eigenvalues[:count], prior)
        ratios = ratios_at(with_rivals(modes), count)
    best = ratios[0]
    tau = learn(best)
    gamma = on_components(spectrum, scores, best, build().sizes(tau.median(), best))
    learned = Ratios(
        names=factor_names(count),
        sizes=ones,
        values=best,
        variance=variance(best),
        variances=reduced.total_variance
        * spectrum.eigenvalues[:count]
        / spectrum.eigenvalues.sum(),
        base=reduced,
        maximised=prior.maximises_tau,
        evidence=build,
        tau=tau,
        rivals=ratios[1:],
        is_random=np.zeros(count, dtype=bool),
    )
    return ConjugatePosterior(spec, reduced, tau, gamma, learned, factor_count=count)


def _best_count(of_all: Evidence, learn: Callable[[Array], TauPosterior]) -> int:
    """The number of factors of highest evidence. A bound rules out most without learning τ."""
    best, highest = 1, -math.inf
    for count, bound in promising_counts(of_all):
        if bound <= highest:
            break
        height = learn(np.ones(count)).log_evidence
        if height > highest:
            best, highest = count, height
    return best
