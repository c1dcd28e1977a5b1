"""A prior resolved against the columns, so that no later layer asks which kind it is.

Every prior says four things: which coefficients are flat, what terms the others form, how τ is
treated, and what is known of the noise.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from .._base import counted, listing, option
from .._linalg import Array, Index, Mask
from .columns import Columns
from .named_distributions import prior_on_g
from .observations import Observations
from .prior_arguments import ContinuousDistribution, Keys, column_keys
from .priors import Factors, GPrior, NormalGamma, Prior, Reference
from .random_terms import Covariance, random_terms_of

OTHER = "other"  # the group of the columns that are in none
SHRUNK, NOISE = "shrunk", "noise"  # among the variance components, beside the random terms


@dataclass(frozen=True)
class Fixed:
    """τ has this value, which may be 0 or infinite."""

    value: float


@dataclass(frozen=True)
class Maximised:
    """τ is where the evidence is highest."""


@dataclass(frozen=True)
class Integrated:
    """τ is integrated out under this prior, or under a uniform signal share if it is None."""

    distribution: ContinuousDistribution | None


TauRule = Fixed | Maximised | Integrated


class NoisePrior(NamedTuple):
    """φ ~ Gamma(shape a/2, rate b/2). With a = b = 0, p(φ) ∝ 1/φ."""

    a: float
    b: float


class Term(NamedTuple):
    """Coefficients that share a scale τ_g, and have the prior precision `precision` / τ_g."""

    name: str
    coefficients: Index
    # One number for all, a diagonal, or a matrix. None standardises: it is the columns' variances.
    precision: Array | float | None
    is_random: bool = False  # whether they are the effects of a random term's levels
    covariance: Covariance | None = None  # of those levels, in place of the precision

    @property
    def span(self) -> slice:
        """A random term's coefficients, which are neighbours."""
        return slice(int(self.coefficients[0]), int(self.coefficients[-1]) + 1)


@dataclass(frozen=True, eq=False)
class ResolvedPrior:
    """What a prior says of one table's coefficients, in the same terms for every kind of prior."""

    given: Prior  # for reporting and saving
    flat: Mask  # of the coefficients. A term's singular matrix can add further flat directions
    terms: Sequence[Term]
    tau: TauRule
    noise: NoisePrior
    has_scale: bool = False  # whether τ is a parameter, and not just the 1 in C/1
    has_ratios: bool = False  # whether each term, or each component, has its own τ_g = τ r_g
    capped: bool = False  # whether the signal of each principal component may have a cap
    is_written_out: bool = False  # whether the user gave each coefficient's own mean and precision
    from_design: bool = False  # whether C is the cross-products of the columns, as Zellner's is
    mean: Array | None = None  # m, unless it is 0
    # The number of principal components that the prior is on; None if it is on the columns.
    components: int | Literal["all", "mml"] | None = None

    @property
    def random_terms(self) -> list[Term]:
        """These come after any other terms."""
        return [term for term in self.terms if term.is_random]

    @property
    def standardises(self) -> bool:
        return bool(self.terms) and self.terms[0].precision is None

    @property
    def is_ridge(self) -> bool:
        """Whether one τ shrinks all of the shrunk columns alike."""
        has_shape = self.components or self.capped or self.from_design or self.is_written_out
        return self.has_scale and not (has_shape or self.has_ratios or self.random_terms)

    @property
    def maximises_tau(self) -> bool:
        return isinstance(self.tau, Maximised)

    @property
    def integrates_tau(self) -> bool:
        return isinstance(self.tau, Integrated)

    @property
    def learns_tau(self) -> bool:
        return not isinstance(self.tau, Fixed)

    @property
    def can_collapse(self) -> bool:
        """Whether τ is learned with no noise prior, so that an exact fit would take σ to 0."""
        return self.learns_tau and not self.noise.a

    @property
    def searched_for(self) -> list[str]:
        """What a fit learns beside τ. It holds that fixed, unless it has few scales."""
        searched = ["the number of factors"] if self.components == "mml" else []
        if self.has_ratios and self.random_terms:
            searched.append("the ratios between the variances")
        elif self.has_ratios:
            searched.append(f"the ratios between {'factors' if self.components else 'groups'}")
        return searched


@dataclass(frozen=True)
class Specification:
    """All that defines a fit, apart from the numbers in its rows."""

    prior: ResolvedPrior
    columns: Columns
    observations: Observations
    merged: int = 0  # rows that count as one with another, since their tie in y could be chance


def resolve(prior: Prior, columns: Columns, rows: int = 1) -> ResolvedPrior:
    """The number of rows affects nothing but Zellner and Siow's prior on g."""
    noise = NoisePrior(prior.noise_df, prior.noise_df * (prior.noise_variance or 0.0))
    if isinstance(prior, Reference):
        return ResolvedPrior(prior, np.ones(columns.width, dtype=bool), (), Fixed(math.inf), noise)
    if isinstance(prior, NormalGamma):
        return _normal_gamma(prior, columns, noise)

    flat = np.zeros(columns.width, dtype=bool)
    flat[0] = columns.intercept
    if prior.keep != ():
        for position in columns.locate(column_keys(prior.keep, "keep"), "keep"):
            flat[columns.span(position)] = True
    if isinstance(prior, GPrior):
        g = _tau_rule(prior_on_g(prior.g, rows) if isinstance(prior.g, str) else prior.g)
        shrunk = Term(SHRUNK, np.flatnonzero(~flat), 1.0)
        return ResolvedPrior(prior, flat, [shrunk], g, noise, has_scale=True, from_design=True)
    precision = None if prior.standardize else 1.0
    random = _random_terms(prior, columns)
    is_shrunk = ~flat
    for term in random:
        is_shrunk[term.coefficients] = False
    terms = [Term(SHRUNK, np.flatnonzero(is_shrunk), precision)]
    if random and not is_shrunk.any():
        terms = []
    tau = _tau_rule(prior.tau)
    if isinstance(prior, Factors):
        return ResolvedPrior(
            prior,
            flat,
            terms,
            tau,
            noise,
            has_scale=prior.tau != math.inf,
            has_ratios=prior.per_factor,
            components=prior.k or "all",
        )
    if prior.groups:
        groups = _groups(prior.groups, columns, ~is_shrunk)
        terms = [Term(name, columns.coefficients_of(own), precision) for name, own in groups]
    _require_distinct_names(random, terms)
    terms += random
    has_ratios = bool(prior.groups) or len(terms) > 1
    return ResolvedPrior(
        prior, flat, terms, tau, noise, has_scale=True, has_ratios=has_ratios, capped=prior.capped
    )


def _random_terms(prior: Prior, columns: Columns) -> list[Term]:
    random = random_terms_of(prior)
    positions = columns.locate(tuple(random), "random") if random else []
    return [
        Term(
            columns.inputs[j],
            columns.coefficients_of(np.array([j])),
            1.0,
            is_random=True,
            covariance=A,
        )
        for j, A in zip(positions, random.values(), strict=True)
    ]


def _require_distinct_names(random: Sequence[Term], others: Sequence[Term]) -> None:
    taken = {SHRUNK, NOISE, *(term.name for term in others)} if random else set()
    if clashes := [term.name for term in random if term.name in taken]:
        raise ValueError(
            f"A random term cannot be called {clashes[0]!r}, which names another part of the "
            "variance. Rename the column."
        )


def integrates_tau(prior: Prior) -> bool:
    """Whether τ is integrated out. Unlike `resolve`, this does not need the columns."""
    if isinstance(prior, GPrior):
        return isinstance(prior.g, str)
    return not isinstance(prior, Reference) and isinstance(_tau_rule(prior.tau), Integrated)


def _tau_rule(tau: float | str | ContinuousDistribution | None) -> TauRule:
    if isinstance(tau, str):
        return Maximised()
    return Fixed(tau) if isinstance(tau, float | int) else Integrated(tau)


def _groups(
    given: Mapping[str, Keys] | str, columns: Columns, flat: Mask
) -> list[tuple[str, Index]]:
    """Each group's name, and the positions of its columns in X."""
    is_shrunk = ~flat[columns.starts]
    if isinstance(given, str):  # a group for each column
        shrunk = np.flatnonzero(is_shrunk)
        return list(zip((columns.inputs[j] for j in shrunk.tolist()), shrunk[:, None], strict=True))

    if columns.annotation and (left_out := set(columns.annotation.left_out)):
        given = {
            name: members
            for name, own in given.items()
            if (members := [key for key in column_keys(own, "groups") if key not in left_out])
        }
        if not given:
            raise ValueError(
                f"Every marker in the groups is too rare to use. Lower {option('maf')}."
            )
    keys = [column_keys(own, "groups") for own in given.values()]
    positions = np.array(columns.locate(tuple(chain.from_iterable(keys)), "groups"), dtype=np.intp)
    if kept := [columns.inputs[j] for j in np.unique(positions[~is_shrunk[positions]])]:
        raise ValueError(
            f"A kept column is not shrunk, and so cannot be in a group: {listing(kept)}. Take it "
            f"out of {option('keep')}, or out of its group. A random term cannot be in a group "
            "either, since it has its own scale."
        )
    ends = np.cumsum([len(own) for own in keys])
    groups = dict(zip(given, np.split(positions, ends[:-1]), strict=True))
    is_shrunk[positions] = False
    if len(rest := np.flatnonzero(is_shrunk)):
        groups[OTHER] = np.append(groups[OTHER], rest) if OTHER in groups else rest
    return list(groups.items())


def _normal_gamma(prior: NormalGamma, columns: Columns, noise: NoisePrior) -> ResolvedPrior:
    size = columns.width
    precision, mean = np.asarray(prior.precision), np.asarray(prior.mean)
    for name, values, shapes in (
        ("precision", precision, [(size,), (size, size)]),
        ("mean", mean, [(), (size,)]),
    ):
        if values.shape not in shapes:
            raise ValueError(
                f"NormalGamma's {name} has shape {values.shape}, but the model has "
                f"{counted(size, 'coefficient')}: {listing(columns.names)}. Give a value for "
                "each, in that order."
            )
    if any(labels != columns.names for labels in prior._labels):
        raise ValueError(
            "NormalGamma's precision or mean is labelled, but not with the coefficients' names in "
            f"their order: {listing(columns.names)}. Reorder it, as with .loc[names]."
        )
    diagonal = precision if precision.ndim == 1 else precision.diagonal()
    if (diagonal < 0).any():
        j = int(np.argmax(diagonal < 0))
        raise not_semidefinite(f"its entry for {columns.names[j]!r} is {diagonal[j]:g}")
    # A flat coefficient's prior mean has no effect; subtracting it would only add rounding.
    centre = np.where(diagonal > 0, mean, 0.0) if mean.any() else None
    is_diagonal = np.count_nonzero(precision) == np.count_nonzero(diagonal)
    term = Term(SHRUNK, np.arange(size), diagonal if is_diagonal else precision)
    return ResolvedPrior(
        prior,
        diagonal == 0,
        [term],
        _tau_rule(prior.tau),
        noise,
        has_scale=prior.tau != 1,
        is_written_out=True,
        mean=centre,
    )


def not_semidefinite(evidence: str) -> ValueError:
    return ValueError(
        f"NormalGamma's precision must be symmetric and positive semi-definite, but {evidence}. "
        "Give the inverse of the prior covariance, with zeros for flat directions."
    )
