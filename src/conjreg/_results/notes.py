"""What the data could not determine, in plain words."""

import math
from collections.abc import Iterator
from itertools import compress

import numpy as np

from .._base import counted, in_terms, listing
from .._inference import (
    RIVAL_NATS,
    ConjugatePosterior,
    IntegratedTau,
    confounded_terms,
    has_background,
    log_factor_for_caps,
)
from .._inputs import NOISE, Integrated
from .._reduction import ReducedProblem
from .data_notes import data_notes
from .report import factor_text

# A limit of τ is plausible if its log evidence is within this of the best.
PLAUSIBLE_NATS = 2.0
_STRONG_FACTOR = 20  # a Bayes factor against a true prior exceeds this at most once in as many fits
_SAME_HEIGHT = 1e-6  # log evidences that are this close count as equal
_NOTABLE_ERROR = 1e-6  # in the integral over τ
_MOSTLY_PRIOR = 0.5  # the share of the prior variance that is left in the posterior


def notes(conjugate: ConjugatePosterior) -> Iterator[str]:
    """All of an exact posterior's notes, in the order in which they are printed."""
    prior = conjugate.spec.prior
    yield from data_notes(conjugate)
    confounded = confounded_terms(conjugate)
    yield from map(_on_confounded, confounded)
    if conjugate.is_exact:
        by = "" if conjugate.reduced.y.any() else " by the unshrunk columns (or is constant)"
        yield (
            f"y is fitted exactly{by}, so sigma is 0 and the intervals allow for no noise. If that "
            "is unexpected, check whether a column was computed from y."
        )
        return
    if conjugate.is_at_boundary:
        yield boundary_note(conjugate)
    yield from _on_structure(conjugate)
    # A term that mimics the noise leaves both limits of τ open, and its own note has said why.
    mimics_noise = any(NOISE in names for names in confounded)
    if isinstance(conjugate.tau, IntegratedTau) and not mimics_noise:
        yield from _on_tau(conjugate.tau, misfit=_on_ridge(conjugate))
    if prior.has_scale and not prior.components:
        yield from _on_single_coefficients(conjugate)
    df = conjugate.evidence.df
    if df <= 2:
        lacking = "sd" if df > 1 else "mean or sd"
        yield (
            f"The posterior has so few degrees of freedom ({df:g}) that coefficients have no "
            f"{lacking}, which is shown as inf. Their medians and intervals are valid."
        )


def boundary_note(conjugate: ConjugatePosterior) -> str:
    """The warning for an evidence that is highest at τ = 0 or τ = ∞."""
    if conjugate.tau.mean() == math.inf:
        limit = "infinity, so the fit passes through every row and sigma is 0"
    elif conjugate.ratios and conjugate.tau.mean() > 0:
        gone = listing(compress(conjugate.ratios.names, conjugate.ratios.values == 0))
        limit = (
            f"0 for {gone}, so the coefficients there are exactly 0 and sigma may be far too small"
        )
    else:
        limit = "0, so every shrunk coefficient is exactly 0"
    return (
        f"The evidence is highest at tau = {limit}. That overstates what the data show; the "
        "default prior, which integrates tau out, does not."
    )


def _on_confounded(names: list[str]) -> str:
    """Say that the variances of these terms, which may include the noise, cannot be separated."""
    terms = listing(name for name in names if name != NOISE)
    only_the_sum = "They determine the sum of the shares, but not how it is split."
    if NOISE in names:
        return (
            f"The data cannot tell {terms} from the noise, since the rows' effects are "
            f"independent, as their errors are. {only_the_sum} A random term needs levels that "
            "have several rows, or that its matrix relates."
        )
    return (
        f"The data cannot tell the random terms {terms} apart, since they group the rows in the "
        f"same way. {only_the_sum} Keep one of them."
    )


def _on_structure(conjugate: ConjugatePosterior) -> Iterator[str]:
    """Say what the intervals leave out when ratios or the number of factors are held fixed."""
    if searched := conjugate.held_fixed:
        yield (
            f"The result is conditional on {' and '.join(searched)}, as estimated from these "
            "data. The intervals of coefficients and predictions leave out that uncertainty."
        )
    if searched and conjugate.ratios and (disputed := conjugate.ratios.disputed):
        yield (
            f"The data support another mode almost as well (within {RIVAL_NATS:g} nats), in which "
            f"the scale of {listing(disputed)} is quite different. The scales' intervals cover "
            "both modes. The coefficients come from the higher one, and could be very different at "
            "the other."
        )
    if 0 < conjugate.factor_count < conjugate.spectrum.rank:
        yield (
            f"Only the first {conjugate.factor_count:,} of {conjugate.spectrum.rank:,} principal "
            "components are used. Any effect of the rest counts as noise, and the intervals of "
            "X's own coefficients assume that there is none."
        )


def _on_ridge(conjugate: ConjugatePosterior) -> str | None:
    """Test the default prior against the capped one, and say so if it fails."""
    prior = conjugate.spec.prior
    if not prior.is_ridge or prior.tau != Integrated(None):
        return None
    log_factor = log_factor_for_caps(conjugate)
    if log_factor <= math.log(_STRONG_FACTOR):
        return None
    return (
        "Ridge's prior suits these data badly: it expects most of the signal in the largest "
        "principal components, but here they have little. That is common when baselines dominate "
        f"spectra. The capped prior is favoured by a Bayes factor of {factor_text(log_factor)}. "
        f"Try {in_terms('Shrinkage(capped=True)', '--capped')}, and compare the two by "
        "leave-one-out."
    )


def _on_tau(tau: IntegratedTau, misfit: str | None) -> Iterator[str]:
    """Say where τ's posterior rests on its prior, since the evidence does not rule out a limit.

    Under a prior that does not suit the data, τ = 0 says nothing about the columns, so the note on
    that `misfit` takes its place.
    """
    at_zero, at_infinity = tau.evidence.log_at(np.array([0.0, np.inf]))
    best = tau.evidence.log_at(tau.nodes.tau).max()
    if math.isfinite(at_infinity):
        best = max(best, at_infinity)
    best = max(best, at_zero)

    def standing(limit: float) -> str:
        return "highest" if limit > best - _SAME_HEIGHT else "nearly as high as anywhere"

    if misfit:
        yield misfit
    elif at_zero > best - PLAUSIBLE_NATS:
        yield (
            f"The evidence is {standing(at_zero)} at tau = 0: the shrunk columns may explain "
            "nothing, and the lower end of tau's interval comes from the prior."
        )
    if at_infinity > best - PLAUSIBLE_NATS:
        noise_prior = in_terms("noise_df, noise_variance", "--noise-df, --noise-variance")
        yield (
            f"The evidence is {standing(at_infinity)} as tau goes to infinity: the data do not "
            "rule out a fit without noise, and the lower end of sigma's interval comes from the "
            f"prior. A noise prior ({noise_prior}) would settle it."
        )
    if tau.grid.error > _NOTABLE_ERROR:
        yield (
            "The prior on tau has jumps, so the integral over tau is accurate to only about "
            f"{tau.grid.error:.0e}."
        )


def is_mostly_prior(conjugate: ConjugatePosterior) -> bool:
    """Whether the data leave single shrunk coefficients with most of their prior variance."""
    return _prior_variance_left(conjugate) > _MOSTLY_PRIOR


def _prior_variance_left(conjugate: ConjugatePosterior) -> float:
    """The share of it, averaged over the shrunk coefficients, or 0 if they have none."""
    shrunk, nodes = _shrunk_count(conjugate.reduced), conjugate.tau.nodes
    if not shrunk or not nodes.tau.any():
        return 0.0
    # Each effective parameter takes one coefficient's worth of prior variance away.
    determined = float((nodes.weight * conjugate.gamma.effective_parameters(nodes.tau)).sum())
    return 1 - determined / shrunk


def _shrunk_count(reduced: ReducedProblem) -> int:
    """The levels of random terms are not counted, since each has its own reliability."""
    return int(np.count_nonzero(reduced.scale[~reduced.basis.is_random]))


def _on_single_coefficients(conjugate: ConjugatePosterior) -> Iterator[str]:
    # A full precision mixes the columns, so the share below is not that of single ones.
    if conjugate.reduced.basis.root is not None or not is_mostly_prior(conjugate):
        return
    shrunk = counted(_shrunk_count(conjugate.reduced), "shrunk column")
    commands = in_terms("cr.scan or cr.select", "conjreg scan or conjreg select")
    remedy = f": ask {commands}" if has_background(conjugate) else ""
    yield (
        f"Single coefficients are mostly prior: over the {shrunk}, the posterior sd is about "
        f"{math.sqrt(_prior_variance_left(conjugate)):.0%} of the prior sd. An interval that "
        f"covers 0 does not show that a column is irrelevant{remedy}. Predictions and contrasts "
        "of related columns are better determined."
    )
