"""Weighted draws, from importance sampling or sequential Monte Carlo (SMC)."""

from collections.abc import Iterator

import numpy as np

from .._base import counted, option
from .._distributions import pareto_shape
from .._linalg import Array, Index
from .defects import ENOUGH_ESS
from .dependence import Families, effective_count
from .draws import Draws, Particles

_NEGLIGIBLE = -70.0  # a log weight this far below the largest adds nothing to any sum
_HEAVIEST_TAIL = 0.5  # from this Pareto shape on, the weights have no variance
_DOUBTFUL_TAIL = 0.2  # three standard errors below that, for 4,000 draws
_HARMLESS_WEIGHT = 2  # times the mean. If none is larger, the shape of their tail is immaterial
_FEWEST_FAMILIES = 20
_NEARBY = 0.01  # of all the draws: how far apart copies lie, at most, if resampling kept order
_REMEDY = "Widen the proposal, give it heavier tails, temper in smaller steps, or draw more."


def as_particles(draws: Draws, log_weights: Array | None, ancestors: Array | None) -> Draws:
    """Weight the draws, and arrange them in one row, family by family.

    Draws of no weight are dropped, so their values may be anything. Without `ancestors`, a family
    is the copies of one particle.
    """
    log_weights = np.zeros(draws.phi.size) if log_weights is None else log_weights.ravel()
    _require_weights(log_weights)
    relative = log_weights - log_weights.max()
    kept = np.flatnonzero(relative > _NEGLIGIBLE)
    weight = np.exp(relative[kept])
    weight /= weight.mean()

    original = _first_alike(draws.fingerprints()[kept])
    distinct_weight = np.bincount(original, weight)[np.unique(original)]
    if ancestors is None:
        family = original
    elif np.isfinite(ancestors).all():
        family = _first_alike(ancestors.ravel()[kept])
    else:
        raise ValueError(f"{option('ancestors')} needs a number for every draw, but some are NaN.")
    order = np.argsort(family, kind="stable")
    families = Families(
        weight=weight[order],
        starts=np.unique(family[order], return_index=True)[1],
        most_ess=effective_count(distinct_weight),
    )
    particles = Particles(
        families=families,
        distinct_weight=distinct_weight,
        given_count=draws.phi.size,
        may_hide_relatives=ancestors is None and _may_be_shuffled(original, weight),
    )
    chosen = kept[order]
    return Draws(
        beta=draws.beta.reshape(draws.phi.size, -1)[None, chosen],
        phi=draws.phi.ravel()[None, chosen],
        tau=None if draws.tau is None else draws.tau.ravel()[None, chosen],
        particles=particles,
    )


def _require_weights(log_weights: Array) -> None:
    if count := np.count_nonzero(~(log_weights < np.inf)):
        raise ValueError(
            f"The log weight is NaN or +inf for {count:,} of {counted(len(log_weights), 'draw')}. "
            "Give -inf for a draw that has no weight."
        )
    if not np.isfinite(log_weights).any():
        raise ValueError("No draw has any weight. At least one log weight must be finite.")


def _first_alike(keys: Array) -> Index:
    """For each draw, find the position of the first that has the same key."""
    _, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return first[which.ravel()]


def _may_be_shuffled(original: Index, weight: Array) -> bool:
    """Say whether the particles seem resampled, with no sign that relatives stayed together."""
    gaps = np.arange(len(original)) - original
    if gaps.any():
        return bool(np.median(gaps[gaps > 0]) > _NEARBY * len(original))
    return bool(np.ptp(weight) == 0)


def untrustworthy(particles: Particles) -> Iterator[str]:
    """Report weights under which a right sampler's means could lie far outside their errors."""
    if (ess := particles.families.most_ess) < ENOUGH_ESS:
        yield (
            f"The weight lies on too few distinct draws: the effective sample size is {ess:.0f} "
            f"of {particles.given_count:,}, and a check needs {ENOUGH_ESS}. {_REMEDY}"
        )
    elif (shape := _tail_shape(particles)) > _HEAVIEST_TAIL:
        yield (
            f"The weights' tail is too heavy to trust: its Pareto shape is {shape:.2f}, and above "
            f"{_HEAVIEST_TAIL} a weighted mean has no standard error. {_REMEDY}"
        )
    elif (count := effective_count(particles.families.family_weight)) < _FEWEST_FAMILIES:
        yield (
            f"The particles descend from too few ancestors: the effective number is {count:.0f}, "
            f"and a check needs {_FEWEST_FAMILIES}. Use more particles, or ancestors of a later "
            "generation."
        )


def doubtful_tail(particles: Particles) -> Iterator[str]:
    """Report weights that could explain a failure.

    A run that missed the rare heavy weights both fails and shows a lighter tail than it should.
    """
    if (shape := _tail_shape(particles)) > _DOUBTFUL_TAIL:
        yield (
            "Some tests fail, but the weights may be the cause: their tail has the Pareto shape "
            f"{shape:.2f}, and could be heavier than it seems. {_REMEDY}"
        )


def hidden_relatives(particles: Particles) -> Iterator[str]:
    """Report that standard errors may be somewhat too small, so that a narrow failure is unsafe."""
    if particles.may_hide_relatives:
        yield (
            "The particles seem to be resampled. If they were moved afterwards, related ones "
            "cannot be recognised, so only gross errors count as failures. Say which are related "
            f"with {option('ancestors')}."
        )


def _tail_shape(particles: Particles) -> float:
    weight = particles.distinct_weight
    return pareto_shape(weight) if weight.max() > _HARMLESS_WEIGHT * weight.mean() else 0.0
